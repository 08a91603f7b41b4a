"""Simulated searches, on which the shipped weights are trained. No real video goes into them.

An archive's videos are made of scenes, of which the first is the topic. Short videos keep to one scene and show its
events in order. Programmes move from scene to scene, and each run of clips is an event of its own. The policy is
told what each track makes of a clip, through noise; the reward sees the truth.
"""

from typing import NamedTuple

import numpy as np

from storyreel.core.records import Floats, Integers, Support
from storyreel.core.vectors import sums_by, unit
from storyreel.summarizer.frames import Frames, Guides, centred, relevance_of
from storyreel.summarizer.worth import Lesson

WIDTH, SUBJECT_WIDTH, SCENES = 64, 48, 24
POOL_SIZES, NO_MATCH, NEAR_MATCH = (24, 97), -4.0, -1.5
# The shares of archives that hold programmes, and of searches that have guides or a duration.
PROGRAMMES, WITH_GUIDES, TIMED = 0.5, 0.35, 0.5
# Of searches with guides, the share whose words do not tell the subject.
UNKNOWN_SUBJECTS = 0.55
# The share of programmes' searches for what they are wholly about, and of archives that the linker has yet to learn.
EVERYWHERE, UNLINKED = 0.05, 0.08
FIXED_ANGLES = 0.5
# Each search draws its own figures from these ranges. The counts:
EVENTS, VIDEOS_ON_TOPIC, OTHER_VIDEOS, PROGRAMME_COUNT, GUIDES = (3, 9), (2, 12), (0, 150), (1, 7), (1, 9)
# What a picture has, beside its event, of its scene, its video's look, and chance:
SCENE_SHARE, LOOK_SHARE, GRAIN = (0.4, 1.2), (0.3, 1.0), (0.3, 0.9)
# The strength of the topic's pictures, and how far behind it an unrelated scene is:
LEVEL, GAP = (-0.6, 1.6), (1.5, 3.2)
# Words that the models do not know fit nothing, and vague ones fit everything.
UNKNOWN_LEVEL, EVERYWHERE_LIFT = (-2.0, 2.0), (0.8, 2.2)
VIDEO_NOISE, EVENT_NOISE, CLIP_NOISE, SUBJECT_NOISE = (0.4, 0.9), (0.1, 0.45), (0.1, 0.45), (0.5, 1.4)
# Where only stills or a few steps stand for a video, one clip says less of it.
BLUR = 0.2, 0.6
SHORT_VIDEO_NOISE, SHORT_VIDEO_SCENE_SHARE, WITNESS = 2.2, 0.4, (0.6, 1.6)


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
    """One archive, and one search of it."""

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

    def directions(self, count: int, width: int) -> Floats:
        return unit(self.random.standard_normal((count, width), np.float32))

    def scene_vectors(self, width: int) -> Floats:
        own = self.directions(SCENES, width)
        return unit(self.kinship[:, None] * own[0] + np.sqrt(1 - self.kinship**2)[:, None] * own)

    def guide_scenes(self) -> Integers:
        """An image search returns some pictures of something else."""
        strays = self.random.random(self.guide_count) < self.random.uniform(-0.5, 0.3 if self.is_unknown else 0.9)
        return strays * self.random.integers(1, SCENES)

    def pictures(self, guide_scenes: Integers) -> tuple[Floats, Floats]:
        """Of the clips, and of the guides."""
        clips, draw = self.clips, self.random.uniform
        scenes, look, grain = draw(*SCENE_SHARE) * self.scene_vectors(WIDTH), draw(*LOOK_SHARE), draw(*GRAIN)
        scenes *= 1 if self.has_programmes else SHORT_VIDEO_SCENE_SHARE
        # Every goal is filmed from the same few angles, so in some programmes a look says nothing of the event.
        has_angles = self.has_programmes and self.random.random() < FIXED_ANGLES
        looks = self.random.geometric(0.4, len(clips.events)) if has_angles else clips.events
        _, events = np.unique(looks * SCENES + clips.scenes, return_inverse=True)
        own = self.directions(events.max() + 1, WIDTH)[events] + grain * self.directions(len(events), WIDTH)
        shown = scenes[clips.scenes] + look * self.directions(self.video_count, WIDTH)[clips.videos] + own
        return unit(shown), unit(scenes[guide_scenes] + (1 + look) * self.directions(len(guide_scenes), WIDTH))

    def subjects(self, guide_scenes: Integers) -> tuple[Floats, Floats]:
        """The linker's vectors take in what is around a clip, and for some videos they are simply wrong."""
        clips, scenes, noise = self.clips, self.scene_vectors(SUBJECT_WIDTH), self.random.uniform(*SUBJECT_NOISE)
        stretches = clips.videos * 1000 + ends_of(clips.videos, clips.seconds) // (40 if self.has_programmes else 1e4)
        _, stretches = np.unique(stretches, return_inverse=True)
        around = unit((np.arange(stretches.max() + 1)[:, None] == stretches) @ scenes[clips.scenes])
        errors = noise * self.random.lognormal(0, 0.6, (len(around), 1)) * self.directions(len(around), SUBJECT_WIDTH)
        guides = scenes[guide_scenes] + noise * (1.5 * self.directions(len(guide_scenes), SUBJECT_WIDTH))
        return unit(around + errors)[stretches], unit(guides + noise * self.directions(1, SUBJECT_WIDTH))

    def seen(self) -> Floats:
        clips, random = self.clips, self.random
        gap = random.uniform(0, 0.8) if self.is_unknown else random.uniform(*GAP)
        level = random.uniform(*(UNKNOWN_LEVEL if self.is_unknown else LEVEL))
        level += random.uniform(*EVERYWHERE_LIFT) * (self.on_topic.mean() > 0.7)
        by_video = self.noise(VIDEO_NOISE, clips.videos) * (0.3 if self.has_programmes else 1)
        by_clip = self.noise(EVENT_NOISE, clips.events * SCENES + clips.scenes)
        by_clip += self.noise(CLIP_NOISE, np.arange(len(by_clip)))
        if not self.has_programmes:  # The end of a story often looks more like its name than the start does.
            by_clip = SHORT_VIDEO_NOISE * by_clip + random.normal(0.5, 1) * (
                positions_of(clips.videos, clips.seconds) - 0.5
            )
        return level - gap * (1 - self.kinship[clips.scenes]) + by_video + by_clip

    def worded(self, use: float) -> Floats:
        """For a track of words that about the share `use` of searches can draw on."""
        clips, random, count = self.clips, self.random, len(self.on_topic)
        if random.random() > use:
            return np.full(count, NO_MATCH)
        has_words = (random.random(self.video_count) < 0.8)[clips.videos]
        kinship = random.random(count) if self.is_unknown else self.kinship[clips.scenes]
        chances = random.uniform(0.1, 0.6) * np.where(kinship == 1, 1, 0.25 * kinship**2)
        by_chance = random.normal(random.uniform(-2.8, -0.8), 0.6, count) + kinship
        strengths = np.where(random.random(count) < chances, random.normal(1.8, 1.0, count), by_chance)
        return np.where(has_words & (strengths > NEAR_MATCH), strengths, NO_MATCH)

    def matches(self) -> tuple[Floats, Floats, Support[Floats]]:
        """Of each clip and of its video, put together much as search does."""
        videos, seen, said, written = (
            self.clips.videos,
            self.seen(),
            self.worded(0.45 if self.has_programmes else 0.8),
            self.worded(0.25),
        )

        def best(strengths: Floats) -> Floats:
            return np.maximum.reduceat(strengths, np.searchsorted(videos, np.arange(self.video_count)))[videos]

        usual = (sums_by(videos, seen) / np.bincount(videos))[videos] + 0.3
        in_words = best(np.maximum(said, written)) + self.noise((0.3, 1.0), videos)
        words = (in_words / (self.random.uniform(3, 20) if self.has_programmes else 4)).clip(0, 1)
        tracks = np.sort([seen, said, written], axis=0)
        matches = tracks[-1] + 0.25 * (tracks[:-1] + 1).clip(0).sum(axis=0)
        video_matches = np.logaddexp((usual + best(seen)) / 2, (best(said) - 2) / 2) + 2.5 * words
        if not self.is_unknown:  # What a video says as a whole, or its title, is a witness of its own.
            about = sums_by(videos, self.kinship[self.clips.scenes]) / np.bincount(videos)
            video_matches += self.random.uniform(*WITNESS) * (about[videos] - 0.5 + self.noise((0.2, 0.5), videos))
        # Real tracks are not joined by so plain a formula, so the policy must not be able to solve it for a term.
        usual += self.noise(BLUR, videos)
        drift = self.noise(BLUR, videos) * (not self.has_programmes)
        seen += self.noise(BLUR, np.arange(len(seen))) / 2 + drift
        matches += drift
        words = (words + self.noise(BLUR, videos) / 3).clip(0, 1)
        return matches, video_matches, Support(seen, said, written, usual, words)


def simulate(random: np.random.Generator, least_frames: int) -> Lesson:
    while True:
        world = World(random)
        (matches, video_matches, support), clips, guide_scenes = world.matches(), world.clips, world.guide_scenes()
        (pictures, guides), (subjects, guide_subjects) = world.pictures(guide_scenes), world.subjects(guide_scenes)
        # Retrieval keeps the best matches, and what is nearest to the guides.
        kept = np.argsort(-relevance_of(matches, video_matches))
        kept = kept[matches[kept] > NEAR_MATCH][: random.integers(*POOL_SIZES)]
        if len(guides):
            kept = np.union1d(kept, np.argsort(-subjects @ guide_subjects.sum(axis=0))[:24])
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
