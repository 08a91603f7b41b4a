"""The simple methods that the pointer network is measured against. Each goes on from the frames in `first`."""

from collections.abc import Callable

import numpy as np

from storyreel.summarizer.frames import Frames
from storyreel.summarizer.pool import make_pool
from storyreel.summarizer.rewards import unlabelled_task

MMR_RELEVANCE = 0.7
GREEDY_BATCH, KMEANS_STARTS = 256, 8


def top(frames: Frames, length: int, first: list[int]) -> list[int]:
    return list(dict.fromkeys([*first, *np.argsort(-frames.relevance, kind="stable").tolist()]))[:length]


def random(frames: Frames, length: int, first: list[int]) -> list[int]:
    return list(dict.fromkeys([*first, *np.random.default_rng(0).permutation(len(frames.vectors)).tolist()]))[:length]


def mmr(frames: Frames, length: int, first: list[int]) -> list[int]:
    relevance, picks = (frames.relevance - frames.relevance.min()) / (np.ptp(frames.relevance) or 1), list(first)
    while len(picks) < length:
        repetition = (frames.vectors @ frames.vectors[picks].T).max(axis=1, initial=0)
        merit = MMR_RELEVANCE * relevance - (1 - MMR_RELEVANCE) * repetition
        merit[picks] = -np.inf
        picks.append(int(merit.argmax()))
    return picks


def kmeans(frames: Frames, length: int, first: list[int]) -> list[int]:
    """The frame nearest to each centre."""
    import faiss

    clusters = faiss.Kmeans(
        frames.vectors.shape[1], length, spherical=True, nredo=KMEANS_STARTS, seed=0, min_points_per_centroid=1
    )
    picks = list(first)
    clusters.train(frames.vectors)
    for centre in clusters.centroids[len(first) :]:
        nearness = frames.vectors @ centre
        nearness[picks] = -np.inf
        picks.append(int(nearness.argmax()))
    return picks


def greedy(frames: Frames, length: int, first: list[int]) -> list[int]:
    """At each step, the frame that gives the highest reward so far."""
    task, picks = unlabelled_task(make_pool(frames)), list(first)
    while len(picks) < length:
        options = np.array([[*picks, frame] for frame in range(len(frames.vectors)) if frame not in picks])
        batches = np.split(options, range(GREEDY_BATCH, len(options), GREEDY_BATCH))
        picks = options[np.concatenate([task.reward(batch) for batch in batches]).argmax()].tolist()
    return picks


BASELINES: dict[str, Callable[[Frames, int, list[int]], list[int]]] = {
    each.__name__: each for each in (top, random, mmr, kmeans, greedy)
}
