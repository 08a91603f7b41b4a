"""A shard: the vectors of some blocks, which never change. A large one also has a sketch, or a copy on the GPU."""

import json
import os
import secrets
import sqlite3
from contextlib import suppress
from functools import cached_property
from pathlib import Path
from typing import Any

import faiss
import numpy as np

from storyreel.core.paths import writing_durably
from storyreel.core.records import Floats, Integers, Mask
from storyreel.core.vectors import LENGTH_SLACK, without_damage
from storyreel.store.backends.faiss import sketches
from storyreel.store.backends.faiss.blocks import Layout, rows_from, shard_file
from storyreel.store.backends.faiss.gpu_copy import GpuCopy
from storyreel.store.backends.faiss.row_file import RowFile
from storyreel.store.backends.faiss.sketches import Sketch, search_among
from storyreel.store.shelves import StoredShelf
from storyreel.store.vector_index import exact_scores

# Up to this many rows, an exact scan takes a millisecond or two.
EXACT_ROWS = 20_000


class Shard:
    """`index` holds the vectors exactly, and is memory-mapped if the shard is saved."""

    def __init__(
        self, layout: Layout, index: Any, sketch_file: Path | None = None, codes: RowFile | None = None
    ) -> None:
        self.layout, self.index, self.sketch_file, self._codes = layout, index, sketch_file, codes
        self.starts: Integers = np.cumsum(layout.counts) - layout.counts

    @cached_property
    def sketch(self) -> Sketch | None:
        """One that is lost or damaged costs only time."""
        with suppress(RuntimeError):
            if self.sketch_file and (sketch := Sketch.read(self.sketch_file)).index.ntotal == self.index.ntotal:
                return sketch
        return None

    @cached_property
    def gpu_copy(self) -> GpuCopy:
        return GpuCopy(self.index)

    def exactly(self, query: Floats, k: int, allowed_blocks: Mask) -> tuple[Floats, Integers]:
        counts = self.layout.counts[allowed_blocks]
        if counts.sum() < self.index.ntotal // 16:  # A selector would still visit every row.
            rows = rows_from(self.starts[allowed_blocks], counts)
            scores = self.scores(query, rows)
            best = np.argsort(-scores, kind="stable")[:k]
            return scores[best], rows[best]
        (scores,), (rows,) = search_among(self.index, query[None], k, self._row_mask(allowed_blocks))
        return scores[rows >= 0], rows[rows >= 0]

    def roughly(self, query: Floats, k: int, allowed_blocks: Mask, *, on_gpu: bool) -> tuple[Floats, Integers]:
        allowed = self._row_mask(allowed_blocks)
        if on_gpu and self.index.ntotal >= EXACT_ROWS and (found := self.gpu_copy.search(query, k, allowed)):
            return found
        if not self.sketch or (allowed is not None and not sketches.CAN_FILTER):
            return self.exactly(query, k, allowed_blocks)
        (scores,), (rows,) = self.sketch.search(query[None], k, allowed)
        return scores[rows >= 0], rows[rows >= 0]

    def expect(self, rows: Integers) -> None:
        """Says which vectors will soon be asked for."""
        if self._codes:
            self._codes.expect(rows)

    def vectors(self, rows: Integers) -> Floats:
        found = self.index.reconstruct_batch(rows) if self._codes is None else self.index.sa_decode(self._codes[rows])
        # One sum shows whether the file holds anything huge or not a number, at a fraction of the cost of looking.
        return found if np.vdot(found, found) <= len(found) * (1 + LENGTH_SLACK) else without_damage(found)

    def scores(self, query: Floats, rows: Integers) -> Floats:
        return exact_scores(self.vectors(rows), query)

    def _row_mask(self, allowed_blocks: Mask) -> Mask | None:
        return None if allowed_blocks.all() else np.repeat(allowed_blocks, self.layout.counts)


def build_shard(connection: sqlite3.Connection, blocks: Integers, width: int) -> Shard:
    """Of those that are still there."""
    index, counts = faiss.IndexScalarQuantizer(width, faiss.ScalarQuantizer.QT_fp16, faiss.METRIC_INNER_PRODUCT), {}
    query = """SELECT block, count, iif(length(data) = 2 * count * ?1, data, zeroblob(2 * count * ?1)) FROM blocks
               WHERE block IN (SELECT value FROM json_each(?2)) ORDER BY block"""
    for block, count, data in connection.execute(query, (width, json.dumps(blocks.tolist()))):
        rows = without_damage(np.frombuffer(data, "<f2").reshape(count, width))
        index.add_sa_codes(rows.view(np.uint8))  # The stored bytes are already this index's codes.
        counts[block] = count
    return Shard(Layout("", np.array(list(counts), np.int64), np.array(list(counts.values()), np.int64)), index)


def sketch_file(folder: Path, shelf: StoredShelf, layout: Layout) -> Path | None:
    has_sketch = shelf.is_searched and layout.rows >= EXACT_ROWS
    return shard_file(folder, shelf.kind, layout.token, "sketch") if has_sketch else None


def open_shard(folder: Path, shelf: StoredShelf, layout: Layout) -> Shard | None:
    file = shard_file(folder, shelf.kind, layout.token)
    with suppress(RuntimeError, TypeError, OSError):  # The file is lost or damaged, or FAISS cannot spell its path.
        index = faiss.read_index(str(file), faiss.IO_FLAG_MMAP_IFC | faiss.IO_FLAG_READ_ONLY)
        if index.ntotal == layout.rows:
            # A flat index's file ends with its codes.
            codes = (
                RowFile(file, index.ntotal, index.code_size)
                if index.ntotal >= EXACT_ROWS and hasattr(os, "pread")
                else None
            )
            return Shard(layout, index, sketch_file(folder, shelf, layout), codes)
    return None


def write_shard(folder: Path, shelf: StoredShelf, shard: Shard) -> Layout:
    """Nothing refers to the files until the layout that is returned has been committed."""
    layout = shard.layout._replace(token=new_token())
    with writing_durably(shard_file(folder, shelf.kind, layout.token)) as stream:
        faiss.write_index(shard.index, faiss.PyCallbackIOWriter(stream.write))
    if file := sketch_file(folder, shelf, layout):
        with writing_durably(file) as stream:
            Sketch.of(shard.index).write(stream.write)
    return layout


def new_token() -> str:
    return secrets.token_hex(8)
