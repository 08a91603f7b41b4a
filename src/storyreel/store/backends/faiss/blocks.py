"""Which blocks of vectors there are, and which of them the saved files hold. A rescan asks this without FAISS."""

import sqlite3
from pathlib import Path
from typing import NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from storyreel.core.records import Integers, Mask

OF_KIND = "(name = ?1 OR name BETWEEN ?1 || ' ' AND ?1 || ' ~')"
IDS_A_BYTE = 8


class Layout(NamedTuple):
    """The blocks of one shard, in rising order, and their rows. `token` names its files, if it has any."""

    token: str
    blocks: Integers
    counts: Integers

    @property
    def rows(self) -> int:
        return int(self.counts.sum())


class Coverage(NamedTuple):
    """The blocks that a shelf's cells hold, in rising order, and the ids of their rows. `token` names the file.

    A block's ids lie between two `edges`, which count whole bytes of a bitmap, so that a filter's is quick to make.
    """

    token: str
    blocks: Integers
    edges: Integers

    @classmethod
    def of_nothing(cls) -> Self:
        return cls("", np.zeros(0, np.int64), np.zeros(1, np.int64))

    @property
    def last_block(self) -> int:
        return int(self.blocks.max(initial=0))

    def extended(self, blocks: Integers, counts: Integers) -> Self:
        edges = self.edges[-1] + np.cumsum(-(-counts // IDS_A_BYTE))
        return self._replace(blocks=np.append(self.blocks, blocks), edges=np.append(self.edges, edges))

    def with_only(self, kept_blocks: Mask) -> Self:
        """The others' ids stay unused."""
        return self._replace(blocks=self.blocks[kept_blocks], edges=self.edges[np.append(kept_blocks, True)])

    def bitmap(self, chosen_blocks: Mask) -> NDArray[np.uint8]:
        values = np.append(False, chosen_blocks) * np.uint8(0xFF)
        return np.repeat(values, np.diff(self.edges, prepend=0))

    def places_of(self, ids: Integers) -> tuple[Integers, Integers]:
        """Among the blocks, and within each."""
        places = np.searchsorted(self.edges[1:-1], ids // IDS_A_BYTE, side="right")
        return places, ids - IDS_A_BYTE * self.edges[places]


def rows_from(starts: Integers, counts: Integers) -> Integers:
    """Runs of consecutive numbers, end to end."""
    return np.repeat(starts - np.cumsum(counts) + counts, counts) + np.arange(counts.sum())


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


def saved_coverage(connection: sqlite3.Connection, kind: str) -> Coverage | None:
    for token, data in connection.execute("SELECT token, data FROM derived WHERE name = ?", (f"cells of {kind}",)):
        numbers = np.frombuffer(data, "<i8")
        return Coverage(token, *np.split(numbers, [len(numbers) // 2]))
    return None


def put_coverage(connection: sqlite3.Connection, kind: str, coverage: Coverage | None) -> None:
    connection.execute("DELETE FROM derived WHERE name = ?", (name := f"cells of {kind}",))
    if coverage:
        data = np.append(coverage.blocks, coverage.edges).astype("<i8").tobytes()
        connection.execute("INSERT INTO derived VALUES (?, ?, ?)", (name, coverage.token, data))


def forget_files(connection: sqlite3.Connection, kind: str) -> None:
    put_layouts(connection, kind, [])
    put_coverage(connection, kind, None)
