"""The filters that search, summaries and links share."""

import datetime
import json
import math
import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Self, TypedDict

from storyreel.dates import parse_date
from storyreel.errors import UsageError
from storyreel.paths import PathLike, spellings
from storyreel.words import field_name, fold, printable


class FilterOptions(TypedDict, total=False):
    """A video must pass every filter given.

    folder: it lies in this folder, or in one of these.
    date_from, date_to: its date, whole or partial, overlaps this range. Both ends count; an undated video fails.
    tags: it has this tag, or all of these.
    min_duration, max_duration: its length, in seconds.
    fields: each of these metadata fields has the value given, or one of the values given. Case is ignored.
    dsl: on a cluster, its document in the videos index matches this query, given as a mapping or as JSON.
    """

    folder: PathLike | Sequence[PathLike] | None
    date_from: str | int | datetime.date | None
    date_to: str | int | datetime.date | None
    tags: str | Sequence[str] | None
    min_duration: float | None
    max_duration: float | None
    fields: Mapping[str, str | int | Sequence[str]] | None
    dsl: Mapping[str, Any] | str | None


@dataclass(frozen=True)
class Filters:
    """Checked options, in the form that the store compares. A facet is a field's name and the values that pass."""

    folders: tuple[str, ...] = ()
    date_from: str = ""
    date_to: str = ""
    min_duration: float | None = None
    max_duration: float | None = None
    facets: tuple[tuple[str, tuple[str, ...]], ...] = ()
    dsl: dict[str, Any] | None = None

    @classmethod
    def parse(cls, options: FilterOptions) -> Self:
        folder, tags = options.get("folder") or (), options.get("tags") or ()
        folders = [folder] if isinstance(folder, str | os.PathLike) else folder
        wanted: list[tuple[str, str | int | Sequence[str]]] = [
            ("tags", tag) for tag in ([tags] if isinstance(tags, str) else tags)
        ]
        wanted += (options.get("fields") or {}).items()
        try:
            date_from, date_to = (
                parse_date(str(d)) if d else "" for d in (options.get("date_from"), options.get("date_to"))
            )
        except ValueError as error:
            raise UsageError(f"date filter: {error}") from error
        if date_to and date_from[: len(date_to)] > date_to:
            raise UsageError(f"the date range ends ({date_to}) before it starts ({date_from})")
        shortest, longest = options.get("min_duration"), options.get("max_duration")
        if not 0 <= (shortest or 0) <= (math.inf if longest is None else longest):
            raise UsageError("durations must be 0 or more, and the minimum no more than the maximum")
        return cls(
            tuple(spelling for each in folders for spelling in spellings(each)),
            date_from,
            date_to,
            shortest,
            None if longest == math.inf else longest,
            tuple((field_name(printable(name)), _values(value)) for name, value in wanted),
            _query(options.get("dsl")),
        )


def _query(dsl: Mapping[str, Any] | str | None) -> dict[str, Any] | None:
    """People paste a whole search body as often as the query alone."""
    if dsl is None:
        return None
    try:
        query = json.loads(dsl if isinstance(dsl, str) else json.dumps(dict(dsl), default=str))
    except (ValueError, TypeError, RecursionError) as error:
        raise UsageError(f"the dsl filter is not JSON: {error}") from error
    if isinstance(query, dict) and query.keys() == {"query"}:
        query = query["query"]
    if not isinstance(query, dict) or len(query) != 1:
        raise UsageError('the dsl filter must be one query, such as {"term": {"tags": "news"}}')
    return query


def _values(value: str | int | Sequence[str]) -> tuple[str, ...]:
    values = value if isinstance(value, list | tuple | set) else [value]
    return tuple(fold(printable(str(each))) for each in values)
