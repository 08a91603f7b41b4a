"""Cuts laid end to end in whole frames: what every timeline format and the cut list are written from."""

import re
from dataclasses import dataclass
from fractions import Fraction
from pathlib import PurePath, PurePosixPath, PureWindowsPath

from storyreel.errors import UsageError
from storyreel.export.timecode import Clock, editing_rate, frame_count, frame_range, frame_rate, main_rate
from storyreel.records import Cut, Media
from storyreel.words import printable

Remap = tuple[str, str] | None
"""The start of the paths here, and what stands for it on the editor's machine."""


@dataclass(frozen=True)
class Edit:
    """`whole` and `used` are frames of the source's timecode, and `record` frames of the sequence from its start."""

    cut: Cut
    path: PurePath
    clock: Clock
    whole: range
    used: range
    record: range

    @property
    def media(self) -> Media:
        return self.cut.source.media

    @property
    def name(self) -> str:
        return one_line(self.path.name)

    @property
    def note(self) -> str:
        return one_line(" | ".join(filter(None, (self.cut.moment.title, self.cut.moment.words, self.cut.rights))))


@dataclass(frozen=True)
class Sequence:
    title: str
    clock: Clock
    edits: list[Edit]

    @property
    def first_frame(self) -> int:
        return self.clock.frame("01:00:00:00")

    @property
    def size(self) -> tuple[int, int]:
        return main_size([edit.cut for edit in self.edits]) or (1920, 1080)


def one_line(text: str) -> str:
    """Also without the two characters that XML forbids and `printable` lets through."""
    return " ".join(re.sub("[\ufffe\uffff]", "", printable(text)).split())


def main_size(cuts: list[Cut]) -> tuple[int, int] | None:
    """The largest size of those that lie the way that most of the pictures do."""
    shown = [(cut.source.media, cut.moment.end - cut.moment.start) for cut in cuts if cut.source.media.width]
    is_upright = sum(seconds if media.height > media.width else -seconds for media, seconds in shown) > 0
    sizes = [(media.width, media.height) for media, _ in shown if (media.height > media.width) == is_upright]
    return max(sizes, key=lambda size: size[0] * size[1], default=None)


def sequence_of(title: str, cuts: list[Cut], remap: Remap, rate: Fraction | None = None) -> Sequence:
    rate, edits, position = rate or main_rate(cuts), [], 0
    for cut in cuts:
        media = cut.source.media
        own = editing_rate(frame_rate(media)) if media.width else rate
        label = media.timecode if re.fullmatch(r"(\d\d[:;]){2}\d\d[:;.,]\d{2,3}", media.timecode) else "00:00:00:00"
        clock = Clock(own, label[8] != ":" and own.denominator > 1 and round(own) % 30 == 0)
        zero, frames = clock.frame(label), frame_range(cut, own)
        record = range(position, position := position + max(round(len(frames) * rate / own), 1))
        whole, used = range(zero, zero + frame_count(media, own)), range(zero + frames.start, zero + frames.stop)
        edits.append(Edit(cut, remapped(cut.source.path, remap), clock, whole, used, record))
    if remap and edits and not any(cut.source.path.is_relative_to(remap[0]) for cut in cuts):
        raise UsageError(f"no source lies under {remap[0]}, the path to remap; the first is {cuts[0].source.path}")
    drop_frame = any(edit.clock == Clock(rate, True) for edit in edits)
    return Sequence(one_line(title) or "storyreel", Clock(rate, drop_frame), edits)


def remapped(path: PurePath, remap: Remap) -> PurePath:
    if not remap or not path.is_relative_to(remap[0]):
        return path
    root = PureWindowsPath(f"{remap[1]}\\") if re.match(r"[A-Za-z]:|\\\\", remap[1]) else PurePosixPath(remap[1])
    if not (moved := root.joinpath(*path.relative_to(remap[0]).parts)).is_absolute():
        raise UsageError(f"the path to remap to must be absolute, such as /Volumes/Media or Z:\\Media, not {remap[1]}")
    return moved
