"""Everything that is read from an archive, all from one committed state."""

import copy
import json
import math
import sqlite3
import threading
from collections.abc import Callable, Hashable, Iterable, Iterator
from contextlib import contextmanager
from functools import cached_property, partial
from typing import Any, NamedTuple

import numpy as np

from storyreel.core.records import (
    Analysis,
    Floats,
    Footage,
    Integers,
    Keyframe,
    Line,
    Media,
    Metadata,
    Observed,
    Passage,
    Segment,
    Shot,
    Space,
)
from storyreel.core.vectors import without_damage
from storyreel.store.backends.sqlite.keywords import SqliteTextIndex
from storyreel.store.backends.sqlite.scope import FacetQueries
from storyreel.store.backends.sqlite.vocabulary import vocabulary_now
from storyreel.store.block_queries import BlockQueries
from storyreel.store.change_queries import ChangeQueries
from storyreel.store.facet_counts import FacetCounts
from storyreel.store.file_queries import FileQueries
from storyreel.store.folder import ArchiveFolder
from storyreel.store.link_queries import LinkQueries, revision_of
from storyreel.store.queries import line_from_row
from storyreel.store.recent import recent_lists
from storyreel.store.removals import Removals
from storyreel.store.shelves import StoredShelf, StoredSpace, stored_spaces
from storyreel.store.text_index import Key, TextIndex
from storyreel.store.track_queries import LINE, LIVE, TrackQueries
from storyreel.store.vector_index import VectorIndex

TABLES: dict[type, str] = {
    Shot: "shots",
    Keyframe: "keyframes",
    Line: "lines",
    Passage: "passages",
    Segment: "segments",
}
type AnyPart = Shot | Keyframe | Line | Passage | Segment


class Facts(NamedTuple):
    id: str
    title: str
    duration: float
    date: str


class Change(NamedTuple):
    """With `labels_only`, nothing is new but the segments' key words and concepts."""

    number: int
    video: int
    labels_only: bool


@contextmanager
def reading(folder: ArchiveFolder) -> Iterator[Reader]:
    with folder.database.read() as connection:
        yield Reader(folder, connection)


