"""Everything that is written to an archive. Each method is one transaction; the caller holds the writer's lock."""

import os
import shutil
import sqlite3
from collections.abc import Iterable, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from operator import attrgetter
from pathlib import Path
from typing import Any

from storyreel.core.paths import writing_durably
from storyreel.core.records import (
    Description,
    FileRecord,
    Footage,
    Keyframe,
    Line,
    Media,
    Observed,
    Passage,
    Segment,
    Shot,
)
from storyreel.store.backends.sqlite.keywords import put_keywords
from storyreel.store.backends.sqlite.scope import facets_of
from storyreel.store.folder import ArchiveFolder
from storyreel.store.link_queries import OF_LINKS, LinkRows, StoredModel, delete_spare_rows, put_rows, switch_model
from storyreel.store.queries import as_json, line_as_row
from storyreel.store.reader import TABLES, Reader
from storyreel.store.removals import Removal, Removals
from storyreel.store.shelves import StoredShelf, put_block

TABLES_OF_WORDS = ("lines", "passages", "observations", "facets")
VIDEOS_AT_ONCE = 200
# A file system flushes together the files that wait together, which is several times as quick as one by one.
THUMBNAILS_AT_ONCE = 16
MARK_STALE = "UPDATE videos SET stale = 1 WHERE number = (SELECT video FROM files WHERE path = ?)"


