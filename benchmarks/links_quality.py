"""The linking paper's Tables 2 and 3, and links across a withheld modality: links_quality.py ARCHIVE LABELS.json

The labels give each video's subject: {"videos": {"file name without suffix": {"recipe": "subject"}}}. Every segment
is an anchor, and a target is relevant if it is in another video on the same subject.
"""

import json
import shutil
import sys
import tempfile
from collections import defaultdict
from dataclasses import replace
from itertools import combinations
from pathlib import Path
from statistics import mean

import numpy as np
from planting import created, plant
from sklearn.feature_extraction.text import TfidfVectorizer

from storyreel import Archive
from storyreel.core.records import FileRecord, Footage, Material
from storyreel.linker.vocabulary import telling_words
from storyreel.workflows.upkeep import update_derived
from storyreel.workflows.workspace import Workspace

archive = Archive(sys.argv[1])
subjects = {name: about["recipe"] for name, about in json.loads(Path(sys.argv[2]).read_text())["videos"].items()}
videos = [archive.video(file.path) for file in archive.status()]


def relevant(anchor):
    return [link for link in anchor.links if subjects[link.path.stem] == subjects[anchor.path.stem]]


def tfidf(documents):
    rows = TfidfVectorizer(analyzer=list).fit_transform(documents.values()).toarray()
    return dict(zip(documents, rows, strict=True))


segments = {(video.id, each.start): each for video in videos for each in video.segments}
starts = {video.id: [(video.id, each.start) for each in video.segments] for video in videos}
spoken = {
    (video.id, each.start): telling_words(
        " ".join(line.text for line in video.transcript if each.start <= line.start < each.end)
    )
    for video in videos
    for each in video.segments
}
bags = {"words": tfidf(spoken), "concepts": tfidf({key: each.concepts for key, each in segments.items()})}


def segment_of(link):
    return max(key for key in starts[link.video_id] if key[1] <= link.time)


def table_row(anchors):
    figures = defaultdict(list)
    for anchor in anchors:
        figures["P@10"].append(len(relevant(anchor)) / 10)
        top = list(map(segment_of, relevant(anchor)[:5]))
        for name, vectors in bags.items():
            if len(top) == 5:  # A count over fewer targets would measure precision.
                figures[f"{name} n_u"].append(len({key for target in top for key in getattr(segments[target], name)}))
            figures[f"{name} d_a"] += [vectors[anchor.video_id, anchor.start] @ vectors[target] for target in top]
            figures[f"{name} d_i"] += [vectors[a] @ vectors[b] for a, b in combinations(top, 2)]
    return ", ".join(f"{name} {mean(values):.3f}" for name, values in sorted(figures.items()) if values)


for method in ("tfidf", "bidnn", "bilda", "default"):
    print(f"{method}: {table_row(archive.all_links(method=method))}")
for settings in ({"bidnn_loss": "reconstruction"}, {"bidnn_inputs": "word2vec"}):
    with tempfile.TemporaryDirectory() as folder:
        update_derived(Workspace(copy := shutil.copytree(archive.path, Path(folder, "copy")), settings))
        with Archive(copy, **settings) as papers:
            print(f"bidnn with {settings}: {table_row(papers.all_links(method='bidnn'))}")

# Of the videos with speech, half stay whole to be learned from, a quarter lose words and a quarter pictures.
with tempfile.TemporaryDirectory() as folder, Archive(folder) as split, Workspace(archive.path, {}).reading() as reader:
    workspace = created(folder)
    talking = [video for video in videos if video.transcript]
    parts = defaultdict(list)
    for number, video in enumerate(sorted(talking, key=lambda video: (subjects[video.path.stem], video.id))):
        part, row = ("whole", "silent", "whole", "sound")[number % 4], reader.number(video.id)
        analysis = reader.analysis(row)
        media = replace(analysis.media, lines=() if part == "silent" else tuple(video.transcript))
        footage = Footage([], []) if part == "sound" else analysis.footage
        observed = {} if part == "sound" else {"pictures": analysis.observed["pictures"]}
        file = FileRecord(f"/{part}/{video.path.name}", video.id, "done")
        plant(workspace, Material(media, footage, observed, [file]))
        parts[part].append(video)
    update_derived(workspace)
    for source, target in (("silent", "sound"), ("sound", "silent")):
        hits, chance = [], []
        for video in parts[source]:
            share = mean(subjects[other.path.stem] == subjects[video.path.stem] for other in parts[target])
            for segment in video.segments if share else ():
                links = split.links(video.id, (segment.start, segment.end), limit=3, folder=f"/{target}")
                hits.append(sum(subjects[link.path.stem] == subjects[video.path.stem] for link in links) / 3)
                chance.append(share)
        print(f"{source} to {target}: P@3 {np.mean(hits):.3f} over {len(hits)} anchors; chance {np.mean(chance):.3f}")
