"""The four rewards of DeepQAMVS (Eq. 10 to 14), and one more. Summaries are unit rows (B, L, D); a reward is (B,)."""

from dataclasses import dataclass
from typing import NamedTuple, Self

import torch
from torch import Tensor

from storyreel.summarizer.pool import MATCH, VIDEO_MATCH, Pool, stacked

FAR = 2.0


class Betas(NamedTuple):
    diversity: float
    representativeness: float
    query_adaptability: float
    coherence: float
    spread: float


# The paper weighs its four alike. On these vectors they vary over very different ranges.
PAPER_BETAS, DEFAULT_BETAS = Betas(1 / 4, 1 / 4, 1 / 4, 1 / 4, 0), Betas(1.0, 3.0, 0.5, 0.05, 1.4)


@dataclass(frozen=True)
class Task:
    """A batch of pools, and what a summary of each is judged against."""

    pool: Pool
    on_topic: Tensor  # (B, N), from 0 to 1
    images: Tensor  # (B, G, D)

    @classmethod
    def stack(cls, tasks: list[Self], repeats: int = 1) -> Self:
        on_topic, images = (
            stacked([getattr(task, name)[0] for task in tasks], repeats) for name in ("on_topic", "images")
        )
        return cls(Pool.stack([task.pool for task in tasks], repeats), on_topic, images)

    def to(self, device: torch.device) -> Self:
        return type(self)(self.pool.to(device), self.on_topic.to(device), self.images.to(device))

    def rewards(self, picks: Tensor) -> Tensor:
        """(B, L) → (B, 5), in the order of `Betas`. A batch of one pool judges any number of summaries of it."""
        rows = torch.arange(len(self.on_topic), device=picks.device)[:, None]
        summary = self.pool.frames[rows, picks]
        parts = [
            diversity(summary),
            representativeness(summary, self.pool.frames, self.on_topic),
            query_adaptability(summary, self.images),
            coherence(summary),
            spread(self.pool.videos[rows, picks], self.on_topic[rows, picks]),
        ]
        return torch.stack(parts, dim=1)

    def reward(self, picks: Tensor, betas: Betas = DEFAULT_BETAS) -> Tensor:
        return self.rewards(picks) @ self.on_topic.new_tensor(betas)


def unlabelled_task(pool: Pool, *, as_in_paper: bool = False) -> Task:
    """Where the truth is not known, relevance stands in for it. The paper takes every frame to be on topic."""
    shortfall = (pool.features[..., MATCH] + 2 * pool.features[..., VIDEO_MATCH]) / 3
    on_topic = torch.ones_like(shortfall) if as_in_paper else torch.sigmoid(4 * shortfall + 3)
    return Task(pool, on_topic * pool.present, pool.guides)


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


def spread(videos: Tensor, on_topic: Tensor) -> Tensor:
    """Not in the paper: the share of picks (B, L) that are on topic, counting in full only the first from a video."""
    repeats = (videos[:, :, None] == videos[:, None, :]).tril(-1).sum(dim=2)
    return (on_topic / (1 + repeats)).mean(dim=1)
