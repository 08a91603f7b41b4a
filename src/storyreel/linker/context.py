"""Which of a video's segments are on one subject. What is around a segment often names that better than it does."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from storyreel.core.records import Floats
from storyreel.core.vectors import unit

CONTEXT_SEGMENTS = 3
ONE_SUBJECT_SEGMENTS = 4
SAME_SUBJECT = 0.2


def neighbours(count: int) -> tuple[NDArray[Any], NDArray[Any]]:
    """(count, 2 CONTEXT_SEGMENTS + 1): the numbers around each segment's own, and whether they exist."""
    around = np.arange(count)[:, None] + np.arange(-CONTEXT_SEGMENTS, CONTEXT_SEGMENTS + 1)
    return around.clip(0, count - 1), (around >= 0) & (around < count)


def context_weights(pictures: Floats, speech: Floats) -> Floats:
    """How much each neighbour counts.

    A short video is about one thing. In a long programme the next item may not be, so it counts only if it is alike.
    """
    around, exists = neighbours(len(pictures))
    both = unit(np.hstack([pictures, speech]))
    likeness = np.einsum("sd,snd->sn", both, both[around]) / SAME_SUBJECT
    likeness[:, CONTEXT_SEGMENTS] = 1
    return likeness.clip(min(ONE_SUBJECT_SEGMENTS / len(pictures), 1) ** 2, 1) * exists


def blend(weights: Floats, vectors: Floats) -> Floats:
    return np.einsum("sn,snd->sd", weights, vectors[neighbours(len(vectors))[0]])


def items_of(weights: Floats) -> list[range]:
    """Runs of segments, each of which is mostly in the context of its first."""
    items: list[range] = []
    while (first := items[-1].stop if items else 0) < len(weights):
        belongs = weights[first, CONTEXT_SEGMENTS:] >= 0.5
        items.append(range(first, first + int(np.append(belongs, False).argmin())))
    return items
