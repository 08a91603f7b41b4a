"""Tells whether a target is only the anchor's own video over again, re-encoded, cut down or put in a compilation."""

from functools import cached_property
from typing import Any

import numpy as np

from storyreel.core.records import Floats
from storyreel.core.vectors import unit
from storyreel.linker.anchors import AnchorView
from storyreel.linker.focus import Focus
from storyreel.linker.rows import words_in
from storyreel.models.roles import PICTURES
from storyreel.store.reader import Reader

SAME_FRAMES_SHARE, SAME_WORDS_SHARE = 0.5, 0.7


class ReuploadCheck:
    def __init__(self, reader: Reader, view: AnchorView) -> None:
        self._reader, self._video, self._bags = reader, view.video, view.all_rows["own"]
        self._calibration = reader.spaces[PICTURES.name].calibration

    def __call__(self, target: Focus, row: Any) -> bool:
        """The same pictures with new words are new, as in a studio; so are the same words over new pictures."""
        both_show = bool(target.frames.any() and self._segments.any())
        both_say = bool(row["own"]["weights"][0] and self._bags["weights"][:, 0].any())
        return (
            target.video != self._video
            and (both_show or both_say)
            and (not both_show or self._same_frames(target.frames))
            and (not both_say or self._same_words(row))
        )

    def _same_frames(self, frames: Floats) -> bool:
        if (self._segments @ unit(frames.sum(axis=0))).max() < self._calibration.example.match:
            return False
        return float(((frames @ self._frames.T).max(axis=1) >= self._calibration.same).mean()) >= SAME_FRAMES_SHARE

    def _same_words(self, row: Any) -> bool:
        """Against three segments in a row, since an upload that starts elsewhere is cut up differently."""
        words, own = words_in(row["own"]), self._bags
        heard = ((own["words"][:, :, None] == words) & (own["weights"][:, :, None] > 0)).any(axis=1)
        heard = np.pad(heard, ((1, 1), (0, 0)))
        return bool((heard[:-2] | heard[1:-1] | heard[2:]).sum(axis=1).max() >= SAME_WORDS_SHARE * len(words))

    @cached_property
    def _segments(self) -> Floats:
        return self._reader.block(self._video, "segment_pictures").astype(np.float32)

    @cached_property
    def _frames(self) -> Floats:
        return self._reader.block(self._video, "keyframes").astype(np.float32)