class Writer:
    def __init__(self, folder: ArchiveFolder) -> None:
        self._folder = folder

    def commit_video(
        self,
        video_id: str,
        description: Description,
        media: Media,
        *,
        footage: Footage | None = None,
        observed: Mapping[str, Observed] | None = None,
        file: FileRecord | None = None,
        moved_from: Sequence[str] = (),
    ) -> None:
        """Adds a video or describes one afresh, with any new `footage`, newly `observed` tracks and change of files.

        Thumbnails go to a folder aside first. If the commit fails, nothing refers to them.
        """
        draft = self._draft_thumbnails(video_id, footage.thumbnails) if footage else None
        with self._folder.database.write() as connection:
            connection.execute("INSERT OR IGNORE INTO videos (id, duration) VALUES (?, 0)", (video_id,))
            reader = Reader(self._folder, connection)
            video = reader.number(video_id)
            assert video is not None
            if footage:
                put_parts(connection, Shot, video, footage.shots)
                put_parts(connection, Keyframe, video, footage.keyframes)
            for track, found in (observed or {}).items():
                put_observed(connection, video, track, found, reader.shelves.values())
            connection.executemany("DELETE FROM files WHERE path = ?", [(os.fsencode(path),) for path in moved_from])
            if file:
                put_file(connection, file)
            put_description(connection, video, media, description, reader.shelves)
            if draft:
                self._publish_thumbnails(video_id, draft)
        if footage:
            self._delete_thumbnails_past(video_id, len(footage.thumbnails))

    def commit_correction(
        self, video_id: str, correction: Sequence[Line] | None, description: Description, media: Media
    ) -> None:
        """Keeps a corrected transcript, or drops it for None, together with the description that follows from that."""
        with self._folder.database.write() as connection:
            reader = Reader(self._folder, connection)
            video = reader.number(video_id)
            assert video is not None
            connection.execute("DELETE FROM corrections WHERE video_id = ?", (video_id,))
            if correction is not None:
                connection.execute("INSERT INTO corrections VALUES (?, ?)", (video_id, as_json(correction)))
            put_description(connection, video, media, description, reader.shelves)

    def put_files(self, files: Iterable[FileRecord], *, redescribe: bool = False) -> None:
        with self._folder.database.write() as connection:
            for file in files:
                put_file(connection, file)
                if redescribe:
                    connection.execute(MARK_STALE, (os.fsencode(file.path),))

    def mark_offline(self, causes: dict[str, str]) -> None:
        """A failed file's stamp is not that of its indexed content, so it must not vouch for the file on its return."""
        query = """UPDATE files SET stamp = iif(status = 'failed', '', stamp), status = 'offline', cause = ?
                   WHERE path = ?"""
        with self._folder.database.write() as connection:
            connection.executemany(query, [(cause, os.fsencode(path)) for path, cause in causes.items()])

    def forget_files(self, paths: Iterable[str], keep_out: Sequence[Removal] = ()) -> None:
        """Their videos become stale: to be described again from the copies that remain, or deleted if none does.

        A correction goes only here, when someone takes out the last copy. Content that was overwritten may come back.
        """
        uncorrect = """DELETE FROM corrections WHERE video_id = (SELECT id FROM videos WHERE id = ?
                       AND NOT EXISTS (SELECT 1 FROM files WHERE video = number))"""
        keys = [(os.fsencode(path),) for path in paths]
        with self._folder.database.write() as connection:
            connection.executemany(MARK_STALE, keys)
            connection.executemany("DELETE FROM files WHERE path = ?", keys)
            connection.executemany(uncorrect, [(removal.video_id,) for removal in keep_out])
            Removals(connection).add(keep_out)

    def delete_video(self, video_id: str) -> None:
        """For a video with no files. The commit notes that its thumbnails are to go, in case the run ends there."""
        with self._folder.database.write() as connection:
            (video,) = connection.execute("SELECT number FROM videos WHERE id = ?", (video_id,)).fetchone()
            connection.execute("DELETE FROM videos WHERE number = ?", (video,))
            put_keywords(connection, video, [])
            connection.execute("INSERT OR REPLACE INTO derived VALUES (?, 'to delete', x'')", (video_id,))
        self.sweep_thumbnails()

    def sweep_thumbnails(self) -> None:
        """Deletes the thumbnails of deleted videos, including any that an interrupted run left."""
        with self._folder.database.read() as connection:
            query = "SELECT name, name IN (SELECT id FROM videos) FROM derived WHERE token = 'to delete'"
            noted = connection.execute(query).fetchall()
        for video_id, is_back in noted:
            if not is_back:
                for folder in (kept := self._folder.thumbnails(video_id), kept.with_suffix(".draft")):
                    shutil.rmtree(folder, ignore_errors=True)
        if noted:
            with self._folder.database.write() as connection:
                connection.execute("DELETE FROM derived WHERE token = 'to delete'")

    def erase_traces(self) -> None:
        """Deleted words linger in three places.

        A page keeps copies of rows that have moved out of it, FTS5 keeps them until its segments merge, and the log
        keeps old pages until it is cut back.
        """
        with self._folder.database.write() as connection:
            for table in TABLES_OF_WORDS:
                connection.execute(f"CREATE TEMP TABLE kept AS SELECT * FROM main.{table}")
                connection.execute(f"DELETE FROM main.{table}")
                connection.execute(f"INSERT INTO main.{table} SELECT * FROM kept")
                connection.execute("DROP TABLE kept")
            connection.execute("INSERT INTO keywords (keywords) VALUES ('optimize')")
        with self._folder.database.connection() as connection:
            connection.execute("PRAGMA wal_checkpoint(TRUNCATE)")

    def put_link_model(self, model: StoredModel) -> None:
        """For a change that leaves the rows as they are."""
        with self._folder.database.write() as connection:
            connection.execute("UPDATE derived SET token = ?, data = ? WHERE name = 'link model'", model)

    def put_link_rows(self, rows: list[LinkRows], *, spare: bool) -> None:
        with self._folder.database.write() as connection:
            put_rows(connection, rows, spare=spare)

    def switch_link_model(self, model: StoredModel) -> None:
        with self._folder.database.write() as connection:
            switch_model(connection, model)

    def delete_spare_link_rows(self) -> None:
        """In many transactions, so that none is long."""
        deleted = VIDEOS_AT_ONCE
        while deleted == VIDEOS_AT_ONCE:
            with self._folder.database.write() as connection:
                deleted = delete_spare_rows(connection, VIDEOS_AT_ONCE)

    def _draft_thumbnails(self, video_id: str, thumbnails: list[bytes]) -> Path:
        draft = self._folder.thumbnails(video_id).with_suffix(".draft")
        shutil.rmtree(draft, ignore_errors=True)
        draft.mkdir(parents=True)

        def write(number: int, data: bytes) -> None:
            with writing_durably(draft / self._folder.thumbnail(video_id, number).name) as file:
                file.write(data)

        with ThreadPoolExecutor(THUMBNAILS_AT_ONCE) as pool:
            list(pool.map(write, range(len(thumbnails)), thumbnails))
        return draft

    def _publish_thumbnails(self, video_id: str, draft: Path) -> None:
        """One by one, so that a video which is analysed again is never without them."""
        (folder := self._folder.thumbnails(video_id)).mkdir(exist_ok=True)
        for file in draft.iterdir():
            file.replace(folder / file.name)
        draft.rmdir()

    def _delete_thumbnails_past(self, video_id: str, count: int) -> None:
        while (file := self._folder.thumbnail(video_id, count)).exists():
            file.unlink()
            count += 1


