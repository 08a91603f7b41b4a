"""A CMX 3600 edit decision list. OpenTimelineIO's writer leaves out the sound, and marks all 29.97 as drop-frame."""

import re
from collections.abc import Iterator
from pathlib import PurePath

from storyreel.errors import UsageError
from storyreel.export.edits import Sequence
from storyreel.export.timecode import Clock

MOST_EVENTS, REEL_LETTERS = 999, 8


def edl_lines(sequence: Sequence) -> Iterator[str]:
    if len(sequence.edits) > MOST_EVENTS:
        raise UsageError(f"an EDL holds {MOST_EVENTS} events, and there are {len(sequence.edits):,}; use .xml or .otio")
    yield f"TITLE: {sequence.title[:70]}"
    yield (mode := counting_mode(sequence.clock))
    reels = reel_names([edit.path for edit in sequence.edits])
    for number, edit in enumerate(sequence.edits, 1):
        yield ""
        if mode != counting_mode(edit.clock):
            yield (mode := counting_mode(edit.clock))
        sound = "" if not edit.media.sound_channels else "A" if edit.media.sound_channels == 1 else "AA"
        channels = {"": "V", "A": "B", "AA": "AA/V"}[sound] if edit.media.width else sound
        source = [edit.clock.label(frame) for frame in (edit.used.start, edit.used.stop)]
        record = [sequence.clock.label(sequence.first_frame + frame) for frame in (edit.record.start, edit.record.stop)]
        yield f"{number:03}  {reels[edit.path]:8} {channels:5} C        {' '.join(source + record)}"
        if edit.clock.rate != sequence.clock.rate:  # A list has one rate, so another is given as a speed.
            yield f"M2   {reels[edit.path]:8}       {float(edit.clock.rate):05.1f}                {source[0]}"
        yield f"* FROM CLIP NAME: {edit.name}"
        yield f"* FROM CLIP: {edit.path.as_uri()}"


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
