"""Walks folders for videos, and matches each with its sidecars. A nightly rescan spends its time here."""

import os
import re
import stat
from collections import defaultdict, deque
from dataclasses import dataclass, field
from typing import NamedTuple

from storyreel.paths import stamp_of

VIDEO_SUFFIXES = """3g2 3gp asf avi dav divx dv dvr-ms f4v flv gxf h264 h265 hevc lxf m1v m2p m2t m2ts m2v m4v mj2 mk3d
    mkv mod mov mp4 mpe mpeg mpg mts mxf nut ogm ogv qt rm rmvb tod tp trp ts vob vro webm wmv wtv y4m"""
SOUND_SUFFIXES = "aac ac3 aif aiff amr bwf caf flac m4a m4b mka mp2 mp3 oga ogg opus w64 wav wma"
MEDIA = frozenset(f"{VIDEO_SUFFIXES} {SOUND_SUFFIXES}".split())
SUBTITLES = frozenset(("srt", "vtt", "ass", "ssa"))
INFO_SUFFIX = ".info.json"
SYSTEM_FOLDERS = frozenset(
    ("$RECYCLE.BIN", "System Volume Information", "@eaDir", "#recycle", "__MACOSX", "lost+found")
)
# What may stand between a video's name and a subtitle suffix: de, pt-BR, en-orig, English, forced.
LABEL = re.compile(r"[a-z]{2,3}([-_][a-z0-9]+)*|forced|default|english|french|german|spanish|italian|dutch", re.I)


class Found(NamedTuple):
    """A file on disk. A stamp changes when what it describes does."""

    stamp: str
    sidecars: tuple[str, ...]
    sidecar_stamp: str


@dataclass
class Scan:
    """Paths are plain strings here: making a `Path` costs more than the system call that finds the file."""

    files: dict[str, Found] = field(default_factory=dict)
    faults: dict[str, str] = field(default_factory=dict)


def discover(roots: list[str], skip: str) -> Scan:
    """Finds the videos under each root. A root that is a file is taken whatever its suffix."""
    scan, folders, named = Scan(), deque[str](), defaultdict[str, set[str]](set)
    for root in roots:
        try:
            mode = os.stat(root).st_mode
        except OSError as error:
            scan.faults[root] = error.strerror or str(error)
            continue
        if stat.S_ISDIR(mode):
            folders.append(root)
        elif stat.S_ISREG(mode):
            named[os.path.dirname(root)].add(os.path.basename(root))
        else:
            scan.faults[root] = "it is neither a file nor a folder"
    for folder, names in named.items():
        scan_folder(folder, scan, only=names)
    seen = {skip}
    while folders:
        folder = folders.popleft()
        if (real := os.path.realpath(folder)) not in seen:
            seen.add(real)
            for entry in sorted(scan_folder(folder, scan), key=lambda entry: entry.name, reverse=True):
                # Links wait until last, so that a folder is known by its own name where it can be.
                (folders.append if entry.is_symlink() else folders.appendleft)(entry.path)
    return scan


def scan_folder(folder: str, scan: Scan, only: set[str] | None = None) -> list[os.DirEntry[str]]:
    """Adds the folder's videos to `scan`, and returns its subfolders."""
    try:
        entries = list(os.scandir(folder))
    except OSError as error:
        scan.faults[folder] = f"the folder cannot be read: {error.strerror}"
        return []
    videos, extras, subfolders = [], [], []
    for entry in entries:
        name = entry.name
        if name[0] == "." and not (only and name in only):
            continue
        suffix = name.rpartition(".")[2].lower()
        try:
            if entry.is_dir():
                if name not in SYSTEM_FOLDERS:
                    subfolders.append(entry)
            elif suffix in MEDIA or (only and name in only):
                videos.append(entry)
            elif suffix in SUBTITLES or (suffix == "json" and name.lower().endswith(INFO_SUFFIX)):
                extras.append(entry)
        except OSError as error:
            if suffix in MEDIA and only is None:
                scan.faults[entry.path] = error.strerror or str(error)
    sidecars = match_sidecars(videos, extras) if extras else {}
    for entry in videos:
        if only is None or entry.name in only:
            try:
                if stat.S_ISREG((about := entry.stat()).st_mode):
                    scan.files[entry.path] = Found(stamp_of(about), *describe(sidecars.get(entry.name)))
            except OSError as error:
                scan.faults[entry.path] = error.strerror or str(error)
    return subfolders


def match_sidecars(videos: list[os.DirEntry[str]], extras: list[os.DirEntry[str]]) -> dict[str, list[os.DirEntry[str]]]:
    """Names are compared literally. The longest stem wins, so that a.de.srt goes to a.de.mp4 before a.mp4."""
    owners, matched = defaultdict(list), defaultdict(list)
    for video in videos:
        owners[video.name.rpartition(".")[0]].append(video.name)
        owners[video.name].append(video.name)
    for extra in extras:
        stem = extra.name.rpartition(".")[0]
        if extra.name[-1] in "nN":
            stem = extra.name[: -len(INFO_SUFFIX)]
        else:
            while stem not in owners and "." in stem and LABEL.fullmatch(stem.rpartition(".")[2]):
                if stem.rpartition(".")[2].lower() in MEDIA:  # a.mov.srt is not a.mp4's.
                    break
                stem = stem.rpartition(".")[0]
        for name in owners.get(stem, ()):
            matched[name].append(extra)
    return matched


def describe(sidecars: list[os.DirEntry[str]] | None) -> tuple[tuple[str, ...], str]:
    if not sidecars:
        return (), ""
    stamps = []
    for entry in sorted(sidecars, key=lambda entry: entry.name):
        try:
            stamps.append(f"{entry.name!a}:{stamp_of(entry.stat())}")
        except OSError:  # Reading it will report the cause.
            stamps.append(ascii(entry.name))
    return tuple([entry.path for entry in sidecars]), "/".join(stamps)
