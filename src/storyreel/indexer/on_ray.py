"""Analysis on a Ray cluster. Each worker runs the same `Analyser` as a local run, and the one writer stays here."""

import logging
import os
import queue
import socket
import threading
from collections.abc import Mapping, Sequence
from concurrent.futures import CancelledError
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

from storyreel.core.errors import InputError, ModelError, StoryreelError, UnreadableError, UsageError
from storyreel.core.records import Analysis, Media, Space
from storyreel.core.settings import Settings
from storyreel.indexer.analysis import Analyser, OnShare, Paths
from storyreel.models.loading import Models
from storyreel.tracks.track import Track

os.environ["RAY_USAGE_STATS_ENABLED"] = "0"
try:
    import ray
    from ray.exceptions import GetTimeoutError, RayActorError, RayError
except ImportError as missing:
    raise UsageError("indexing on Ray needs the extra: pip install '.[ray]'") from missing

log = logging.getLogger(__name__)

CORES_PER_WORKER = 8
ATTEMPTS = 3
POLL_SECONDS, NOTICE_SECONDS = 0.5, 60
# What a worker is told. The rest of the settings, secrets among them, stay here.
SHARED_SETTINGS = {
    "picture_model",
    "speech_model",
    "language",
    "exact_pictures",
    "decoder_timeout",
    "device",
    "cache_dir",
}


class Worker:
    """Lives as a Ray actor, so its models are loaded once. Errors are returned, since Ray would wrap raised ones."""

    def __init__(self, settings: dict[str, Any], spaces: Mapping[str, Space]) -> None:
        self._settings, self._spaces = Settings(**settings), spaces
        self._analyser: Analyser | None = None

    def call(self, method: str, *arguments: Any, **options: Any) -> Any:
        where = f"the Ray worker on {socket.gethostname()}"
        try:
            if method == "start":
                return self._start()
            open(arguments[0], "rb").close()
            return getattr(self._analyser, method)(*arguments, **options)
        except OSError as error:
            if method == "start":
                return ModelError(f"{where}: {error}")
            return UnreadableError(
                f"{where} cannot read it ({error.strerror}); every node needs the videos at the same path"
            )
        except InputError as error:
            return error
        except StoryreelError as error:
            return type(error)(f"{where}: {error}")

    def _start(self) -> None:
        models = Models(self._settings).in_spaces(self._spaces).for_indexing()
        _ = models.pictures.files.fingerprint  # It raises if this machine has other weights under the same name.
        self._analyser = Analyser(models, self._settings)


@dataclass(eq=False)
class Post:
    """A place for a worker: its share of a node, and whoever holds it now."""

    cores: int
    gpus: int
    actor: Any = None


def posts_on(nodes: list[dict[str, Any]], use_gpus: bool) -> list[Post]:
    """One for each GPU, or else for each few cores."""
    posts = []
    for resources in (node["Resources"] for node in nodes if node["Alive"]):
        cores, gpus = int(resources.get("CPU", 0)), int(resources.get("GPU", 0)) * use_gpus
        count = min(gpus, cores) or -(-cores // CORES_PER_WORKER)
        posts += [Post((cores + number) // count, int(gpus > 0)) for number in range(count)]
    return posts


class RayAnalyser:
    """Has `Analyser`'s methods. A worker takes a bounded number of files, and one that dies is replaced."""

    def __init__(self, address: str, models: Models, settings: Settings) -> None:
        self._has_connected = not ray.is_initialized()
        if self._has_connected:
            connect(address)
        self._posts = posts_on(ray.nodes(), settings.device != "cpu")
        self._settings = settings.model_dump(include=SHARED_SETTINGS & settings.model_fields_set)
        self._spaces = models.spaces
        self._free: queue.Queue[tuple[Post, Any]] = queue.Queue()
        self._replacing, self._stopped = threading.Lock(), threading.Event()
        self._failure: Exception | None = None
        self.files_at_once = sum(Analyser.FILES_PER_CORE * post.cores for post in self._posts)
        if not self._posts:
            self.close()
            raise StoryreelError(f"the Ray cluster at {address} has no CPUs")
        for post in self._posts:
            self._fill(post)

    def identify(self, path: str, stamp: str) -> str:
        return self._call("identify", path, stamp)

    def analyse(self, path: str, sounds: Paths, tracks: Sequence[Track], on_share: OnShare) -> Analysis:
        return self._call("analyse", path, sounds, tracks)

    def read_subtitles(self, path: str, media: Media) -> Media:
        return self._call("read_subtitles", path, media)

    def stop(self) -> None:
        self._stopped.set()

    def close(self) -> None:
        for post in self._posts:
            with suppress(RayError):
                ray.kill(post.actor)
        if self._has_connected:
            ray.shutdown()

    def _fill(self, post: Post) -> None:
        """Files go only to a worker that has started, so one that the cluster has no room for holds nothing up."""
        slots = Analyser.FILES_PER_CORE * post.cores
        kind = ray.remote(num_cpus=post.cores, num_gpus=post.gpus, max_concurrency=slots)(Worker)
        post.actor = actor = kind.remote(self._settings | {"workers": post.cores}, self._spaces)

        def await_start() -> None:
            try:
                self._result(actor.call.remote("start"))
            except RayError as error:
                self._failure = StoryreelError(
                    f"a Ray worker could not start; is storyreel installed on every node? {error}"
                )
            except (StoryreelError, CancelledError) as error:
                self._failure = error
            else:
                for _ in range(slots):
                    self._free.put((post, actor))

        threading.Thread(target=await_start, daemon=True).start()

    def _call(self, method: str, *arguments: Any, **options: Any) -> Any:
        for _ in range(ATTEMPTS):
            post, actor = self._take_slot()
            try:
                return self._result(actor.call.remote(method, *arguments, **options))
            except RayActorError, ray.exceptions.OutOfMemoryError, ray.exceptions.ObjectLostError:
                with self._replacing:
                    if post.actor is actor and not self._stopped.is_set():
                        log.warning("A Ray worker died, and its files go to another")
                        ray.kill(actor)
                        self._fill(post)
            finally:
                self._free.put((post, actor))
        raise UnreadableError(f"{ATTEMPTS} Ray workers in turn died while they had it")

    def _take_slot(self) -> tuple[Post, Any]:
        waited = 0.0
        while not self._stopped.is_set():
            if self._failure:
                raise self._failure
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
