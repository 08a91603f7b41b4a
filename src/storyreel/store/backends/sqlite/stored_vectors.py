"""A shelf's vectors, read straight from the archive's database. It needs no index, and holds none of them."""

import numpy as np

from storyreel.core.records import Floats, Integers
from storyreel.store.reader import Reader
from storyreel.store.shelves import StoredShelf
from storyreel.store.vector_index import Hits, exact_scores


class StoredVectors:
    """A `VectorIndex` whose search reads every row, and so suits a few videos."""

    def __init__(self, reader: Reader, shelf: StoredShelf) -> None:
        self._reader, self._shelf = reader, shelf
        self._counts = reader.cached(
            f"counts of {shelf.name}", (reader.generation, shelf.kind), lambda _: reader.blocks.counts_by_video(shelf)
        )
        self.total = int(self._counts.sum())

    def counts(self, videos: Integers) -> Integers:
        return self._counts[np.minimum(videos, len(self._counts) - 1)]

    def rows(self, videos: Integers, numbers: Integers | int) -> Floats:
        numbers = np.broadcast_to(numbers, len(videos))
        matrix = np.zeros((len(videos), self._shelf.width), np.float32)
        places = np.flatnonzero((numbers >= 0) & (numbers < self.counts(videos)))
        places = places[np.lexsort((numbers[places], videos[places]))]
        owners, firsts = np.unique(videos[places], return_index=True)
        for video, own in zip(owners.tolist(), np.split(places, firsts)[1:], strict=True):
            matrix[own] = self._reader.some_rows(video, self._shelf.name, numbers[own].tolist())
        return matrix

    def search(self, query: Floats, k: int, videos: Integers | None = None) -> Hits:
        best, query = Hits.joined(), query.astype(np.float32)
        for video in (np.flatnonzero(self._counts) if videos is None else videos[self.counts(videos) > 0]).tolist():
            scores = exact_scores(self._reader.block(video, self._shelf.name).astype(np.float32), query)
            best = Hits.joined(best, Hits(np.full(len(scores), video), np.arange(len(scores)), scores))
            if len(best.scores) > 2 * k:
                best = best.best(k)
        return best.best(k)
