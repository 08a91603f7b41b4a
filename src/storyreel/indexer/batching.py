"""Gathers work from many files into batches for one model."""

import queue
import threading
import time
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import CancelledError, Future
from contextlib import contextmanager

# How long a batch that is not full waits for more, and how often it asks whether any can come.
LINGER_SECONDS, POLL_SECONDS = 1.0, 0.01


class Cores:
    """Lets `count` batches run at once, urgent ones first. More would only crowd each other out of the cache."""

    def __init__(self, count: int) -> None:
        self._free, self._urgent, self._changed = count, 0, threading.Condition()

    @contextmanager
    def turn(self, *, urgent: bool) -> Iterator[None]:
        with self._changed:
            self._urgent += urgent
            self._changed.wait_for(lambda: self._free and (urgent or not self._urgent))
            self._free, self._urgent = self._free - 1, self._urgent - urgent
            self._changed.notify_all()
        try:
            yield
        finally:
            with self._changed:
                self._free += 1
                self._changed.notify_all()


class Batcher[Item, Result]:
    """Runs `model` on up to `size` items at a time, in `workers` threads.

    `submit` blocks while `backlog` items wait, which holds the decoders back and so bounds memory.
    """

    def __init__(
        self,
        model: Callable[[list[Item]], Iterable[Result]],
        *,
        size: int,
        workers: int,
        backlog: int,
        more_may_come: Callable[[], bool],
    ):
        self._model, self._size, self._more_may_come = model, size, more_may_come
        self._queue: queue.Queue[tuple[Item, Future[Result]] | None] = queue.Queue(backlog)
        self._gathering = threading.Lock()
        self._stopped = False
        self._threads = [threading.Thread(target=self._work, daemon=True) for _ in range(workers)]
        for thread in self._threads:
            thread.start()

    def submit(self, item: Item) -> Future[Result]:
        future: Future[Result] = Future()
        self._queue.put((item, future))
        return future

    def stop(self) -> None:
        """Makes all waiting and later work raise CancelledError."""
        self._stopped = True

    def close(self) -> None:
        for _ in self._threads:
            self._queue.put(None)
        for thread in self._threads:
            thread.join()

    def _work(self) -> None:
        while batch := self._gather():
            try:
                if self._stopped:
                    raise CancelledError
                for (_, future), result in zip(batch, self._model([item for item, _ in batch]), strict=True):
                    future.set_result(result)
            except Exception as error:
                for _, future in batch:
                    future.set_exception(error)

    def _gather(self) -> list[tuple[Item, Future[Result]]]:
        """One thread gathers at a time; otherwise two would each take half a batch."""
        with self._gathering:
            if (first := self._queue.get()) is None:
                return []
            batch, deadline = [first], time.monotonic() + LINGER_SECONDS
            while len(batch) < self._size:
                try:
                    entry = self._queue.get(timeout=POLL_SECONDS)
                except queue.Empty:
                    if time.monotonic() < deadline and self._more_may_come():
                        continue
                    break
                if entry is None:
                    self._queue.put(None)
                    break
                batch.append(entry)
            return batch
