"""Arithmetic on embedding vectors that several parts share."""

import numpy as np

from storyreel.records import Floats


def unit(vectors: Floats) -> Floats:
    """Scale the last axis to length one, as float32. Zeros stay zeros."""
    vectors = np.asarray(vectors, dtype=np.float32)
    return vectors / np.maximum(np.linalg.norm(vectors, axis=-1, keepdims=True), 1e-12)
