"""The vectors that the picture model and the linker would give a made-up archive."""

import numpy as np

from storyreel.core.records import Floats, Integers
from storyreel.core.vectors import unit
from storyreel.summarizer.simulation.world import SCENES, World, ends_of

WIDTH, SUBJECT_WIDTH = 64, 48
# What a picture has, beside its event, of its scene, its video's look, and chance.
SCENE_SHARE, LOOK_SHARE, GRAIN = (0.4, 1.2), (0.3, 1.0), (0.3, 0.9)
# The steps of a short video's story look little alike.
SHORT_VIDEO_SCENE_SHARE = 0.4
FIXED_ANGLES, SUBJECT_NOISE = 0.5, (0.5, 1.4)


def directions(world: World, count: int, width: int) -> Floats:
    return unit(world.random.standard_normal((count, width), np.float32))


def scene_vectors(world: World, width: int) -> Floats:
    own = directions(world, SCENES, width)
    return unit(world.kinship[:, None] * own[0] + np.sqrt(1 - world.kinship**2)[:, None] * own)


def pictures_in(world: World, guide_scenes: Integers) -> tuple[Floats, Floats]:
    """Of the clips, and of the guides."""
    clips, draw = world.clips, world.random.uniform
    scenes, look, grain = draw(*SCENE_SHARE) * scene_vectors(world, WIDTH), draw(*LOOK_SHARE), draw(*GRAIN)
    scenes *= 1 if world.has_programmes else SHORT_VIDEO_SCENE_SHARE
    # Every goal is filmed from the same few angles, so in some programmes a look says nothing of the event.
    has_angles = world.has_programmes and world.random.random() < FIXED_ANGLES
    looks = world.random.geometric(0.4, len(clips.events)) if has_angles else clips.events
    _, events = np.unique(looks * SCENES + clips.scenes, return_inverse=True)
    own = directions(world, events.max() + 1, WIDTH)[events] + grain * directions(world, len(events), WIDTH)
    shown = scenes[clips.scenes] + look * directions(world, world.video_count, WIDTH)[clips.videos] + own
    return unit(shown), unit(scenes[guide_scenes] + (1 + look) * directions(world, len(guide_scenes), WIDTH))


def subjects_in(world: World, guide_scenes: Integers) -> tuple[Floats, Floats]:
    """The linker's vectors take in what is around a clip, and for some videos they are simply wrong."""
    clips, scenes, noise = world.clips, scene_vectors(world, SUBJECT_WIDTH), world.random.uniform(*SUBJECT_NOISE)
    stretches = clips.videos * 1000 + ends_of(clips.videos, clips.seconds) // (40 if world.has_programmes else 1e4)
    _, stretches = np.unique(stretches, return_inverse=True)
    around = unit((np.arange(stretches.max() + 1)[:, None] == stretches) @ scenes[clips.scenes])
    errors = noise * world.random.lognormal(0, 0.6, (len(around), 1)) * directions(world, len(around), SUBJECT_WIDTH)
    guides = scenes[guide_scenes] + noise * (1.5 * directions(world, len(guide_scenes), SUBJECT_WIDTH))
    return unit(around + errors)[stretches], unit(guides + noise * directions(world, 1, SUBJECT_WIDTH))
