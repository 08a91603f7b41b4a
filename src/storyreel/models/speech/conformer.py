"""Parakeet's encoder, a FastConformer, as an OpenVINO graph made straight from the published weights."""

import math
from dataclasses import replace
from typing import Any

import numpy as np

from storyreel.core.records import Floats
from storyreel.models.runtimes.graphs import Layers
from storyreel.models.runtimes.on_cpu import ops, ov
from storyreel.models.runtimes.products import Node, constant

NORM_EPSILON = 1e-5
# The keys of the distances between frames are worked out in advance, for this many frames: 20 s.
MAX_FRAMES = 250


def conformer(weights: Any, config: dict[str, Any], *, int8: bool) -> Any:
    """A log-mel spectrogram (1, steps, bands) → (1, frames, the decoder's width)."""
    model = Layers(weights, "encoder.", {**config, "layer_norm_eps": NORM_EPSILON}, int8)
    spectrogram = ops.parameter([1, -1, config["num_mel_bins"]], np.float32)
    x = subsample(replace(model, int8=False).under("subsampling"), spectrogram)
    if config["scale_input"]:
        x = ops.multiply(x, constant(math.sqrt(config["hidden_size"])))
    frames, distances = ops.gather(ops.shape_of(x), [1], 0), distance_codes(config["hidden_size"])
    for number in range(config["num_hidden_layers"]):
        layer = model.under(f"layers.{number}")
        x = ops.add(x, half_feed_forward(layer, x, "feed_forward1"))
        x = ops.add(x, attention(layer.under("self_attn"), layer.norm(x, "norm_self_att"), frames, distances))
        x = ops.add(x, convolution(layer.under("conv"), layer.norm(x, "norm_conv")))
        x = layer.norm(ops.add(x, half_feed_forward(layer, x, "feed_forward2")), "norm_out")
    return ov.Model([replace(model, prefix="", int8=False).linear(x, "encoder_projector")], [spectrogram])


def subsample(model: Layers, spectrogram: Node) -> Node:
    """Strided convolutions over time and pitch. After the first, each is one within channels and one across them."""
    stride = [model.config["subsampling_conv_stride"]] * 2
    pad = [model.config["subsampling_conv_kernel_size"] // 2] * 2

    def kernel(number: int) -> Floats:
        return model.tensor(f"layers.{number}.weight")

    def biased(x: Node, number: int) -> Node:
        return ops.add(x, constant(model.tensor(f"layers.{number}.bias")[None, :, None, None]))

    x = ops.relu(
        biased(ops.convolution(ops.unsqueeze(spectrogram, 1), constant(kernel(0)), stride, pad, pad, [1, 1]), 0)
    )
    for number in range(2, 3 * int(math.log2(model.config["subsampling_factor"])) - 1, 3):
        x = biased(ops.group_convolution(x, constant(kernel(number)[:, None]), stride, pad, pad, [1, 1]), number)
        x = ops.convolution(x, constant(kernel(number + 1)), [1, 1], [0, 0], [0, 0], [1, 1])
        x = ops.relu(biased(x, number + 1))
    width = model.tensor("linear.weight").shape[1]
    return model.linear(ops.reshape(ops.transpose(x, [0, 2, 1, 3]), [1, -1, width], False), "linear")


def half_feed_forward(layer: Layers, x: Node, name: str) -> Node:
    x = ops.swish(layer.linear(layer.norm(x, f"norm_{name}"), f"{name}.linear1"))
    return layer.affine(x, layer.tensor(f"{name}.linear2.weight") / 2, layer.bias(f"{name}.linear2") / 2)


def distance_codes(width: int) -> Floats:
    """(distances, width), from MAX_FRAMES - 1 down to -MAX_FRAMES."""
    angles = np.arange(MAX_FRAMES - 1, -MAX_FRAMES - 1, -1)[:, None] * 10_000 ** -(np.arange(0, width, 2) / width)
    return np.stack([np.sin(angles), np.cos(angles)], axis=-1).reshape(-1, width).astype(np.float32)


def attention(layer: Layers, x: Node, frames: Node, distances: Floats) -> Node:
    """Transformer-XL's: a score for what two frames hold, plus one for how far apart they are."""
    width, heads = layer.config["hidden_size"], layer.config["num_attention_heads"]
    query, key, value = (
        ops.transpose(ops.reshape(part, [1, -1, heads, width // heads], False), [0, 2, 1, 3])
        for part in ops.split(layer.linear(x, "q_proj", "k_proj", "v_proj"), 2, 3).outputs()
    )
    keys = distances @ layer.tensor("relative_k_proj.weight").T / math.sqrt(width // heads)
    keys = constant(keys.reshape(1, -1, heads, width // heads).transpose(0, 2, 1, 3))
    middle = np.array([MAX_FRAMES])
    keys = ops.slice(keys, ops.subtract(middle, frames), ops.add(middle, frames), [1], [2])
    by_distance = ops.matmul(ops.add(query, constant(layer.tensor("bias_v")[None, :, None])), keys, False, True)
    query = ops.add(query, constant(layer.tensor("bias_u")[None, :, None]))
    mixed = ops.scaled_dot_product_attention(query, key, value, by_frame(by_distance, frames, heads))
    return layer.linear(ops.reshape(ops.transpose(mixed, [0, 2, 1, 3]), [1, -1, width], False), "o_proj")


def by_frame(by_distance: Node, frames: Node, heads: int) -> Node:
    """(1, heads, T, 2T) → (1, heads, T, T). Read in rows that are one shorter, each row moves one place along."""
    flat = ops.slice(
        ops.reshape(by_distance, [1, heads, -1], False), ops.subtract(frames, np.array([1])), [-1], [1], [2]
    )
    rows = ops.reshape(flat, ops.concat([np.array([1, heads]), frames, np.array([-1])], 0), False)
    return ops.slice(rows, [0], frames, [1], [3])


def convolution(layer: Layers, x: Node) -> Node:
    """The batch norm is folded into the convolution before it."""

    def pointwise(x: Node, name: str) -> Node:
        return layer.affine(x, layer.tensor(f"{name}.weight")[..., 0], layer.bias(name))

    signal, gate = ops.split(pointwise(x, "pointwise_conv1"), 2, 2).outputs()
    gain = layer.tensor("norm.weight") / np.sqrt(layer.tensor("norm.running_var") + NORM_EPSILON)
    offset = layer.tensor("norm.bias") + gain * (layer.bias("depthwise_conv") - layer.tensor("norm.running_mean"))
    kernel = layer.tensor("depthwise_conv.weight") * gain[:, None, None]
    pad = [kernel.shape[-1] // 2]
    x = ops.transpose(ops.multiply(signal, ops.sigmoid(gate)), [0, 2, 1])
    x = ops.add(
        ops.group_convolution(x, constant(kernel[:, None]), [1], pad, pad, [1]), constant(offset[None, :, None])
    )
    return pointwise(ops.transpose(ops.swish(x), [0, 2, 1]), "pointwise_conv2")
