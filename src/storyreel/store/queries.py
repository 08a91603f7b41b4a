"""What the parts of a `Reader` share."""

import json
import sqlite3
from dataclasses import asdict
from typing import Any

import numpy as np

from storyreel.core.records import Integers, Line, Word


class Queries:
    """Questions about one committed state. The connection never leaves the store."""

    def __init__(self, connection: sqlite3.Connection) -> None:
        self._connection = connection

    def _rows(self, query: str, *parameters: object) -> sqlite3.Cursor:
        return self._connection.execute(query, parameters)

    def _column(self, query: str, *parameters: object) -> list[Any]:
        return [row[0] for row in self._rows(query, *parameters)]

    def _value(self, query: str, *parameters: object) -> Any:
        return (self._rows(query, *parameters).fetchone() or (None,))[0]


def integers_from(concatenated: sqlite3.Cursor) -> Integers:
    """Of a `group_concat` with spaces. One string crosses into Python far quicker than a row for each."""
    return np.fromstring(concatenated.fetchone()[0] or "", np.int64, sep=" ")


def as_json(record: Any) -> str:
    return json.dumps(record, default=asdict, separators=(",", ":"))


def line_as_row(line: Line) -> tuple[Any, ...]:
    words = as_json([(word.start, word.end, word.text, word.estimated) for word in line.words])
    return line.start, line.end, line.text, line.language, words


def line_from_row(start: float, end: float, text: str, language: str, words: str) -> Line:
    return Line(start, end, text, language, tuple(Word(*word) for word in json.loads(words)))
