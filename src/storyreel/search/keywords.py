"""How much of a query a text holds, word for word. Rare words and names count for most."""

import math
from collections.abc import Collection, Iterable
from functools import cached_property
from typing import NamedTuple

import numpy as np

from storyreel.core.records import Floats, Integers, Passage, Scale
from storyreel.core.wording import Term, Wording
from storyreel.search import names
from storyreel.search.names import Names
from storyreel.store.reader import Reader
from storyreel.store.text_index import Key
from storyreel.tracks.evidence import Query
from storyreel.tracks.track import PASSAGES, TextKind

# From the share of the query's weight that is held.
SHARE = Scale(match=0.7, step=0.2)
NAME_WEIGHT = 2.0
# Several rare words seldom meet by chance. This is what each unit of rarity beyond the rarest word's adds.
COINCIDENCE, MOST_COINCIDENCE = 0.15, 1.5
PASSAGES_PER_MENTION = 25
# A word's rarity is reckoned as if the archive had this many more passages, so that a small one calls no word common.
PRIOR_PASSAGES, PRIOR_MENTIONS, LEAST_WEIGHT = 100, 2, 0.1


class WordMatch(NamedTuple):
    """`held` are the query's words that a text has, and `found` tells a user of them."""

    strength: float
    held: frozenset[str] = frozenset()
    found: tuple[str, ...] = ()


NO_WORDS = WordMatch(SHARE.strength(0.0))


class Keywords:
    """For one query, which has a wording in each of the archive's languages."""

    def __init__(self, reader: Reader, query: Query) -> None:
        self._reader, self._query, self._passages = reader, query, reader.vectors(PASSAGES.name)
        self._wordings = [query.wording(language) for language in reader.languages()]
        terms = list(dict.fromkeys(term for wording in self._wordings for term in wording.terms))
        counts = dict(zip(terms, reader.text_index.frequencies(terms), strict=True))
        self.weights = {term: rarity(counts[term], self._passages.total) for term in terms}
        spelt = {(word, counts[term] > 0) for wording in self._wordings for term, word in wording.terms.items()}
        unknown = {word for word, _ in spelt if (word, True) not in spelt}
        self._names = Names("" if query.phrases else query.plain, () if query.phrases else unknown)

    def candidates(self, videos: Integers | None, depth: int) -> set[Key]:
        keys = set(self._reader.text_index.with_any(self.weights, videos, depth))
        if slips := self._slip_weights:
            keys.update(self._reader.text_index.with_any(slips | self.weights, videos, depth))
        return keys

    def match(self, passage: Passage, stems: str, kind: TextKind) -> WordMatch:
        wording = self._query.wording(passage.language)
        terms = wording.terms_among(stems)
        may_slip = not self._slip_stems.isdisjoint(stems.split())
        slips = self._names.slips_in(passage.text, wording, terms) if may_slip else {}
        if not terms and not slips:
            return NO_WORDS
        found = [*map(wording.as_typed, terms)]
        found += [f"“{name}”, which may be {wording.terms[term]}" for term, name in slips.items()]
        strength = self._strength(wording, dict.fromkeys(terms, 1.0) | dict.fromkeys(slips, names.WORTH), kind.implies)
        return WordMatch(strength, frozenset(wording.terms[term] for term in (*terms, *slips)), tuple(found))

    def strength_of(self, words: Collection[str], language: str) -> float:
        """That of some of the query's words, which several texts hold between them."""
        wording = self._query.wording(language)
        return self._strength(wording, {term: 1.0 for term, word in wording.terms.items() if word in words}, ())

    def names_missing(self, videos: Integers) -> Floats:
        """From 0 to 1: the share of the query's names that are nowhere in each video's words."""
        mentioned = [self._mentions(self._terms_for(name), videos).any(axis=0) for name in self._query.names]
        return 1 - np.mean(mentioned, axis=0) if mentioned else np.zeros(len(videos))

    def video_coverage(self, videos: Integers) -> Floats:
        """From 0 to 1: the share of the query's words that each video keeps saying, for its length."""
        expected = np.maximum(self._passages.counts(videos) / PASSAGES_PER_MENTION, 0.5)
        mentions = self._mentions(self.weights, videos)
        shares = dict(zip(self.weights, mentions / (mentions + expected), strict=True))
        said = [
            sum((self.weights[term] * shares[term] for term in each.terms), np.zeros(len(videos)))
            for each in self._wordings
        ]
        whole = max((sum(self.weights[term] for term in each.terms) for each in self._wordings), default=1) or 1
        return np.max([np.zeros(len(videos)), *said], axis=0) / whole

    def _strength(self, wording: Wording, shares: dict[Term, float], implied: Collection[str]) -> float:
        """A word that is `implied` says where to look, as "caption" does, and need not be there."""
        weights = {
            term: self.weights[term] * (NAME_WEIGHT if word in self._query.names else 1)
            for term, word in wording.terms.items()
            if word not in implied or term in shares
        }
        held = sum(weights[term] * share for term, share in shares.items())
        rarities = sorted(self.weights[term] * share for term, share in shares.items())
        coincidence = min(COINCIDENCE * sum(rarities[:-1]), MOST_COINCIDENCE) * (wording.worth == 1)
        return SHARE.strength(wording.worth * held / (sum(weights.values()) or 1)) + coincidence

    def _terms_for(self, word: str) -> set[Term]:
        return {term for wording in self._wordings for term, spelt in wording.terms.items() if spelt == word}

    def _mentions(self, terms: Iterable[Term], videos: Integers) -> Integers:
        return self._reader.text_index.mentions(list(terms), videos)

    @cached_property
    def _slip_stems(self) -> set[str]:
        return {stem for (stem,) in self._slip_weights}

    @cached_property
    def _slip_weights(self) -> dict[Term, float]:
        """A stem that the archive holds often is no rare name, and would crowd out those that are."""
        near = [term for term in self._names.near_stems(self._reader) if term not in self.weights]
        counts = zip(near, self._reader.text_index.frequencies(near), strict=True)
        return {term: names.WORTH * rarity(count, self._passages.total) for term, count in counts}


def rarity(count: int, total: int) -> float:
    return max(math.log((total + PRIOR_PASSAGES) / (count + PRIOR_MENTIONS)), LEAST_WEIGHT)
