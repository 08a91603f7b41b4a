"""What is known of a video. Times are seconds from the start of playback."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Self

from storyreel.core.errors import OfflineError
from storyreel.core.records.kinds import Status


@dataclass(frozen=True, slots=True)
class Shot:
    start: float
    end: float


@dataclass(frozen=True, slots=True)
class Word:
    """The times of a word from subtitles are `estimated`, from its place in the cue."""

    start: float
    end: float
    text: str
    estimated: bool = False


@dataclass(frozen=True, slots=True)
class Line:
    """Words with a time span: a line of a transcript, or a chapter's title. `language` is a code such as fr."""

    start: float
    end: float
    text: str
    language: str = field(default="", compare=False)
    words: tuple[Word, ...] = field(default=(), compare=False)

    @classmethod
    def from_json(cls, data: dict[str, Any]) -> Self:
        words: dict[str, Any] = {"words": tuple(Word(**word) for word in data.get("words", ()))}
        return cls(**data | words)


@dataclass(frozen=True, slots=True)
class Keyframe:
    """The frame at `time`, which stands for the stretch from `start` to `end` of shot number `shot`."""

    time: float
    start: float
    end: float
    shot: int


@dataclass(frozen=True, slots=True)
class Passage:
    """The unit of text search: a sentence or two, a chapter's title, or text about the whole video.

    A track declares each `kind`. Where a passage `runs_on`, a phrase may go on into the next of its kind.
    """

    kind: str
    start: float
    end: float
    text: str
    runs_on: bool = False
    language: str = ""


@dataclass(frozen=True, slots=True)
class Segment:
    """The unit of linking: a run of shots and sentences. `time` is its most typical keyframe."""

    start: float
    end: float
    time: float


@dataclass(frozen=True, slots=True)
class Metadata:
    """What is known about a video. `date` is ISO, and may be partial or a range: 1969-07-20, 1969 or 1980/1989."""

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
        chapters = tuple(map(Line.from_json, data["chapters"]))
        return cls(**{**data, "tags": tuple(data["tags"]), "chapters": chapters})

    def over(self, other: Metadata) -> Metadata:
        """This metadata, with its gaps filled from `other`."""
        merged = {name: getattr(self, name) or getattr(other, name) for name in self.__slots__}
        return Metadata(**{**merged, "fields": other.fields | self.fields})


@dataclass(frozen=True, slots=True)
class Layout:
    """How a file stores its picture and sound, which an edit suite has to be told.

    `width` and `height` count stored pixels, before the anticlockwise `quarter_turns` that make the picture upright.
    `sound_tracks` has the number of channels in each track, in the file's order.
    """

    width: int = 0
    height: int = 0
    quarter_turns: int = 0
    picture_end: float = 0.0
    sound_tracks: tuple[int, ...] = ()

    @classmethod
    def from_json(cls, data: dict[str, Any]) -> Self:
        return cls(**{**data, "sound_tracks": tuple(data["sound_tracks"])})


@dataclass(frozen=True, slots=True)
class Media:
    """What decoding tells about a file. `damage` says where it could not be read; `tags` are the container's.

    `lines` are its own subtitles, and `notices` name subtitle tracks that could not be used. `timecode` is that of the
    first frame, which is shown at `picture_start`. Where the `clock_jumps`, as at a splice in a broadcast, the file's
    own timestamps are no use for seeking. Release 0.1 recorded no `layout`.
    """

    duration: float
    width: int
    height: int
    frame_rate: str
    timecode: str
    damage: str
    lines: tuple[Line, ...]
    tags: Metadata
    picture_start: float = 0.0
    sound_channels: int = 0
    clock_jumps: bool = False
    layout: Layout | None = None
    notices: tuple[str, ...] = ()

    @classmethod
    def blank(cls, duration: float) -> Self:
        """With neither picture nor sound."""
        return cls(duration, 0, 0, "", "", "", (), Metadata(), layout=Layout())

    @classmethod
    def from_json(cls, data: dict[str, Any]) -> Self:
        parts: dict[str, Any] = {
            "lines": tuple(map(Line.from_json, data["lines"])),
            "tags": Metadata.from_json(data["tags"]),
            "layout": data.get("layout") and Layout.from_json(data["layout"]),
            "notices": tuple(data.get("notices", ())),
        }
        return cls(**data | parts)


@dataclass(frozen=True, slots=True)
class SoundFile:
    """A sound track that is kept apart from its picture, and the file's stamp when it was read."""

    path: str
    stamp: str


@dataclass(frozen=True, slots=True)
class Sidecars:
    """What the files beside a video hold. `paths` are those of its subtitles and info files, used or not."""

    metadata: Metadata = field(default_factory=Metadata)
    lines: tuple[Line, ...] = ()
    paths: tuple[str, ...] = ()
    sound_files: tuple[SoundFile, ...] = ()

    @classmethod
    def from_json(cls, data: dict[str, Any]) -> Self:
        return cls(
            Metadata.from_json(data["metadata"]),
            tuple(map(Line.from_json, data["lines"])),
            tuple(data.get("paths", ())),
            tuple(SoundFile(**each) for each in data.get("sound_files", ())),
        )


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
class Source:
    """A video's file, for playing or cutting. `offline` says why it cannot be read just now.

    `sound_files` hold its sound where that is kept apart from the picture, as in MXF OP-Atom: a track each.
    """

    path: Path
    media: Media
    offline: str
    sound_files: tuple[Path, ...] = ()

    def require_online(self) -> None:
        if self.offline:
            raise OfflineError(f"{self.path}: {self.offline}")
