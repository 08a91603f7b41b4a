"""Keeps the link model and its rows up with the archive, in short commits that others can come between."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from itertools import batched

from storyreel.linker.concepts import Concepts
from storyreel.linker.fitting import Wanted, is_outgrown, link_rows, sample
from storyreel.linker.learning import fit_apart, paper_inputs_of
from storyreel.linker.model import LinkModel, load_model
from storyreel.store.link_queries import StoredModel
from storyreel.store.reader import Reader
from storyreel.store.shelves import StoredSpace
from storyreel.store.writer import Writer
from storyreel.workflows.workspace import Workspace

VIDEOS_AT_ONCE = 100
# Rows are made several times as fast as videos come, so each round is that much shorter.
CATCHING_UP_ROUNDS = 4


@dataclass(frozen=True)
class Relinking:
    """Hold the writer's lock. With `staged`, it reads the archive as it will be when that space is in use."""

    workspace: Workspace
    staged: StoredSpace | None = None
    stopped: threading.Event = field(default_factory=threading.Event)

    def is_due(self, least_new_segments: int = 0) -> bool:
        with self._reading() as reader:
            return is_outgrown(reader, self._wanted(reader).fitting(reader), least_new_segments)

    def update(self, least_new_segments: int = 0, *, refit: bool = False) -> None:
        """Refits if the archive or the settings have changed enough, and makes the rows of new videos."""
        writer = Writer(self.workspace.folder)
        if refit or self.is_due(least_new_segments):
            stored = self.prepare()
            if self.stopped.is_set():
                return
            writer.switch_link_model(stored)
            writer.delete_spare_link_rows()
        with self._reading() as reader:
            videos = reader.links.videos_without_rows()
            model = load_model(reader) if videos else None
        if model:
            self._put_rows(model, videos, spare=False)

    def prepare(self) -> StoredModel:
        """Fits a model, and stores its rows as the spare ones."""
        with self._reading() as reader:
            wanted, videos = self._wanted(reader), reader.live_videos()
            fitting, concepts = (
                wanted.fitting(reader),
                Concepts.of(wanted.concept_names, self.workspace.models_for(reader)),
            )
            examples = sample(reader, videos, concepts)
        linkable = fitting.segments if len(videos) > 1 else 0
        fitted = fit_apart(replace(examples, linkable_segments=linkable, paper_inputs=wanted.paper_inputs))
        Writer(self.workspace.folder).delete_spare_link_rows()
        model = LinkModel.from_bytes(fitted)
        # Every process that answers would have to make the rows of videos that came meanwhile, and hold up its answers.
        for _round in range(CATCHING_UP_ROUNDS):
            with self._reading() as reader:
                videos = reader.links.videos_without_rows(spare=True)
            self._put_rows(model, videos, spare=True)
        return StoredModel(fitting.token, fitted)

    def _put_rows(self, model: LinkModel, videos: list[int], *, spare: bool) -> None:
        for some in batched(videos, VIDEOS_AT_ONCE, strict=False):
            if self.stopped.is_set():
                return
            with self._reading() as reader:
                rows = link_rows(reader, model, some)
            Writer(self.workspace.folder).put_link_rows(rows, spare=spare)

    def _wanted(self, reader: Reader) -> Wanted:
        return Wanted(self.workspace.models_for(reader).concept_names, paper_inputs_of(self.workspace.settings))

    @contextmanager
    def _reading(self) -> Iterator[Reader]:
        with self.workspace.reading() as reader:
            yield reader.once_switched_to(self.staged) if self.staged else reader
