"""One clock for all of a file's streams, and a record of where the file is damaged."""

from collections.abc import Iterator
from typing import Any

import av
from av.container import InputContainer

from storyreel.core.clock import format_time
from storyreel.media.losses import LossWatch

MAX_STEP_BACK_SECONDS, MAX_STEP_FORWARD_SECONDS = 1.0, 10.0
PLACES_NAMED = 5
SAME_DAMAGE_SECONDS, RAGGED_END_SECONDS = 2, 0.25
MAX_READ_ERRORS = 100
TS_DISCONT = 0x0200  # AVFMT_TS_DISCONT: the format allows its clock to jump.


class Timeline:
    """Rewrites packets' timestamps to count from the start of playback.

    Broadcast streams restart their clock at splices. Players carry straight on there, and so does this.
    """

    def __init__(self, container: InputContainer) -> None:
        self._container = container
        self.end = 0.0
        self.now = 0.0
        self.has_jumped = False
        self._may_jump = bool(container.format.flags & TS_DISCONT)
        self._newest_shift = -(container.start_time or 0) / av.time_base
        self._shifts: dict[int, float] = {}
        self._expected: dict[int, float] = {}
        self._damaged: list[float] = []
        self._losses = LossWatch(container)

    def packets(self) -> Iterator[av.Packet[Any]]:
        """Every packet that can be read, placed on the timeline. Reading goes on past damage."""
        for _ in range(MAX_READ_ERRORS):
            try:
                for packet in self._container.demux():
                    self._place(packet)
                    yield packet
                return
            except av.FFmpegError as error:
                if isinstance(error, OSError):  # A share that drops out is not damage, and is worth another try.
                    raise
                self.mark_damage()

    def _place(self, packet: av.Packet[Any]) -> None:
        stamp = packet.dts if packet.dts is not None else packet.pts
        if stamp is None or not packet.time_base:
            return
        tick, stream = float(packet.time_base), packet.stream_index
        length = (packet.duration or 0) * tick
        shift = self._shifts.setdefault(stream, self._newest_shift)
        if self._may_jump:
            if self._container.streams[stream].type not in ("video", "audio"):
                return
            expected = self._expected.get(stream)
            if expected is not None and not follows(stamp * tick + shift, expected):
                # The first stream to jump sets the shift and the others adopt it, which keeps them in step.
                if not follows(stamp * tick + self._newest_shift, expected):
                    self._newest_shift = expected - stamp * tick
                shift = self._shifts[stream] = self._newest_shift
                self.has_jumped = True
            self._expected[stream] = stamp * tick + shift + length
        ticks = round(shift / tick)
        if packet.pts is not None:
            packet.pts += ticks
        if packet.dts is not None:
            packet.dts += ticks
        if self._losses.shows_loss(packet, (stamp + ticks) * tick, length):
            self.mark_damage()
        self.now = max((stamp + ticks if packet.pts is None else packet.pts) * tick, 0.0)
        if not packet.is_discard:  # An edit list may end playback before the last packet.
            self.end = max(self.end, self.now + length)

    def mark_damage(self) -> None:
        if not self._damaged or self.now > self._damaged[-1] + SAME_DAMAGE_SECONDS:
            self._damaged.append(self.now)

    def damage(self) -> str:
        """A recording stops in the middle of a frame as a rule, so the very end does not count."""
        places = [format_time(time) for time in self._damaged if time < self.end - RAGGED_END_SECONDS]
        more = f" and {len(places) - PLACES_NAMED} more places" if len(places) > PLACES_NAMED else ""
        return f"damaged near {', '.join(places[:PLACES_NAMED])}{more}" if places else ""


def follows(time: float, expected: float) -> bool:
    return -MAX_STEP_BACK_SECONDS <= time - expected <= MAX_STEP_FORWARD_SECONDS
