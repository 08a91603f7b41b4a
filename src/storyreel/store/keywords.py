"""The keyword index over passages, in SQLite FTS5. Words are stemmed in Python, so no query syntax reaches it."""

import json
import math
import sqlite3
from collections.abc import Iterable, Sequence

from storyreel.records import Integers, Passage
from storyreel.words import stems_of, words_of

# A phrase is looked up by this many of its words, and passages overlap by as many so that none falls between two.
PHRASE_WORDS = 12
PASSAGE_BITS = 24


def keyword_rows(video: int, passages: Sequence[Passage]) -> list[tuple[int, str, str]]:
    stems = [stems_of(words_of(passage.text)) for passage in passages]
    rows = []
    for number, passage in enumerate(passages):
        following: list[str] = []
        for later in range(number + 1, min(number + PHRASE_WORDS, len(passages))):
            if passages[later].kind == passage.kind and passage.kind in ("speech", "description"):
                following += stems[later][:PHRASE_WORDS]
        bridge = stems[number][-PHRASE_WORDS:] + following[:PHRASE_WORDS] if following else []
        rows.append((video << PASSAGE_BITS | number, " ".join(stems[number]), " ".join(bridge)))
    return rows


class KeywordIndex:
    def __init__(self, connection: sqlite3.Connection) -> None:
        self._connection = connection

    def replace(self, video: int, passages: Sequence[Passage]) -> None:
        self._connection.execute("DELETE FROM keywords WHERE rowid >= ? AND rowid < ?", _rowids(video))
        self._connection.executemany(
            "INSERT INTO keywords (rowid, stems, bridge) VALUES (?, ?, ?)", keyword_rows(video, passages)
        )

    def rows(self, video: int) -> list[tuple[int, str, str]]:
        query = "SELECT rowid, stems, bridge FROM keywords WHERE rowid >= ? AND rowid < ? ORDER BY rowid"
        return self._connection.execute(query, _rowids(video)).fetchall()

    def with_any(self, terms: Iterable[Sequence[str]], videos: Integers | None, limit: int) -> list[tuple[int, int]]:
        """(video, passage) for the best passages that hold any of the terms. A term is a run of stems."""
        alternatives = " OR ".join(map(_quoted, terms))
        return self._search(f"stems : ({alternatives})", videos, limit) if alternatives else []

    def with_phrase(
        self, stems: Sequence[str], videos: Integers | None, limit: int = -1, terms: Iterable[Sequence[str]] = ()
    ) -> list[tuple[int, int]]:
        """(video, passage) for the passages in which the phrase may start, those with more of `terms` first."""
        phrase = _quoted(stems[:PHRASE_WORDS])
        return self._search(f"{phrase} AND ({' OR '.join([phrase, *map(_quoted, terms)])})", videos, limit)

    def passages_by_video(self, term: Sequence[str]) -> dict[int, int]:
        """How many of each video's passages hold the term."""
        query = f"SELECT rowid >> {PASSAGE_BITS}, count(*) FROM keywords WHERE keywords MATCH ? GROUP BY 1"
        return dict(self._connection.execute(query, (f"stems : {_quoted(term)}",)))

    def rarity(self, stems: Iterable[str], passages: int) -> dict[str, float]:
        """Inverse document frequency, smoothed so that a small archive does not decide that a word is common."""
        query = "SELECT doc FROM keyword_counts WHERE term = ? AND col = 'stems'"
        counts = {stem: (self._connection.execute(query, (stem,)).fetchone() or (0,))[0] for stem in set(stems)}
        return {stem: math.log((passages + 100) / (count + 2)) for stem, count in counts.items()}

    def _search(self, expression: str, videos: Integers | None, limit: int) -> list[tuple[int, int]]:
        among = "SELECT value FROM json_each(:videos)" if videos is not None else "SELECT video FROM files"
        rows = self._connection.execute(
            f"""SELECT rowid FROM keywords WHERE keywords MATCH :expression AND rowid >> {PASSAGE_BITS} IN ({among})
                ORDER BY bm25(keywords), rowid LIMIT :limit""",
            {"expression": expression, "limit": limit, "videos": json.dumps([] if videos is None else videos.tolist())},
        )
        return [divmod(rowid, 1 << PASSAGE_BITS) for (rowid,) in rows]


def _rowids(video: int) -> tuple[int, int]:
    return video << PASSAGE_BITS, video + 1 << PASSAGE_BITS


def _quoted(stems: Sequence[str]) -> str:
    """Stems hold letters and digits only, so there is nothing to escape."""
    return f'"{" ".join(stems)}"'
