"""Moves scale between a norm and the layers that it feeds. They compute the same, and lose less to 8-bit rounding.

A few of a norm's channels are far larger than the rest, or far from zero, and a token's one scale must span them. The
method is SmoothQuant's (Xiao et al., 2023), with each channel also centred.
"""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from storyreel.core.records import Floats
from storyreel.models.runtimes.on_cpu import Network, ops, ov

TINY = 1e-5


class EvenedWeights:
    """Stands in for `weights`. `feeds` names the layers after each norm, and the norms are nodes of `graph`."""

    def __init__(self, weights: Any, graph: Any, feeds: Mapping[str, Sequence[str]], inputs: Sequence[Any]) -> None:
        self._weights, self._changed = weights, dict[str, Floats]()
        self.keys = weights.keys
        for norm, tokens in zip(feeds, outputs_of(graph, list(feeds), inputs), strict=True):
            self._even_out(norm, feeds[norm], tokens)

    def get_tensor(self, name: str) -> Floats:
        return self._changed[name] if name in self._changed else self._weights.get_tensor(name)

    def _even_out(self, norm: str, layers: Sequence[str], tokens: Floats) -> None:
        centre = tokens.mean(axis=0)
        matrices = {layer: self.get_tensor(f"{layer}.weight") for layer in layers}
        largest_weight = np.abs(np.concatenate(list(matrices.values()))).max(axis=0)
        scale = np.sqrt((np.abs(tokens - centre).max(axis=0) + TINY) / (largest_weight + TINY))
        self._changed[f"{norm}.weight"] = self.get_tensor(f"{norm}.weight") / scale
        self._changed[f"{norm}.bias"] = (self.get_tensor(f"{norm}.bias") - centre) / scale
        for layer, matrix in matrices.items():
            self._changed[f"{layer}.weight"] = matrix * scale
            self._changed[f"{layer}.bias"] = self.get_tensor(f"{layer}.bias") + matrix @ centre


def outputs_of(graph: Any, names: list[str], inputs: Sequence[Any]) -> Floats:
    """(nodes, the tokens of all inputs, width)"""
    nodes = {node.get_friendly_name(): node for node in graph.get_ops()}
    probed = ov.Model([ops.concat([nodes[name] for name in names], 0)], graph.get_parameters())
    return np.concatenate(list(map(Network(probed, exact=True), inputs)), axis=1)
