"""Follows each line from frame to frame. The models answer later, so frames wait in line for them."""

from collections import deque
from concurrent.futures import Future
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import takewhile
from typing import NamedTuple

import numpy as np
from PIL import Image

from storyreel.core.records import FRAME_SECONDS, Frame, Pixels
from storyreel.core.words import words_of
from storyreel.models.reading.boxes import TextBox, strip_of
from storyreel.models.reading.paddle import Reading
from storyreel.tracks.track import Observer, Submit
from storyreel.tracks.watching.strokes import Imprint, Lookout, Strokes, strokes_of

SEARCHED_PIXELS, SIDE_STEP = 640 * 352, 32
MOST_WAITING, REMEMBERED_FRAMES, REMEMBERED_LINES = 12, 12, 32
SAME_PLACE = 0.8
MOST_LINES, LOWEST_READABLE = 80, 8


class Job(NamedTuple):
    """A whole picture in which to find lines, or the strip of one to read."""

    pixels: Pixels
    is_strip: bool


@dataclass(frozen=True)
class Sighting:
    """One line, for as long as it stayed in one place."""

    start: float
    end: float
    box: TextBox
    reading: Reading

    @cached_property
    def letters(self) -> str:
        return "".join(words_of(self.reading.text))

    def saying(self, text: str) -> Sighting:
        return replace(self, reading=self.reading._replace(text=text))


@dataclass(frozen=True)
class Waiting:
    time: float
    picture: Image.Image
    strokes: Strokes
    boxes: Future[list[TextBox]] | None


@dataclass(eq=False)
class Followed:
    """`first` and `last` are the times of frames that it is in."""

    box: TextBox
    reading: Future[Reading]
    first: float
    last: float


class Follower(Observer):
    def __init__(self, submit: Submit) -> None:
        super().__init__(submit)
        self._lookout, self._size = Lookout(), (0, 0)
        self._waiting: deque[Waiting] = deque()
        self._past: deque[tuple[float, Strokes]] = deque(maxlen=REMEMBERED_FRAMES)
        self._lines: list[Followed] = []
        self._up: dict[Followed, Imprint] = {}
        self._gone: dict[Followed, Imprint] = {}

    def see(self, item: Frame) -> None:
        picture = Image.fromarray(item.grey)
        self._size = self._size if any(self._size) else size_to_search(*picture.size)
        small = np.asarray(picture.resize(self._size, Image.Resampling.BILINEAR))
        strokes = strokes_of(small)
        boxes = self._submit(Job(small, is_strip=False)) if self._lookout.wants(strokes, item.time) else None
        self._waiting.append(Waiting(item.time, picture, strokes, boxes))
        while self._waiting and (len(self._waiting) > MOST_WAITING or is_ready(self._waiting[0])):
            self._follow(self._waiting.popleft())

    def finish(self) -> None:
        while self._waiting:
            self._follow(self._waiting.popleft())

    def results(self) -> list[Sighting]:
        return [
            Sighting(line.first - FRAME_SECONDS / 2, line.last + FRAME_SECONDS / 2, line.box, line.reading.result())
            for line in self._lines
        ]

    def _follow(self, frame: Waiting) -> None:
        """A line that comes back needs no search. It is read again, since the strokes of a 3 are all in an 8."""
        known = self._gone | self._up
        present = {line: imprint for line, imprint in known.items() if imprint.is_in(frame.strokes)}
        returned = [line.box for line in present if line in self._gone]
        self._up = {line: imprint for line, imprint in present.items() if line in self._up}
        self._gone = dict([entry for entry in known.items() if entry[0] not in present][-REMEMBERED_LINES:])
        for line in self._up:
            line.last = frame.time
        found = frame.boxes.result() if frame.boxes else []
        for box in (*sorted(found, key=lambda box: -box.height)[:MOST_LINES], *returned):
            self._add(box, frame)
        self._past.appendleft((frame.time, frame.strokes))

    def _add(self, box: TextBox, frame: Waiting) -> None:
        is_known = any(box.share_in(line.box) > SAME_PLACE and line.box.height < 2 * box.height for line in self._up)
        if is_known or box.height * frame.picture.height / self._size[1] < LOWEST_READABLE:
            return
        imprint = Imprint(box, frame.strokes, before=self._past[0][1] if self._past else frame.strokes)
        since = [time for time, _ in takewhile(lambda past: imprint.is_in(past[1]), self._past)]
        reading = self._submit(Job(strip_of(frame.picture, box, self._size), is_strip=True))
        self._lines.append(line := Followed(box, reading, min(since, default=frame.time), frame.time))
        self._up[line] = imprint


def is_ready(frame: Waiting) -> bool:
    return frame.boxes is None or frame.boxes.done()


def size_to_search(width: int, height: int) -> tuple[int, int]:
    scale = min((SEARCHED_PIXELS / (width * height)) ** 0.5, 1) / SIDE_STEP
    return max(round(width * scale), 1) * SIDE_STEP, max(round(height * scale), 1) * SIDE_STEP
