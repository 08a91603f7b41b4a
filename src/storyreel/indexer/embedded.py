"""The subtitles inside a file: its text tracks, and the captions that American television carries in the picture."""

from fractions import Fraction
from typing import Any

import av
from av.container import InputContainer
from av.stream import Disposition, Stream
from av.subtitles.codeccontext import SubtitleCodecContext
from av.subtitles.subtitle import AssSubtitle

from storyreel.core.records import Line
from storyreel.indexer.subtitle_labels import is_partial
from storyreel.indexer.subtitles import clean_cues, embedded_cue, is_telemetry
from storyreel.media.container import readable, sound_streams

CAPTIONS = "cc_dec"  # FFmpeg's decoder for CEA-608.
ERASE_SCREEN = bytes.fromhex("fc942c")
TEXT = {"subrip", "srt", "ass", "ssa", "mov_text", "webvtt", "text", CAPTIONS}
PICTURES = {"dvdsub", "dvbsub", "pgssub", "xsub"}
# A track with less than this share of the fullest one's text translates only signs, whatever it is called.
SPARSE_SHARE = 0.2
DAMAGED_SHARE = 0.1
# Broadcasts have room for captions in every frame, so a file with none in its first seconds is spared the search.
CAPTION_SEARCH_SECONDS = 10.0


class TextTrack:
    def __init__(self, name: str, decoder: SubtitleCodecContext, rank: tuple[bool, bool]) -> None:
        self.name, self.rank = name, rank
        self.cues: list[Line] = []
        self.faults = 0
        self._decoder = decoder
        if decoder.name == CAPTIONS:
            decoder.options = {"data_field": "first"}  # The second is for another language.

    def push(self, packet: av.Packet[Any]) -> None:
        if packet.size:
            self._decode(packet)

    def push_codes(self, codes: bytes, time: float) -> None:
        packet = av.Packet(codes)
        packet.pts = round(time / self._decoder.pkt_timebase)
        self._decode(packet)

    def finish(self, end: float) -> None:
        if self._decoder.name == CAPTIONS:
            self.push_codes(ERASE_SCREEN, end)
            self._decode(av.Packet())

    def _decode(self, packet: av.Packet[Any]) -> None:
        try:
            shown = self._decoder.decode2(packet)
        except av.FFmpegError:
            self.faults += 1
            return
        if shown:
            # A caption is given out only when the next replaces it, so its time is not the packet's.
            start, end = (
                max(round(shown.pts / av.time_base + milliseconds / 1000, 3), 0)
                for milliseconds in (shown.start_display_time, shown.end_display_time)
            )
            self.cues += [embedded_cue(start, end, cue.ass) for cue in shown if isinstance(cue, AssSubtitle)]


class EmbeddedSubtitles:
    """Reads every track that may hold all the dialogue, because only their text shows which ones do."""

    def __init__(self, container: InputContainer, *, is_wanted: bool) -> None:
        self.tracks: dict[int, TextTrack] = {}
        self._in_picture: TextTrack | None = None
        self._unusable: dict[str, list[str]] = {}
        self._is_wanted = is_wanted
        if is_wanted:
            self._open_tracks(container)

    def __bool__(self) -> bool:
        return bool(self.tracks or self._in_picture)

    def watch(self, frame: av.VideoFrame, time: float) -> None:
        is_worth_a_look = self._in_picture or (self._is_wanted and time < CAPTION_SEARCH_SECONDS)
        if not is_worth_a_look or (data := frame.side_data.get("A53_CC")) is None:
            return
        if not self._in_picture:
            decoder: Any = av.CodecContext.create(CAPTIONS, "r")
            decoder.pkt_timebase = Fraction(1, 1000)
            self._in_picture = TextTrack("the captions in the picture", decoder, rank=(True, True))
        self._in_picture.push_codes(bytes(data), time)

    def finish(self, duration: float) -> tuple[tuple[Line, ...], tuple[str, ...]]:
        """The transcript, if any track is one, and notices."""
        usable = {}
        for track in filter(None, (*self.tracks.values(), self._in_picture)):
            track.finish(duration)
            lines = clean_cues(track.cues)
            if track.faults > DAMAGED_SHARE * len(track.cues):
                self._refuse(track.name, "the text is damaged, or is not UTF-8")
            elif lines and not is_telemetry(track.cues):
                usable[track] = lines
        lengths = {track: sum(len(line.text) for line in lines) for track, lines in usable.items()}
        full = [track for track, length in lengths.items() if length >= SPARSE_SHARE * max(lengths.values())]
        best = min(full, key=lambda track: track.rank, default=None)
        notices = [f"{', '.join(names)} cannot be used: {cause}" for cause, names in self._unusable.items()]
        if best and best.faults:
            notices.append(f"{best.name} is damaged, and {best.faults} of its lines cannot be read")
        return usable[best] if best else (), tuple(notices)

    def _open_tracks(self, container: InputContainer) -> None:
        spoken = next((stream.language for stream in sound_streams(container)), None)
        # MP4 files list TTML as data.
        streams = [stream for stream in container.streams if stream.type == "subtitle" or is_ttml(stream)]
        for number, stream in enumerate(streams, 1):
            name, decoder, flags = name_of(stream, number), stream.codec_context, stream.disposition
            if flags & (Disposition.forced | Disposition.comment) or is_partial(title_of(stream)):
                continue
            if isinstance(decoder, SubtitleCodecContext) and decoder.name in TEXT:
                rank = stream.language != spoken, not flags & Disposition.default
                self.tracks[stream.index] = TextTrack(name, decoder, rank)
            elif decoder and decoder.name in PICTURES:
                self._refuse(name, "the subtitles are pictures, not text")
            else:
                self._refuse(name, "the format, such as teletext or TTML, is not one that can be read")

    def _refuse(self, name: str, cause: str) -> None:
        self._unusable.setdefault(cause, []).append(name)


def is_ttml(stream: Stream) -> bool:
    return stream.type == "data" and stream.name == "ttml"


def title_of(stream: Stream) -> str:
    """QuickTime and MP4 have a name for a track, but most programs use its handler's."""
    tags = {name.lower(): value for name, value in stream.metadata.items()}
    return readable(" ".join(tags[name] for name in ("title", "name", "handler_name") if name in tags))


def name_of(stream: Stream, number: int) -> str:
    language = readable(stream.language or "und")
    return f"subtitle track {number}" + ("" if language == "und" else f" ({language})")
