"""16 clients for a minute while indexing goes on, over HTTP and in-process: service.py ARCHIVE FOLDER_OF_VIDEOS

Each side gets its own copy of the archive, and the same indexer beside it.
"""

import http.client
import itertools
import shutil
import subprocess
import sys
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from pathlib import Path

import psutil
from common import post, row
from serving import serving

from storyreel import Archive

CLIENTS, SECONDS = 16, 60
QUERIES = ["frying onions", "a bowl of salad", "kneading dough", "grilled meat", "pouring sauce", "slicing a tomato"]


@contextmanager
def while_indexing():
    with tempfile.TemporaryDirectory() as folder:
        path = shutil.copytree(sys.argv[1], Path(folder, "archive"))
        indexers = []
        command = [sys.executable, "-m", "storyreel", "index", sys.argv[2], "--archive", path]
        try:
            yield path, lambda: indexers.append(subprocess.Popen(command, stderr=subprocess.DEVNULL)) or indexers[0]
        finally:
            indexers[0].kill()
            indexers[0].wait()


def load(name: str, path: Path, start_indexer, new_client, process: psutil.Process) -> float:
    before, indexer, deadline = Archive(path).overview().videos, start_indexer(), time.monotonic() + SECONDS

    def client(number: int) -> int:
        ask, turns = new_client(), itertools.count(number)
        while time.monotonic() < deadline:
            turn = next(turns)
            ask(("search", "search", "summary", "links")[turn % 4], QUERIES[turn // 4 % len(QUERIES)])
        return next(turns) - number

    with ThreadPoolExecutor(CLIENTS) as pool:
        counts, memory = pool.map(client, range(CLIENTS)), []
        for _ in range(6):
            time.sleep(SECONDS / 6)
            memory.append(f"{process.memory_info().rss / 1e6:.0f}")
        rate = sum(counts) / SECONDS  # Any error is raised here.
    assert indexer.poll() is None, "give the indexer more videos"
    row(
        name,
        f"{rate:.1f} requests/s",
        f"{Archive(path).overview().videos - before} videos added",
        f"MB: {', '.join(memory)}",
    )
    return rate


anchor = Archive(sys.argv[1]).files()[0].video_id
with while_indexing() as (path, start), serving(path) as url:

    def over_http():
        connection = http.client.HTTPConnection(url.removeprefix("http://"))
        return lambda kind, q: post(
            url, kind, {"video_id": anchor, "start": 1} if kind == "links" else {"q": q}, connection
        )

    served = load("HTTP", path, start, over_http, psutil.Process().children()[0])

with while_indexing() as (path, start), Archive(path) as archive:
    archive.warm_up()
    calls = {"search": archive.search, "summary": archive.summarize, "links": lambda _: archive.links(anchor, 1)}
    direct = load("in-process", path, start, lambda: lambda kind, q: calls[kind](q), psutil.Process())
print(f"HTTP gives {served / direct:.0%} of the in-process throughput")
