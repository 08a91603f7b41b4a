"""What is made of a video on its way into the archive."""

from collections.abc import Mapping
from dataclasses import dataclass, field

from storyreel.core.records.contents import FileRecord, Keyframe, Line, Media, Metadata, Passage, Segment, Shot
from storyreel.core.records.kinds import Floats, Pixels

FRAME_SECONDS = 0.5


@dataclass(frozen=True, slots=True)
class Footage:
    """A file's pictures. `thumbnails` (JPEG) follow `keyframes`, and are left out when this is read back."""

    shots: list[Shot]
    keyframes: list[Keyframe]
    thumbnails: list[bytes] = field(default_factory=list)


@dataclass(frozen=True, slots=True)
class Frame:
    """What is on screen at a time: grey bytes (rows, columns), upright, in display shape and large enough to read."""

    time: float
    grey: Pixels


@dataclass(frozen=True, slots=True)
class Observed:
    """What one track's model found in a file. `vectors` are unit rows that follow the lines, or else the keyframes."""

    lines: tuple[Line, ...] = ()
    vectors: Floats | None = None
    made_by: str = ""


@dataclass(frozen=True, slots=True)
class Analysis:
    """All that comes from a file's content. `observed` is by track."""

    media: Media
    footage: Footage
    observed: Mapping[str, Observed]


@dataclass(frozen=True, slots=True)
class Material(Analysis):
    """All that a video is described from: its analysis, its files in order of path, and what people have corrected."""

    files: list[FileRecord]
    correction: tuple[Line, ...] | None = None

    def lines_of(self, track: str) -> tuple[Line, ...]:
        return self.observed.get(track, Observed()).lines


@dataclass(frozen=True, slots=True)
class Description:
    """Everything about a video that changes when its subtitles or metadata do.

    `vectors` are by shelf; a row of zeros stands for something missing. `needs` says of each track whether its model
    has work to do on this video.
    """

    metadata: Metadata
    transcript: tuple[Line, ...]
    passages: list[Passage]
    segments: list[Segment]
    vectors: Mapping[str, Floats]
    needs: Mapping[str, bool]
