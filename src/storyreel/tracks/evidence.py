"""One scale for every way of matching.

Each kind of score becomes a strength, which reads like log-odds: 0 is the least that counts as a match, and 2 is a
clear one. A space's calibration says where its model's scores put those two points.
"""

import math
from abc import ABC, abstractmethod
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from typing import NamedTuple

from storyreel.core.records import Floats, Integers
from storyreel.core.wording import Wording
from storyreel.models.roles import SENTENCES
from storyreel.store.reader import Reader

Extent = tuple[float, float]

# Evidence from here up supports other evidence.
NEAR_MATCH, SUPPORT_SHARE, MOST_SUPPORT = -1.0, 0.25, 3.0
LONGEST_MERGE_SECONDS = 25.0


@dataclass(frozen=True)
class Query:
    """`plain` is the text without its quotes, and `phrases` are what they enclosed.

    `vectors` has the text in each role's space, and is empty if the text means nothing. `still` is a picture's vector.
    `names` are its words that stand for someone or somewhere, as they are indexed and as they were typed.
    """

    text: str
    plain: str
    phrases: list[str]
    vectors: Mapping[str, Floats]
    still: Floats | None
    names: Mapping[str, str] = field(default_factory=dict)
    _wordings: dict[str, Wording] = field(default_factory=dict)

    @property
    def meaning(self) -> Floats | None:
        return self.vectors.get(SENTENCES.name)

    def wording(self, language: str) -> Wording:
        if language not in self._wordings:
            self._wordings[language] = Wording.of(self.plain, language)
        return self._wordings[language]


class Evidence(NamedTuple):
    """One hit. `number` is that of its keyframe, line or passage, and `language` that of its text.

    `words` are those of the query that the text holds, and `why_words` says so even where they are no reason alone.
    """

    signal: Signal
    video: int
    number: int
    start: float
    end: float
    time: float
    strength: float
    why: tuple[str, ...]
    language: str = ""
    words: frozenset[str] = frozenset()
    why_words: str = ""

    def changed_by(self, gain: float) -> Evidence:
        return self._replace(strength=self.strength + gain)


class Signal:
    """One way of matching, and what fusion needs to know of it. Hits of different signals support each other.

    A hit that is not `is_timed` is about its whole video. One that `is_spoken` is a fit place to cut, and says where to
    look in a picture that stays for long. One that `is_by_example` looks for what is like a still.
    """

    is_timed, is_spoken, is_by_example = True, False, False

    def extent(self, reader: Reader, hit: Evidence, peers: list[Evidence]) -> Extent:
        """How far the moment around a hit reaches. `peers` are this signal's other hits in the same video."""
        return hit.start, hit.end

    def narrowed(self, reader: Reader, hit: Evidence, query: Query) -> Evidence:
        return hit

    def on_average(self, reader: Reader, query: Query, videos: Integers) -> Floats | None:
        """The strength of each video as a whole, if that can be told."""
        return None


class Finder(Signal, ABC):
    """A signal that searches a shelf of its own, for one query. It `doubts_query` if that is not of its kind."""

    shelf: str
    doubts_query = False

    @abstractmethod
    def find(self, depth: int, videos: Integers | None) -> list[Evidence]: ...

    @abstractmethod
    def during(self, video: int, start: float, end: float) -> list[Evidence]:
        """All its hits in a span, however weak."""

    def best_during(self, video: int, start: float, end: float) -> Evidence | None:
        return max(self.during(video, start, end), key=lambda hit: hit.strength, default=None)

    def lift(self, hits: list[Evidence]) -> float:
        """What all its hits gain or lose, given how the best ones compare."""
        return 0.0

    def steered(self, guides: Floats) -> Finder:
        """Leaning towards pictures of the subject, if it can."""
        return self


def score_of(strength: float) -> float:
    return 1 / (1 + math.exp(-strength))


def fuse(strengths: Iterable[float]) -> float:
    """The best evidence decides, and other matches and near matches add a little.

    A sum or a mean would let a weak modality pull a strong one down, and would put silent footage behind.
    """
    best, *others = sorted(strengths, reverse=True)
    return best + SUPPORT_SHARE * min(sum(max(other - NEAR_MATCH, 0.0) for other in others), MOST_SUPPORT)
