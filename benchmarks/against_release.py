"""This checkout beside an earlier one, with the same models: against_release.py SOURCE VIDEOS PROGRAMME QUERY...

SOURCE is the other's `src` folder. It indexes the folder VIDEOS, and each side asks its own copy of that archive.
PROGRAMME is one video, indexed without speech. Both sides stay loaded and take turns, call by call.
"""

import compileall
import itertools
import os
import shutil
import statistics
import subprocess
import sys
import tempfile
from pathlib import Path

from common import command, row, seconds

WARM_PAIRS, COMMAND_PAIRS, INDEXING_PAIRS = 120, 9, 3
WARM = ("search", "summary", "query", "links", "rescan")
INDEXING = "indexing without speech"


def serve(videos: str, programme: str, *given: str) -> None:
    """Times the call that each line of its input names."""
    from storyreel import Archive

    archive, queries = Archive(os.environ["STORYREEL_ARCHIVE"]), itertools.cycle(given)
    first = archive.query(given[0]).moments[0]
    calls = {
        "search": lambda: archive.search(next(queries)),
        "summary": lambda: archive.summarize(next(queries)),
        "query": lambda: archive.query(next(queries)),
        "links": lambda: archive.links(first.video_id, first.time),
        "rescan": lambda: archive.index([videos]),
    }

    def indexing() -> float:
        with tempfile.TemporaryDirectory() as scratch, Archive(Path(scratch, "archive")) as fresh:
            fresh.index(first.path, speech=False)
            return seconds(lambda: fresh.index(programme, speech=False))

    for name in map(str.strip, sys.stdin):
        print(indexing() if name == INDEXING else seconds(calls[name]), flush=True)


class Side:
    def __init__(self, settings: dict[str, str], arguments: list[str]) -> None:
        self.settings, line = settings, [sys.executable, __file__, "--serve", *arguments]
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
        self.process = subprocess.Popen(line, env=os.environ | settings, **pipes)

    def time(self, name: str, *argument: str) -> float:
        if argument:
            return seconds(command(name, *argument, **self.settings))
        print(name, file=self.process.stdin, flush=True)
        return float(self.process.stdout.readline())


def compare(sides: list[Side], count: int, name: str, *argument: str) -> None:
    pairs = [[side.time(name, *argument) for side in sides] for _ in range(count)]
    times = (f"{1000 * statistics.median(each):.1f} ms" for each in zip(*pairs, strict=True))
    ratio = statistics.median(ours / theirs for theirs, ours in pairs)
    row(f"`storyreel {name}`" if argument else name, *times, f"{ratio:.2f}")


def main(source: str, videos: str, programme: str, *queries: str) -> None:
    for folder in (source, Path(__file__).parents[1] / "src"):
        compileall.compile_dir(folder, quiet=1)  # As an installation does.
    with tempfile.TemporaryDirectory() as scratch:
        theirs = {"PYTHONPATH": source, "STORYREEL_ARCHIVE": f"{scratch}/theirs"}
        ours = {"STORYREEL_ARCHIVE": f"{scratch}/ours"}
        command("index", videos, **theirs)()
        shutil.copytree(theirs["STORYREEL_ARCHIVE"], ours["STORYREEL_ARCHIVE"])
        command("index", videos, **ours)()
        sides = [Side(settings, [videos, programme, *queries]) for settings in (theirs, ours)]
        row("", "theirs", "ours", "ours / theirs")
        for name in WARM:
            compare(sides, WARM_PAIRS, name)
        for name, argument in {"search": queries[0], "query": queries[0], "index": videos}.items():
            compare(sides, COMMAND_PAIRS, name, argument)
        compare(sides, INDEXING_PAIRS, INDEXING)
        for side in sides:
            side.process.communicate()


if __name__ == "__main__":
    serve(*sys.argv[2:]) if sys.argv[1] == "--serve" else main(*sys.argv[1:])
