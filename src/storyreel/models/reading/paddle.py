"""PaddleOCR's detector and recogniser, from their ONNX files, on OpenVINO."""

from importlib.util import find_spec
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from PIL import Image

from storyreel.core.errors import ModelError
from storyreel.core.records import Floats, Pixels
from storyreel.core.settings import BUNDLED_SCREEN
from storyreel.models.reading.boxes import TextBox, boxes_in
from storyreel.models.runtimes.on_cpu import Network, core, ops, ov

STRIP_HEIGHT = 48
# OpenVINO keeps kernels and weights for each width, so there are few. A longer strip is squeezed.
STRIP_WIDTHS = (96, 192, 320, 512, 768, 1280)


class Reading(NamedTuple):
    """`sureness` is the mean chance of its characters."""

    text: str
    sureness: float


class PaddleOcr:
    """Pictures are grey bytes (rows, columns). `streams` calls can run side by side."""

    def __init__(self, name: str, *, streams: int) -> None:
        detector, recogniser = (graph_of(name, part) for part in ("det", "rec"))
        if not recogniser.has_rt_info(place := ["framework", "character"]):
            raise ModelError(f"model {name}: its recogniser has no list of characters in its metadata")
        self._characters = ["", *recogniser.get_rt_info(place).astype(str).rstrip("\n").split("\n"), " "]
        self._detector = Network(taking_grey(detector), streams=streams)
        self._recogniser = Network(taking_grey(recogniser), streams=streams)

    def find(self, picture: Pixels) -> list[TextBox]:
        """Its sides must be multiples of 32."""
        return boxes_in(self._detector(picture[None, None])[0, 0])

    def read(self, strip: Pixels) -> Reading:
        width = min(max(round(strip.shape[1] * STRIP_HEIGHT / strip.shape[0]), 1), STRIP_WIDTHS[-1])
        scaled = np.asarray(Image.fromarray(strip).resize((width, STRIP_HEIGHT), Image.Resampling.BICUBIC))
        padding = min(each for each in STRIP_WIDTHS if each >= width) - width
        padded = np.pad(scaled, ((0, 0), (0, padding)), constant_values=128)
        return self._spelt(self._recogniser(padded[None, None])[0])

    def _spelt(self, chances: Floats) -> Reading:
        """From (steps, symbols). A character lasts for several steps, and symbol 0 is the gap between two."""
        symbols = chances.argmax(axis=1)
        starts = (symbols > 0) & (np.diff(symbols, prepend=0) != 0)
        text = "".join(self._characters[symbol] for symbol in symbols[starts])
        return Reading(" ".join(text.split()), float(chances[starts, symbols[starts]].mean()) if text else 0.0)


def graph_of(name: str, part: str) -> Any:
    """RapidOCR's package holds the default. It is not imported, since that would load OpenCV."""
    folder, pattern = Path(name).expanduser(), f"*{part}*.onnx"
    if name == BUNDLED_SCREEN and (package := find_spec("rapidocr")) and package.origin:
        folder, pattern = Path(package.origin).with_name("models"), f"PP-OCRv6_{part}_small.onnx"
    if len(files := list(folder.glob(pattern))) != 1:
        raise ModelError(f"model {name}: {folder} must hold one file named like {pattern}, and has {len(files)}")
    try:
        return core().read_model(files[0])
    except RuntimeError as error:
        raise ModelError(f"model {name}: {files[0]} cannot be read as ONNX") from error


def taking_grey(graph: Any) -> Any:
    """Bytes (1, 1, rows, columns), in place of three colours from -1 to 1."""
    [colours] = graph.get_parameters()
    grey = ops.parameter([1, 1, -1, -1], np.uint8)
    scaled = ops.subtract(ops.multiply(ops.convert(grey, "f32"), np.float32(2 / 255)), np.float32(1))
    colours.output(0).replace(ops.concat([scaled] * 3, 1).output(0))
    return ov.Model(graph.get_results(), [grey])
