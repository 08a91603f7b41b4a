"""An anchor: what happens at a time or in a range of a video, and the subject of what is around it."""

from typing import Any

import numpy as np

from storyreel.core.records import Anchor, Floats, Integers
from storyreel.core.vectors import sums_by, unit
from storyreel.linker.focus import Focus
from storyreel.linker.rows import vector_of
from storyreel.linker.table import LinkTable
from storyreel.store.reader import Reader

INSTANT, EARSHOT_SECONDS = 1e-3, 2.0
# The cosine with its segment from which a shot is taken to be wholly on the segment's subject.
BELONGS = 0.7


class AnchorView:
    """`rows` are those that it overlaps, by their `weights`.

    `vector` is what targets are compared with: their blend, as far as the anchor's own shot and words belong to it.
    """

    def __init__(self, reader: Reader, table: LinkTable, anchor: Anchor) -> None:
        self.model, self.video, self.all_rows = table.model, anchor.video, table.rows_of(anchor.video)
        self.archive_segments = table.size
        start, end = anchor.start, max(anchor.end, anchor.start + INSTANT)
        shared = np.minimum(self.all_rows["end"], end + INSTANT) - np.maximum(self.all_rows["start"], start)
        numbers = np.flatnonzero(shared > 0)
        self.rows, self.weights = self.all_rows.take(numbers), unit(shared[numbers])
        self.focus = Focus.read(reader, anchor.video, start, end, EARSHOT_SECONDS)
        subject = unit(self.weights @ self.rows["vector"].astype(np.float32))
        own = vector_of(self.model, *(unit(x.sum(axis=0)) for x in (self.focus.statements(), self.focus.frames)))
        self.belonging = float(np.clip(own @ subject / BELONGS, 0, 1)) if own.any() else 1.0
        self.vector = unit(subject * self.belonging + own * (1 - self.belonging))
        self.own_words, self.context_words = self._bag("own"), self._bag("context")

    def _bag(self, name: str) -> tuple[Integers, Floats]:
        """Words, heaviest first, and their weights."""
        bags = self.rows[name]
        words, inverse = np.unique(bags["words"], return_inverse=True)
        weights = unit(sums_by(inverse.ravel(), (self.weights[:, None] * bags["weights"]).ravel()))
        order = np.argsort(-weights, kind="stable")[: np.count_nonzero(weights)]
        return words[order].astype(np.int64), weights[order]


def word_overlap(bag: tuple[Integers, Floats], bags: Any) -> Floats:
    """The inner product of one bag with each of many."""
    dense = np.zeros(int(bag[0].max(initial=0)) + 2, np.float32)  # The last stands for every later word.
    dense[bag[0]] = bag[1]
    return (dense.take(bags["words"], mode="clip") * bags["weights"]).sum(axis=1)
