"""Times as people read and type them."""

import math
import re
from collections.abc import Iterable
from typing import Protocol

from storyreel.core.errors import UsageError


class Timed(Protocol):
    @property
    def start(self) -> float: ...

    @property
    def end(self) -> float: ...


def seconds_in(stretches: Iterable[Timed]) -> float:
    return sum(each.end - each.start for each in stretches)


def format_time(seconds: float) -> str:
    """1:02.5, or 1:00:02.5 past the hour."""
    minutes, tenths = divmod(round(seconds * 10), 600)
    hours, minutes = divmod(minutes, 60)
    return f"{hours}:{minutes:02}:{tenths / 10:04.1f}" if hours else f"{minutes}:{tenths / 10:04.1f}"


def parse_time(text: str) -> float:
    """Seconds, from 72, 1:12 or 0:01:12.5."""
    if not re.fullmatch(r"(\d+:){0,2}\d+([.,]\d+)?", text.strip()):
        raise UsageError(f"{text!r} is not a time: write seconds (72.5) or minutes and seconds (1:12.5)")
    return math.fsum(float(part) * 60**place for place, part in enumerate(text.replace(",", ".").split(":")[::-1]))


def parse_range(text: str) -> tuple[float, float]:
    """From 1:12-1:40, or from one time, which is then both ends."""
    times = re.split(r"(?<=\d)\s*[-–]", text, maxsplit=1)
    return parse_time(times[0]), parse_time(times[-1])
