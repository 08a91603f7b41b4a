"""A layer's product in 8-bit integers, in the form for which this processor has a quick kernel."""

from collections.abc import Callable
from functools import cache
from typing import Any

import numpy as np

from storyreel.core.records import Floats, Integers
from storyreel.models.runtimes.on_cpu import kernels_of, ops, ov

Node = Any
type Form = Callable[[Node, Floats, int], Node]
LAST_AXIS = np.array([-1])
# Which of a byte's values stands for zero. One must do so exactly, since most of a GELU's outputs are about zero.
MIDDLE, NEAR_BOTTOM = 128, 16
DEEPEST_GELU = 0.17


def constant(value: Floats | float) -> Node:
    return ops.constant(np.array(value, dtype=np.float32, order="C"))


def int8_product(x: Node, weight: Floats, form: Form | None = None, *, of_gelu: bool = False) -> Node:
    """x · weightᵀ, with one scale per weight row and one per token.

    A few of SigLIP's tokens are a hundred times larger than the rest. One scale for a whole tensor would flatten
    the others; scales per token keep them, need no calibration pictures, and do not depend on the batch.
    What comes out of a GELU is never far below zero, so it is given nearly all of a byte for the other side.
    """
    if of_gelu:
        zero, sizes, least = NEAR_BOTTOM, x, DEEPEST_GELU / depth_of(NEAR_BOTTOM)
    else:
        zero, sizes, least = MIDDLE, ops.abs(x), 1e-12
    token_scale = ops.maximum(ops.reduce_max(sizes, LAST_AXIS, True), constant(least))
    return ops.multiply((form or quickest_form())(ops.divide(x, token_scale), weight, zero), token_scale)


def depth_of(zero: int) -> float:
    """How far below zero a byte reaches, if it reaches up to 1."""
    return zero / (255 - zero)


def in_bytes(tokens: Node, lowest: float, highest: float) -> Node:
    low, high = constant(lowest), constant(highest)
    return ops.fake_quantize(tokens, low, high, low, high, 256)


def in_integers(weight: Floats, largest: Floats) -> tuple[Integers, Floats]:
    """And each row's scale, at which its `largest` is 127."""
    scale = np.maximum(largest, 1e-12) / 127
    return np.round(weight / scale).astype(np.int8), scale


def largest_of(weight: Floats) -> Floats:
    return np.abs(weight).max(axis=1, keepdims=True)


def largest_with_pairs(weight: Floats) -> Floats:
    """AVX2 adds two neighbours' products in 16 bits. They cannot overflow if their weights add up to a signed byte."""
    pairs = np.add.reduceat(weight, np.arange(0, weight.shape[1], 2), axis=1)
    return np.maximum(largest_of(weight), largest_of(pairs))


def scaled(integers: Integers, scale: Floats) -> Node:
    return ops.multiply(ops.convert(ops.constant(integers), "f32"), constant(scale))


def as_matrices(tokens: Node, weight: Floats, zero: int) -> Node:
    """`tokens` are at most 1."""
    weights = scaled(*in_integers(weight, largest_of(weight)))
    return ops.matmul(in_bytes(tokens, -depth_of(zero), 1), weights, False, True)


def as_convolution(tokens: Node, weight: Floats, zero: int) -> Node:
    """The same sums, with the tokens as the pixels of a picture and a kernel of one pixel.

    They are shifted to be positive, and the shift is taken off after. Signed ones would double the time to load.
    """
    added, shift = np.arange(4 - tokens.get_output_partial_shape(0).rank.get_length()), depth_of(zero)
    shifted = in_bytes(ops.add(tokens, constant(shift)), 0, 1 + shift)
    picture = ops.transpose(ops.unsqueeze(shifted, added), [0, 3, 1, 2])
    integers, scale = in_integers(weight[:, :, None, None], largest_with_pairs(weight)[:, :, None, None])
    product = ops.convolution(picture, scaled(integers, scale), [1, 1], [0, 0], [0, 0], [1, 1])
    excess = shift * integers.sum(axis=1).ravel() * scale.ravel()
    return ops.add(ops.squeeze(ops.transpose(product, [0, 2, 3, 1]), added), constant(-excess))


@cache
def quickest_form() -> Form:
    """With AVX2 alone, matrices get a general routine that is no quicker than floats. A convolution is."""
    tokens = ops.parameter([1, 64, 64], np.float32)
    trial = ov.Model([int8_product(tokens, np.ones((64, 64), np.float32), as_matrices)], [tokens])
    return as_convolution if any(name.startswith("jit_gemm") for name in kernels_of(trial)) else as_matrices
