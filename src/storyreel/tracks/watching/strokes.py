"""The strokes in a frame. They tell, for a thousandth of the cost of reading, when text comes and goes."""

from itertools import product

import numpy as np
from numpy.typing import NDArray

from storyreel.core.records import Pixels
from storyreel.models.reading.boxes import TextBox

Strokes = NDArray[np.int16]
"""(rows, columns): how much lighter each pixel's neighbour below and to the right is than the one opposite."""

STRONG = 48
# A short word in small type has at least this many strong pixels in a window of 2 by 6 cells, in every other row.
CELL, WINDOW, WORD_PIXELS, DIGIT_PIXELS = 8, (2, 6), 80, 12
# Lines that move, as on a sign or in rolling credits, and changes of one digit are looked for this often.
MOVING_SECONDS = 3.0
# Shares: of a line's strongest stroke, and of its strokes that must stay. Fewer may within one character.
TELLING, STAYING, CHARACTER_SLACK = 0.3, 0.7, 0.22
LEAST_IN_CHARACTER = 10


def strokes_of(grey: Pixels) -> Strokes:
    strokes = np.zeros(grey.shape, np.int16)
    np.subtract(grey[2:, 2:], grey[:-2, :-2], out=strokes[1:-1, 1:-1], dtype=np.int16)
    return strokes


class Lookout:
    """Says which frames are worth searching for text. Captions and slides are strokes that appear and stand still."""

    def __init__(self) -> None:
        self._previous = self._searched = np.zeros((1, 1), np.int16)
        self._searched_at = -MOVING_SECONDS

    def wants(self, strokes: Strokes, time: float) -> bool:
        now = strokes[::2]
        size, previous, self._previous = np.abs(now), self._previous, now
        is_new = (size >= STRONG) & (2 * np.abs(now - self._searched) > size)
        standing = densest(is_new & (4 * np.abs(now - previous) < size))
        is_due = time - self._searched_at >= MOVING_SECONDS
        is_wanted = standing >= WORD_PIXELS or (is_due and (standing >= DIGIT_PIXELS or densest(is_new) >= WORD_PIXELS))
        if is_wanted:
            self._searched, self._searched_at = now, time
        return is_wanted


def densest(marks: NDArray[np.bool_]) -> int:
    """The most in any window. The sides are multiples of 32, before every other row is dropped."""
    rows = marks.view(np.uint8).reshape(-1, CELL // 2, marks.shape[1]).sum(axis=1, dtype=np.uint8)
    cells = np.pad(rows.reshape(len(rows), -1, CELL).sum(axis=2, dtype=np.int16), [(0, each) for each in WINDOW])
    height, width = np.subtract(cells.shape, WINDOW)
    return int(np.max(sum(cells[y : y + height, x : x + width] for y, x in product(*map(range, WINDOW)))))


class Imprint:
    """The strokes of one line, by which it is known in other frames. Those of a picture that moves behind it are not.

    It is told apart character by character, so that a score that changes is another line.
    """

    def __init__(self, box: TextBox, strokes: Strokes, before: Strokes) -> None:
        left, top, right, bottom = (max(round(edge), 0) for edge in box.bounds)
        own, earlier = strokes[top:bottom, left:right], before[top:bottom, left:right]
        # The edge of a banner runs along a whole row, and says nothing of what is written on it.
        lettering = np.minimum(np.abs(own), np.abs(own - np.median(own, axis=1, keepdims=True)))
        is_telling = lettering >= TELLING * lettering.max(initial=1)
        is_steady = is_telling & (2 * np.abs(own - earlier) < np.abs(own))
        rows, columns = np.nonzero(is_steady if 2 * is_steady.sum() > is_telling.sum() else is_telling)
        self._places, self._strokes = (rows + top, columns + left), own[rows, columns].astype(np.float32)
        self._characters = columns // max(round(box.height / 3), 1)
        self._sizes = np.bincount(self._characters)

    def is_in(self, strokes: Strokes) -> bool:
        stays = strokes[self._places] / self._strokes > 0.5
        if (share := np.count_nonzero(stays) / max(len(stays), 1)) < STAYING:
            return False
        is_changed = np.bincount(self._characters, stays) < (share - CHARACTER_SLACK) * self._sizes
        return not (is_changed & (self._sizes >= LEAST_IN_CHARACTER)).any()
