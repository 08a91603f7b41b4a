"""The one pass over a file: shots, keyframes, sound and embedded subtitles, streamed out as they are found."""

import heapq
from collections.abc import Callable, Iterator
from contextlib import ExitStack
from dataclasses import replace
from itertools import count
from pathlib import Path
from typing import Any

import av
from av.container import InputContainer

from storyreel.core.clock import format_time
from storyreel.core.errors import InputError
from storyreel.core.records import Layout, Media
from storyreel.indexer.embedded import EmbeddedSubtitles
from storyreel.indexer.events import Decoded, DecodeRequest, Event, Reached, Sound
from storyreel.indexer.picture_reader import LARGE_PIXELS, PictureReader, check_duration
from storyreel.indexer.sound import SoundReader
from storyreel.media import container as header
from storyreel.media.layout import sound_tracks
from storyreel.media.timeline import Timeline

NVDEC_SECONDS = 10.0
HALF_COPIED_SHARE, MISSING_END_SECONDS = 0.95, 1.0


class Part:
    """A video's file, or one that holds its sound. `tracks` maps a sound stream to its number among the video's."""

    def __init__(self, container: InputContainer, numbers: Iterator[int]) -> None:
        self.container, self.timeline = container, Timeline(container)
        self.stated = header.stated_duration(container)
        self.tracks = {stream.index: next(numbers) for stream in header.sound_streams(container)}
        self.started: set[int] = set()
        check_duration(self.stated or 0)

    def packets(self) -> Iterator[tuple[Part, av.Packet[Any]]]:
        for packet in self.timeline.packets():
            check_duration(self.timeline.now)
            yield self, packet

    def frames(self, packet: av.Packet[Any], decoder: Any) -> list[Any]:
        """A recording starts in the middle of a group of pictures as a rule, so errors count from the first frame."""
        try:
            frames = decoder.decode(packet)
            damaged = any(frame.is_corrupt for frame in frames)
        except av.FFmpegError:
            frames, damaged = [], True
        if damaged and packet.stream_index in self.started:
            self.timeline.mark_damage()
        if frames:
            self.started.add(packet.stream_index)
        return frames

    def damage(self, duration: float) -> str:
        return "; ".join(filter(None, (self.timeline.damage(), shortfall(duration, self.stated))))


