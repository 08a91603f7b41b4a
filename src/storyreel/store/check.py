"""Finds where what is derived disagrees with the archive's own records, and rebuilds it from them.

It goes by the shelves that the archive lists, so it treats a track that this program does not know like any other.
"""

import re
import shutil
import sqlite3
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from storyreel.core.records import Line, Passage, Segment
from storyreel.core.vectors import are_damaged
from storyreel.store.backends.faiss.blocks import Layout, saved_coverage, saved_layouts
from storyreel.store.backends.faiss.cells import Cells
from storyreel.store.backends.faiss.shards import open_shard
from storyreel.store.backends.sqlite.keywords import keyword_rows, stored_keywords
from storyreel.store.backends.sqlite.scope import facets_of
from storyreel.store.block_queries import live_blocks
from storyreel.store.folder import ArchiveFolder
from storyreel.store.link_queries import OF_LINKS
from storyreel.store.losses import lost_tracks
from storyreel.store.migrations import script
from storyreel.store.reader import Reader
from storyreel.store.salvage import page_faults, salvage
from storyreel.store.shelves import StoredShelf, put_block
from storyreel.store.writer import put_text_indexes

RETRY = "run `storyreel index --retry`"


def find_problems(folder: ArchiveFolder) -> list[str]:
    with folder.database.read() as connection:
        return Inspection(folder, connection).problems()


def rebuild(folder: ArchiveFolder) -> None:
    """Remakes the text indexes, and marks what must be described or analysed again. Hold the writer's lock."""
    if page_faults(folder):
        salvage(folder)
    with folder.database.write() as connection:
        Inspection(folder, connection).rebuild()


def loss_of(tracks: set[str]) -> str:
    return f"stills or vectors of its {' and '.join(sorted(tracks))} are lost or damaged, and only the video has them"


class Inspection(Reader):
    def problems(self) -> list[str]:
        problems = []
        for video, video_id in self._every_video():
            name = next(iter(self.files.paths_of(video)), f"video {video_id}")
            problems += [f"{name}: {problem}" for problem in self._video_problems(video)]
        problems += [*self._keyword_problems(), *self._index_problems()]
        return problems + [f"{path} belongs to no video" for path in self._stray_thumbnails()]

    def rebuild(self) -> None:
        for statement, table in re.findall(r"(CREATE VIRTUAL TABLE (\w+).*);", script("format_1")):
            self._rows(f"DROP TABLE IF EXISTS {table}")
            self._rows(statement)
        self._rows("DELETE FROM derived")
        self._rows(f"DELETE FROM blocks WHERE {OF_LINKS}")
        self._rows("UPDATE spaces SET state = 'retired' WHERE state = 'staged'")
        for video, _ in self._every_video():
            put_text_indexes(self._connection, video, self.parts(Passage, video), self._facets(video))
            if lost := lost_tracks(self, video):
                query = "UPDATE files SET status = 'partial', cause = ? WHERE video = ? AND status = 'done'"
                self._rows(query, f"{loss_of(lost)}: {RETRY}", video)
            for shelf in self.shelves.values():
                self._mend_block(video, shelf)
        for path in self._stray_thumbnails():
            shutil.rmtree(path)

    def _every_video(self) -> list[tuple[int, str]]:
        return self._rows("SELECT number, id FROM videos").fetchall()

    def _facets(self, video: int) -> set[tuple[str, str]]:
        return facets_of(self.metadata(video), self.parts(Line, video))

    def _is_sound(self, video: int, shelf: StoredShelf) -> bool:
        rows = self.block_as_stored(video, shelf.name)
        return len(rows) == self.count_parts(shelf, video) and not are_damaged(rows).any()

    def _mend_block(self, video: int, shelf: StoredShelf) -> None:
        """Zeros hold the place of what is lost. What is derived comes back when the video is described again."""
        if not self._is_sound(video, shelf):
            rows, count = self.block(video, shelf.name), self.count_parts(shelf, video)
            put_block(self._connection, video, shelf, rows if len(rows) == count else np.zeros((count, shelf.width)))
            self._rows("UPDATE videos SET stale = 1 WHERE number = ? AND ?", video, not shelf.track)

    def _video_problems(self, video: int) -> Iterator[str]:
        if lost := lost_tracks(self, video):
            yield f"{loss_of(lost)}: after `storyreel check --repair`, {RETRY}"
        if not all(self._is_sound(video, shelf) for shelf in self.shelves.values() if not shelf.track):
            yield "its passages and segments do not agree with its records"
        query = f"SELECT count, length(data) FROM blocks WHERE video = ? AND {OF_LINKS}"
        for count, size in self._rows(query, video):
            if count != len(self.parts(Segment, video)) or size % count:
                yield "its link rows do not agree with its segments"
        if self._value("SELECT stale FROM videos WHERE number = ?", video):
            yield "a change to its files has not taken effect"
        if set(self._rows("SELECT name, value FROM facets WHERE video = ?", video)) != self._facets(video):
            yield "its filter values do not agree with its metadata"

    def _keyword_problems(self) -> Iterator[str]:
        words, agrees = 0, True
        try:
            for video, _ in self._every_video():
                passages = self.parts(Passage, video)
                expected = keyword_rows(video, passages)
                agrees &= stored_keywords(self._connection, video) == expected
                languages = self._column("SELECT language FROM languages WHERE video = ?", video)
                agrees &= set(languages) >= {passage.language for passage in passages}
                words += sum(len(stems.split()) + len(bridge.split()) for _, stems, bridge in expected)
            agrees &= self._value("SELECT total(cnt) FROM keyword_counts") == words
        except sqlite3.DatabaseError:
            agrees = False
        if not agrees:
            yield "the keyword index does not agree with the passages"

    def _index_problems(self) -> Iterator[str]:
        for name, shelf in self.shelves.items():
            layouts = saved_layouts(self._connection, shelf.kind)
            if not (all(self._shard_agrees(shelf, layout) for layout in layouts) and self._has_its_cells(shelf)):
                yield f"the saved FAISS index of {name.replace('_', ' ')} is lost or does not agree with the vectors"

    def _has_its_cells(self, shelf: StoredShelf) -> bool:
        coverage = saved_coverage(self._connection, shelf.kind)
        return not coverage or bool(Cells.open(self.folder.path, shelf.kind, coverage))

    def _shard_agrees(self, shelf: StoredShelf, layout: Layout) -> bool:
        if not (shard := open_shard(self.folder.path, shelf, layout)) or (shard.sketch_file and not shard.sketch):
            return False
        owners = {block: video for block, video, _ in live_blocks(self._connection, shelf.kind).tolist()}
        places = zip(layout.blocks.tolist(), shard.starts.tolist(), layout.counts.tolist(), strict=True)
        return all(
            np.array_equal(shard.index.reconstruct_n(start, count), self.block(owners[block], shelf.name))
            for block, start, count in places
            if block in owners
        )

    def _stray_thumbnails(self) -> list[Path]:
        known = {video_id for _, video_id in self._every_video()}
        folders = (path for path in self.folder.path.glob("thumbnails/*/*") if path.is_dir())
        return sorted(path for path in folders if path.stem not in known)
