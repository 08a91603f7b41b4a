"""Picks the frames that stand for each shot: sharp, not blank, and showing something new."""

from collections import deque
from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np

from storyreel.core.records import Keyframe, Shot
from storyreel.indexer.glances import Glance, aligned
from storyreel.indexer.shots import ShotDetector
from storyreel.indexer.stills import Still

CANDIDATE_SECONDS = 0.25
STRETCH_SECONDS = 2.0
CHANGED_LEVEL = 24
# The share of the picture that must have changed for a new keyframe one stretch after the last. It falls with time,
# so action gets many keyframes, a talking head few, and a still picture one.
NEW_SHARE, LEAST_NEW_SHARE = 0.3, 0.005
FADE_GAIN = 1.06


@dataclass
class Candidate:
    glance: Glance
    still: Still
    fading: bool = False

    @property
    def time(self) -> float:
        return self.glance.time

    def changed_share(self, other: Candidate) -> float:
        this, that = aligned(self.glance, other.glance)
        return float((np.abs(this.pixels - that.pixels) > CHANGED_LEVEL).any(axis=2).mean())


class KeyframePicker:
    """Follows a shot detector, and calls `emit` once for each of `keyframes`, in order."""

    def __init__(self, detector: ShotDetector, emit: Callable[[Still], None]) -> None:
        self.shots: list[Shot] = []
        self.keyframes: list[Keyframe] = []
        self._detector = detector
        self._emit = emit
        self._waiting: deque[Candidate] = deque()
        self._previous: Candidate | None = None
        self._kept: Candidate | None = None
        self._shot_start = self._stretch_start = 0.0
        self._best_in_fade: Candidate | None = None
        self._best_blank: Candidate | None = None

    def offer(self, glance: Glance, still: Still) -> None:
        candidate = Candidate(glance, still)
        if self._previous:
            dim, bright = sorted((self._previous, candidate), key=lambda each: each.glance.contrast)
            if bright.glance.contrast > FADE_GAIN * dim.glance.contrast:
                dim.fading |= dim.glance.layout_match(bright.glance) > 0.95
        self._previous = candidate
        self._waiting.append(candidate)
        self._advance(self._detector.settled)

    def finish(self, end: float) -> None:
        self._detector.boundaries.append(end)
        self._advance(end)
        if not self.keyframes and self._best_blank:  # A wholly blank video still needs a picture.
            time = self._best_blank.time
            number = max(number for number, shot in enumerate(self.shots) if shot.start <= time)
            self.keyframes.append(Keyframe(time, self.shots[number].start, self.shots[number].end, number))
            self._emit(self._best_blank.still)

    def _advance(self, settled: float) -> None:
        boundaries = self._detector.boundaries
        while True:
            # The last stretch of a shot takes up the remainder, so that none is very short.
            if (boundaries[0] if boundaries else settled) > self._stretch_start + 1.5 * STRETCH_SECONDS:
                self._close_stretch(self._stretch_start + STRETCH_SECONDS)
            elif boundaries:
                self._close_shot(boundaries.popleft())
            else:
                return

    def _close_shot(self, end: float) -> None:
        self._close_stretch(end)
        if self._kept:
            self.keyframes[-1] = replace(self.keyframes[-1], end=end)
        elif self._best_in_fade:
            self._keep(self._best_in_fade, self._shot_start, end)
        self.shots.append(Shot(self._shot_start, end))
        self._shot_start, self._kept, self._best_in_fade = end, None, None

    def _close_stretch(self, end: float) -> None:
        start, self._stretch_start = self._stretch_start, end
        usable = []
        while self._waiting and self._waiting[0].time < end:
            candidate = self._waiting.popleft()
            if candidate.glance.flash:
                continue
            if candidate.glance.blank:
                self._best_blank = self._best_blank or candidate
            elif not candidate.fading and not self._detector.is_in_dissolve(candidate.time):
                usable.append(candidate)
            elif not self._best_in_fade or candidate.glance.contrast > self._best_in_fade.glance.contrast:
                self._best_in_fade = candidate
        if not usable:
            return
        # Frames near the middle are the most typical of the stretch, and the furthest from any transition.
        middle, length = (start + end) / 2, end - start
        best = max(usable, key=lambda each: (each.still.sharpness + 1) * (1 - ((each.time - middle) / length) ** 2))
        if not self._kept:
            self._keep(best, self._shot_start, end)
        elif is_new(best, self._kept, motion=min(best.changed_share(usable[0]), best.changed_share(usable[-1]))):
            self.keyframes[-1] = replace(self.keyframes[-1], end=start)
            self._keep(best, start, end)

    def _keep(self, candidate: Candidate, start: float, end: float) -> None:
        self._kept = candidate
        self.keyframes.append(Keyframe(candidate.time, start, end, len(self.shots)))
        self._emit(candidate.still)


def is_new(candidate: Candidate, kept: Candidate, motion: float) -> bool:
    changed = candidate.changed_share(kept)
    needed = NEW_SHARE * (STRETCH_SECONDS / max(candidate.time - kept.time, STRETCH_SECONDS)) ** 2
    # In a picture that stands still, such as a slide, any change is news.
    return changed > (LEAST_NEW_SHARE if motion < LEAST_NEW_SHARE else max(needed, LEAST_NEW_SHARE))
