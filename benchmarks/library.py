"""A rescan of 10,000 unchanged files, and adding one video to a large archive and a small one: library.py VIDEO"""

import itertools
import os
import subprocess
import sys
import tempfile
from pathlib import Path

from common import fill, medians

from storyreel import Archive

video, serial = Path(sys.argv[1]), itertools.count()


def walk(folder):
    for parent, _, names in os.walk(folder):
        for name in names:
            os.stat(os.path.join(parent, name))


def command(*arguments):
    return lambda: subprocess.run([sys.executable, "-m", "storyreel", *arguments], check=True, capture_output=True)


def add_one(archive, folder):
    """A new trailing byte makes it new content."""
    (path := folder / f"new{next(serial)}{video.suffix}").write_bytes(video.read_bytes() + bytes(next(serial)))
    assert [file.action for file in archive.index([path])] == ["indexed"]


with tempfile.TemporaryDirectory() as temporary:
    root, archives = Path(temporary).resolve(), {}
    for count in (100, 10_000):
        archives[count] = Archive(root / f"{count}.storyreel")
        fill(archives[count], [root / f"{count}/{n // 100}/{n}.mp4" for n in range(count)], segments=4)
        assert {file.action for file in archives[count].index([root / str(count)])} == {"unchanged"}

    large, folder = archives[10_000], root / "10000"
    calls = {"walk": lambda: walk(folder), "python": lambda: large.index([folder])}
    calls |= {"start-up": command("--help"), "command": command("index", folder, "--archive", large.path)}
    times = medians(calls, repeats=9)
    print(", ".join(f"{name} {1000 * each:.0f} ms" for name, each in times.items()))
    rescans = times["python"] / times["walk"], (times["command"] - times["start-up"]) / times["walk"]
    print(f"rescan: {rescans[0]:.1f}× the walk in Python, {rescans[1]:.1f}× as a command less start-up")

    adding = {count: lambda count=count: add_one(archives[count], root / str(count)) for count in archives}
    small, large = medians(adding, repeats=7).values()
    print(f"adding one: {small:.2f} s to 100, {large:.2f} s to 10,000, ratio {large / small:.2f}")
