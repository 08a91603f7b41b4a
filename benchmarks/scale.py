"""Large archives beside the baseline search: scale.py QUERIES.txt SMALLEST_ARCHIVE LARGER_ARCHIVE...

`large_archive.py` makes the archives. Every query is used once, so nothing is timed from a cache of ours.
"""

import subprocess
import sys
from pathlib import Path

from common import command, into_page_cache, medians, row
from recall import FILTERS

from storyreel import Archive

RESIDENT = """
import sys, psutil
from storyreel import Archive
archive = Archive(sys.argv[1])
for query in sys.argv[2:]:
    archive.search(query)
print(psutil.Process().memory_info().rss)
"""


def resident_bytes(archive: str, queries: list[str]) -> int:
    return int(subprocess.run([sys.executable, "-c", RESIDENT, archive, *queries], capture_output=True).stdout)


def measure(path: str, smallest: str, queries: list[str]) -> None:
    archive = Archive(path)
    archive.warm_up()
    from baseline import BaselineSearch

    baseline, coming = BaselineSearch(archive.path), iter(queries)
    into_page_cache(archive.path)
    calls = {
        "baseline": lambda: baseline.search(queries[0]),
        "search": lambda: archive.search(next(coming)),
        "search, filtered to a tenth": lambda: archive.search(next(coming), **FILTERS["a tenth"]),
        "query": lambda: archive.query(next(coming), length=30),
    }
    times = medians(calls, repeats=min(40, len(queries) // 3))
    size = f"{baseline.index.ntotal:,}"
    for name, took in list(times.items())[1:]:
        row(
            size, name, f"{1000 * took:.0f} ms", f"{1000 * times['baseline']:.0f} ms", f"{times['baseline'] / took:.1f}"
        )
    theirs = 4 * baseline.index.ntotal * baseline.index.d
    cold = medians({each: command("search", queries[0], "--archive", each) for each in (path, smallest)}, repeats=7)
    row(
        size,
        "cold search",
        f"{cold[path]:.2f} s",
        f"{cold[smallest]:.2f} s on the smallest",
        f"{cold[path] / cold[smallest]:.2f}",
    )
    ours = resident_bytes(path, queries[:100]) - resident_bytes(smallest, queries[:100])
    row(
        size,
        "resident memory beyond the smallest's",
        f"{ours / 1e6:.0f} MB",
        f"{theirs / 1e6:.0f} MB",
        f"{ours / theirs:.2f}",
    )


if __name__ == "__main__":
    for each in sys.argv[3:]:
        measure(each, sys.argv[2], Path(sys.argv[1]).read_text().splitlines())