def put_file(connection: sqlite3.Connection, file: FileRecord) -> None:
    path = os.fsencode(file.path)
    Removals(connection).lift(file.path, file.video_id)
    connection.execute(f"{MARK_STALE} AND id IS NOT ?", (path, file.video_id))
    connection.execute(
        "INSERT OR REPLACE INTO files VALUES (?, (SELECT number FROM videos WHERE id = ?), ?, ?, ?, ?, ?)",
        (path, file.video_id, file.status, file.cause, file.stamp, file.sidecar_stamp, file.device),
    )
    connection.execute(
        "INSERT OR REPLACE INTO file_documents VALUES (?, ?, ?)", (path, as_json(file.catalog), as_json(file.sidecars))
    )


def put_observed(
    connection: sqlite3.Connection, video: int, track: str, observed: Observed, shelves: Iterable[StoredShelf]
) -> None:
    connection.execute("INSERT OR REPLACE INTO tracks VALUES (?, ?, ?, 1)", (video, track, observed.made_by))
    connection.execute("DELETE FROM observations WHERE video = ? AND track = ?", (video, track))
    connection.executemany(
        "INSERT INTO observations VALUES (?, ?, ?, ?, ?, ?, ?, ?)",
        [(video, track, number, *line_as_row(line)) for number, line in enumerate(observed.lines)],
    )
    for shelf in shelves:
        if shelf.track == track and observed.vectors is not None:
            put_block(connection, video, shelf, observed.vectors)


def put_description(
    connection: sqlite3.Connection,
    video: int,
    media: Media,
    description: Description,
    shelves: Mapping[str, StoredShelf],
) -> None:
    """What was made from the old one goes: link rows, and any vectors that an upgrade has staged."""
    metadata = description.metadata
    connection.execute(
        "UPDATE videos SET duration = ?, date = ?, title = ?, stale = 0 WHERE number = ?",
        (media.duration, metadata.date, metadata.title, video),
    )
    connection.execute("INSERT OR REPLACE INTO documents VALUES (?, ?, ?)", (video, as_json(metadata), as_json(media)))
    connection.executemany(
        "UPDATE tracks SET is_needed = ?3 WHERE video = ?1 AND track = ?2",
        [(video, track, is_needed) for track, is_needed in description.needs.items()],
    )
    put_parts(connection, Line, video, description.transcript)
    put_parts(connection, Passage, video, description.passages)
    put_parts(connection, Segment, video, description.segments)
    connection.execute(f"DELETE FROM blocks WHERE video = ? AND {OF_LINKS}", (video,))
    connection.execute("DELETE FROM staged WHERE video = ?", (video,))
    put_text_indexes(connection, video, description.passages, facets_of(metadata, description.transcript))
    for name, vectors in description.vectors.items():
        put_block(connection, video, shelves[name], vectors)


def put_text_indexes(
    connection: sqlite3.Connection, video: int, passages: list[Passage], facets: set[tuple[str, str]]
) -> None:
    put_keywords(connection, video, passages)
    connection.execute("DELETE FROM languages WHERE video = ?", (video,))
    connection.executemany(
        "INSERT OR IGNORE INTO languages VALUES (?, ?)", [(each.language, video) for each in passages]
    )
    connection.execute("DELETE FROM facets WHERE video = ?", (video,))
    connection.executemany("INSERT INTO facets VALUES (?, ?, ?)", [(video, *facet) for facet in facets])


def put_parts(connection: sqlite3.Connection, part: Any, video: int, parts: Sequence[Any]) -> None:
    columns = line_as_row if part is Line else attrgetter(*part.__slots__)
    connection.execute(f"DELETE FROM {TABLES[part]} WHERE video = ?", (video,))
    connection.executemany(
        f"INSERT INTO {TABLES[part]} VALUES (?, ?{', ?' * len(part.__slots__)})",
        [(video, number, *columns(each)) for number, each in enumerate(parts)],
    )
