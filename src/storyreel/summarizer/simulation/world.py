"""A made-up archive, and what a search of it is after.

Videos are made of scenes, of which the first is the topic. Short videos keep to one scene and show its events in
order. Programmes move from scene to scene, and each run of clips is an event of its own.
"""

from typing import NamedTuple

import numpy as np

from storyreel.core.records import Floats, Integers
from storyreel.core.vectors import sums_by

SCENES = 24
# The share of archives that hold programmes, and of those, the share that are wholly about the topic.
PROGRAMMES, EVERYWHERE = 0.5, 0.05
# The share of searches that have guides, and of those, the share whose words do not tell the subject.
WITH_GUIDES, UNKNOWN_SUBJECTS = 0.35, 0.55
# Here and in the other modules, a pair is a range from which each search draws its own figure.
EVENTS, VIDEOS_ON_TOPIC, OTHER_VIDEOS, PROGRAMME_COUNT, GUIDES = (3, 9), (2, 12), (0, 150), (1, 7), (1, 9)


class Clips(NamedTuple):
    """All of an archive's, video by video and in order of time."""

    videos: Integers
    scenes: Integers
    events: Integers
    seconds: Floats


def short_videos(random: np.random.Generator) -> Clips:
    events, most = random.integers(*EVENTS), random.integers(3, 7)
    own, others = random.integers(*VIDEOS_ON_TOPIC), random.integers(*OTHER_VIDEOS)
    subjects = np.concatenate([np.zeros(own, int), random.integers(1, SCENES, others)])
    videos = np.arange(len(subjects)).repeat(random.integers(2, most + 1, len(subjects)))
    is_aside = random.random(len(videos)) < random.uniform(-0.05, 0.1)  # A presenter, or a cutaway.
    scenes = np.where(is_aside, SCENES - 1, subjects[videos])
    seconds = random.uniform(3, 30, len(videos))
    places = positions_of(videos, seconds) + random.normal(0, 0.05, len(videos))
    return Clips(videos, scenes, (places * events).astype(int).clip(0, events - 1), seconds)


def programmes(random: np.random.Generator) -> Clips:
    videos, scenes = [], []
    is_everywhere = random.random() < EVERYWHERE
    for video in range(random.integers(*PROGRAMME_COUNT)):
        shares = random.dirichlet(np.full(SCENES, 0.25))
        shares[0] += (not video or random.random() < 0.3) * random.lognormal(-2.0, 1.2)
        shares[1] += shares[0] * random.exponential(1.5)
        shares[0] += is_everywhere * random.uniform(3, 40)
        scenes += random.choice(SCENES, runs := random.integers(6, 30), p=shares / shares.sum()).tolist()
        videos += [video] * runs
    lengths = random.geometric(random.uniform(0.3, 0.7), len(videos))
    seconds = 2 + random.exponential(3, lengths.sum())
    return Clips(
        np.repeat(videos, lengths), np.repeat(scenes, lengths), np.arange(len(videos)).repeat(lengths), seconds
    )


def ends_of(videos: Integers, seconds: Floats) -> Floats:
    ends = np.cumsum(seconds)
    return ends - (ends - seconds)[np.searchsorted(videos, videos)]


def positions_of(videos: Integers, seconds: Floats) -> Floats:
    return (ends_of(videos, seconds) - seconds / 2) / sums_by(videos, seconds)[videos]


class World:
    """`kinship` is how like the topic each scene is."""

    def __init__(self, random: np.random.Generator) -> None:
        self.random, self.has_programmes = random, random.random() < PROGRAMMES
        self.clips = programmes(random) if self.has_programmes else short_videos(random)
        self.on_topic, self.video_count = self.clips.scenes == 0, int(self.clips.videos.max()) + 1
        self.guide_count = random.integers(*GUIDES) * (random.random() < WITH_GUIDES)
        self.is_unknown = self.guide_count > 0 and random.random() < UNKNOWN_SUBJECTS
        self.kinship = np.array([1, *random.uniform(0, 0.9, SCENES - 2) ** 2, 0])
        # The topic's setting: the rest of the match, where its goals are asked for.
        self.kinship[1] = random.uniform(0.4, 0.88)

    def noise(self, spread: tuple[float, float], owners: Integers) -> Floats:
        return self.random.normal(0, self.random.uniform(*spread), int(owners.max()) + 1)[owners]

    def guide_scenes(self) -> Integers:
        """An image search returns some pictures of something else."""
        strays = self.random.random(self.guide_count) < self.random.uniform(-0.5, 0.3 if self.is_unknown else 0.9)
        return strays * self.random.integers(1, SCENES)
