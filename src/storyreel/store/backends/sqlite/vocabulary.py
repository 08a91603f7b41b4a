"""Every stem of the keyword index, for finding a name despite a slip.

FTS5 lists them only by going through the whole index. So a large archive keeps the list, and a reader adds to it the
stems of the videos that have changed since. It may then hold a stem that no passage has, which finds nothing.
"""

import sqlite3
from typing import NamedTuple

from storyreel.store.backends.sqlite.keywords import stored_keywords
from storyreel.store.change_queries import ChangeQueries
from storyreel.store.folder import ArchiveFolder
from storyreel.store.link_queries import LinkQueries

# With fewer passages, the whole index is gone through in a few hundredths of a second.
LEAST_PASSAGES = 20_000
MOST_CHANGED_VIDEOS = 100


class Vocabulary(NamedTuple):
    """The `stems` are in order, as of the change with that `stamp`."""

    stems: list[str]
    change: int
    stamp: str


def vocabulary_now(connection: sqlite3.Connection, earlier: Vocabulary | None) -> Vocabulary:
    known = earlier or saved(connection)
    if not known or (videos := changed_since(connection, known.change, known.stamp)) is None:
        return vocabulary_now(connection, None) if earlier else read_afresh(connection)
    new = {stem for video in videos for _, stems, _ in stored_keywords(connection, video) for stem in stems.split()}
    new.difference_update(known.stems if new else ())
    return Vocabulary(sorted([*known.stems, *new]) if new else known.stems, *last_change(connection))


def save_vocabulary(folder: ArchiveFolder, passages: int, *, erase: bool = False) -> None:
    """With `erase`, no stem of a removed video is left."""
    with folder.database.read() as connection:
        mark, is_wanted = saved_mark(connection), passages >= LEAST_PASSAGES
        if not mark and not is_wanted:
            return
        if mark and not erase and changed_since(connection, *mark) is not None:
            return
        vocabulary = read_afresh(connection) if is_wanted else None
    with folder.database.write() as connection:
        connection.execute("DELETE FROM derived WHERE name = 'vocabulary'")
        if vocabulary:
            row = f"{vocabulary.change} {vocabulary.stamp}", " ".join(vocabulary.stems).encode()
            connection.execute("INSERT INTO derived VALUES ('vocabulary', ?, ?)", row)


def read_afresh(connection: sqlite3.Connection) -> Vocabulary:
    rows = connection.execute("SELECT term FROM keyword_counts WHERE col = 'stems'")
    return Vocabulary([term for (term,) in rows], *last_change(connection))


def saved(connection: sqlite3.Connection) -> Vocabulary | None:
    if not (mark := saved_mark(connection)):
        return None
    (data,) = connection.execute("SELECT data FROM derived WHERE name = 'vocabulary'").fetchone()
    return Vocabulary(data.decode(errors="replace").split(), *mark)


def saved_mark(connection: sqlite3.Connection) -> tuple[int, str] | None:
    for (token,) in connection.execute("SELECT token FROM derived WHERE name = 'vocabulary'"):
        change, _, stamp = token.partition(" ")
        return int(change), stamp
    return None


def last_change(connection: sqlite3.Connection) -> tuple[int, str]:
    number = (changes := ChangeQueries(connection)).last_change()
    return number, changes.stamp_of_change(number)


def changed_since(connection: sqlite3.Connection, change: int, stamp: str) -> list[int] | None:
    """None if they are many, or if that change is not of this archive's history."""
    if not stamp or ChangeQueries(connection).stamp_of_change(change) != stamp:
        return None
    videos = LinkQueries(connection).videos_changed_after(change)
    return videos if len(videos) <= MOST_CHANGED_VIDEOS else None
