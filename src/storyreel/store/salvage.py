"""Mends a database with damaged pages, by copying all that is not derived into a new one.

SQLite cannot drop a table that has a bad page, so the damage cannot be cut out in place.
"""

import sqlite3
from contextlib import closing, suppress

from storyreel.core.errors import ArchiveError
from storyreel.store.database import DATABASE, RESTORE, explained, new_draft
from storyreel.store.folder import ArchiveFolder

# `rebuild` fills these again, as it does the keyword index.
DERIVED_TABLES = ("facets", "languages", "derived", "changes")


def page_faults(folder: ArchiveFolder) -> list[str]:
    with folder.database.read() as connection:
        # The check trusts what this connection last saw of the keyword index. A query makes it look again.
        with suppress(sqlite3.DatabaseError):
            connection.execute("SELECT 1 FROM keywords WHERE keywords MATCH 'a' LIMIT 1").fetchall()
        try:
            return [fault for (fault,) in connection.execute("PRAGMA integrity_check(5)") if fault != "ok"]
        except sqlite3.DatabaseError as error:
            return [str(error)]


def salvage(folder: ArchiveFolder) -> None:
    """Hold the writer's lock. The database changes in one transaction, or not at all."""
    with explained(folder.path), new_draft(folder.path) as draft, closing(sqlite3.connect(draft)) as mended:
        with folder.database.read() as damaged:
            for table in tables_to_keep(mended):
                try:
                    copy_table(damaged, mended, table)
                except sqlite3.DatabaseError as error:
                    if not error.sqlite_errorname.startswith("SQLITE_CORRUPT"):
                        raise
                    raise ArchiveError(f"{folder.path / DATABASE} is damaged in its {table}; {RESTORE}") from error
        mended.execute("UPDATE about SET value = value + 1 WHERE name = 'generation'")
        mended.commit()
        with folder.database.connection() as connection:
            mended.backup(connection)


def tables_to_keep(connection: sqlite3.Connection) -> list[str]:
    """The counters come last, so that no number is ever used again."""
    query = """SELECT name FROM sqlite_master WHERE type = 'table' AND name NOT GLOB 'keyword*'
               ORDER BY name = 'sqlite_sequence'"""
    return [name for (name,) in connection.execute(query) if name not in DERIVED_TABLES]


def copy_table(damaged: sqlite3.Connection, mended: sqlite3.Connection, table: str) -> None:
    places = ", ".join("?" * len(mended.execute(f"SELECT * FROM {table}").description))
    insert = f"INSERT INTO {table} VALUES ({places})"
    mended.execute(f"DELETE FROM {table}")
    if table != "blocks":
        mended.executemany(insert, damaged.execute(f"SELECT * FROM {table} NOT INDEXED"))
        return
    # Vectors take most of the pages, and any that are lost can be made again.
    (last,) = damaged.execute("SELECT total(seq) FROM sqlite_sequence WHERE name = 'blocks'").fetchone()
    for block in range(1, int(last) + 1):
        rows = []
        with suppress(sqlite3.DatabaseError):
            rows = damaged.execute("SELECT * FROM blocks WHERE block = ?", (block,)).fetchall()
        mended.executemany(insert, rows)
