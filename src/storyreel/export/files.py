"""Writes a result to a file, in the format that the extension names."""

import json
import os
from collections.abc import Callable
from dataclasses import asdict, is_dataclass
from pathlib import Path
from typing import Any

from storyreel.errors import StoryreelError, UsageError


def as_json(result: Any) -> str:
    def plain(value: Any) -> Any:
        return asdict(value) if is_dataclass(value) and not isinstance(value, type) else os.fspath(value)

    return json.dumps(result, default=plain, indent=2)


def as_storyboard(result: Any) -> str:
    from storyreel.export.storyboard import render_storyboard

    return render_storyboard(result)


FORMATS: dict[str, Callable[[Any], str]] = {".html": as_storyboard, ".json": as_json}


def check_destination(path: Path) -> None:
    if path.suffix.lower() not in FORMATS:
        raise UsageError(f"{path}: the extension must be one of {', '.join(FORMATS)}")
    if not path.parent.is_dir():
        raise UsageError(f"{path}: there is no folder {path.parent}")


def export(result: Any, path: Path) -> None:
    """The file appears whole or not at all."""
    check_destination(path)
    text, draft = FORMATS[path.suffix.lower()](result), path.with_name(f".storyreel-{os.getpid()}-{id(result)}")
    try:
        draft.write_text(text, encoding="utf-8")
        draft.replace(path)
    except OSError as error:
        raise StoryreelError(f"{path}: {error.strerror}") from error
    finally:
        draft.unlink(missing_ok=True)
