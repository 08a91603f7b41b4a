"""Fills an archive through its writer with vectors made to order, which is far quicker than making videos."""

import hashlib
import io
import os

import numpy as np
from inside import folder_of, workspace_of
from PIL import Image

from storyreel.core.records import FileRecord, Footage, Keyframe, Line, Material, Media, Metadata, Observed, Shot
from storyreel.core.vectors import unit
from storyreel.indexer.describing import describe
from storyreel.store.writer import Writer
from storyreel.tracks import TRACKS
from storyreel.workflows.upkeep import update_derived

SHOT_SECONDS = 30.0
Image.new("RGB", (8, 8)).save(_file := io.BytesIO(), "JPEG")
THUMBNAIL = _file.getvalue()


def plant(archive, path, pictures=None, speech=None, words=None, metadata=None, seconds=SHOT_SECONDS):
    """A video with a shot for each row of `pictures`, and a line with it for each row of `speech`."""
    if not archive.path.exists():
        workspace_of(archive).create()
    with workspace_of(archive).reading() as reader:
        picture_width, sentence_width = reader.width("keyframes"), reader.width("passages")
    count = len(speech if pictures is None else pictures)
    spans = [(seconds * n, seconds * (n + 1)) for n in range(count)]
    footage, observed = Footage([], []), {name: Observed() for name in TRACKS}
    if pictures is not None:
        keyframes = [Keyframe(start + seconds / 2, start, end, n) for n, (start, end) in enumerate(spans)]
        footage = Footage([Shot(*span) for span in spans], keyframes, [THUMBNAIL] * count)
        observed["pictures"] = Observed((), unit(pictures), TRACKS["pictures"].maker(workspace_of(archive).models()))
    texts = [] if speech is None else words or [f"line {n}" for n in range(count)]
    lines = tuple(Line(start + 5, end - 5, text) for (start, end), text in zip(spans, texts, strict=False))
    side = 0 if pictures is None else 8
    media = Media(spans[-1][1], side, side, "25", "", "", lines, Metadata())
    video_id = hashlib.sha256(os.fsencode(path)).hexdigest()[:32]
    file = FileRecord(path, video_id, "done", catalog=metadata or Metadata())

    def encode(passages):
        vectors = np.zeros((len(passages), sentence_width))
        if lines:
            vectors[: len(lines)] = unit(speech)
        return vectors

    description = describe(Material(media, footage, observed, [file]), picture_width, encode)
    Writer(folder_of(archive)).commit_video(video_id, description, media, footage=footage, observed=observed, file=file)


def like_real(random, count):
    """Real vectors share a direction, and vary far more in some others than in the rest."""
    return unit(0.3 + random.normal(size=(count, 32)) * 0.8 ** np.arange(32)).astype(np.float16).astype(np.float32)


def brute_force(live, query, k, among):
    allowed = {video: rows for video, rows in live.items() if among is None or video in among}
    scores = {(video, row): each for video, rows in allowed.items() for row, each in enumerate((rows @ query).tolist())}
    return sorted(scores, key=lambda key: -scores[key])[:k]


def finish(archive):
    update_derived(workspace_of(archive))
