"""Reads the user's catalogue, CSV or JSON Lines, and finds the file that each row describes."""

import csv
import io
import json
import os
import re
import unicodedata
from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from itertools import islice, takewhile
from pathlib import Path
from typing import Any

from storyreel import limits
from storyreel.dates import Order, order_shown_by, parse_date
from storyreel.errors import InputError
from storyreel.media.container import split_tags
from storyreel.records import Metadata
from storyreel.textfiles import read_text
from storyreel.words import field_name

FILE_COLUMNS = ("path", "file path", "filepath", "file", "filename", "file name", "video")
ALIASES = {"identifier": "id", "keywords": "tags", "tag": "tags"}
NO_DATE = {"", "-", "?", "n/a", "na", "n.d.", "nd", "none", "null", "undated", "unknown"}
TITLE_ROWS = 20
ROWS_NAMED = 5
Record = dict[str, Any]


@dataclass(frozen=True)
class Row:
    line: int
    file: str
    metadata: Metadata


def read_catalog(path: Path) -> list[Row]:
    """Raises InputError, naming the line, before anything is changed."""
    text = read_text(path, limits.CATALOG_BYTES)
    is_json = path.suffix.lower() in (".jsonl", ".ndjson", ".json") or text.lstrip().startswith("{")
    records = list(json_records(path, text) if is_json else csv_records(path, text))
    orders = {order_shown_by(str(record.get("date"))) for _, record in records} - {None}
    rows = []
    for line, record in records:
        try:
            rows.append(parse_row(line, record, next(iter(orders)) if len(orders) == 1 else None))
        except ValueError as error:
            raise InputError(f"{path}, line {line}: {error}") from error
    return rows


def column_name(text: str) -> str:
    return ALIASES.get(name := field_name(text), name)


def json_records(path: Path, text: str) -> Iterator[tuple[int, Record]]:
    for line, content in enumerate(io.StringIO(text, newline=None), 1):
        if not content.strip():
            continue
        try:
            record = json.loads(content)
        except (ValueError, RecursionError) as error:
            raise InputError(f"{path}, line {line}: not JSON Lines, which has one object a line: {error}") from error
        if not isinstance(record, dict):
            raise InputError(f"{path}, line {line}: not JSON Lines, which has one object a line")
        yield line, {column_name(name): value for name, value in record.items()}


def csv_records(path: Path, text: str) -> Iterator[tuple[int, Record]]:
    csv.field_size_limit(max(csv.field_size_limit(), limits.SIDECAR_BYTES))
    delimiter, header_row, header = find_header(path, text)
    if repeated := {name for name in header if name and header.count(name) > 1}:
        raise InputError(f"{path}: more than one column is called {min(repeated)!r}")
    reader = csv.reader(io.StringIO(text, newline=None), delimiter=delimiter, skipinitialspace=True)
    for cells in islice(reader, header_row + 1, None):
        if any(map(str.strip, cells[len(header) :])):
            raise InputError(
                f"{path}, line {reader.line_num}: too many cells; put quotes around a cell that holds {delimiter!r}"
            )
        if any(map(str.strip, cells)) and list(map(column_name, cells)) != header:
            yield reader.line_num, {name: cell for name, cell in zip(header, cells, strict=False) if name}
    if text.count('"') % 2 and "\n" in "".join(cells if reader.line_num > header_row + 1 else ()):
        raise InputError(f"{path}: a quotation mark is opened and never closed")


def find_header(path: Path, text: str) -> tuple[str, int, list[str]]:
    """The delimiter, row number and column names. The header is the first row that names a file column."""
    headers = []
    for delimiter in ",;\t|":
        rows = csv.reader(io.StringIO(text[:100_000], newline=None), delimiter=delimiter, skipinitialspace=True)
        for number, cells in enumerate(islice(rows, TITLE_ROWS)):
            names = list(map(column_name, cells))
            if sum(map(bool, names)) > 1 and not set(FILE_COLUMNS).isdisjoint(names):
                headers.append((delimiter, number, names))
                break
    if not headers:
        raise InputError(f'{path}: no header row with a "file" or "path" column, and another beside it, was found')
    return min(headers, key=lambda header: (header[1], -len(header[2])))


def as_text(value: Any) -> str:
    if isinstance(value, list):
        return "; ".join(map(as_text, value))
    text = "" if value is None else value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)
    return unicodedata.normalize("NFC", text).strip()


def parse_row(line: int, record: Record, order: Order | None) -> Row:
    cells = {name: text for name, value in record.items() if (text := as_text(value))}
    column = next((name for name in FILE_COLUMNS if name in cells), None)
    if not column:
        return Row(line, "", Metadata())
    file, date, tags = cells.pop(column), cells.pop("date", ""), cells.pop("tags", "")
    metadata = Metadata(
        **{name: cells.pop(name, "") for name in ("id", "title", "description", "rights")},  # type: ignore[arg-type]
        date="" if date.lower() in NO_DATE else parse_date(date, order),
        tags=split_tags(f"{tags};" if isinstance(record.get("tags"), list) else tags),
    )
    return Row(line, file, replace(metadata, fields=cells))


def parts_of(path: str) -> list[str]:
    """Catalogues are typed on other systems, where case, slashes and the coding of accents differ."""
    return [part for part in re.split(r"[\\/]", unicodedata.normalize("NFC", path).casefold()) if part not in ("", ".")]


def match_rows(catalog: Path, rows: list[Row], files: Iterable[str]) -> tuple[dict[str, Metadata], list[str]]:
    """Each file's metadata, and notices. A row gives a path from the catalogue's folder, or a unique ending."""
    known, by_name = set(files), defaultdict(list)
    for file in known:
        name = parts_of(file)[-1]
        for key in {name, name.rpartition(".")[0]}:
            by_name[key].append(file)
    matched: dict[str, Row] = {}
    unmatched = []
    folder = os.path.realpath(catalog.parent)
    for row in rows:
        wanted = parts_of(row.file) or [""]
        if (exact := os.path.normpath(os.path.join(folder, row.file))) in known:
            found = [exact]
        else:
            shared = {file: shared_ending(parts_of(file)[:-1], wanted[:-1]) for file in by_name.get(wanted[-1], ())}
            # An absolute path may start with another machine's drive; a relative one must match throughout.
            needed = 0 if re.match(r"[\\/]|\w:|\.\.", row.file) else len(wanted) - 1
            found = sorted(file for file, count in shared.items() if count >= max(needed, *shared.values()))
        if len(found) > 1:
            raise InputError(
                f"{catalog}, line {row.line}: {row.file!r} could be {found[0]} or {found[1]}; give more of its path"
            )
        if not found:
            unmatched.append(f"line {row.line} ({row.file or 'no file given'})")
        elif (first := matched.setdefault(found[0], row)).metadata != row.metadata:
            raise InputError(f"{catalog}, lines {first.line} and {row.line}: both describe {found[0]}, and they differ")
    notices = [f"{catalog}: {len(unmatched)} of its rows match no video: {', '.join(unmatched[:ROWS_NAMED])}"]
    return {file: row.metadata for file, row in matched.items()}, notices if unmatched else []


def shared_ending(a: list[str], b: list[str]) -> int:
    return len(list(takewhile(bool, map(str.__eq__, reversed(a), reversed(b)))))
