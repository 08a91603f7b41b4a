"""Takes a picture stream's frames through shot detection and the choice of keyframes."""

import math
from collections.abc import Callable
from typing import Any

import av

from storyreel.core import limits
from storyreel.core.errors import InputError
from storyreel.core.records import FRAME_SECONDS, Frame, Layout
from storyreel.indexer.events import DecodeRequest, Event, Picture
from storyreel.indexer.glances import Glance
from storyreel.indexer.keyframes import CANDIDATE_SECONDS, KeyframePicker
from storyreel.indexer.shots import ShotDetector
from storyreel.indexer.stills import FrameReader, Still
from storyreel.media import container as header
from storyreel.media.images import square
from storyreel.media.layout import picture_layout, seconds_shown
from storyreel.media.recording_date import avchd_time, dv_time

LARGE_PIXELS = 1280 * 720
CAMERA_TIME_SECONDS = 5.0  # A tape may start with frames that have no date.


class PictureReader:
    def __init__(self, stream: av.VideoStream, request: DecodeRequest, emit: Callable[[Event], None]) -> None:
        self.size = (0, 0)
        self.start = self.end = 0.0
        self.rate = header.frame_rate(stream)
        self.layout, self.camera_time = Layout(), ""
        self._is_dv = stream.codec_context.name == "dvvideo"
        self._frames = FrameReader(float(stream.sample_aspect_ratio or 1))
        self._detector = ShotDetector()
        self.picker = KeyframePicker(self._detector, self._send)
        self._side, self._emit = request.picture_side, emit
        self._on_screen: tuple[av.VideoFrame, Glance] | None = None
        self._first: av.VideoFrame | None = None
        self._candidate_due = 0.0
        self._frame_due = FRAME_SECONDS / 2 if request.frames else math.inf
        self.index = stream.index
        check_size(stream.codec_context.width, stream.codec_context.height)
        self.decoder = decoder = header.picture_decoder(stream)
        is_large = header.pixels_in(stream) >= LARGE_PIXELS
        # Reducing a large picture hides its block edges, so only frames that others are built on need smoothing.
        unsmoothed = "noref" if is_large else "default"
        decoder.options = {"max_pixels": str(limits.PICTURE_PIXELS), "skip_loop_filter": unsmoothed}
        decoder.thread_type = "AUTO"
        # Frame threads cost up to half as much again in processor time, which only large pictures repay.
        decoder.thread_count = request.threads if is_large else 1

    def push(self, frame: av.VideoFrame, packet: av.Packet[Any]) -> float:
        """Returns the time at which the frame is shown."""
        time = self.end if frame.time is None else max(frame.time, 0.0)
        check_duration(time)
        if self._on_screen:
            time = max(time, self._on_screen[1].time + 1e-3)
            self._show(self._on_screen[0], until=time)
            # What is on screen when a candidate falls due is one, however long ago it came.
            if time > self._candidate_due:
                self._offer(*self._on_screen)
                self._candidate_due = max(self._candidate_due + CANDIDATE_SECONDS, time)
        else:
            self._first, self.size, self.start = frame, self._frames.display_size(frame), time
        if not self.camera_time and frame.key_frame and time - self.start < CAMERA_TIME_SECONDS:
            self.camera_time = dv_time(bytes(packet)) if self._is_dv else avchd_time(frame)
        self._on_screen = frame, self._frames.glance(frame, time)
        self._detector.push(self._on_screen[1])
        self.end = time + seconds_shown(frame, self.rate)
        return time

    def finish(self, end: float) -> None:
        if self._first and self._on_screen:
            self.layout = picture_layout(self._first, self.end)
            self._offer(*self._on_screen)
            self._show(self._on_screen[0], until=self.end)
            self._detector.finish(end)
            self.picker.finish(end)

    def _offer(self, frame: av.VideoFrame, glance: Glance) -> None:
        self.picker.offer(glance, self._frames.still(frame))

    def _show(self, frame: av.VideoFrame, until: float) -> None:
        """Of the times at which one frame stays on screen, the first and the last tell all."""
        if self._frame_due < until:
            steps, grey = math.ceil((until - self._frame_due) / FRAME_SECONDS), self._frames.grey(frame)
            for step in sorted({0, steps - 1}):
                self._emit(Frame(self._frame_due + step * FRAME_SECONDS, grey))
            self._frame_due += steps * FRAME_SECONDS

    def _send(self, still: Still) -> None:
        if self._side:
            self._emit(Picture(square(still.image, self._side), still.thumbnail()))


def check_size(width: int, height: int) -> None:
    if width * height > limits.PICTURE_PIXELS:
        raise InputError(f"its picture of {width}×{height} is over the limit of {limits.PICTURE_PIXELS:,} pixels")


def check_duration(seconds: float) -> None:
    if seconds > limits.DURATION_SECONDS:
        raise InputError(f"it is longer than the limit of {limits.DURATION_SECONDS // 3600} hours")
