"""The archive folder: making it, opening it, and the lock that lets in one writer."""

import threading
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from storyreel.core.errors import ArchiveError
from storyreel.core.paths import replacing
from storyreel.core.records import Shelf, Space
from storyreel.core.settings import SETTINGS_FILE, saved_settings
from storyreel.store.database import DATABASE, RESTORE, Database, create_database, explained
from storyreel.store.migrations import RECORDED_BY_FORMAT_1
from storyreel.store.shelves import add_active

LOCK = "writer.lock"


def is_archive(path: Path) -> bool:
    return (path / DATABASE).is_file()


def check_can_create(path: Path) -> None:
    """Nothing is written among the user's own files."""
    if path.exists() and not path.is_dir():
        raise ArchiveError(f"{path} is a file, and an archive is a folder")
    if path.exists() and any(
        not each.name.startswith((DATABASE, LOCK, SETTINGS_FILE, ".", "lost+found")) for each in path.iterdir()
    ):
        raise ArchiveError(f"{path} holds other files and no {DATABASE}; give a new or empty folder for the archive")


@contextmanager
def writer_lock(path: Path) -> Iterator[None]:
    """The system releases the lock when its process ends, however it ends."""
    from filelock import FileLock, Timeout

    try:
        path.mkdir(parents=True, exist_ok=True)
        with FileLock(path / LOCK, blocking=False):
            yield
    except Timeout as error:
        raise ArchiveError(
            f"{path} is being written by another storyreel; searching works meanwhile, writing must wait"
        ) from error
    except OSError as error:
        raise ArchiveError(
            f"cannot write {error.filename or path}: {error.strerror}. Nothing committed is lost"
        ) from error


def create_archive(path: Path, settings: dict[str, str], spaces: list[Space], shelves: list[Shelf]) -> None:
    """Call with the writer's lock."""
    save_settings(path, settings)
    create_database(path, lambda connection: add_active(connection, spaces, shelves))


def save_settings(path: Path, settings: Mapping[str, str | bool]) -> None:
    """Beside any that the user put in the file. An empty value takes its setting out."""
    import tomlkit

    file = path / SETTINGS_FILE
    saved = tomlkit.parse(file.read_text(encoding="utf-8-sig") if file.exists() else "")
    for name, value in settings.items():
        if value:
            saved[name] = value
        else:
            saved.pop(name, None)
    if file.exists() and not settings:
        return
    with replacing(file) as draft:
        draft.write_text(tomlkit.dumps(saved), encoding="utf-8")


class ArchiveFolder:
    """An open archive. `uid` is its own, and its copies'."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self.database = Database(path)
        with self.database.read() as connection, explained(path, RESTORE):
            self.uid: str = connection.execute("SELECT value FROM about WHERE name = 'uid'").fetchone()[0]
        # What queries load once for each state of the archive, by name: (version, value).
        self.loaded: dict[str, tuple[Any, Any]] = {}
        self.loading: dict[str, threading.Lock] = {}
        self.searches_on_gpu = False

    def settings_nobody_chose(self) -> list[str]:
        saved = saved_settings(self.path) if self.database.version == 1 else {}
        return [name for name, value in RECORDED_BY_FORMAT_1.items() if saved.get(name) == value]

    def migrate(self) -> None:
        """Hold the writer's lock. The settings go first: in format 1 they mean the same whether there or not."""
        if unchosen := self.settings_nobody_chose():
            save_settings(self.path, dict.fromkeys(unchosen, ""))
        self.database.migrate()

    def thumbnails(self, video_id: str) -> Path:
        return self.path / "thumbnails" / video_id[:2] / video_id

    def thumbnail(self, video_id: str, keyframe: int) -> Path:
        return self.path / f"thumbnails/{video_id[:2]}/{video_id}/{keyframe}.jpg"

    def has_thumbnails(self, video_id: str, count: int) -> bool:
        return all(is_whole_jpeg(self.thumbnail(video_id, number)) for number in range(count))

    def close(self) -> None:
        self.database.close()
        self.loaded.clear()


def is_whole_jpeg(file: Path) -> bool:
    try:
        data = file.read_bytes()
    except OSError:
        return False
    return data.startswith(b"\xff\xd8") and data.endswith(b"\xff\xd9")
