"""What a track declares. Storing, checking, repairing, removing, mirroring, upgrading and fusion follow from it."""

from bisect import bisect_right
from collections.abc import Callable, Iterable, Mapping, Sequence
from concurrent.futures import Future
from dataclasses import dataclass, field
from typing import Any, Literal

import numpy as np

from storyreel.core.records import (
    Floats,
    Footage,
    Integers,
    Keyframe,
    Line,
    Material,
    Metadata,
    Observed,
    Passage,
    Segment,
    Shelf,
)
from storyreel.models.loading import GPU_STREAMS, Models
from storyreel.models.roles import SENTENCES, Role
from storyreel.store.reader import Reader
from storyreel.store.text_index import Key
from storyreel.tracks.evidence import Evidence, Finder, Query, Signal

Submit = Callable[[Any], Future[Any]]
# The words of every track are searched together.
PASSAGES = Shelf("passages", SENTENCES.name, "passages", is_searched=True)


@dataclass(frozen=True)
class TextKind:
    """A kind of passage. `place` completes "words in …". One without meaning is found by its words alone.

    It `implies` the words by which a query asks for this kind, such as "caption". Where a like meaning says less
    than it does in speech, it has a `meaning_cost`.
    """

    name: str
    place: str
    signal: Signal = field(default_factory=Signal)
    has_meaning: bool = True
    meaning_cost: float = 0.0
    implies: frozenset[str] = frozenset()


@dataclass(frozen=True)
class Batching:
    """`streams` batches of up to `size` items run at once. An urgent one goes before those of other tracks."""

    size: int
    streams: int
    backlog: int
    is_urgent: bool = False


@dataclass(frozen=True)
class Outline:
    """A video as far as it is settled before the tracks write their passages."""

    material: Material
    metadata: Metadata
    transcript: tuple[Line, ...]
    segments: list[Segment]


@dataclass(frozen=True)
class Parts:
    """What the rows of a video's shelves stand for."""

    keyframes: list[Keyframe]
    passages: list[Passage]
    segments: list[Segment]


def segment_of(words: Line | Passage, segments: list[Segment]) -> int:
    return max(bisect_right(segments, (words.start + words.end) / 2, key=lambda segment: segment.start) - 1, 0)


class Observer:
    """Follows one file. This one sends every keyframe, frame or window of sound to the track's model."""

    def __init__(self, submit: Submit) -> None:
        self._submit, self._pending = submit, list[Future[Any]]()

    def see(self, item: Any) -> None:
        self._pending.append(self._submit(item))

    def finish(self) -> None:
        """Submits what it has held back. All observers do so before any waits for its results."""

    def results(self) -> Sequence[Any]:
        return [each.result() for each in self._pending]


class Track:
    """One kind of timed evidence. A track has words (`kinds`), vectors in a space of its own (`role`), or both.

    made_from: "keyframes" are RGB squares, "frames" are two a second (see `Frame`), and "sound" is windows
        (tracks, samples) at 16 kHz. "records" need no video.
    cost: about how many seconds of one core a second of video takes.
    makes_footage: making it again also replaces the shots, keyframes and thumbnails.
    gives_way_to_subtitles: it is not made for a video that has any.
    stand_in: what `vectors_from_stored` works from, if that is not as good as the video.
    """

    name: str
    made_from: Literal["keyframes", "frames", "sound", "records"]
    role: Role | None = None
    kinds: tuple[TextKind, ...] = ()
    cost = 0.1
    makes_footage = False
    gives_way_to_subtitles = False
    stand_in = ""

    @property
    def shelf(self) -> str:
        """That of its own vectors."""
        return self.name

    def shelves(self) -> list[Shelf]:
        return [Shelf(self.shelf, self.role.name, "observations", True, self.name)] if self.role else []

    def maker(self, models: Models) -> str:
        """What would make it now. A video whose track has another maker is out of date."""
        return models.name_of(self.role) if self.role else self.name

    def credit(self, material: Material, models: Models) -> str:
        """What made the track that this video uses, for users."""
        return material.observed.get(self.name, Observed()).made_by if self.is_needed(material) else ""

    def is_needed(self, material: Material) -> bool:
        """Whether its model has work to do on this video."""
        has_picture, has_sound = material.media.width > 0, material.media.sound_channels > 0
        return {"keyframes": has_picture, "frames": has_picture, "sound": has_sound, "records": False}[self.made_from]

    def batching(self, models: Models, workers: int) -> Batching:
        """A CPU does most with a small batch on each core. A GPU wants large ones, one running while the next fills."""
        size, streams = (256, GPU_STREAMS) if models.on_gpu else (2, workers)
        return Batching(size, streams, backlog=128 + 2 * size * streams)

    def observer(self, submit: Submit, models: Models) -> Observer:
        return Observer(submit)

    def run(self, models: Models, items: list[Any]) -> Iterable[Any]:
        """The model's result for each item. The items of one batch come from many files."""
        raise NotImplementedError

    def observed(self, results: Sequence[Any], footage: Footage) -> Observed:
        """From the results for one file, in order."""
        raise NotImplementedError

    def passages(self, outline: Outline) -> list[Passage]:
        lines = outline.material.lines_of(self.name) if self.kinds else ()
        return [Passage(self.kinds[0].name, line.start, line.end, line.text, language=line.language) for line in lines]

    def derived(self, parts: Parts, vectors: Mapping[str, Floats]) -> dict[str, Floats]:
        """Its further shelves, as far as they follow from these."""
        return {}

    def vectors_from_stored(self, reader: Reader, video: int, models: Models) -> Floats:
        """Its own vectors in a new space, with no video at hand. This keeps an offline video findable."""
        raise NotImplementedError

    def finders(self, reader: Reader, models: Models, query: Query) -> list[Finder]:
        has_vector = self.role and self.role.name in query.vectors and self.shelf in reader.shelves
        return [LineFinder(self, reader, query)] if has_vector else []


class LineFinder(Finder):
    """Finds a track's lines by the vectors that follow them."""

    def __init__(self, track: Track, reader: Reader, query: Query) -> None:
        self._track, self._reader, self.shelf = track, reader, track.shelf
        role = reader.shelves[track.shelf].role
        self._vector, self._scale = query.vectors[role], reader.spaces[role].calibration.query

    def find(self, depth: int, videos: Integers | None) -> list[Evidence]:
        hits = self._reader.vectors(self.shelf).search(self._vector, depth, videos)
        return self._hits(list(zip(hits.videos.tolist(), hits.numbers.tolist(), strict=True)), hits.scores)

    def during(self, video: int, start: float, end: float) -> list[Evidence]:
        lines = self._reader.tracks.lines(video, self._track.name)
        numbers = np.flatnonzero([line.start < end and start < line.end for line in lines])
        scores = self._reader.vectors(self.shelf).rows(np.full(len(numbers), video), numbers) @ self._vector
        return self._hits([(video, number) for number in numbers.tolist()], scores)

    def _hits(self, keys: list[Key], scores: Floats) -> list[Evidence]:
        name, strengths = self._track.name, self._scale.strength(scores).tolist()
        return [
            Evidence(self, video, number, line.start, line.end, (line.start + line.end) / 2, strength, (name,))
            for (video, number), line, strength in zip(
                keys, self._reader.tracks.lines_at(name, keys), strengths, strict=True
            )
        ]
