"""The four rewards of DeepQAMVS (Eq. 10 to 14), and one more. Summaries are unit rows (B, L, D); a reward is (B,).

No gradient passes through a reward, so they are in NumPy, and serve the paper's form and the greedy method alike.
"""

from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np

from storyreel.core.records import Floats, Integers
from storyreel.summarizer.features import column
from storyreel.summarizer.frames import relevance_of
from storyreel.summarizer.pool import Pool, stacked

FAR = 2.0
# A frame whose relevance falls this far short of the best is as likely as not to be on topic.
EVEN_ODDS_SHORTFALL, ODDS_STEEPNESS = -0.75, 4


class Betas(NamedTuple):
    diversity: float
    representativeness: float
    query_adaptability: float
    coherence: float
    spread: float


# The paper weighs its four alike. On these vectors they vary over very different ranges.
PAPER_BETAS = Betas(diversity=1 / 4, representativeness=1 / 4, query_adaptability=1 / 4, coherence=1 / 4, spread=0)
GREEDY_BETAS = Betas(diversity=1.0, representativeness=3.0, query_adaptability=0.5, coherence=0.05, spread=1.4)
# Coherence pulls against diversity, so it joins only for the last third of training.
FIRST_PHASE = 2 / 3


def betas_at(betas: Betas, progress: float) -> Betas:
    """In the first phase the others share coherence's weight, so the paper's quarters are thirds."""
    if progress >= FIRST_PHASE:
        return betas
    growth = sum(betas) / (sum(betas) - betas.coherence)
    return Betas._make(growth * each for each in betas)._replace(coherence=0)


@dataclass(frozen=True)
class Task:
    """A batch of pools, and what a summary of each is judged against."""

    pool: Pool
    on_topic: Floats  # (B, N), from 0 to 1
    images: Floats  # (B, G, D)

    @classmethod
    def stack(cls, tasks: list[Self], repeats: int = 1) -> Self:
        return cls(
            pool=Pool.stack([task.pool for task in tasks], repeats),
            on_topic=stacked([task.on_topic[0] for task in tasks], repeats),
            images=stacked([task.images[0] for task in tasks], repeats),
        )

    def rewards(self, picks: Integers) -> Floats:
        """(B, L) → (B, 5), in the order of `Betas`. A batch of one pool judges any number of summaries of it."""
        rows = np.arange(len(self.on_topic))[:, None]
        summary = self.pool.frames[rows, picks]
        parts = [
            diversity(summary),
            representativeness(summary, self.pool.frames, self.on_topic),
            query_adaptability(summary, self.images),
            coherence(summary),
            spread(self.pool.videos[rows, picks], self.on_topic[rows, picks]),
        ]
        return np.stack(parts, axis=1, dtype=np.float32)

    def reward(self, picks: Integers, betas: Betas = GREEDY_BETAS) -> Floats:
        return self.rewards(picks) @ np.array(betas, np.float32)


def unlabelled_task(pool: Pool, *, as_in_paper: bool = False) -> Task:
    """Where the truth is not known, relevance stands in for it. The paper takes every frame to be on topic."""
    shortfall = relevance_of(*(pool.features[..., column(name)] for name in ("match_shortfall", "video_shortfall")))
    odds_against = np.exp(ODDS_STEEPNESS * (EVEN_ODDS_SHORTFALL - shortfall))
    on_topic = np.ones_like(shortfall) if as_in_paper else 1 / (1 + odds_against)
    return Task(pool, on_topic * pool.present, pool.guides)


def distances(summary: Floats, others: Floats) -> Floats:
    """Between unit rows: (B, L, D), (B, K, D) → (B, L, K)"""
    # All the summaries of one pool go into one product, which is several times quicker than one for each.
    cosines = summary.reshape(len(others), -1, summary.shape[2]) @ others.mT
    return np.sqrt((2 - 2 * cosines).clip(min=0)).reshape(*summary.shape[:2], -1)


def diversity(summary: Floats) -> Floats:
    length = summary.shape[1]
    return (1 - summary @ summary.mT).sum(axis=(1, 2)) / max(length * (length - 1), 1)  # Eq. 10


def representativeness(summary: Floats, frames: Floats, weights: Floats) -> Floats:
    """`weights` (B, N) say how much each of `frames` (B, N, D) deserves to be represented. The paper's are equal."""
    gaps = distances(summary, frames).min(axis=1)
    return np.exp(-(weights * gaps).sum(axis=1) / weights.sum(axis=1))  # Eq. 11


def query_adaptability(summary: Floats, images: Floats) -> Floats:
    """images: (B, G, D), padded with zeros"""
    gaps = np.where(np.any(images[:, None], axis=3), distances(summary, images), FAR)
    return np.exp(-gaps.min(axis=2).mean(axis=1))  # Eq. 12


def coherence(summary: Floats) -> Floats:
    """Each neighbouring pair counts half for either frame, so once in all."""
    return np.vecdot(summary[:, 1:], summary[:, :-1]).sum(axis=1) / summary.shape[1]  # Eq. 13 and 14


def spread(videos: Integers, on_topic: Floats) -> Floats:
    """Not in the paper: the share of picks (B, L) that are on topic, counting in full only the first from a video."""
    repeats = np.tril(videos[:, :, None] == videos[:, None, :], -1).sum(axis=2)
    return (on_topic / (1 + repeats)).mean(axis=1)
