"""MXF OP-Atom, as P2 cards and Avid write it: a file for the picture and one for each sound track."""

import os
import re
from collections import defaultdict
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from storyreel.core.errors import InputError
from storyreel.core.paths import stamp_of
from storyreel.core.records import SoundFile
from storyreel.indexer.discovery import Found, Scan, is_by_present_rules
from storyreel.indexer.sidecar_names import suffix_of, visible
from storyreel.store.reader import Reader

# The operational pattern, which the first partition pack states (SMPTE 390).
OP_ATOM = re.compile(rb"\x06\x0e\x2b\x34\x04\x01\x01.\x0d\x01\x02\x01\x10", re.S)
HEAD_BYTES = 256
# ClipV01.5A3B.mxf and ClipA01.77C0.mxf, or clip_v1.mxf and clip_a1.mxf.
TRACK_NAME = re.compile(r"(?P<clip>.*)[va](?P<track>\d\d?)(?:\.\w+)?", re.S)
SAME_LENGTH_SECONDS = 1.0
CARD_FOLDERS = "video|audio"

Clips = dict[str, tuple[SoundFile, ...]]


@dataclass(frozen=True)
class Atom:
    """`clues` say which clip it is a part of, the surest first."""

    path: str
    stamp: str
    is_picture: bool
    seconds: float
    track: int
    clues: tuple[tuple[str, str], ...]


def join_sound_files(scan: Scan, reader: Reader) -> set[str]:
    """Gives each picture in the scan its sound files, and takes those out of the scan. Returns their paths."""
    homes = {home_of(Path(folder)) for folder in {os.path.dirname(path) for path in scan.files if is_mxf(path)}}
    joined = set()
    for home, subfolders in sorted(homes):
        stamps = stamps_in(home, subfolders)
        recorded = recorded_clips(stamps, reader)
        for picture, sounds in (clips_of(stamps) if recorded is None else recorded).items():
            if found := scan.files.get(picture):
                scan.files[picture] = with_sound(found, sounds)
            for sound in sounds:
                if scan.files.pop(sound.path, None):
                    joined.add(sound.path)
                    if not found:
                        scan.notices.append(f"{sound.path}: it is the sound of {picture}; index that instead")
    return joined


def with_sound(found: Found, sounds: tuple[SoundFile, ...]) -> Found:
    stamps = [f"{os.path.basename(sound.path)!a}:{sound.stamp}" for sound in sounds]
    return found._replace(sound_files=sounds, sidecar_stamp="/".join([found.sidecar_stamp, *stamps]))


def is_mxf(name: str) -> bool:
    return suffix_of(name) == "mxf"


def home_of(folder: Path) -> tuple[Path, str]:
    """Where all the parts of a clip lie: in a folder, or in those of its subfolders whose names fit a pattern."""
    if re.fullmatch(CARD_FOLDERS, folder.name.lower()):
        return folder.parent, CARD_FOLDERS
    if (folder.parent.parent.name.lower(), folder.parent.name.lower()) == ("avid mediafiles", "mxf"):
        return folder.parent, ".+"
    return folder, ""


def stamps_in(home: Path, subfolders: str) -> dict[str, str]:
    """Of every MXF file there, whether or not the scan was asked to look at it."""
    folders = [each.path for each in visible(str(home)) if re.fullmatch(subfolders, each.name.lower())]
    stamps = {}
    for entry in (entry for folder in (folders if subfolders else [str(home)]) for entry in visible(folder)):
        with suppress(OSError):  # The scan reports it.
            if is_mxf(entry.name) and entry.is_file():
                stamps[entry.path] = stamp_of(entry.stat())
    return stamps


def recorded_clips(stamps: dict[str, str], reader: Reader) -> Clips | None:
    """What an earlier run found, if these are still the very files that it saw. Then no header need be read."""
    files = [file for path in stamps if (file := reader.files.at(path)) and is_by_present_rules(file.sidecar_stamp)]
    seen = {file.path: file.stamp for file in files if file.status in ("done", "partial")}
    seen |= {sound.path: sound.stamp for file in files for sound in file.sidecars.sound_files}
    return {file.path: file.sidecars.sound_files for file in files} if seen == stamps else None


def clips_of(stamps: dict[str, str]) -> Clips:
    """A sound file goes to the one picture of its length that shares a clue with it."""
    atoms = [atom for path, stamp in stamps.items() if (atom := read_atom(path, stamp))]
    pictures, clips = defaultdict[tuple[str, str], list[Atom]](list), Clips()
    for picture in (atom for atom in atoms if atom.is_picture):
        for clue in picture.clues:
            pictures[clue].append(picture)
    for sound in sorted((atom for atom in atoms if not atom.is_picture), key=lambda atom: (atom.track, atom.path)):
        for picture in (pictures[clue][0] for clue in sound.clues if len(pictures[clue]) == 1):
            if abs(picture.seconds - sound.seconds) <= SAME_LENGTH_SECONDS:
                clips[picture.path] = (*clips.get(picture.path, ()), SoundFile(sound.path, sound.stamp))
                break
    return clips


def read_atom(path: str, stamp: str) -> Atom | None:
    """None for any other file. One that cannot be read stays in the scan, and is reported by itself."""
    import av

    from storyreel.media.container import open_media

    try:
        with open(path, "rb") as file:
            if not OP_ATOM.search(file.read(HEAD_BYTES)):
                return None
        with open_media(path) as container:
            # An Avid file lists the clip's other tracks too, but only its own can be decoded.
            kinds = {stream.type for stream in container.streams if stream.codec_context} & {"video", "audio"}
            seconds, package = (
                (container.duration or 0) / av.time_base,
                container.metadata.get("material_package_umid", ""),
            )
    except InputError, OSError:
        return None
    if len(kinds) != 1:
        return None
    is_picture, stem = "video" in kinds, Path(path).stem.lower()
    named = TRACK_NAME.fullmatch(stem)
    clues = {
        "package": package,
        "card": stem if is_picture else re.sub(r"\d\d$", "", stem),  # 0001AB.MXF has 0001AB00.MXF, 0001AB01.MXF
        "track name": named["clip"] if named else "",
    }
    track = int(named["track"]) if named else 0
    return Atom(path, stamp, is_picture, seconds, track, tuple((kind, value) for kind, value in clues.items() if value))
