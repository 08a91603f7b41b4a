"""Batches that shrink to fit a GPU's memory, and a clear error where nothing fits."""

import logging
import sys
import threading
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager

from storyreel.core.errors import ModelError

log = logging.getLogger(__name__)


def is_out_of_memory(error: RuntimeError) -> bool:
    """CTranslate2, cuBLAS and cuDNN have no error class for it."""
    return any(words in str(error).lower() for words in ("out of memory", "alloc_failed", "allocation_failed"))


@contextmanager
def needing_memory(purpose: str) -> Iterator[None]:
    try:
        yield
    except RuntimeError as error:
        if is_out_of_memory(error):
            raise ModelError(f"the GPU has too little free memory {purpose}; set device to cpu") from error
        raise


class Turns:
    """Batches run side by side until memory first runs out, and one at a time from then on."""

    def __init__(self) -> None:
        self.is_tight, self._running, self._changed = False, 0, threading.Condition()

    @contextmanager
    def turn(self) -> Iterator[None]:
        with self._changed:
            self._changed.wait_for(lambda: not (self.is_tight and self._running))
            self._running += 1
        try:
            if self.is_tight and (torch := sys.modules.get("torch")):
                torch.cuda.empty_cache()  # What torch keeps for later, CTranslate2 cannot have.
            yield
        finally:
            with self._changed:
                self._running -= 1
                self._changed.notify_all()


_turns = Turns()


class Shrinking[Item, Result]:
    """Runs a model on any number of items, in parts that it halves, for good, each time that memory runs out."""

    def __init__(self, model: Callable[[Sequence[Item]], Iterable[Result]]) -> None:
        self._model, self._most = model, sys.maxsize

    def __call__(self, items: Sequence[Item]) -> list[Result]:
        results: list[Result] = []
        while part := items[len(results) : len(results) + min(self._most, len(items))]:
            is_alone = _turns.is_tight
            with _turns.turn(), needing_memory("even for one item"):
                try:
                    results += list(self._model(part))
                except RuntimeError as error:
                    if not is_out_of_memory(error) or (is_alone and len(part) == 1):
                        raise
                    _turns.is_tight, self._most = True, min(self._most, max(len(part) // 2, 1))
                    log.info("The GPU's memory ran out, so batches are now of %d", self._most)
        return results
