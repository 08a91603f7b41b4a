"""Guesses which items of an archive are on the same subject, from the archive alone. The BiDNN learns from this.

An item is a few segments on one subject. No single likeness of two items is reliable, but their errors differ, and
items on one subject have many neighbours in common.
"""

from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy.sparse import csr_array

from storyreel.core.records import Floats, Integers, Mask
from storyreel.core.vectors import unit

NEIGHBOURS = 7
# In standard deviations over all pairs. A neighbour that is no closer than this is only the nearest to be had.
LEAST_KINSHIP = 1.2
ONWARD = 0.8
PICTURE_WEIGHT, MEANING_WEIGHT = 1.75, 0.35
# A word's weight runs from the least to the most as the pictures that go with it are more alike.
LEAST_WORD_WEIGHT, MOST_WORD_WEIGHT, PRIOR_VIDEOS = 0.15, 1.65, 4


@dataclass(frozen=True)
class Items:
    """`members` (items, most) has each one's segments, repeated to fill its row. `videos` numbers their videos."""

    members: Integers
    videos: Integers

    @property
    def pooling(self) -> Any:
        """Sparse (items, segments), for adding up each item's segments."""
        items = np.arange(len(self.members)).repeat(self.members.shape[1])
        counts = csr_array((np.ones(len(items), np.float32), (items, self.members.ravel())))
        return counts.sign()

    @property
    def are_apart(self) -> Mask:
        return self.videos[:, None] != self.videos


def kinship(items: Items, pictures: Floats, speech: Floats, bags: Any, named: Any) -> Floats:
    """(items, items): where a walk from each item over its nearest neighbours leads. A row adds up to 1, or is 0.

    The arrays have a row for each segment. `named` (words, picture) is what each word looks like, or zeros.
    """
    pooling, apart = items.pooling, items.are_apart
    shown, said, words = unit(pooling @ pictures), unit(pooling @ speech), pooling @ bags
    words = unit_rows(words * word_weights(words, shown, items.videos))
    across = standard_scores(centred(words @ named) @ shown.T, apart)
    likeness = (
        PICTURE_WEIGHT * standard_scores(best_pictures(items, pictures), apart)
        + MEANING_WEIGHT * standard_scores(said @ said.T, apart)
        + standard_scores((words @ words.T).toarray(), apart, has_words(words))
        + (across + across.T) / 2**0.5
    )
    return walks(standard_scores(likeness, apart))


def word_weights(words: Any, shown: Floats, videos: Integers) -> Floats:
    """Where several videos say "kimchi" their pictures are alike, and where they say "basically" they are not."""
    sums, counts = np.zeros((words.shape[1], shown.shape[1]), np.float32), np.zeros(words.shape[1])
    for video in np.unique(videos[shown.any(axis=1)]):
        own = words[rows := np.flatnonzero((videos == video) & shown.any(axis=1))]
        said = np.unique(own.indices)
        sums[said] += unit(own[:, said].T @ shown[rows])
        counts[said] += 1
    mean_cosines = ((sums**2).sum(axis=1) - counts) / np.maximum(counts * (counts - 1), 1)
    coherence = mean_cosines / max(float((shown @ shown.T)[videos[:, None] != videos].std()), 1e-6)
    return np.minimum(LEAST_WORD_WEIGHT + (coherence * counts / (counts + PRIOR_VIDEOS)).clip(0), MOST_WORD_WEIGHT)


def best_pictures(items: Items, pictures: Floats) -> Floats:
    """How well each of an item's segments is matched by the best of another's, on average."""
    places = pictures[items.members.T]
    return np.mean([np.max([one @ other.T for other in places], axis=0) for one in places], axis=0)


def standard_scores(likeness: Floats, counted: Mask, exist: Mask | None = None) -> Floats:
    """Against each item's usual likeness to others, so that one which resembles everything is nobody's neighbour.

    A pair of which one lacks the modality gets 0. Unless `exist` says which they are, they are those at exactly 0.
    """
    counted = counted & (likeness != 0 if exist is None else exist)

    def along(axis: int) -> Floats:
        count = np.maximum(counted.sum(axis, keepdims=True, dtype=np.float32), 1)
        offsets = (likeness - (likeness * counted).sum(axis, keepdims=True) / count) * counted
        return offsets / np.maximum(np.sqrt((offsets**2).sum(axis, keepdims=True) / count), 1e-6)

    return (along(0) + along(1)) / 2


def walks(likeness: Floats) -> Floats:
    """Of any length, each step being ONWARD times as likely as the one before."""
    last = np.sort(likeness, axis=1)[:, -NEIGHBOURS:][:, :1]
    edges = np.where(likeness >= last, likeness - LEAST_KINSHIP, 0).clip(0)
    edges = edges + edges.T
    scales = np.maximum(edges.sum(axis=1), 1e-6) ** -0.5
    reached = np.linalg.inv(np.eye(len(edges), dtype=np.float32) - ONWARD * edges * scales[:, None] * scales).clip(0)
    np.fill_diagonal(reached, 0)
    return reached / np.maximum(reached.sum(axis=1, keepdims=True), 1e-6)


def centred(rows: Floats) -> Floats:
    exist = rows.any(axis=1, keepdims=True)
    return unit((rows - rows.sum(axis=0) / max(int(exist.sum()), 1)) * exist)


def unit_rows(sparse: Any) -> Any:
    return csr_array(sparse / np.maximum(np.sqrt((sparse**2).sum(axis=1)), 1e-12)[:, None], dtype=np.float32)


def has_words(words: Any) -> Mask:
    exist = words.sum(axis=1) > 0
    return exist[:, None] & exist
