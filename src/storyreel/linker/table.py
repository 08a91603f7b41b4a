"""Every segment's row in memory. A commit costs only the videos that it changed, and a refit is loaded on the side."""

import threading
from collections.abc import Callable, Iterable, Sequence
from concurrent.futures import Future
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass, replace
from functools import cached_property, partial
from itertools import batched
from typing import NamedTuple, Self

import numpy as np

from storyreel.core.records import Mask, Space
from storyreel.linker.contents import read_contents
from storyreel.linker.fitting import stand_in_model
from storyreel.linker.model import Fitting, LinkModel, load_model, stored_fitting
from storyreel.linker.parts import Part
from storyreel.linker.rows import Rows, are_whole, make_rows
from storyreel.store.folder import ArchiveFolder
from storyreel.store.reader import Reader, reading

# This many rows are read or rearranged in a few hundredths of a second, which a question can wait for.
PROMPT_ROWS = 10_000
# For questions that began a few commits ago.
KEPT_STATES = 8
VIDEOS_A_PART = 4096
CATCHING_UP_ROUNDS = 3


class LivePart(NamedTuple):
    part: Part
    alive: Mask

    @classmethod
    def of(cls, by_video: dict[int, bytes]) -> Self:
        part = Part(by_video)
        return cls(part, np.ones(len(part.rows), bool))

    def holds(self, video: int) -> bool:
        return video in self.part.spans and bool(self.alive[self.part.spans[video].start])

    def without(self, videos: Iterable[int]) -> Self:
        if not (held := list(filter(self.holds, videos))):
            return self
        alive = self.alive.copy()
        for video in held:
            alive[self.part.spans[video]] = False
        return type(self)(self.part, alive)

    def by_video(self) -> dict[int, bytes]:
        return {video: bytes(self.part.rows[span]) for video, span in self.part.spans.items() if self.holds(video)}


@dataclass(frozen=True)
class LinkTable:
    """As of one `change` of the archive. `stamp` tells that change from one of the same number in another history."""

    model: LinkModel
    fitting: Fitting | None
    spaces: dict[str, Space]
    parts: list[LivePart]
    change: int
    stamp: str

    @classmethod
    def read(cls, reader: Reader) -> Self:
        return cls.read_in_turns(lambda: nullcontext(reader))

    @classmethod
    def read_in_turns(cls, reading: Callable[[], AbstractContextManager[Reader]]) -> Self:
        """Each part may be read from a later state. Bringing the table up to date then reads what changed again.

        Rows are in order of content id, so ties fall the same way in every copy.
        """
        with reading() as reader:
            videos, change = reader.live_videos(), reader.last_change()
            model = load_model(reader) or stand_in_model(reader, videos)
            table = cls(model, stored_fitting(reader), reader.spaces, [], change, reader.stamp_of_change(change))
        # In several parts, since other threads have to wait while one is put together.
        for some in batched(videos, VIDEOS_A_PART, strict=False):
            with reading() as reader:
                table.parts.append(LivePart.of(table._rows_for(reader, some)))
        return table

    @cached_property
    def size(self) -> int:
        return sum(int(np.count_nonzero(each.alive)) for each in self.parts)

    def rows_of(self, video: int) -> Rows:
        part = next(each.part for each in self.parts if each.holds(video))
        return part.rows[part.spans[video]]

    def leads_to(self, reader: Reader) -> bool:
        return reader.stamp_of_change(self.change) == self.stamp and reader.spaces == self.spaces

    def brought_up_to(self, reader: Reader) -> Self:
        """With this table's own model, even if the archive has a newer one."""
        if (change := reader.last_change()) == self.change:
            return self
        changed = reader.links.videos_changed_after(self.change)
        parts = [each.without(changed) for each in self.parts]
        new = self._rows_for(reader, changed)
        if new:
            # A part joins the new rows if it is no larger, so that there are few parts and a row seldom moves.
            while parts and len(parts[-1].part.spans) <= len(new) and len(parts[-1].alive) <= PROMPT_ROWS // 2:
                new = parts.pop().by_video() | new
            parts.append(LivePart.of(new))
        return replace(self, parts=parts, change=change, stamp=reader.stamp_of_change(change))

    def _rows_for(self, reader: Reader, videos: Sequence[int]) -> dict[int, bytes]:
        """Of those that are still in the archive."""
        is_stored = self.fitting is not None and stored_fitting(reader) == self.fitting
        rows = {video: data if is_stored else b"" for video, data in reader.links.rows_of(videos).items()}
        if not are_whole(b"".join(rows.values())):
            rows = {video: data if are_whole(data) else b"" for video, data in rows.items()}
        return {video: data or rows_made_here(reader, self.model, video) for video, data in rows.items()}


def rows_made_here(reader: Reader, model: LinkModel, video: int) -> bytes:
    """Videos committed since the last upkeep have no stored rows yet."""
    return make_rows(model, read_contents(reader, video)).tobytes()


class Tables:
    """One archive's latest few. They share their parts."""

    def __init__(self) -> None:
        self._kept: list[LinkTable] = []
        self._coming: Future[LinkTable] | None = None
        self._turn = threading.Lock()

    def table_for(self, reader: Reader) -> LinkTable:
        with self._turn:
            if self._coming and self._coming.done():
                coming, self._coming = self._coming, None
                self._kept.insert(0, coming.result())
            table = self._from_kept(reader) or LinkTable.read(reader)
            others = [each for each in self._kept if each is not table and each.model is table.model]
            self._kept = sorted([table, *others], key=lambda each: -each.change)[:KEPT_STATES]
            return table

    def _from_kept(self, reader: Reader) -> LinkTable | None:
        if not (table := next((each for each in self._kept if each.leads_to(reader)), None)):
            return None
        fitting = stored_fitting(reader)
        if fitting == table.fitting and (fitting or table.change == reader.last_change()):
            return table.brought_up_to(reader)
        if table.size <= PROMPT_ROWS or not fitting:
            return None
        if not self._coming:
            self._coming = Future()
            threading.Thread(target=read_aside, args=(reader.folder, self._coming), daemon=True).start()
        return table.brought_up_to(reader)


def read_aside(folder: ArchiveFolder, result: Future[LinkTable]) -> None:
    """In short transactions. A long one would let SQLite's log grow, and some commit would then have to copy it all."""
    try:
        table = LinkTable.read_in_turns(partial(reading, folder))
        _ = [each.part.key_words for each in table.parts]
        # A question must not be left with all the videos that were committed meanwhile.
        for _round in range(CATCHING_UP_ROUNDS):
            with reading(folder) as reader:
                table = table.brought_up_to(reader) if table.leads_to(reader) else table
        result.set_result(table)
    except Exception as error:  # It is raised in the question that takes the result.
        result.set_exception(error)


def load_table(reader: Reader) -> LinkTable:
    return reader.cached("link tables", True, lambda _: Tables()).table_for(reader)
