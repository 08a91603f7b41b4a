"""Indexing beside the baseline, with models loaded: indexing.py VIDEO... [--splices LABELS.json]"""

import argparse
import json
import tempfile
import time
from fractions import Fraction
from pathlib import Path

from common import seconds

from storyreel import Archive
from storyreel.encoders.models import Models
from storyreel.settings import Settings

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("videos", nargs="+")
parser.add_argument("--splices", type=Path, help="a JSON list of parts, each with a start, for the first video")
arguments = parser.parse_args()

models = Models(Settings())
_ = models.pictures, models.sentences, models.speech, models.concept_vectors
from baseline import Baseline  # noqa: E402  After our models, which switch the libraries' usage reports off.

baseline = Baseline(models)
began = time.perf_counter()
their_shots = [(baseline.shots(path), baseline.pictures(path))[0] for path in arguments.videos]
theirs = {False: time.perf_counter() - began}
theirs[True] = theirs[False] + seconds(lambda: [baseline.speech(path) for path in arguments.videos])

for speech in (False, True):
    with tempfile.TemporaryDirectory() as folder, Archive(folder) as archive:
        ours = seconds(lambda speech=speech: archive.index(arguments.videos, speech=speech))
        video = archive.video(arguments.videos[0])
    ratio = theirs[speech] / ours
    print(f"speech {'on' if speech else 'off'}: {ours:.1f} s, baseline {theirs[speech]:.1f} s, {ratio:.1f}× faster")

if arguments.splices:
    splices = [part["start"] for part in json.loads(arguments.splices.read_text())[1:]]
    for name, starts in (("storyreel", [shot.start for shot in video.shots]), ("baseline", their_shots[0])):
        found = sum(
            min(abs(start - splice) for start in starts) <= 2.01 / Fraction(video.frame_rate) for splice in splices
        )
        print(f"{name}: {found} of {len(splices)} splices within two frames, {len(starts)} shots")
