"""Looks into a target for what it has in common with the anchor. Each ground is a reason, and a place to land.

Strengths come from the models' own calibration, not from a comparison with the rest of the archive. So the nearest of
some unrelated videos has no ground.
"""

import math
from collections.abc import Iterable, Iterator
from operator import attrgetter
from typing import NamedTuple

import numpy as np

from storyreel.core.records import Keyframe, LinkKind, Passage
from storyreel.linker.anchors import AnchorView
from storyreel.linker.inspection import Inspection
from storyreel.linker.vocabulary import Token
from storyreel.models.roles import PICTURES, SENTENCES
from storyreel.store.reader import Reader
from storyreel.tracks import text_kinds

NAMED = 3
# A link is the best of hundreds of pairs, so a likeness that would do for a search is mostly chance. Any two people
# talking look alike, and any two long sentences share some meaning.
CHANCE_OF_PICTURES, CHANCE_OF_MEANING, CHANCE_OF_CONCEPT = 2.1, 2.0, 1.3
# A round has about this many candidates, so only in a smaller archive has chance fewer tries.
MANY_SEGMENTS, MOST_ALLOWANCE = 50, 2.2
# What a likeness gains by each thing that can be named. A word's is for one of the archive's rarest, and counts
# double if it names a concept.
CONCEPT_WORTH, WORD_WORTH = 2.25, 1.6
# Among so many concepts some fit any frame a little: a man in a suit is a "president". One counts if it is sure in one
# frame and likely in the other, and in full if it is sure in both.
SURE_CONCEPT, LIKELY_CONCEPT = 1.0, 0.6
SENTENCE_WORDS, HOPELESS = 8, -4.5
# By frame or by passage: concepts and their strengths.
type Sightings = list[dict[int, float]]


class Ground(NamedTuple):
    """It holds if its strength is above 0."""

    strength: float
    kind: LinkKind
    reason: str
    place: Keyframe | Passage


class Grounds:
    """For one anchor."""

    def __init__(self, reader: Reader, view: AnchorView) -> None:
        self._concepts, self._vocabulary = view.model.concepts, view.model.vocabulary
        self._pictures, self._sentences = (reader.spaces[role.name].calibration for role in (PICTURES, SENTENCES))
        self._allowance = MOST_ALLOWANCE * max(1 - math.sqrt(view.archive_segments / MANY_SEGMENTS), 0)
        here = Inspection(reader, self._concepts, view.focus)
        self._frames = view.focus.frames[here.are_footage]
        self._statements = view.focus.statements() * here.meanings.any(axis=1, keepdims=True)
        self._stems = {
            word.stem for at, meaning in enumerate(here.meanings) if meaning.any() for word in view.focus.words(at)
        }
        self._shown, self._said = best_of(here.shows()), best_of(here.says(here.likely_said(), CHANCE_OF_CONCEPT))

    def of(self, there: Inspection) -> list[Ground]:
        """The best of each sort, the strongest first."""
        shown = there.shows([*self._shown, *self._said])
        sorts = (
            self._same_pictures(there, shown),
            self._same_talk(there),
            self._shows_what_is_said(there, shown),
            self._says_what_is_shown(there),
        )
        best = filter(None, (max(grounds, key=attrgetter("strength"), default=None) for grounds in sorts))
        allowed = (each._replace(strength=each.strength + self._allowance) for each in best)
        return sorted(allowed, key=attrgetter("strength"), reverse=True)

    def _same_pictures(self, there: Inspection, shown: Sightings) -> Iterator[Ground]:
        if not len(self._frames) or not there.are_footage.any():
            return
        strengths = self._pictures.example.strength((self._frames @ there.focus.frames.T).max(axis=0))
        shared = [surely_in_both(each, self._shown) for each in shown]
        sureness = np.array([min(max(each.values(), default=0) / SURE_CONCEPT, 1) for each in shared])
        strengths += np.where(there.are_footage, CONCEPT_WORTH * sureness, -np.inf)
        best = int(strengths.argmax())
        named = self._names(shared[best])
        reason = f"also shows: {named}" if named else "shows a similar scene"
        yield Ground(float(strengths[best]) - CHANCE_OF_PICTURES, "same subject", reason, there.focus.keyframes[best])

    def _same_talk(self, there: Inspection) -> Iterator[Ground]:
        if not self._statements.any() or not there.meanings.any():
            return
        cosines = (self._statements @ there.meanings.T).max(axis=0)
        strengths = self._sentences.query.strength(cosines) - CHANCE_OF_MEANING - there.meaning_costs
        for at in np.flatnonzero((strengths > HOPELESS) & there.meanings.any(axis=1)).tolist():
            if there.focus.is_statement(at):
                words = [word for word in there.focus.words(at) if word.stem in self._stems]
                named, strength = ", ".join(self._vocabulary.key_words(words)[:NAMED]), float(strengths[at])
                if not named and strength > -WORD_WORTH:
                    named = self._names(there.says(list(self._said), CHANCE_OF_CONCEPT)[at])
                strength += WORD_WORTH * (self._worth(words) if words else bool(named))
                passage = there.focus.passages[at]
                reason = f"also talks about: {named}" if named else f"has related {text_kinds()[passage.kind].place}"
                yield Ground(strength, "same subject", reason, passage)

    def _shows_what_is_said(self, there: Inspection, shown: Sightings) -> Iterator[Ground]:
        only_said = {concept: strength for concept, strength in self._said.items() if concept not in self._shown}
        for keyframe, own in zip(there.focus.keyframes, shown, strict=True):
            if both := in_both(own, only_said):
                reason = f"shows what is said here: {self._names(both)}"
                yield Ground(max(both.values()) - CHANCE_OF_CONCEPT, "shows what is said", reason, keyframe)

    def _says_what_is_shown(self, there: Inspection) -> Iterator[Ground]:
        for passage, said in zip(there.focus.passages, there.says(list(self._shown), CHANCE_OF_CONCEPT), strict=True):
            if both := in_both(self._shown, said):
                reason = f"talks about what is shown here: {self._names(both)}"
                yield Ground(max(both.values()) - CHANCE_OF_CONCEPT, "says what is shown", reason, passage)

    def _worth(self, words: list[Token]) -> float:
        """Among the many words of a slide, some are shared with anything."""
        things = [word for word in words if self._concepts.named_by([word])]
        dilution = max(len(self._stems) / SENTENCE_WORDS, 1) ** 0.5
        return (self._vocabulary.rarity(words) + self._vocabulary.rarity(things)) / dilution

    def _names(self, concepts: Iterable[int]) -> str:
        return ", ".join([self._concepts.names[each] for each in concepts][:NAMED])


def best_of(several: Sightings) -> dict[int, float]:
    return dict(sorted((item for each in several for item in each.items()), key=lambda item: item[1]))


def in_both(one: dict[int, float], other: dict[int, float]) -> dict[int, float]:
    """Each is as sure as at its weaker end, and the surest comes first."""
    both = {each: min(strength, other[each]) for each, strength in one.items() if each in other}
    return dict(sorted(both.items(), key=lambda item: -item[1]))


def surely_in_both(one: dict[int, float], other: dict[int, float]) -> dict[int, float]:
    return {
        each: weaker
        for each, weaker in in_both(one, other).items()
        if weaker >= LIKELY_CONCEPT and max(one[each], other[each]) >= SURE_CONCEPT
    }
