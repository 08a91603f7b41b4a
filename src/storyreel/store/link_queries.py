"""The stored link model, and the rows that were made with it. Only the linker knows what their bytes mean.

Rows are blocks of one of two kinds. A new model's rows go into the spare kind, a few at a time, so that the commit
which puts the model to use is a small one.
"""

import json
import sqlite3
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from storyreel.store.queries import Queries

KINDS = ("links", "links 2")
OF_LINKS = f"kind IN {KINDS}"


class LinkRows(NamedTuple):
    """One video's, made when its vectors were at this `Reader.revision`."""

    video: int
    revision: int
    segments: int
    data: bytes


class StoredModel(NamedTuple):
    token: str
    data: bytes


class LinkQueries(Queries):
    def token(self) -> str:
        return self._value("SELECT token FROM derived WHERE name = 'link model'") or ""

    def model(self) -> bytes:
        return self._value("SELECT data FROM derived WHERE name = 'link model'")

    def kind(self, *, spare: bool = False) -> str:
        in_use = self._value("SELECT token FROM derived WHERE name = 'link rows'") or KINDS[0]
        return KINDS[(in_use == KINDS[1]) != spare]

    def rows_by_video(self) -> dict[int, bytes]:
        return dict(self._rows("SELECT video, data FROM blocks WHERE kind = ?", self.kind()))

    def rows_of(self, videos: Sequence[int]) -> dict[int, bytes]:
        """Of those that have a file, in the order given. One with no stored rows has no bytes."""
        query = """SELECT asked.value, coalesce(data, x'') FROM json_each(?) AS asked
                   LEFT JOIN blocks ON video = asked.value AND kind = ?
                   WHERE EXISTS (SELECT 1 FROM files WHERE files.video = asked.value)"""
        return dict(self._rows(query, json.dumps(videos), self.kind()))

    def videos_without_rows(self, *, spare: bool = False) -> list[int]:
        query = "SELECT video FROM files WHERE video IS NOT NULL EXCEPT SELECT video FROM blocks WHERE kind = ?"
        return self._column(query, self.kind(spare=spare))

    def videos_changed_after(self, change: int) -> list[int]:
        return self._column("SELECT DISTINCT video FROM changes WHERE number > ? AND NOT labels_only", change)


def revision_of(connection: sqlite3.Connection, video: int) -> int:
    query = f"SELECT max(block) FROM blocks WHERE video = ? AND NOT {OF_LINKS}"
    return connection.execute(query, (video,)).fetchone()[0]


def put_rows(connection: sqlite3.Connection, rows: Iterable[LinkRows], *, spare: bool) -> None:
    """A video that has been described afresh since its rows were made is left without, to be done next time."""
    kind = LinkQueries(connection).kind(spare=spare)
    current = [each for each in rows if revision_of(connection, each.video) == each.revision]
    connection.executemany(
        "INSERT OR REPLACE INTO blocks (video, kind, count, data) VALUES (?, ?, ?, ?)",
        [(each.video, kind, each.segments, each.data) for each in current],
    )


def switch_model(connection: sqlite3.Connection, model: StoredModel) -> None:
    """Puts it to use, with the spare rows. Every video's key words and concepts may change with it."""
    kind = LinkQueries(connection).kind(spare=True)
    connection.execute("INSERT OR REPLACE INTO derived VALUES ('link model', ?, ?)", model)
    connection.execute("INSERT OR REPLACE INTO derived VALUES ('link rows', ?, x'')", (kind,))
    connection.execute("INSERT INTO changes (video, labels_only) SELECT number, 1 FROM videos")


def delete_spare_rows(connection: sqlite3.Connection, most_videos: int) -> int:
    query = "DELETE FROM blocks WHERE block IN (SELECT block FROM blocks WHERE kind = ? LIMIT ?)"
    return connection.execute(query, (LinkQueries(connection).kind(spare=True), most_videos)).rowcount
