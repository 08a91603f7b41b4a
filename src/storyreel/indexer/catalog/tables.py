"""What every form of catalogue shares: column names, the header row, and rows as named cells."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import islice
from typing import Any

from storyreel.core.errors import InputError
from storyreel.core.words import field_name

FILE_COLUMNS = ("path", "file path", "filepath", "file", "filename", "file name", "video")
ALIASES = {"identifier": "id", "keywords": "tags", "tag": "tags"}
TITLE_ROWS = 20
NO_HEADER = 'no header row with a "file" or "path" column, and another beside it, was found'


@dataclass(frozen=True)
class Place:
    """Where a row starts: a line of a text file, or a row of a sheet."""

    number: int
    sheet: str = ""

    def __str__(self) -> str:
        return f"row {self.number} of sheet {self.sheet!r}" if self.sheet else f"line {self.number}"

    def together_with(self, other: Place) -> str:
        return f"{self} and {other}" if self.sheet else f"lines {self.number} and {other.number}"


@dataclass(frozen=True)
class Record:
    """`enclosed_files` is what the lines of a row of several would name as their files, if each were a row."""

    place: Place
    cells: dict[str, Any]
    enclosed_files: tuple[str, ...] = ()


@dataclass(frozen=True)
class Header:
    """`names` has one entry for each cell of the row, and `columns` the positions of those that are not empty."""

    row_index: int
    names: list[str]

    @property
    def columns(self) -> dict[str, int]:
        return {name: position for position, name in enumerate(self.names) if name}

    def refuse_repeated_names(self, source: str) -> None:
        columns = self.columns
        if repeated := [name for position, name in enumerate(self.names) if name and columns[name] != position]:
            raise InputError(f"{source}: more than one column is called {min(repeated)!r}")


def column_name(text: str) -> str:
    return ALIASES.get(name := field_name(text), name)


def find_header(rows: Iterable[Sequence[str]]) -> Header | None:
    """The first row that names a file column and another. Title rows may come before it."""
    for index, cells in enumerate(islice(rows, TITLE_ROWS)):
        names = list(map(column_name, cells))
        if sum(map(bool, names)) > 1 and not set(FILE_COLUMNS).isdisjoint(names):
            return Header(index, names)
    return None


def holds_data(cells: dict[str, str]) -> bool:
    """Empty rows do not, nor does a header that is repeated further down."""
    return any(map(str.strip, cells.values())) and any(column_name(cell) != name for name, cell in cells.items())
