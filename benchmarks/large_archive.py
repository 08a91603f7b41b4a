"""Grows a large archive from small real ones: large_archive.py OUT KEYFRAMES SEED_ARCHIVE... [--no-links]

Its videos are of 200 keyframes in 13 minutes, with a line of speech for every two. A vector is a real one, varied by
video, by scene and by frame, in the directions in which the real ones vary. Words are real passages, each with one word
changed. The first 500 videos go through the real writer; the rest repeat their words, with vectors of their own. There
are no video files or thumbnails.
"""

import argparse
import time
from contextlib import nullcontext
from typing import NamedTuple
from unittest.mock import patch

import numpy as np
from planting import MadeUp, copy_videos, created, opened, plant

from storyreel.core.records import FileRecord, Keyframe, Line, Metadata, Passage, Segment
from storyreel.core.vectors import unit
from storyreel.indexer.describing import derived_vectors
from storyreel.store.backends.sqlite.keywords import PASSAGE_BITS
from storyreel.store.shelves import put_block
from storyreel.tracks.track import Parts
from storyreel.workflows.relink import Relinking
from storyreel.workflows.upkeep import update_derived
from storyreel.workflows.workspace import Workspace

KEYFRAMES, KEYFRAME_SECONDS, SCENE = 200, 4.0, 5
ORIGINALS, NOISE_ROWS = 500, 100_000
LINE_STARTS = 2 * KEYFRAME_SECONDS * np.arange(KEYFRAMES // 2)


class Variations:
    def __init__(self, real: np.ndarray, random: np.random.Generator) -> None:
        self.mean, self.random = real.mean(axis=0), random
        self.offsets = real - self.mean
        variances, axes = np.linalg.eigh(self.offsets.T @ self.offsets / len(real))
        spread = (axes * np.sqrt(variances.clip(0))).T.astype(np.float32)
        # Drawing from a pool is several times quicker than making each afresh.
        self.noise = random.standard_normal((NOISE_ROWS, len(self.mean)), np.float32) @ spread

    def of(self, rows: np.ndarray) -> np.ndarray:
        """For one video. The weights keep the vectors as far from their mean as the real ones are."""
        by_video, by_scene, by_frame = (self.random.choice(self.noise, n) for n in (1, len(rows) // SCENE, len(rows)))
        shared = (self.mean + 0.45 * by_video + 0.35 * by_scene).repeat(SCENE, axis=0)
        return unit(shared + 0.75 * self.offsets[rows] + 0.33 * by_frame)

    def pictures(self) -> np.ndarray:
        return self.of(self.random.integers(len(self.offsets), size=KEYFRAMES // SCENE).repeat(SCENE))


class Original(NamedTuple):
    """`rows` are those of the real passages that its lines were made from."""

    parts: Parts
    rows: np.ndarray


class Grower:
    def __init__(self, workspace: Workspace, seeds: list[str]) -> None:
        pictures, speech, self.passages = [], [], []
        for seed in seeds:
            with opened(seed).reading() as reader:
                for video in reader.live_videos():
                    pictures.append(reader.block(video, "keyframes"))
                    spoken = reader.passages_of(video, ["speech"])
                    speech.append(reader.block(video, "passages")[list(spoken)])
                    self.passages += spoken.values()
        self.workspace, self.random = workspace, np.random.default_rng(0)
        self.pictures, self.speech = (
            Variations(np.concatenate(each, dtype=np.float32), self.random) for each in (pictures, speech)
        )
        self.vocabulary = [word for passage in self.passages for word in passage.text.split()]

    def plant_original(self, video: int) -> Original:
        runs = self.random.integers(len(self.passages) - SCENE, size=len(LINE_STARTS) // SCENE)
        rows, lines = (runs[:, None] + np.arange(SCENE)).ravel(), []
        for start, row in zip(LINE_STARTS.tolist(), rows, strict=True):
            words = self.passages[row].text.split()
            words[self.random.integers(len(words))] = self.vocabulary[self.random.integers(len(self.vocabulary))]
            lines.append(Line(start, start + 5.5, " ".join(words), self.passages[row].language))
        about = Metadata(date=str(1925 + video % 100))
        file = FileRecord(f"/made-up/{video}.mp4", self.random.bytes(16).hex(), "done", catalog=about)
        material = MadeUp(KEYFRAME_SECONDS, self.pictures.pictures(), tuple(lines)).material(self.workspace, file)
        plant(self.workspace, material, self.speech.of(rows))
        with self.workspace.reading() as reader:
            return Original(Parts(*(reader.parts(part, video) for part in (Keyframe, Passage, Segment))), rows)

    def copy(self, originals: list[Original], offset: int) -> None:
        with self.workspace.reading() as reader:
            shelves = reader.shelves
        with self.workspace.folder.database.write() as connection:
            copy_videos(connection, len(originals), offset, ["lines", "facets", "languages", "tracks"])
            connection.execute(
                "INSERT INTO keywords (rowid, stems, bridge) SELECT rowid + ?, * FROM keywords WHERE rowid < ?",
                (offset << PASSAGE_BITS, len(originals) + 1 << PASSAGE_BITS),
            )
            for video, (parts, rows) in enumerate(originals, offset + 1):
                lines = np.searchsorted(LINE_STARTS[1:], [each.start for each in parts.passages], "right")
                are_spoken = np.array([[each.kind == "speech"] for each in parts.passages])
                vectors = {"keyframes": self.pictures.pictures(), "passages": self.speech.of(rows)[lines] * are_spoken}
                for shelf, block in (vectors | derived_vectors(parts, vectors)).items():
                    put_block(connection, video, shelves[shelf], block)


def grow(workspace: Workspace, keyframes: int, seeds: list[str]) -> None:
    """The archive is empty."""
    grower, videos = Grower(workspace, seeds), keyframes // KEYFRAMES
    originals = [grower.plant_original(video) for video in range(1, min(videos, ORIGINALS) + 1)]
    for offset in range(ORIGINALS, videos, ORIGINALS):
        grower.copy(originals[: videos - offset], offset)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("out")
    parser.add_argument("keyframes", type=int)
    parser.add_argument("seeds", nargs="+")
    parser.add_argument("--no-links", action="store_true", help="search needs none, and they take longest")
    arguments, began = parser.parse_args(), time.perf_counter()
    grow(made := created(arguments.out), arguments.keyframes, arguments.seeds)
    grown = time.perf_counter()
    with patch.object(Relinking, "update") if arguments.no_links else nullcontext():
        update_derived(made)
    print(f"committed in {grown - began:.0f} s; indexes in {time.perf_counter() - grown:.0f} s")
