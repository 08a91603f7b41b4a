"""Search a video archive: matching moments, a summary across videos, and links from each moment."""

from typing import TYPE_CHECKING

from storyreel.core import threads  # noqa: F401

# isort: split
from storyreel.core.errors import (
    ArchiveError,
    CacheError,
    ClusterError,
    ConflictError,
    InputError,
    ModelError,
    NotFoundError,
    OfflineError,
    ReadOnlyError,
    StoryreelError,
    UsageError,
)
from storyreel.core.records import (
    Answer,
    Bin,
    BinClip,
    FileReport,
    Guide,
    IndexReport,
    LabelledSegment,
    Line,
    Link,
    Metadata,
    Moment,
    Overview,
    Problem,
    Progress,
    SegmentLinks,
    Shot,
    Summary,
    Topic,
    TrainingReport,
    UpgradeReport,
    UpgradeStep,
    Video,
    Word,
)

if TYPE_CHECKING:
    from storyreel.archive import Archive
else:

    def __getattr__(name: str) -> type:
        """A decoder's process imports this package too, and `Archive` would double the time that it takes to start."""
        if name != "Archive":
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        from storyreel.archive import Archive

        return Archive

    def __dir__() -> list[str]:
        return [*globals(), "Archive"]


__all__ = [
    "Answer",
    "Archive",
    "ArchiveError",
    "Bin",
    "BinClip",
    "CacheError",
    "ClusterError",
    "ConflictError",
    "FileReport",
    "Guide",
    "IndexReport",
    "InputError",
    "LabelledSegment",
    "Line",
    "Link",
    "Metadata",
    "ModelError",
    "Moment",
    "NotFoundError",
    "OfflineError",
    "Overview",
    "Problem",
    "Progress",
    "ReadOnlyError",
    "SegmentLinks",
    "Shot",
    "StoryreelError",
    "Summary",
    "Topic",
    "TrainingReport",
    "UpgradeReport",
    "UpgradeStep",
    "UsageError",
    "Video",
    "Word",
]
