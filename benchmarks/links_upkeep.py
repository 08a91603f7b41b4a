"""Links while another process commits videos and then refits: links_upkeep.py FOLDER [VIDEOS]

The archive is made-up videos of 20 segments each. To fill it quickly, most are copies of the first thousand.
"""

import multiprocessing
import random
import statistics
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from common import row, seconds
from planting import SEGMENT_SECONDS, copy_videos, created, opened, plant_on_topics

from storyreel import Archive
from storyreel.workflows.relink import Relinking
from storyreel.workflows.upkeep import update_derived

SEGMENTS, ORIGINALS, IDLE_SECONDS, COMMIT_SECONDS = 20, 1000, 20, 0.2


def fill(folder: Path, videos: int) -> None:
    workspace = created(folder / "archive")
    plant_on_topics(workspace, [folder / f"videos/{n}.mp4" for n in range(ORIGINALS)], SEGMENTS)
    update_derived(workspace)
    for offset in range(ORIGINALS, videos, ORIGINALS):
        with workspace.folder.database.write() as connection:
            copy_videos(connection, ORIGINALS, offset, ["blocks"])


def commit_videos(folder: Path, refit: bool, waits) -> None:
    """As an indexing run does, with the refit in a thread of its own. `waits` gets the time of each commit."""
    workspace, end = opened(folder / "archive"), time.monotonic() + IDLE_SECONDS
    with workspace.writing(), ThreadPoolExecutor(1) as thread:
        work = thread.submit(Relinking(workspace).update, refit=True) if refit else None
        while not work.done() if work else time.monotonic() < end:
            path = folder / f"videos/{time.time_ns()}.mp4"
            waits.append(seconds(lambda path=path: plant_on_topics(workspace, [path], SEGMENTS, seed=time.time_ns())))
            time.sleep(COMMIT_SECONDS)
        if work:
            work.result()


def main(folder: Path, videos: int) -> None:
    if not (folder / "archive").exists():
        fill(folder, videos)
    archive, context = Archive(folder / "archive"), multiprocessing.get_context("spawn")

    def link() -> None:
        video = folder / f"videos/{random.randrange(ORIGINALS)}.mp4"
        archive.links(video, random.uniform(0, SEGMENTS * SEGMENT_SECONDS))

    def report(name: str, times: list[float]) -> None:
        row(name, len(times), f"{1000 * statistics.median(times):.0f} ms", f"{1000 * max(times):.0f} ms")

    def idle(name: str) -> None:
        end, times = time.monotonic() + IDLE_SECONDS, []
        while time.monotonic() < end:
            times.append(seconds(link))
        report(name, times)

    row(f"{videos * SEGMENTS:,} segments", "calls", "median", "longest")
    report("the first link, which reads the table", [seconds(link)])
    idle("links, idle")
    with context.Manager() as manager:
        for name, refit in (("commits", False), ("commits and a refit", True)):
            writer = context.Process(target=commit_videos, args=(folder, refit, waits := manager.list()))
            writer.start()
            times = []
            while writer.is_alive():
                times.append(seconds(link))
                time.sleep(COMMIT_SECONDS)
            assert writer.exitcode == 0
            report(f"links during {name}", times)
            report("making and committing a video meanwhile", list(waits))
    idle("links, just after the refit")


if __name__ == "__main__":
    main(Path(sys.argv[1]).resolve(), int(sys.argv[2]) if sys.argv[2:] else 50_000)
