"""Cuts laid end to end in whole frames: what every timeline format and the cut list are written from."""

import math
import re
from dataclasses import dataclass
from fractions import Fraction
from pathlib import PurePath

from storyreel.core.records import Cut, Layout, Media
from storyreel.core.words import printable
from storyreel.export.lanes import Feed, Lane, SoundFile, feeds_of, sound_files
from storyreel.export.layouts import layout_of
from storyreel.export.locations import Remap, check_remap, remapped
from storyreel.export.rates import SUITE_RATES, editing_rate, main_rate, suite_rate
from storyreel.export.timecode import Clock, first_timecode, frame_range

# Sound that outlasts the picture by less is an encoder's padding, and would only put black between two clips.
TAIL_SECONDS = 1.0
# Matroska rounds a frame's time and its length to milliseconds.
ROUNDING_SECONDS = 0.002
WEAK = "matches poorly"


@dataclass(frozen=True)
class Stretch:
    """`used` are frames of the source's timecode, and `record` frames of the sequence from its start."""

    used: range
    record: range


@dataclass(frozen=True)
class Edit:
    """`whole` is the source, in frames of its timecode. The `picture` stops early where only the sound goes on."""

    cut: Cut
    path: PurePath
    clock: Clock
    whole: range
    stretch: Stretch
    picture: Stretch | None
    sound_files: list[SoundFile]

    @property
    def media(self) -> Media:
        return self.cut.source.media

    @property
    def layout(self) -> Layout:
        return layout_of(self.media)

    @property
    def feeds(self) -> list[Feed]:
        return list(feeds_of(self.sound_files))

    @property
    def is_empty(self) -> bool:
        """Its video has left the archive. One that is only offline stays in a timeline, to be relinked."""
        return not self.picture and not self.sound_files

    @property
    def marker(self) -> str:
        return one_line(self.cut.marker)

    @property
    def note(self) -> str:
        moment = self.cut.moment
        written = moment.on_screen and f"On screen: {moment.on_screen}"
        parts = moment.title, moment.words, written, moment.rights, WEAK * moment.weak
        return one_line(" | ".join(filter(None, parts)))

    def sound_tracks_in(self, path: PurePath) -> tuple[int, ...]:
        return next((file.tracks for file in self.sound_files if file.path == path), ())


@dataclass(frozen=True)
class Sequence:
    title: str
    clock: Clock
    edits: list[Edit]

    @property
    def first_frame(self) -> int:
        return self.clock.frame(hours=1, minutes=0, seconds=0, frames=0)

    @property
    def frames(self) -> int:
        return self.edits[-1].stretch.record.stop

    @property
    def size(self) -> tuple[int, int]:
        """Even, as codecs need it."""
        width, height = main_size([edit.cut for edit in self.edits]) or (1920, 1080)
        return width + width % 2, height + height % 2

    @property
    def lanes(self) -> list[Lane]:
        return sorted({feed.lane for edit in self.edits for feed in edit.feeds})


def one_line(text: str) -> str:
    """Also without the two characters that XML forbids and `printable` lets through."""
    return " ".join(re.sub("[\ufffe\uffff]", "", printable(text)).split())


def main_size(cuts: list[Cut]) -> tuple[int, int] | None:
    """The largest size of those that lie the way that most of the pictures do."""
    shown = [(cut.source.media, cut.moment.end - cut.moment.start) for cut in cuts if cut.source.media.width]
    is_upright = sum(seconds if media.height > media.width else -seconds for media, seconds in shown) > 0
    sizes = [(media.width, media.height) for media, _ in shown if (media.height > media.width) == is_upright]
    return max(sizes, key=math.prod, default=None)


def sequence_of(title: str, cuts: list[Cut], remap: Remap, *, as_list: bool = False) -> Sequence:
    """An edit decision list has one rate, and timecode only at the standard ones. So `as_list` takes the highest of
    those, at which all their frame numbers are valid, and counts any other source in its frames too.
    """
    check_remap(cuts, remap)
    own_rates = [editing_rate(cut.source.media) if cut.source.media.width else None for cut in cuts]
    rate = suite_rate(main_rate(cuts))
    if as_list:
        own_rates = [own if own in SUITE_RATES else None for own in own_rates]
        rate = max(filter(None, own_rates), default=rate)
    edits: list[Edit] = []
    for cut, own in zip(cuts, own_rates, strict=True):
        edits.append(edit_of(cut, own or rate, rate, edits[-1].stretch.record.stop if edits else 0, remap))
    drop_frame = rate.denominator > 1 and any(edit.clock == Clock(rate, True) for edit in edits)
    return Sequence(one_line(title) or "storyreel", Clock(rate, drop_frame), edits)


def edit_of(cut: Cut, own: Fraction, rate: Fraction, position: int, remap: Remap) -> Edit:
    """Of a source counted at `own`, placed at `position` in a sequence at `rate`. It lasts at least one frame there."""
    (clock, zero), ratio, wanted = first_timecode(cut.source.media, own), rate / own, frame_range(cut, own)
    count, pictured = frames_in(cut.source.media, own)
    count = max(count, math.ceil(1 / ratio))
    first = min(wanted.start, (math.floor(count * ratio) - 1) // ratio)

    def stretch_within(end: int) -> Stretch | None:
        """Suites refuse a clip that passes its source's end, whether they round its start to their frames or not."""
        used = range(zero + first, zero + min(max(wanted.stop, first + 1), end))
        room = min(math.floor((end - first) * ratio), math.floor(end * ratio) - round(first * ratio))
        length = min(max(round(len(used) * ratio), 1), room)
        return Stretch(used, range(position, position + length)) if length > 0 else None

    stretch = stretch_within(count)
    assert stretch
    picture = stretch_within(count if pictured is None else pictured)
    path, sound = remapped(cut.source.path, remap), sound_files(cut.source, remap)
    return Edit(cut, path, clock, range(zero, zero + count), stretch, picture, sound)


def frames_in(media: Media, rate: Fraction) -> tuple[int, int | None]:
    """The whole frames that a source lasts, and those of its picture if that ends sooner."""

    def until(end: float) -> int:
        return math.floor((end - media.picture_start + ROUNDING_SECONDS) * rate)

    layout = layout_of(media)
    if not media.width:
        return until(media.duration), 0
    if layout.sound_tracks and media.duration - layout.picture_end > TAIL_SECONDS:
        return until(media.duration), until(layout.picture_end)
    return until(min(layout.picture_end, media.duration)), None
