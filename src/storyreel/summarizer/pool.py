"""A batch of pools of frames, as a policy takes it."""

from collections.abc import Callable
from dataclasses import dataclass, fields
from typing import Any, Self

import numpy as np

from storyreel.core.records import Floats, Integers
from storyreel.core.vectors import unit
from storyreel.summarizer.features import anchors_of, features_of
from storyreel.summarizer.frames import Frames

Array = Any
"""A NumPy array, or a tensor where torch runs the network."""

STAND_INS = 8
# Past `ALIKE_ENOUGH`, one near-copy would take the whole of a stand-in's blend.
BLEND_SHARPNESS, ALIKE_ENOUGH = 8.0, 0.5


@dataclass(frozen=True)
class Pool:
    """Padded with zeros. B pools of N frames from V videos, with G guides."""

    frames: Array  # (B, N, D)
    present: Array  # (B, N)
    videos: Array  # (B, N), each frame's video, from 0 to V - 1
    turns: Array  # (B, N), how many of its video's frames come before it
    middles: Array  # (B, N), in seconds
    features: Array  # (B, N, F)
    texts: Array  # (B, V, T)
    guides: Array  # (B, G, D)
    guides_present: Array  # (B, G)

    @classmethod
    def stack(cls, pools: list[Self], repeats: int = 1) -> Self:
        """Joins pools of one each. Each stands `repeats` times in a row."""
        names = (field.name for field in fields(cls))
        return cls(**{name: stacked([getattr(pool, name)[0] for pool in pools], repeats) for name in names})

    def map(self, change: Callable[[Array], Array]) -> Self:
        return type(self)(**{name: change(array) for name, array in vars(self).items()})


def stacked(parts: list[Array], repeats: int = 1) -> Array:
    batch = np.zeros((len(parts), *np.max([part.shape for part in parts], axis=0)), parts[0].dtype)
    for row, part in enumerate(parts):
        batch[row][tuple(slice(size) for size in part.shape)] = part
    return batch.repeat(repeats, axis=0)


def batch_of_one(array: Array) -> Array:
    kinds = {"f": np.float32, "i": np.int64, "b": np.bool_}
    return np.ascontiguousarray(array, kinds[array.dtype.kind])[None]


def make_pool(frames: Frames) -> Pool:
    _, first_frames, videos = np.unique(frames.videos, return_index=True, return_inverse=True)
    guides = np.vstack([stand_ins(frames), frames.guides.vectors])
    return Pool(
        frames=frames.vectors,
        present=np.ones(len(videos), bool),
        videos=videos,
        turns=turns_in_time(videos, frames.positions),
        middles=frames.times.mean(axis=1),
        features=features_of(frames),
        texts=frames.texts[first_frames],
        guides=guides,
        guides_present=np.ones(len(guides), bool),
    ).map(batch_of_one)


def stand_ins(frames: Frames) -> Floats:
    """For the paper's web images: the best frames, each blended with what other videos show that is like it."""
    anchors = anchors_of(frames)
    vectors, videos, relevance = frames.vectors[anchors], frames.videos[anchors], frames.relevance[anchors]
    likeness = np.minimum(vectors[:STAND_INS] @ vectors.T, ALIKE_ENOUGH)
    blend = np.exp(BLEND_SHARPNESS * likeness + relevance - relevance.max()) * (videos[:STAND_INS, None] != videos)
    return unit(vectors[:STAND_INS] + unit(blend @ vectors))


def turns_in_time(videos: Integers, positions: Floats) -> Integers:
    order = np.lexsort((positions.astype(np.float32), videos))
    return order.argsort() - np.searchsorted(videos[order], videos)
