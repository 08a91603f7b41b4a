"""Renders cuts as one MP4, or as one each."""

import math
import struct
from collections.abc import Generator
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from dataclasses import dataclass, replace
from fractions import Fraction
from pathlib import Path
from typing import Any

import av
import numpy as np
from av.container import OutputContainer

from storyreel.core.clock import format_time
from storyreel.core.errors import InputError
from storyreel.core.records import Cut, Line, Media
from storyreel.export.cues import cues_of
from storyreel.export.edits import main_size, one_line
from storyreel.export.progress import Report, Tally
from storyreel.export.rates import frame_rate, main_rate
from storyreel.export.timecode import frame_range
from storyreel.media.container import open_media
from storyreel.media.encoding import add_streams, encode_picture
from storyreel.media.pictures import Canvas, pictures_at
from storyreel.media.sound import RATE, Sound, as_frame

QUALITY, SOUND_BITS = {"preset": "veryfast", "crf": "20"}, 192_000
LONGEST_SIDE, SHORTEST_SIDE = 1920, 1080
FRAMES_AT_ONCE = 16
MAKER = "Made by storyreel"
MILLISECOND = Fraction(1, 1000)
SUBTITLE_STYLE = (
    b"[Script Info]\nScriptType: v4.00+\nPlayResX: 384\nPlayResY: 288\n\n[V4+ Styles]\n"
    b"Format: Name, Fontname, Fontsize, PrimaryColour, Alignment\nStyle: Default,Arial,16,&Hffffff,2\n"
)


@dataclass(frozen=True)
class Piece:
    """A cut on the reel: its frames there, and for each of them the time of the source's frame to show."""

    cut: Cut
    start: float
    frames: range
    times: list[float]


def write_reel(title: str, cuts: list[Cut], file: Path, report: Report | None = None) -> None:
    """A reel of stills still needs a rate at which a cut can fall near its time."""
    rate = main_rate(cuts)
    rate = rate * math.ceil(24 / rate) if rate < 12 else rate / math.ceil(rate / 60)
    canvas = Canvas.within(*(main_size(cuts) or (0, 0)), rate, LONGEST_SIDE, SHORTEST_SIDE)
    render(title, cuts, canvas, file, Tally(cuts, report), level=True)


def write_clip(cut: Cut, file: Path, tally: Tally) -> None:
    """At its source's own size, rate and loudness."""
    media = cut.source.media
    canvas = Canvas.within(media.width, media.height, frame_rate(media), 8192, 4320)
    render(cut.moment.title, [cut], canvas, file, tally, level=False)


def is_our_video(file: Path) -> bool:
    try:
        with open_media(str(file)) as container:
            return container.metadata.get("comment") == MAKER
    except InputError, OSError:
        return False


def lay_out(cuts: list[Cut], rate: Fraction) -> list[Piece]:
    """Whatever the two rates, a piece starts on its cut's first frame and ends on its last."""
    pieces, position = [], 0
    for cut in cuts:
        own = frame_rate(cut.source.media)
        used, zero = frame_range(cut, own), cut.source.media.picture_start
        count = max(round(len(used) * rate / own), 1)
        numbers = np.floor(used.start + (np.arange(count) + 0.5) * len(used) / count)
        numbers[-1], numbers[0] = used.stop - 1, used.start
        times = (zero + (numbers + 0.5) / float(own)).tolist()
        pieces.append(Piece(cut, zero + float(used.start / own), range(position, position := position + count), times))
    return pieces


