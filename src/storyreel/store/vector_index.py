"""What search asks of the place where vectors are indexed: FAISS, or a cluster."""

from typing import NamedTuple, Protocol, Self

import numpy as np

from storyreel.core.records import Floats, Integers


class Hits(NamedTuple):
    """`numbers` count within the video."""

    videos: Integers
    numbers: Integers
    scores: Floats

    @classmethod
    def joined(cls, *several: Self) -> Self:
        nothing = np.zeros(0, np.int64), np.zeros(0, np.int64), np.zeros(0, np.float32)
        return cls(*map(np.concatenate, zip(nothing, *several, strict=True)))

    def best(self, k: int) -> Self:
        """Best first. Ties fall the same way in every back end."""
        order = np.lexsort((self.numbers, self.videos, -self.scores))[:k]
        return type(self)(self.videos[order], self.numbers[order], self.scores[order])


class VectorIndex(Protocol):
    """One shelf, as of one state of the archive. `total` counts its rows."""

    total: int

    def counts(self, videos: Integers) -> Integers:
        """How many rows each has."""

    def rows(self, videos: Integers, numbers: Integers | int) -> Floats:
        """(len(videos), width), with zeros where a video has no such row."""

    def search(self, query: Floats, k: int, videos: Integers | None = None) -> Hits:
        """The `k` largest inner products among `videos`, or all, best first. A few may be missed; scores are exact."""


def exact_scores(rows: Floats, query: Floats) -> Floats:
    """Row by row, so that a score does not depend on which others are asked for."""
    return np.einsum("rd,d->r", rows, query)
