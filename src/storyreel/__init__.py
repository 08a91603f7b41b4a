"""Search a video archive: matching moments, a summary across videos, and links from each moment."""

from storyreel.archive import Archive
from storyreel.errors import ArchiveError, InputError, ModelError, StoryreelError, UsageError
from storyreel.records import (
    Answer,
    FileReport,
    IndexReport,
    Line,
    Link,
    Metadata,
    Moment,
    Problem,
    Progress,
    Shot,
    Summary,
    Video,
)

__all__ = [
    "Answer",
    "Archive",
    "ArchiveError",
    "FileReport",
    "IndexReport",
    "InputError",
    "Line",
    "Link",
    "Metadata",
    "ModelError",
    "Moment",
    "Problem",
    "Progress",
    "Shot",
    "StoryreelError",
    "Summary",
    "UsageError",
    "Video",
]
