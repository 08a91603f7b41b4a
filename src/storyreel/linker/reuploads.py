"""Tells whether a target is only the anchor's own video over again, re-encoded, cut down or put in a compilation."""

from collections.abc import Iterator
from functools import cached_property

import numpy as np

from storyreel.core.records import Floats, Integers, Keyframe
from storyreel.linker.anchors import AnchorView
from storyreel.linker.rows import words_in
from storyreel.models.roles import PICTURES
from storyreel.store.reader import Reader

SHELVES = ("segment_pictures", "segment_speech")
SAME_FRAMES_SHARE, SAME_WORDS_SHARE = 0.5, 0.7


class ReuploadCheck:
    def __init__(self, reader: Reader, view: AnchorView) -> None:
        self._reader, self._table, self._video = reader, view.table, view.video
        self._span = view.table.spans[view.video]
        self._own = list(self._segment_vectors(self._video, np.arange(len(self._span))))

    def __call__(self, row: int) -> bool:
        """The same pictures with new words are new, as in a studio; so are the same words over new pictures."""
        video, tests = int(self._table.videos[row]), []
        target = self._segment_vectors(video, np.array([row - self._table.spans[video].start]))
        checks = self._same_frames, self._same_words
        for shelf, own, (vector,), is_same in zip(SHELVES, self._own, target, checks, strict=True):
            if vector.any() and own.any():
                calibration = self._reader.spaces[self._reader.shelves[shelf].role].calibration
                if (own @ vector).max() < calibration.example.match:
                    return False
                tests.append(is_same)
        return bool(tests) and all(is_same(row) for is_same in tests)

    def _segment_vectors(self, video: int, numbers: Integers) -> Iterator[Floats]:
        owners = np.full(len(numbers), video)
        return (self._reader.vectors(kind).rows(owners, numbers) for kind in SHELVES)

    def _same_frames(self, row: int) -> bool:
        video, target = int(self._table.videos[row]), self._table.rows[row]
        numbers = np.array(list(self._reader.parts_during(Keyframe, video, target["start"], target["end"])), np.int64)
        frames = self._reader.vectors("keyframes").rows(np.full(len(numbers), video), numbers)
        same = self._reader.spaces[PICTURES.name].calibration.same
        return (
            len(frames) > 0 and float(((frames @ self._own_frames.T).max(axis=1) >= same).mean()) >= SAME_FRAMES_SHARE
        )

    def _same_words(self, row: int) -> bool:
        """Against three segments in a row, since an upload that starts elsewhere is cut up differently."""
        words, own = words_in(self._table.rows["own"][row]), self._table.rows["own"][self._span.start : self._span.stop]
        heard = ((own["words"][:, :, None] == words) & (own["weights"][:, :, None] > 0)).any(axis=1)
        heard = np.pad(heard, ((1, 1), (0, 0)))
        return bool((heard[:-2] | heard[1:-1] | heard[2:]).sum(axis=1).max() >= SAME_WORDS_SHARE * len(words))

    @cached_property
    def _own_frames(self) -> Floats:
        index, video = self._reader.vectors("keyframes"), np.array([self._video])
        count = int(index.counts(video)[0])
        return index.rows(video.repeat(count), np.arange(count))
