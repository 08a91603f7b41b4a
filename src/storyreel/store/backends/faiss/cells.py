"""One sketch over a very large shelf, with its rows sorted into cells of like ones. A search scans the best cells only.

The rows that it scans grow with the square root of the size. Partitioning sends text queries astray if few cells are
scanned or their codes decide, so it scans hundreds, and its finds are only candidates.
"""

import math
from contextlib import suppress
from functools import cached_property
from pathlib import Path
from typing import Any, Self

import faiss
import numpy as np

from storyreel.core.records import Floats, Integers, Mask
from storyreel.core.vectors import sums_by
from storyreel.store.backends.faiss.blocks import IDS_A_BYTE, Coverage, rows_from, shard_file
from storyreel.store.backends.faiss.sketches import Sketch, selector_of

# Cells are drawn in the strongest directions alone, which is thrice as quick and finds as much.
CELL_SHARE_OF_WIDTH, ROUNDS = 3, 10
SAMPLE_ROWS_A_CELL = 40
# Of this many rows a search would scan all; of four times as many, half.
WHOLLY_SCANNED_ROWS = 300_000
# A deep search scans at least this many for each that it finds.
SCANNED_A_FIND = 100
COUNTED_EVERY = 32


def cells_for(rows: int) -> int:
    return math.isqrt(rows)


class Cells:
    """An id stands for a row as the `coverage` says."""

    def __init__(self, sketch: Sketch, coverage: Coverage) -> None:
        self.sketch, self.coverage = sketch, coverage

    @classmethod
    def trained(cls, sample: Floats, count: int) -> Self:
        """With no rows yet."""
        return cls(Sketch.trained(sample, lambda rows: index_with_cells(rows, count)), Coverage.of_nothing())

    @classmethod
    def open(cls, folder: Path, kind: str, coverage: Coverage) -> Self | None:
        """A file that is lost or damaged costs only time."""
        with suppress(RuntimeError, TypeError):
            return cls(Sketch.read(shard_file(folder, kind, coverage.token, "cells")), coverage)
        return None

    def add(self, blocks: Integers, counts: Integers, rows: Floats) -> None:
        self.coverage = self.coverage.extended(blocks, counts)
        firsts = IDS_A_BYTE * self.coverage.edges[-len(blocks) - 1 : -1]
        self.sketch.index.add_with_ids(self.sketch.projected(rows), rows_from(firsts, counts))

    def keep_only(self, kept_blocks: Mask) -> None:
        """Leaves no trace of the others' rows."""
        unwanted = self.coverage.bitmap(~kept_blocks)
        self.sketch.index.remove_ids(selector_of(unwanted))
        self.coverage = self.coverage.with_only(kept_blocks)
        wipe_padding(self.sketch.index)

    def search(self, query: Floats, k: int, allowed_blocks: Mask) -> tuple[Floats, Integers, Integers] | None:
        """Estimated scores, places among the blocks, and numbers within those.

        None where so few rows are allowed that scanning just them is less work.
        """
        bitmap = None if allowed_blocks.all() else self.coverage.bitmap(allowed_blocks)
        projected = query @ self.sketch.query_axes
        promise = self._centres @ projected
        order, held = np.argsort(-promise), self._sizes if bitmap is None else self._sizes_within(bitmap)
        # Only allowed rows count, since a filter may rule out all that the best cells hold.
        enough = max(math.sqrt(WHOLLY_SCANNED_ROWS * held.sum()), SCANNED_A_FIND * k)
        chosen = order[: np.searchsorted(np.cumsum(held[order]), enough) + 1]
        if self._sizes[chosen].sum() >= held.sum():
            return None
        scores, ids = search_cells(self.sketch.index, projected, k, chosen, promise[chosen], bitmap)
        return scores + query @ self.sketch.centre, *self.coverage.places_of(ids)

    @cached_property
    def _centres(self) -> Floats:
        return self.sketch.index.quantizer.reconstruct_n()

    @cached_property
    def _sizes(self) -> Floats:
        return COUNTED_EVERY * np.array(list(map(len, self._some_ids)), np.float64)

    def _sizes_within(self, bitmap: Any) -> Floats:
        cells, places = self._census
        return COUNTED_EVERY * sums_by(cells, bitmap.take(places, mode="clip") > 0, len(self._sizes))

    @cached_property
    def _census(self) -> tuple[Integers, Integers]:
        """For an even sample of the rows: the cell, and the byte of a bitmap."""
        cells = np.repeat(np.arange(len(self._some_ids)), list(map(len, self._some_ids)))
        return cells, np.concatenate(self._some_ids) // IDS_A_BYTE

    @cached_property
    def _some_ids(self) -> list[Integers]:
        lists = self.sketch.index.invlists
        return [
            faiss.rev_swig_ptr(lists.get_ids(cell), size)[::COUNTED_EVERY].copy()
            if (size := lists.list_size(cell))
            else np.zeros(0, np.int64)
            for cell in range(lists.nlist)
        ]


def index_with_cells(sample: Floats, count: int) -> Any:
    """Rows join the nearest centre, and are coded as their offset from it."""
    width = sample.shape[1]
    strongest = faiss.PCAMatrix(width, max(width // CELL_SHARE_OF_WIDTH, 1))
    strongest.train(sample)
    means = faiss.Kmeans(strongest.d_out, count, niter=ROUNDS, min_points_per_centroid=1)
    means.train(strongest.apply(sample))
    quantizer = faiss.IndexPreTransform(strongest, means.index)
    index = faiss.IndexIVFPQFastScan(quantizer, width, count, width // 2, 4, faiss.METRIC_INNER_PRODUCT)
    index.by_residual = True
    index.train(sample)
    return index


def search_cells(
    index: Any, query: Floats, k: int, cells: Integers, of_centres: Floats, bitmap: Any
) -> tuple[Floats, Integers]:
    """FAISS's wrapper for this takes no parameters, and threads must not set the index's own."""
    selector = None if bitmap is None else selector_of(bitmap)
    parameters = faiss.SearchParametersIVF(nprobe=len(cells), sel=selector)
    scores, ids = np.empty(k, np.float32), np.empty(k, np.int64)
    asked, *arrays = map(faiss.swig_ptr, (query, cells, of_centres, scores, ids))
    index.search_preassigned_c(1, asked, k, *arrays, False, parameters)
    return scores[ids >= 0], ids[ids >= 0]


def wipe_padding(index: Any) -> None:
    """Codes are packed in blocks, and FAISS leaves removed ones in the unused end of a cell's last."""
    lists, packer, nothing = index.invlists, index.get_CodePacker(), np.zeros(index.code_size, np.uint8)
    for cell in range(lists.nlist):
        size = lists.list_size(cell)
        for place in range(size, size + -size % packer.nvec):
            packer.pack_1_c(faiss.swig_ptr(nothing), place, lists.get_codes(cell))
