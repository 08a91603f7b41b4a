"""A part of the link table: some videos' rows, with a FAISS index of their vectors and inverted ones of their words."""

from collections.abc import Iterable, Mapping
from functools import cached_property
from typing import Any, NamedTuple, Self

import faiss
import numpy as np

from storyreel.core.records import Floats, Integers, Mask
from storyreel.core.vectors import sums_by
from storyreel.linker.rows import BAG_WORDS, ROW, WIDTH, Rows
from storyreel.store.backends.faiss.sketches import search_among

KEY_WORDS, ROWS_AT_ONCE = 16, 10_000
# Dropping a few unwanted results afterwards keeps FAISS on its matrix product, which a selector would forbid.
MOST_DROPPED = 1024


class Found(NamedTuple):
    """Rows, each with its video and a score."""

    rows: Rows
    videos: Integers
    scores: Floats

    @classmethod
    def joined(cls, several: Iterable[Self]) -> Self:
        rows, videos, scores = zip(*several, strict=True)
        # NumPy would compare the records field by field.
        return cls(np.frombuffer(b"".join(map(bytes, rows)), ROW), np.concatenate(videos), np.concatenate(scores))

    def at(self, places: Integers) -> Self:
        return type(self)(self.rows.take(places), self.videos[places], self.scores[places])

    def distinct(self) -> Self:
        keys = zip(self.videos.tolist(), self.rows["start"].tolist(), strict=True)
        return self.at(np.array(list({key: place for place, key in enumerate(keys)}.values()), np.int64))

    def best(self, count: int) -> Self:
        return self.at(np.argsort(-self.scores, kind="stable")[:count])


class Postings:
    """For each word, the rows that have it among their `heaviest` words."""

    def __init__(self, bags: Any, heaviest: int) -> None:
        rows, places = np.nonzero(bags["weights"][:, :heaviest].view(np.uint16))
        words = bags["words"][rows, places]
        order = np.argsort(words, kind="stable")
        self._rows, self._weights = rows[order], bags["weights"][rows, places][order].astype(np.float32)
        self._starts = np.searchsorted(words[order], np.arange(int(words.max(initial=0)) + 3))

    def search(self, words: Integers, weights: Floats, most_rows: float = np.inf) -> tuple[Integers, Floats]:
        """The rows that share a word, and their inner products. Words with over `most_rows` rows are passed over."""
        words = np.minimum(words, len(self._starts) - 2)
        starts, ends = self._starts[words].tolist(), self._starts[words + 1].tolist()
        spans = [(slice(a, b), w) for a, b, w in zip(starts, ends, weights.tolist(), strict=True) if b - a <= most_rows]
        rows, inverse = np.unique(
            np.concatenate([self._rows[:0], *(self._rows[span] for span, _ in spans)]), return_inverse=True
        )
        return rows, sums_by(
            inverse, np.concatenate([self._weights[:0], *(w * self._weights[span] for span, w in spans)])
        )


class Part:
    """It never changes. Each search is given a mask of the rows that it may find."""

    def __init__(self, by_video: Mapping[int, bytes]) -> None:
        self.rows: Rows = np.frombuffer(b"".join(by_video.values()), ROW)
        counts = [len(data) // ROW.itemsize for data in by_video.values()]
        self.videos = np.repeat(np.array(list(by_video), np.int64), counts)
        ends = np.cumsum(counts).tolist()
        self.spans = {video: slice(end - n, end) for video, n, end in zip(by_video, counts, ends, strict=True)}
        self._index = faiss.IndexFlatIP(WIDTH)
        for start in range(0, len(self.rows), ROWS_AT_ONCE):
            self._index.add(self.rows["vector"][start : start + ROWS_AT_ONCE].astype(np.float32))

    @cached_property
    def key_words(self) -> Postings:
        return Postings(self.rows["context"], KEY_WORDS)

    @cached_property
    def own_words(self) -> Postings:
        return Postings(self.rows["own"], BAG_WORDS)

    def nearest(self, queries: Floats, count: int, allowed: Mask) -> list[tuple[Integers, Floats]]:
        """For each query, at least the `count` nearest allowed rows, if there are so many."""
        barred = len(allowed) - int(np.count_nonzero(allowed))
        extra, selected = (barred, None) if barred <= MOST_DROPPED else (0, allowed)
        scores, found = search_among(self._index, queries, min(count + extra, len(self.rows)), selected)
        kept = (found >= 0) & allowed[found]
        return [(rows[keep], each[keep]) for rows, each, keep in zip(found, scores, kept, strict=True)]

    def found(self, rows: Integers, scores: Floats) -> Found:
        return Found(self.rows.take(rows), self.videos[rows], scores)
