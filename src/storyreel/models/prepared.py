"""Folders in the cache that are made from a model's files. Each lists what it holds, so that damage shows."""

import hashlib
import json
import logging
import shutil
from collections.abc import Callable
from pathlib import Path

from storyreel.core.allocator import give_back_memory
from storyreel.core.paths import writing_to_cache

log = logging.getLogger(__name__)

CONTENTS = "contents.json"
SAMPLES, SAMPLE_BYTES = 64, 4096


def short_hash(text: str) -> str:
    return hashlib.sha256(text.encode()).hexdigest()[:8]


def sampled_digest(file: Path) -> str:
    """Of its size and of pieces from all through it, which takes a millisecond however large it is."""
    size = file.stat().st_size
    digest = hashlib.sha256(str(size).encode())
    with file.open("rb") as stream:
        for sample in range(SAMPLES):
            stream.seek(size * sample // SAMPLES)
            digest.update(stream.read(SAMPLE_BYTES))
    return digest.hexdigest()[:16]


def is_whole(folder: Path) -> bool:
    try:
        listed = json.loads((folder / CONTENTS).read_bytes())
        return all(sampled_digest(folder / name) == digest for name, digest in listed.items())
    except OSError, ValueError:
        return False


def prepare(folder: Path, build: Callable[[Path], object], description: str) -> Path:
    """Has `build` fill the folder, unless it is there and whole."""
    if is_whole(folder):
        return folder
    from filelock import FileLock

    with writing_to_cache(folder.parent), FileLock(folder.with_name(f"{folder.name}.lock")):
        if not is_whole(folder):
            when = "again" if folder.exists() else "first use only"
            log.info("Preparing %s for this machine (%s)", description, when)
            draft = folder.with_name(f"{folder.name}.draft")
            for leftover in (draft, folder):
                shutil.rmtree(leftover, ignore_errors=True)
            draft.mkdir()
            give_back_memory()
            build(draft)
            give_back_memory()
            made = {str(file.relative_to(draft)): sampled_digest(file) for file in draft.rglob("*") if file.is_file()}
            (draft / CONTENTS).write_text(json.dumps(made))
            draft.rename(folder)
    return folder
