"""Keeps a cluster's indices of metadata and words in step with the archive folder, which stays the truth.

The archive logs each change to a video. Each index notes, in its mapping's `_meta`, whose it is and the last change
that it holds. So whoever comes next, a writer or a reader, can send what is missing.
"""

import logging
import os
import time
from collections.abc import Iterable, Iterator
from functools import cached_property
from pathlib import Path

from filelock import FileLock

from storyreel.core.errors import ClusterError
from storyreel.core.settings import Settings
from storyreel.store.backends.elasticsearch.connection import Action, Connection, Json, RefusedError
from storyreel.store.backends.elasticsearch.documents import FIELDS, Index, Labeller, documents_of
from storyreel.store.backends.elasticsearch.homes import Home
from storyreel.store.backends.elasticsearch.marks import Mark, find_prefix
from storyreel.store.folder import ArchiveFolder
from storyreel.store.reader import Change, Reader, reading

log = logging.getLogger(__name__)

# Rises whenever a field's mapping or meaning changes; the indices are then made again.
LAYOUT = 1
VIDEOS_AT_ONCE = 500
FOLLOW_SECONDS = 5.0


class Mirror:
    def __init__(self, folder: ArchiveFolder, settings: Settings, label: Labeller) -> None:
        self.connection, self._settings = Connection(settings), settings
        self.folder, self._label, self._owner = folder, label, folder.uid
        self._home, self._has_noted_home = Home.of(folder.path), False
        self.lock_folder: Path = folder.path if os.access(folder.path, os.W_OK) else settings.cache_dir.expanduser()
        self._lock = FileLock(self.lock_folder / "cluster.lock")

    @cached_property
    def prefix(self) -> str:
        return self._settings.elasticsearch_prefix or find_prefix(self.connection, self.folder, self._home)

    @property
    def names(self) -> dict[Index, str]:
        return {index: f"{self.prefix}-{index}" for index in FIELDS}

    def catch_up(self) -> None:
        """One quick request if there is nothing to send."""
        self._has_noted_home = self._has_noted_home or all(mark.home == self._home for mark in self.marks().values())
        held = self._held()
        with reading(self.folder) as reader:
            if held == reader.last_change() and self._has_noted_home:
                return
        with self._lock:
            if (held := self._held()) is None:
                self._make_indices()
            with reading(self.folder) as reader:
                if changes := reader.changes_after(held or 0):
                    self.check_is_only_copy()
                    self._send_changes(reader, changes)
            self._note_home()

    def reaches(self, reader: Reader) -> bool:
        """Whether the cluster holds all that the reader sees, once it is sent what these credentials may send."""
        try:
            self.catch_up()
        except RefusedError as error:
            if error.status != 403:
                raise
            return self._holds(reader)
        return True

    def wait_for(self, reader: Reader) -> None:
        """An indexer that is at work sends its changes within a few seconds."""
        deadline = time.monotonic() + FOLLOW_SECONDS * 1.5
        while not self._holds(reader):
            if time.monotonic() > deadline:
                raise ClusterError(
                    f"a dsl filter would miss videos: {self.prefix}-* lack the archive's latest changes, and these "
                    "credentials may not send them. Run any storyreel search with credentials that may write"
                )
            time.sleep(FOLLOW_SECONDS / 20)

    def _holds(self, reader: Reader) -> bool:
        if (held := self._held()) is None:
            raise ClusterError(
                f"the indices {self.prefix}-* at {self.connection.address} have yet to be made, "
                "and these credentials may not make them"
            )
        return all(change.labels_only for change in reader.changes_after(held))

    def problems(self) -> list[str]:
        """Compares every document with the archive."""
        with self._lock:
            marks = self.marks()
            if missing := [name for index, name in self.names.items() if index not in marks]:
                return [f"the cluster has no index {name}" for name in missing]
            self.connection.refresh(self.names.values())
            with reading(self.folder) as reader:
                videos, differing = sorted(reader.live_videos()), dict.fromkeys(FIELDS, 0)
                for batch in in_batches(videos):
                    expected = [documents_of(reader, video, self._label) for video in batch]
                    for index, name in self.names.items():
                        due = {key: document for each in expected for key, document in each[index].items()}
                        for hit in self.connection.hits(name, {"terms": {"video": batch}}, ["key"], source=True):
                            differing[index] += due.pop(hit["sort"][0], None) != hit.get("_source")
                        differing[index] += len(due)
                for index, name in self.names.items():
                    ours = sum(self.connection.count(name, {"terms": {"video": batch}}) for batch in in_batches(videos))
                    differing[index] += self.connection.count(name, {"match_all": {}}) - ours
        return [
            f"{self.names[index]} on the cluster has missing, changed or stray documents: {count:,}"
            for index, count in differing.items()
            if count
        ]

    def rebuild(self) -> None:
        with self._lock:
            self.drop()
            self.catch_up()

    def drop(self) -> None:
        """Deletes this archive's indices, and no others."""
        with self._lock:
            self.check_is_only_copy()
            for index in self.marks():
                self.connection.request("DELETE", f"/{self.names[index]}")

    def marks(self) -> dict[Index, Mark]:
        """Of those indices that exist. Raises if one belongs to someone else."""
        found = self.connection.request("GET", f"/{','.join(self.names.values())}/_mapping?ignore_unavailable=true")
        marks = {name: Mark.of_index(index) for name, index in found.items()}
        for name, mark in marks.items():
            # A name that we did not ask for is that of an index behind an alias.
            if name not in self.names.values() or mark.archive != self._owner:
                raise ClusterError(
                    f"the index {name} at {self.connection.address} was not made for {self.folder.path}, "
                    "and is left alone; choose another elasticsearch_prefix"
                )
        return {index: marks[name] for index, name in self.names.items() if name in marks}

    def _held(self) -> int | None:
        """The number of the last change that all the indices hold, or None if they have to be made."""
        marks = self.marks().values()
        if len(marks) < len(FIELDS) or any(mark.layout != LAYOUT for mark in marks):
            return None
        self.check_history(marks)
        return min(mark.change for mark in marks)

    def check_history(self, marks: Iterable[Mark]) -> None:
        with reading(self.folder) as reader:
            if not all(mark.is_in_history_of(reader) for mark in marks):
                raise ClusterError(
                    f"the indices {self.prefix}-* follow another copy of {self.folder.path}. If this one is to take "
                    "its place, run `storyreel check --repair`; if not, give it another elasticsearch_prefix"
                )

    def _mark(self, change: int, stamp: str) -> Json:
        return Mark(self._owner, LAYOUT, change, stamp, self._home).as_mapping()

    def other_copy(self) -> Path | None:
        """A copy takes the original's `elasticsearch_prefix` along in its settings file."""
        homes = (mark.home for mark in self.marks().values() if mark.home)
        return next(filter(None, (home.other_copy_than(self._home) for home in homes)), None)

    def check_is_only_copy(self) -> None:
        if other := self.other_copy():
            raise ClusterError(
                f"the indices {self.prefix}-* follow another copy of this archive, {other}, and are left alone; "
                f"give {self.folder.path} another elasticsearch_prefix"
            )

    def _note_home(self) -> None:
        """Once is enough, and a user who may only read gets no further by asking again."""
        self._has_noted_home = True
        for index, mark in self.marks().items():
            if mark.home != self._home and not self.other_copy():
                self.connection.request("PUT", f"/{self.names[index]}/_mapping", self._mark(mark.change, mark.stamp))

    def _make_indices(self) -> None:
        self.drop()
        log.info("Making the indices %s-* at %s", self.prefix, self.connection.address)
        for index, name in self.names.items():
            self.connection.make_index(name, {"properties": FIELDS[index], **self._mark(0, "")}, {})

    def _send_changes(self, reader: Reader, changes: list[Change]) -> None:
        self.connection.refresh(self.names.values())  # An attempt that was cut short may have left unseen documents.
        for index, name in self.names.items():  # An index from an earlier release may lack a field.
            self.connection.request("PUT", f"/{name}/_mapping", {"properties": FIELDS[index]})
        for start in range(0, len(changes), VIDEOS_AT_ONCE):
            batch = changes[start : start + VIDEOS_AT_ONCE]
            self.connection.bulk(self._actions(reader, batch))
            self.connection.refresh(self.names.values())
            for name in self.names.values():
                mark = self._mark(batch[-1].number, reader.stamp_of_change(batch[-1].number))
                self.connection.request("PUT", f"/{name}/_mapping", mark)

    def _actions(self, reader: Reader, changes: list[Change]) -> Iterator[Action]:
        """Lists the old documents rather than deleting by query, which not every server has."""
        renewed = {"terms": {"video": [change.video for change in changes if not change.labels_only]}}
        old = {
            index: {hit["sort"][0] for hit in self.connection.hits(name, renewed, ["key"])}
            for index, name in self.names.items()
        }
        for change in changes:
            for index, documents in documents_of(reader, change.video, self._label).items():
                old[index].difference_update(documents)
                for key, document in () if change.labels_only and index == "passages" else documents.items():
                    yield {"index": {"_index": self.names[index], "_id": str(key)}}, document
        for index, keys in old.items():
            for key in keys:
                yield {"delete": {"_index": self.names[index], "_id": str(key)}}, None


def in_batches(videos: list[int]) -> Iterator[list[int]]:
    return (videos[start : start + VIDEOS_AT_ONCE] for start in range(0, len(videos), VIDEOS_AT_ONCE))
