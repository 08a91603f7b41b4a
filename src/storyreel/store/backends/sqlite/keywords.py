"""The keyword index over passages, in SQLite FTS5. Words are stemmed in Python, so no query syntax reaches it."""

import json
import sqlite3
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from storyreel.core.filters import Filters
from storyreel.core.records import Integers, Passage
from storyreel.core.wording import Term
from storyreel.core.words import stems_of, words_of
from storyreel.store.backends.sqlite.scope import passing_videos
from storyreel.store.queries import integers_from
from storyreel.store.recent import Recall
from storyreel.store.text_index import Key, Weights, whole_weight

# A phrase is looked up by this many of its words, and passages overlap by as many so that none falls between two.
PHRASE_WORDS = 12
PASSAGE_BITS = 24


def keyword_rows(video: int, passages: Sequence[Passage]) -> list[tuple[int, str, str]]:
    stems = [stems_of(words_of(passage.text, passage.language), passage.language) for passage in passages]
    rows = []
    for number, passage in enumerate(passages):
        following: list[str] = []
        for later in range(number + 1, min(number + PHRASE_WORDS, len(passages))):
            if passages[later].kind == passage.kind and passage.runs_on:
                following += stems[later][:PHRASE_WORDS]
        bridge = stems[number][-PHRASE_WORDS:] + following[:PHRASE_WORDS] if following else []
        rows.append((video << PASSAGE_BITS | number, " ".join(stems[number]), " ".join(bridge)))
    return rows


def put_keywords(connection: sqlite3.Connection, video: int, passages: Sequence[Passage]) -> None:
    connection.execute("DELETE FROM keywords WHERE rowid >= ? AND rowid < ?", _rowids(video))
    connection.executemany(
        "INSERT INTO keywords (rowid, stems, bridge) VALUES (?, ?, ?)", keyword_rows(video, passages)
    )


def stored_keywords(connection: sqlite3.Connection, video: int) -> list[tuple[int, str, str]]:
    query = "SELECT rowid, stems, bridge FROM keywords WHERE rowid >= ? AND rowid < ? ORDER BY rowid"
    return connection.execute(query, _rowids(video)).fetchall()


class SqliteTextIndex:
    """For one request. Each term's passages are read once, and ranked here: FTS5's own ranking is ten times slower."""

    def __init__(self, connection: sqlite3.Connection, live_videos: Callable[[], Integers], recall: Recall) -> None:
        self._connection, self._live_videos, self._recall = connection, live_videos, recall
        # A request may need more lists than are remembered, and asks for each several times.
        self._postings: dict[Term, Integers] = {}

    def passing(self, filters: Filters) -> Integers:
        return self._recall(repr(filters), lambda: passing_videos(self._connection, filters, self._live_videos()))

    def with_any(self, terms: Weights, videos: Integers | None, limit: int) -> list[Key]:
        rowids = np.sort(np.concatenate([np.zeros(0, np.int64), *map(self._holding, terms)]), kind="stable")
        return self._ranked(rowids[np.diff(rowids, prepend=-1) > 0], terms, videos, limit)

    def with_phrase(self, stems: Term, terms: Weights, videos: Integers | None, limit: int = -1) -> list[Key]:
        return self._ranked(self._matching(_quoted(stems[:PHRASE_WORDS])), terms, videos, limit)

    def stems_at(self, keys: Sequence[Key]) -> dict[Key, str]:
        """Each passage's stems, with spaces between. Reading them is several times quicker than making them again."""
        query = "SELECT key.value, stems FROM json_each(?) AS key CROSS JOIN keywords ON keywords.rowid = key.value"
        rowids = [video << PASSAGE_BITS | number for video, number in keys]
        rows = self._connection.execute(query, (json.dumps(rowids),))
        return {divmod(rowid, 1 << PASSAGE_BITS): stems for rowid, stems in rows}

    def has(self, term: Term) -> bool:
        query = "SELECT 1 FROM keywords WHERE keywords MATCH ? LIMIT 1"
        return bool(self._connection.execute(query, (_quoted(term),)).fetchone())

    def frequencies(self, terms: Sequence[Term]) -> list[int]:
        return [len(self._holding(term)) for term in terms]

    def mentions(self, terms: Sequence[Term], videos: Integers) -> Integers:
        counts = [np.diff(np.searchsorted(self._holding(term), _rowids(videos)), axis=0)[0] for term in terms]
        return np.array(counts, np.int64).reshape(len(terms), len(videos))

    def _holding(self, term: Term) -> Integers:
        if term not in self._postings:
            self._postings[term] = self._recall(term, lambda: self._matching(f"stems : {_quoted(term)}"))
        return self._postings[term]

    def _matching(self, expression: str) -> Integers:
        """In rising order."""
        query = "SELECT group_concat(rowid, ' ') FROM keywords WHERE keywords MATCH ?"
        return np.sort(integers_from(self._connection.execute(query, (expression,))), kind="stable")

    def _ranked(self, rowids: Integers, terms: Weights, videos: Integers | None, limit: int) -> list[Key]:
        rowids = rowids[np.isin(rowids >> PASSAGE_BITS, self._live_videos() if videos is None else videos)]
        scores = np.zeros(len(rowids) + 1, np.int64)
        for term, weight in terms.items():
            places = np.searchsorted(rowids, holding := self._holding(term))
            scores[places[np.append(rowids, -1)[places] == holding]] += whole_weight(weight)
        return [divmod(rowid, 1 << PASSAGE_BITS) for rowid in rowids[_highest(scores[:-1], limit)].tolist()]


def _highest(scores: Integers, limit: int) -> Integers:
    """Their places, the highest first and the earlier of two equals first. A negative `limit` gives all."""
    # One number holds both score and place, since partitioning is far quicker than a stable sort but keeps no order.
    ranks = np.arange(len(scores)) - scores * len(scores)
    first = np.partition(ranks, limit)[:limit] if 0 <= limit < len(ranks) else ranks
    return np.sort(first) % max(len(scores), 1)


def _rowids(video: Any) -> tuple[Any, Any]:
    """The first and the one past the last, for a video or for an array of them."""
    return video << PASSAGE_BITS, video + 1 << PASSAGE_BITS


def _quoted(stems: Term) -> str:
    """Stems hold letters and digits only, so there is nothing to escape."""
    return f'"{" ".join(stems)}"'
