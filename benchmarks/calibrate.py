"""Whether a score means what it says, on material that is in no evaluation set: calibrate.py WORK COCO

One archive holds talk and photos. Each query is asked twice: with its answer there, and with all on its subject left
out. A logistic curve is fitted to how often the first result is right, as if three queries in four had an answer. On
a true scale the odds are even at a strength of 0. Where they are not, move the model's `match` by that many steps.

Speech is from calibration/said.txt, which is model-written: a direct query, an oblique one, and the words said. COCO
is any folder with photos, captions_*.json and instances_*.json of that data set. Only freely licensed photos count.
"""

import json
import sys
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np
from common import ffmpeg, row
from scipy.optimize import minimize
from scipy.special import expit, log_expit, logit

from storyreel import Archive

CUE_SECONDS, CUE_EVERY_SECONDS = 7, 10
CAPTIONS_OF_A_PHOTO, LARGE_SHARE = 3, 0.1
ANSWERED_SHARE = 0.75


class Question(NamedTuple):
    """The answer is in `video` at `time`. `unrelated` are the videos that have nothing on its subject."""

    query: str
    video: Path
    time: float
    unrelated: list[Path]


def spoken_questions(folder: Path) -> Iterator[Question]:
    programmes = (Path(__file__).parent / "calibration/said.txt").read_text(encoding="utf-8").split("# ")[1:]
    videos = [folder / f"t{number}.mp4" for number in range(len(programmes))]
    for number, (video, programme) in enumerate(zip(videos, programmes, strict=True)):
        name, *lines = programme.splitlines()
        cues = ["WEBVTT"]
        for place, line in enumerate(lines):
            *queries, said = line.split(" | ")
            start = place * CUE_EVERY_SECONDS
            cues.append(f"{clock(start)} --> {clock(start + CUE_SECONDS)}\n{said}")
            for query in queries:
                yield Question(query, video, start + CUE_SECONDS / 2, [each for each in videos if each != video])
        if not video.exists():
            seconds = len(lines) * CUE_EVERY_SECONDS + number  # Copies of one file would be one video.
            ffmpeg("-f", "lavfi", "-i", f"color=gray:64x64:rate=1:duration={seconds}", video)
            video.with_suffix(f"{Path(name).suffix}.vtt").write_text("\n\n".join(cues), encoding="utf-8")


def clock(seconds: int) -> str:
    return f"{seconds // 60:02}:{seconds % 60:02}.000"


def pictured_questions(folder: Path, coco: Path) -> Iterator[Question]:
    """A photo is asked for by its captions, and by the names of the large things in it."""
    queries, things = defaultdict(list), defaultdict(set)
    for file in sorted(coco.rglob("captions_*.json")):
        captions, instances = (
            json.loads(file.with_name(file.name.replace("captions", kind)).read_bytes())
            for kind in ("captions", "instances")
        )
        free = {each["id"] for each in captions["licenses"] if "No" not in each["name"].partition("-")[2]}
        names = {each["id"]: each["name"] for each in instances["categories"] if each["name"] != "person"}
        for photo in (each for each in captions["images"] if each["license"] in free):
            video = folder / f"{photo['id']}.mp4"
            said = [each["caption"] for each in captions["annotations"] if each["image_id"] == photo["id"]]
            shown = [x for x in instances["annotations"] if x["image_id"] == photo["id"] and x["category_id"] in names]
            large = {
                names[x["category_id"]] for x in shown if x["area"] > LARGE_SHARE * photo["width"] * photo["height"]
            }
            if shown:
                queries[video] = said[:CAPTIONS_OF_A_PHOTO] + sorted(large)
                things[video] = {each["category_id"] for each in shown}
            if shown and not video.exists():
                source = next(coco.rglob(photo["file_name"]))
                ffmpeg("-loop", 1, "-r", 2, "-t", 4, "-i", source, "-vf", "scale=-2:360,format=yuv420p", video)
    for video, asked in queries.items():
        unrelated = [other for other in things if things[other].isdisjoint(things[video])]
        yield from (Question(query, video, 2, unrelated) for query in asked)


class Result(NamedTuple):
    """The first of a search."""

    strength: float
    is_right: bool
    has_answer: bool


def first_results(
    archive: Archive, questions: list[Question], track: str | None = None, beside: Sequence[Question] = ()
) -> Iterator[Result]:
    """The videos of the questions `beside` are searched too."""
    further = {each.video for each in beside}
    for query, video, time, unrelated in questions:
        for answers in [video], []:
            (first,) = archive.search(query, tracks=track, videos=[*answers, *unrelated, *further], limit=1)
            is_right = first.path == video and first.start <= time <= first.end
            yield Result(logit(np.clip(first.score, 1e-4, 1 - 1e-4)), is_right, bool(answers))


def report(name: str, results: Iterable[Result]) -> None:
    strengths, is_right, has_answer = map(np.array, zip(*results, strict=True))
    weights, signs = np.where(has_answer, ANSWERED_SHARE, 1 - ANSWERED_SHARE), np.where(is_right, 1, -1)
    fit = minimize(lambda fit: -weights @ log_expit(signs * fit[1] * (strengths - fit[0])), [0, 1]).x
    quarters = np.digitize(expit(strengths), [0.25, 0.5, 0.75])
    right = [np.average(is_right[quarters == each], weights=weights[quarters == each]) for each in range(4)]
    rates = (is_right & (strengths >= 0))[has_answer].mean(), (strengths >= 0)[~has_answer].mean()
    row(name, has_answer.sum(), *("; ".join(f"{figure:.2f}" for figure in each) for each in (fit, right, rates)))


if __name__ == "__main__":
    work, coco = (Path(each).absolute() for each in sys.argv[1:])
    (folder := work / "videos").mkdir(parents=True, exist_ok=True)
    said, shown = list(spoken_questions(folder)), list(pictured_questions(folder, coco))
    with Archive(work / "archive") as archive:
        archive.index([folder], screen=False)
        row("", "queries", "even odds at; slope", "right, by quarter of the score", "found; matches with no answer")
        report("speech", first_results(archive, said, "speech"))
        report("pictures", first_results(archive, shown, "pictures"))
        report("both", [*first_results(archive, said, beside=shown), *first_results(archive, shown, beside=said)])
