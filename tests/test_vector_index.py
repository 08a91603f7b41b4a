"""FAISS against brute force, with saved, new and removed blocks mixed, in every form that a shard takes."""

import itertools
import os
import threading
import time
from concurrent.futures import ThreadPoolExecutor

import faiss
import numpy as np
import pytest
from inside import folder_of
from planted import brute_force, finish, like_real, plant

from storyreel.core.vectors import unit
from storyreel.models.devices import faiss_has_gpu
from storyreel.store.backends.faiss import gpu_copy, saved_indexes, shards, sketches, vector_index
from storyreel.store.reader import reading
from storyreel.store.writer import Writer


class LikeAGpuIndex:
    """Has the documented limits of FAISS's GPU indexes, for machines without one."""

    searches = itertools.count()

    def __init__(self, width):
        self._index, self._busy = faiss.IndexFlatIP(width), threading.Lock()
        self.add = self._index.add

    def search(self, queries, k, params=None):
        assert k <= 2048 and self._busy.acquire(blocking=False) and next(self.searches) >= 0
        time.sleep(0.001)
        self._busy.release()
        return self._index.search(queries, k)


@pytest.fixture(params=["exact", "sketched", "like a gpu", "gpu"])
def form(request, monkeypatch, needs_gpu):
    """Shrinks the thresholds, so that a few thousand rows make many shards."""
    if request.param == "gpu":
        needs_gpu(faiss_has_gpu(), "faiss-gpu")
    if request.param == "like a gpu":
        monkeypatch.setattr(gpu_copy, "new_gpu_index", LikeAGpuIndex)
        monkeypatch.setattr(sketches, "CAN_FILTER", False)
    if request.param != "exact":
        monkeypatch.setattr(shards, "EXACT_ROWS", 700)
        monkeypatch.setattr(vector_index, "LEAST_RESCORED", 200)
    monkeypatch.setattr(saved_indexes, "SHARD_ROWS", 1500)
    return request.param


def test_search_equals_brute_force_as_the_archive_changes(small_archive, form):
    random, live, searches = np.random.default_rng(0), {}, next(LikeAGpuIndex.searches)
    missed = 0
    for number in range(1, 61):
        live[number] = like_real(random, random.integers(1, 200))
        plant(small_archive, f"/{number}.mp4", live[number])
        folder_of(small_archive).searches_on_gpu = "gpu" in form
        if number % 7 == 0:
            Writer(folder_of(small_archive)).forget_files([f"/{(gone := random.choice(list(live)))}.mp4"])
            del live[gone]
        if number % 3 == 0:
            saved_indexes.save_indexes(folder_of(small_archive))
        query, among = unit(random.normal(size=32)), random.choice(70, random.choice([2, 40])) if number % 2 else None
        with reading(folder_of(small_archive)) as reader:
            hits = (index := reader.vectors("keyframes")).search(query, 20, among)
        found, expected = list(zip(hits.videos, hits.numbers, strict=True)), brute_force(live, query, 20, among)
        assert len(found) == len(expected) and (among is None or set(hits.videos) <= set(among))
        assert found == expected if form == "exact" else len(set(expected) - set(found)) <= 2
        missed += len(set(expected) - set(found))
        rows = np.reshape([live[video][row] for video, row in found], (-1, 32))
        np.testing.assert_allclose(index.rows(hits.videos, hits.numbers), rows, atol=1e-3)
        np.testing.assert_allclose(hits.scores, rows @ query, atol=1e-3)
    assert missed < 0.01 * 60 * 20
    assert any(shard.sketch for shard in index.shards) == (form != "exact")
    assert (next(LikeAGpuIndex.searches) > searches + 10) == (form == "like a gpu")

    def agrees(k):
        hits = index.search(query, k)
        return len(set(brute_force(live, query, k, None)) - set(zip(hits.videos, hits.numbers, strict=True))) <= 1

    with ThreadPoolExecutor(8) as pool:
        assert all(pool.map(agrees, [10] * 16 + [2500, 10_000]))


@pytest.fixture
def sharded(small_archive, monkeypatch):
    monkeypatch.setattr(shards, "EXACT_ROWS", 300)
    monkeypatch.setattr(saved_indexes, "SHARD_ROWS", 400)
    random = np.random.default_rng(0)
    for number in range(30):
        plant(small_archive, f"/{number}.mp4", like_real(random, 50), seconds=1)  # Few segments, for a quick fit.
    finish(small_archive)
    return small_archive


def keyframe_files(archive):
    return set(archive.path.glob("derived/keyframes-*.faiss"))


def test_adding_and_removing_rewrite_only_a_little_and_leave_no_trace(sharded):
    before, rows = keyframe_files(sharded), like_real(np.random.default_rng(1), 200)
    plant(sharded, "/new.mp4", rows, speech=np.ones((200, 384)), words=["zeppelin airship"] * 200, seconds=11)
    finish(sharded)
    assert len(before) == 4 and len(before - keyframe_files(sharded)) <= 1
    traces = [b"zeppelin", unit(rows)[7].astype("<f2").tobytes()]

    def found():
        return [
            any(trace in file.read_bytes() for file in sharded.path.rglob("*") if file.is_file()) for trace in traces
        ]

    plant(sharded, "/talk.mp4", rows[:1] * -1, speech=np.ones((1, 384)), words=["an airship"])
    for number in range(5):  # Enough speech that losing some does not call for a new link model.
        plant(sharded, f"/more{number}.mp4", speech=np.ones((200, 384)), seconds=11)
    finish(sharded)
    before = keyframe_files(sharded)
    assert found() == [True, True]
    sharded.remove("/new.mp4")
    assert found() == [False, False] and 1 <= len(before - keyframe_files(sharded)) <= 2
    assert "airship" in sharded.video("/talk.mp4").segments[0].words and sharded.check() == []


@pytest.mark.parametrize("damage", [os.remove, lambda file: os.truncate(file, 500)])
def test_a_lost_sketch_costs_only_time_and_is_repaired(sharded, damage):
    before = sharded.search("anything")
    sharded.close()
    damage(next(sharded.path.glob("derived/*.sketch")))
    assert sharded.search("anything") == before
    assert [problem.repaired for problem in sharded.check(repair=True)] == [True]


@pytest.mark.parametrize("rows", [[0], [1002], [*range(20, 70), 500, *range(990, 1003)]])
def test_copying_out_a_few_rows_of_a_sketch_finds_what_a_selector_does(rows):
    vectors = like_real(np.random.default_rng(0), 1003)
    (index := sketches.flat_index(vectors)).add(vectors)
    asked = index, vectors[:1], 40, np.isin(np.arange(len(vectors)), rows)
    got, wanted = sketches.search_among_few(*asked), sketches.search_among(*asked)
    assert sorted(got[1][0]) == sorted(wanted[1][0]) and (got[1] >= 0).sum() == min(len(rows), 40)
    np.testing.assert_array_equal(got[0], wanted[0])
