"""An anchor: a time or a range of a video, with its context."""

from typing import Any

import numpy as np

from storyreel.core.records import Anchor, Floats, Integers
from storyreel.core.vectors import sums_by, unit
from storyreel.linker.table import LinkTable

CONTEXT_SECONDS = 30.0
CONTEXT_WEIGHT = 0.3


class AnchorView:
    """The anchor as a blend of its video's rows: those that it overlaps, and a little of the 30 s around it."""

    def __init__(self, table: LinkTable, anchor: Anchor) -> None:
        self.table, self.video = table, anchor.video
        span = table.spans[anchor.video]
        own = table.rows[span.start : span.stop]

        def shares(margin: float) -> Floats:
            shared = (
                np.minimum(own["end"], anchor.end + margin) - np.maximum(own["start"], anchor.start - margin)
            ).clip(0)
            return shared / shared.sum()

        weights = shares(1e-3) + CONTEXT_WEIGHT * shares(CONTEXT_SECONDS / 2)
        self.rows: Integers = span.start + np.flatnonzero(weights)
        self.weights: Floats = weights[weights > 0].astype(np.float32)
        self.main = span.start + int(weights.argmax())
        self.vector = unit(self.weights @ table.vectors(self.rows))

    def bag(self, name: str) -> tuple[Integers, Floats]:
        """The words of "own" or "context", heaviest first, and their weights."""
        bags = self.table.rows[name][self.rows]
        words, inverse = np.unique(bags["words"], return_inverse=True)
        weights = unit(sums_by(inverse.ravel(), (self.weights[:, None] * bags["weights"]).ravel()))
        order = np.argsort(-weights, kind="stable")[: np.count_nonzero(weights)]
        return words[order].astype(np.int64), weights[order]


def word_overlap(bag: tuple[Integers, Floats], bags: Any) -> Floats:
    """The inner product of one bag with each of many."""
    dense = np.zeros(int(bag[0].max(initial=0)) + 2, np.float32)  # The last stands for every later word.
    dense[bag[0]] = bag[1]
    return (dense.take(bags["words"], mode="clip") * bags["weights"]).sum(axis=1)
