"""Shared arithmetic on vectors, against plain sums."""

import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from storyreel.core.vectors import FEW_ROWS, cosines, unit


@given(st.integers(0, 2 * FEW_ROWS), st.integers(0, 5))
def test_cosines_are_the_same_for_few_rows_and_for_many(count, other_count):
    rows, others = np.split(unit(np.random.default_rng(count).normal(size=(count + other_count, 16))), [count])
    np.testing.assert_allclose(cosines(rows, others), (rows[:, None] * others).sum(axis=2), atol=1e-6, strict=True)
