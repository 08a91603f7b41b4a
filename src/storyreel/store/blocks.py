"""Which blocks of vectors there are, and which of them a saved index holds. A rescan asks this without FAISS."""

import sqlite3
from pathlib import Path

import numpy as np

from storyreel.records import Integers
from storyreel.store.folder import Kind


def live_blocks(connection: sqlite3.Connection, kind: Kind) -> Integers:
    """Rows of block, video and count, in rising order."""
    query = """SELECT block, video, count FROM blocks
               WHERE kind = ? AND EXISTS (SELECT 1 FROM files WHERE video = blocks.video) ORDER BY block"""
    return np.array(connection.execute(query, (kind,)).fetchall(), np.int64).reshape(-1, 3)


def index_file(folder: Path, kind: Kind, token: str) -> Path:
    return folder / "derived" / f"{kind}-{token}.faiss"


def saved_layout(connection: sqlite3.Connection, kind: Kind) -> tuple[str, Integers, Integers]:
    """The saved index's token, blocks and counts."""
    token, data = connection.execute("SELECT token, data FROM derived WHERE name = ?", (kind,)).fetchone() or ("", b"")
    blocks, counts = np.frombuffer(data, "<i8").reshape(2, -1)
    return token, blocks, counts
