"""The bidirectional deep network: speech to picture and picture to speech, through shared central weights.

With x1 the speech, x2 the picture, f = tanh, and only P and Q shared:

    z1 = f(P  f(A1 x1))    o1 = B1 f(Q  z1) ≈ x2
    z2 = f(Qᵀ f(A2 x2))    o2 = B2 f(Pᵀ z2) ≈ x1

The same code runs on torch tensors to train and on NumPy arrays after that, so linking never imports torch.
"""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from storyreel.core.records import Floats
from storyreel.core.vectors import unit

HIDDEN, CODE = 200, 100
Array = Any


@dataclass(frozen=True)
class BiDNN:
    """Inputs are centred unit rows, and zeros where the modality is missing. Weights are (outputs, inputs)."""

    weights: Mapping[str, Array]
    f: Callable[[Array], Array] = np.tanh

    def speech_code(self, x1: Array) -> Array:
        """(B, speech) → z1 (B, CODE)"""
        w = self.weights
        return self.f(self.f(standardised(x1) @ w["a1"].T + w["a1_bias"]) @ w["p"].T + w["p_bias"])

    def picture_code(self, x2: Array) -> Array:
        """(B, picture) → z2 (B, CODE)"""
        w = self.weights
        return self.f(self.f(standardised(x2) @ w["a2"].T + w["a2_bias"]) @ w["q"] + w["q_back_bias"])

    def to_picture(self, z1: Array) -> Array:
        """(B, CODE) → o1 (B, picture)"""
        w = self.weights
        return self.f(z1 @ w["q"].T + w["q_bias"]) @ w["b1"].T + w["b1_bias"]

    def to_speech(self, z2: Array) -> Array:
        """(B, CODE) → o2 (B, speech)"""
        w = self.weights
        return self.f(z2 @ w["p"] + w["p_back_bias"]) @ w["b2"].T + w["b2_bias"]

    def embed(self, x1: Floats, x2: Floats) -> Floats:
        """[z1; z2] as unit rows (B, 2 CODE). Where a modality is missing, the other's code is repeated."""
        has_speech, has_picture = x1.any(axis=1, keepdims=True), x2.any(axis=1, keepdims=True)
        z1, z2 = self.speech_code(x1) * has_speech, self.picture_code(x2) * has_picture
        return unit(np.hstack([np.where(has_speech, z1, z2), np.where(has_picture, z2, z1)]))

    def code(self, x1: Floats, x2: Floats) -> Floats:
        """One unit row (B, CODE) for each segment, from whichever modalities it has. Only aligned codes add up."""
        z1, z2 = unit(self.speech_code(x1)), unit(self.picture_code(x2))
        return unit(z1 * x1.any(axis=1, keepdims=True) + z2 * x2.any(axis=1, keepdims=True))


def standardised(rows: Array) -> Array:
    """Scales unit rows so that a component has variance 1 on average."""
    return rows * rows.shape[1] ** 0.5
