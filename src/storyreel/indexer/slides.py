"""Finds where one slide gives way to the next. Too little of the picture changes for that to pass as a cut."""

from bisect import bisect_right
from collections import deque
from collections.abc import Iterator
from itertools import islice

import numpy as np

from storyreel.indexer.glances import RELATED_LAYOUT, ROWS_ABOVE_CAPTIONS, Glance, aligned

# A slide stands for a while on each side of a change, which is quick or animated.
STANDING_SECONDS, REACHES_SECONDS = 0.5, (0.3, 1.0)
WINDOW_SECONDS = max(REACHES_SECONDS) + STANDING_SECONDS
LEAST_CHANGE = 0.1
# Grey levels.
STEADY, INK = 4, 8
# Shares of the picture. A speaker may move in a corner.
LEAST_STEADY, LEAST_PAPER, LEAST_CHANGED, LEAST_ERASED = 0.7, 0.4, 0.03, 0.015
# Where there is no plain paper, nothing may move.
ALL_STEADY, LEAST_REDRAWN = 0.9, 0.3


class SlideWatcher:
    def __init__(self) -> None:
        self._frames: deque[Glance] = deque()
        self._judged = 0

    def push(self, glance: Glance) -> Iterator[float]:
        """The times of changes, each a second or so after it."""
        self._frames.append(glance)
        yield from self.until(glance.time - WINDOW_SECONDS)

    def until(self, time: float) -> Iterator[float]:
        frames = self._frames
        while self._judged < len(frames) and (glance := frames[self._judged]).time <= time:
            if self._judged and glance.change >= LEAST_CHANGE and self._is_turn(glance):
                yield glance.time
            while len(frames) > 1 and frames[1].time <= glance.time - WINDOW_SECONDS:
                frames.popleft()
                self._judged -= 1
            self._judged += 1

    def _is_turn(self, glance: Glance) -> bool:
        first, last = (self._place_of(glance.time + side * max(REACHES_SECONDS)) for side in (-1, 1))
        if any(each.change > glance.change for each in islice(self._frames, first + 1, last + 1)):
            return False
        sides = ((-reach - STANDING_SECONDS, -reach, reach, reach + STANDING_SECONDS) for reach in REACHES_SECONDS)
        around = ([self._frames[self._place_of(glance.time + step)] for step in steps] for steps in sides)
        return any(is_another_slide(*aligned(*frames)) for frames in around)

    def _place_of(self, time: float) -> int:
        """That of the frame which is on screen then."""
        return max(bisect_right(self._frames, time, key=lambda each: each.time) - 1, 0)


def is_another_slide(*glances: Glance) -> bool:
    """From two frames on each side. A point that is added erases nothing, and a caption changes only the foot."""
    earlier, before, after, later = (
        each.pattern.reshape(each.pixels.shape[:2]) + each.colour.mean() for each in glances
    )
    is_steady = (np.abs(earlier - before) <= STEADY) & (np.abs(after - later) <= STEADY)
    ink_before, ink_after = (np.abs(each - np.median(each)) for each in (before, after))
    paper = min((ink_before <= STEADY).mean(), (ink_after <= STEADY).mean())
    is_changed = is_steady & (np.abs(before - after) > INK)
    is_changed[ROWS_ABOVE_CAPTIONS:] = False
    is_erased = is_changed & (ink_after < ink_before)
    is_rewritten = paper >= LEAST_PAPER and is_changed.mean() >= LEAST_CHANGED and is_erased.mean() >= LEAST_ERASED
    is_redrawn = (
        is_steady.mean() >= ALL_STEADY
        and is_changed.mean() >= LEAST_REDRAWN
        and glances[1].layout_match(glances[2]) < RELATED_LAYOUT
    )
    return bool(is_steady.mean() >= LEAST_STEADY and (is_rewritten or is_redrawn))
