"""Which blocks of vectors there are, and which of them the saved shards hold. A rescan asks this without FAISS."""

import sqlite3
from pathlib import Path
from typing import NamedTuple

import numpy as np

from storyreel.core.records import Integers

OF_KIND = "(name = ?1 OR name BETWEEN ?1 || ' ' AND ?1 || ' ~')"


class Layout(NamedTuple):
    """The blocks of one shard, in rising order, and their rows. `token` names its files, if it has any."""

    token: str
    blocks: Integers
    counts: Integers

    @property
    def rows(self) -> int:
        return int(self.counts.sum())


def shard_file(folder: Path, kind: str, token: str, suffix: str = "faiss") -> Path:
    return folder / "derived" / f"{kind}-{token}.{suffix}"


def saved_layouts(connection: sqlite3.Connection, kind: str) -> list[Layout]:
    rows = connection.execute(f"SELECT token, data FROM derived WHERE {OF_KIND} ORDER BY rowid", (kind,))
    return [Layout(token, *np.frombuffer(data, "<i8").reshape(2, -1)) for token, data in rows]


def put_layouts(connection: sqlite3.Connection, kind: str, layouts: list[Layout]) -> None:
    connection.execute(f"DELETE FROM derived WHERE {OF_KIND}", (kind,))
    connection.executemany(
        "INSERT INTO derived VALUES (?, ?, ?)",
        [(f"{kind} {token}", token, np.stack(parts).astype("<i8").tobytes()) for token, *parts in layouts],
    )
