"""Turns decoded frames into pictures as a viewer sees them: upright, in display shape, in 8-bit colours."""

import io
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import av
import numpy as np
from av.video.reformatter import VideoReformatter
from numpy.typing import NDArray
from PIL import Image

from storyreel.indexer.shots import GLANCE_HEIGHT, GLANCE_WIDTH
from storyreel.media.appearance import HLG, PQ, orientation, tone_map
from storyreel.records import Pixels

WORKING_SIDE = 640
THUMBNAIL_SIDE = 400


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
        green = self.pixels[::2, ::2, 1].astype(np.float32)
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

    def glance(self, frame: av.VideoFrame) -> Pixels:
        if frame.width > 2 * WORKING_SIDE - 1:  # Averaging every pixel of a large frame costs as much as decoding it.
            frame = self._thinner.reformat(frame, 6 * GLANCE_WIDTH, 6 * GLANCE_HEIGHT, interpolation="POINT", threads=1)
        small = self._glancer.reformat(frame, GLANCE_WIDTH, GLANCE_HEIGHT, "rgb24", interpolation="AREA", threads=1)
        return small.to_ndarray()  # type: ignore[return-value]

    def still(self, frame: av.VideoFrame) -> Still:
        scale = min(1, WORKING_SIDE / max(frame.width, frame.height))
        width, height = max(round(frame.width * scale), 1), max(round(frame.height * scale), 1)
        pixels = self._reducer.reformat(
            frame,
            width,
            frame.height if frame.interlaced_frame else height,
            "rgb48le" if frame.color_trc in (PQ, HLG) else "rgb24",
            src_color_range=frame.color_range,
            threads=1,
        ).to_ndarray()
        if frame.interlaced_frame:
            pixels = pixels[::2]  # One field is one instant, so nothing is combed.
        return Still(pixels, frame.color_trc, frame.width * self._pixel_aspect / frame.height, *orientation(frame))

    def display_size(self, frame: av.VideoFrame) -> tuple[int, int]:
        width, height = round(frame.width * self._pixel_aspect), frame.height
        return (height, width) if orientation(frame)[1] % 2 else (width, height)
