"""SigLIP, BERT and Whisper's encoder as OpenVINO graphs, made straight from the published weights.

Building them takes a second or two and needs neither torch nor tracing. Tests compare them with transformers.
"""

import math
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from storyreel.core.records import Floats
from storyreel.models.runtimes.on_cpu import ops, ov
from storyreel.models.runtimes.products import LAST_AXIS, Node, constant, int8_product


@dataclass(frozen=True)
class Layers:
    """Makes transformer layers from the tensors whose names start with `prefix`. Nodes are (batch, tokens, width).

    `mask` is added to the scores of attention.
    """

    weights: Any
    prefix: str
    config: dict[str, Any]
    int8: bool = False
    mask: Node | None = None

    def under(self, prefix: str) -> Layers:
        return replace(self, prefix=f"{self.prefix}{prefix}.")

    def tensor(self, name: str) -> Floats:
        return self.weights.get_tensor(self.prefix + name).astype(np.float32, copy=False)

    def bias(self, name: str) -> Floats:
        """Zeros, if the layer has none."""
        if f"{self.prefix}{name}.bias" in self.weights.keys():  # noqa: SIM118
            return self.tensor(f"{name}.bias")
        return np.zeros(self.weights.get_slice(f"{self.prefix}{name}.weight").get_shape()[0], np.float32)

    def affine(self, x: Node, weight: Floats, bias: Floats, *, of_gelu: bool = False) -> Node:
        if self.int8:
            return ops.add(int8_product(x, weight, of_gelu=of_gelu), constant(bias))
        return ops.add(ops.matmul(x, constant(weight), False, True), constant(bias))

    def linear(self, x: Node, *names: str, of_gelu: bool = False) -> Node:
        """Several names give their outputs side by side, from one product."""
        weight = np.concatenate([self.tensor(f"{name}.weight") for name in names])
        return self.affine(x, weight, np.concatenate([self.bias(name) for name in names]), of_gelu=of_gelu)

    def norm(self, x: Node, name: str) -> Node:
        x = ops.mvn(x, LAST_AXIS, True, self.config["layer_norm_eps"], "inside_sqrt")
        x = ops.multiply(x, constant(self.tensor(f"{name}.weight")))
        return ops.add(x, constant(self.tensor(f"{name}.bias")), name=self.prefix + name)

    def feed_forward(self, x: Node, first: str, second: str) -> Node:
        x = self.linear(x, first)
        x = ops.gelu(x, "erf") if self.config["hidden_act"] == "gelu" else tanh_gelu(x)
        return self.linear(x, second, of_gelu=True)

    def attention(self, query: Node, key: Node, value: Node) -> Node:
        width, heads = self.config["hidden_size"], self.config["num_attention_heads"]
        by_head = (ops.reshape(x, [0, 0, heads, width // heads], True) for x in (query, key, value))
        mixed = ops.scaled_dot_product_attention(*(ops.transpose(x, [0, 2, 1, 3]) for x in by_head), self.mask)
        return ops.reshape(ops.transpose(mixed, [0, 2, 1, 3]), [0, 0, width], True)

    def self_attention(self, x: Node, *projections: str) -> Node:
        return self.attention(*ops.split(self.linear(x, *projections), 2, 3).outputs())


def tanh_gelu(x: Node) -> Node:
    """The same curve, written with a sigmoid, which takes a third of the time of OpenVINO's tanh."""
    slope = math.sqrt(8 / math.pi)
    steepness = ops.add(constant(slope), ops.multiply(ops.multiply(x, x), constant(0.044715 * slope)))
    return ops.multiply(x, ops.sigmoid(ops.multiply(x, steepness)))


def pre_norm_layer(
    layer: Layers, x: Node, norms: tuple[str, str], dense: tuple[str, str], only: list[int] | None = None
) -> Node:
    """With `only`, the tokens at those places are all that is wanted, and the others are not worked out."""
    mixed = layer.self_attention(layer.norm(x, norms[0]), *(f"self_attn.{part}_proj" for part in "qkv"))
    if only:
        x, mixed = ops.gather(x, only, 1), ops.gather(mixed, only, 1)
    x = ops.add(x, layer.linear(mixed, "self_attn.out_proj"))
    return ops.add(x, layer.feed_forward(layer.norm(x, norms[1]), *dense))


def siglip_encoder(model: Layers, x: Node, only: list[int] | None = None) -> Node:
    for number in range(count := model.config["num_hidden_layers"]):
        layer, wanted = model.under(f"encoder.layers.{number}"), only if number == count - 1 else None
        x = pre_norm_layer(layer, x, ("layer_norm1", "layer_norm2"), ("mlp.fc1", "mlp.fc2"), wanted)
    return x


def siglip_vision(weights: Any, config: dict[str, Any], *, int8: bool) -> Any:
    """RGB bytes (1, side, side, 3) → (1, width). With every shape fixed, OpenVINO drops its copies between layers."""
    model = Layers(weights, "vision_model.", config)
    side, patch, width = config["image_size"], config["patch_size"], config["hidden_size"]
    grid = side // patch
    pixels = ops.parameter([1, side, side, 3], np.uint8)
    # As in the model's own convolution, the last rows and columns are left out if they do not fill a patch.
    x = ops.slice(pixels, [0, 0], [grid * patch] * 2, [1, 1], [1, 2]) if side % patch else pixels
    x = ops.reshape(x, [0, grid, patch, grid, patch * 3], True)
    x = ops.reshape(ops.transpose(x, [0, 1, 3, 2, 4]), [0, grid * grid, patch * patch * 3], True)
    x = ops.subtract(ops.multiply(ops.convert(x, "f32"), constant(2 / 255)), constant(1.0))
    kernel = model.tensor("embeddings.patch_embedding.weight").transpose(0, 2, 3, 1).reshape(width, -1)
    offsets = model.tensor("embeddings.patch_embedding.bias") + model.tensor("embeddings.position_embedding.weight")
    x = model.norm(siglip_encoder(replace(model, int8=int8), model.affine(x, kernel, offsets)), "post_layernorm")

    head = model.under("head")
    x = pooled_by_probe(head, x)
    x = ops.add(x, head.feed_forward(head.norm(x, "layernorm"), "mlp.fc1", "mlp.fc2"))
    return ov.Model([ops.reshape(x, [0, width], True)], [pixels])


def siglip_vision_feeds(config: dict[str, Any]) -> dict[str, list[str]]:
    """The layers that each of the encoder's norms feeds."""
    feeds = {}
    for number in range(config["num_hidden_layers"]):
        layer = f"vision_model.encoder.layers.{number}"
        feeds[f"{layer}.layer_norm1"] = [f"{layer}.self_attn.{part}_proj" for part in "qkv"]
        feeds[f"{layer}.layer_norm2"] = [f"{layer}.mlp.fc1"]
    return feeds


def pooled_by_probe(head: Layers, x: Node) -> Node:
    """Attention with one fixed query, which needs no token's key or value: both weights move outside the sum."""
    width, heads = head.config["hidden_size"], head.config["num_attention_heads"]
    to_query, to_key, to_value = head.tensor("attention.in_proj_weight").reshape(3, heads, -1, width)
    query_bias, _, value_bias = head.tensor("attention.in_proj_bias").reshape(3, heads, -1, 1)
    query = to_query @ head.tensor("probe").reshape(width, 1) + query_bias
    sought = (query * to_key).sum(axis=1) / math.sqrt(width // heads)
    means = ops.matmul(ops.softmax(ops.matmul(constant(sought[None]), x, False, True), 2), x, False, False)
    values = ops.matmul(constant(to_value), ops.reshape(means, [heads, width, 1], False), False, False)
    return head.linear(ops.reshape(ops.add(values, constant(value_bias)), [1, 1, width], False), "attention.out_proj")


def siglip_text(weights: Any, config: dict[str, Any], *, int8: bool) -> Any:
    """Token embeddings (1, tokens, width) → (1, width). The last position is the one pooled."""
    model = Layers(weights, "text_model.", config)
    positions = model.tensor("embeddings.position_embedding.weight")
    tokens = ops.parameter([1, *positions.shape], np.float32)
    x = siglip_encoder(replace(model, int8=int8), ops.add(tokens, constant(positions)), only=[len(positions) - 1])
    x = ops.gather(x, 0, 1)
    return ov.Model([model.linear(model.norm(x, "final_layer_norm"), "head")], [tokens])


def bert(weights: Any, config: dict[str, Any]) -> Any:
    """Token embeddings (1, tokens, width) → (1, tokens, width)."""
    tokens = ops.parameter([1, -1, config["hidden_size"]], np.float32)
    return ov.Model([bert_encoder(Layers(weights, "", config), tokens)], [tokens])


def roberta_classifier(weights: Any, config: dict[str, Any], *, int8: bool) -> Any:
    """Token embeddings (batch, tokens, width) and a mask (batch, 1, 1, tokens) → (batch, width), for the last layer."""
    tokens = ops.parameter([-1, -1, config["hidden_size"]], np.float32)
    mask = ops.parameter([-1, 1, 1, -1], np.float32)
    x = bert_encoder(Layers(weights, "roberta.", config, int8, mask), tokens, config["pad_token_id"] + 1, only=[0])
    pooled = Layers(weights, "", config).linear(ops.gather(x, 0, 1), "classifier.dense")
    return ov.Model([ops.tanh(pooled)], [tokens, mask])


def bert_encoder(model: Layers, tokens: Node, first_position: int = 0, only: list[int] | None = None) -> Node:
    """With `only`, the last layer works out just the tokens at those places."""
    offsets = model.tensor("embeddings.position_embeddings.weight")[first_position:]
    offsets = offsets + model.tensor("embeddings.token_type_embeddings.weight")[0]
    used = ops.slice(constant(offsets), [0], ops.gather(ops.shape_of(tokens), [1], 0), [1], [0])
    x = model.norm(ops.add(tokens, used), "embeddings.LayerNorm")
    for number in range(count := model.config["num_hidden_layers"]):
        layer = model.under(f"encoder.layer.{number}")
        mixed = layer.self_attention(x, *(f"attention.self.{part}" for part in ("query", "key", "value")))
        if only and number == count - 1:
            x, mixed = ops.gather(x, only, 1), ops.gather(mixed, only, 1)
        x = layer.norm(ops.add(x, layer.linear(mixed, "attention.output.dense")), "attention.output.LayerNorm")
        x = layer.norm(ops.add(x, layer.feed_forward(x, "intermediate.dense", "output.dense")), "output.LayerNorm")
    return x


def whisper_encoder(weights: Any, config: dict[str, Any], *, int8: bool) -> Any:
    """A log-mel spectrogram (1, bands, up to 3000 steps) → (1, half as many, width)."""
    shape = {"hidden_size": config["d_model"], "num_attention_heads": config["encoder_attention_heads"]}
    model = Layers(weights, "model.encoder.", {**shape, "hidden_act": "gelu", "layer_norm_eps": 1e-5}, int8)
    x = spectrogram = ops.parameter([1, config["num_mel_bins"], -1], np.float32)
    for name, stride in (("conv1", 1), ("conv2", 2)):
        x = ops.convolution(x, constant(model.tensor(f"{name}.weight")), [stride], [1], [1], [1])
        x = ops.gelu(ops.add(x, constant(model.tensor(f"{name}.bias")[:, None])), "erf")
    positions = constant(model.tensor("embed_positions.weight"))
    x = ops.add(ops.transpose(x, [0, 2, 1]), ops.slice(positions, [0], ops.gather(ops.shape_of(x), [2], 0), [1], [0]))
    for number in range(config["encoder_layers"]):
        x = pre_norm_layer(
            model.under(f"layers.{number}"), x, ("self_attn_layer_norm", "final_layer_norm"), ("fc1", "fc2")
        )
    return ov.Model([model.norm(x, "layer_norm")], [spectrogram])
