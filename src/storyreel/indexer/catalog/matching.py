"""Finds the video that each row of a catalogue describes."""

import heapq
import os
import re
import unicodedata
from collections import defaultdict
from collections.abc import Iterable
from functools import cached_property
from pathlib import Path

from storyreel.core.errors import InputError
from storyreel.core.records import Metadata
from storyreel.indexer.catalog.rows import Catalog, Row
from storyreel.indexer.sidecar_names import stem_of

ROWS_NAMED = 5


def match_rows(path: Path, catalog: Catalog, files: Iterable[str]) -> tuple[dict[str, Metadata], list[str]]:
    """Each file's metadata, and notices. A row gives a path from the catalogue's folder, or a unique ending."""
    finder = FileFinder(os.path.realpath(path.parent), files)
    matched: dict[str, Row] = {}
    unmatched = []
    for row in catalog.rows:
        found = finder.find(row.file)
        if len(found) > 1:
            either = " or ".join(heapq.nsmallest(2, found))
            raise InputError(f"{path}, {row.place}: {row.file!r} could be {either}; give more of its path")
        if not found:
            unmatched.append(f"{row.place} ({row.file or 'no file given'})")
        elif (first := matched.setdefault(found[0], row)).metadata != row.metadata:
            places = first.place.together_with(row.place)
            raise InputError(f"{path}, {places}: both describe {found[0]}, and they differ")
    for row in catalog.rows:
        for name in row.enclosed_files:
            if len(found := finder.find(name)) == 1 and found[0] not in matched:
                raise InputError(
                    f"{path}, {row.place}: a quotation mark is never closed, or not before the row for {name!r}; "
                    "if that line does belong in the cell, give the video a row of its own too"
                )
    notice = f"{path}: {len(unmatched)} of its rows match no video: {', '.join(unmatched[:ROWS_NAMED])}"
    return {file: row.metadata for file, row in matched.items()}, catalog.notices + ([notice] if unmatched else [])


def parts_of(path: str) -> list[str]:
    """Catalogues are typed on other systems, where case, slashes and the coding of accents differ."""
    return [part for part in re.split(r"[\\/]", unicodedata.normalize("NFC", path).casefold()) if part not in ("", ".")]


class Ending:
    """The files whose paths share their last `length` parts."""

    def __init__(self, length: int) -> None:
        self.length = length
        self.files: list[str] = []

    @cached_property
    def longer(self) -> dict[str, Ending]:
        """By the folder that comes before. Grouping them once is what keeps a thousand 00000.MTS quick."""
        endings: dict[str, Ending] = defaultdict(lambda: Ending(self.length + 1))
        for file in self.files:
            if folders := parts_of(file)[: -self.length]:
                endings[folders[-1]].files.append(file)
        return endings


class FileFinder:
    def __init__(self, folder: str, files: Iterable[str]) -> None:
        self._folder, self._files = folder, set(files)
        self._by_name: dict[str, Ending] = defaultdict(lambda: Ending(1))
        for file in self._files:
            name = parts_of(file)[-1]
            for key in {name, stem_of(name)}:
                self._by_name[key].files.append(file)

    def find(self, given: str) -> list[str]:
        """The files that share the longest ending with the given path."""
        if (exact := os.path.normpath(os.path.join(self._folder, given))) in self._files:
            return [exact]
        parts = parts_of(given)
        if not parts or not (ending := self._by_name.get(parts.pop())):
            return []
        while parts and parts[-1] in ending.longer:
            ending = ending.longer[parts.pop()]
        # An absolute path may start with another machine's drive; a relative one must match throughout.
        return ending.files if not parts or re.match(r"[\\/]|\w:|\.\.", given) else []
