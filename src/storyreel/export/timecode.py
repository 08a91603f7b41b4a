"""SMPTE timecode at any rate, and a cut's place among its source's frames."""

import re
from dataclasses import dataclass
from fractions import Fraction

from storyreel.core.records import Cut, Media
from storyreel.export.rates import editing_rate, frame_rate

DROPPED_AT_30 = 2
# Sound often runs on for part of a frame. Under this share of one, the frame does not count.
LEAST_LAST_FRAME = 0.6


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
        return DROPPED_AT_30 * self.base // 30 if self.drop_frame else 0

    def frame(self, hours: int, minutes: int, seconds: int, frames: int) -> int:
        minutes += 60 * hours
        return (60 * minutes + seconds) * self.base + frames - self._dropped * (minutes - minutes // 10)

    def label(self, frame: int) -> str:
        minute = 60 * self.base - self._dropped
        tens, rest = divmod(frame, 10 * minute + self._dropped)
        seconds, frames = divmod(frame + self._dropped * (9 * tens + max(rest - self._dropped, 0) // minute), self.base)
        mark = ";" if self.drop_frame else ":"
        return f"{seconds // 3600 % 24:02}:{seconds // 60 % 60:02}:{seconds % 60:02}{mark}{frames:02}"


def first_timecode(media: Media, rate: Fraction) -> tuple[Clock, int]:
    """A source's clock when it is counted at `rate`, and its first frame on that clock.

    Drop-frame is a way of numbering, which phones also use at a true 30 frames a second.
    """
    found = re.fullmatch(r"(\d\d)[:;](\d\d)[:;](\d\d)([:;.,])(\d{2,3})", media.timecode)
    hours, minutes, seconds, mark, frames = found.groups() if found else ("0", "0", "0", ":", "0")
    clock = Clock(rate, mark != ":" and round(rate) % 30 == 0)
    own_base = max(round(frame_rate(media)), 1) if media.width else clock.base
    return clock, clock.frame(int(hours), int(minutes), int(seconds), int(frames) * clock.base // own_base)


def timecode_at(media: Media, time: float) -> str:
    clock, zero = first_timecode(media, rate := editing_rate(media))
    return clock.label(zero + max(round((time - media.picture_start) * rate), 0))


def frame_count(media: Media, rate: Fraction) -> int:
    return max(int((media.duration - media.picture_start) * rate + (1 - LEAST_LAST_FRAME)), 1)


def frame_range(cut: Cut, rate: Fraction) -> range:
    """Counted from the source's first frame. Each end goes to the nearest edge of a frame."""
    media, count = cut.source.media, frame_count(cut.source.media, rate)
    first, last = (round((time - media.picture_start) * rate) for time in (cut.moment.start, cut.moment.end))
    first = min(max(first, 0), count - 1)
    return range(first, min(max(last, first + 1), count))