def render(title: str, cuts: list[Cut], canvas: Canvas, file: Path, tally: Tally, *, level: bool) -> None:
    pieces, rate = lay_out([as_slate(cut) if cut.gap else cut for cut in cuts], canvas.rate), canvas.rate

    def sample_at(frame: int) -> int:
        """Counted from the start of the reel, so that rounding never adds up."""
        return round(frame * RATE / rate)

    def open_piece(piece: Piece) -> tuple[av.VideoFrame, Generator[av.VideoFrame], Sound]:
        sound = Sound(piece.cut.source, piece.start, sample_at(piece.frames.stop) - sample_at(piece.frames.start))
        if level:
            sound.level()
        pictures = pictures_at(piece.cut.source, piece.times, canvas)
        if piece.cut.credit:
            pictures = credited(pictures, piece.cut.credit, canvas)
        return next(pictures), pictures, sound

    with (
        av.open(f"file:{file}", "w", "mp4", options={"movflags": "+faststart"}) as container,
        ThreadPoolExecutor(1) as ahead,
    ):
        container.metadata.update(title=one_line(title), comment=MAKER)
        if rights := "; ".join(dict.fromkeys(one_line(cut.rights) for cut in cuts if cut.rights)):
            container.metadata["copyright"] = rights
        container.set_chapters([chapter_of(piece, number, rate) for number, piece in enumerate(pieces)])
        video, audio = add_streams(container, canvas, QUALITY, SOUND_BITS)
        cues = subtitle_packets(container, [line for piece in pieces for line in lines_of(piece, rate)])[::-1]
        coming = ahead.submit(open_piece, pieces[0])
        for number, piece in enumerate(pieces, 1):
            first, pictures, sound = coming.result()
            if number < len(pieces):  # The next seek overlaps this piece's encoding.
                coming = ahead.submit(open_piece, pieces[number])
            origin = sample_at(piece.frames.start)
            with closing(pictures):
                for count, frame in enumerate(piece.frames):
                    container.mux(encode_picture(video, next(pictures) if count else first, frame, is_key=not count))
                    if count % FRAMES_AT_ONCE == 0:
                        part = sound.part(sample_at(frame) - origin, sample_at(frame + FRAMES_AT_ONCE) - origin)
                        container.mux(audio.encode(as_frame(part, sample_at(frame))))
                        tally.add(len(part) / RATE)
                    while cues and cues[-1].pts * MILLISECOND <= frame / rate:
                        container.mux(cues.pop())
        container.mux([*video.encode(), *audio.encode(), *cues[::-1]])


def as_slate(cut: Cut) -> Cut:
    """Black and silent for as long as the clip would last, and saying what is missing."""
    source = replace(cut.source, media=Media.blank(cut.source.media.duration), sound_files=())
    return replace(cut, source=source, lines=[], credit=one_line(cut.gap_mark))


def credited(pictures: Generator[av.VideoFrame], text: str, canvas: Canvas) -> Generator[av.VideoFrame]:
    from storyreel.export.credits import Credit  # It loads Typst, which most reels do not need.

    with closing(pictures):
        yield from map(Credit(text, canvas).over, pictures)


def chapter_of(piece: Piece, number: int, rate: Fraction) -> Any:
    moment, name = piece.cut.moment, one_line(piece.cut.source.path.name)
    title = one_line(moment.title)[:200]
    place = f"{title if name in (title, '') else f'{title} ({name})'} at {format_time(moment.start)}"
    text = one_line(" | ".join(filter(None, (place, piece.cut.rights, piece.cut.marker))))
    start, end = (round(frame / rate / MILLISECOND) for frame in (piece.frames.start, piece.frames.stop))
    return {"id": number, "start": start, "end": end, "time_base": MILLISECOND, "metadata": {"title": text}}


def lines_of(piece: Piece, rate: Fraction) -> list[Line]:
    """On the reel's clock. MP4 shows one cue at a time, so each ends where the next starts."""
    first, last = float(piece.frames.start / rate), float(piece.frames.stop / rate)
    cues = cues_of(piece.cut.lines)
    starts = [min(max(cue.start - piece.start + first, first), last) for cue in cues]
    moved = (
        Line(start, min(cue.end - piece.start + first, following), cue.text)
        for cue, start, following in zip(cues, starts, [*starts[1:], last], strict=False)
    )
    return [line for line in moved if line.end - line.start > 0.05]


def subtitle_packets(container: OutputContainer, lines: list[Line]) -> list[Any]:
    """A 3GPP text sample is its length and then plain UTF-8, so no text can be taken for markup."""
    if not lines:
        return []
    stream: Any = container.add_stream("mov_text")
    stream.codec_context.subtitle_header, stream.time_base = SUBTITLE_STYLE, MILLISECOND
    packets = []
    for line in lines:
        text = line.text[:2000].encode()
        packet: Any = av.Packet(struct.pack(">H", len(text)) + text)
        packet.stream, packet.time_base = stream, MILLISECOND
        packet.pts = packet.dts = round(1000 * line.start)
        packet.duration = round(1000 * line.end) - packet.pts
        packets.append(packet)
    return packets
