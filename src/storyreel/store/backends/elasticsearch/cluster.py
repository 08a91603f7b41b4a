"""An archive's part of a cluster: its metadata and words, and its vectors too if the settings say so."""

import logging
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import cache

from storyreel.core.errors import ClusterError
from storyreel.core.settings import Settings
from storyreel.store.backends.elasticsearch.connection import Json
from storyreel.store.backends.elasticsearch.documents import Labeller
from storyreel.store.backends.elasticsearch.mirror import FOLLOW_SECONDS, Mirror
from storyreel.store.backends.elasticsearch.text_index import ClusterTextIndex, WhileBehind
from storyreel.store.backends.elasticsearch.vector_index import ClusterVectors
from storyreel.store.backends.elasticsearch.vector_mirror import VectorMirror
from storyreel.store.backends.sqlite.stored_vectors import StoredVectors
from storyreel.store.folder import ArchiveFolder
from storyreel.store.reader import Reader, reading
from storyreel.store.vector_index import VectorIndex

log = logging.getLogger(__name__)


class Cluster:
    def __init__(self, folder: ArchiveFolder, settings: Settings, label: Labeller) -> None:
        self.mirror, self._settings = Mirror(folder, settings, label), settings
        self.vectors, self.has_vectors = VectorMirror(self.mirror), settings.elasticsearch_vectors

    @contextmanager
    def reading(self) -> Iterator[Reader]:
        """A reader whose searches and filters go to the cluster, as far as that holds what the reader sees."""
        with reading(self.mirror.folder) as reader:
            words = ClusterTextIndex(self.mirror, reader)
            reader.text_index = words if self.mirror.reaches(reader) else WhileBehind(reader, self.mirror, words)
            if self.has_vectors:
                self._lend_vectors(reader)
            yield reader

    def _lend_vectors(self, reader: Reader) -> None:
        held = cache(lambda: self.vectors.held_for(reader))

        @cache
        def vectors(name: str) -> VectorIndex:
            shelf = reader.shelves[name]
            if shelf.is_searched and (index := held().get(self.vectors.name_of(reader, shelf))):
                return ClusterVectors(reader, shelf, self.mirror.connection, index)
            return StoredVectors(reader, shelf)

        reader.lent_vectors = vectors

    def catch_up(self) -> None:
        self.mirror.catch_up()
        if self.has_vectors:
            self.vectors.catch_up()

    def try_catching_up(self) -> str:
        """For after a write, which a cluster's trouble must not undo. Returns what went wrong, if anything."""
        try:
            self.catch_up()
        except ClusterError as error:
            return f"The archive folder is up to date, but {error}. The next command that reaches it catches up."
        return ""

    @contextmanager
    def following(self) -> Iterator[None]:
        """Catches up every few seconds meanwhile. A cluster that is down does not hold up the work."""
        stopped = threading.Event()

        def follow() -> None:
            has_warned = False
            while not stopped.wait(FOLLOW_SECONDS):
                try:
                    self.catch_up()
                except ClusterError as error:
                    if not has_warned:
                        log.warning("Indexing goes on, though %s", error)
                    has_warned = True

        (thread := threading.Thread(target=follow, daemon=True)).start()
        try:
            yield
        finally:
            stopped.set()
        thread.join()

    def problems(self) -> list[str]:
        return self.mirror.problems() + (self.vectors.problems() if self.has_vectors else [])

    def rebuild(self) -> None:
        self.vectors.drop()
        self.mirror.rebuild()
        self.catch_up()

    def leave_for(self, successor: Cluster | None) -> None:
        """Deletes the indices that the archive no longer uses, unless a copy of it does."""
        try:
            is_same = successor and self._has_same_indices(successor)
            if not self.mirror.other_copy():
                if not (is_same and successor and successor.has_vectors):
                    self.vectors.drop()
                if not is_same:
                    self.mirror.drop()
        except ClusterError as error:
            raise ClusterError(f"The archive has moved, but its old indices are left to delete: {error}") from error
        finally:
            self.close()

    def _has_same_indices(self, other: Cluster) -> bool:
        """One cluster may have several addresses, but an index has one uuid."""

        def uuids(mirror: Mirror) -> Json:
            target = f"/{mirror.names['videos']}/_settings?ignore_unavailable=true&filter_path=*.settings.index.uuid"
            return mirror.connection.request("GET", target)

        with suppress(ClusterError):
            return uuids(self.mirror) == uuids(other.mirror)
        return False

    def describe(self) -> str:
        try:
            self.mirror.marks()
        except ClusterError as error:
            return f"a cluster, but {error}"
        place = f"{self.mirror.prefix}-* at {self.mirror.connection.address}"
        return f"{place}, with the vectors" if self.has_vectors else place

    def settings_to_save(self) -> dict[str, str | bool]:
        """What finds the same indices again, with no secret."""
        ca = self._settings.elasticsearch_ca
        return {
            "elasticsearch": self.mirror.connection.address,
            "elasticsearch_prefix": self._settings.elasticsearch_prefix,
            "elasticsearch_ca": str(ca.expanduser().absolute()) if ca else "",
            "elasticsearch_vectors": self.has_vectors,
        }

    def close(self) -> None:
        self.mirror.connection.close()
