"""How far a render has come."""

from collections.abc import Callable

from storyreel.core.clock import seconds_in
from storyreel.core.records import Cut

Report = Callable[[float, float], None]
"""It is given the seconds of video that are written, and those in all."""


class Tally:
    def __init__(self, cuts: list[Cut], report: Report | None) -> None:
        self._total, self._report = seconds_in(cut.moment for cut in cuts), report
        self._done = 0.0

    def add(self, seconds: float) -> None:
        self._done = min(self._done + seconds, self._total)
        if self._report:
            self._report(self._done, self._total)
