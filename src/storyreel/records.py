"""The values that users get back, and that the parts exchange. Times are seconds from the start of playback."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Literal, Self

import numpy as np
from numpy.typing import NDArray

from storyreel.errors import OfflineError

Floats = NDArray[np.floating[Any]]
Integers = NDArray[np.integer[Any]]
Mask = NDArray[np.bool_]
Pixels = NDArray[np.uint8]

Status = Literal["done", "partial", "failed", "offline"]
Action = Literal["indexed", "updated", "moved", "duplicate", "unchanged", "none"]
# How a video's own words were got. "skipped" means that it has sound to which nobody has listened yet.
SpeechSource = Literal["embedded", "recognised", "skipped", "none"]
Form = Literal["default", "paper"]
SummaryMethod = Literal["default", "paper", "top", "mmr", "kmeans", "random", "greedy"]
LinkKind = Literal["same subject", "shows what is said", "says what is shown"]
LinkMethod = Literal["default", "bidnn", "bilda", "tfidf"]
# For BiLDA: the anchor's modality, then the target's.
Direction = Literal["picture-speech", "speech-picture", "picture-picture", "speech-speech"]
PassageKind = Literal["speech", "chapter", "title", "description", "catalogue", "name"]


@dataclass(frozen=True, slots=True)
class Shot:
    start: float
    end: float


@dataclass(frozen=True, slots=True)
class Line:
    """Words with a time span: a line of a transcript, or a chapter's title."""

    start: float
    end: float
    text: str


@dataclass(frozen=True, slots=True)
class Keyframe:
    """The frame at `time`, which stands for the stretch from `start` to `end` of shot number `shot`."""

    time: float
    start: float
    end: float
    shot: int


@dataclass(frozen=True, slots=True)
class Passage:
    """The unit of text search: a sentence or two, a chapter's title, or text about the whole video."""

    kind: PassageKind
    start: float
    end: float
    text: str


@dataclass(frozen=True, slots=True)
class Segment:
    """The unit of linking: a run of shots and sentences. `time` is its most typical keyframe."""

    start: float
    end: float
    time: float


@dataclass(frozen=True, slots=True)
class Metadata:
    """What is known about a video. `date` is ISO and may be partial: 1969, 1969-07 or 1969-07-20."""

    id: str = ""
    title: str = ""
    description: str = ""
    date: str = ""
    tags: tuple[str, ...] = ()
    rights: str = ""
    chapters: tuple[Line, ...] = ()
    fields: dict[str, str] = field(default_factory=dict)

    @classmethod
    def from_json(cls, data: dict[str, Any]) -> Self:
        chapters = tuple(Line(**chapter) for chapter in data["chapters"])
        return cls(**{**data, "tags": tuple(data["tags"]), "chapters": chapters})

    def over(self, other: "Metadata") -> "Metadata":
        """This metadata, with its gaps filled from `other`."""
        merged = {name: getattr(self, name) or getattr(other, name) for name in self.__slots__}
        return Metadata(**{**merged, "fields": other.fields | self.fields})


@dataclass(frozen=True, slots=True)
class Media:
    """What decoding tells about a file. `damage` says where it could not be read; `tags` are the container's.

    `timecode` is that of the first frame, which is shown at `picture_start`. Where the `clock_jumps`, as at a splice
    in a broadcast, the file's own timestamps are no use for seeking.
    """

    duration: float
    width: int
    height: int
    frame_rate: str
    timecode: str
    damage: str
    speech: SpeechSource
    lines: tuple[Line, ...]
    tags: Metadata
    picture_start: float = 0.0
    sound_channels: int = 0
    clock_jumps: bool = False

    @classmethod
    def from_json(cls, data: dict[str, Any]) -> Self:
        lines = tuple(Line(**line) for line in data["lines"])
        return cls(**{**data, "lines": lines, "tags": Metadata.from_json(data["tags"])})


