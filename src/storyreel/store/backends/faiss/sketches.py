"""A sketch: vectors at one bit a dimension, for finding the few that are worth scoring exactly.

Text queries lie far from the pictures that they match, so plain product quantisation spends its bits badly. A sketch
keeps the stronger half of the principal directions, shares each one's scale equally between vector and query, mixes
them evenly, and codes pairs of them in four bits.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any, Self

import faiss
import numpy as np

from storyreel.core.records import Floats, Integers, Mask

SAMPLE_ROWS, ROWS_AT_ONCE = 8192, 16_384
FEW_ALLOWED = 0.25
# FastScan refuses a selector before FAISS 1.16, and faiss-gpu may be older than that.
CAN_FILTER = tuple(map(int, faiss.__version__.split(".")[:2])) >= (1, 16)


@dataclass(frozen=True)
class Sketch:
    index: Any
    centre: Floats
    query_axes: Floats

    @classmethod
    def of(cls, exact: Any) -> Self:
        """From a FAISS index that can give its vectors back."""
        some = np.sort(np.random.default_rng(0).permutation(exact.ntotal)[:SAMPLE_ROWS])
        sketch = cls.trained(exact.reconstruct_batch(some), flat_index)
        for start in range(0, exact.ntotal, ROWS_AT_ONCE):
            sketch.index.add(sketch.projected(exact.reconstruct_n(start, min(ROWS_AT_ONCE, exact.ntotal - start))))
        return sketch

    @classmethod
    def trained(cls, sample: Floats, index_for: Callable[[Floats], Any]) -> Self:
        """With no rows yet. `index_for` trains an index on the sample, as the sketch sees it."""
        offsets, width = sample - (centre := sample.mean(axis=0)), max(sample.shape[1] // 4, 1) * 2
        variances, axes = np.linalg.eigh((offsets.T @ offsets).astype(np.float64))
        scales = (variances[-width:] + 1e-6 * variances[-1] + 1e-12) ** 0.25
        mixing = np.linalg.qr(np.random.default_rng(0).normal(size=(width, width)))[0]
        query_axes = (axes[:, -width:] * scales @ mixing).astype(np.float32)
        return cls(index_for(offsets @ dual_of(query_axes)), centre, query_axes)

    def projected(self, vectors: Floats) -> Floats:
        return (vectors - self.centre) @ self._vector_axes

    @cached_property
    def _vector_axes(self) -> Floats:
        return dual_of(self.query_axes)

    def search(self, queries: Floats, k: int, allowed: Mask | None) -> tuple[Floats, Integers]:
        """Estimates of the inner products, which compare from one sketch to another."""
        search: Callable[..., tuple[Floats, Integers]] = search_among_few if are_few(allowed) else search_among
        scores, rows = search(self.index, queries @ self.query_axes, k, allowed)
        return scores + (queries @ self.centre)[:, None], rows

    def write(self, write: Callable[[bytes], object]) -> None:
        """Two FAISS indexes in a row, so that the codes can be read straight into place."""
        frame, stream = faiss.IndexFlatIP(len(self.centre)), faiss.PyCallbackIOWriter(write)
        frame.add(np.vstack([self.centre, self.query_axes.T]))
        for part in (frame, self.index):
            faiss.write_index(part, stream)

    @classmethod
    def read(cls, file: Path) -> Self:
        stream = faiss.FileIOReader(str(file))
        frame = faiss.read_index(stream)
        rows = frame.reconstruct_n()
        return cls(faiss.read_index(stream), rows[0], rows[1:].T)


def dual_of(axes: Floats) -> Floats:
    """Those that undo their scales, so that inner products stay as they were."""
    wide = axes.astype(np.float64)
    return np.linalg.solve(wide.T @ wide, wide.T).T.astype(np.float32)


def flat_index(sample: Floats) -> Any:
    index = faiss.IndexPQFastScan(sample.shape[1], sample.shape[1] // 2, 4, faiss.METRIC_INNER_PRODUCT)
    index.train(sample)
    return index


def selector_of(bitmap: Any) -> Any:
    """It does not keep the bitmap alive."""
    return faiss.IDSelectorBitmap(len(bitmap), faiss.swig_ptr(bitmap))


def search_among(index: Any, queries: Floats, k: int, allowed: Mask | None) -> tuple[Floats, Integers]:
    """For an index on the CPU. Rows of -1 fill up what is not found."""
    bitmap = np.packbits(np.zeros(0, bool) if allowed is None else allowed, bitorder="little")
    selector = None if allowed is None else selector_of(bitmap)
    return index.search(queries, k, params=faiss.SearchParameters(sel=selector) if selector else None)


def are_few(allowed: Mask | None) -> bool:
    return allowed is not None and 0 < int(np.count_nonzero(allowed)) < FEW_ALLOWED * len(allowed)


def search_among_few(index: Any, queries: Floats, k: int, allowed: Mask) -> tuple[Floats, Integers]:
    """A selector is asked about every row. It is quicker to copy out the packs of codes that hold an allowed one."""
    packs = np.append(allowed, np.zeros(index.ntotal2 - len(allowed), bool)).reshape(-1, index.bbs)
    chosen = np.flatnonzero(np.packbits(packs).view(f"u{index.bbs // 8}") > 0)
    few = faiss.IndexPQFastScan(index.d, index.M, index.nbits, index.metric_type, index.bbs)
    few.pq, few.is_trained = index.pq, True
    few.ntotal = few.ntotal2 = len(chosen) * index.bbs
    few.codes.resize(index.codes.size() // len(packs) * len(chosen))
    packed_codes(index).take(chosen, axis=0, out=packed_codes(few), mode="clip")
    scores, rows = search_among(few, queries, k, packs[chosen].ravel())
    return scores, np.where(rows < 0, -1, chosen[rows // index.bbs] * index.bbs + rows % index.bbs)


def packed_codes(index: Any) -> Any:
    """A view of a FastScan index's own memory: (packs, bytes)."""
    return faiss.rev_swig_ptr(index.codes.get(), index.codes.size()).reshape(index.ntotal2 // index.bbs, -1)
