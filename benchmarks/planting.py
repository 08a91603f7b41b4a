"""Made-up videos, put into an archive without decoding anything."""

import io
import os
import sqlite3
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np
from PIL import Image

from storyreel.core.paths import stamp_of
from storyreel.core.records import (
    Description,
    FileRecord,
    Floats,
    Footage,
    Keyframe,
    Line,
    Material,
    Media,
    Metadata,
    Observed,
    Passage,
    Shot,
)
from storyreel.core.vectors import unit
from storyreel.indexer.describing import describe, describe_afresh
from storyreel.indexer.discovery import RULES
from storyreel.store.writer import Writer
from storyreel.tracks import TRACKS
from storyreel.workflows.workspace import Workspace

SEGMENT_SECONDS = 30
TOPICS, VOCABULARY, WORDS_OF_A_TOPIC = 500, 20_000, 40


@dataclass(frozen=True)
class MadeUp:
    """It has a shot of `shot_seconds` for each row of `pictures`. Its subtitles are the `lines`."""

    shot_seconds: float
    pictures: Floats
    lines: tuple[Line, ...]
    thumbnails: list[bytes] = field(default_factory=list)

    def material(self, workspace: Workspace, file: FileRecord) -> Material:
        length = self.shot_seconds
        shots = [Shot(number * length, (number + 1) * length) for number in range(len(self.pictures))]
        keyframes = [Keyframe(shot.start + 1, shot.start, shot.end, number) for number, shot in enumerate(shots)]
        media = Media(
            shots[-1].end, 640, 360, frame_rate="25", timecode="", damage="", lines=self.lines, tags=Metadata()
        )
        seen = Observed(vectors=self.pictures, made_by=TRACKS["pictures"].maker(workspace.models()))
        read = Observed(made_by=TRACKS["screen"].maker(workspace.models()))  # Or a rescan would read the file for it.
        observed = dict.fromkeys(TRACKS, Observed()) | {"pictures": seen, "screen": read}
        return Material(media, Footage(shots, keyframes, self.thumbnails), observed, [file])


def opened(path: str | Path) -> Workspace:
    return Workspace(Path(path).absolute(), {})


def created(path: str | Path) -> Workspace:
    workspace = opened(path)
    workspace.create()
    return workspace


def plant(workspace: Workspace, material: Material, speech: Floats | None = None) -> None:
    """Through the real writer. `speech` has a vector for each line, and spares running the sentence model."""
    starts = [line.start for line in material.media.lines]

    def encode(passages: Sequence[Passage]) -> Floats:
        vectors = speech[np.searchsorted(starts[1:], [each.start for each in passages], "right")]
        vectors[[each.kind != "speech" for each in passages]] = 0
        return vectors

    if speech is None:
        description = describe_afresh(workspace.folder, workspace.models(), None, material)
    else:
        description = describe(material, material.observed["pictures"].vectors.shape[1], encode)
    commit(workspace, material, description)


def commit(workspace: Workspace, material: Material, description: Description) -> None:
    (file,) = material.files
    Writer(workspace.folder).commit_video(
        file.video_id, description, material.media, footage=material.footage, observed=material.observed, file=file
    )


def plant_on_topics(workspace: Workspace, paths: list[Path], segments: int, seed: int = 0) -> None:
    """A video and an unplayable file for each path. Each segment has a keyframe and 60 words."""
    random = np.random.default_rng(seed)
    Image.new("RGB", (16, 9)).save(thumbnail := io.BytesIO(), "JPEG")
    with workspace.reading() as reader:
        topic_pictures, topic_speech = (
            random.normal(size=(TOPICS, reader.width(shelf))) for shelf in ("keyframes", "passages")
        )

    def around(centre: Floats) -> Floats:
        return unit(centre + 1.5 * random.normal(size=(segments, len(centre))))

    for path in paths:
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(b"not decoded")
        topic = random.integers(TOPICS)
        pictures = around(topic_pictures[topic])
        common = random.zipf(1.2, (segments, 50)) % VOCABULARY
        own = random.integers(WORDS_OF_A_TOPIC, size=(segments, 10)) + WORDS_OF_A_TOPIC * topic
        lines = tuple(
            Line(number * SEGMENT_SECONDS, (number + 1) * SEGMENT_SECONDS - 3, " ".join(f"w{word}" for word in words))
            for number, words in enumerate(np.hstack([common, own]))
        )
        video = MadeUp(SEGMENT_SECONDS, pictures, lines, [thumbnail.getvalue()] * segments)
        file = FileRecord(str(path), random.bytes(16).hex(), "done", stamp=stamp_of(os.stat(path)), sidecar_stamp=RULES)
        plant(workspace, video.material(workspace, file), around(topic_speech[topic]))


def copy_videos(connection: sqlite3.Connection, last: int, offset: int, tables: Sequence[str]) -> None:
    """Those up to number `last` get copies, numbered `offset` higher. That is far quicker than the writer."""
    replacements = {"video": f"video + {offset}", "block": "NULL", "path": f"CAST('/{offset}/' || video AS BLOB)"}
    of_videos = {"number": f"number + {offset}", "id": "lower(hex(randomblob(16)))"}
    for table in ("videos", "files", "documents", "shots", "keyframes", "passages", "segments", *tables):
        names, key = (of_videos, "number") if table == "videos" else (replacements, "video")
        columns = [names.get(name, f'"{name}"') for _, name, *_ in connection.execute(f"PRAGMA table_info({table})")]
        connection.execute(f"INSERT INTO {table} SELECT {', '.join(columns)} FROM {table} WHERE {key} <= {last}")


def plant_block(connection: sqlite3.Connection, video: int, rows: int, data: bytes = b"") -> None:
    """A video at the path /NUMBER, with only what the index of keyframes looks at. Its block has the same number."""
    connection.execute("INSERT INTO videos (number, id, duration) VALUES (?1, ?1, 800)", (video,))
    connection.execute("INSERT INTO files VALUES (?, ?, 'done', '', '', '', '')", (b"/%d" % video, video))
    connection.execute("INSERT INTO blocks VALUES (?1, ?1, 'keyframes', ?2, ?3)", (video, rows, data))
