"""The strengths that search would give the clips of a made-up archive, errors and all."""

import numpy as np

from storyreel.core.records import Floats, Support
from storyreel.core.vectors import sums_by
from storyreel.summarizer.simulation.world import SCENES, World, positions_of

NO_MATCH, NEAR_MATCH = -4.0, -1.5
# The strength of the topic's pictures, and how far behind it an unrelated scene is.
LEVEL, GAP = (-0.6, 1.6), (1.5, 3.2)
# Words that the models do not know fit nothing, and vague ones fit everything.
UNKNOWN_LEVEL, EVERYWHERE_LIFT = (-2.0, 2.0), (0.8, 2.2)
VIDEO_NOISE, EVENT_NOISE, CLIP_NOISE, BLUR = (0.4, 0.9), (0.1, 0.45), (0.1, 0.45), (0.2, 0.6)
# Where a few steps stand for a video, one clip says less of it.
SHORT_VIDEO_NOISE = 2.2
WITNESS = 0.6, 1.6


def seen_in(world: World) -> Floats:
    clips, random = world.clips, world.random
    gap = random.uniform(0, 0.8) if world.is_unknown else random.uniform(*GAP)
    level = random.uniform(*(UNKNOWN_LEVEL if world.is_unknown else LEVEL))
    level += random.uniform(*EVERYWHERE_LIFT) * (world.on_topic.mean() > 0.7)
    by_video = world.noise(VIDEO_NOISE, clips.videos) * (0.3 if world.has_programmes else 1)
    by_clip = world.noise(EVENT_NOISE, clips.events * SCENES + clips.scenes)
    by_clip += world.noise(CLIP_NOISE, np.arange(len(by_clip)))
    if not world.has_programmes:  # The end of a story often looks more like its name than the start does.
        lateness = positions_of(clips.videos, clips.seconds) - 0.5
        by_clip = SHORT_VIDEO_NOISE * by_clip + random.normal(0.5, 1) * lateness
    return level - gap * (1 - world.kinship[clips.scenes]) + by_video + by_clip


def worded(world: World, use: float) -> Floats:
    """For a track of words that about the share `use` of searches can draw on."""
    clips, random, count = world.clips, world.random, len(world.on_topic)
    if random.random() > use:
        return np.full(count, NO_MATCH)
    has_words = (random.random(world.video_count) < 0.8)[clips.videos]
    kinship = random.random(count) if world.is_unknown else world.kinship[clips.scenes]
    chances = random.uniform(0.1, 0.6) * np.where(kinship == 1, 1, 0.25 * kinship**2)
    by_chance = random.normal(random.uniform(-2.8, -0.8), 0.6, count) + kinship
    strengths = np.where(random.random(count) < chances, random.normal(1.8, 1.0, count), by_chance)
    return np.where(has_words & (strengths > NEAR_MATCH), strengths, NO_MATCH)


def matches_in(world: World) -> tuple[Floats, Floats, Support[Floats]]:
    """Of each clip and of its video, put together much as search does."""
    videos, seen = world.clips.videos, seen_in(world)
    said, written = worded(world, 0.45 if world.has_programmes else 0.8), worded(world, 0.25)

    def best(strengths: Floats) -> Floats:
        return np.maximum.reduceat(strengths, np.searchsorted(videos, np.arange(world.video_count)))[videos]

    usual = (sums_by(videos, seen) / np.bincount(videos))[videos] + 0.3
    in_words = best(np.maximum(said, written)) + world.noise((0.3, 1.0), videos)
    words = (in_words / (world.random.uniform(3, 20) if world.has_programmes else 4)).clip(0, 1)
    tracks = np.sort([seen, said, written], axis=0)
    matches = tracks[-1] + 0.25 * (tracks[:-1] + 1).clip(0).sum(axis=0)
    video_matches = np.logaddexp((usual + best(seen)) / 2, (best(said) - 2) / 2) + 2.5 * words
    if not world.is_unknown:  # What a video says as a whole, or its title, is a witness of its own.
        about = sums_by(videos, world.kinship[world.clips.scenes]) / np.bincount(videos)
        video_matches += world.random.uniform(*WITNESS) * (about[videos] - 0.5 + world.noise((0.2, 0.5), videos))
    # Real tracks are not joined by so plain a formula, so the policy must not be able to solve it for a term.
    usual += world.noise(BLUR, videos)
    drift = world.noise(BLUR, videos) * (not world.has_programmes)
    seen += world.noise(BLUR, np.arange(len(seen))) / 2 + drift
    matches += drift
    words = (words + world.noise(BLUR, videos) / 3).clip(0, 1)
    return matches, video_matches, Support(seen, said, written, usual, words)
