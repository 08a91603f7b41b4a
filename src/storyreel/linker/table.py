"""Every segment's row in memory, with a FAISS index over the vectors and an inverted index over the key words."""

from functools import cached_property
from typing import Any

import faiss
import numpy as np

from storyreel.core.records import Floats, Integers, Mask
from storyreel.core.vectors import sums_by
from storyreel.linker.fitting import sample
from storyreel.linker.learning import fit_model
from storyreel.linker.model import Fitting, LinkModel, load_model, read_contents, stored_fitting
from storyreel.linker.rows import BAG_WORDS, ROW, WIDTH, Rows, are_whole, make_rows
from storyreel.linker.vocabulary import Concepts
from storyreel.store.backends.faiss.sketches import search_among
from storyreel.store.reader import Reader

STAND_IN_SEGMENTS = 500
# Dropping a few unwanted results afterwards keeps FAISS on its matrix product, which a selector would forbid.
MOST_DROPPED = 1024


class Postings:
    """For each word, the rows that have it among their `heaviest` words."""

    def __init__(self, bags: Any, heaviest: int) -> None:
        rows, places = np.nonzero(bags["weights"][:, :heaviest].view(np.uint16))
        words = bags["words"][rows, places]
        order = np.argsort(words, kind="stable")
        self._rows, self._weights = rows[order], bags["weights"][rows, places][order].astype(np.float32)
        self._starts = np.searchsorted(words[order], np.arange(2**16 + 1))

    def search(self, words: Integers, weights: Floats, most_rows: float = np.inf) -> tuple[Integers, Floats]:
        """The rows that share a word, and their inner products. Words with over `most_rows` rows are passed over."""
        spans = [
            (slice(a, b), w)
            for a, b, w in zip(
                self._starts[words].tolist(), self._starts[words + 1].tolist(), weights.tolist(), strict=True
            )
            if b - a <= most_rows
        ]
        rows, inverse = np.unique(
            np.concatenate([self._rows[:0], *(self._rows[span] for span, _ in spans)]), return_inverse=True
        )
        return rows, sums_by(
            inverse, np.concatenate([self._weights[:0], *(w * self._weights[span] for span, w in spans)])
        )


class LinkTable:
    """As of one state of the archive. Rows are in order of content id, so ties fall the same way in every copy."""

    def __init__(self, reader: Reader, earlier: LinkTable | None) -> None:
        self.fitting: Fitting | None = stored_fitting(reader)
        videos = reader.live_videos()
        self.model = load_model(reader) or stand_in_model(reader, videos)
        # Videos committed since the last upkeep have no stored rows yet. Theirs are made here, once.
        reusable = earlier.made_here if earlier and self.fitting and earlier.fitting == self.fitting else {}
        self.made_here: dict[int, Rows] = {}
        stored = reader.links.rows_by_video() if self.fitting else {}
        if not are_whole(b"".join(stored.values())):
            stored = {video: data for video, data in stored.items() if are_whole(data)}
        for video in (video for video in videos if video not in stored):
            revision = reader.revision(video)
            rows = reusable[revision] if revision in reusable else make_rows(self.model, read_contents(reader, video))
            self.made_here[revision], stored[video] = rows, rows.tobytes()
        self.rows: Rows = np.frombuffer(b"".join(stored[video] for video in videos), ROW)
        counts = [len(stored[video]) // ROW.itemsize for video in videos]
        self.videos = np.repeat(np.array(videos, np.int64), counts)
        self.spans = {
            video: range(end - count, end)
            for video, count, end in zip(videos, counts, np.cumsum(counts).tolist(), strict=True)
        }
        self._index = faiss.IndexFlatIP(WIDTH)
        for start in range(0, len(self.rows), 10_000):
            self._index.add(self.rows["vector"][start : start + 10_000].astype(np.float32))

    @cached_property
    def key_words(self) -> Postings:
        return Postings(self.rows["context"], 16)

    @cached_property
    def own_words(self) -> Postings:
        return Postings(self.rows["own"], BAG_WORDS)

    def vectors(self, rows: Integers) -> Floats:
        return self._index.reconstruct_batch(rows)

    def nearest(self, queries: Floats, without: list[int], allowed: Mask | None, depth: int) -> list[Integers]:
        """For each query, the nearest allowed rows outside the video that `without` gives for it."""
        dropped = max(len(self.spans[video]) for video in without)
        selected = allowed
        if allowed is not None and (barred := int((~allowed).sum())) <= MOST_DROPPED:
            dropped, selected = dropped + barred, None
        _, found = search_among(self._index, queries, min(depth + dropped, len(self.rows)), selected)
        return [
            rows[self.are_open(rows, video, allowed) & (rows >= 0)][:depth]
            for rows, video in zip(found, without, strict=True)
        ]

    def are_open(self, rows: Integers, without: int, allowed: Mask | None) -> Mask:
        return (self.videos[rows] != without) & (allowed is None or allowed[rows])


def stand_in_model(reader: Reader, videos: list[int]) -> LinkModel:
    """For the first minutes of an archive's first run: means and word counts only, which need no training."""
    nothing = Concepts([], np.zeros((0, reader.width("keyframes")), np.float16), np.zeros(0))
    return fit_model(sample(reader, videos, STAND_IN_SEGMENTS), nothing, linkable_segments=0)


def load_table(reader: Reader) -> LinkTable:
    return reader.cached("link table", reader.generation, lambda earlier: LinkTable(reader, earlier))
