"""Finds passages by their meaning and their words, whichever track they belong to."""

from collections.abc import Sequence
from statistics import median
from typing import NamedTuple

import numpy as np

from storyreel.core.records import Integers, Passage
from storyreel.models.loading import Models
from storyreel.models.roles import SENTENCES
from storyreel.search.keywords import Keywords, WordMatch
from storyreel.store.reader import Reader
from storyreel.store.text_index import Key
from storyreel.tracks.evidence import Evidence, Query, fuse
from storyreel.tracks.track import PASSAGES, TextKind

# A vector of one or two words lies near that of any short query, so it needs a few words to count in full.
TELLING_WORDS, SHORTNESS_COST = 5, 0.25
# The reranker reads the best few passages, unless they are hopeless, already sure, or have the query's own words.
RERANKED, HOPELESS, SURE = 4, -1.75, 3.0


class TextSearch:
    """Among the passages of these `kinds`. Without `models`, nothing is reranked."""

    def __init__(self, reader: Reader, query: Query, kinds: dict[str, TextKind], models: Models | None) -> None:
        self._reader, self._query, self.kinds, self._models = reader, query, kinds, models
        self._meaning, self._vectors = query.vectors[SENTENCES.name], reader.vectors(PASSAGES.name)
        self._scale = reader.spaces[SENTENCES.name].calibration.query
        self.keywords = Keywords(reader, query)
        self._gains: dict[Key, float] = {}

    def find(self, depth: int, videos: Integers | None) -> list[Evidence]:
        hits = self._vectors.search(self._meaning, depth, videos)
        near = hits.scores > 0
        keys = {*zip(hits.videos[near].tolist(), hits.numbers[near].tolist(), strict=True)}
        judged = self._judged(sorted(keys.union(self.keywords.candidates(videos, depth))))
        self._gains = self._gains or self._rerank(judged)  # Once, so that deeper rounds agree with the first.
        # What was not read is taken to be no better than most of what was.
        unread = min(median(self._gains.values() or [0]), 0)
        return [each.evidence(self._gains.get(each.key, unread)) for each in judged]

    def judge(self, keys: list[Key]) -> list[Evidence]:
        return [each.evidence() for each in self._judged(keys)]

    def _judged(self, keys: list[Key]) -> list[Judged]:
        passages, stems = self._reader.parts_at(Passage, keys), self._reader.own_text_index.stems_at(keys)
        cosines = self._vectors.rows(*np.array(keys, np.int64).reshape(-1, 2).T) @ self._meaning
        judged = []
        for key, cosine in zip(keys, cosines.tolist(), strict=True):
            if kind := self.kinds.get((passage := passages[key]).kind):
                own = stems.get(key, "")
                by_meaning = self._scale.strength(cosine) - SHORTNESS_COST * max(TELLING_WORDS - own.count(" ") - 1, 0)
                judged.append(
                    Judged(key, passage, kind, by_meaning - kind.meaning_cost, self.keywords.match(passage, own, kind))
                )
        return judged

    def _rerank(self, judged: Sequence[Judged]) -> dict[Key, float]:
        """What each passage gains by being read. Those from release 0.1 have no language, and keep to its models."""
        if not self._models or not self._models.reranks or not self._meaning.any():
            return {}
        best = sorted(judged, key=lambda each: -each.strength)[:RERANKED]
        if not best or best[0].strength >= SURE or any(each.words.strength > 0 for each in best):
            return {}
        texts = {
            each.key: each.passage.text
            for each in best
            if each.strength > HOPELESS and each.kind.has_meaning and each.passage.language
        }
        gains = self._models.reranker.gains(self._query.plain, list(texts.values())) if texts else []
        return dict(zip(texts, gains, strict=True))


class Judged(NamedTuple):
    key: Key
    passage: Passage
    kind: TextKind
    by_meaning: float
    words: WordMatch

    @property
    def strength(self) -> float:
        return max(self.by_meaning, self.words.strength)

    def evidence(self, gain: float = 0.0) -> Evidence:
        passage, place, by_meaning = self.passage, self.kind.place, self.by_meaning + gain
        why, why_words = [], f"words in {place}: {', '.join(self.words.found)}" if self.words.found else ""
        if why_words and self.words.strength > min(by_meaning - 1, 0):
            why.append(why_words)
        if by_meaning > 0 or not why:
            why.append(f"meaning of {place}")
        times = passage.start, passage.end, (passage.start + passage.end) / 2
        strength = fuse((self.words.strength, by_meaning))
        return Evidence(
            self.kind.signal, *self.key, *times, strength, tuple(why), passage.language, self.words.held, why_words
        )
