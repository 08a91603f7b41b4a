"""A layer's product in 8-bit integers, in the form for which this processor has a quick kernel."""

from collections.abc import Callable
from functools import cache
from typing import Any

import numpy as np

from storyreel.core.records import Floats
from storyreel.models.runtimes.on_cpu import kernels_of, ops, ov

Node = Any
LAST_AXIS = np.array([-1])


def constant(value: Floats | float) -> Node:
    return ops.constant(np.array(value, dtype=np.float32, order="C"))


def int8_product(x: Node, weight: Floats, form: Callable[[Node, Floats], Node] | None = None) -> Node:
    """x · weightᵀ, with one scale per weight row and one per token.

    A few of SigLIP's tokens are a hundred times larger than the rest. One scale for a whole tensor would flatten
    the others; scales per token keep them, need no calibration pictures, and do not depend on the batch.
    """
    token_scale = ops.maximum(ops.reduce_max(ops.abs(x), LAST_AXIS, True), constant(1e-12))
    low, high = constant(-128 / 127), constant(1.0)
    tokens = ops.fake_quantize(ops.divide(x, token_scale), low, high, low, high, 256)
    return ops.multiply((form or quickest_form())(tokens, weight), token_scale)


def in_integers(weight: Floats) -> Node:
    scale = np.maximum(np.abs(weight).max(axis=1, keepdims=True), 1e-12) / 127
    return ops.multiply(ops.convert(ops.constant(np.round(weight / scale).astype(np.int8)), "f32"), constant(scale))


def as_matrices(tokens: Node, weight: Floats) -> Node:
    return ops.matmul(tokens, in_integers(weight), False, True)


def as_convolution(tokens: Node, weight: Floats) -> Node:
    """The same sums, with the tokens as the pixels of a picture and a kernel of one pixel."""
    added = np.arange(4 - tokens.get_output_partial_shape(0).rank.get_length())
    picture = ops.transpose(ops.unsqueeze(tokens, added), [0, 3, 1, 2])
    product = ops.convolution(picture, in_integers(weight[:, :, None, None]), [1, 1], [0, 0], [0, 0], [1, 1])
    return ops.squeeze(ops.transpose(product, [0, 2, 3, 1]), added)


@cache
def quickest_form() -> Callable[[Node, Floats], Node]:
    """With AVX2 alone, matrices get a general routine that is no quicker than floats. A convolution is."""
    tokens = ops.parameter([1, 64, 64], np.float32)
    trial = ov.Model([int8_product(tokens, np.ones((64, 64), np.float32), as_matrices)], [tokens])
    return as_convolution if any(name.startswith("jit_gemm") for name in kernels_of(trial)) else as_matrices
