"""Indexing beside the baseline and the floor, with models loaded: indexing.py WARM_UP VIDEO... [--splices LABELS.json]

The sides take turns, and each ratio is the median of the rounds. WARM_UP is a short video with speech and text.
"""

import argparse
import json
import statistics
import tempfile
from concurrent.futures import ThreadPoolExecutor
from fractions import Fraction
from pathlib import Path

import av
from common import row, seconds

from storyreel import Archive
from storyreel.core.settings import Settings, usable_cores
from storyreel.models.loading import Models

ROUNDS = 3


def index(videos: list, **options) -> tuple[float, list[float]]:
    """The time, and the starts of the first video's shots."""
    with tempfile.TemporaryDirectory() as folder, Archive(folder) as archive:
        took = seconds(lambda: archive.index(videos, **options))
        return took, [shot.start for shot in archive.video(videos[0]).shots]


def decode(video) -> None:
    with av.open(str(video)) as container:
        container.streams.video[0].thread_type = "AUTO"
        for _ in container.decode(video=0):
            pass


class Comparison:
    def __init__(self, warm_up_on) -> None:
        models = Models(Settings())
        _ = models.speech
        index([warm_up_on])
        from baseline import Baseline  # After our models, which switch the libraries' usage reports off.

        self.baseline = Baseline(models)

    def times(self, videos: list) -> tuple[float, float, float]:
        """The baseline's time for pictures and for speech, and that of decoding alone."""
        paths = list(map(str, videos))
        pictures = seconds(lambda: [(self.baseline.shots(path), self.baseline.pictures(path)) for path in paths])
        with ThreadPoolExecutor(usable_cores()) as pool:
            decoding = seconds(lambda: list(pool.map(decode, paths)))
        return pictures, seconds(lambda: [self.baseline.speech(path) for path in paths]), decoding

    def report(self, name: str, videos: list, sample: list, scale: float) -> None:
        pictures, speech, decoding = (scale * each for each in self.times(sample))
        ours, mark, theirs = index(videos)[0], "" if scale == 1 else " (scaled)", pictures + speech
        row(
            name,
            f"{ours:.1f} s",
            f"{theirs:.1f} s{mark}",
            f"{theirs / ours:.1f}",
            f"{decoding + speech:.1f} s{mark}",
            f"{ours / (decoding + speech):.2f}",
        )

    def round(self, videos: list) -> dict[str, tuple[float, float]]:
        """Our time and the other side's, by comparison."""
        whole, unread = index(videos)[0], index(videos, screen=False)[0]
        pictures, speech, decoding = self.times(videos)
        return {
            "every track, beside the baseline": (whole, pictures + speech),
            "pictures only, on both sides": (index(videos, speech=False, screen=False)[0], pictures),
            "every track, beside the floor": (whole, decoding + speech),
            "every track, beside all but the screen": (whole, unread),
        }


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("warm_up")
    parser.add_argument("videos", nargs="+")
    parser.add_argument("--splices", type=Path, help="a JSON list of parts, each with a start, for the first video")
    arguments = parser.parse_args()
    comparison, rounds = Comparison(arguments.warm_up), []
    for _ in range(ROUNDS):
        rounds.append(comparison.round(arguments.videos))
        print(rounds[-1], flush=True)
    row("", "ours", "theirs", "theirs / ours", "its range")
    for name in rounds[0]:
        pairs = [each[name] for each in rounds]
        ratios = [theirs / ours for ours, theirs in pairs]
        times = (f"{statistics.median(side):.1f} s" for side in zip(*pairs, strict=True))
        row(name, *times, f"{statistics.median(ratios):.2f}", f"{min(ratios):.2f} to {max(ratios):.2f}")
    if arguments.splices:
        starts = index(arguments.videos, speech=False, screen=False)[1]
        splices = [part["start"] for part in json.loads(arguments.splices.read_text())[1:]]
        with av.open(arguments.videos[0]) as container:
            slack = 2.01 / Fraction(container.streams.video[0].average_rate)
        for name, found in (("storyreel", starts), ("baseline", comparison.baseline.shots(arguments.videos[0]))):
            near = sum(min(abs(start - splice) for start in found) <= slack for splice in splices)
            print(f"{name}: {near} of {len(splices)} splices within two frames, {len(found)} shots")
