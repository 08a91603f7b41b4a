"""Finds cuts, dissolves, wipes and fades in a stream of tiny frames, with a short delay and constant memory."""

from collections import deque
from itertools import pairwise

import numpy as np

from storyreel.indexer.glances import (
    BLANK_CONTRAST,
    COLOUR_SHIFT,
    RELATED_LAYOUT,
    ROWS_ABOVE_CAPTIONS,
    SAME_LAYOUT,
    UNRELATED_LAYOUT,
    Glance,
    aligned,
)
from storyreel.indexer.slides import SlideWatcher

# Differences are mean absolute differences of RGB values, from 0 to 255.
CUT_DIFFERENCE = 9.0
CUT_OVER_MOTION = 2.5
NEIGHBOURS = 3
CUT_RECOLOURING = 0.2
FLASH_SECONDS = 0.25
MIN_SHOT_SECONDS = 0.45

DISSOLVE_STEP_SECONDS = 0.125
DISSOLVE_REACHES = (2, 3, 4, 8)
DISSOLVE_DIFFERENCE = 18.0
DISSOLVE_RESIDUE, MOVING_RESIDUE, BLEND_DETAIL = 0.3, 0.42, 0.85
WIPE_RESIDUE, WIPE_SHARE = 0.1, 0.25
DISSOLVE_CLEARANCE_SECONDS = 1.25

# The size of a change of slide, which gives way to any other change that is found there.
TURN = -1.0
DELAY_SECONDS = 2.5


class ShotDetector:
    """Call `push` once a frame and `finish` at the end. Every boundary before `settled` is in `boundaries`."""

    def __init__(self) -> None:
        self.boundaries: deque[float] = deque()
        self.settled = 0.0
        self._recent: deque[Glance] = deque()
        self._judged = 0
        self._samples: deque[Glance] = deque(maxlen=2 * max(DISSOLVE_REACHES) + 1)
        self._found: list[tuple[float, float]] = []  # (time, size of the cut), with 0 for a gradual change
        self._dissolve: list[tuple[float, float]] = []
        self._blends: deque[float] = deque(maxlen=128)
        self._slides = SlideWatcher()
        self._last_boundary = 0.0
        self._seen_picture = False
        self._blank_since: float | None = None

    def push(self, glance: Glance) -> None:
        time = glance.time
        if self._recent:
            glance.change = glance.difference(self._recent[-1])
        self._recent.append(glance)
        self._found += ((turn, TURN) for turn in self._slides.push(glance))
        while len(self._recent) - self._judged > NEIGHBOURS and time - self._recent[self._judged].time > FLASH_SECONDS:
            self._judge_next()

    def finish(self, end: float) -> None:
        while self._judged < len(self._recent):
            self._judge_next()
        self._close_dissolve()
        self._found += ((turn, TURN) for turn in self._slides.until(end))
        self._found = [found for found in self._found if found[0] < end - MIN_SHOT_SECONDS / 2]
        self._settle(float("inf"))

    def is_in_dissolve(self, time: float) -> bool:
        """For a time that has been settled lately."""
        return any(abs(time - blend) < 2 * DISSOLVE_STEP_SECONDS for blend in self._blends)

    def _judge_next(self) -> None:
        glance = self._recent[self._judged]
        if self._judged and glance.change >= CUT_DIFFERENCE and self._is_cut(self._judged):
            self._found.append((glance.time, glance.change))
        if not glance.flash and (not self._samples or glance.time - self._samples[-1].time >= DISSOLVE_STEP_SECONDS):
            self._samples.append(glance)
            self._watch_for_fade(glance)
            self._watch_for_dissolve()
            self._settle(glance.time - DELAY_SECONDS)
        if self._judged < NEIGHBOURS:
            self._judged += 1
        else:
            self._recent.popleft()

    def _is_cut(self, at: int) -> bool:
        frames = list(self._recent)
        before, glance = frames[at - 1], frames[at]
        if before.flash or glance.flash or not stands_out(frames, at) or is_caption(*aligned(before, glance)):
            return False
        for later in range(at + 1, len(frames)):
            soon = frames[later].time - glance.time <= FLASH_SECONDS
            if soon and frames[later].difference(before) < glance.change / CUT_OVER_MOTION:
                for lit in frames[at:later]:
                    lit.flash = True
                return False
        # A change of light keeps the layout and the hue; a small jump within a scene keeps most of the layout.
        alike = SAME_LAYOUT if glance.change >= 2 * CUT_DIFFERENCE else RELATED_LAYOUT
        return glance.layout_match(before) < alike or float(np.ptp(glance.colour - before.colour)) > 2 * COLOUR_SHIFT

    def _watch_for_fade(self, glance: Glance) -> None:
        """Pictures on both sides of a blank stretch are two shots, however gently they came and went."""
        if glance.blank:
            self._blank_since = glance.time if self._blank_since is None else self._blank_since
            if self._seen_picture and glance.time - self._blank_since >= DISSOLVE_CLEARANCE_SECONDS:
                self._found.append((self._blank_since, 0.0))  # A long blank is a shot of its own.
                self._seen_picture = False
        elif glance.contrast > 2 * BLANK_CONTRAST:
            if self._blank_since is not None and (
                self._seen_picture or glance.time - self._blank_since >= DISSOLVE_CLEARANCE_SECONDS
            ):
                self._found.append((glance.time - DISSOLVE_STEP_SECONDS, 0.0))
            self._seen_picture, self._blank_since = True, None

    def _watch_for_dissolve(self) -> None:
        """In a dissolve or a wipe, the middle frame is made of two pictures that have little in common."""
        samples, middle = self._samples, len(self._samples) - 1 - max(DISSOLVE_REACHES)
        residues = []
        for reach in DISSOLVE_REACHES:
            if middle < reach or samples[middle + reach].time - samples[middle - reach].time > 2 * DELAY_SECONDS:
                break
            first, blend, last = aligned(samples[middle - reach], samples[middle], samples[middle + reach])
            difference = first.difference(last)
            if difference < DISSOLVE_DIFFERENCE or first.layout_match(last) > RELATED_LAYOUT:
                continue
            if any(samples[at].blank for at in range(middle - reach, middle + reach + 1)):
                continue
            residue = float(np.abs(2 * blend.pixels - first.pixels - last.pixels).mean()) / 2 / difference
            if is_blend(first, blend, last, residue) or is_wipe(first, blend, last):
                residues.append(residue)
        if residues:
            self._dissolve.append((min(residues), samples[middle].time))
            self._blends.append(samples[middle].time)
        if self._dissolve and samples[middle].time - self._dissolve[0][1] > 1.0:
            self._close_dissolve()

    def _close_dissolve(self) -> None:
        if self._dissolve:
            self._found.append((min(self._dissolve)[1], 0.0))
            self._dissolve = []

    def _settle(self, until: float) -> None:
        """Of changes too close together the largest is kept, and a gradual one needs more room than a cut."""
        self._found.sort()
        while self._found and self._found[0][0] < until:
            time, size = self._found.pop(0)
            room = MIN_SHOT_SECONDS if size > 0 else DISSOLVE_CLEARANCE_SECONDS
            outdone = any(other > size and later - time < room for later, other in self._found)
            if time - self._last_boundary >= room and not outdone:
                self.boundaries.append(time)
                self._last_boundary = time
        self.settled = until


