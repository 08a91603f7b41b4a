"""Brings one file into the archive: identifies it, analyses it if it is new, and commits it."""

import os
import threading
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

from storyreel.encoders.models import Models
from storyreel.errors import InputError, UnreadableError
from storyreel.indexer.analysis import Analysis, OnShare, check_unchanged
from storyreel.indexer.describing import describe
from storyreel.indexer.discovery import Found
from storyreel.indexer.sidecars import read_sidecars
from storyreel.records import Action, Description, FileRecord, FileReport, Floats, Footage, Media, Metadata, Passage
from storyreel.store.folder import ArchiveFolder
from storyreel.store.reader import reading
from storyreel.store.writer import Writer
from storyreel.words import printable


class Ingester:
    """`ingest` runs in many threads at once."""

    def __init__(self, folder: ArchiveFolder, models: Models, analyser: Analysis, *, speech: bool) -> None:
        self._folder, self._models, self._analyser, self._speech = folder, models, analyser, speech
        self._writer = Writer(folder)
        self._content_locks: dict[str, threading.Lock] = {}

    def ingest(
        self, path: str, found: Found, catalog: Metadata | None, *, retry: bool, on_share: OnShare
    ) -> FileReport:
        with reading(self._folder) as reader:
            earlier = reader.file(path) or FileRecord(path)
        sidecars, faults = read_sidecars([Path(each) for each in found.sidecars], earlier.sidecars)
        # A sidecar that could not be read gets a stamp that matches nothing, so it is read again next time.
        record = replace(earlier, stamp=found.stamp, sidecar_stamp="unread" if faults else found.sidecar_stamp)
        record = replace(record, catalog=catalog or earlier.catalog)
        try:
            vouched = earlier.stamp == found.stamp and earlier.status != "failed"
            video_id = earlier.video_id if vouched and earlier.video_id else self._analyser.identify(path, found.stamp)
            with self._content_locks.setdefault(video_id, threading.Lock()):  # A copy waits for its twin's analysis.
                return self._commit(replace(record, video_id=video_id, sidecars=sidecars), faults, retry, on_share)
        except InputError as error:
            cause = f"{error} (what was indexed from it earlier is kept)" if earlier.video_id else str(error)
            stamp = "" if isinstance(error, UnreadableError) else found.stamp
            self._writer.put_files([replace(record, status="failed", cause=printable(cause), stamp=stamp)])
            return FileReport(path, "failed", printable(cause))

    def _commit(self, record: FileRecord, faults: str, retry: bool, on_share: OnShare) -> FileReport:
        video_id = str(record.video_id)
        with reading(self._folder) as reader:
            video, files = reader.number(video_id), reader.files_of(video_id)
            known = None if video is None else (reader.media(video), reader.footage(video))
        is_new_here = all(file.path != record.path for file in files)
        moved = [file for file in files if is_new_here and has_moved(file)]
        for file in moved:
            record = replace(record, catalog=record.catalog.over(file.catalog))
        others = [file for file in files if file.path != record.path and file not in moved]
        listen = self._speech and not any(file.sidecars.lines for file in (record, *others))

        action: Action = "updated" if not is_new_here else "duplicate" if others and not moved else "moved"
        try:
            if known is None or (retry and (known[0].damage or self._folder.lost_pictures(video_id, known[1]))):
                (media, footage), action = (
                    self._analyser.analyse(record.path, listen=listen, on_share=on_share),
                    "indexed",
                )
            else:
                media, footage = known
                if listen and media.speech == "skipped":
                    media = self._analyser.listen(record.path, media, on_share)
            about = os.stat(record.path)
        except OSError as error:
            raise UnreadableError(f"it cannot be read: {error.strerror}") from error
        check_unchanged(about, record.stamp)

        cause = printable("; ".join(filter(None, (media.damage, faults))))
        record = replace(record, status="partial" if cause else "done", cause=cause, device=str(about.st_dev))
        self._writer.commit_video(
            video_id=video_id,
            media=media,
            description=describe_afresh(self._folder, self._models, video, media, footage, [record, *others]),
            footage=footage if action == "indexed" else None,
            file=record,
            moved_from=[file.path for file in moved],
        )
        return FileReport(record.path, record.status, record.cause, action)


def has_moved(file: FileRecord) -> bool:
    """Whether the file is gone from a drive that is still there. Otherwise it is an offline copy, and is kept."""
    if os.path.lexists(file.path):
        return False
    nearest = next((folder for folder in Path(file.path).parents if os.path.exists(folder)), None)
    return nearest is not None and str(nearest.stat().st_dev) == file.device


def describe_afresh(
    folder: ArchiveFolder, models: Models, video: int | None, media: Media, footage: Footage, files: list[FileRecord]
) -> Description:
    """Encodes only the passages that are new, so that a corrected title does not cost a whole transcript."""
    width, known = folder.width("passages"), {}
    if video is not None:
        with reading(folder) as reader:
            stored = zip(reader.parts(Passage, video), reader.block(video, "passages"), strict=False)
            known = {passage.text: vector for passage, vector in stored if vector.any()}

    def encode(texts: Sequence[str]) -> Floats:
        if new := list(set(texts) - known.keys()):
            known.update(zip(new, models.sentences(new), strict=True))
        return np.array([known[text] for text in texts], np.float16).reshape(len(texts), width)

    return describe(media, footage, files, encode)


def settle_stale_videos(folder: ArchiveFolder, models: Models) -> None:
    """Describes again the videos whose files have changed, and deletes those that have none left.

    This waits for the end of a run, because content that has left one path may yet turn up at another.
    """
    writer = Writer(folder)
    writer.sweep_thumbnails()
    with reading(folder) as reader:
        stale = reader.connection.execute("SELECT number, id FROM videos WHERE stale").fetchall()
    for video, video_id in stale:
        with reading(folder) as reader:
            files, media, footage = reader.files_of(video_id), reader.media(video), reader.footage(video)
        if files:
            writer.commit_video(video_id, media, describe_afresh(folder, models, video, media, footage, files))
        else:
            writer.delete_video(video_id)
