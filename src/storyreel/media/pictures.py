"""The pictures that a file shows at given times, made to fit another video: upright, in shape, and in its colours."""

import tempfile
from collections.abc import Generator, Iterable, Iterator
from contextlib import closing
from dataclasses import dataclass
from fractions import Fraction
from functools import cache
from itertools import chain
from pathlib import Path
from typing import Any, NamedTuple

import av
import numpy as np
from av.container import InputContainer
from av.filter import Graph
from av.video.reformatter import Colorspace, VideoReformatter

from storyreel.core.errors import InputError
from storyreel.core.records import Source
from storyreel.media.alpha import Backdrop
from storyreel.media.appearance import HLG, PQ, orientation, tone_map
from storyreel.media.container import picture_stream
from storyreel.media.seeking import frames_from

BT709, UNSPECIFIED, BT601 = 1, 2, 6  # Colour matrices, numbered as in ITU-T H.273.
LIMITED_RANGE = 1
TURNS: list[list[tuple[str, str]]] = [
    [],
    [("transpose", "cclock")],
    [("hflip", ""), ("vflip", "")],
    [("transpose", "clock")],
]
CUBE_SIDE = 33


class Timed(NamedTuple):
    time: float
    frame: av.VideoFrame


@dataclass(frozen=True)
class Canvas:
    """The size and rate of a video to be made."""

    width: int
    height: int
    rate: Fraction

    @classmethod
    def within(cls, width: int, height: int, rate: Fraction, longest: int, shortest: int) -> Canvas:
        """Of this shape, no larger than the bounds, and even as H.264 needs. Sound alone gets a small black picture."""
        width, height = (width, height) if width and height else (640, 360)
        scale = min(1, longest / max(width, height), shortest / min(width, height))
        return cls(even(width * scale), even(height * scale), rate)

    @property
    def matrix(self) -> int:
        return usual_matrix(self.width, self.height)

    def black(self) -> av.VideoFrame:
        planes = np.full((self.height * 3 // 2, self.width), 128, np.uint8)
        planes[: self.height] = 16
        return av.VideoFrame.from_ndarray(planes, "yuv420p")


def even(length: float) -> int:
    return max(2 * round(length / 2), 2)


def usual_matrix(width: int, height: int) -> int:
    """What players assume of a picture that does not say."""
    return BT709 if max(width, height) >= 1280 or min(width, height) > 576 else BT601


def pictures_at(source: Source, times: list[float], canvas: Canvas) -> Generator[av.VideoFrame]:
    """One for each time, and the same object where the picture has not changed."""
    if not source.media.width:
        yield from [canvas.black()] * len(times)
        return
    fitter = Fitter(canvas)

    def choose(container: InputContainer) -> list[av.VideoStream]:
        if not (stream := picture_stream(container)):
            return []
        stream.codec_context.thread_type = "AUTO"
        fitter.pixel_aspect = float(stream.sample_aspect_ratio or 1)
        return [stream]

    with closing(frames_from(source, choose, times[0])) as decoded:
        frames = progressive(timed(decoded, source))
        if not (coming := next(frames, None)):
            raise InputError(f"{source.path}: no picture can be decoded at {times[0]:.1f} s")
        shown, fitted = coming.frame, None
        for time in times:
            while coming and coming.time <= time:
                shown, fitted, coming = coming.frame, None, next(frames, None)
            yield (fitted := fitted or fitter.fit(shown))


def timed(decoded: Iterable[tuple[Any, av.VideoFrame]], source: Source) -> Iterator[Timed]:
    """A raw stream has no timestamps, and is always read from its start."""
    for count, (_, frame) in enumerate(decoded):
        yield Timed(float(count / Fraction(source.media.frame_rate)) if frame.time is None else frame.time, frame)


def progressive(frames: Iterator[Timed]) -> Iterator[Timed]:
    """The deinterlacer gives each frame back once it has seen the next."""
    graph, shape, held = None, None, None
    for time, frame in chain[tuple[float, Any]](frames, [(0.0, None)]):
        now = frame and (frame.interlaced_frame or graph is not None) and shape_of(frame)
        if graph and held is not None:
            graph.vpush(frame if now == shape else None)
            yield Timed(held, graph.vpull())
        if now != shape:
            graph, shape = graph_for(frame, [("bwdif", "mode=send_frame:deint=interlaced")]) if now else None, now
            if graph:
                graph.vpush(frame)
        held = time
        if frame and not graph:
            yield Timed(time, frame)


def shape_of(frame: av.VideoFrame) -> tuple[Any, ...]:
    return frame.width, frame.height, frame.format.name, frame.colorspace, frame.color_range, frame.color_trc


def graph_for(frame: av.VideoFrame, filters: list[tuple[str, str]]) -> Graph:
    graph = Graph()
    graph.threads = 1
    entry = graph.add(
        "buffer",
        f"video_size={frame.width}x{frame.height}:pix_fmt={frame.format.name}:time_base={frame.time_base or '1/25'}"
        f":colorspace={frame.colorspace}:range={frame.color_range}",
    )
    graph.link_nodes(entry, *(graph.add(name, options or None) for name, options in filters), graph.add("buffersink"))
    graph.configure()
    return graph


class Fitter:
    """Sets its filters up again whenever the source changes size or format."""

    def __init__(self, canvas: Canvas) -> None:
        self.pixel_aspect = 1.0
        self._canvas = canvas
        self._shape: tuple[Any, ...] = ()
        self._graph = Graph()
        self._backdrop, self._converter = Backdrop(), VideoReformatter()

    def fit(self, frame: av.VideoFrame) -> av.VideoFrame:
        is_transparent = self._backdrop.shows_through(frame)
        if self._shape != (shape := (is_transparent, *shape_of(frame))):
            with tempfile.TemporaryDirectory() as folder:
                filters = self._filters(frame, Path(folder), "rgba" if is_transparent else "yuv420p")
                self._shape, self._graph = shape, graph_for(frame, filters)
        self._graph.vpush(frame)
        fitted = self._graph.vpull()
        if not is_transparent:
            return fitted
        matrix = Colorspace.ITU709 if self._canvas.matrix == BT709 else Colorspace.ITU601
        laid = self._backdrop.under(fitted)
        return self._converter.reformat(laid, format="yuv420p", dst_colorspace=matrix, dst_color_range=LIMITED_RANGE)

    def _filters(self, frame: av.VideoFrame, folder: Path, pixel_format: str) -> list[tuple[str, str]]:
        canvas, (mirrored, turns) = self._canvas, orientation(frame)
        room_width, room_height = (canvas.height, canvas.width) if turns % 2 else (canvas.width, canvas.height)
        shown_width = frame.width * self.pixel_aspect
        scale = min(room_width / shown_width, room_height / frame.height)
        size = f"{min(even(shown_width * scale), room_width)}:{min(even(frame.height * scale), room_height)}"
        given = usual_matrix(frame.width, frame.height) if frame.colorspace == UNSPECIFIED else frame.colorspace
        reading = f"{size}:in_color_matrix={given}" if not frame.format.is_rgb else size
        is_rgba = pixel_format == "rgba"
        writing = "out_range=full" if is_rgba else f"out_color_matrix={canvas.matrix}:out_range=limited"
        filters = [("scale", f"{reading}:{writing}")]
        if frame.color_trc in (PQ, HLG):
            (cube := folder / "colours.cube").write_text(colour_cube(frame.color_trc))
            quoted = cube.as_posix().replace(":", r"\:")
            planes = "gbrap10le" if is_rgba else "gbrp10le"
            filters = [("scale", reading), ("format", planes), ("lut3d", quoted), ("scale", writing)]
        filters.append(("format", pixel_format))
        if mirrored:
            filters.append(("vflip", ""))
        return [*filters, *TURNS[turns], ("pad", f"{canvas.width}:{canvas.height}:-1:-1"), ("setsar", "1")]


@cache
def colour_cube(transfer: int) -> str:
    """The stills' tone mapping, as a table that FFmpeg applies at speed. Red changes fastest."""
    levels = np.linspace(0, 65535, CUBE_SIDE).round().astype(np.uint16)
    signal = np.stack(np.meshgrid(levels, levels, levels, indexing="ij")[::-1], axis=-1)
    rows = (tone_map(signal, transfer).reshape(-1, 3) / 255).round(4).tolist()
    return "\n".join([f"LUT_3D_SIZE {CUBE_SIDE}", *(f"{red} {green} {blue}" for red, green, blue in rows), ""])
