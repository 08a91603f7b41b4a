"""Runs functions in a process of their own, to keep their libraries out of this one.

FAISS, CTranslate2 and torch each bring an OpenMP runtime, and two in one process can abort it on macOS and Windows.
"""

import atexit
import os
import pickle
import subprocess
import sys
import threading
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import IO, Any, Self, cast

from storyreel.core.errors import StoryreelError


@dataclass(frozen=True)
class Call:
    """`function` is a name such as `package.module:function`, because this process must not import it."""

    function: str
    arguments: tuple[Any, ...]
    reports_progress: bool


@dataclass(frozen=True)
class Progressed:
    arguments: tuple[Any, ...]


@dataclass(frozen=True)
class Returned:
    value: Any


def child_environment(**variables: str) -> dict[str, str]:
    """For a child that is run with `python -P`, so that it imports from where this process does."""
    return os.environ | {"PYTHONPATH": os.pathsep.join(filter(None, sys.path))} | variables


def send(message: object, stream: IO[bytes]) -> None:
    pickle.dump(message, stream, pickle.HIGHEST_PROTOCOL)
    stream.flush()


class Child:
    """Started on demand and kept for the next call. It ends when this process does, however that ends.

    Not `multiprocessing`, which would run the user's script again unless it has a `__main__` guard.
    `work` names the job in errors. The child imports the modules in `ahead` while it has nothing else to do.
    """

    def __init__(self, work: str, ahead: Sequence[str] = ()) -> None:
        self._work, self._ahead = work, ahead
        self._process: subprocess.Popen[bytes] | None = None
        self._turn = threading.RLock()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def start(self) -> None:
        """Returns at once."""
        if self._turn.acquire(blocking=False):  # Otherwise a call is under way, so it has started.
            try:
                self._running(self._ahead)
            finally:
                self._turn.release()

    def call(self, function: str, *arguments: Any, progress: Callable[..., None] | None = None) -> Any:
        """With `progress`, the function gets one too, which calls this one and waits for it."""
        with self._turn:
            process = self._running()
            try:
                reply = self._exchange(process, Call(function, arguments, reports_progress=bool(progress)))
                while progress and isinstance(reply, Progressed):
                    progress(*reply.arguments)
                    reply = self._exchange(process, None)
            except BaseException:
                self.close()
                raise
        if isinstance(reply, Returned):
            return reply.value
        raise reply if isinstance(reply, Exception) else StoryreelError(f"{self._work} failed: {reply}")

    def close(self) -> None:
        process, self._process = self._process, None
        if process:
            atexit.unregister(self.close)
            process.kill()
            with suppress(OSError), process:  # Leaving closes its pipes, and waits for it.
                pass

    def _running(self, ahead: Sequence[str] = ()) -> subprocess.Popen[bytes]:
        # After a fork, the child is the other process's, and counts as ended here.
        if self._process is None or self._process.poll() is not None:
            self.close()
            self._process = subprocess.Popen(
                [sys.executable, "-P", "-m", f"{__package__}.child_main", *ahead],
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                env=child_environment(),
                start_new_session=True,  # Ctrl-C is the parent's to handle.
            )
            atexit.register(self.close)
        return self._process

    def _exchange(self, process: subprocess.Popen[bytes], message: Call | None) -> Any:
        try:
            send(message, cast(IO[bytes], process.stdin))
            return pickle.load(cast(IO[bytes], process.stdout))
        except OSError, EOFError, pickle.UnpicklingError:
            raise StoryreelError(
                f"{self._work} failed: its process ended with status {process.wait()}, perhaps for lack of memory"
            ) from None
