"""How a whole search grows with the archive: growth.py QUERIES.txt SMALLER_ARCHIVE LARGER_ARCHIVE

`large_archive.py` makes the archives. They take turns with each query, each in a process of its own, so that neither
finds the other's work in a cache.
"""

import statistics
import sys
from concurrent.futures import ProcessPoolExecutor
from functools import cache
from pathlib import Path

import psutil
from common import row, seconds
from planting import opened
from recall import FILTERS, recalls

from storyreel import Archive

WARMING, TIMED = 5, 40
kept_open = cache(Archive)


def search(path: str, query: str, filters: dict) -> float:
    archive = kept_open(path)
    return seconds(lambda: archive.search(query, **filters))


def resident_bytes() -> int:
    return psutil.Process().memory_info().rss


def main(queries: list[str], paths: list[str]) -> None:
    coming = iter(queries)
    with ProcessPoolExecutor(1) as one, ProcessPoolExecutor(1) as other:
        sides = list(zip((one, other), paths, strict=True))
        row("a search", *paths, "ratio")
        for name, filters in FILTERS.items():
            asked = [next(coming) for _ in range(WARMING + TIMED)]
            pairs = [[side.submit(search, path, query, filters).result() for side, path in sides] for query in asked]
            times = (f"{1000 * statistics.median(each):.0f} ms" for each in zip(*pairs[WARMING:], strict=True))
            row(name, *times, f"{statistics.median(large / small for small, large in pairs[WARMING:]):.2f}")
            row("resident", *(f"{side.submit(resident_bytes).result() / 1e9:.2f} GB" for side, _ in sides), "")
    for shelf in ("keyframes", "passages"):
        row(f"recall@20, {shelf}", *(", ".join(recalls(opened(path), shelf, queries[-100:])) for path in paths), "")


if __name__ == "__main__":
    main(Path(sys.argv[1]).read_text().splitlines(), sys.argv[2:])
