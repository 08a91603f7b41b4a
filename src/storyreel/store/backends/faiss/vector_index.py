"""Search and look-up over all the shards of one kind of vectors.

Saved shards hold most blocks, and newer ones are read from SQLite. Blocks that have been removed, or that a filter
rules out, are masked before the search. So a saved shard that is old or lost costs only time.
"""

import sqlite3

import numpy as np

from storyreel.core.records import Floats, Integers
from storyreel.store.backends.faiss import shards
from storyreel.store.backends.faiss.blocks import saved_layouts
from storyreel.store.backends.faiss.shards import Shard, build_shard, open_shard
from storyreel.store.block_queries import live_blocks
from storyreel.store.folder import ArchiveFolder
from storyreel.store.shelves import StoredShelf
from storyreel.store.vector_index import Hits

MOST_UNSAVED_SHARDS = 16
# How many candidates are scored exactly, for each result and at the least.
RESCORED, LEAST_RESCORED = 2, 320
# Among more rows than this, more of them pass the best by a sketch's error, so more are scored exactly.
CROWDED_ROWS = 1_000_000


class FaissIndex:
    """A `VectorIndex`. It takes over the shards of an `earlier` state."""

    kind: str

    def __init__(
        self, connection: sqlite3.Connection, folder: ArchiveFolder, shelf: StoredShelf, earlier: FaissIndex | None
    ) -> None:
        blocks, videos, counts = live_blocks(connection, shelf.kind).T
        self._folder, self.kind, self.total, self.width = folder, shelf.kind, int(counts.sum()), shelf.width
        layouts = saved_layouts(connection, shelf.kind)
        old = earlier.shards if earlier and earlier.kind == shelf.kind else []
        opened = {shard.layout.token: shard for shard in old}
        saved = (opened.get(layout.token) or open_shard(folder.path, shelf, layout) for layout in layouts)
        self.shards: list[Shard] = list(filter(None, saved))
        unsaved = [shard for shard in old if not shard.layout.token]
        if len(unsaved) < MOST_UNSAVED_SHARDS and opened.keys() - {""} == {shard.layout.token for shard in self.shards}:
            self.shards += unsaved
        held = np.concatenate([blocks[:0], *(shard.layout.blocks for shard in self.shards)])
        if len(missing := blocks[~np.isin(blocks, held)]):
            self.shards.append(build_shard(connection, missing, self.width))

        # By shard: each block's video, or -1. By video: its shard, first row and count.
        self._owners = []
        self._places = np.zeros((videos.max(initial=0) + 2, 3), np.int64)
        for number, shard in enumerate(self.shards):
            alive = np.isin(shard.layout.blocks, blocks)
            owners = np.full(len(alive), -1)
            owners[alive] = videos[np.searchsorted(blocks, shard.layout.blocks[alive])]
            places = np.column_stack([np.full(len(alive), number), shard.starts, shard.layout.counts])
            self._places[owners[alive]] = places[alive]
            self._owners.append(owners)

    def counts(self, videos: Integers) -> Integers:
        return self._places[np.minimum(videos, len(self._places) - 1), 2]

    def search(self, query: Floats, k: int, videos: Integers | None = None) -> Hits:
        query, wanted = query.astype(np.float32), np.zeros(len(self._places), bool)
        wanted[slice(-1) if videos is None else videos[videos < len(wanted) - 1]] = True
        depth, size = max(RESCORED * k, LEAST_RESCORED), int(self._places[wanted, 2].sum())
        exact = size <= max(shards.EXACT_ROWS // 4, depth)
        found: list[tuple[Integers, Integers, Floats]] = [
            (np.zeros(0, np.int64), np.zeros(0, np.int64), np.zeros(0, np.float32))
        ]
        for number, (shard, owners) in enumerate(zip(self.shards, self._owners, strict=True)):
            if available := int(shard.layout.counts[allowed := wanted[owners]].sum()):
                scores, rows = (
                    shard.exactly(query, min(k, available), allowed)
                    if exact or not shard.sketch_file
                    else shard.roughly(query, min(depth, available), allowed, on_gpu=self._folder.searches_on_gpu)
                )
                found.append((np.full(len(rows), number), rows, scores))
        numbers, rows, scores = map(np.concatenate, zip(*found, strict=True))
        kept = round(depth * max(size / CROWDED_ROWS, 1) ** 0.5)
        best = np.argpartition(-scores, kept)[:kept] if len(scores) > kept else slice(None)
        return self._rescored(query, numbers[best], rows[best], k)

    def rows(self, videos: Integers, numbers: Integers | int) -> Floats:
        places, starts, counts = self._places[np.minimum(videos, len(self._places) - 1)].T
        places, rows = np.where((numbers >= 0) & (numbers < counts), places, -1), starts + numbers
        if len(used := set(places.tolist())) == 1 and used != {-1}:
            return self.shards[places[0]].vectors(rows)
        matrix = np.zeros((len(videos), self.width), np.float32)
        for number in used - {-1}:
            matrix[places == number] = self.shards[number].vectors(rows[places == number])
        return matrix

    def _rescored(self, query: Floats, shard_numbers: Integers, rows: Integers, k: int) -> Hits:
        hits = Hits(np.zeros_like(rows), np.zeros_like(rows), np.zeros(len(rows), np.float32))
        for number in set(shard_numbers.tolist()):
            shard, here = self.shards[number], shard_numbers == number
            block = np.searchsorted(shard.starts, rows[here], side="right") - 1
            hits.videos[here], hits.numbers[here] = self._owners[number][block], rows[here] - shard.starts[block]
            hits.scores[here] = shard.scores(query, rows[here])
        return hits.best(k)
