"""What the indexer asks of a decoder, and what it hears back."""

from dataclasses import dataclass

from storyreel.core.records import Floats, Frame, Keyframe, Media, Pixels, Shot


@dataclass(frozen=True)
class DecodeRequest:
    """A `picture_side` of 0 asks for no keyframes. `listen` gives way to embedded `subtitles`.

    `sound_files` hold the sound of a file that has only the picture.
    """

    path: str
    picture_side: int
    listen: bool
    subtitles: bool = True
    threads: int = 1
    nvdec: bool = False
    frames: bool = False
    sound_files: tuple[str, ...] = ()


@dataclass(frozen=True)
class Picture:
    """The next keyframe."""

    pixels: Pixels
    thumbnail: bytes


@dataclass(frozen=True)
class Sound:
    """The next window, (tracks, samples)."""

    samples: Floats


@dataclass(frozen=True)
class Reached:
    share: float


@dataclass(frozen=True)
class Decoded:
    media: Media
    shots: list[Shot]
    keyframes: list[Keyframe]
    has_listened: bool


Event = Picture | Frame | Sound | Reached
