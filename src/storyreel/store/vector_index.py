"""FAISS indexes over the archive's blocks of vectors.

A saved, memory-mapped index holds most blocks, and newer ones are read from SQLite. Blocks that have been removed,
or that a filter rules out, are masked before the search. So a saved index that is old or lost costs only time.
"""

import json
import sqlite3
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

import faiss
import numpy as np

from storyreel.records import Floats, Integers, Mask
from storyreel.store.blocks import index_file, live_blocks, saved_layout
from storyreel.store.folder import ArchiveFolder, Kind

MAX_SHARDS = 16


class Hits(NamedTuple):
    """Best first. `numbers` count within the video."""

    videos: Integers
    numbers: Integers
    scores: Floats


@dataclass(frozen=True)
class Shard:
    """An index, and the blocks in it, in rising order. `token` names its file, if it has one."""

    index: Any
    blocks: Integers
    counts: Integers
    token: str = ""


def as_matrix(data: bytes, count: int) -> Floats:
    return np.frombuffer(data, "<f2").reshape(count, -1)


def build_shard(connection: sqlite3.Connection, blocks: Integers) -> Shard:
    index, counts = None, []
    query = "SELECT count, data FROM blocks WHERE block IN (SELECT value FROM json_each(?)) ORDER BY block"
    for count, data in connection.execute(query, (json.dumps(blocks.tolist()),)):
        matrix = as_matrix(data, count)
        index = index or faiss.IndexScalarQuantizer(
            matrix.shape[1], faiss.ScalarQuantizer.QT_fp16, faiss.METRIC_INNER_PRODUCT
        )
        index.add_sa_codes(matrix.view(np.uint8))  # The stored bytes are already this index's codes.
        counts.append(count)
    return Shard(index, blocks, np.array(counts, np.int64))


def open_saved(connection: sqlite3.Connection, folder: Path, kind: Kind) -> Shard | None:
    token, blocks, counts = saved_layout(connection, kind)
    with suppress(RuntimeError, TypeError):  # The file is lost or damaged, or FAISS cannot spell its path.
        index = faiss.read_index(str(index_file(folder, kind, token)), faiss.IO_FLAG_MMAP_IFC | faiss.IO_FLAG_READ_ONLY)
        if index.ntotal == counts.sum():
            return Shard(index, blocks, counts, token)
    return None


class VectorIndex:
    """One kind of vectors, as of one state of the archive. It takes over the shards of an `earlier` state."""

    def __init__(
        self, connection: sqlite3.Connection, folder: ArchiveFolder, kind: Kind, earlier: "VectorIndex | None"
    ) -> None:
        blocks, videos, counts = live_blocks(connection, kind).T
        self.total, self.width = int(counts.sum()), folder.width(kind)
        self.shards: list[Shard] = list(earlier.shards) if earlier else []
        token = saved_layout(connection, kind)[0]
        if not self.shards or self.shards[0].token != token or len(self.shards) > MAX_SHARDS:
            self.shards = [saved] if token and (saved := open_saved(connection, folder.path, kind)) else []
        held = np.concatenate([blocks[:0], *(shard.blocks for shard in self.shards)])
        if len(missing := np.setdiff1d(blocks, held)):
            self.shards.append(build_shard(connection, missing))

        # By shard: each block's video (or -1) and first row. By video: its shard, first row and count.
        self._owners, self._starts = [], []
        self._places = np.zeros((videos.max(initial=0) + 2, 3), np.int64)
        for number, shard in enumerate(self.shards):
            alive = np.isin(shard.blocks, blocks)
            owners, starts = np.full(len(alive), -1), np.cumsum(shard.counts) - shard.counts
            owners[alive] = videos[np.searchsorted(blocks, shard.blocks[alive])]
            self._places[owners[alive]] = np.column_stack([np.full(len(alive), number), starts, shard.counts])[alive]
            self._owners.append(owners)
            self._starts.append(starts)

    def counts(self, videos: Integers) -> Integers:
        return self._places[np.minimum(videos, len(self._places) - 1), 2]

    def search(self, query: Floats, k: int, videos: Integers | None = None, *, without: int = -1) -> Hits:
        """The `k` largest inner products among `videos` (all, if None), leaving out the video `without`."""
        found = [Hits(np.zeros(0, np.int64), np.zeros(0, np.int64), np.zeros(0, np.float32))]
        for shard, owners, starts in zip(self.shards, self._owners, self._starts, strict=True):
            allowed = (owners >= 0) & (owners != without) & (videos is None or np.isin(owners, videos))
            if available := int(shard.counts[allowed].sum()):
                scores, rows = search_among(shard, query, min(k, available), allowed)
                block = np.searchsorted(starts, rows, side="right") - 1
                found.append(Hits(owners[block], rows - starts[block], scores))
        hits = Hits(*map(np.concatenate, zip(*found, strict=True)))
        best = np.lexsort((hits.numbers, hits.videos, -hits.scores))[:k]
        return Hits(hits.videos[best], hits.numbers[best], hits.scores[best])

    def rows(self, videos: Integers, numbers: Integers | int) -> Floats:
        """(len(videos), width), with zeros where a video has no such row."""
        shards, starts, counts = self._places[np.minimum(videos, len(self._places) - 1)].T
        matrix = np.zeros((len(videos), self.width), np.float32)
        for number, shard in enumerate(self.shards):
            if (here := (shards == number) & (numbers >= 0) & (numbers < counts)).any():
                matrix[here] = shard.index.reconstruct_batch((starts + numbers)[here])
        return matrix


def search_among(shard: Shard, query: Floats, k: int, allowed_blocks: Mask) -> tuple[Floats, Integers]:
    bitmap = np.packbits(np.repeat(allowed_blocks, shard.counts), bitorder="little")
    selector = None if allowed_blocks.all() else faiss.IDSelectorBitmap(len(bitmap), faiss.swig_ptr(bitmap))
    scores, rows = shard.index.search(query.astype(np.float32)[None], k, params=faiss.SearchParameters(sel=selector))
    return scores[0][rows[0] >= 0], rows[0][rows[0] >= 0]
