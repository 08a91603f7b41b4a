"""Search and look-up over all the shards of one kind of vectors.

Saved shards hold most blocks, and newer ones are read from SQLite. In a very large shelf, cells find the candidates in
place of the shards that they cover. Blocks that have been removed, or that a filter rules out, are masked before the
search. So a saved file that is old or lost costs only time.
"""

import sqlite3
from collections.abc import Callable, Iterator
from functools import cache, partial

import numpy as np

from storyreel.core.records import Floats, Integers, Mask
from storyreel.store.backends.faiss import cells, shards
from storyreel.store.backends.faiss.blocks import Coverage, saved_coverage, saved_layouts
from storyreel.store.backends.faiss.cells import Cells
from storyreel.store.backends.faiss.shards import Shard, build_shard, open_shard
from storyreel.store.block_queries import live_blocks
from storyreel.store.folder import ArchiveFolder
from storyreel.store.shelves import StoredShelf
from storyreel.store.vector_index import Hits, exact_scores

MOST_UNSAVED_SHARDS = 16
# How many candidates are scored exactly, for each result and at the least.
RESCORED, LEAST_RESCORED = 2, 320
# Among more rows than this, more of them pass the best by a sketch's error, so more are scored exactly.
CROWDED_ROWS = 300_000


class FaissIndex:
    """A `VectorIndex`. It takes over the shards of an `earlier` state."""

    kind: str
    _cells_token: str
    _open_cells: Callable[[], Cells | None]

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

        def owners_of(some: Integers) -> Integers:
            """Each block's video, or -1."""
            owners, alive = np.full(len(some), -1), np.isin(some, blocks)
            owners[alive] = videos[np.searchsorted(blocks, some[alive])]
            return owners

        self._owners = [owners_of(shard.layout.blocks) for shard in self.shards]
        # By video: its shard, first row and count.
        self._places = np.zeros((videos.max(initial=0) + 2, 3), np.int64)
        for number, (shard, owners) in enumerate(zip(self.shards, self._owners, strict=True)):
            places = np.column_stack([np.full(len(owners), number), shard.starts, shard.layout.counts])
            self._places[owners[owners >= 0]] = places[owners >= 0]

        coverage = saved_coverage(connection, shelf.kind) or Coverage.of_nothing()
        self._cells_token, self._covered = coverage.token, owners_of(coverage.blocks)
        self._open_cells = cache(partial(Cells.open, folder.path, shelf.kind, coverage))
        if earlier and earlier._cells_token == coverage.token:
            self._open_cells = earlier._open_cells

    def counts(self, videos: Integers) -> Integers:
        return self._places[np.minimum(videos, len(self._places) - 1), 2]

    def search(self, query: Floats, k: int, videos: Integers | None = None) -> Hits:
        query, wanted = query.astype(np.float32), np.zeros(len(self._places), bool)
        wanted[slice(-1) if videos is None else videos[videos < len(wanted) - 1]] = True
        depth, size = max(RESCORED * k, LEAST_RESCORED), int(self._places[wanted, 2].sum())
        kept = round(depth * max(size / CROWDED_ROWS, 1) ** (1 / 3))
        found = []
        if hits := self._from_cells(query, kept, wanted):
            found.append(hits)
            wanted[self._covered] = False
        found += self._from_shards(query, k, depth, wanted, exact=size <= max(shards.EXACT_ROWS // 4, depth))
        owners, numbers, scores = Hits.joined(*found)
        best = np.argpartition(-scores, kept)[:kept] if len(scores) > kept else slice(None)
        owners, numbers = owners[best], numbers[best]
        return Hits(owners, numbers, exact_scores(self.rows(owners, numbers), query)).best(k)

    def rows(self, videos: Integers, numbers: Integers | int) -> Floats:
        places, starts, counts = self._places[np.minimum(videos, len(self._places) - 1)].T
        places, rows = np.where((numbers >= 0) & (numbers < counts), places, -1), starts + numbers
        if len(used := set(places.tolist())) == 1 and used != {-1}:
            return self.shards[places[0]].vectors(rows)
        parts = [(self.shards[number], np.flatnonzero(places == number)) for number in used - {-1}]
        for shard, here in parts:
            shard.expect(rows[here])
        matrix = np.zeros((len(videos), self.width), np.float32)
        for shard, here in parts:
            matrix[here] = shard.vectors(rows[here])
        return matrix

    def _from_cells(self, query: Floats, k: int, wanted: Mask) -> Hits | None:
        """Candidates among the videos that the cells cover, unless their shards are quicker."""
        allowed = wanted[self._covered]
        is_worth_it = self.counts(self._covered[allowed]).sum() > cells.WHOLLY_SCANNED_ROWS
        if self._folder.searches_on_gpu or not is_worth_it or not (opened := self._open_cells()):
            return None
        if not (found := opened.search(query, k, allowed)):
            return None
        scores, places, numbers = found
        owners = self._covered[places]
        exist = (numbers >= 0) & (numbers < self.counts(owners))  # Only a damaged file gives others.
        return Hits(owners[exist], numbers[exist], scores[exist])

    def _from_shards(self, query: Floats, k: int, depth: int, wanted: Mask, *, exact: bool) -> Iterator[Hits]:
        for shard, owners in zip(self.shards, self._owners, strict=True):
            if available := int(shard.layout.counts[allowed := wanted[owners]].sum()):
                scores, rows = (
                    shard.exactly(query, min(k, available), allowed)
                    if exact or not shard.sketch_file
                    else shard.roughly(query, min(depth, available), allowed, on_gpu=self._folder.searches_on_gpu)
                )
                block = np.searchsorted(shard.starts, rows, side="right") - 1
                yield Hits(owners[block], rows - shard.starts[block], scores)
