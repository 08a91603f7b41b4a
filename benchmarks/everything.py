"""Every feature through every interface and store, beside its baseline or floor, and indexing on varied inputs.

everything.py WORK_FOLDER --footage FOLDER --talk VIDEO [--elasticsearch URL] [--only features|indexing]

FOLDER holds a dozen ordinary MP4 clips, and VIDEO two minutes or more of speech. What is made from them is kept in
WORK_FOLDER for the next run.
"""

import argparse
import base64
import itertools
import shutil
import tempfile
from pathlib import Path

from common import command, into_page_cache, medians, post, row, seconds, walk
from cutting import assistant
from indexing import COLUMNS, Comparison
from indexing_inputs import make_inputs
from large_archive import grow
from planting import created
from reel import ffmpeg_reel
from serving import serving

from storyreel import Archive

QUERIES = ["people working together", "a street with traffic", "someone typing on a keyboard", "a bird", "flowers"]
LARGE_KEYFRAMES = 100_000


def shown(took: float | None) -> str:
    if took is None:
        return ""
    if round(took, 3) >= 1:
        return f"{took:.2f} s"
    return f"{1000 * took:.0f} ms" if took > 0.01 else f"{1000 * took:.1f} ms"


def features(size: str, path: Path, footage: Path, cluster: str, scratch: Path) -> None:
    from baseline import BaselineSearch

    into_page_cache(path)
    archive, settings = (
        Archive(path, elasticsearch=cluster or None),
        {"STORYREEL_ARCHIVE": str(path), "STORYREEL_ELASTICSEARCH": cluster},
    )
    archive.warm_up()
    baseline, queries = BaselineSearch(path), itertools.cycle(QUERIES)
    real = archive.search(QUERIES[0], folder=footage, limit=6)
    first, still = real[0], base64.b64encode(real[0].thumbnail.read_bytes()).decode()
    cuts = [(each.video_id, (each.start, min(each.end, each.start + 3))) for each in real]
    places = [{"video_id": video, "start": start, "end": end} for video, (start, end) in cuts]
    vector = baseline.index.reconstruct_n(0, 1)

    def run(*arguments):
        return lambda: command(*(next(queries) if each is ... else each for each in arguments), **settings)()

    with serving(path, **settings) as url, assistant(archive, **settings) as tool:
        tools = {
            "search": lambda: tool("search", query=next(queries)),
            "summary": lambda: tool("summarize", query=QUERIES[0], length=3),
            "links": lambda: tool("links", video_id=first.video_id, start=first.time),
        }
        table = {
            "search": (
                lambda: archive.search(next(queries)),
                lambda: post(url, "search", {"q": next(queries)}),
                run("search", ...),
                lambda: baseline.search(next(queries)),
            ),
            "still search": (
                lambda: archive.search(image=first.thumbnail),
                lambda: post(url, "search", {"image": still}),
                run("search", "--image", first.thumbnail),
                lambda: baseline.search_still(first.thumbnail),
            ),
            "summary": (
                lambda: archive.summarize(QUERIES[0], length=3),
                lambda: post(url, "summary", {"q": QUERIES[0], "length": 3}),
                run("summarize", QUERIES[0], "--length", 3),
                lambda: baseline.search(QUERIES[0]),
            ),
            "links": (
                lambda: archive.links(first.video_id, first.time),
                lambda: post(url, "links", {"video_id": first.video_id, "start": first.time}),
                run("links", first.video_id, "--at", first.time),
                lambda: baseline.index.search(vector, 10),
            ),
            "export a reel": (
                lambda: archive.export(cuts, scratch / "reel.mp4"),
                lambda: post(url, "export", {"format": "mp4", "moments": places}),
                run(
                    "export", *(f"{video}@{start}-{end}" for video, (start, end) in cuts), "--out", scratch / "reel.mp4"
                ),
                lambda: ffmpeg_reel(archive, cuts, scratch / "reel.mp4", scratch / "theirs.mp4"),
            ),
            "rescan": (lambda: archive.index([footage]), None, run("index", footage), lambda: walk(footage)),
        }
        for feature, calls in table.items():
            if cluster and feature == "export a reel":
                continue  # It does not use the cluster.
            python, http, line, beside = calls
            sides = {"Python": python, "HTTP": http, "MCP": tools.get(feature), "beside": beside}
            warm = medians({name: call for name, call in sides.items() if call}, 1 if "export" in feature else 9)
            times = warm["Python"], warm.get("HTTP"), warm.get("MCP"), seconds(line), warm["beside"]
            row(feature, size, "cluster" if cluster else "SQLite", *map(shown, times))
    if size == "large":
        topics = [
            f"{kind} {thing}"
            for kind in ("a video of", "close up of")
            for thing in ("people", "a street", "a bird", "flowers", "a keyboard", "candles")
        ]
        took = seconds(lambda: archive.train(topics, steps=50)), seconds(run("train", *topics, "--steps", 50))
        row("train, 50 steps", size, "cluster" if cluster else "SQLite", shown(took[0]), "", "", shown(took[1]), "")
        shutil.rmtree(path / "policies")


def all_features(work: Path, footage: Path, cluster: str) -> None:
    for size in ("small", "large"):
        if size == "large" and not (work / size).exists():
            grow(created(work / size), LARGE_KEYFRAMES, [str(work / "small")])
        with Archive(work / size) as archive:
            archive.index([footage])
    row("feature", "archive", "store", "Python", "HTTP", "MCP", "command", "beside")
    for size, store in itertools.product(("small", "large"), dict.fromkeys(("", cluster))):
        with tempfile.TemporaryDirectory() as scratch:
            features(size, work / size, footage, store, Path(scratch))


def all_indexing(work: Path, footage: Path, talk: Path, only: str) -> None:
    inputs = make_inputs(footage, talk, work / "inputs")
    comparison = Comparison(work / "inputs" / "mix.mp4")
    row(*COLUMNS)
    for name, given in inputs.items():
        if only in name:
            comparison.report(name, *given, also=[])


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("work", type=Path)
    parser.add_argument("--footage", type=Path, required=True)
    parser.add_argument("--talk", type=Path, required=True)
    parser.add_argument("--elasticsearch", default="")
    parser.add_argument("--only", choices=["features", "indexing"])
    parser.add_argument("--input", default="", help="index only the inputs with this in their name")
    given = parser.parse_args()
    if given.only != "indexing":
        all_features(given.work, given.footage.resolve(), given.elasticsearch)
    if given.only != "features":
        all_indexing(given.work, given.footage, given.talk, given.input)
