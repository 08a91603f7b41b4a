"""Notices frames that a demuxer has stepped over without an error."""

from collections import defaultdict, deque
from dataclasses import dataclass, field
from typing import Any

import av
from av.container import InputContainer

from storyreel.media.container import format_of

# These lay their packets end to end, so bytes between two were skipped. MPEG's streams are padded and interleaved.
TIGHT, MPEG = ("matroska", "flv"), ("mpegts", "mpeg")
SKIPPED_BYTES = 1024
BLANK = bytes(2 * 188)
LONGEST_LOOK_BYTES = 2**22
# A demuxer holds packets back, so the signs of one loss are spread over a few.
RECENT_PACKETS = 8
USUAL_FRAME_SECONDS = 0.04
# Less than a frame, since timestamps are rounded.
LEAST_GAP_FRAMES = 0.75


@dataclass
class Progress:
    """Of one stream. It stays `suspect` for that many more packets."""

    time: float | None = None
    suspect: int = 0
    positions: deque[int] = field(default_factory=lambda: deque(maxlen=RECENT_PACKETS))


class LossWatch:
    """A gap in time alone is a variable frame rate. It is a loss only where the bytes around it are amiss too."""

    def __init__(self, container: InputContainer) -> None:
        self._path, self._format = container.name.removeprefix("file:"), format_of(container)
        self._streams = defaultdict[int, Progress](Progress)
        self._read_to_time = 0.0
        self._read_to_byte = self._checked_to_byte = 0

    def shows_loss(self, packet: av.Packet[Any], time: float, length: float) -> bool:
        stream = self._streams[packet.stream_index]
        if packet.pos is not None:
            if self._format in TIGHT and packet.pos - self._read_to_byte > SKIPPED_BYTES:
                for each in self._streams.values():
                    each.suspect = 1
            self._read_to_byte = packet.pos + packet.size
            stream.positions.append(packet.pos)
        if packet.is_corrupt:  # A transport stream numbers its packets, though the count also breaks at a clean splice.
            stream.suspect = RECENT_PACKETS
        # In a tight format the skipped bytes may be an index, so the time has to be missing from every stream.
        due = time - LEAST_GAP_FRAMES * (length or USUAL_FRAME_SECONDS)
        has_gap = stream.time is not None and due > (self._read_to_time if self._format in TIGHT else stream.time)
        is_lost = has_gap and (stream.suspect > 0 or (self._format in MPEG and self._is_blanked(stream.positions)))
        stream.time, stream.suspect = max(stream.time or 0, time + length), max(stream.suspect - 1, 0)
        self._read_to_time = max(self._read_to_time, stream.time)
        return is_lost

    def _is_blanked(self, positions: deque[int]) -> bool:
        """What could not be read from a disc or a card is left as zeros, and the packets' count may come out right."""
        end = max(positions, default=0)
        start = max(min(positions, default=0), self._checked_to_byte, end - LONGEST_LOOK_BYTES)
        self._checked_to_byte = max(self._checked_to_byte, end)
        with open(self._path, "rb") as file:
            file.seek(start)
            return BLANK in file.read(max(end - start, 0))
