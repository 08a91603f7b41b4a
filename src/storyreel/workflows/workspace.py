"""An archive as the workflows have it: settings, folder, models and cluster, each opened when it is needed."""

from collections.abc import Iterable, Iterator
from contextlib import AbstractContextManager, contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Any

from storyreel.core.errors import ArchiveError
from storyreel.core.settings import load_settings
from storyreel.models.files import ModelFiles
from storyreel.models.loading import Models
from storyreel.store import staging
from storyreel.store.backends.faiss.saved_indexes import delete_indexes, save_indexes
from storyreel.store.folder import ArchiveFolder, create_archive, is_archive, writer_lock
from storyreel.store.reader import Reader, reading
from storyreel.tracks import TRACKS, all_shelves, roles_of

if TYPE_CHECKING:
    from storyreel.store.backends.elasticsearch.cluster import Cluster

MODEL_SETTINGS = ("picture_model", "sentence_model", "speech_model", "screen_model")


class Workspace:
    """`overrides` are settings that outrank the environment and the archive's own."""

    def __init__(self, path: Path, overrides: dict[str, Any]) -> None:
        self.path, self.overrides = path, overrides
        self._folder: ArchiveFolder | None = None
        self._cluster: Cluster | None = None
        self.settings = load_settings(path, overrides)
        self._models = Models(self.settings)
        if is_archive(path):
            _ = self.folder

    @property
    def folder(self) -> ArchiveFolder:
        if not self._folder:
            if not is_archive(self.path):
                raise ArchiveError(
                    f"there is no archive at {self.path}; check the path, or make one with `storyreel index`"
                )
            # Another process may have made the archive, and chosen its settings, since this object was.
            folder = ArchiveFolder(self.path)
            self.settings = load_settings(self.path, self.overrides, ignoring=folder.settings_nobody_chose())
            self._models, self._folder = Models(self.settings), folder
        return self._folder

    @property
    def cluster(self) -> Cluster | None:
        folder = self.folder
        if self.settings.elasticsearch and not self._cluster:
            from storyreel.linker.model import label_segments
            from storyreel.store.backends.elasticsearch.cluster import Cluster

            self._cluster = Cluster(folder, self.settings, label_segments)
        return self._cluster

    def models_for(self, reader: Reader) -> Models:
        """Those that made the vectors which the reader sees, whatever an upgrade does meanwhile."""
        return self._models.in_spaces(reader.spaces)

    def models(self) -> Models:
        """For a writer, since nobody else can then change the spaces."""
        with self.reading() as reader:
            return self.models_for(reader)

    def chosen_models(self, settings: Iterable[str] = MODEL_SETTINGS) -> dict[str, str]:
        """Those that someone named, as the archive's settings file should keep them."""
        named = {name: getattr(self.settings, name) for name in settings if name in self.settings.model_fields_set}
        return {name: ModelFiles(model, self.settings.cache_dir).recorded_name for name, model in named.items()}

    def create(self) -> None:
        spaces = [self._models.wanted_space(role) for role in roles_of(TRACKS.values())]
        self._models.fetch_reranker()
        with writer_lock(self.path):
            if not is_archive(self.path):
                create_archive(self.path, self.chosen_models(), spaces, all_shelves())

    def reading(self) -> AbstractContextManager[Reader]:
        return reading(self.folder)

    def searching(self) -> AbstractContextManager[Reader]:
        """With the cluster, if there is one."""
        return self.cluster.reading() if self.cluster else self.reading()

    def save_vector_indexes(self, *, erase: bool = False) -> None:
        """Hold the writer's lock. With `erase`, none is left that holds a removed vector."""
        if self.cluster and self.cluster.has_vectors:
            delete_indexes(self.folder)
        else:
            save_indexes(self.folder, erase=erase)

    @contextmanager
    def writing(self) -> Iterator[ArchiveFolder]:
        """In today's format, and with a place for every track."""
        folder = self.folder
        with writer_lock(self.path):
            folder.migrate()
            with self.reading() as reader:
                roles = [role for role in roles_of(TRACKS.values()) if role.name not in reader.spaces]
                shelves = [shelf for shelf in all_shelves() if shelf.name not in reader.shelves]
            if roles or shelves:
                staging.furnish(folder, list(map(self._models.wanted_space, roles)), shelves)
            yield folder

    def close(self) -> None:
        if self._folder:
            self._folder.close()
        if self._cluster:
            self._cluster.close()
        self._folder = self._cluster = None
