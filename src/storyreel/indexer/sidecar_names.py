"""Which video a sidecar belongs to, going by names alone."""

import os
import re
from collections import defaultdict
from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import cached_property
from typing import NamedTuple

from storyreel.indexer.subtitle_labels import folded, is_label

INFO_SUFFIX = ".info.json"
READABLE = frozenset(("srt", "vtt", "webvtt", "ass", "ssa", "sbv", "sub", "smi", "sami", "mpl2", "lrc"))
READABLE |= {"ttml", "ttml2", "dfxp", "itt", "xml", "scc", "stl"}
UNREADABLE = frozenset(("idx", "sup", "pgs", "mks", "mcc", "cap", "pac", "890", "usf", "jss", "rt", "xsub"))
UNREADABLE |= {"srv1", "srv2", "srv3", "json3"}
# Other kinds of file have these suffixes too, so one that matches no video is no cause for a notice.
SHARED_SUFFIXES = frozenset(("xml", "stl", "idx", "cap", "pac", "rt", "json"))
SUBTITLE_FOLDERS = frozenset(("subs", "sub", "subtitles", "subtitle", "captions"))
SEPARATORS = re.compile(r"[\s._\-(\[]+")

Entry = os.DirEntry[str]


class Sidecar(NamedTuple):
    """`label` is what its name, or its folder's, adds to the video's."""

    path: str
    label: str


def stem_of(name: str) -> str:
    """Nothing, if it has no suffix. This and `suffix_of` run for every file of a scan, where `Path` is too slow."""
    stem, _, _ = name.rpartition(".")
    return stem


def suffix_of(name: str) -> str:
    _, _, suffix = name.rpartition(".")
    return suffix.lower()


def is_info(name: str) -> bool:
    return name.lower().endswith(INFO_SUFFIX)


def is_sidecar(name: str, suffix: str) -> bool:
    return suffix in READABLE or suffix in UNREADABLE or (suffix == "json" and is_info(name))


class Matcher:
    """Shares out a folder's sidecars among its videos. `strays` are the subtitles that none of them can claim."""

    def __init__(self, videos: list[str], media_suffixes: frozenset[str]) -> None:
        self.matched = defaultdict[str, list[Sidecar]](list)
        self.strays: list[str] = []
        self._videos, self._media_suffixes = videos, media_suffixes
        self._exact = self._by_name(str)

    @cached_property
    def _folded(self) -> dict[str, list[str]]:
        return self._by_name(folded)

    def _by_name(self, spelt: Callable[[str], str]) -> dict[str, list[str]]:
        videos = defaultdict[str, list[str]](list)
        for video in self._videos:
            for name in (stem_of(video), video):
                videos[spelt(name)].append(video)
        return videos

    def add_beside(self, entry: Entry) -> None:
        if is_info(entry.name):
            self._give(entry, self._named(entry.name[: -len(INFO_SUFFIX)]), "")
        else:
            owners, label = self._owners(entry.name)
            self._give(entry, owners, label)

    def add_folder(self, folder: Entry) -> None:
        """Subs/film.en.srt, Subs/en/film.srt, Subs/film/2_English.srt, or Subs/English.srt if there is one video."""
        for entry, subfolder in subtitles_under(folder):
            stem = stem_of(entry.name)
            owners, label = self._owners(entry.name)
            if named := self._named(subfolder):
                owners, label = named, label if owners else stem
            elif owners:
                label = f"{subfolder} {label}".strip()
            elif len(self._videos) == 1 and not subfolder and is_label("_" + stem.lstrip("0123456789")):
                owners, label = self._videos, stem
            self._give(entry, owners, label)

    def _owners(self, name: str) -> tuple[list[str], str]:
        """The longest stem wins, so that a.de.srt goes to a.de.mp4 before a.mp4."""
        stem = stem_of(name)
        if owners := self._named(stem):
            return owners, ""
        cuts = [at for match in SEPARATORS.finditer(stem) for at in range(match.start(), match.end())]
        for at in reversed(cuts):
            if owners := self._named(stem[:at]):
                label = stem[at:]
                is_of_another = self._media_suffixes & {*label.lower().split(".")}  # a.mov.srt is not a.mp4's.
                return (owners, label) if not is_of_another and is_label(label) else ([], "")
        return [], ""

    def _named(self, name: str) -> list[str]:
        return (self._exact.get(name) or self._folded.get(folded(name), [])) if name else []

    def _give(self, entry: Entry, owners: list[str], label: str) -> None:
        for video in owners:
            self.matched[video].append(Sidecar(entry.path, label))
        if not owners and suffix_of(entry.name) not in SHARED_SUFFIXES:
            self.strays.append(entry.path)


def subtitles_under(folder: Entry) -> Iterator[tuple[Entry, str]]:
    """With the name of the subfolder that each is in, if any. The walk reports a folder that cannot be read."""
    for entry in visible(folder):
        is_folder = os.path.isdir(entry)
        for each in visible(entry) if is_folder else [entry]:
            if is_sidecar(each.name, suffix_of(each.name)) and not is_info(each.name):
                yield each, entry.name if is_folder else ""


def visible(folder: Entry | str) -> list[Entry]:
    with suppress(OSError):
        return [entry for entry in os.scandir(folder) if not entry.name.startswith(".")]
    return []