def is_caption(before: Glance, after: Glance) -> bool:
    """Whether only the foot of a picture has changed."""
    above = np.abs(after.pixels - before.pixels)[:ROWS_ABOVE_CAPTIONS].mean()
    return float(above) < CUT_DIFFERENCE / CUT_OVER_MOTION and not (before.blank or after.blank)


def is_blend(first: Glance, middle: Glance, last: Glance, residue: float) -> bool:
    """Where the pictures move, the average holds only roughly, but two of them together have less detail than one."""
    if residue < DISSOLVE_RESIDUE or residue >= MOVING_RESIDUE:
        return residue < DISSOLVE_RESIDUE
    rough = np.abs(2 * middle.coarse - first.coarse - last.coarse).mean() / 2
    is_average = rough < DISSOLVE_RESIDUE * np.abs(first.coarse - last.coarse).mean()
    return bool(is_average) and middle.detail < BLEND_DETAIL * (first.detail + last.detail) / 2


def is_wipe(first: Glance, middle: Glance, last: Glance) -> bool:
    """Each pixel is one picture's or the other's, and each picture has its side of the frame."""
    from_first, from_last = (np.abs(middle.pixels - each.pixels).sum(axis=2) for each in (first, last))
    if np.minimum(from_first, from_last).sum() > WIPE_RESIDUE * np.maximum(from_first, from_last).sum():
        return False
    is_last = from_last < from_first
    is_mixed = WIPE_SHARE < is_last.mean() < 1 - WIPE_SHARE
    return bool(is_mixed) and all(np.diff(is_last, axis=axis).mean() < WIPE_RESIDUE for axis in (0, 1))


def stands_out(frames: list[Glance], at: int) -> bool:
    """Whether the change at a frame is more than the motion around it explains."""
    glance = frames[at]
    earlier = [other.change for other in frames[max(at - NEIGHBOURS, 0) : at]]
    later = [other.change for other in frames[at + 1 : at + 1 + NEIGHBOURS]]
    changes = sorted(earlier + later)
    # The second largest passes over one other cut nearby, yet sees motion in footage that repeats its frames.
    if glance.change >= CUT_OVER_MOTION * changes[max(len(changes) - 2, 0)]:
        return True
    if glance.change <= changes[-1] or glance.layout_match(frames[at - 1]) >= UNRELATED_LAYOUT:
        return False
    # A cut between a calm shot and a hectic one stands out on one side only.
    if glance.change >= 2 * CUT_OVER_MOTION * min(max(earlier), max(later, default=changes[-1])):
        return True
    # One between two hectic shots shows in their colours alone.
    around = frames[max(at - NEIGHBOURS, 0) : at + NEIGHBOURS + 1]
    usual = max((b.recolouring(a) for a, b in pairwise(around) if b is not glance), default=0)
    return glance.recolouring(frames[at - 1]) >= max(CUT_RECOLOURING, CUT_OVER_MOTION * usual)