class Decoding:
    """`files` keeps open what it reads."""

    def __init__(self, request: DecodeRequest, emit: Callable[[Event], None], files: ExitStack) -> None:
        self._request, self._emit = request, emit
        self._sound_files: dict[str, Part] = {}
        self._sound_faults: dict[str, str] = {}
        nvdec, numbers = request.nvdec and repays_nvdec(request.path), count()
        self._main = Part(files.enter_context(header.open_media(request.path, nvdec=nvdec)), numbers)
        for path in request.sound_files:
            try:
                self._sound_files[path] = Part(files.enter_context(header.open_media(path)), numbers)
            except InputError as error:
                self._sound_faults[path] = str(error)
        self._track_count, self._video = next(numbers), header.picture_stream(self._main.container)
        if not self._video and not self._track_count:
            raise InputError("it holds no picture and no sound")
        is_watched = request.picture_side or request.frames
        self._pictures = PictureReader(self._video, request, emit) if self._video and is_watched else None
        self._subtitles = EmbeddedSubtitles(self._main.container, is_wanted=request.subtitles)
        self._sound = SoundReader(self._track_count, lambda window: emit(Sound(window)))

    @property
    def _is_listening(self) -> bool:
        """Captions in the picture show themselves before the first window of sound has been sent."""
        return self._request.listen and self._track_count > 0 and not self._subtitles

    def read(self) -> None:
        main, pictures = self._main, self._pictures
        for part, packet in self._packets():
            index = packet.stream_index
            if index in part.tracks:
                # Without a picture, decoding the sound is the only way to tell whether the file is whole.
                for frame in part.frames(packet, packet.stream) if self._is_listening or not self._video else ():
                    if self._is_listening:
                        self._sound.push(part.tracks[index], frame)
            elif part is main and pictures and index == pictures.index:
                for frame in part.frames(packet, pictures.decoder):
                    self._subtitles.watch(frame, pictures.push(frame, packet))
            elif part is main and index in self._subtitles.tracks:
                self._subtitles.tracks[index].push(packet)

    def finish(self) -> Decoded:
        main, pictures = self._main, self._pictures
        duration = round(max(main.timeline.end, pictures.end if pictures else 0), 6)
        self._check_usable(duration)
        if self._is_listening:
            self._sound.finish()
        if pictures:
            pictures.finish(duration)
        lines, notices = self._subtitles.finish(duration)
        channels = sound_tracks(part.container for part in (main, *self._sound_files.values()))
        media = Media(
            duration,
            *(pictures.size if pictures else (0, 0)),
            frame_rate=str(pictures.rate) if pictures else "",
            timecode=header.source_timecode(main.container),
            damage=self._damage(duration),
            lines=lines,
            tags=header.container_tags(main.container, pictures.camera_time if pictures else ""),
            picture_start=round(pictures.start, 6) if pictures else 0.0,
            sound_channels=sum(channels),
            clock_jumps=main.timeline.has_jumped,
            layout=replace(pictures.layout if pictures else Layout(), sound_tracks=channels),
            notices=notices,
        )
        shots, keyframes = (pictures.picker.shots, pictures.picker.keyframes) if pictures else ([], [])
        return Decoded(media, shots, keyframes, has_listened=self._is_listening and not lines)

    def _packets(self) -> Iterator[tuple[Part, av.Packet[Any]]]:
        """Those of all the files in order of time, with news of how far they have come."""
        timeline, length = self._main.timeline, (self._main.container.duration or 0) / av.time_base
        streams = [part.packets() for part in (self._main, *self._sound_files.values())]
        reported = 0.0
        for number, item in enumerate(heapq.merge(*streams, key=lambda item: item[0].timeline.now)):
            if timeline.end > reported + 2 or number % 256 == 0:
                reported = timeline.end
                self._emit(Reached(min(reported / length, 1) if length > 0 else 0))
            yield item

    def _check_usable(self, duration: float) -> None:
        main = self._main
        if (missing := shortfall(duration, main.stated)) and duration < HALF_COPIED_SHARE * (main.stated or 0):
            raise InputError(f"{missing}; is it only half copied?")
        has_started = any(part.started for part in (main, *self._sound_files.values()))
        is_subtitles_only = self._video and not self._pictures and not self._request.listen
        if not (has_started or is_subtitles_only) or (self._pictures and self._pictures.index not in main.started):
            raise InputError(
                "none of its frames can be decoded; it is damaged, encrypted or only refers to other files"
            )

    def _damage(self, duration: float) -> str:
        faults = self._sound_faults | {path: part.damage(part.timeline.end) for path, part in self._sound_files.items()}
        named = [f"its sound in {Path(path).name}: {fault}" for path, fault in faults.items() if fault]
        return "; ".join(filter(None, (self._main.damage(duration), *named)))


def decode(request: DecodeRequest, emit: Callable[[Event], None]) -> Decoded:
    """Raises InputError if nothing in the file can be used."""
    with ExitStack() as files:
        decoding = Decoding(request, emit, files)
        decoding.read()
        return decoding.finish()


def repays_nvdec(path: str) -> bool:
    """Setting the GPU's decoder up takes longer than a core needs for a small or short video."""
    with header.open_media(path) as container:
        video, seconds = header.picture_stream(container), (container.duration or 0) / av.time_base
        return bool(video and header.pixels_in(video) >= LARGE_PIXELS and seconds > NVDEC_SECONDS)


def shortfall(duration: float, stated: float | None) -> str:
    if not stated or stated - duration < min(MISSING_END_SECONDS, max(stated / 4, 0.25)):
        return ""
    return f"it ends at {format_time(duration)}, but its header says {format_time(stated)}"
