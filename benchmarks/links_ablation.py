"""Links with the BiDNN and without, in archives of several shapes: links_ablation.py ARCHIVE LABELS.json

The archive holds short videos, and the labels are as for links_quality.py. The other shapes are made of its vectors.
"""

import json
import random
import sys
import tempfile
from pathlib import Path
from statistics import mean
from typing import NamedTuple
from unittest.mock import patch

import numpy as np
from common import row
from planting import MadeUp, created, opened, plant

from storyreel import Archive
from storyreel.core.records import FileRecord, Floats, Line
from storyreel.linker.contents import read_contents
from storyreel.linker.model import LinkModel
from storyreel.workflows.upkeep import update_derived

SECONDS, TINY_ARCHIVES, ITEMS_A_PROGRAMME = 30, 12, 10


class Piece(NamedTuple):
    subject: str
    picture: Floats
    speech: Floats
    text: str


def pieces_by_video(path: str, labels: Path) -> list[list[Piece]]:
    about, videos = json.loads(labels.read_text())["videos"], []
    with opened(path).reading() as reader:
        for video in reader.live_videos():
            subject = about[Path(reader.files.paths_of(video)[0]).stem]["recipe"]
            _, speech, pictures, words = read_contents(reader, video)
            texts = (" ".join(word.spelling for word in each) for each in words)
            videos.append([Piece(subject, *each) for each in zip(pictures, speech, texts, strict=True)])
    return videos


def precisions(videos: list[list[Piece]], limit: int) -> list[float]:
    """With the BiDNN, and with no trust in it."""
    with tempfile.TemporaryDirectory() as folder, Archive(folder) as archive:
        workspace = created(folder)
        for number, pieces in enumerate(videos):
            spoken = {at: piece for at, piece in enumerate(pieces) if piece.text}
            lines = tuple(Line(SECONDS * at + 2, SECONDS * at + 27, each.text, "en") for at, each in spoken.items())
            made = MadeUp(SECONDS, np.array([each.picture for each in pieces]), lines)
            material = made.material(workspace, FileRecord(f"/{number}", f"{number:032x}", "done"))
            plant(workspace, material, np.array([each.speech for each in spoken.values()]) if lines else None)

        def precision() -> float:
            update_derived(workspace, refit=True)
            return mean(
                sum(subject_at(link.path, link.time) == subject_at(anchor.path, anchor.start) for link in anchor.links)
                / limit
                for anchor in archive.all_links(limit=limit)
            )

        def subject_at(path: Path, time: float) -> str:
            return videos[int(path.name)][int(time // SECONDS)].subject

        with_it = precision()
        with patch.object(LinkModel, "trust", 0.0):
            return [with_it, precision()]


def few_videos(videos: list[list[Piece]], counts: tuple[int, ...], generator: random.Random) -> list[list[Piece]]:
    """So many on each of some subjects."""
    subjects = sorted({video[0].subject for video in videos})
    chosen = zip(generator.sample(subjects, len(counts)), counts, strict=True)
    return [video for subject, count in chosen for video in [x for x in videos if x[0].subject == subject][:count]]


def main(path: str, labels: str) -> None:
    videos, generator = pieces_by_video(path, Path(labels)), random.Random(0)
    minutes = [video[:2] for video in videos]
    programmes = [
        [piece for minute in minutes[at : at + ITEMS_A_PROGRAMME] for piece in minute]
        for at in range(0, len(minutes), ITEMS_A_PROGRAMME)
    ]

    def tiny(*counts: int) -> list[float]:
        return np.mean([precisions(few_videos(videos, counts, generator), 3) for _ in range(TINY_ARCHIVES)], axis=0)

    figures = {
        "as it is, P@10": precisions(videos, 10),
        "with no words, P@10": precisions([[each._replace(text="") for each in video] for video in videos], 10),
        "as programmes that change subject every minute, P@10": precisions(programmes, 10),
        "five videos on two subjects, P@3": tiny(3, 2),
        "twelve videos on four subjects, P@3": tiny(3, 3, 3, 3),
    }
    row("archive", "with the BiDNN", "without")
    for name, pair in figures.items():
        row(name, *(f"{each:.3f}" for each in pair))


if __name__ == "__main__":
    main(*sys.argv[1:])
