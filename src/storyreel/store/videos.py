"""Finds the file that a user means, and tells all that is known of it."""

import os
from pathlib import Path

from storyreel.errors import UsageError
from storyreel.paths import PathLike, spellings
from storyreel.records import FileRecord, Keyframe, Line, Shot, Video
from storyreel.store.reader import Reader


def find_file(reader: Reader, video: PathLike, *, by_name: bool = True) -> FileRecord:
    """By path, by id, or by a name that only one file has: results show names, and users type what they see."""
    name = os.fspath(video)
    if file := next(filter(None, map(reader.file, spellings(video))), None):
        return file
    if name.isalnum() and (copies := reader.files_of(name)):
        return copies[0]
    if by_name and not os.path.lexists(name):
        ending = os.fsencode(os.sep + name)
        rows = reader.connection.execute(
            "SELECT path FROM files WHERE substr(path, ?) = ? LIMIT 2", (-len(ending), ending)
        )
        paths = [os.fsdecode(path) for (path,) in rows]
        if len(paths) > 1:
            raise UsageError(f"{name} could be {paths[0]} or {paths[1]}; give more of its path")
        if paths and (file := reader.file(paths[0])):
            return file
    raise UsageError(f"{name} is not in the archive; `storyreel status` lists what is")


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
        transcript=reader.parts(Line, number),
        metadata=reader.metadata(number),
        copies=[Path(other.path) for other in reader.files_of(file.video_id) if other.path != file.path],
    )
