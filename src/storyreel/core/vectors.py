"""Arithmetic on embedding vectors that several parts share."""

import numpy as np

from storyreel.core.records import Floats, Integers, Mask

LENGTH_SLACK = 0.05
FEW_ROWS = 6


def unit(vectors: Floats) -> Floats:
    """Scale the last axis to length one, as float32. Zeros stay zeros."""
    vectors = np.asarray(vectors, dtype=np.float32)
    return vectors / np.maximum(np.linalg.norm(vectors, axis=-1, keepdims=True), 1e-12)


def cosines(rows: Floats, others: Floats) -> Floats:
    """(rows, others), of unit rows. A matrix product first copies `others`, which a few rows do not repay."""
    return np.matvec(others, rows) if len(rows) < FEW_ROWS else rows @ others.T


def sums_by(groups: Integers, values: Floats | Integers, count: int = 0) -> Floats:
    """The sum of the values in each group, for at least `count` groups."""
    return np.bincount(groups, values, count).astype(np.float64, copy=False)


def are_damaged(rows: Floats) -> Mask:
    """Every stored vector has length one, or is all zeros."""
    with np.errstate(invalid="ignore"):
        squares = np.einsum("rd,rd->r", rows, rows, dtype=np.float32)
        return ~((squares == 0) | (np.abs(squares - 1) < LENGTH_SLACK))


def without_damage(rows: Floats) -> Floats:
    """A damaged vector becomes zeros, which match nothing."""
    damaged = are_damaged(rows)
    return np.where(damaged[:, None], rows.dtype.type(0), rows) if damaged.any() else rows
