"""How a path that a user gives becomes the path that the archive knows, and how a file is replaced."""

import errno
import os
import secrets
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO

from storyreel.core.errors import CacheError, UsageError

PathLike = str | os.PathLike[str]
NO_ROOM = (errno.EACCES, errno.EPERM, errno.EROFS, errno.ENOSPC, errno.ENOTDIR)


def canonical(path: PathLike) -> str:
    """Absolute, with linked folders followed. A linked file keeps its own name: its sidecars are beside the link."""
    path = os.path.expanduser(path)
    if os.path.isfile(path):
        return os.path.join(os.path.realpath(os.path.dirname(path)), os.path.basename(path))
    return os.path.realpath(path)


def spellings(path: PathLike) -> list[str]:
    """The paths under which something may have been indexed: a scan keeps the names of the links that it follows."""
    if "\0" in os.fspath(path):
        raise UsageError("a path has a NUL character in it")
    return list(dict.fromkeys((os.path.abspath(os.path.expanduser(path)), canonical(path), os.path.realpath(path))))


@contextmanager
def replacing(file: Path) -> Iterator[Path]:
    """Gives a hidden path to write to, which then takes the file's place. So the file appears whole or not at all."""
    draft = file.with_name(f".storyreel-{secrets.token_hex(8)}{file.suffix}")
    try:
        yield draft
        draft.replace(file)
    finally:
        draft.unlink(missing_ok=True)


@contextmanager
def writing_durably(file: Path) -> Iterator[BinaryIO]:
    """Makes its folder, and waits until the disk has the bytes."""
    file.parent.mkdir(exist_ok=True)
    with file.open("wb") as stream:
        yield stream
        stream.flush()
        os.fsync(stream.fileno())


@contextmanager
def writing_to_cache(folder: Path) -> Iterator[None]:
    """Makes the folder. A service's user often has no home, or one that is read-only."""
    try:
        folder.mkdir(parents=True, exist_ok=True)
        yield
    except OSError as error:
        if error.errno not in NO_ROOM:
            raise
        raise CacheError(
            f"cannot write to the cache at {folder}: {error.strerror}. "
            "Set STORYREEL_CACHE_DIR to a folder that has room and may be written"
        ) from error


def stamp_of(about: os.stat_result) -> str:
    """Changes when the file does."""
    return f"{about.st_size}:{about.st_mtime_ns}"


def is_within(path: str, folder: str) -> bool:
    return path == folder or path.startswith(folder.rstrip(os.sep) + os.sep)


def has_left(path: PathLike, device: str) -> bool:
    """Whether the path is gone from a drive that is still there."""
    if os.path.lexists(path):
        return False
    nearest = next((folder for folder in Path(path).parents if os.path.exists(folder)), None)
    return nearest is not None and str(nearest.stat().st_dev) == device
