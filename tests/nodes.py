"""A real Elasticsearch cluster of several nodes on loopback, any of which can be killed."""

import os
import shutil
import socket
import subprocess
import tempfile
import time
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import NamedTuple

import httpx
import psutil

# On few cores the optimising compiler, a concurrent collector and verifying the classes cost more than they give.
JAVA = "-Xms384m -Xmx384m -XX:TieredStopAtLevel=1 -XX:-UseG1GC -XX:+UseSerialGC"
JAVA += " -XX:+UnlockDiagnosticVMOptions -XX:-BytecodeVerificationRemote"
START_SECONDS = 180


class Node(NamedTuple):
    url: str
    process: psutil.Popen

    def kill(self):
        """The launcher's child is the server."""
        with suppress(psutil.NoSuchProcess):
            for process in [*self.process.children(recursive=True), self.process]:
                process.kill()
        self.process.wait()


def free_ports(count):
    with ExitStack() as stack:
        return [stack.enter_context(socket.create_server(("127.0.0.1", 0))).getsockname()[1] for _ in range(count)]


def start(home, folder, settings):
    (folder / "config").mkdir(parents=True)
    for name in ("jvm.options", "log4j2.properties"):
        shutil.copy(home / "config" / name, folder / "config")
    settings |= {"path.data": folder / "data", "path.logs": folder / "logs"}
    (folder / "config/elasticsearch.yml").write_text("".join(f"{name}: {value}\n" for name, value in settings.items()))
    user = {}
    if os.getuid() == 0:  # It refuses to run as root.
        subprocess.run(["chown", "-R", "nobody", folder.parent], check=True)
        user = {"user": "nobody", "group": "nogroup", "extra_groups": []}
    environment = os.environ | {"ES_PATH_CONF": str(folder / "config"), "ES_JAVA_OPTS": JAVA}
    return psutil.Popen(home / "bin/elasticsearch", cwd=folder, env=environment, stdout=subprocess.DEVNULL, **user)


def wait_until_green(node, count):
    deadline = time.monotonic() + START_SECONDS
    target = f"{node.url}/_cluster/health?wait_for_nodes={count}&wait_for_status=green&timeout=5s"
    while time.monotonic() < deadline and node.process.poll() is None:
        with suppress(httpx.TransportError):
            if httpx.get(target, timeout=60, trust_env=False).is_success:
                return
        time.sleep(0.5)
    raise AssertionError(f"no green cluster of {count} nodes")


@contextmanager
def cluster_of_nodes(home, count):
    """The nodes, by name."""
    ports, names = free_ports(2 * count), [f"node{number}" for number in range(count)]
    shared = {
        "network.host": "127.0.0.1",
        "discovery.seed_hosts": [f"127.0.0.1:{port}" for port in ports[count:]],
        "cluster.initial_master_nodes": names,
        "cluster.routing.allocation.disk.threshold_enabled": "false",
        "xpack.security.enabled": "false",
    }
    with tempfile.TemporaryDirectory() as work, ExitStack() as stack:
        nodes = {}
        for name, http, transport in zip(names, ports[:count], ports[count:], strict=True):
            own = {"node.name": name, "http.port": http, "transport.port": transport}
            nodes[name] = Node(f"http://127.0.0.1:{http}", start(Path(home), Path(work, name), shared | own))
            stack.callback(nodes[name].kill)
        for node in nodes.values():
            wait_until_green(node, count)
        yield nodes
