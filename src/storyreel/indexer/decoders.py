"""Runs decoding in child processes, so that a file that crashes or hangs FFmpeg costs only that file."""

import pickle
import queue
import subprocess
import sys
import threading
import time
from collections.abc import Callable
from concurrent.futures import CancelledError
from contextlib import suppress
from typing import IO, cast

from storyreel.core.children import child_environment, send
from storyreel.core.errors import InputError
from storyreel.indexer.events import Decoded, DecodeRequest, Event

LOOKS_PER_TIMEOUT = 4


class DecoderProcess:
    """Not `multiprocessing`, which would run the user's script again unless it has a `__main__` guard."""

    def __init__(self) -> None:
        self.process = subprocess.Popen(
            [sys.executable, "-P", "-m", "storyreel.indexer.decoder_main"],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.DEVNULL,
            env=child_environment(OPENBLAS_NUM_THREADS="1"),
            start_new_session=True,  # Ctrl-C is the parent's to handle.
        )
        self._requests, self._replies = cast(IO[bytes], self.process.stdin), cast(IO[bytes], self.process.stdout)
        self.waiting_since: float | None = None
        self.hung = False
        self.in_step = True

    def decode(self, request: DecodeRequest, handle: Callable[[Event], None]) -> Decoded:
        self.in_step = False
        with suppress(OSError):  # A dead process shows when its reply is read.
            send(request, self._requests)
        while not isinstance(message := self._receive(), Decoded | Exception):
            handle(message)
        self.in_step = True
        if isinstance(message, Exception):
            raise message
        return message

    def close(self) -> None:
        self.process.kill()
        self.process.wait()
        with suppress(OSError):
            self._requests.close()
        self._replies.close()

    def _receive(self) -> Event | Decoded | Exception:
        self.waiting_since = time.monotonic()
        try:
            return pickle.load(self._replies)
        except EOFError, pickle.UnpicklingError:
            if self.hung:
                raise InputError("the decoder hung on it and was stopped") from None
            raise InputError(f"the decoder crashed on it (exit status {self.process.wait()})") from None
        finally:
            self.waiting_since = None


class Decoders:
    """Up to `count` processes, started on demand. One that is silent for `timeout` seconds is stopped."""

    def __init__(self, count: int, timeout: float) -> None:
        self._timeout = timeout
        self._running: set[DecoderProcess] = set()
        self._idle: queue.LifoQueue[DecoderProcess | None] = queue.LifoQueue()
        for _ in range(count):
            self._idle.put(None)
        self._stopped = threading.Event()
        threading.Thread(target=self._watch, daemon=True).start()

    def decode(self, request: DecodeRequest, handle: Callable[[Event], None]) -> Decoded:
        decoder = self._idle.get()
        try:
            if self._stopped.is_set():
                raise CancelledError
            decoder = decoder or DecoderProcess()
            self._running.add(decoder)
            return decoder.decode(request, handle)
        except InputError:
            if self._stopped.is_set():  # The file is not to blame.
                raise CancelledError from None
            raise
        finally:
            if decoder and not decoder.in_step:
                self._running.discard(decoder)
                decoder.close()
                decoder = None
            self._idle.put(decoder)

    def are_busy(self) -> bool:
        return any(not decoder.in_step for decoder in self._running.copy())

    def stop(self) -> None:
        """Makes every call of `decode`, now or later, raise CancelledError."""
        self._stopped.set()
        for decoder in self._running.copy():
            decoder.process.kill()

    def close(self) -> None:
        for decoder in self._running:
            decoder.close()

    def _watch(self) -> None:
        while not self._stopped.wait(min(self._timeout / LOOKS_PER_TIMEOUT, 1)):
            for decoder in self._running.copy():
                if (since := decoder.waiting_since) and time.monotonic() - since > self._timeout:
                    decoder.hung = True
                    decoder.process.kill()
