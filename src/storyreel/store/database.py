"""The archive's SQLite file: its format version, its connections and its transactions."""

import os
import queue
import sqlite3
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from pathlib import Path, PurePath

from storyreel.core.errors import ArchiveError
from storyreel.core.threads import FairLock
from storyreel.store.migrations import FORMAT_VERSION, migrate, show_as_current, version_of

DATABASE = "archive.sqlite"
APPLICATION_ID = 0x5354524C
REPAIR = "`storyreel check --repair` mends it if the damage is to an index"
RESTORE = "restore it from a backup, or index anew"


def create_database(folder: Path, fill: Callable[[sqlite3.Connection], None]) -> None:
    """The file appears whole or not at all."""
    with explained(folder), new_draft(folder) as draft:
        with closing(sqlite3.connect(draft, isolation_level=None)) as connection:
            fill(connection)
            connection.execute("PRAGMA journal_mode = WAL")
        draft.rename(folder / DATABASE)


@contextmanager
def new_draft(folder: Path) -> Iterator[Path]:
    """An empty database beside the real one, for a while."""
    draft = folder / f"{DATABASE}.draft"
    for leftover in folder.glob(f"{draft.name}*"):
        leftover.unlink()
    with closing(sqlite3.connect(draft, isolation_level=None)) as connection:
        connection.execute(f"PRAGMA application_id = {APPLICATION_ID}")
        migrate(connection)
    try:
        yield draft
    finally:
        draft.unlink(missing_ok=True)


@contextmanager
def explained(folder: Path, if_damaged: str = REPAIR, file: str = DATABASE) -> Iterator[None]:
    """Turns SQLite's failures into errors that say what to do."""
    try:
        yield
    except sqlite3.DatabaseError as error:
        name = getattr(error, "sqlite_errorname", "")
        # A full-text table that cannot read its own settings says only that it could not start.
        if name.startswith(("SQLITE_CORRUPT", "SQLITE_NOTADB")) or "fts5" in str(error) or "vtable" in str(error):
            raise ArchiveError(f"{folder / file} is damaged ({error}); {if_damaged}") from error
        if name.startswith(("SQLITE_FULL", "SQLITE_IOERR", "SQLITE_READONLY", "SQLITE_CANTOPEN", "SQLITE_BUSY")):
            raise ArchiveError(
                f"{folder}: {error}. Check its disk for space and access; nothing committed is lost"
            ) from error
        raise


def uri_of(file: PurePath) -> str:
    """SQLite refuses a host in a URI, so the server of a Windows share goes into the path."""
    uri = file.as_uri()
    return uri if uri.startswith("file:///") else f"file://{uri.removeprefix('file:')}"


class Connection(sqlite3.Connection):
    """`version` is the format that the database had when this was opened."""

    version: int


class Database:
    """Safe to use from many threads. A reader sees one committed state, however long it reads."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self._idle: queue.LifoQueue[Connection] = queue.LifoQueue()
        self._writing = FairLock()
        with explained(folder, RESTORE):
            self._idle.put(self._connect())

    @property
    def version(self) -> int:
        with self.read() as connection:
            return connection.version

    def migrate(self) -> None:
        """Hold the writer's lock."""
        if self.version < FORMAT_VERSION:
            with explained(self._folder), closing(self._open()) as connection:
                migrate(connection)

    @contextmanager
    def read(self) -> Iterator[Connection]:
        with self.connection("BEGIN") as connection:
            yield connection

    @contextmanager
    def write(self) -> Iterator[Connection]:
        with self._writing, self.connection("BEGIN IMMEDIATE") as connection:
            assert connection.version == FORMAT_VERSION, "migrate before writing"
            yield connection
            connection.execute("UPDATE about SET value = value + 1 WHERE name = 'generation'")
            connection.commit()

    @contextmanager
    def connection(self, begin: str = "") -> Iterator[Connection]:
        with explained(self._folder):
            try:
                connection = self._idle.get_nowait()
            except queue.Empty:
                connection = self._connect()
            try:
                connection.execute(begin)
                while version_of(connection) != connection.version:  # It was migrated, so the views are out of date.
                    stale, connection = connection, self._connect()
                    stale.close()
                    connection.execute(begin)
                yield connection
            finally:
                connection.rollback()
                self._idle.put(connection)

    def close(self) -> None:
        while not self._idle.empty():
            self._idle.get().close()

    def _connect(self) -> Connection:
        connection = self._open()
        if connection.execute("PRAGMA application_id").fetchone()[0] != APPLICATION_ID:
            raise ArchiveError(f"{self._folder / DATABASE} is not a storyreel database")
        connection.version = version_of(connection)
        if connection.version > FORMAT_VERSION:
            raise ArchiveError(
                f"{self._folder} has format version {connection.version}, which is newer than {FORMAT_VERSION}; "
                "upgrade storyreel"
            )
        show_as_current(connection, connection.version)
        return connection

    def _open(self) -> Connection:
        file = self._folder / DATABASE
        # Reading in WAL mode makes files beside the database, which a read-only folder does not allow.
        sealed = not os.access(self._folder, os.W_OK) and not file.with_name(f"{DATABASE}-wal").exists()
        uri = f"{uri_of(file)}?{'immutable=1' if sealed else 'mode=rw'}"
        connection = sqlite3.connect(
            uri, uri=True, timeout=60, isolation_level=None, check_same_thread=False, factory=Connection
        )
        connection.executescript("PRAGMA foreign_keys = ON; PRAGMA secure_delete = ON; PRAGMA synchronous = FULL")
        return connection
