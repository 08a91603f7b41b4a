"""Turns decoded frames into what a viewer sees: upright, in display shape, without bars, in 8-bit colours."""

import io
import math
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import av
import numpy as np
from av.filter import Graph
from av.video.reformatter import VideoReformatter
from numpy.typing import NDArray
from PIL import Image

from storyreel.core.records import Pixels
from storyreel.indexer.bars import Bars
from storyreel.indexer.glances import GLANCE_HEIGHT, GLANCE_WIDTH, WHOLE, Box, Glance
from storyreel.media.alpha import Backdrop
from storyreel.media.appearance import HLG, PQ, orientation, tone_map
from storyreel.media.pictures import graph_for, shape_of

WORKING_SIDE = 640
THUMBNAIL_SIDE = 400
READABLE_SIDE = 1280


@dataclass(frozen=True)
class Still:
    """A reduced frame. Few are ever chosen, so the costly steps wait for `image`."""

    pixels: NDArray[Any]
    transfer: int
    aspect: float
    mirrored: bool
    quarter_turns: int

    @cached_property
    def sharpness(self) -> float:
        green: NDArray[Any] = self.pixels[::2, ::2, 1].astype(np.int16 if self.pixels.dtype == np.uint8 else np.int32)
        return float(
            np.abs(
                4 * green[1:-1, 1:-1] - green[:-2, 1:-1] - green[2:, 1:-1] - green[1:-1, :-2] - green[1:-1, 2:]
            ).sum()
        )

    @cached_property
    def image(self) -> Image.Image:
        """Upright, but with the stored pixels' shape."""
        pixels = tone_map(self.pixels, self.transfer) if self.transfer in (PQ, HLG) else self.pixels
        return Image.fromarray(np.rot90(pixels[::-1] if self.mirrored else pixels, self.quarter_turns))

    def thumbnail(self) -> bytes:
        longest = min(THUMBNAIL_SIDE, max(*self.image.size, round(self.pixels.shape[0] * self.aspect)))
        aspect = 1 / self.aspect if self.quarter_turns % 2 else self.aspect
        size = max(round(longest * min(aspect, 1)), 1), max(round(longest / max(aspect, 1)), 1)
        file = io.BytesIO()
        self.image.resize(size, Image.Resampling.HAMMING).save(file, "JPEG", quality=80)
        return file.getvalue()


class FrameReader:
    """Scales one stream's frames. Each size has its own scaler, because setting one up costs more than using it."""

    def __init__(self, pixel_aspect: float) -> None:
        self._pixel_aspect = pixel_aspect
        self._thinner, self._glancer, self._reducer = VideoReformatter(), VideoReformatter(), VideoReformatter()
        self._greyer = VideoReformatter()
        self._bars, self._backdrop = Bars(), Backdrop()
        self._glance_cropper, self._still_cropper = Cropper(), Cropper()
        self._is_transparent = False

    def glance(self, frame: av.VideoFrame, time: float) -> Glance:
        self._is_transparent = self._backdrop.shows_through(frame)
        if self._is_transparent:
            frame = self._backdrop.under(self._thinned(frame, "rgba"))
        self._bars.check(frame)
        pixels = self._tiny(frame)
        if self._bars.search(frame, time, pixels):
            pixels = self._tiny(frame)
        return Glance(time, pixels.astype(np.int16), self._bars.box)

    def still(self, whole: av.VideoFrame) -> Still:
        """Of the frame that was last glanced at."""
        frame = self._still_cropper.crop(whole, self._bars.visible_box)
        scale = min(1, WORKING_SIDE / max(frame.width, frame.height))
        width, height = max(round(frame.width * scale), 1), max(round(frame.height * scale), 1)
        reduced = self._reducer.reformat(
            frame,
            width,
            frame.height if frame.interlaced_frame else height,
            "rgba" if self._is_transparent else "rgb48le" if frame.color_trc in (PQ, HLG) else "rgb24",
            src_color_range=frame.color_range,
            threads=1,
        )
        pixels = (self._backdrop.under(reduced) if self._is_transparent else reduced).to_ndarray()
        if frame.interlaced_frame:
            pixels = pixels[::2]  # One field is one instant, so nothing is combed.
        return Still(pixels, frame.color_trc, frame.width * self._pixel_aspect / frame.height, *orientation(whole))

    def grey(self, frame: av.VideoFrame) -> Pixels:
        """Of the frame that was last glanced at. The bars stay, since subtitles are often on them."""
        width = frame.width * self._pixel_aspect
        scale = min(1, READABLE_SIDE / max(width, frame.height))
        size = max(round(width * scale), 1), max(round(frame.height * scale), 1)
        mirrored, quarter_turns = orientation(frame)
        if self._is_transparent:
            frame = self._backdrop.under(frame.reformat(*size, "rgba", threads=1))
        pixels = self._greyer.reformat(frame, *size, "gray", src_color_range=frame.color_range, threads=1).to_ndarray()
        return np.ascontiguousarray(np.rot90(pixels[::-1] if mirrored else pixels, quarter_turns), np.uint8)

    def display_size(self, frame: av.VideoFrame) -> tuple[int, int]:
        width, height = round(frame.width * self._pixel_aspect), frame.height
        return (height, width) if orientation(frame).quarter_turns % 2 else (width, height)

    def _tiny(self, frame: av.VideoFrame) -> Pixels:
        frame = self._glance_cropper.crop(frame, self._bars.box)
        if frame.width > 2 * WORKING_SIDE - 1:  # Averaging every pixel of a large frame costs as much as decoding it.
            frame = self._thinned(frame)
        small = self._glancer.reformat(frame, GLANCE_WIDTH, GLANCE_HEIGHT, "rgb24", interpolation="AREA", threads=1)
        return small.to_ndarray()  # type: ignore[return-value]

    def _thinned(self, frame: av.VideoFrame, pixel_format: str | None = None) -> av.VideoFrame:
        size = 6 * GLANCE_WIDTH, 6 * GLANCE_HEIGHT
        return self._thinner.reformat(frame, *size, pixel_format, interpolation="POINT", threads=1)


class Cropper:
    """FFmpeg's filter copies no pixels, and knows every format."""

    def __init__(self) -> None:
        self._shape: tuple[Any, ...] = ()
        self._graph = Graph()

    def crop(self, frame: av.VideoFrame, box: Box) -> av.VideoFrame:
        if box == WHOLE:
            return frame
        if self._shape != (shape := (box, *shape_of(frame))):
            # Inwards to even numbers, as colour is stored for pairs of pixels.
            left, top = (2 * math.ceil(round(edge) / 2) for edge in (box.left * frame.width, box.top * frame.height))
            right, bottom = (2 * (round(edge) // 2) for edge in (box.right * frame.width, box.bottom * frame.height))
            place = f"{max(right - left, 1)}:{max(bottom - top, 1)}:{left}:{top}:exact=1"
            self._shape, self._graph = shape, graph_for(frame, [("crop", place)])
        self._graph.vpush(frame)
        return self._graph.vpull()
