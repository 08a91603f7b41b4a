"""A layer's product in 8-bit integers, in the form for which this processor has a quick kernel."""

from collections.abc import Callable
from functools import cache
from typing import Any

import numpy as np

from storyreel.core.records import Floats, Integers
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
    return ops.multiply((form or quickest_form())(ops.divide(x, token_scale), weight), token_scale)


def in_bytes(tokens: Node, lowest: int) -> Node:
    low, high = constant(lowest / 127), constant((lowest + 255) / 127)
    return ops.fake_quantize(tokens, low, high, low, high, 256)


def in_integers(weight: Floats) -> tuple[Integers, Floats]:
    """And each row's scale."""
    scale = np.maximum(np.abs(weight).max(axis=1, keepdims=True), 1e-12) / 127
    return np.round(weight / scale).astype(np.int8), scale


def scaled(integers: Integers, scale: Floats) -> Node:
    return ops.multiply(ops.convert(ops.constant(integers), "f32"), constant(scale))


def as_matrices(tokens: Node, weight: Floats) -> Node:
    """`tokens` lie between -1 and 1."""
    return ops.matmul(in_bytes(tokens, -128), scaled(*in_integers(weight)), False, True)


def as_convolution(tokens: Node, weight: Floats) -> Node:
    """The same sums, with the tokens as the pixels of a picture and a kernel of one pixel.

    They are shifted to be positive, and the shift is taken off after. Signed ones would double the time to load.
    """
    added, shift = np.arange(4 - tokens.get_output_partial_shape(0).rank.get_length()), 128 / 127
    picture = ops.transpose(ops.unsqueeze(in_bytes(ops.add(tokens, constant(shift)), 0), added), [0, 3, 1, 2])
    integers, scale = in_integers(weight[:, :, None, None])
    product = ops.convolution(picture, scaled(integers, scale), [1, 1], [0, 0], [0, 0], [1, 1])
    excess = shift * integers.sum(axis=1).ravel() * scale.ravel()
    return ops.add(ops.squeeze(ops.transpose(product, [0, 2, 3, 1]), added), constant(-excess))


@cache
def quickest_form() -> Callable[[Node, Floats], Node]:
    """With AVX2 alone, matrices get a general routine that is no quicker than floats. A convolution is."""
    tokens = ops.parameter([1, 64, 64], np.float32)
    trial = ov.Model([int8_product(tokens, np.ones((64, 64), np.float32), as_matrices)], [tokens])
    return as_convolution if any(name.startswith("jit_gemm") for name in kernels_of(trial)) else as_matrices
