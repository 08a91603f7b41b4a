"""Turns filters into the videos that pass them."""

import json
import os
import sqlite3
from collections.abc import Sequence

import numpy as np

from storyreel.core.errors import UsageError
from storyreel.core.filters import SPOKEN_LANGUAGE, Filters
from storyreel.core.languages import main_languages
from storyreel.core.records import Integers, Line, Metadata
from storyreel.core.words import field_name, fold
from storyreel.store.queries import Queries, integers_from

STANDARD_FIELDS = ("id", "title", "description", "date", "rights", "tags")
UNDER = "(path = ? OR (path > ? AND path < ?))"
VIDEOS_UNDER = f"SELECT video FROM files WHERE {UNDER} AND video IS NOT NULL"


def under(root: str) -> tuple[bytes, bytes, bytes]:
    """The parameters of `UNDER`: the path itself, and the range of paths below it."""
    stem = os.fsencode(root.rstrip(os.sep))
    return os.fsencode(root), stem + os.sep.encode(), stem + bytes([ord(os.sep) + 1])


def facet_values(metadata: Metadata) -> list[tuple[str, str]]:
    """A field such as "Smith; Jones" passes a filter for the whole of it, or for either name."""
    pairs = [(name, getattr(metadata, name)) for name in STANDARD_FIELDS if name != "tags"]
    pairs += [("tags", tag) for tag in metadata.tags]
    return pairs + [
        (field_name(name), part) for name, value in metadata.fields.items() for part in (value, *value.split(";"))
    ]


def facets_of(metadata: Metadata, transcript: Sequence[Line]) -> set[tuple[str, str]]:
    spoken = [(SPOKEN_LANGUAGE, language) for language in main_languages(transcript)]
    return {(name, fold(value)) for name, value in facet_values(metadata) + spoken if value.strip()}


class FacetQueries(Queries):
    def names(self) -> list[str]:
        return sorted(
            {*STANDARD_FIELDS, *self._column("SELECT DISTINCT name FROM facets WHERE name != ?", SPOKEN_LANGUAGE)}
        )

    def check_names(self, filters: Filters) -> None:
        for name, _ in filters.facets:
            if name not in (*STANDARD_FIELDS, SPOKEN_LANGUAGE) and not self._value(
                "SELECT 1 FROM facets WHERE name = ?", name
            ):
                raise UsageError(f"no video has a field {name!r}; the fields are {', '.join(self.names())}")

    def videos_with(self, name: str, value: str) -> list[int]:
        query = "SELECT video FROM facets WHERE name = ? AND value = ? AND video IN (SELECT video FROM files)"
        return self._column(query, name, fold(value))


def passing_videos(connection: sqlite3.Connection, filters: Filters, live: Integers) -> Integers:
    """Of the `live` ones, in rising order."""
    if filters.dsl:
        raise UsageError("a dsl filter runs on a cluster, and the setting elasticsearch names none")
    FacetQueries(connection).check_names(filters)
    tests, values = ["TRUE"], list[object]()
    if filters.folders is not None:
        in_folders = {row[0] for folder in filters.roots for row in connection.execute(VIDEOS_UNDER, under(folder))}
        tests.append("number IN (SELECT value FROM json_each(?))")
        values.append(json.dumps(list(in_folders)))
    # A partial date sorts before all of its days, and after them with a ~ added. A range is A/B, or A/.. if open.
    if filters.first_day:
        tests.append("date != '' AND replace(substr(date, instr(date, '/') + 1), '..', '9999') || '~' >= ?")
        values.append(filters.first_day)
    if filters.last_day:
        tests.append("date != '' AND substr(date, 1, instr(date || '/', '/') - 1) <= ?")
        values.append(filters.last_day)
    for test, seconds in (("duration >= ?", filters.min_duration), ("duration <= ?", filters.max_duration)):
        if seconds is not None:
            tests.append(test)
            values.append(seconds)
    for name, wanted in filters.facets:
        tests.append(
            "number IN (SELECT video FROM facets WHERE name = ? AND value IN (SELECT value FROM json_each(?)))"
        )
        values += [name, json.dumps(wanted)]
    query = f"SELECT group_concat(number, ' ') FROM videos WHERE {' AND '.join(tests)}"
    return live[np.isin(live, integers_from(connection.execute(query, values)))]
