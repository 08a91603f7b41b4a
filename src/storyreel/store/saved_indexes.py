"""Writes the FAISS files, as seldom as keeps opening an archive quick."""

import os
import secrets
from typing import get_args

import numpy as np

from storyreel.store.blocks import index_file, live_blocks, saved_layout
from storyreel.store.folder import ArchiveFolder, Kind

# Saving takes time in proportion to the whole index, so it waits until this share of it is new or gone.
STALE_SHARE = 0.1


def save_indexes(folder: ArchiveFolder, *, force: bool = False) -> None:
    kept = set()
    for kind in get_args(Kind):
        with folder.database.read() as connection:
            token, saved_blocks, saved_counts = saved_layout(connection, kind)
            (last,) = connection.execute("SELECT max(block) FROM blocks WHERE kind = ?", (kind,)).fetchone()
            newer = "SELECT total(count) FROM blocks WHERE kind = ? AND block > ?"
            (new_rows,) = connection.execute(newer, (kind, int(saved_blocks.max(initial=0)))).fetchone()
        lost = last and not index_file(folder.path, kind, token).is_file()
        if force or lost or new_rows > STALE_SHARE * saved_counts.sum():
            token = save_index(folder, kind)
        kept.add(index_file(folder.path, kind, token))
    for file in set(folder.path.glob("derived/*.faiss")) - kept:
        file.unlink()


def save_index(folder: ArchiveFolder, kind: Kind) -> str:
    import faiss

    from storyreel.store.vector_index import build_shard

    with folder.database.read() as connection:
        shard = build_shard(connection, live_blocks(connection, kind)[:, 0])
    token = secrets.token_hex(8)
    if shard.index:
        file = index_file(folder.path, kind, token)
        file.parent.mkdir(exist_ok=True)
        with file.open("wb") as stream:
            faiss.write_index(shard.index, faiss.PyCallbackIOWriter(stream.write))
            stream.flush()
            os.fsync(stream.fileno())
    with folder.database.write() as connection:
        connection.execute("DELETE FROM derived WHERE name = ?", (kind,))
        if shard.index:
            layout = np.stack([shard.blocks, shard.counts]).astype("<i8").tobytes()
            connection.execute("INSERT INTO derived VALUES (?, ?, ?)", (kind, token, layout))
    return token
