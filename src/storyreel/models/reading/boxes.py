"""From the detector's map of where text is to a box around each line, and from a box to the strip that is read."""

import math
from dataclasses import dataclass

import numpy as np
from PIL import Image
from scipy import ndimage

from storyreel.core.records import Floats, Pixels

# The detector marks only the core of a line. A core that is sure enough is grown back to the whole line.
MARKED, SURE, GROWTH = 0.3, 0.6, 1.6
THINNEST_CORE = 2
# The cores of short words are blobs whose direction means nothing, and most lines are level.
ELONGATED, LEVEL_RADIANS = 2.0, 0.02


@dataclass(frozen=True, slots=True)
class TextBox:
    """Its middle, its `length` along the line and its `height` across, and the line's clockwise `angle` from level."""

    x: float
    y: float
    length: float
    height: float
    angle: float = 0.0

    @property
    def corners(self) -> Floats:
        """(4, 2): top left, bottom left, bottom right and top right, as the text is read."""
        steps = np.array([[-1, -1], [-1, 1], [1, 1], [1, -1]]) * (self.length / 2, self.height / 2)
        return (self.x, self.y) + steps @ turning(self.angle)

    @property
    def bounds(self) -> tuple[float, float, float, float]:
        """Left, top, right and bottom."""
        cos, sin = abs(math.cos(self.angle)), abs(math.sin(self.angle))
        across, down = (self.length * cos + self.height * sin) / 2, (self.length * sin + self.height * cos) / 2
        return self.x - across, self.y - down, self.x + across, self.y + down

    def share_in(self, other: TextBox) -> float:
        (left, top, right, bottom), (its_left, its_top, its_right, its_bottom) = self.bounds, other.bounds
        across, down = min(right, its_right) - max(left, its_left), min(bottom, its_bottom) - max(top, its_top)
        return max(across, 0) * max(down, 0) / ((right - left) * (bottom - top))


def turning(angle: float) -> Floats:
    return np.array([[math.cos(angle), math.sin(angle)], [-math.sin(angle), math.cos(angle)]])


def boxes_in(chances: Floats) -> list[TextBox]:
    """`chances` (rows, columns) are those of each pixel being in a line's core."""
    labels, _ = ndimage.label(chances > MARKED)
    boxes = []
    for label, (rows, columns) in enumerate(ndimage.find_objects(labels), 1):
        is_core = labels[rows, columns] == label
        if min(is_core.shape) >= THINNEST_CORE and chances[rows, columns][is_core].mean() >= SURE:
            boxes.append(box_around(np.argwhere(is_core)[:, ::-1] + (columns.start + 0.5, rows.start + 0.5)))
    return boxes


def box_around(points: Floats) -> TextBox:
    """`points` (count, 2) are a core's pixels. A column of Chinese or Japanese is a line that runs downwards."""
    (across, _), (both, down) = spread = np.cov(points.T, bias=True)
    least, most = np.linalg.eigvalsh(spread)
    angle = math.atan2(2 * both, across - down) / 2
    if most < ELONGATED**2 * least or abs(angle) < LEVEL_RADIANS:
        angle = 0.0
    elif angle < -math.pi / 4:
        angle += math.pi
    turned = points @ turning(angle).T
    low, high = turned.min(axis=0), turned.max(axis=0)
    length, height = high - low + 1
    margin = GROWTH * length * height / (length + height)
    x, y = (low + high) / 2 @ turning(angle)
    return TextBox(float(x), float(y), float(length + margin), float(height + margin), angle)


def strip_of(picture: Image.Image, box: TextBox, found_in: tuple[int, int]) -> Pixels:
    """The line, made level, at the picture's own sharpness. `found_in` is the size at which the box was found."""
    corners = box.corners * np.divide(picture.size, found_in)
    length, height = (max(round(math.dist(corners[0], corners[other])), 1) for other in (3, 1))
    return np.asarray(
        picture.transform((length, height), Image.Transform.QUAD, corners.ravel().tolist(), Image.Resampling.BICUBIC)
    )
