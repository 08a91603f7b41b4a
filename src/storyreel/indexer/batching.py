"""Gathers work from many files into batches for one model."""

import queue
import threading
import time
from collections.abc import Callable, Iterable
from concurrent.futures import CancelledError, Future
from typing import Generic, TypeVar

Item = TypeVar("Item")
Result = TypeVar("Result")


class Batcher(Generic[Item, Result]):
    """Runs `model` on up to `size` items at a time, in `workers` threads.

    `submit` blocks while the model is behind, which holds the decoders back and so bounds memory.
    """

    def __init__(self, model: Callable[[list[Item]], Iterable[Result]], *, size: int, workers: int, linger: float):
        self._model, self._size, self._linger = model, size, linger
        self._queue: queue.Queue[tuple[Item, Future[Result]] | None] = queue.Queue(4 * size * workers)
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
            batch, deadline = [first], time.monotonic() + self._linger
            while len(batch) < self._size:
                try:
                    entry = self._queue.get(timeout=max(deadline - time.monotonic(), 0))
                except queue.Empty:
                    break
                if entry is None:
                    self._queue.put(None)
                    break
                batch.append(entry)
            return batch
