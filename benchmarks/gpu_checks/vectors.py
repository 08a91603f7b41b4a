"""A million vectors through `FaissIndex` with FAISS's GPU copies, against brute force in NumPy."""

import statistics
from concurrent.futures import ThreadPoolExecutor

import faiss
import numpy as np
from common import seconds
from planting import plant_block

from gpu_checks import Skipped, only_free
from storyreel.core.records import Shelf, Space
from storyreel.core.threads import one_blas_thread
from storyreel.core.vectors import unit
from storyreel.models.devices import faiss_clash, why_not_vectors_on_gpu
from storyreel.models.families.siglip import CALIBRATION, RECIPE
from storyreel.search.ranking import FIRST_DEPTH
from storyreel.store.backends.faiss.saved_indexes import save_indexes
from storyreel.store.backends.faiss.vector_index import FaissIndex
from storyreel.store.folder import ArchiveFolder, create_archive
from storyreel.store.reader import reading
from storyreel.store.writer import Writer

VIDEOS, ROWS, WIDTH, QUERIES = 2000, 500, 768, 32
EVERY_VIDEO = np.arange(1, VIDEOS + 1)


def like_real(random: np.random.Generator, count: int) -> np.ndarray:
    """Real vectors vary far more in some directions than in the rest."""
    return unit(random.standard_normal((count, WIDTH), np.float32) / np.arange(1, WIDTH + 1, dtype=np.float32) ** 0.5)


def fill(folder: ArchiveFolder, queries: np.ndarray) -> np.ndarray:
    """Gives every exact score: (queries, videos, rows)."""
    random, scores = np.random.default_rng(0), []
    with folder.database.write() as connection:
        for video in EVERY_VIDEO.tolist():
            rows = unit(like_real(random, 1) + like_real(random, ROWS)).astype("<f2")
            scores.append(queries @ rows.astype(np.float32).T)
            plant_block(connection, video, ROWS, rows.tobytes())
    save_indexes(folder)
    return np.stack(scores, axis=1)


def check(work):
    if cause := faiss_clash() or why_not_vectors_on_gpu():
        raise Skipped(cause)
    (work / "archive").mkdir()
    space = Space("pictures", "siglip", "made up", "", WIDTH, RECIPE, CALIBRATION)
    create_archive(work / "archive", {}, [space], [Shelf("keyframes", space.role, "keyframes", is_searched=True)])
    folder, queries = ArchiveFolder(work / "archive"), like_real(np.random.default_rng(1), QUERIES)
    scores, alive = fill(folder, queries), EVERY_VIDEO

    with reading(folder) as reader:
        shelf = reader.shelves["keyframes"]

    def opened(earlier: FaissIndex | None = None) -> FaissIndex:
        with folder.database.read() as connection:
            return FaissIndex(connection, folder, shelf, earlier)

    def measure(
        k: int = FIRST_DEPTH, videos: np.ndarray | None = None, *, threads: int = 1, least: float = 0.999
    ) -> str:
        """`least` is the recall that must be reached. The CPU's sketches promise none on made-up vectors."""
        found, allowed = {}, alive if videos is None else np.intersect1d(videos, alive)

        def search(number: int) -> float:
            return seconds(lambda: found.update({number: index.search(queries[number], k, videos)}))

        with one_blas_thread, ThreadPoolExecutor(threads) as pool:
            times = list(pool.map(search, range(QUERIES)))
        recalls = []
        for number, hits in found.items():
            exact = scores[number, hits.videos - 1, hits.numbers]
            assert len(set(zip(hits.videos, hits.numbers, strict=True))) == k and np.isin(hits.videos, allowed).all()
            np.testing.assert_allclose(hits.scores, exact, atol=1e-5)
            recalls.append(np.mean(exact >= np.partition(scores[number, allowed - 1].ravel(), -k)[-k] - 1e-6))
        assert np.mean(recalls) >= least, recalls
        return f"{1000 * statistics.median(times):.1f} ms, recall {np.mean(recalls):.3f}"

    index = opened()
    yield f"FAISS {faiss.__version__}, {index.total:,} rows, the best {FIRST_DEPTH}; on the CPU: {measure(least=0)}"
    folder.searches_on_gpu = True
    copying = seconds(lambda: index.search(queries[0], FIRST_DEPTH))
    assert all(shard.gpu_copy.search(queries[0], 1, None) for shard in index.shards)
    yield f"on the GPU: {measure()}, after {copying:.1f} s of copying"
    yield f"from 8 threads: {measure(threads=8)}"
    yield f"among half the videos: {measure(videos=EVERY_VIDEO[::2])}"
    yield f"among a fiftieth: {measure(videos=EVERY_VIDEO[::50], least=0)}"
    yield f"the best 1,000: {measure(1000)}"
    yield f"the best 3,000, which is past the GPU's limit: {measure(3000, least=0)}"

    gone = np.unique(scores.max(axis=2).argsort(axis=1)[:, -5:]) + 1
    Writer(folder).forget_files(f"/{video}" for video in gone)
    index, alive = opened(index), np.setdiff1d(alive, gone)
    yield f"after each query's five best videos are removed: {measure()}"

    index = opened()
    with only_free(700):
        finding = measure(least=0)
        copies = sum(bool(shard.gpu_copy.search(queries[0], 1, None)) for shard in index.shards)
    assert copies < len(index.shards)
    yield f"with 700 MB free, {copies} of {len(index.shards)} shards fit: {finding}"
