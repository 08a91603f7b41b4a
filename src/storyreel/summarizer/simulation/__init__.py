"""Simulated searches, on which the shipped weights are trained. No real video goes into them.

The policy is told what each track makes of a clip, through noise. The reward sees the truth.
"""

import numpy as np

from storyreel.summarizer.frames import Frames, Guides, centred, relevance_of
from storyreel.summarizer.simulation.strengths import NEAR_MATCH, matches_in
from storyreel.summarizer.simulation.vectors import pictures_in, subjects_in
from storyreel.summarizer.simulation.world import World, ends_of, positions_of
from storyreel.summarizer.worth import Lesson

POOL_SIZES, GUIDED_CLIPS = (24, 97), 24
# The shares of searches that have a duration, and whose archive the linker has yet to learn.
TIMED, UNLINKED = 0.5, 0.08


def simulate(random: np.random.Generator, least_frames: int) -> Lesson:
    while True:
        world = World(random)
        (matches, video_matches, support), clips, guide_scenes = matches_in(world), world.clips, world.guide_scenes()
        pictures, guides = pictures_in(world, guide_scenes)
        subjects, guide_subjects = subjects_in(world, guide_scenes)
        # Retrieval keeps the best matches, and what is nearest to the guides.
        kept = np.argsort(-relevance_of(matches, video_matches))
        kept = kept[matches[kept] > NEAR_MATCH][: random.integers(*POOL_SIZES)]
        if len(guides):
            kept = np.union1d(kept, np.argsort(-subjects @ guide_subjects.sum(axis=0))[:GUIDED_CLIPS])
        if len(kept) >= least_frames and (len(guides) or matches.max() > 0):
            break
    ends, events = ends_of(clips.videos, clips.seconds), clips.events[kept]
    pauses = np.arange(len(ends)) * (0 if world.has_programmes else random.choice([0, 20]))
    frames = Frames(
        vectors=centred(pictures, pictures[kept]),
        subjects=subjects * (len(guides) > 0 or random.random() > UNLINKED),
        videos=clips.videos,
        matches=matches,
        video_matches=video_matches,
        support=np.stack(support, axis=1),
        are_matches=matches >= 0,
        times=np.stack([ends - clips.seconds, ends], axis=1) + pauses[:, None],
        positions=positions_of(clips.videos, clips.seconds),
        texts=np.zeros((len(ends), 1)),
        guides=Guides(centred(guides, pictures[kept]), guide_subjects),
        is_timed=random.random() < TIMED,
    )
    return Lesson.of(frames.only(kept), world.on_topic[kept], events[:, None] == events)