@dataclass(frozen=True, slots=True)
class Sidecars:
    """What the files beside a video hold."""

    metadata: Metadata = field(default_factory=Metadata)
    lines: tuple[Line, ...] = ()

    @classmethod
    def from_json(cls, data: dict[str, Any]) -> Self:
        return cls(Metadata.from_json(data["metadata"]), tuple(Line(**line) for line in data["lines"]))


@dataclass(frozen=True, slots=True)
class FileRecord:
    """One path as the archive knows it. Copies have a record each, and share a `video_id`.

    The stamps tell whether the file and its sidecars have changed; an empty `stamp` has it read again next time.
    """

    path: str
    video_id: str | None = None
    status: Status = "failed"
    cause: str = ""
    stamp: str = ""
    sidecar_stamp: str = ""
    device: str = ""
    sidecars: Sidecars = field(default_factory=Sidecars)
    catalog: Metadata = field(default_factory=Metadata)


@dataclass(frozen=True, slots=True)
class Footage:
    """A file's pictures. `vectors` (keyframes, width) and `thumbnails` (JPEG) follow `keyframes`."""

    shots: list[Shot]
    keyframes: list[Keyframe]
    vectors: Floats
    thumbnails: list[bytes]


@dataclass(frozen=True, slots=True)
class Description:
    """Everything about a video that changes when its subtitles or metadata do.

    Vectors are unit rows that follow `passages` or `segments`; a row of zeros stands for a missing modality.
    """

    metadata: Metadata
    transcript: tuple[Line, ...]
    passages: list[Passage]
    passage_vectors: Floats
    segments: list[Segment]
    segment_pictures: Floats
    segment_speech: Floats


@dataclass(frozen=True, slots=True)
class Anchor:
    """Where links start: a time or a range of the video with this number."""

    video: int
    start: float
    end: float


@dataclass(frozen=True, slots=True)
class Span:
    """A moment as the working parts know it: `video` is its video's number in the archive."""

    video: int
    start: float
    end: float
    time: float
    score: float
    why: tuple[str, ...]
    weak: bool = False


@dataclass(frozen=True, slots=True)
class Candidates:
    """What a summary may be drawn from. Every list and array has a row for each span; the first `pinned` must be used.

    Matches are strengths (see `search.evidence`): of the span itself, and of its whole video. `texts` is the paper's
    (qᵀd)d for the span's video. `positions` run from 0 to 1 through it. Zeros stand for a missing modality.
    """

    spans: list[Span]
    pinned: int
    pictures: Floats
    speech: Floats
    texts: Floats
    matches: Floats
    video_matches: Floats
    for_their_words: list[bool]
    positions: Floats
    dates: list[str]


@dataclass(frozen=True, slots=True)
class Moment:
    """A stretch of one video. `score` runs from 0 to 1; `weak` marks one that is only the closest to be had."""

    path: Path
    start: float
    end: float
    time: float
    score: float
    thumbnail: Path | None
    words: str
    why: tuple[str, ...]
    weak: bool
    title: str
    video_id: str


@dataclass(frozen=True, slots=True)
class Source:
    """A video's file, for playing or cutting. `offline` says why it cannot be read just now."""

    path: Path
    media: Media
    offline: str

    def require_online(self) -> None:
        if self.offline:
            raise OfflineError(f"{self.path}: {self.offline}")


@dataclass(frozen=True, slots=True)
class Cut:
    """A moment to export, with its handles included, and the lines that are spoken in it."""

    moment: Moment
    source: Source
    rights: str
    lines: list[Line]


def match_notices(moments: list[Moment]) -> list[str]:
    """What a user should be told about the first page of a search."""
    if not moments:
        return ["Nothing matches."]
    return ["Nothing matches well. These are only the closest moments."] if all(each.weak for each in moments) else []


@dataclass(frozen=True, slots=True)
class Link(Moment):
    kind: LinkKind
    reason: str


@dataclass(frozen=True, slots=True)
class SegmentLinks:
    """The links from one segment of the archive."""

    path: Path
    video_id: str
    start: float
    end: float
    links: list[Link]


