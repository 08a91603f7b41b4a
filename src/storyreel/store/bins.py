"""The bins, in a file of their own, so that they can be saved while another process indexes."""

import json
import os
import secrets
import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path

from storyreel.core import limits
from storyreel.core.clock import seconds_in
from storyreel.core.errors import ArchiveError, ConflictError, NotFoundError, ReadOnlyError, UsageError
from storyreel.core.records import Bin, ListedBin, SavedClip
from storyreel.core.words import fold, printable
from storyreel.store.database import explained
from storyreel.store.queries import Queries, as_json

BINS = "bins.sqlite"
VERSION = 1
SCHEMA = Path(__file__).with_suffix(".sql")
SavedBin = Bin[SavedClip]


class BinTables(Queries):
    """One transaction. A bin goes by its id or by its name, whatever the case."""

    def listed(self) -> list[ListedBin]:
        query = """SELECT id, name, revision, count, seconds, changed
                   FROM bins JOIN steps ON bin = id AND steps.step = bins.step ORDER BY changed DESC"""
        return [ListedBin(*row) for row in self._rows(query)]

    def id_of(self, name: str) -> str | None:
        query = "SELECT id FROM bins WHERE id = ?1 OR folded_name = ?1 ORDER BY id != ?1"
        return self._value(query, fold(printable(name)))

    def get(self, name: str) -> SavedBin:
        if not (bin_id := self.id_of(name)):
            raise NotFoundError(f"there is no bin {printable(name)!r}; it may have been deleted")
        name, revision, step = self._rows("SELECT name, revision, step FROM bins WHERE id = ?", bin_id).fetchone()
        clips = json.loads(self._value("SELECT clips FROM steps WHERE bin = ? AND step = ?", bin_id, step))
        labels = dict(self._rows("SELECT step, label FROM steps WHERE bin = ?", bin_id))
        undo, redo = labels[step] if step - 1 in labels else "", labels.get(step + 1, "")
        return Bin(bin_id, name, revision, [SavedClip(**clip) for clip in clips], undo, redo)

    def create(self, name: str) -> SavedBin:
        bin_id, name = secrets.token_hex(8), self._free_name(name)
        self._rows("INSERT INTO bins (id, name, folded_name) VALUES (?, ?, ?)", bin_id, name, fold(name))
        self._rows("INSERT INTO steps VALUES (?, 0, '', 0, 0, '[]')", bin_id)
        return self.get(bin_id)

    def rename(self, saved: SavedBin, name: str) -> SavedBin:
        name = self._free_name(name, saved.id)
        self._rows("UPDATE bins SET name = ?, folded_name = ? WHERE id = ?", name, fold(name), saved.id)
        return self.travel(saved, steps=0)

    def delete(self, saved: SavedBin) -> None:
        self._rows("DELETE FROM bins WHERE id = ?", saved.id)

    def save(self, saved: SavedBin, clips: list[SavedClip], label: str) -> SavedBin:
        """As a step that can be undone, unless it changes nothing."""
        if clips == saved.clips:
            return saved
        if len(clips) > limits.BIN_CLIPS:
            raise UsageError(f"a bin holds {limits.BIN_CLIPS:,} clips, and {saved.name!r} would have {len(clips):,}")
        step = self._value("SELECT step + 1 FROM bins WHERE id = ?", saved.id)
        self._rows("DELETE FROM steps WHERE bin = ? AND (step >= ? OR step < ?)", saved.id, step, step - limits.UNDOS)
        row = saved.id, step, label, len(clips), round(seconds_in(clips), 3), as_json(clips)
        self._rows("INSERT INTO steps VALUES (?, ?, ?, ?, ?, ?)", *row)
        return self.travel(saved, steps=1)

    def travel(self, saved: SavedBin, steps: int) -> SavedBin:
        query = """UPDATE bins SET step = step + ?, revision = revision + 1, changed = strftime('%Y-%m-%dT%H:%M:%fZ')
                   WHERE id = ?"""
        self._rows(query, steps, saved.id)
        return self.get(saved.id)

    def _free_name(self, name: str, own_id: str | None = None) -> str:
        name = " ".join(printable(name).split())
        if not 0 < len(name) <= limits.BIN_NAME_CHARACTERS:
            raise UsageError(f"a bin's name must have from 1 to {limits.BIN_NAME_CHARACTERS} characters")
        if self.id_of(name) not in (None, own_id):
            raise ConflictError(f"there is already a bin named {name!r}")
        return name


def can_save_bins(folder: Path) -> bool:
    return os.access(folder, os.W_OK) and (not (folder / BINS).exists() or os.access(folder / BINS, os.W_OK))


@contextmanager
def reading_bins(folder: Path) -> Iterator[BinTables]:
    """It makes no file. Nor does the rollback journal, unlike a write-ahead log."""
    file = folder / BINS
    with transaction(file, file if file.exists() and file.stat().st_size else ":memory:", "BEGIN") as tables:
        yield tables


@contextmanager
def writing_bins(folder: Path) -> Iterator[BinTables]:
    """Writers take turns, so each change is made to what the last one left."""
    if not can_save_bins(folder):
        raise ReadOnlyError(f"{folder} is read-only, so its bins cannot be changed")
    with transaction(folder / BINS, folder / BINS, "BEGIN IMMEDIATE") as tables:
        yield tables


@contextmanager
def transaction(file: Path, database: Path | str, begin: str) -> Iterator[BinTables]:
    with (
        explained(file.parent, "restore it from a backup, or move it away to start with no bins", BINS),
        closing(sqlite3.connect(database, timeout=60, isolation_level=None)) as connection,
    ):
        connection.executescript("PRAGMA foreign_keys = ON; PRAGMA secure_delete = ON")
        (version,) = connection.execute("PRAGMA user_version").fetchone()
        if version > VERSION:
            raise ArchiveError(f"{file} has version {version}, which is newer than {VERSION}; upgrade storyreel")
        if not version:
            connection.executescript(f"BEGIN IMMEDIATE; {SCHEMA.read_text('utf-8')} COMMIT")
        connection.execute(begin)
        yield BinTables(connection)
        connection.commit()
