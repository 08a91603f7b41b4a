"""Finds passages by their meaning and their words, whichever track they belong to."""

import math
from functools import cached_property

import numpy as np

from storyreel.core.records import Floats, Integers, Passage, Scale
from storyreel.core.wording import Term, Wording
from storyreel.models.roles import SENTENCES
from storyreel.search import names
from storyreel.search.names import Names
from storyreel.store.reader import Reader
from storyreel.store.text_index import Key
from storyreel.tracks import text_kinds
from storyreel.tracks.evidence import Evidence, Query, fuse
from storyreel.tracks.track import PASSAGES

# From the share of the query's words that occur, weighted by their rarity.
KEYWORDS = Scale(match=0.7, step=0.2)
PASSAGES_PER_MENTION = 25
# A vector of one or two words lies near that of any short query, so it needs a few words to count in full.
TELLING_WORDS, SHORTNESS_COST = 5, 0.25
# A word's rarity is reckoned as if the archive had this many more passages, so that a small one calls no word common.
PRIOR_PASSAGES, PRIOR_MENTIONS, LEAST_WEIGHT = 100, 2, 0.1


class TextSearch:
    """It passes over the passages of tracks that this program does not know."""

    def __init__(self, reader: Reader, query: Query) -> None:
        self._reader, self._query, self._meaning = reader, query, query.vectors[SENTENCES.name]
        self._vectors, self._scale = reader.vectors(PASSAGES.name), reader.spaces[SENTENCES.name].calibration.query
        self.kinds = text_kinds()
        self.wordings = [query.wording(language) for language in reader.languages()]
        terms = list(dict.fromkeys(term for wording in self.wordings for term in wording.terms))
        counts = dict(zip(terms, reader.text_index.frequencies(terms), strict=True))
        self.weights = {term: rarity(counts[term], self._vectors.total) for term in terms}
        spelt = {(word, counts[term] > 0) for wording in self.wordings for term, word in wording.terms.items()}
        unknown = {word for word, _ in spelt if (word, True) not in spelt}
        self._names = Names("" if query.phrases else query.plain, () if query.phrases else unknown)

    def find(self, depth: int, videos: Integers | None) -> list[Evidence]:
        hits = self._vectors.search(self._meaning, depth, videos)
        near = hits.scores > 0
        keys = {*zip(hits.videos[near].tolist(), hits.numbers[near].tolist(), strict=True)}
        keys.update(self._reader.text_index.with_any(self.weights, videos, depth))
        if slips := self._slip_weights:
            keys.update(self._reader.text_index.with_any(slips | self.weights, videos, depth))
        return self.judge(sorted(keys))

    def judge(self, keys: list[Key]) -> list[Evidence]:
        passages, stems = self._reader.parts_at(Passage, keys), self._reader.own_text_index.stems_at(keys)
        cosines = self._vectors.rows(*np.array(keys, np.int64).reshape(-1, 2).T) @ self._meaning
        return [
            self._evidence(key, passages[key], stems.get(key, ""), cosine)
            for key, cosine in zip(keys, cosines.tolist(), strict=True)
            if passages[key].kind in self.kinds
        ]

    def video_coverage(self, videos: Integers) -> Floats:
        """From 0 to 1: the share of the query's words that each video keeps saying, for its length."""
        expected = np.maximum(self._vectors.counts(videos) / PASSAGES_PER_MENTION, 0.5)
        mentions = self._reader.text_index.mentions(list(self.weights), videos)
        shares = dict(zip(self.weights, mentions / (mentions + expected), strict=True))
        said = [
            sum((self.weights[term] * shares[term] for term in each.terms), np.zeros(len(videos)))
            for each in self.wordings
        ]
        whole = max(map(self._whole_weight, self.wordings), default=1)
        return np.max([np.zeros(len(videos)), *said], axis=0) / whole

    @cached_property
    def _slip_weights(self) -> dict[Term, float]:
        """A stem that the archive holds often is no rare name, and would crowd out those that are."""
        near = [term for term in self._names.near_stems(self._reader) if term not in self.weights]
        counts = zip(near, self._reader.text_index.frequencies(near), strict=True)
        return {term: names.WORTH * rarity(count, self._vectors.total) for term, count in counts}

    def _whole_weight(self, wording: Wording) -> float:
        return sum(self.weights[term] for term in wording.terms) or 1

    def _evidence(self, key: Key, passage: Passage, stems: str, cosine: float) -> Evidence:
        kind, wording = self.kinds[passage.kind], self._query.wording(passage.language)
        terms = wording.terms_among(stems)
        slips = self._names.slips_in(passage.text, wording, terms)
        weight = sum(self.weights[term] for term in terms) + names.WORTH * sum(self.weights[term] for term in slips)
        by_words = KEYWORDS.strength(wording.worth * weight / self._whole_weight(wording))
        by_meaning = self._scale.strength(cosine) - SHORTNESS_COST * max(TELLING_WORDS - stems.count(" ") - 1, 0)
        why = []
        if weight and by_words > min(by_meaning - 1, 0):
            found = list(map(wording.as_typed, terms))
            found += [f"“{name}”, which may be {wording.terms[term]}" for term, name in slips.items()]
            why.append(f"words in {kind.place}: {', '.join(found)}")
        if by_meaning > 0 or not why:
            why.append(f"meaning of {kind.place}")
        middle, strength = (passage.start + passage.end) / 2, fuse((by_words, by_meaning))
        return Evidence(kind.signal, *key, passage.start, passage.end, middle, strength, tuple(why), passage.language)


def rarity(count: int, total: int) -> float:
    return max(math.log((total + PRIOR_PASSAGES) / (count + PRIOR_MENTIONS)), LEAST_WEIGHT)
