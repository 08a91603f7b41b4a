"""Renders a reel or a zip of clips in a child process, which can be stopped at any point."""

import pickle
import subprocess
import sys
import threading
from collections import deque
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor, wait
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import IO, cast

from storyreel.core.children import child_environment
from storyreel.core.errors import StoryreelError
from storyreel.core.records import Cut

POLL_SECONDS = 0.05


@dataclass(frozen=True)
class Render:
    """`file` is an .mp4 or a .zip, in a temporary folder of its own."""

    title: str
    cuts: list[Cut]
    file: Path


@dataclass(frozen=True)
class Rendered:
    """In seconds of video. Both are 0 until the render starts."""

    done: float = 0
    total: float = 0


Watcher = Callable[[Rendered], None]


class Tickets:
    """The progress of each render that is waiting or running, under the name that its client gave it."""

    def __init__(self) -> None:
        self._latest: dict[str, deque[Rendered]] = {}

    def progress(self, ticket: str) -> Rendered:
        return self._latest.get(ticket, [Rendered()])[-1]

    @contextmanager
    def watching(self, ticket: str) -> Iterator[Watcher]:
        self._latest[ticket] = latest = deque([Rendered()], maxlen=1)
        try:
            yield latest.append
        finally:
            self._latest.pop(ticket, None)


def render_in_child(title: str, cuts: list[Cut], watcher: Watcher, file: Path, abandoned: threading.Event) -> None:
    """Not `multiprocessing`, which would run the script of the user's own server again."""
    child = subprocess.Popen(
        [sys.executable, "-P", "-m", "storyreel.interfaces.http.renderer_main"],
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        env=child_environment(),
        start_new_session=True,  # Ctrl-C is the parent's to handle.
    )
    with child, ThreadPoolExecutor(1) as talker:
        reply = talker.submit(ask, child, Render(title, cuts, file), watcher)
        while wait([reply], POLL_SECONDS).not_done and not abandoned.is_set():
            pass
        child.kill()
    if not abandoned.is_set() and (error := reply.result()):
        raise error


def ask(child: subprocess.Popen[bytes], render: Render, watcher: Watcher) -> StoryreelError | None:
    requests, replies = cast(IO[bytes], child.stdin), cast(IO[bytes], child.stdout)
    try:
        pickle.dump(render, requests)
        requests.flush()
        while isinstance(reply := pickle.load(replies), Rendered):
            watcher(reply)
        return reply
    except OSError, EOFError:
        with suppress(OSError):
            requests.close()
        return StoryreelError(f"the renderer crashed (exit status {child.wait()}); the service's log may say why")
