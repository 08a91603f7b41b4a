"""A real Ray cluster whose nodes keep to this machine."""

import os
import signal
import socket
import subprocess
import sys
import tempfile
import time
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

import psutil
from huggingface_hub.constants import HF_HOME

from storyreel.core.settings import Settings

# On loopback only, with no usage report.
LOCAL = {"RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0", "RAY_USAGE_STATS_ENABLED": "0", "RAY_AUTH_MODE": "disabled"}
# Without this file in the head's home, Ray asks the clouds' metadata services where it is, even with reports off.
NOT_IN_A_CLOUD = "ray_bootstrap_config.yaml", "provider: {type: local}"
STORE_BYTES = 200_000_000
QUICK_TO_MISS_A_NODE = {"RAY_health_check_period_ms": "500", "RAY_health_check_initial_delay_ms": "0"}


class LocalRay:
    """`head` is its first node's process."""

    def __init__(self, home, stack, cores):
        with socket.create_server(("127.0.0.1", 0)) as probe:
            port = probe.getsockname()[1]
        self.address, self._home, self._stack = f"127.0.0.1:{port}", home, stack
        Path(home, NOT_IN_A_CLOUD[0]).write_text(NOT_IN_A_CLOUD[1])
        command = [Path(sys.executable).with_name("ray"), "start", "--head", "--block", f"--port={port}"]
        command += [f"--num-cpus={cores}", "--num-gpus=0", "--include-dashboard=false"]
        self.head = self._start([*command, f"--object-store-memory={STORE_BYTES}", f"--temp-dir={home}"])
        while not Path(home, "ray_current_cluster").exists():
            assert self.head.poll() is None, "Ray did not start"
            time.sleep(0.1)

    def add_node(self, cores):
        """Its process. The node joins within a few seconds."""
        return self._start([sys.executable, __file__, self.address, str(cores)])

    def _start(self, command):
        caches = {"HOME": self._home, "HF_HOME": HF_HOME, "STORYREEL_CACHE_DIR": str(Settings().cache_dir)}
        environment = os.environ | LOCAL | QUICK_TO_MISS_A_NODE | caches
        node = psutil.Popen(command, env=environment, stdout=subprocess.DEVNULL, start_new_session=True)
        self._stack.callback(kill_node, node)
        return node


def kill_node(node):
    """With no farewell to the cluster, as when a machine loses power."""
    if node.poll() is None:
        for process in [node, *node.children(recursive=True)]:
            with suppress(psutil.NoSuchProcess):
                process.kill()
        with suppress(ProcessLookupError):
            os.killpg(node.pid, signal.SIGKILL)
        node.wait()


@contextmanager
def local_ray(cores):
    """Set `LOCAL` in this process too, before ray is imported."""
    with tempfile.TemporaryDirectory(prefix="ray") as home, ExitStack() as stack:
        yield LocalRay(home, stack, cores)


def be_a_node(address, cores):
    """As `ray.cluster_utils` adds one. `ray start --address` would first have to be let off loopback."""
    from ray._private.node import Node
    from ray._private.parameter import RayParams

    resources = {"num_cpus": cores, "num_gpus": 0, "object_store_memory": STORE_BYTES}
    free_ports = {"min_worker_port": 0, "max_worker_port": 0, "dashboard_agent_listen_port": 0}
    Node(RayParams(gcs_address=address, node_ip_address="127.0.0.1", **resources, **free_ports), head=False)
    signal.pause()


if __name__ == "__main__":
    be_a_node(sys.argv[1], int(sys.argv[2]))
