"""Writes a result to a file, in the format that the extension names."""

import json
import os
import secrets
from collections.abc import Callable, Iterable, Iterator
from dataclasses import asdict, is_dataclass
from pathlib import Path
from typing import Any

from storyreel.errors import StoryreelError, UsageError
from storyreel.export.link_lists import trec_run


def as_json(result: Any, indent: int | None = 2) -> str:
    def plain(value: Any) -> Any:
        return asdict(value) if is_dataclass(value) and not isinstance(value, type) else os.fspath(value)

    return json.dumps(result, default=plain, indent=indent)


def as_storyboard(result: Any) -> Iterable[str]:
    from storyreel.export.storyboard import render_storyboard

    return [render_storyboard(result)]


Formats = dict[str, Callable[[Any], Iterable[str]]]
RESULT_FORMATS: Formats = {".html": as_storyboard, ".json": lambda result: [as_json(result)]}
LINK_LIST_FORMATS: Formats = {
    ".jsonl": lambda segments: (f"{as_json(each, None)}\n" for each in segments),
    ".trec": trec_run,
}


def check_destination(path: Path, formats: Formats = RESULT_FORMATS) -> None:
    if path.suffix.lower() not in formats:
        raise UsageError(f"{path}: the extension must be one of {', '.join(formats)}")
    if not path.parent.is_dir():
        raise UsageError(f"{path}: there is no folder {path.parent}")


def export(result: Any, path: Path) -> None:
    """The file appears whole or not at all. An iterator is taken for the links of a whole archive."""
    formats = LINK_LIST_FORMATS if isinstance(result, Iterator) else RESULT_FORMATS
    check_destination(path, formats)
    draft = path.with_name(f".storyreel-{secrets.token_hex(8)}")
    try:
        with draft.open("w", encoding="utf-8") as file:
            file.writelines(formats[path.suffix.lower()](result))
        draft.replace(path)
    except OSError as error:
        raise StoryreelError(f"{path}: {error.strerror}") from error
    finally:
        draft.unlink(missing_ok=True)
