"""Tiny copies of frames, and how two of them differ."""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from PIL import Image

GLANCE_WIDTH, GLANCE_HEIGHT = 48, 32
ROWS_ABOVE_CAPTIONS = 22
BLANK_CONTRAST = 3.0
COLOUR_SHIFT = 24.0
SAME_LAYOUT, RELATED_LAYOUT, UNRELATED_LAYOUT = 0.9, 0.5, 0.25
OVERSAMPLING = 4
CELL = 8


class Box(NamedTuple):
    """A part of a frame, in shares of its width and height."""

    left: float
    top: float
    right: float
    bottom: float

    def holds(self, other: Box) -> bool:
        return around(self, other) == self


def around(*boxes: Box) -> Box:
    lefts, tops, rights, bottoms = zip(*boxes, strict=True)
    return Box(min(lefts), min(tops), max(rights), max(bottoms))


WHOLE = Box(0, 0, 1, 1)


@dataclass(eq=False)
class Glance:
    """What a frame has in `box`, at a size that shows its layout and colours and little else."""

    time: float
    pixels: NDArray[np.int16]
    box: Box
    change: float = 0.0
    flash: bool = False

    def difference(self, other: Glance) -> float:
        this, other = aligned(self, other)
        return int(np.abs(this.pixels - other.pixels).sum()) / self.pixels.size

    @cached_property
    def pattern(self) -> NDArray[np.floating]:
        grey = self.pixels.reshape(-1, 3) @ np.full(3, 1 / 3, np.float32)
        return grey - grey.mean()

    @cached_property
    def contrast(self) -> float:
        return float(np.sqrt(self.pattern @ self.pattern / self.pattern.size))

    @cached_property
    def colour(self) -> NDArray[np.float64]:
        return self.pixels.reshape(-1, 3).mean(axis=0)

    @cached_property
    def palette(self) -> NDArray[np.float64]:
        """The share of each of 64 colours. Motion hardly changes it."""
        colours = (self.pixels.reshape(-1, 3) >> 6) @ np.array([16, 4, 1], np.int16)
        return np.bincount(colours, minlength=64) / len(colours)

    def recolouring(self, other: Glance) -> float:
        """The share of the picture whose colour the other lacks."""
        this, other = aligned(self, other)
        return float(np.abs(this.palette - other.palette).sum()) / 2

    @cached_property
    def detail(self) -> float:
        return float(np.abs(np.diff(self.pixels, axis=1)).mean())

    @cached_property
    def coarse(self) -> NDArray[np.float64]:
        """In cells so large that what moves stays within one."""
        return self.pixels.reshape(GLANCE_HEIGHT // CELL, CELL, GLANCE_WIDTH // CELL, CELL, 3).mean(axis=(1, 3))

    @cached_property
    def blank(self) -> bool:
        """Black, white or grey all over."""
        return self.contrast < BLANK_CONTRAST and float(np.ptp(self.colour)) < COLOUR_SHIFT

    def layout_match(self, other: Glance) -> float:
        """Near 1 when the same things are in the same places, however the light has changed."""
        this, other = aligned(self, other)
        return float(this.pattern @ other.pattern) / this.pattern.size / max(this.contrast * other.contrast, 1.0)


def aligned(*glances: Glance) -> tuple[Glance, ...]:
    """The same part of each frame, so that finding or losing the bars does not itself look like a change."""
    if all(glance.box == glances[0].box for glance in glances):
        return glances
    box = around(*(glance.box for glance in glances))
    return tuple(glance if glance.box == box else with_bars(glance, box) for glance in glances)


def with_bars(glance: Glance, box: Box) -> Glance:
    canvas = Image.new("RGB", (OVERSAMPLING * GLANCE_WIDTH, OVERSAMPLING * GLANCE_HEIGHT))
    scale = np.divide(canvas.size, (box.right - box.left, box.bottom - box.top))
    start, end = ((np.reshape(glance.box, (2, 2)) - box[:2]) * scale).round().astype(int)
    picture = Image.fromarray(glance.pixels.astype(np.uint8))
    canvas.paste(picture.resize(tuple(end - start), Image.Resampling.BOX), tuple(start.tolist()))
    return Glance(glance.time, np.asarray(canvas.reduce(OVERSAMPLING), np.int16), box)
