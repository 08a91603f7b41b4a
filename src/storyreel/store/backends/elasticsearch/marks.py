"""What each index notes of itself in its mapping's `_meta`, and how an archive finds its own indices by that."""

import hashlib
import os
from dataclasses import asdict, dataclass
from typing import Self

from storyreel.store.backends.elasticsearch.connection import Connection, Json
from storyreel.store.backends.elasticsearch.homes import Home
from storyreel.store.folder import ArchiveFolder
from storyreel.store.reader import Reader, reading


@dataclass(frozen=True)
class Mark:
    """Whose the index is, and the number and stamp of the last change that it holds. Release 0.1 noted no `home`.

    An index of vectors also notes the last `block` that it holds.
    """

    archive: str = ""
    layout: int = 0
    change: int = 0
    stamp: str = ""
    home: Home | None = None
    block: int = 0

    @classmethod
    def of_index(cls, index: Json) -> Self:
        noted = index.get("mappings", {}).get("_meta", {}).get("storyreel", {})
        return cls(**{**noted, "home": noted.get("home") and Home(**noted["home"])})

    def as_mapping(self) -> Json:
        return {"_meta": {"storyreel": asdict(self)}}

    def is_in_history_of(self, reader: Reader) -> bool:
        return not self.change or reader.stamp_of_change(self.change) == self.stamp


def prefix_for(folder: ArchiveFolder, *more: str) -> str:
    name = folder.uid.encode() + os.fsencode(folder.path) + "".join(more).encode()
    return f"storyreel-{hashlib.sha256(name).hexdigest()[:12]}"


def find_prefix(connection: Connection, folder: ArchiveFolder, here: Home) -> str:
    """That of the indices which this folder has used, here or before it moved. A copy gets one of its own."""
    found = connection.request("GET", "/storyreel-*-videos/_mapping?filter_path=*.mappings._meta")
    marks = {name.removesuffix("-videos"): Mark.of_index(index) for name, index in found.items()}
    marks = {prefix: mark for prefix, mark in marks.items() if mark.archive == folder.uid}
    usual = prefix_for(folder)
    with reading(folder) as reader:
        # At the same path, indices with another history are still this folder's: it was restored from a backup.
        own = {
            prefix: home
            for prefix, mark in marks.items()
            if (home := mark.home or (here if prefix == usual else None))
            and home.has_become(here)
            and (home.path == here.path or mark.is_in_history_of(reader))
        }
    if own:
        return max(own, key=lambda prefix: (own[prefix].inode == here.inode, own[prefix].path == here.path))
    return prefix_for(folder, here.machine, here.inode) if usual in marks else usual
