"""What questions give back, and what the parts exchange on the way there."""

from dataclasses import KW_ONLY, dataclass, field
from pathlib import Path
from typing import NamedTuple

from storyreel.core.records.contents import (
    Keyframe,
    Line,
    Metadata,
    Shot,
    Source,
)
from storyreel.core.records.kinds import (
    Floats,
    LinkKind,
    Mask,
    Status,
)
from storyreel.core.records.reports import UpgradeStep

# For a summary, a video's match counts this many times a clip's own, which is noisier.
VIDEO_SAY = 2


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


class Support[Strength](NamedTuple):
    """A clip's strength in each sort of track, and its video's usual one in pictures.

    `video_words`, from 0 to 1, is how far its video keeps saying all of the query's words.
    """

    seen: Strength
    said: Strength
    written: Strength
    usually_seen: Strength
    video_words: Strength


@dataclass(frozen=True, slots=True)
class Candidates:
    """What a summary may be drawn from. Every list and array has a row for each span; the first `pinned` must be used.

    Matches are strengths (see `Scale`): of the span itself, and of its whole video. `are_matches` marks those that
    search would stand by; the rest only come near. The columns of `support` are the fields of `Support`.
    `subjects` are the linker's vectors. `texts` is the paper's (qᵀd)d for the span's video, and `positions` run from
    0 to 1 through it. Zeros stand for a missing modality.
    From the cosines `same_picture` and `same_speech` on, two clips repeat each other.
    """

    spans: list[Span]
    pinned: int
    has_query: bool
    pictures: Floats
    speech: Floats
    subjects: Floats
    texts: Floats
    matches: Floats
    video_matches: Floats
    support: Floats
    are_matches: Mask
    for_their_words: list[bool]
    positions: Floats
    dates: list[str]
    same_picture: float
    same_speech: float


@dataclass(frozen=True, slots=True)
class Moment:
    """A stretch of one video. `score` runs from 0 to 1; `weak` marks one that is only the closest to be had.

    `words` are spoken in it, and `on_screen` is the text in its picture. `language` is that of the speech around it.
    In a summary, `adds` says what it brings that the moments before it have not.
    """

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
    _: KW_ONLY
    on_screen: str = ""
    language: str = ""
    date: str = ""
    rights: str = ""
    adds: str = ""


@dataclass(frozen=True, slots=True)
class Cut:
    """A moment to export, with its handles included, and the lines that are spoken in it.

    A `credit` is burnt into its picture. A bin's clip may have a `note`, and a `gap`: why it cannot be played.
    """

    moment: Moment
    source: Source
    rights: str
    lines: list[Line]
    credit: str = ""
    note: str = ""
    gap: str = ""

    @property
    def gap_mark(self) -> str:
        return self.gap and f"Missing: {self.moment.title}, as {self.gap}"

    @property
    def marker(self) -> str:
        """What an editor should see at this place."""
        return " | ".join(filter(None, (self.gap_mark, self.note)))

    def require_online(self) -> None:
        if not self.gap:
            self.source.require_online()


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
    """`made_by` says what made each track that it has, and `upgrade` what an upgrade would do for it."""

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
    made_by: dict[str, str] = field(default_factory=dict)
    upgrade: list[UpgradeStep] = field(default_factory=list)
    screen_text: list[Line] = field(default_factory=list)