class Reader(ChangeQueries):
    """Within an archive a video goes by its number. Its id, which comes from its content, is for the outside.

    `text_index` is `own_text_index` and `vectors` are FAISS's, unless a cluster stands in.
    """

    def __init__(self, folder: ArchiveFolder, connection: sqlite3.Connection) -> None:
        super().__init__(connection)
        self.folder = folder
        self.files, self.removals, self.facets = FileQueries(connection), Removals(connection), FacetQueries(connection)
        self.tracks, self.links = TrackQueries(connection), LinkQueries(connection)
        self.facet_counts, self.blocks = FacetCounts(connection), BlockQueries(connection)
        self.own_text_index = SqliteTextIndex(connection, self.live_numbers, self._recall)
        self.text_index: TextIndex = self.own_text_index
        self.lent_vectors: Callable[[str], VectorIndex] | None = None
        self.generation: int = self._value("SELECT value FROM about WHERE name = 'generation'")

    @cached_property
    def stored_spaces(self) -> list[StoredSpace]:
        return stored_spaces(self._connection)

    @cached_property
    def spaces(self) -> dict[str, Space]:
        """The one in use for each role."""
        return {each.space.role: each.space for each in self.stored_spaces if each.state == "active"}

    @cached_property
    def shelves(self) -> dict[str, StoredShelf]:
        return {shelf.name: shelf for each in self.stored_spaces if each.state == "active" for shelf in each.shelves}

    def once_switched_to(self, staged: StoredSpace) -> Reader:
        """The same state, as it will be read when the staged space is in use."""
        reader = copy.copy(self)
        reader.spaces = self.spaces | {staged.space.role: staged.space}
        reader.shelves = self.shelves | {shelf.name: shelf for shelf in staged.shelves}
        return reader

    def number(self, video_id: str) -> int | None:
        return self._value("SELECT number FROM videos WHERE id = ?", video_id)

    def facts(self, video: int) -> Facts:
        return Facts._make(
            self._rows("SELECT id, title, duration, date FROM videos WHERE number = ?", video).fetchone()
        )

    def duration(self, video: int) -> float:
        return self.facts(video).duration

    def live_videos(self) -> list[int]:
        """In order of content id: as good as random, and the same whichever file finished first."""
        return self._column(f"SELECT number FROM videos WHERE number {LIVE} ORDER BY id")

    def live_numbers(self) -> Integers:
        """The same videos, in rising order."""
        query = "SELECT DISTINCT video FROM files WHERE video IS NOT NULL ORDER BY video"
        return self.cached("live", self.generation, lambda _: np.array(self._column(query), np.int64))

    def live_seconds(self) -> float:
        return self._value(f"SELECT total(duration) FROM videos WHERE number {LIVE}")

    def languages(self) -> list[str]:
        """Of all the passages."""
        query = "SELECT DISTINCT language FROM languages ORDER BY language"
        return self.cached("languages", self.generation, lambda _: self._column(query))

    def videos_in(self, language: str) -> list[int]:
        return self._column("SELECT video FROM languages WHERE language = ?", language)

    def vocabulary(self) -> list[str]:
        """Every stem of the keyword index."""
        return self.cached("vocabulary", self.generation, partial(vocabulary_now, self._connection)).stems

    def stale_videos(self) -> list[int]:
        return self._column("SELECT number FROM videos WHERE stale")

    def has_thumbnails_to_delete(self) -> bool:
        return bool(self._value("SELECT 1 FROM derived WHERE token = 'to delete'"))

    def changes_after(self, number: int) -> list[Change]:
        """One for each video, under the number of its latest, in order."""
        query = "SELECT max(number), video, min(labels_only) FROM changes WHERE number > ? GROUP BY video ORDER BY 1"
        return list(map(Change._make, self._rows(query, number)))

    def revision(self, video: int) -> int:
        """Rises whenever any of the video's vectors change."""
        return revision_of(self._connection, video)

    def media(self, video: int) -> Media:
        return Media.from_json(json.loads(self._value("SELECT media FROM documents WHERE video = ?", video)))

    def metadata(self, video: int) -> Metadata:
        return Metadata.from_json(json.loads(self._value("SELECT metadata FROM documents WHERE video = ?", video)))

    def rights(self, video: int) -> str:
        return self._value("SELECT json_extract(metadata, '$.rights') FROM documents WHERE video = ?", video)

    def language_at(self, video: int, time: float) -> str:
        """That of the nearest line."""
        return (
            self._value("SELECT language FROM lines WHERE video = ? ORDER BY abs(start - ?) LIMIT 1", video, time) or ""
        )

    def analysis(self, video: int) -> Analysis:
        """Without the thumbnails."""
        vectors = {shelf.track: self.block(video, shelf.name) for shelf in self.shelves.values() if shelf.track}
        observed = {
            track: Observed(self.tracks.lines(video, track), vectors.get(track), made_by)
            for track, made_by in self.tracks.made_by(video).items()
        }
        return Analysis(self.media(video), Footage(self.parts(Shot, video), self.parts(Keyframe, video)), observed)

    def keyframe_at(self, video: int, time: float) -> tuple[int, float] | None:
        """The number and time of the keyframe that stands for `time`, or of the first if the video opens on black."""
        query = "SELECT number, time FROM keyframes WHERE video = ? AND "
        latest = self._rows(f"{query} start <= ? ORDER BY start DESC LIMIT 1", video, time).fetchone()
        return latest or self._rows(f"{query} number = 0", video).fetchone()

    def parts[Part: AnyPart](self, part: type[Part], video: int, first: int = 0, last: int = 2**62) -> list[Part]:
        return list(self._parts(part, "number BETWEEN ? AND ?", video, first, last).values())

    def parts_during[Part: AnyPart](self, part: type[Part], video: int, start: float, end: float) -> dict[int, Part]:
        """By number, those that overlap the span."""
        return self._parts(part, '"end" > ? AND start < ?', video, start, end)

    def transcript(self, video: int, start: float = -math.inf, end: float = math.inf) -> list[Line]:
        """The lines that overlap the span, with their words."""
        query = f'SELECT {LINE} FROM lines WHERE video = ? AND "end" > ? AND start < ? ORDER BY number'
        return [line_from_row(*row) for row in self._rows(query, video, start, end)]

    def passages_of(self, video: int, kinds: Iterable[str]) -> dict[int, Passage]:
        return self._parts(Passage, "kind IN (SELECT value FROM json_each(?))", video, json.dumps(list(kinds)))

    def parts_at[Part: AnyPart](self, part: type[Part], keys: Iterable[Key]) -> dict[Key, Part]:
        query = f"""SELECT part.* FROM json_each(?) AS key CROSS JOIN {TABLES[part]} AS part
                    ON video = key.value >> 32 AND number = key.value & 0xFFFFFFFF"""
        rows, make = self._rows(query, json.dumps([video << 32 | number for video, number in keys])), maker_of(part)
        return {row[:2]: make(*row[2:]) for row in rows}

    def count_parts(self, shelf: StoredShelf, video: int) -> int:
        """How many rows the video should have on the shelf."""
        if shelf.rows == "video":
            return 1
        if shelf.rows == "observations":
            return self._value("SELECT count(*) FROM observations WHERE video = ? AND track = ?", video, shelf.track)
        return self._value(f"SELECT count(*) FROM {shelf.rows} WHERE video = ?", video)

    def count_vectors(self, shelf: str, videos: Iterable[int] | None = None) -> int:
        query, kind = "SELECT total(count) FROM blocks WHERE kind = ? AND video", self.shelves[shelf].kind
        if videos is None:
            return self.cached(f"count {kind}", self.generation, lambda _: int(self._value(f"{query} {LIVE}", kind)))
        return int(self._value(f"{query} IN (SELECT value FROM json_each(?))", kind, json.dumps(list(videos))))

    def width(self, shelf: str) -> int:
        return self.shelves[shelf].width

    def block(self, video: int, shelf: str) -> Floats:
        """No rows if the block is missing or not of its stated size, and zeros for a damaged row."""
        return without_damage(self.block_as_stored(video, shelf))

    def block_as_stored(self, video: int, shelf: str) -> Floats:
        query = "SELECT data FROM blocks WHERE video = ? AND kind = ? AND length(data) = 2 * count * ?"
        data = self._value(query, video, self.shelves[shelf].kind, self.width(shelf))
        return np.frombuffer(data or b"", "<f2").reshape(-1, self.width(shelf))

    def some_rows(self, video: int, shelf: str, numbers: list[int]) -> Floats:
        """Straight from the block, which needs no index. `numbers` rise. Rows that are lost or damaged are zeros."""
        width, stored = self.width(shelf), self.shelves[shelf]
        query = "SELECT block FROM blocks WHERE video = ? AND kind = ? AND count > ? AND length(data) = 2 * count * ?"
        if not numbers or (block := self._value(query, video, stored.kind, numbers[-1], width)) is None:
            return np.zeros((len(numbers), width), np.float32)
        with self._connection.blobopen("blocks", "data", block, readonly=True) as data:
            data.seek(2 * width * numbers[0])
            run = np.frombuffer(data.read(2 * width * (numbers[-1] + 1 - numbers[0])), "<f2").reshape(-1, width)
        return without_damage(run[np.subtract(numbers, numbers[0])].astype(np.float32))

    def vectors(self, shelf: str) -> VectorIndex:
        if self.lent_vectors:
            return self.lent_vectors(shelf)
        from storyreel.store.backends.faiss.vector_index import FaissIndex

        stored = self.shelves[shelf]
        return self.cached(
            f"shelf {shelf}",
            (self.generation, stored.kind),
            lambda earlier: FaissIndex(self._connection, self.folder, stored, earlier),
        )

    def cached[Loaded](self, name: str, version: object, load: Callable[[Any], Loaded]) -> Loaded:
        """What `load` makes of the value held for another version, or of None. Queries share the result."""
        with self.folder.loading.setdefault(name, threading.Lock()):
            held_version, value = self.folder.loaded.get(name, (None, None))
            if held_version != version:
                value = load(value)
                self.folder.loaded[name] = version, value
            return value

    def _recall(self, name: Hashable, work_out: Callable[[], Integers]) -> Integers:
        return self.cached("recent lists", self.generation, lambda _: recent_lists())(name, work_out)

    def _parts[Part: AnyPart](self, part: type[Part], test: str, video: int, *parameters: object) -> dict[int, Part]:
        query, make = f"SELECT * FROM {TABLES[part]} WHERE video = ? AND {test} ORDER BY number", maker_of(part)
        return {row[1]: make(*row[2:]) for row in self._rows(query, video, *parameters)}


def maker_of[Part: AnyPart](part: type[Part]) -> Callable[..., Any]:
    """Lines come without their words, which take long to read and are seldom wanted. `transcript` has them."""
    return (lambda start, end, text, language, _: Line(start, end, text, language)) if part is Line else part
