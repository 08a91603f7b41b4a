"""SMPTE timecode at any rate, and a cut's place among its source's frames."""

import re
from collections import Counter
from dataclasses import dataclass
from fractions import Fraction

from storyreel.records import Cut, Media

NTSC = Fraction(1000, 1001)
USUAL_RATE, HIGHEST_RATE = Fraction(25), 120


@dataclass(frozen=True)
class Clock:
    """Drop-frame skips the first two labels (four at 59.94) of each minute but every tenth."""

    rate: Fraction
    drop_frame: bool = False

    @property
    def base(self) -> int:
        return round(self.rate)

    @property
    def _dropped(self) -> int:
        return self.base // 15 * self.drop_frame

    def frame(self, label: str) -> int:
        hours, minutes, seconds, frames = map(int, re.split(r"\D", label))
        minutes += 60 * hours
        return (60 * minutes + seconds) * self.base + frames - self._dropped * (minutes - minutes // 10)

    def label(self, frame: int) -> str:
        minute = 60 * self.base - self._dropped
        tens, rest = divmod(frame, 10 * minute + self._dropped)
        seconds, frames = divmod(frame + self._dropped * (9 * tens + max(rest - self._dropped, 0) // minute), self.base)
        mark = ";" if self.drop_frame else ":"
        return f"{seconds // 3600 % 24:02}:{seconds // 60 % 60:02}:{seconds % 60:02}{mark}{frames:02}"


def frame_rate(media: Media) -> Fraction:
    """A variable rate can be reported as thousands."""
    rate = Fraction(media.frame_rate or USUAL_RATE)
    return rate if 0 < rate <= HIGHEST_RATE else Fraction(60)


def editing_rate(rate: Fraction) -> Fraction:
    """Edit suites know whole rates, and those a thousandth slower."""
    whole = Fraction(max(round(rate), 1))
    return min((whole, whole * NTSC) if whole % 6 == 0 else (whole,), key=lambda each: abs(each - rate))


def main_rate(cuts: list[Cut]) -> Fraction:
    """The rate of most of the pictures."""
    seconds = Counter[Fraction]()
    for cut in cuts:
        if cut.source.media.width:
            seconds[editing_rate(frame_rate(cut.source.media))] += round(1000 * (cut.moment.end - cut.moment.start))
    return max(seconds, key=lambda rate: (seconds[rate], rate), default=USUAL_RATE)


def frame_count(media: Media, rate: Fraction) -> int:
    """Sound often runs on for part of a frame."""
    return max(int((media.duration - media.picture_start) * rate + 0.4), 1)


def frame_range(cut: Cut, rate: Fraction) -> range:
    """Counted from the source's first frame. Each end goes to the nearest edge of a frame."""
    media, count = cut.source.media, frame_count(cut.source.media, rate)
    first, last = (round((time - media.picture_start) * rate) for time in (cut.moment.start, cut.moment.end))
    first = min(max(first, 0), count - 1)
    return range(first, min(max(last, first + 1), count))
