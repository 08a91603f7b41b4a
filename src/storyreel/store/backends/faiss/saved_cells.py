"""Keeps a very large shelf's cells up with the archive. Until rows have joined them, their shards are searched."""

from collections.abc import Iterator

import numpy as np

from storyreel.core.paths import writing_durably
from storyreel.core.records import Floats, Integers
from storyreel.store.backends.faiss.blocks import Coverage, Layout, put_coverage, saved_coverage, shard_file
from storyreel.store.block_queries import live_blocks
from storyreel.store.folder import ArchiveFolder
from storyreel.store.shelves import StoredShelf

LEAST_ROWS, MOST_LOOSE_ROWS = 2**21, 2**18
ROWS_AT_ONCE = 2**15
# The cells are drawn afresh when the shelf's size calls for this many times as many, or as few.
MOST_MISFIT = 1.5


def save_cells(folder: ArchiveFolder, shelf: StoredShelf, layouts: list[Layout], *, erase: bool) -> Coverage | None:
    """`layouts` are those of the saved shards."""
    with folder.database.read() as connection:
        saved = saved_coverage(connection, shelf.kind)
    if not shelf.is_searched or sum(layout.rows for layout in layouts) < LEAST_ROWS:
        coverage = None
    elif erase or not saved or is_behind(folder, shelf, saved, layouts):
        coverage = renew(folder, shelf, saved)
    else:
        coverage = saved
    if coverage is not saved:
        with folder.database.write() as connection:
            put_coverage(connection, shelf.kind, coverage)
    return coverage


def is_behind(folder: ArchiveFolder, shelf: StoredShelf, saved: Coverage, layouts: list[Layout]) -> bool:
    loose = sum(int(layout.counts[layout.blocks > saved.last_block].sum()) for layout in layouts)
    return loose > MOST_LOOSE_ROWS or not shard_file(folder.path, shelf.kind, saved.token, "cells").is_file()


def renew(folder: ArchiveFolder, shelf: StoredShelf, saved: Coverage | None) -> Coverage:
    from storyreel.store.backends.faiss.cells import Cells, cells_for
    from storyreel.store.backends.faiss.shards import new_token

    with folder.database.read() as connection:
        blocks, _, counts = live_blocks(connection, shelf.kind).T
    wanted = cells_for(int(counts.sum()))
    cells = saved and Cells.open(folder.path, shelf.kind, saved)
    if not cells or not wanted / MOST_MISFIT <= cells.sketch.index.nlist <= wanted * MOST_MISFIT:
        cells = Cells.trained(sample_for(wanted, folder, shelf, blocks, counts), wanted)
    if not (are_live := np.isin(cells.coverage.blocks, blocks)).all():
        cells.keep_only(are_live)
    are_new = blocks > cells.coverage.last_block
    for run in in_runs(folder, shelf, blocks[are_new], counts[are_new]):
        cells.add(*run)
    if cells.coverage is saved:
        return saved
    coverage = cells.coverage._replace(token=new_token())
    with writing_durably(shard_file(folder.path, shelf.kind, coverage.token, "cells")) as stream:
        cells.sketch.write(stream.write)
    return coverage


def sample_for(cells: int, folder: ArchiveFolder, shelf: StoredShelf, blocks: Integers, counts: Integers) -> Floats:
    """A few rows from each of many videos, since those of one are much alike."""
    from storyreel.store.backends.faiss.cells import SAMPLE_ROWS_A_CELL

    every = max(int(counts.sum()) // (SAMPLE_ROWS_A_CELL * cells), 1)
    return np.concatenate([rows[::every].copy() for *_, rows in in_runs(folder, shelf, blocks, counts)])


def in_runs(
    folder: ArchiveFolder, shelf: StoredShelf, blocks: Integers, counts: Integers
) -> Iterator[tuple[Integers, Integers, Floats]]:
    """Blocks, their counts and their rows, each run from a short transaction of its own."""
    from storyreel.store.backends.faiss.shards import build_shard

    runs = np.cumsum(counts) // ROWS_AT_ONCE
    for run in np.unique(runs):
        with folder.database.read() as connection:
            shard = build_shard(connection, blocks[runs == run], shelf.width)
        if shard.layout.rows:
            yield shard.layout.blocks, shard.layout.counts, shard.index.reconstruct_n()
