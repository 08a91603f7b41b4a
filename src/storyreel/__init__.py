"""Search a video archive: matching moments, a summary across videos, and links from each moment."""

from storyreel import threads  # noqa: F401
from storyreel.archive import Archive
from storyreel.errors import ArchiveError, InputError, ModelError, StoryreelError, UsageError
from storyreel.records import (
    Answer,
    FileReport,
    Guide,
    IndexReport,
    LabelledSegment,
    Line,
    Link,
    Metadata,
    Moment,
    Problem,
    Progress,
    SegmentLinks,
    Shot,
    Summary,
    Topic,
    TrainingReport,
    Video,
)

__all__ = [
    "Answer",
    "Archive",
    "ArchiveError",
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
    "Problem",
    "Progress",
    "SegmentLinks",
    "Shot",
    "StoryreelError",
    "Summary",
    "Topic",
    "TrainingReport",
    "UsageError",
    "Video",
]
