"""The values that filters can take, with how many videos each would let through."""

import json
import os
from collections import Counter, defaultdict
from functools import cache
from itertools import pairwise
from pathlib import Path

from storyreel.core.dates import first_and_last_day
from storyreel.core.filters import SPOKEN_LANGUAGE
from storyreel.core.records import Facets, FacetValue, Metadata
from storyreel.core.words import fold, printable
from storyreel.store.backends.sqlite.scope import facet_values
from storyreel.store.queries import Queries

AMONG = "IN (SELECT value FROM json_each(?))"
# These tell one video from another, and a longer value is prose.
NOT_OFFERED, LONGEST_VALUE = ("id", "title", "description", "date"), 200


class FacetCounts(Queries):
    def of(self, videos: list[int], containing: str, most: int) -> Facets:
        """Of each kind, the `most` commonest values that have `containing` in them."""
        among, wanted = json.dumps(videos), fold(printable(containing))

        def offered(counts: Counter[str]) -> list[FacetValue]:
            matching = (FacetValue(value, count) for value, count in counts.items() if wanted in fold(value))
            return sorted(matching, key=lambda each: (-each.videos, each.value))[:most]

        fields = self._fields(among, wanted, most)
        years = sorted(offered(self._years(among)), key=lambda each: each.value, reverse=True)
        tags, languages = fields.pop("tags", []), fields.pop(SPOKEN_LANGUAGE, [])
        return Facets(len(videos), offered(self._folders(among)), years, tags, languages, fields)

    def newest_first(self, videos: list[int], limit: int, offset: int) -> list[int]:
        query = f"SELECT number FROM videos WHERE number {AMONG} ORDER BY date DESC, title, number LIMIT ? OFFSET ?"
        return self._column(query, json.dumps(videos), limit, offset)

    def _fields(self, among: str, wanted: str, most: int) -> dict[str, list[FacetValue]]:
        query = f"""SELECT name, value, videos, example FROM (
                        SELECT name, value, count(*) AS videos, min(video) AS example,
                               row_number() OVER (PARTITION BY name ORDER BY count(*) DESC, value) AS rank
                        FROM facets WHERE +video {AMONG} AND name NOT {AMONG} AND length(value) <= ? AND instr(value, ?)
                        GROUP BY name, value)
                    WHERE rank <= ? ORDER BY name, rank"""
        spellings, fields = cache(self._spellings), defaultdict(list)
        for name, value, videos, example in self._rows(
            query, among, json.dumps(NOT_OFFERED), LONGEST_VALUE, wanted, most
        ):
            fields[name].append(FacetValue(spellings(example).get((name, value), value), videos))
        return dict(fields)

    def _spellings(self, video: int) -> dict[tuple[str, str], str]:
        """The index has lost their capitals."""
        metadata = Metadata.from_json(json.loads(self._value("SELECT metadata FROM documents WHERE video = ?", video)))
        return {(name, fold(value)): value.strip() for name, value in facet_values(metadata)}

    def _years(self, among: str) -> Counter[str]:
        """A date that is a range counts for each of the years offered that it covers."""
        query = f"SELECT date, count(*) FROM videos WHERE date != '' AND number {AMONG} GROUP BY date"
        spans, years = Counter[tuple[str, str]](), set[str]()
        for date, count in self._rows(query, among):
            first, last = (day[:4] for day in first_and_last_day(date))
            spans[first, last] += count
            years.update(year for year in (first, last) if year in date)
        return Counter(
            {year: sum(count for (first, last), count in spans.items() if first <= year <= last) for year in years}
        )

    def _folders(self, among: str) -> Counter[str]:
        """One that only leads to another folder is left out."""
        directly_in = defaultdict(set)
        for path, video in self._rows(f"SELECT path, video FROM files WHERE video {AMONG}", among):
            directly_in[path.rpartition(os.fsencode(os.sep))[0]].add(video)
        own = {Path(os.fsdecode(name) + os.sep): videos for name, videos in directly_in.items()}
        under, branches = defaultdict[Path, set[int]](set), defaultdict[Path, set[Path]](set)
        for folder, videos in own.items():
            under[folder] |= videos
            for inner, outer in pairwise((folder, *folder.parents)):
                under[outer] |= videos
                branches[outer].add(inner)
        offered = (folder for folder in under if folder in own or len(branches[folder]) > 1)
        return Counter({printable(str(folder)): len(under[folder]) for folder in offered})
