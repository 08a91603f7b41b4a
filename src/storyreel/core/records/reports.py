"""What indexing, training and checking report."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path

from storyreel.core.records.kinds import (
    Action,
    Form,
    Status,
)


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
class FacetValue:
    value: str
    videos: int


@dataclass(frozen=True, slots=True)
class Facets:
    """How many `videos` pass some filters, and the values by which they could be narrowed further."""

    videos: int
    folders: list[FacetValue]
    years: list[FacetValue]
    tags: list[FacetValue]
    languages: list[FacetValue]
    fields: dict[str, list[FacetValue]]


@dataclass(frozen=True, slots=True)
class UpgradeStep:
    """Making some tracks of so many videos again with a model. `seconds` is a rough guess, for this machine's CPU.

    `offline` counts further videos that are due, but keep what they have because no file of theirs can be read.
    """

    tracks: tuple[str, ...]
    model: str
    videos: int
    needs_video: bool
    seconds: float
    offline: int = 0


@dataclass(frozen=True, slots=True)
class Overview:
    """The archive as a whole. `files` counts them by status; `devices` says what runs where.

    `made_by` counts, for each track, the videos that each model made. `upgrade` is what an upgrade would do.
    """

    files: dict[str, int]
    videos: int
    seconds: float
    keyframes: int
    fields: list[str]
    store: str
    devices: dict[str, str]
    made_by: dict[str, dict[str, int]]
    upgrade: list[UpgradeStep]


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
        """Whether nothing failed, wholly or in part. Being offline or removed is not failing."""
        return not self.cluster_fault and all(file.status not in ("failed", "partial") for file in self.files)


@dataclass(frozen=True, slots=True)
class UpgradeReport(IndexReport):
    """The `steps` that were due, and the `files` that were read for them."""

    steps: list[UpgradeStep] = field(default_factory=list)


@dataclass(frozen=True, slots=True)
class Progress:
    """How far a run is. Work is counted in bytes of video, which gives a steady estimate.

    In a `stage` that reads no video, it is counted in videos.
    """

    done_bytes: float
    total_bytes: int
    done_files: int
    total_files: int
    stage: str = "Indexed"


@dataclass(frozen=True, slots=True)
class Problem:
    """A disagreement that `check` found. `repaired` is true once it is gone."""

    cause: str
    repaired: bool = False
