"""Walks folders for videos, and matches each with its sidecars. A nightly rescan spends its time here."""

import os
import re
import stat
from collections import defaultdict, deque
from dataclasses import dataclass, field
from typing import NamedTuple

from storyreel.core.paths import is_within, stamp_of
from storyreel.core.records import SoundFile
from storyreel.indexer.sidecar_names import SUBTITLE_FOLDERS, Matcher, Sidecar, is_sidecar, suffix_of

VIDEO_SUFFIXES = """3g2 3gp asf avi dav divx dv dvr-ms f4v flv gxf h264 h265 hevc lxf m1v m2p m2t m2ts m2v m4v mj2 mk3d
    mkv mod mov mp4 mpe mpeg mpg mts mxf nut ogm ogv qt rm rmvb tod tp trp ts vob vro webm wmv wtv y4m"""
SOUND_SUFFIXES = "aac ac3 aif aiff amr bwf caf flac m4a m4b mka mp2 mp3 oga ogg opus w64 wav wma"
MEDIA = frozenset(f"{VIDEO_SUFFIXES} {SOUND_SUFFIXES}".split())
# Recycle bins, snapshots and caches. Those whose names start with a dot, such as .zfs and .Trashes, are hidden anyway.
SYSTEM_FOLDER = re.compile(
    r"""\$recycle\.bin | recycler | (?-i:RECYCLED) | system\ volume\ information | dfsrprivate  # Windows
    | __macosx | network\ trash\ folder | temporary\ items | backups\.backupdb                  # macOS
    | [\#@~](recycle|snapshots?) | @eadir | @sharesnap | @sharebin                              # Synology, NetApp
    | @recently-snapshot | @transcode | network\ recycle\ bin(\ \d+)?                           # QNAP
    | trashbox | recycle\ bin(\ -\ volume_\d+)? | @gmt[-+][\d.-]+ | lost\+found                 # Buffalo, WD, Samba
    """,
    re.I | re.X,
)
# Opens every sidecar stamp. A new one has each file's sidecars matched and read again, by the rules of the day.
RULES = "rules 2"


class Found(NamedTuple):
    """A file on disk. A stamp changes when what it describes does."""

    size: int
    stamp: str
    sidecars: tuple[Sidecar, ...]
    sidecar_stamp: str
    sound_files: tuple[SoundFile, ...] = ()


@dataclass
class Scan:
    """Paths are plain strings here: making a `Path` costs more than the system call that finds the file."""

    files: dict[str, Found] = field(default_factory=dict)
    faults: dict[str, str] = field(default_factory=dict)
    notices: list[str] = field(default_factory=list)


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
        suffix = suffix_of(name)
        try:
            if entry.is_dir():
                if not SYSTEM_FOLDER.fullmatch(name):
                    subfolders.append(entry)
            elif suffix in MEDIA or (only and name in only):
                videos.append(entry)
            elif is_sidecar(name, suffix):
                extras.append(entry)
        except OSError as error:
            if suffix in MEDIA and only is None:
                scan.faults[entry.path] = error.strerror or str(error)
    sidecars, strays = match_sidecars(videos, extras, subfolders)
    if strays and only is None:
        names = ", ".join(sorted(os.path.relpath(path, folder) for path in strays))
        scan.notices.append(f"{folder}: no video there has the name of these subtitles, so they are not used: {names}")
    for entry in videos:
        if only is None or entry.name in only:
            try:
                if stat.S_ISREG((about := entry.stat()).st_mode):
                    scan.files[entry.path] = found_file(about, folder, sidecars.get(entry.name))
            except OSError as error:
                scan.faults[entry.path] = error.strerror or str(error)
    return subfolders


def match_sidecars(
    videos: list[os.DirEntry[str]], extras: list[os.DirEntry[str]], subfolders: list[os.DirEntry[str]]
) -> tuple[dict[str, list[Sidecar]], list[str]]:
    """The sidecars by their video's name, and the subtitles that are left over."""
    subtitle_folders = [entry for entry in subfolders if entry.name.lower() in SUBTITLE_FOLDERS]
    if not videos or not (extras or subtitle_folders):
        return {}, []
    matcher = Matcher([video.name for video in videos], MEDIA)
    for entry in extras:
        matcher.add_beside(entry)
    for entry in subtitle_folders:
        matcher.add_folder(entry)
    return matcher.matched, matcher.strays


def found_file(about: os.stat_result, folder: str, sidecars: list[Sidecar] | None) -> Found:
    if not sidecars:
        return Found(about.st_size, stamp_of(about), (), RULES)
    stamps = [RULES]
    for path, _ in (sidecars := sorted(sidecars)):
        name = ascii(path.removeprefix(folder))
        try:
            stamps.append(f"{name}:{stamp_of(os.stat(path))}")
        except OSError:  # Reading it will report the cause.
            stamps.append(name)
    return Found(about.st_size, stamp_of(about), tuple(sidecars), "/".join(stamps))


def is_by_present_rules(sidecar_stamp: str) -> bool:
    return sidecar_stamp.startswith(RULES)


def is_in_system_folder(path: str, roots: list[str]) -> bool:
    """Whether a scan of these roots passes over the path for that reason. A root may itself be in such a folder."""
    below = [path.removeprefix(root) for root in roots if is_within(path, root)]
    return all(any(map(SYSTEM_FOLDER.fullmatch, each.split(os.sep)[:-1])) for each in below)
