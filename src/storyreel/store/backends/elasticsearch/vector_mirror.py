"""Keeps a cluster's indices of vectors in step with the archive folder, one index for each shelf that is searched.

An index's mark says that it holds every block up to one, and is right about every video up to a change.
"""

import logging
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from itertools import batched
from typing import NamedTuple

from filelock import FileLock, Timeout

from storyreel.core.errors import ClusterError
from storyreel.store.backends.elasticsearch.connection import Action, Json, RefusedError
from storyreel.store.backends.elasticsearch.dialects import DIALECTS, Dialect
from storyreel.store.backends.elasticsearch.marks import Mark
from storyreel.store.backends.elasticsearch.mirror import VIDEOS_AT_ONCE, Mirror
from storyreel.store.backends.elasticsearch.vector_documents import FIELDS, VideoRows, index_name
from storyreel.store.reader import Reader, reading
from storyreel.store.shelves import StoredShelf

log = logging.getLogger(__name__)


class Held(NamedTuple):
    """An index as the cluster has it."""

    name: str
    dialect: Dialect
    mark: Mark

    def unsent(self, reader: Reader, shelf: StoredShelf) -> list[int]:
        """The videos about which it may be wrong, in rising order."""
        new = (block.video for block in reader.blocks.after(shelf, self.mark.block))
        return sorted({*new, *reader.links.videos_changed_after(self.mark.change)})


