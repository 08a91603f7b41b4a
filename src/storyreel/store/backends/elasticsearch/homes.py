"""Where an archive folder lies, which tells a folder that has moved from a copy of it."""

import hashlib
import os
import socket
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Self

from storyreel.core.paths import has_left
from storyreel.store.database import DATABASE


@dataclass(frozen=True)
class Home:
    """The inode is the database's. It and the device are text, because JSON does not hold 64 bits."""

    machine: str
    path: str
    device: str
    inode: str

    @classmethod
    def of(cls, folder: Path) -> Self:
        about, machine = (folder / DATABASE).stat(), hashlib.sha256(socket.gethostname().encode()).hexdigest()[:12]
        return cls(machine, os.fsencode(folder).hex(), str(about.st_dev), str(about.st_ino))

    @property
    def folder(self) -> Path:
        return Path(os.fsdecode(bytes.fromhex(self.path)))

    def other_copy_than(self, here: Home) -> Path | None:
        """Where this folder still is, in place or renamed, unless that is `here`. Other machines are out of sight."""
        databases = self.folder.parent.glob(f"*/{DATABASE}") if self.machine == here.machine else ()
        with suppress(OSError):
            for there in (Home.of(file.parent) for file in databases):
                if (there.device, there.inode) == (self.device, self.inode) != (here.device, here.inode):
                    return there.folder
        return None

    def has_become(self, here: Home) -> bool:
        """A rename or another mount keeps the inode. A move to another drive leaves nothing on the first."""
        if self.other_copy_than(here):
            return False
        is_gone = self.path == here.path or has_left(self.folder / DATABASE, self.device)
        return self.inode == here.inode or (self.machine == here.machine and is_gone)
