"""Ray's overhead at equal cores, and how fast the one writer commits: many_machines.py FOLDER_OF_VIDEOS"""

import io
import os
import sys
import tempfile
from pathlib import Path

import numpy as np
from common import command, medians, row, seconds
from local_ray import LOCAL, local_ray
from PIL import Image
from planting import MadeUp, commit, created
from skimage import data

from storyreel.core.records import FileRecord, Line
from storyreel.core.settings import usable_cores
from storyreel.core.vectors import unit
from storyreel.indexer.describing import describe_afresh
from storyreel.models.encoder import shipped_lines


def writer_rate(length: int, count: int) -> None:
    """With a real thumbnail every 4 s and a sentence every 8 s. Describing runs on the same machine."""
    Image.fromarray(data.coffee()).resize((400, 225)).save(thumbnail := io.BytesIO(), "JPEG", quality=80)
    starts, random = range(0, length, 4), np.random.default_rng(0)
    words = " ".join(shipped_lines("concepts.txt")).split()
    lines = tuple(Line(start, start + 5, " ".join(random.choice(words, 18))) for start in starts[::2])
    with tempfile.TemporaryDirectory() as folder:
        workspace = created(folder)
        models = workspace.models()
        pictures = unit(random.normal(size=(len(starts), models.pictures.space.width)))
        video = MadeUp(4, pictures, lines, [thumbnail.getvalue()] * len(starts))
        files = [FileRecord(f"/{number}.mp4", random.bytes(16).hex(), "done") for number in range(count)]
        copies = [video.material(workspace, file) for file in files]
        described = describe_afresh(workspace.folder, models, None, copies[0])
        describing = seconds(lambda: describe_afresh(workspace.folder, models, None, copies[0]))
        took = seconds(lambda: [commit(workspace, each, described) for each in copies])
        workspace.close()
        stored = sum(file.stat().st_size for file in Path(folder).rglob("*") if file.is_file()) / count
    row(
        f"{length} s videos",
        f"{count / took:.1f} commits/s",
        f"{describing:.3f} s to describe one",
        f"{stored / 1e6:.2f} MB each",
    )


def index(*options: str):
    def run() -> None:
        with tempfile.TemporaryDirectory() as folder:
            command("index", sys.argv[1], "--archive", folder, *options)()

    return run


for length, count in ((8, 300), (600, 30), (3600, 6)):
    writer_rate(length, count)
os.environ.update(LOCAL)
with local_ray(usable_cores()) as cluster:
    times = medians({"local": index(), "Ray": index("--ray", cluster.address)}, repeats=3)
row(*(f"{name} {took:.1f} s" for name, took in times.items()), f"overhead {times['Ray'] / times['local'] - 1:.0%}")
