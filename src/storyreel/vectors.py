"""Arithmetic on embedding vectors that several parts share."""

import numpy as np

from storyreel.records import Floats, Integers


def unit(vectors: Floats) -> Floats:
    """Scale the last axis to length one, as float32. Zeros stay zeros."""
    vectors = np.asarray(vectors, dtype=np.float32)
    return vectors / np.maximum(np.linalg.norm(vectors, axis=-1, keepdims=True), 1e-12)


def sums_by(groups: Integers, values: Floats | Integers, count: int = 0) -> Floats:
    """The sum of the values in each group, for at least `count` groups."""
    return np.bincount(groups, values, count).astype(np.float64, copy=False)
