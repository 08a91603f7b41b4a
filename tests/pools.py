"""Made-up candidates for the pointer network."""

import numpy as np

from storyreel.core.records import Support
from storyreel.core.vectors import unit
from storyreel.summarizer.frames import Frames, Guides
from storyreel.summarizer.traced import Rules


def frames_of(sizes, seed=0, images=2, width=16, text_width=6):
    """`sizes` has the number of frames in each video."""
    random, count = np.random.default_rng(seed), sum(sizes)
    videos, positions = random.permutation(np.repeat(np.arange(len(sizes)), sizes)), random.random(count)

    def directions(*shape):
        return unit(random.standard_normal(shape, np.float32))

    return Frames(
        vectors=directions(count, width),
        subjects=directions(count, 8),
        videos=videos,
        matches=random.normal(size=count),
        video_matches=random.normal(size=len(sizes))[videos],
        support=random.normal(size=(count, len(Support._fields))),
        are_matches=np.ones(count, bool),
        times=100 * positions[:, None] + np.outer(random.uniform(2, 9, count), [0, 1]),
        positions=positions,
        texts=random.standard_normal((len(sizes), text_width), np.float32)[videos],
        guides=Guides(directions(images, width), directions(images, 8)),
    )


def unstopping(pool):
    """Rules under which the traced network goes on as `Pointer.forward` does."""
    return Rules(np.zeros(pool.present.shape[1]), np.inf, pool.present[0], pool.present[0])
