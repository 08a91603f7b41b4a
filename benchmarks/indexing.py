"""Indexing beside the baseline and the floor, with models loaded: indexing.py WARM_UP VIDEO... [options]

The sides take turns, and each ratio is the median of the rounds. WARM_UP is a short video with speech and text.
"""

import argparse
import json
import statistics
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from fractions import Fraction
from pathlib import Path
from unittest.mock import patch

import av
from common import row, seconds

from storyreel import Archive
from storyreel.core.settings import Settings, usable_cores
from storyreel.models.loading import Models

ROUNDS, FLOOR = 3, "the floor"
COLUMNS = ("input", "compared with", "storyreel", "the other", "ratio", "its range")


def index(videos: list, **options) -> tuple[float, list[float]]:
    """The time, and the starts of the first video's shots."""
    with tempfile.TemporaryDirectory() as folder, Archive(folder) as archive:
        # A first run lets the recognisers go before it fits the links, and the next would load them again.
        with patch.object(Models, "unload_speech"):
            took = seconds(lambda: archive.index(videos, **options))
        return took, [shot.start for shot in archive.video(videos[0]).shots]


def decode(video) -> None:
    with av.open(str(video)) as container:
        container.streams.video[0].thread_type = "AUTO"
        for _ in container.decode(video=0):
            pass


class Comparison:
    def __init__(self, warm_up_on) -> None:
        index([warm_up_on])
        from baseline import Baseline  # After our models, which switch the libraries' usage reports off.

        self.baseline = Baseline(Models(Settings()))

    def times(self, videos: list) -> tuple[float, float, float]:
        """The baseline's time for pictures and for speech, and that of decoding alone."""
        paths = list(map(str, videos))
        pictures = seconds(lambda: [(self.baseline.shots(path), self.baseline.pictures(path)) for path in paths])
        with ThreadPoolExecutor(usable_cores()) as pool:
            decoding = seconds(lambda: list(pool.map(decode, paths)))
        return pictures, seconds(lambda: [self.baseline.speech(path) for path in paths]), decoding

    def round(self, videos: list, sample: list, also: list[str]) -> dict[str, tuple[float, float]]:
        """Our time and the other side's, by comparison. The other side's is scaled up from `sample`."""
        whole = index(videos)[0]
        pictures, speech, decoding = (each * len(videos) / len(sample) for each in self.times(sample))
        pairs = {"the baseline": (whole, pictures + speech), FLOOR: (whole, decoding + speech)}
        if "pictures" in also:
            pairs["pictures only, on both sides"] = index(videos, speech=False, screen=False)[0], pictures
        if "screen" in also:
            pairs["all but the screen"] = whole, index(videos, screen=False)[0]
        print(pairs, file=sys.stderr, flush=True)
        return pairs

    def report(self, name: str, videos: list, sample: list, also: list[str]) -> None:
        rounds = [self.round(videos, sample, also) for _ in range(ROUNDS)]
        if len(sample) < len(videos):
            name += f"; the other side is scaled from {len(sample)}"
        for other in rounds[0]:
            pairs = [each[other] for each in rounds]
            ratios = [ours / theirs if other == FLOOR else theirs / ours for ours, theirs in pairs]
            times = (f"{statistics.median(side):.1f} s" for side in zip(*pairs, strict=True))
            ratio = f"{statistics.median(ratios):.2f} {'of the floor' if other == FLOOR else 'times faster'}"
            row(name, other, *times, ratio, f"{min(ratios):.2f} to {max(ratios):.2f}")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("warm_up")
    parser.add_argument("videos", nargs="+")
    parser.add_argument("--also", nargs="+", choices=["pictures", "screen"], default=[], help="alone, and left out")
    parser.add_argument("--splices", type=Path, help="a JSON list of parts, each with a start, for the first video")
    arguments = parser.parse_args()
    comparison = Comparison(arguments.warm_up)
    row(*COLUMNS)
    comparison.report(Path(arguments.videos[0]).name, arguments.videos, arguments.videos, arguments.also)
    if arguments.splices:
        starts = index(arguments.videos, speech=False, screen=False)[1]
        splices = [part["start"] for part in json.loads(arguments.splices.read_text())[1:]]
        with av.open(arguments.videos[0]) as container:
            slack = 2.01 / Fraction(container.streams.video[0].average_rate)
        for name, found in (("storyreel", starts), ("baseline", comparison.baseline.shots(arguments.videos[0]))):
            near = sum(min(abs(start - splice) for start in found) <= slack for splice in splices)
            print(f"{name}: {near} of {len(splices)} splices within two frames, {len(found)} shots")