class VectorMirror:
    def __init__(self, mirror: Mirror) -> None:
        self._mirror, self._connection = mirror, mirror.connection
        self._lock = FileLock(mirror.lock_folder / "cluster-vectors.lock")

    def name_of(self, reader: Reader, shelf: StoredShelf) -> str:
        return index_name(self._mirror.prefix, shelf, reader.spaces[shelf.role])

    def held(self) -> dict[str, Held]:
        """This archive's indices, by name."""
        found = self._connection.request("GET", f"/{self._mirror.prefix}-vectors-*/_mapping")
        return {
            name: Held(name, DIALECTS[field["type"]], mark)
            for name, index in found.items()
            if (mark := Mark.of_index(index)).archive == self._mirror.folder.uid
            and (field := index["mappings"]["properties"].get("vector"))
        }

    def held_for(self, reader: Reader) -> dict[str, Held]:
        """For a question, which sends what is missing unless it may not, or another process is doing so."""
        held = self._checked()
        indices = [(held.get(self.name_of(reader, shelf)), shelf) for shelf in searched(reader)]
        if all(index and not index.unsent(reader, shelf) for index, shelf in indices):
            return held
        try:
            with suppress(Timeout), self._lock.acquire(blocking=False):
                self.catch_up()
        except RefusedError as error:
            if error.status != 403:
                raise
        return self._checked()

    def catch_up(self) -> None:
        with self._lock:
            held = self._checked()
            with reading(self._mirror.folder) as reader:
                staged = [reader.once_switched_to(each) for each in reader.stored_spaces if each.state == "staged"]
                shelves = {
                    self.name_of(view, each): (view, each) for view in (reader, *staged) for each in searched(view)
                }
                for name, (view, shelf) in shelves.items():
                    self._follow(held.get(name) or self._make(name, view, shelf), view, shelf)
            self._delete(held.keys() - shelves.keys())

    def drop(self) -> None:
        with self._lock:
            self._delete(set(self.held()))

    def problems(self) -> list[str]:
        """By the version and number of each video's documents."""
        problems = []
        with self._lock, reading(self._mirror.folder) as reader:
            held = self.held()
            for shelf in searched(reader):
                if (name := self.name_of(reader, shelf)) not in held:
                    problems.append(f"the cluster has no index {name}")
                elif count := self._count_faults(name, reader, shelf):
                    problems.append(f"{name} on the cluster has missing, changed or stray documents: {count:,}")
        return problems

    def _count_faults(self, name: str, reader: Reader, shelf: StoredShelf) -> int:
        self._connection.refresh([name])
        due = right = 0
        for videos in batched(reader.live_numbers().tolist(), VIDEOS_AT_ONCE, strict=False):
            for rows, count in self._tallied(name, reader, shelf, videos):
                due, right = due + len(rows.documents), right + min(count, len(rows.documents))
        return max(due, self._connection.count(name, {"match_all": {}})) - right

    def _checked(self) -> dict[str, Held]:
        held = self.held()
        self._mirror.check_history([each.mark for each in held.values()])
        return held

    def _delete(self, names: set[str]) -> None:
        for name in names:
            self._mirror.check_is_only_copy()
            self._connection.request("DELETE", f"/{name}")

    def _make(self, name: str, reader: Reader, shelf: StoredShelf) -> Held:
        """Only a role that may monitor the cluster can ask which kind it is, so each dialect is tried."""
        self._mirror.check_is_only_copy()
        log.info("Making the index %s at %s", name, self._connection.address)
        mark = Mark(self._mirror.folder.uid, change=reader.last_change())
        mark = replace(mark, stamp=reader.stamp_of_change(mark.change))
        for dialect in DIALECTS.values():
            fields = {**FIELDS, "vector": {"type": dialect.field_type, **dialect.field(shelf.width)}}
            try:
                self._connection.make_index(name, {"properties": fields, **mark.as_mapping()}, dialect.settings)
            except RefusedError as error:
                if f"No handler for type [{dialect.field_type}]" not in str(error):
                    raise
            else:
                return Held(name, dialect, mark)
        raise ClusterError(
            f"the cluster at {self._connection.address} cannot hold vectors; OpenSearch needs its k-NN plugin for that"
        )

    def _follow(self, index: Held, reader: Reader, shelf: StoredShelf) -> None:
        """New blocks go first and in order, so that questions gain from a long fill as it goes on."""
        mark, new = index.mark, reader.blocks.after(shelf, index.mark.block)
        changes = reader.changes_after(mark.change)
        if not new and not changes:
            return
        self._mirror.check_is_only_copy()
        self._connection.refresh([index.name])  # An attempt that was cut short may have left unseen documents.
        for blocks in batched(new, VIDEOS_AT_ONCE, strict=False):
            mark = replace(mark, block=blocks[-1].number)
            self._send(index.name, reader, shelf, [block.video for block in blocks], mark)
        for some in batched(changes, VIDEOS_AT_ONCE, strict=False):
            mark = replace(mark, change=some[-1].number, stamp=reader.stamp_of_change(some[-1].number))
            self._send(index.name, reader, shelf, [change.video for change in some], mark)

    def _send(self, name: str, reader: Reader, shelf: StoredShelf, videos: list[int], mark: Mark) -> None:
        self._connection.bulk(self._actions(name, reader, shelf, videos))
        self._connection.refresh([name])
        self._connection.request("PUT", f"/{name}/_mapping", mark.as_mapping())

    def _actions(self, name: str, reader: Reader, shelf: StoredShelf, videos: list[int]) -> Iterator[Action]:
        """A video that the index holds whole is not sent again, so a new title or a moved file costs no vectors."""
        tallied = self._tallied(name, reader, shelf, videos)
        versions = [rows.version for rows, _ in tallied]
        outdated = {"bool": {"filter": {"terms": {"video": videos}}, "must_not": {"terms": {"version": versions}}}}
        old = {hit["sort"][0] for hit in self._connection.hits(name, outdated, ["key"])}
        for rows, count in tallied:
            for document in rows.whole(reader, shelf) if count != len(rows.documents) else ():
                old.discard(document["key"])
                yield {"index": {"_index": name, "_id": str(document["key"])}}, document
        for key in old:
            yield {"delete": {"_index": name, "_id": str(key)}}, None

    def _tallied(
        self, name: str, reader: Reader, shelf: StoredShelf, videos: Sequence[int]
    ) -> list[tuple[VideoRows, int]]:
        """What each video should have, and how many documents of that version the index has."""
        due = [VideoRows.of(reader, shelf, block) for block in reader.blocks.of(shelf, videos)]
        body: Json = {"size": 0, "query": {"terms": {"version": [rows.version for rows in due]}}}
        body["aggs"] = {"versions": {"terms": {"field": "version", "size": VIDEOS_AT_ONCE}}}
        buckets = self._connection.search(name, body, "aggregations")["aggregations"]["versions"]["buckets"]
        counts = {bucket["key"]: bucket["doc_count"] for bucket in buckets}
        return [(rows, counts.get(rows.version, 0)) for rows in due]


def searched(reader: Reader) -> list[StoredShelf]:
    return [shelf for shelf in reader.shelves.values() if shelf.is_searched]