@dataclass(frozen=True, slots=True)
class LabelledSegment:
    """A segment with its key words and key concepts, the most telling first."""

    start: float
    end: float
    words: list[str]
    concepts: list[str]


@dataclass(frozen=True, slots=True)
class Topic:
    """One of BiLDA's topics. `share` is its part of all the words and concepts in the archive."""

    share: float
    words: list[str]
    concepts: list[str]


@dataclass(frozen=True, slots=True)
class Guide:
    """A picture that guided a summary, with its credit. `source` is its web page, or the user's own file."""

    title: str
    source: str
    creator: str = ""
    licence: str = ""


@dataclass(frozen=True, slots=True)
class Summary:
    query: str
    moments: list[Moment]
    notices: list[str]
    guides: list[Guide] = field(default_factory=list)


@dataclass(frozen=True, slots=True)
class TrainingReport:
    """`before` and `after` are mean rewards on the held-out queries. The new weights are `kept` only if they gain."""

    form: Form
    steps: int
    queries: int
    held_out: int
    before: float
    after: float
    kept: bool
    device: str
    plot: Path


@dataclass(frozen=True, slots=True)
class Answer:
    """`links[i]` leads on from `summary.moments[i]`."""

    query: str
    moments: list[Moment]
    summary: Summary
    links: list[list[Link]]
    notices: list[str]


@dataclass(frozen=True, slots=True)
class Enrichment:
    """What to add to another search's hits. `moments[i]` is for hit i, and None if its video is not in the archive."""

    moments: list[list[Moment] | None]
    summary: Summary
    links: list[list[Link]]


@dataclass(frozen=True, slots=True)
class Video:
    path: Path
    status: Status
    cause: str
    id: str = ""
    duration: float = 0.0
    width: int = 0
    height: int = 0
    frame_rate: str = ""
    timecode: str = ""
    shots: list[Shot] = field(default_factory=list)
    keyframes: list[Keyframe] = field(default_factory=list)
    transcript: list[Line] = field(default_factory=list)
    segments: list[LabelledSegment] = field(default_factory=list)
    metadata: Metadata = field(default_factory=Metadata)
    copies: list[Path] = field(default_factory=list)


@dataclass(frozen=True, slots=True)
class FileReport:
    """One file's state, and what an indexing run did about it.

    The path is text: making a `Path` for each file would double the time of a rescan.
    """

    path: str
    status: Status
    cause: str = ""
    action: Action = "none"


@dataclass(frozen=True, slots=True)
class Listed:
    """A file in a listing. One that could never be read has no `video_id`."""

    path: str
    status: Status
    cause: str
    video_id: str
    title: str
    duration: float


@dataclass(frozen=True, slots=True)
class Overview:
    """The archive as a whole. `files` counts them by status; `devices` says what runs where."""

    files: dict[str, int]
    videos: int
    seconds: float
    keyframes: int
    fields: list[str]
    store: str
    devices: dict[str, str]


@dataclass(frozen=True, slots=True)
class IndexReport:
    """`cluster_fault` says why a cluster could not be brought up to date. The analysis is saved all the same."""

    files: list[FileReport]
    notices: list[str]
    cluster_fault: str = ""

    def __iter__(self) -> Iterator[FileReport]:
        return iter(self.files)

    @property
    def ok(self) -> bool:
        """Whether nothing failed, wholly or in part. Being offline is not failing."""
        return not self.cluster_fault and all(file.status in ("done", "offline") for file in self.files)


@dataclass(frozen=True, slots=True)
class Progress:
    """How far an indexing run is. Work is counted in bytes of video, which gives a steady estimate."""

    done_bytes: float
    total_bytes: int
    done_files: int
    total_files: int


@dataclass(frozen=True, slots=True)
class Problem:
    """A disagreement that `check` found. `repaired` is true once it is gone."""

    cause: str
    repaired: bool = False
