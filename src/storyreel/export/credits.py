"""Burns a clip's source and date into the corner of its pictures."""

import av
import numpy as np
from PIL import Image

from storyreel.export.lettering import Label, draw_labels
from storyreel.media.pictures import Canvas, even

# Shares of the picture's shorter side. The margin keeps it inside what a television shows.
TEXT_SHARE, MARGIN_SHARE, SMALLEST_TEXT = 0.04, 0.05, 10
BLACK, WHITE, GREY = 16, 235, 128
SHOWING_THROUGH = 0.3


class Credit:
    """White letters on a dark box."""

    def __init__(self, text: str, canvas: Canvas) -> None:
        side, self._canvas = min(canvas.width, canvas.height), canvas
        size, margin = max(round(TEXT_SHARE * side), SMALLEST_TEXT), even(MARGIN_SHARE * side)
        ink = Image.new("L", (even(canvas.width - 2 * margin), even(1.6 * size)))
        draw_labels(ink, [Label(text, size // 2, 0, max(ink.width - size, 1), size, "white")])
        right = even((ink.getbbox() or (0, 0, 0, 0))[2] + size / 2)
        self._ink = np.asarray(ink)[: max(canvas.height - margin, 0), : min(right, canvas.width - margin)] / 255
        height, width = self._ink.shape
        self._box = np.s_[margin : margin + height, margin : margin + width]
        self._colour_box = np.s_[:, margin // 2 : (margin + height) // 2, margin // 2 : (margin + width) // 2]

    def over(self, frame: av.VideoFrame) -> av.VideoFrame:
        """A new frame, since the one given may be shown again."""
        planes, height, width = frame.to_ndarray().copy(), self._canvas.height, self._canvas.width
        light, colour = planes[:height], planes[height:].reshape(2, height // 2, width // 2)
        behind = BLACK + SHOWING_THROUGH * (light[self._box] - float(BLACK))
        light[self._box] = behind + self._ink * (WHITE - behind)
        colour[self._colour_box] = GREY + SHOWING_THROUGH * (colour[self._colour_box] - float(GREY))
        return av.VideoFrame.from_ndarray(planes, "yuv420p")
