"""FAISS against brute force, with saved, new and removed blocks mixed."""

import numpy as np
from planted import finish, plant

from storyreel.store.reader import reading
from storyreel.store.writer import Writer
from storyreel.vectors import unit


def test_search_equals_brute_force_as_the_archive_changes(small_archive):
    random, live = np.random.default_rng(0), {}
    for number in range(1, 61):
        live[number] = unit(random.normal(size=(random.integers(1, 9), 32)))
        plant(small_archive, f"/{number}.mp4", live[number])
        if number % 7 == 0:
            Writer(small_archive._open()).forget_files([f"/{(gone := random.choice(list(live)))}.mp4"])
            del live[gone]
        if number % 25 == 0:
            finish(small_archive)
        query, among = unit(random.normal(size=32)), random.choice(70, 30) if number % 2 else None
        with reading(small_archive._open()) as reader:
            index = reader.vectors("keyframes")
            hits = index.search(query, 20, among, without=3)
        stored = {
            (video, row): vector.astype(np.float16).astype(np.float32)
            for video, rows in live.items()
            for row, vector in enumerate(rows)
        }
        allowed = [key for key in stored if key[0] != 3 and (among is None or key[0] in among)]
        expected = sorted(allowed, key=lambda key: -stored[key] @ query)[:20]
        assert list(zip(hits.videos, hits.numbers, strict=True)) == expected
        np.testing.assert_allclose(
            index.rows(hits.videos, hits.numbers), np.reshape([stored[key] for key in expected], (-1, 32)), atol=1e-3
        )
