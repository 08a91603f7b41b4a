"""The archive's words, with their tf-idf weights."""

import math
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from storyreel.core.records import Floats, Integers
from storyreel.core.words import IS_UNSPACED, stems_of, stop_words, words_of

MOST_WORDS = 65_000  # Numbers must fit in 16 bits.
KEY_COUNT = 10
# A word's rarity is reckoned as if there were this many more segments, so that a small archive calls no word common.
PRIOR_SEGMENTS = 100
# Worth searching for, but never what a segment is about.
FILLERS = frozenset(
    """actually always another any anything around away back before bit both came come comes each else enough even ever
    every far first five four give goes good great guys kind last look looks lot made make makes making many maybe mean
    might most much must need never next nice often once only other own pretty put quite said same say says second see
    should since something sort still such sure take tell thing things think three through today too two under until
    use used using way whole 1st 2nd 3rd""".split()  # noqa: SIM905
)
Bag = dict[int, float]
"""Weights by word number."""


class Token(NamedTuple):
    spelling: str
    stem: str


def telling_words(text: str, language: str = "") -> list[Token]:
    """Without the language's stop words. Unspaced scripts give pairs of characters."""
    words, idle = words_of(text, language), stop_words(language)
    if not text.isascii():
        words = [
            a + b if IS_UNSPACED.match(a) and IS_UNSPACED.match(b) and a not in idle and b not in idle else a
            for a, b in zip(words, [*words[1:], ""], strict=False)
        ]
    words = [word for word in words if len(word) > 1 and word not in idle and word not in FILLERS]
    return list(map(Token, words, stems_of(words, language), strict=True))


@dataclass(frozen=True)
class Vocabulary:
    """`spellings[n]` is the commonest form of `stems[n]`."""

    stems: list[str]
    spellings: list[str]
    idf: Floats

    @cached_property
    def numbers(self) -> dict[str, int]:
        return {stem: number for number, stem in enumerate(self.stems)}

    @cached_property
    def _rarest(self) -> float:
        return float(self.idf.max(initial=1))

    def idf_of(self, stem: str) -> float:
        """A word that is newer than the model counts as rare."""
        return float(self.idf[self.numbers[stem]]) if stem in self.numbers else self._rarest

    def tokens(self, words: Iterable[Token]) -> Integers:
        return np.array([self.numbers[stem] for _, stem in words if stem in self.numbers], np.int64)

    def spelt(self, name: str) -> str:
        """As the archive has its words: "fishing" has the stem of "fish", but is not what a cook said."""
        return " ".join(self.spellings[number] for number in self.tokens(telling_words(name)))

    def bag(self, words: list[Token]) -> Bag:
        """tf-idf, with a logarithmic term frequency, at unit length."""
        numbers, counts = np.unique(self.tokens(words), return_counts=True)
        weights = (1 + np.log2(counts)) * self.idf[numbers]
        return dict(zip(numbers.tolist(), (weights / (np.linalg.norm(weights) or 1)).tolist(), strict=True))

    def rarity(self, words: list[Token]) -> float:
        """The sum over distinct words, of which the rarest in the archive counts 1."""
        prior = math.log2(1 + PRIOR_SEGMENTS / 2**self._rarest)
        return sum((self.idf_of(stem) + prior) / (self._rarest + prior) for stem in {word.stem for word in words})

    def key_words(self, words: list[Token]) -> list[str]:
        counts = Counter(word.stem for word in words)
        weights = {stem: (1 + math.log2(count)) * self.idf_of(stem) for stem, count in counts.items()}
        spelt = {word.stem: word.spelling for word in words}
        return [spelt[stem] for stem in sorted(weights, key=lambda stem: -weights[stem])[:KEY_COUNT]]


def fit_vocabulary(documents: Sequence[list[Token]]) -> Vocabulary:
    having = Counter(stem for words in documents for stem in sorted({word.stem for word in words}))
    commonest = dict(having.most_common(MOST_WORDS))
    stems = [stem for stem in having if stem in commonest]
    # Smoothed, or in an archive of two videos the words that they share would weigh nothing.
    idf = np.log2((sum(map(bool, documents)) + 1) / np.array([having[stem] for stem in stems]))
    by_use = [word for word, _ in reversed(Counter(word for words in documents for word in words).most_common())]
    spellings = {word.stem: word.spelling for word in by_use}
    return Vocabulary(stems, [spellings[stem] for stem in stems], idf.astype(np.float32))
