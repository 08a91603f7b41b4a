"""Reads a file from a given time, on the same clock as the indexer."""

import math
from collections import deque
from collections.abc import Callable, Generator, Iterator, Sequence
from contextlib import contextmanager, suppress
from itertools import chain
from pathlib import Path
from typing import Any

import av
from av.container import InputContainer
from av.stream import Discard

from storyreel.core.errors import InputError
from storyreel.core.records import Source
from storyreel.media.container import open_media, picture_decoder
from storyreel.media.timeline import Timeline

# Some formats seek to a byte rather than a keyframe, and land late. Each try starts this much earlier.
LEADS_SECONDS = (0, 2, 12, 60, math.inf)
LONGEST_GROUP_PACKETS = 5000
# These give packets no true presentation time.
UNORDERED = ("avi", "asf")


def frames_from(
    source: Source, choose: Callable[[InputContainer], Sequence[Any]], time: float
) -> Generator[tuple[Any, Any]]:
    """Streams and their frames, from the frame that is current at `time`, or from a little before."""
    source.require_online()
    with blamed_on(source.path):
        for lead in LEADS_SECONDS:
            with open_media(str(source.path)) as container:
                if not (streams := choose(container)):
                    return
                from_start = source.media.clock_jumps or time - lead <= 0
                if not from_start and not seek(container, streams, time - lead):
                    continue
                packets = placed_packets(container, streams)
                group, is_decodable = group_at(packets, time)
                if is_decodable or from_start:
                    may_skip = container.format.name not in UNORDERED and streams[0].type == "video"
                    yield from decoded(chain(group, packets), shown_at(group, time) if may_skip else None)
                    return


@contextmanager
def blamed_on(path: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}") from error
    except InputError as error:
        raise InputError(f"{path}: {error}") from error


def seek(container: InputContainer, streams: Sequence[Any], time: float) -> bool:
    with suppress(av.FFmpegError):
        container.seek(round(time * av.time_base) + (container.start_time or 0))
        for stream in container.streams:
            if stream.index not in [each.index for each in streams]:
                stream.discard = Discard.all
        return True
    return False


def placed_packets(container: InputContainer, streams: Sequence[Any]) -> Iterator[av.Packet[Any]]:
    timeline, wanted = Timeline(container), {stream.index for stream in streams}
    for packet in timeline.packets():
        if packet.stream_index in wanted:
            yield packet


def group_at(packets: Iterator[av.Packet[Any]], time: float) -> tuple[list[av.Packet[Any]], bool]:
    """Reads past `time`. Gives the packets since the last keyframe before it, and whether there was one."""
    group, has_key = deque[Any](maxlen=LONGEST_GROUP_PACKETS), False
    for packet in packets:
        shown, due = (packet.dts, packet.dts) if packet.pts is None else (packet.pts, packet.dts or packet.pts)
        if shown is not None and packet.is_keyframe and shown * packet.time_base <= time:
            group.clear()
            has_key = True
        group.append(packet)
        if due is None or due * packet.time_base > time:
            break
    return list(group), has_key


def shown_at(group: list[av.Packet[Any]], time: float) -> int | None:
    return max((each.pts for each in group if each.pts is not None and each.pts * each.time_base <= time), default=None)


def decoded(packets: Iterator[Any], first_pts: int | None) -> Iterator[tuple[Any, Any]]:
    """Before `first_pts`, frames that no other depends on are not decoded at all."""
    decoders: dict[int, Any] = {}
    for packet in packets:
        stream = packet.stream
        if stream.index not in decoders:
            decoders[stream.index] = picture_decoder(stream) if stream.type == "video" else stream.codec_context
        decoder = decoders[stream.index]
        if first_pts is not None:
            is_early = packet.pts is not None and packet.pts < first_pts
            decoder.skip_frame = "NONREF" if is_early else "DEFAULT"
        try:
            frames = decoder.decode(packet)
        except av.FFmpegError:  # The indexer has already said where the file is damaged.
            continue
        yield from ((stream, frame) for frame in frames)
