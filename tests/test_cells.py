"""The cells of a very large shelf against brute force, with thresholds so low that 20,000 rows are very many."""

import os
import shutil

import faiss
import numpy as np
import pytest
from inside import folder_of
from planted import like_real, plant

from storyreel import Archive
from storyreel.core.vectors import unit
from storyreel.store.backends.faiss import cells, saved_cells, saved_indexes, shards, vector_index
from storyreel.store.backends.faiss.blocks import saved_coverage
from storyreel.store.check import find_problems
from storyreel.store.reader import reading
from storyreel.store.shelves import put_block
from storyreel.store.writer import Writer

VIDEOS, ROWS = 40, 501
QUERIES = unit(np.random.default_rng(1).normal(size=(30, 32)))


def rows_of(video):
    """Odd and even videos lie on either side of the strongest direction."""
    rows = like_real(np.random.default_rng(video), ROWS)
    rows[:, 0] = np.abs(rows[:, 0]) * (-1) ** video
    return rows


def grow(archive, videos):
    """Only the vectors are many, which spares writing a thumbnail for each."""
    for video in videos:
        plant(archive, f"/{video}.mp4", rows_of(video)[:1])
        with reading(folder_of(archive)) as reader, folder_of(archive).database.write() as connection:
            put_block(connection, video, reader.shelves["keyframes"], rows_of(video))
    saved_indexes.save_indexes(folder_of(archive))


@pytest.fixture(scope="module")
def original(tmp_path_factory, small_models):
    with (
        pytest.MonkeyPatch.context() as patch,
        Archive(tmp_path_factory.mktemp("cells") / "a", **small_models) as archive,
    ):
        patch.setattr(saved_cells, "LEAST_ROWS", 10_000)
        patch.setattr(saved_cells, "MOST_LOOSE_ROWS", 1200)
        patch.setattr(saved_cells, "ROWS_AT_ONCE", 3000)
        patch.setattr(cells, "WHOLLY_SCANNED_ROWS", 1200)
        patch.setattr(cells, "SCANNED_A_FIND", 2)
        patch.setattr(saved_indexes, "SHARD_ROWS", 4000)
        patch.setattr(saved_indexes, "MOST_UNSAVED_ROWS", 600)
        patch.setattr(shards, "EXACT_ROWS", 2000)
        patch.setattr(vector_index, "LEAST_RESCORED", 1000)
        grow(archive, range(1, VIDEOS + 1))
        yield archive


@pytest.fixture
def archive(original, tmp_path, small_models):
    with Archive(shutil.copytree(original.path, tmp_path / "copy"), **small_models) as copy:
        yield copy


@pytest.fixture
def scanned(monkeypatch):
    """For each search of the cells, how many rows it went through."""
    counts, search = [], cells.search_cells

    def counting(index, query, k, chosen, *others):
        counts.append(sum(map(index.get_list_size, chosen.tolist())))
        return search(index, query, k, chosen, *others)

    monkeypatch.setattr(cells, "search_cells", counting)
    return counts


def recall(archive, live, among=None, queries=QUERIES):
    allowed = np.array([video for video in live if among is None or video in among])
    scores, found = np.concatenate(list(map(rows_of, allowed))) @ queries.T, []
    with reading(folder_of(archive)) as reader:
        for query, exact in zip(queries, scores.T, strict=True):
            hits = reader.vectors("keyframes").search(query, 20, among)
            rows = np.searchsorted(allowed, hits.videos) * ROWS + hits.numbers
            assert np.isin(hits.videos, allowed).all() and len(set(rows)) == 20
            np.testing.assert_allclose(hits.scores, exact[rows], atol=1e-3)
            found.append(np.isin(rows, np.argsort(-exact)[:20]).mean())
    return np.mean(found)


def cells_file(archive):
    (file,) = archive.path.glob("derived/*.cells")
    return file


def opened(archive):
    with reading(folder_of(archive)) as reader, folder_of(archive).database.read() as connection:
        kind = reader.shelves["keyframes"].kind
        return cells.Cells.open(archive.path, kind, saved_coverage(connection, kind))


def test_a_search_scans_a_part_and_finds_what_brute_force_does(original, scanned):
    assert recall(original, range(1, VIDEOS + 1)) >= 0.98
    assert len(scanned) == len(QUERIES) and max(scanned) < VIDEOS * ROWS / 3


