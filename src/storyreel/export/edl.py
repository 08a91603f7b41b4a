"""A CMX 3600 edit decision list. OpenTimelineIO's writer leaves out the sound, and marks all 29.97 as drop-frame."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import PurePath

from storyreel.core.errors import UsageError
from storyreel.export.edits import Edit, Sequence, Stretch, one_line
from storyreel.export.locations import file_url
from storyreel.export.timecode import Clock

TITLE_CHARACTERS = 70
MOST_EVENTS, REEL_LETTERS = 999, 8
BLACK = PurePath()


@dataclass(frozen=True)
class Event:
    path: PurePath
    channels: str
    clock: Clock
    stretch: Stretch
    rights: str = ""
    marker: str = ""


def edl_lines(sequence: Sequence) -> Iterator[str]:
    events = [event for edit in sequence.edits for event in with_remarks(edit)]
    if len(events) > MOST_EVENTS:
        raise UsageError(f"an EDL holds {MOST_EVENTS} events, and there are {len(events):,}; use .xml or .otio")
    yield f"TITLE: {sequence.title[:TITLE_CHARACTERS]}"
    yield (mode := counting_mode(sequence.clock))
    reels = reel_names([event.path for event in events if event.path != BLACK]) | {BLACK: "BL"}
    for number, event in enumerate(events, 1):
        yield ""
        if mode != counting_mode(event.clock):
            yield (mode := counting_mode(event.clock))
        used, placed = event.stretch.used, event.stretch.record
        source = [event.clock.label(frame) for frame in (used.start, used.stop)]
        record = [sequence.clock.label(sequence.first_frame + frame) for frame in (placed.start, placed.stop)]
        yield f"{number:03}  {reels[event.path]:8} {event.channels:5} C        {' '.join(source + record)}"
        if event.clock.rate != sequence.clock.rate:  # A list has one rate, so another is given as a speed.
            yield f"M2   {reels[event.path]:8}       {float(event.clock.rate):05.1f}                {source[0]}"
        if event.path != BLACK:
            yield f"* FROM CLIP NAME: {one_line(event.path.name)}"
            yield f"* FROM CLIP: {file_url(event.path)}"
        if event.rights:
            yield f"* RIGHTS: {event.rights}"
        if event.marker:
            yield f"* LOC: {record[0]} YELLOW  {event.marker}"


def with_remarks(edit: Edit) -> list[Event]:
    first, *others = [Event(BLACK, "V", edit.clock, edit.stretch)] if edit.is_empty else events_of(edit)
    return [replace(first, rights=one_line(edit.cut.rights), marker=edit.marker), *others]


def events_of(edit: Edit) -> Iterator[Event]:
    """One event, unless the sound is in files of its own or outlasts the picture. It names two channels at most."""
    count = sum(edit.sound_tracks_in(edit.path))
    if count and edit.picture == edit.stretch:
        yield Event(edit.path, "B" if count == 1 else "AA/V", edit.clock, edit.stretch)
        return
    if edit.picture:
        yield Event(edit.path, "V", edit.clock, edit.picture)
    channel = 1
    for file in edit.sound_files:
        channels = f"A{channel}" if channel > 1 else "A" if sum(file.tracks) == 1 else "AA"
        yield Event(file.path, channels, edit.clock, edit.stretch)
        channel += sum(file.tracks)


def counting_mode(clock: Clock) -> str:
    return "FCM: DROP FRAME" if clock.drop_frame else "FCM: NON-DROP FRAME"


def reel_names(paths: list[PurePath]) -> dict[PurePath, str]:
    """Short, and different for each file. BL, AX and the like have meanings of their own."""
    names: dict[PurePath, str] = {}
    for number, path in enumerate(dict.fromkeys(paths), 1):
        name = re.sub(r"[^A-Z0-9]", "", path.stem.upper())[:REEL_LETTERS]
        is_taken = name in ("", "BL", "BLACK", "BARS", "AX", "AUX", *names.values())
        names[path] = f"{name[: REEL_LETTERS - 4]}_{number:03}" if is_taken else name
    return names
