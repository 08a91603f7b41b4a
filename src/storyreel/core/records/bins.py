"""Bins: named, ordered lists of moments, with notes."""

from dataclasses import dataclass, field

from storyreel.core.records.results import Moment

REMOVED = "it is no longer in the archive"


@dataclass(frozen=True, slots=True)
class SavedClip:
    """What a bin keeps of a moment. The `title` names the gap if its video goes."""

    id: str
    video_id: str
    start: float
    end: float
    time: float
    title: str
    note: str = ""
    weak: bool = False


@dataclass(frozen=True, slots=True)
class BinClip(Moment):
    """`gap` says why it cannot be played just now, if it cannot. Its `words` are only those between its ends."""

    id: str
    note: str
    gap: str


@dataclass(frozen=True, slots=True)
class Bin[Clip = BinClip]:
    """A bin as it stood at one `revision`. `undo` and `redo` name the changes that those would take back or make."""

    id: str
    name: str
    revision: int
    clips: list[Clip]
    undo: str
    redo: str
    notices: list[str] = field(default_factory=list)


@dataclass(frozen=True, slots=True)
class ListedBin:
    """`changed` is an ISO time, in UTC."""

    id: str
    name: str
    revision: int
    clips: int
    seconds: float
    changed: str
