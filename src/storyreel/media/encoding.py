"""The H.264 and AAC streams of the videos that storyreel makes."""

from typing import Any

import av
from av.container import OutputContainer
from av.video.frame import PictureType

from storyreel.media.pictures import BT709, LIMITED_RANGE, Canvas
from storyreel.media.sound import RATE


def add_streams(
    container: OutputContainer, canvas: Canvas, quality: dict[str, str], sound_bits: int
) -> tuple[av.VideoStream, av.AudioStream]:
    video: Any = container.add_stream(
        "libx264", canvas.rate, quality, width=canvas.width, height=canvas.height, pix_fmt="yuv420p"
    )
    coder = video.codec_context
    coder.thread_type = "FRAME"
    coder.colorspace, coder.color_range = canvas.matrix, LIMITED_RANGE
    coder.color_primaries = coder.color_trc = BT709
    return video, container.add_stream("aac", RATE, {"aac_coder": "fast"}, layout="stereo", bit_rate=sound_bits)


def encode_picture(stream: av.VideoStream, frame: av.VideoFrame, number: int, *, is_key: bool) -> list[av.Packet[Any]]:
    """The type has to be set, or the encoder would copy the source's keyframes."""
    frame.pts, frame.time_base = number, 1 / stream.codec_context.framerate
    frame.pict_type = PictureType.I if is_key else PictureType.NONE
    return stream.encode(frame)
