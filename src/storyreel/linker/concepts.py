"""Everyday things that a picture may show and a sentence may speak of."""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, field
from functools import cached_property
from typing import Self

import numpy as np

from storyreel.core.records import Calibration, Floats, Integers
from storyreel.linker.vocabulary import KEY_COUNT, Token, telling_words
from storyreel.models.loading import Models
from storyreel.tracks.picture_search import strengths_of

STAND_IN_BACKGROUND = 200


def no_rows() -> Floats:
    return np.zeros(0, np.float16)


@dataclass(frozen=True)
class Concepts:
    """`vectors` are in the pictures' space, and `meanings` in the sentences'.

    `usual` is how well each concept fits any picture of this archive. `background` and `slates` are the picture
    model's, kept here so that a link needs no model. A model from release 0.1 lacks the last three.
    """

    names: list[str]
    vectors: Floats
    usual: Floats = field(default_factory=no_rows)
    meanings: Floats = field(default_factory=no_rows)
    background: Floats = field(default_factory=no_rows)
    slates: Floats = field(default_factory=no_rows)

    @classmethod
    def of(cls, names: tuple[str, ...], models: Models) -> Self:
        pictures = models.pictures
        vectors, meanings = (
            each.as_asked(each.queries(names)).astype(np.float16) for each in (pictures, models.sentences)
        )
        return cls(list(names), vectors, no_rows(), meanings, pictures.background, pictures.slates)

    @cached_property
    def looks(self) -> Floats:
        return self.vectors.astype(np.float32)

    @cached_property
    def senses(self) -> Floats:
        return self.meanings.astype(np.float32)

    @cached_property
    def by_stem(self) -> dict[str, list[tuple[int, frozenset[str]]]]:
        """Under the first stem of each name: the concept's number, and all its stems."""
        listed = defaultdict(list)
        for number, name in enumerate(self.names):
            if stems := [word.stem for word in telling_words(name)]:
                listed[stems[0]].append((number, frozenset(stems)))
        return dict(listed)

    def label(self, pictures: Floats) -> Integers:
        """(pictures, KEY_COUNT): the numbers of the concepts that fit best, and -1 where there is none.

        A segment's vector is the mean of its keyframes', so this is the mean of their zero-shot scores.
        """
        best = np.argsort(self.usual - pictures @ self.looks.T, axis=1)[:, :KEY_COUNT]
        best = np.pad(best, ((0, 0), (0, KEY_COUNT - best.shape[1])), constant_values=-1)
        return np.where(pictures.any(axis=1, keepdims=True), best, -1)

    def named_by(self, words: Iterable[Token]) -> list[int]:
        stems = dict.fromkeys(word.stem for word in words)
        return [number for stem in stems for number, whole in self.by_stem.get(stem, ()) if whole <= stems.keys()]

    def baselines(self, frames: Floats, calibration: Calibration) -> Floats:
        """Each frame's strength, as search has it, for a query at right angles to it."""
        if not len(background := self.background if len(self.background) else self.looks[:STAND_IN_BACKGROUND]):
            return np.zeros(len(frames), np.float32)
        return strengths_of(np.zeros(len(frames), np.float32), frames, background, calibration)
