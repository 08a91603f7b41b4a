"""Keeps the saved shards up with the archive. A step rewrites a few bounded shards, however large the archive is."""

import sqlite3
from contextlib import suppress

import numpy as np

from storyreel.core.records import Integers
from storyreel.store.backends.faiss.blocks import Layout, forget_files, put_layouts, saved_layouts, shard_file
from storyreel.store.backends.faiss.saved_cells import save_cells
from storyreel.store.block_queries import live_blocks
from storyreel.store.folder import ArchiveFolder
from storyreel.store.shelves import StoredShelf, stored_spaces

SHARD_ROWS = 2**17
# New rows are read from SQLite until they are this share of the saved ones, or this many.
UNSAVED_SHARE, MOST_UNSAVED_ROWS = 0.1, 4096
MOST_DEAD_SHARE = 0.25


def save_indexes(folder: ArchiveFolder, *, erase: bool = False) -> None:
    """With `erase`, no file is left that holds a removed vector."""
    tokens = set()
    with folder.database.read() as connection:
        shelves = [shelf for each in stored_spaces(connection) if each.state != "retired" for shelf in each.shelves]
    for shelf in shelves:
        kind = shelf.kind
        with folder.database.read() as connection:
            layouts = saved_layouts(connection, kind)
            whole = [layout for layout in layouts if shard_file(folder.path, kind, layout.token).is_file()]
            is_due = erase or len(whole) < len(layouts) or has_enough_new(connection, kind, layouts)
        if is_due:
            layouts = renew(folder, shelf, whole, erase)
        coverage = save_cells(folder, shelf, layouts, erase=erase)
        tokens |= {f"{kind}-{each.token}" for each in (*layouts, coverage) if each}
    delete_files(folder, but=tokens)


def delete_indexes(folder: ArchiveFolder) -> None:
    """For an archive whose vectors are searched elsewhere."""
    with folder.database.read() as connection:
        kinds = [shelf.kind for each in stored_spaces(connection) for shelf in each.shelves]
        kinds = [kind for kind in kinds if saved_layouts(connection, kind)]
    for kind in kinds:
        with folder.database.write() as connection:
            forget_files(connection, kind)
    delete_files(folder, but=set())


def delete_files(folder: ArchiveFolder, but: set[str]) -> None:
    for file in folder.path.glob("derived/*-*.*"):
        if file.stem not in but:
            with suppress(PermissionError):  # Windows keeps a file that a service has mapped. The next run tries again.
                file.unlink()


def has_enough_new(connection: sqlite3.Connection, kind: str, layouts: list[Layout]) -> bool:
    last = max((int(layout.blocks[-1]) for layout in layouts), default=0)
    (rows,) = connection.execute(
        "SELECT total(count) FROM blocks WHERE kind = ? AND block > ?", (kind, last)
    ).fetchone()
    return rows > min(UNSAVED_SHARE * sum(layout.rows for layout in layouts), MOST_UNSAVED_ROWS)


def renew(folder: ArchiveFolder, shelf: StoredShelf, layouts: list[Layout], erase: bool) -> list[Layout]:
    from storyreel.store.backends.faiss.shards import build_shard, write_shard

    with folder.database.read() as connection:
        blocks, _, counts = live_blocks(connection, shelf.kind).T
        kept = worth_keeping(layouts, blocks, counts, 0 if erase else MOST_DEAD_SHARE)
        loose = ~np.isin(blocks, np.concatenate([blocks[:0], *(layout.blocks for layout in kept)]))
        shard_numbers = (np.cumsum(counts[loose]) - 1) // SHARD_ROWS
        for number in np.unique(shard_numbers):
            shard = build_shard(connection, blocks[loose][shard_numbers == number], shelf.width)
            kept.append(write_shard(folder.path, shelf, shard))
    with folder.database.write() as connection:
        put_layouts(connection, shelf.kind, kept)
    return kept


def worth_keeping(layouts: list[Layout], blocks: Integers, counts: Integers, dead_share: float) -> list[Layout]:
    """A shard joins the new rows if it is not much larger than they are, so a row is rewritten only a few times."""

    def live_rows(layout: Layout) -> int:
        return int(layout.counts[np.isin(layout.blocks, blocks)].sum())

    kept = sorted(
        (each for each in layouts if live_rows(each) >= (1 - dead_share) * each.rows), key=lambda each: -each.rows
    )
    loose = (int(counts.sum()) - sum(map(live_rows, kept))) % SHARD_ROWS
    while kept and kept[-1].rows <= min(4 * loose, SHARD_ROWS - loose):
        loose += live_rows(kept.pop())
    return kept
