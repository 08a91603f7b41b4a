"""The workers on a Ray cluster. They follow its nodes as those join and leave, and one that dies is replaced."""

import logging
import os
import queue
import socket
import threading
from collections.abc import Callable
from concurrent.futures import CancelledError
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

from storyreel.core.errors import StoryreelError, UnreadableError, UsageError

os.environ["RAY_USAGE_STATS_ENABLED"] = "0"
try:
    import ray
    from ray.exceptions import GetTimeoutError, ObjectLostError, OutOfMemoryError, RayActorError, RayError
    from ray.util.scheduling_strategies import NodeAffinitySchedulingStrategy
except ImportError as missing:
    raise UsageError("indexing on Ray needs the extra: pip install '.[ray]'") from missing

log = logging.getLogger(__name__)

CORES_PER_WORKER = 8
ATTEMPTS = 3
POLL_SECONDS, ROLL_CALL_SECONDS, NOTICE_SECONDS = 0.5, 2, 60


@dataclass(eq=False)
class Post:
    """A place for a worker: its share of a node, and whoever holds it now. `fault` says why nobody can."""

    node: str
    cores: int
    gpus: int
    actor: Any = None
    fault: Exception | None = None


def posts_on(node: dict[str, Any], use_gpus: bool) -> list[Post]:
    """One for each GPU, or else for each few cores."""
    cores, gpus = int(node["Resources"].get("CPU", 0)), int(node["Resources"].get("GPU", 0)) * use_gpus
    count = min(gpus, cores) or -(-cores // CORES_PER_WORKER)
    return [Post(node["NodeID"], (cores + number) // count, int(gpus > 0)) for number in range(count)]


def live_nodes() -> dict[str, dict[str, Any]]:
    return {node["NodeID"]: node for node in ray.nodes() if node["Alive"]}


class Crew:
    """Each worker is a `kind`, made from the `arguments` for its cores. Its method `call` returns errors as values."""

    def __init__(
        self, address: str, kind: type, arguments: Callable[[int], tuple[Any, ...]], calls_a_core: int, use_gpus: bool
    ) -> None:
        self._has_connected = not ray.is_initialized()
        if self._has_connected:
            connect(address)
        self._kind, self._arguments = ray.remote(kind), arguments
        self._calls_a_core, self._use_gpus = calls_a_core, use_gpus
        self._posts: list[Post] = []
        self._free: queue.Queue[tuple[Post, Any]] = queue.Queue()
        self._changing, self._stopped = threading.Lock(), threading.Event()
        self._call_roll()
        self._roll_calls = threading.Thread(target=self._follow_nodes, daemon=True)
        self._roll_calls.start()
        if not self._posts:
            self.close()
            raise StoryreelError(f"the Ray cluster at {address} has no CPUs")

    @property
    def calls_at_once(self) -> int:
        return self._calls_a_core * sum(post.cores for post in self._posts if not post.fault)

    def call(self, method: str, *arguments: Any) -> Any:
        for _ in range(ATTEMPTS):
            post, actor = self._take_slot()
            try:
                return self._result(actor.call.remote(method, *arguments))
            except RayActorError, OutOfMemoryError, ObjectLostError:
                self._replace(post, actor)
            finally:
                self._free.put((post, actor))
        raise UnreadableError(f"{ATTEMPTS} Ray workers in turn died while they had it")

    def stop(self) -> None:
        self._stopped.set()

    def close(self) -> None:
        self.stop()
        self._roll_calls.join()
        for post in self._posts:
            with suppress(RayError):
                ray.kill(post.actor)
        if self._has_connected:
            ray.shutdown()

    def _follow_nodes(self) -> None:
        while not self._stopped.wait(ROLL_CALL_SECONDS):
            with suppress(RayError):
                self._call_roll()

    def _call_roll(self) -> None:
        with self._changing:
            nodes, known = live_nodes(), {post.node for post in self._posts}
            for post in self._posts:
                post.actor = post.actor if post.node in nodes else None
            new = [post for name, node in nodes.items() if name not in known for post in posts_on(node, self._use_gpus)]
            self._posts = [post for post in self._posts if post.node in nodes] + new
            for post in new:
                self._fill(post)

    def _replace(self, post: Post, actor: Any) -> None:
        """If its whole node is lost, the new one never starts, and a roll call takes the post away."""
        with self._changing:
            if post.actor is actor and not self._stopped.is_set():
                log.warning("A Ray worker died, and its files go to another")
                ray.kill(actor)
                self._fill(post)

    def _fill(self, post: Post) -> None:
        """Files go only to a worker that has started, so one that the cluster has no room for holds nothing up."""
        slots = self._calls_a_core * post.cores
        post.actor = self._kind.options(
            num_cpus=post.cores,
            num_gpus=post.gpus,
            max_concurrency=slots,
            scheduling_strategy=NodeAffinitySchedulingStrategy(post.node, soft=False),
        ).remote(*self._arguments(post.cores))
        threading.Thread(target=self._await_start, args=(post, post.actor, slots), daemon=True).start()

    def _await_start(self, post: Post, actor: Any, slots: int) -> None:
        try:
            self._result(actor.call.remote("start"))
        except CancelledError:
            return
        except RayError as error:
            # Give a roll call the time to find that the node itself has gone.
            if not self._stopped.wait(2 * ROLL_CALL_SECONDS) and post in self._posts:
                cause = f"a Ray worker could not start; is storyreel installed on every node? {error}"
                self._give_up(post, StoryreelError(cause))
        except StoryreelError as error:
            self._give_up(post, error)
        else:
            for _ in range(slots):
                self._free.put((post, actor))

    def _give_up(self, post: Post, fault: Exception) -> None:
        """One bad node does not end a run that the others can do."""
        post.fault = fault
        if self.calls_at_once:
            log.warning("Indexing goes on without one worker: %s", fault)

    def _take_slot(self) -> tuple[Post, Any]:
        waited = 0.0
        while not self._stopped.is_set():
            faults = [post.fault for post in self._posts]
            if faults and faults[0] and all(faults):
                raise faults[0]
            try:
                post, actor = self._free.get(timeout=POLL_SECONDS)
            except queue.Empty:
                if (waited := waited + POLL_SECONDS) == NOTICE_SECONDS:
                    log.info("Waiting for a Ray worker; is the cluster busy?")
                continue
            if post.actor is actor:
                return post, actor
        raise CancelledError

    def _result(self, reference: Any) -> Any:
        while not self._stopped.is_set():
            with suppress(GetTimeoutError):
                if isinstance(result := ray.get(reference, timeout=POLL_SECONDS), Exception):
                    raise result
                return result
        raise CancelledError


def connect(address: str) -> None:
    """Ray tries a wrong address for minutes, so a plain connection is tried first."""
    host, _, port = address.removeprefix("ray://").rpartition(":")
    if address != "auto" and not (host and port.isdecimal() and int(port) < 2**16):
        raise UsageError(f'give the Ray cluster\'s address as HOST:PORT or "auto", not {address!r}')
    try:
        if address != "auto":
            socket.create_connection((host.strip("[]"), int(port)), timeout=10).close()
        ray.init(address, logging_level=logging.ERROR, log_to_driver=False)
    except (OSError, RayError, RuntimeError) as error:
        raise StoryreelError(f"the Ray cluster at {address} cannot be reached: {error}") from error