@pytest.mark.parametrize("count", [1, 5, 20, 35])
def test_a_filter_loses_nothing(original, count):
    among = np.sort(np.random.default_rng(count).choice(np.arange(1, VIDEOS + 1), count, replace=False))
    assert recall(original, range(1, VIDEOS + 1), among) >= 0.98


def test_a_filter_may_rule_out_all_that_the_best_cells_hold(original, scanned):
    towards_the_even = unit(QUERIES + np.eye(32)[0])
    odd = np.arange(1, VIDEOS, 2)
    assert recall(original, range(1, VIDEOS + 1), odd, towards_the_even) >= 0.98
    assert recall(original, range(1, VIDEOS + 1), odd, -towards_the_even) >= 0.98 and scanned


def test_new_rows_are_found_at_once_and_join_the_cells_when_they_are_many(archive):
    before = cells_file(archive)
    grow(archive, [41, 42])
    assert cells_file(archive) == before and recall(archive, range(1, 43)) >= 0.98
    grow(archive, [43, 44])
    assert opened(archive).sketch.index.ntotal == 44 * ROWS and recall(archive, range(1, 45)) >= 0.98
    after = cells_file(archive)
    saved_indexes.save_indexes(folder_of(archive), erase=True)
    assert cells_file(archive) == after != before


def test_removed_rows_are_never_found_and_leave_no_trace(archive):
    gone = [1, 7, 8, VIDEOS]
    live = [video for video in range(1, VIDEOS + 1) if video not in gone]
    Writer(folder_of(archive)).forget_files(f"/{video}.mp4" for video in gone)
    assert recall(archive, live) >= 0.98
    saved_indexes.save_indexes(folder_of(archive), erase=True)
    assert recall(archive, live) >= 0.98 and recall(archive, live, np.array(live[::2] + live[:9])) >= 0.98
    index = (kept := opened(archive)).sketch.index
    packer, code = index.get_CodePacker(), np.zeros(index.code_size, np.uint8)
    assert index.ntotal == len(live) * ROWS == len(kept.coverage.blocks) * ROWS
    for cell in range(index.nlist):
        for place in range(size := index.get_list_size(cell), -(-size // 32) * 32):
            packer.unpack_1_c(index.invlists.get_codes(cell), place, faiss.swig_ptr(code))
            assert not code.any()


def test_a_block_may_be_replaced_while_the_cells_are_filled(archive, monkeypatch):
    in_runs = saved_cells.in_runs

    def after_a_commit(folder, shelf, *others):
        with folder.database.write() as connection:
            put_block(connection, 41, shelf, rows_of(41)[::-1])
        return in_runs(folder, shelf, *others)

    monkeypatch.setattr(saved_cells, "in_runs", after_a_commit)
    grow(archive, range(41, 45))
    coverage = (kept := opened(archive)).coverage
    assert len(coverage.blocks) == len(coverage.edges) - 1 == kept.sketch.index.ntotal / ROWS == 43
    assert recall(archive, range(1, 45), np.delete(np.arange(1, 45), 40)) >= 0.98


def test_cells_are_drawn_afresh_for_another_size_and_go_when_the_shelf_is_small(archive, monkeypatch):
    before = opened(archive).sketch.index.nlist
    Writer(folder_of(archive)).forget_files(f"/{video}.mp4" for video in range(13, VIDEOS + 1))
    monkeypatch.setattr(saved_cells, "LEAST_ROWS", 5000)
    saved_indexes.save_indexes(folder_of(archive), erase=True)
    assert opened(archive).sketch.index.nlist < before / 1.5 and recall(archive, range(1, 13)) >= 0.98
    Writer(folder_of(archive)).forget_files(f"/{video}.mp4" for video in range(5, 13))
    saved_indexes.save_indexes(folder_of(archive), erase=True)
    assert not list(archive.path.glob("derived/*.cells")) and recall(archive, range(1, 5)) >= 0.98


@pytest.mark.parametrize("damage", [os.remove, lambda file: os.truncate(file, 5000)])
def test_lost_cells_cost_only_time_and_are_reported(archive, damage):
    damage(cells_file(archive))
    assert recall(archive, range(1, VIDEOS + 1)) >= 0.98
    assert any("FAISS index of keyframes" in problem for problem in find_problems(folder_of(archive)))
    saved_indexes.save_indexes(folder_of(archive), erase=True)
    assert opened(archive)
