"""Finds the file that a user means, and tells all that is known of it."""

import os
from contextlib import suppress
from pathlib import Path
from typing import cast

from storyreel.core.errors import NotFoundError, UsageError
from storyreel.core.paths import PathLike, spellings
from storyreel.core.records import FileRecord, Keyframe, Shot, Video
from storyreel.core.words import printable
from storyreel.store.reader import Reader


def find_path(reader: Reader, video: PathLike, *, by_name: bool = True) -> str:
    """By path, by id, or by a name that only one file has: results show names, and users type what they see."""
    name = os.fspath(video)
    if path := next(filter(reader.files.has, spellings(video)), None):
        return path
    if name.isalnum() and (number := reader.number(name)) is not None and (copies := reader.files.paths_of(number)):
        return min(copies, key=os.fsencode)
    if by_name and not os.path.lexists(name):
        paths = reader.files.paths_ending(os.sep + name, most=2)
        if len(paths) > 1:
            raise UsageError(f"{name} could be {paths[0]} or {paths[1]}; give more of its path")
        if paths:
            return paths[0]
    raise NotFoundError(f"{name} is not in the archive; `storyreel status` lists what is")


def find_file(reader: Reader, video: PathLike, *, by_name: bool = True) -> FileRecord:
    """The record holds the whole of the file's subtitles, so a question does without it."""
    return cast(FileRecord, reader.files.at(find_path(reader, video, by_name=by_name)))


def videos_named(reader: Reader, name: str) -> list[int]:
    """The videos that have this as the user's own id, or else the one that `find_file` finds, or none."""
    # Facets ignore case, but ids such as YouTube's do not.
    alike = reader.facets.videos_with("id", printable(name))
    if own := [video for video in alike if reader.metadata(video).id == name.strip()]:
        return own
    with suppress(UsageError):
        if name and (number := reader.files.video_at(find_path(reader, name))) is not None:
            return [number]
    return []


def number_of(reader: Reader, video: PathLike) -> int:
    if (number := reader.files.video_at(find_path(reader, video))) is None:
        file = find_file(reader, video)
        raise UsageError(f"{file.path} could not be indexed: {file.cause}")
    return number


def video_of(reader: Reader, file: FileRecord) -> Video:
    number = reader.number(file.video_id or "")
    if number is None or file.video_id is None:
        return Video(Path(file.path), file.status, file.cause)
    media = reader.media(number)
    return Video(
        Path(file.path),
        file.status,
        file.cause,
        file.video_id,
        media.duration,
        media.width,
        media.height,
        media.frame_rate,
        media.timecode,
        shots=reader.parts(Shot, number),
        keyframes=reader.parts(Keyframe, number),
        transcript=reader.transcript(number),
        metadata=reader.metadata(number),
        copies=[Path(other.path) for other in reader.files.of(file.video_id) if other.path != file.path],
    )
