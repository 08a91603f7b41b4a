"""The four rewards of DeepQAMVS (Eq. 10 to 14). Summaries are unit rows (B, L, D); each reward is (B,)."""

import torch
from torch import Tensor

FAR = 2.0


def distances(a: Tensor, b: Tensor) -> Tensor:
    """Between unit rows: (B, M, D), (B, K, D) → (B, M, K)"""
    return (2 - 2 * a @ b.mT).clamp(min=0).sqrt()


def diversity(summary: Tensor) -> Tensor:
    length = summary.shape[1]
    return (1 - summary @ summary.mT).sum(dim=(1, 2)) / max(length * (length - 1), 1)  # Eq. 10


def representativeness(summary: Tensor, frames: Tensor, weights: Tensor) -> Tensor:
    """`weights` (B, N) say how much each of `frames` (B, N, D) deserves to be represented. The paper's are equal."""
    gaps = distances(frames, summary).amin(dim=2)
    return torch.exp(-(weights * gaps).sum(dim=1) / weights.sum(dim=1))  # Eq. 11


def query_adaptability(summary: Tensor, images: Tensor) -> Tensor:
    """images: (B, G, D), padded with zeros"""
    gaps = distances(summary, images).masked_fill(~images.any(dim=2)[:, None], FAR)
    return torch.exp(-gaps.amin(dim=2).mean(dim=1))  # Eq. 12


def coherence(summary: Tensor) -> Tensor:
    """Each neighbouring pair counts half for either frame, so once in all."""
    return (summary[:, 1:] * summary[:, :-1]).sum(dim=(1, 2)) / summary.shape[1]  # Eq. 13 and 14
