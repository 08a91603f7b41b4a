"""What a focus shows and speaks of, as concepts. Strengths are those that search would give."""

from functools import cached_property

import numpy as np

from storyreel.core.records import Floats, Mask
from storyreel.core.vectors import cosines
from storyreel.linker.concepts import Concepts
from storyreel.linker.focus import Focus
from storyreel.models.roles import PICTURES, SENTENCES
from storyreel.store.reader import Reader
from storyreel.tracks import text_kinds

# What a frame is mainly of: its best few concepts, if they are clear matches or fit nearly as well as the best.
MAIN_CONCEPTS, MOST_BEHIND, CLEAR = 4, 0.45, 2.0
# A word counts only if the sentence is somewhat about it: there is no train in "en train de".
NAMING_WORTH = 2.0


class Inspection:
    def __init__(self, reader: Reader, concepts: Concepts, focus: Focus) -> None:
        self.focus, self._concepts = focus, concepts
        self._pictures, self._sentences = (reader.spaces[role.name].calibration for role in (PICTURES, SENTENCES))
        self._main_concepts: dict[int, dict[int, float]] = {}

    @cached_property
    def are_footage(self) -> Mask:
        """By frame. Titles, credits and blank screens all look alike, and that makes no link."""
        slates = self._concepts.slates.reshape(-1, self.focus.frames.shape[1])
        return self.focus.frames.any(axis=1) & (self._fits(slates) <= 0).all(axis=1)

    @cached_property
    def meanings(self) -> Floats:
        """By passage, with zeros for what is only written in titles or credits."""
        keyframes, kinds = self.focus.keyframes, text_kinds()
        meanings = self.focus.meanings.copy()
        for number, passage in enumerate(self.focus.passages):
            if keyframes and not kinds[passage.kind].signal.is_spoken:
                during = [each.start < passage.end and passage.start < each.end for each in keyframes]
                meanings[number] *= self.are_footage[during].any()
        return meanings

    @cached_property
    def meaning_costs(self) -> Floats:
        kinds = text_kinds()
        return np.array([kinds[passage.kind].meaning_cost for passage in self.focus.passages])

    def shows(self, concepts: list[int] | None = None) -> list[dict[int, float]]:
        """By frame: its main concepts, the best first, with their strengths. With `concepts`, only those count."""
        frames = self.are_footage
        if concepts is not None:  # It is far quicker to rule a frame out than to find what it is of.
            frames = frames & (self._fits(self._concepts.looks[concepts]) > 0).any(axis=1)
        known = self._main_concepts
        if new := [frame for frame in np.flatnonzero(frames).tolist() if frame not in known]:
            known.update(zip(new, map(main_concepts, self._fits(self._concepts.looks, new)), strict=True))
        return [
            {each: fit for each, fit in known[frame].items() if concepts is None or each in concepts} if counts else {}
            for frame, counts in enumerate(frames.tolist())
        ]

    def says(self, concepts: list[int], least: float) -> list[dict[int, float]]:
        """By passage: those of the concepts that it speaks of, in any language, with more than the `least` strength."""
        strengths: Floats = np.full((len(self.meanings), len(concepts)), least)
        if len(self._concepts.senses):
            strengths = self._sentences.query.strength(self.meanings @ self._concepts.senses[concepts].T)
            strengths -= self.meaning_costs[:, None]
        said: list[dict[int, float]] = [{} for _ in strengths]
        for passage, place in np.argwhere(strengths > least - NAMING_WORTH).tolist():
            is_named = concepts[place] in self._concepts.named_by(self.focus.words(passage))
            if (strength := float(strengths[passage, place]) + NAMING_WORTH * is_named) > least:
                said[passage][concepts[place]] = strength
        return said

    def likely_said(self) -> list[int]:
        """The concepts that it names, and the nearest to each passage's meaning."""
        words = (word for passage in range(len(self.meanings)) for word in self.focus.words(passage))
        concepts = set(self._concepts.named_by(words))
        if len(self._concepts.senses):
            concepts.update(cosines(self.focus.statements(), self._concepts.senses).argmax(axis=1).tolist())
        return sorted(concepts)

    @cached_property
    def _baselines(self) -> Floats:
        return self._concepts.baselines(self.focus.frames, self._pictures)

    def _fits(self, queries: Floats, frames: list[int] | slice = slice(None)) -> Floats:
        """(frames, queries)"""
        return cosines(self.focus.frames[frames], queries) / self._pictures.query.step + self._baselines[frames, None]


def main_concepts(fits: Floats) -> dict[int, float]:
    """From one frame's fit to every concept."""
    main = np.flatnonzero(fits > min(max(float(fits.max(initial=0)) - MOST_BEHIND, 0), CLEAR))
    main = main[np.argsort(-fits[main], kind="stable")[:MAIN_CONCEPTS]]
    return dict(zip(main.tolist(), fits[main].tolist(), strict=True))
