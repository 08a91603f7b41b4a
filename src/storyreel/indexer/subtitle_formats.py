"""Reads a subtitle file. Text formats are told by their content, since files are often renamed."""

import io
import re
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

import av
import pysubs2
from pysubs2.exceptions import UnknownFPSError

from storyreel.core import limits
from storyreel.core.clock import parse_time
from storyreel.core.errors import InputError
from storyreel.core.records import Line
from storyreel.core.textfiles import read_bytes, read_text
from storyreel.indexer import broadcast_subtitles as broadcast
from storyreel.indexer.subtitles import embedded_cue, event_text

TIMING = re.compile(r"^[ \t]*((?:\d+:)?\d+:\d+(?:[.,]\d+)?)[ \t]*-+>[ \t]*((?:\d+:)?\d+:\d+(?:[.,]\d+)?).*$", re.M)
# YouTube's SBV, SubViewer, SAMI, Spruce STL, MPL2 and lyrics. None of them can refer to another file.
FFMPEG_FORMATS = "subviewer,subviewer1,sami,stl,mpl2,lrc"


@dataclass(frozen=True)
class Cues:
    """A file's cues, on its own clock.

    `pace` is the length of a second of its timecode, if it is timed so: 1.001 in NTSC without dropped frames.
    Times `in_frames` need the video's rate.
    """

    lines: list[Line]
    pace: float | None = None
    in_frames: bool = False


def read_cues(path: Path) -> Cues:
    try:
        data = read_bytes(path, limits.SIDECAR_BYTES)
        if broadcast.is_ebu_stl(data):
            return Cues(*broadcast.read_ebu_stl(data))
        cues = text_cues(io.StringIO(read_text(path, limits.SIDECAR_BYTES), newline=None).read())
    except InputError:
        raise
    except Exception as error:  # The parsers let through whatever a malformed field sets off.
        raise InputError(f"{path}: these subtitles are malformed: {error}") from error
    if cues is None:
        raise InputError(f"{path}: there are no timed lines in it, in any subtitle format that can be read")
    return cues


def text_cues(text: str) -> Cues | None:
    opening = text.lstrip()
    if broadcast.is_ttml(opening):
        return Cues(*broadcast.read_ttml(opening))
    if opening.startswith("Scenarist_SCC"):
        return Cues(*broadcast.read_scc(text))
    if TIMING.search(text) or opening.startswith("WEBVTT") or not opening:
        return Cues(timed_cues(text))
    if re.search(r"^[ \t]*Dialogue:", text, re.M) or opening.startswith("[Script Info]"):
        return Cues(events(text, "ssa" if "[v4 styles]" in text.lower() else "ass"))
    if re.match(r"\{\d+\}\{\d*\}", opening):
        try:
            return Cues(events(text, "microdvd"))
        except UnknownFPSError:
            return Cues(events(text, "microdvd", fps=1), in_frames=True)
    return Cues(lines) if (lines := demuxed_cues(opening)) else None


def events(text: str, form: str, fps: float | None = None) -> list[Line]:
    parsed = pysubs2.SSAFile.from_string(text, form, fps=fps)
    return [Line(event.start / 1000, event.end / 1000, event_text(event)) for event in parsed]


def demuxed_cues(text: str) -> list[Line]:
    form = "stl" if re.search(r"^\d\d(:\d\d){3} *,", text, re.M) else None  # FFmpeg is never sure of Spruce's.
    try:
        container = av.open(io.BytesIO(text.encode()), "r", form, options={"format_whitelist": FFMPEG_FORMATS})
    except av.FFmpegError:
        return []
    cues = []
    with container:
        for packet in container.demux(container.streams.subtitles[0]):
            if packet.pts is not None and packet.time_base:
                start, length = float(packet.pts * packet.time_base), float((packet.duration or 0) * packet.time_base)
                end = start + (length if length > 0 else broadcast.UNTIMED_SECONDS)
                with suppress(av.FFmpegError):  # As SAMI's decoder answers a cue that clears the screen.
                    cues += [embedded_cue(start, end, cue.ass) for cue in packet.decode() if cue.type == b"ass"]
    return cues


def timed_cues(text: str) -> list[Line]:
    """The cues of SRT or WebVTT. pysubs2 would take WebVTT's cue names and notes for speech."""
    _, *parts = TIMING.split(text)
    cues = []
    for at in range(0, len(parts), 3):
        start, end, body = parts[at : at + 3]
        if at + 3 < len(parts):  # What stands just above the next timing is that cue's number or name.
            body = re.sub(
                r"(\n[ \t]*\n.+|\n[ \t]*\d+[ \t]*)\n{1,3}\Z" if re.search(r"\d\s*\Z", body) else r"\n\n.+\n\Z", "", body
            )
        cues.append(Line(parse_time(start), parse_time(end), re.split(r"\n\n(?:NOTE|STYLE|REGION)\b", body)[0]))
    return cues
