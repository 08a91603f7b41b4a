"""The files that lie beside a video: subtitles, and yt-dlp's .info.json."""

import json
import re
from contextlib import suppress
from pathlib import Path
from typing import Any

from storyreel import limits
from storyreel.dates import parse_date
from storyreel.errors import InputError
from storyreel.indexer.discovery import INFO_SUFFIX
from storyreel.indexer.subtitles import read_subtitles
from storyreel.records import Line, Metadata, Sidecars
from storyreel.textfiles import read_text

# Info files also hold cookies, headers and signed addresses, so nothing else is kept.
INFO_FIELDS = ("uploader", "channel", "series", "language", "location", "webpage_url")


def read_sidecars(paths: list[Path], earlier: Sidecars) -> tuple[Sidecars, str]:
    """What the files hold, and the faults of those that cannot be read. What such a file gave `earlier` is kept."""
    metadata, lines, faults = Metadata(), tuple[Line, ...](), []
    for path in paths:
        if path.name.lower().endswith(INFO_SUFFIX):
            try:
                metadata = metadata.over(read_info(path))
            except InputError as error:
                metadata = earlier.metadata
                faults.append(str(error))
    spoken = metadata.fields.get("language", "").partition("-")[0].lower()
    subtitles = [path for path in paths if not path.name.lower().endswith(INFO_SUFFIX)]
    for path in sorted(subtitles, key=lambda path: preference(path, paths, spoken)):
        try:
            lines = read_subtitles(path)
        except InputError as error:
            lines = earlier.lines
            faults.append(str(error))
        if lines:
            break
    return Sidecars(metadata, lines), "; ".join(faults)


def preference(path: Path, siblings: list[Path], spoken: str) -> tuple[bool, bool, bool, bool, str]:
    """Whole dialogue first; then no language in the name, the spoken language, English."""
    labels = re.split(r"[.\-_]", ".".join(path.stem.lower().split(".")[1:]))
    labelled = path.stem.count(".") > min(sibling.stem.count(".") for sibling in siblings)
    return "forced" in labels, labelled, spoken not in labels, not {"en", "eng"} & {*labels}, path.name


def read_info(path: Path) -> Metadata:
    try:
        info = json.loads(read_text(path, limits.SIDECAR_BYTES))
    except (ValueError, RecursionError) as error:
        raise InputError(f"{path}: it is not valid JSON: {error}") from error
    if not isinstance(info, dict):
        raise InputError(f"{path}: it is not a yt-dlp info file, which holds one JSON object")
    if info.get("_type") in ("playlist", "multi_video"):
        return Metadata()

    def text(name: str) -> str:
        return str(info[name]).strip() if isinstance(info.get(name), str | int) else ""

    def items(name: str, kind: type) -> list[Any]:
        return [item for item in info[name] if isinstance(item, kind)] if isinstance(info.get(name), list) else []

    date, chapters = "", []
    with suppress(ValueError):
        date = parse_date(text("release_date") or text("upload_date"))
    for chapter in items("chapters", dict):
        with suppress(KeyError, TypeError, ValueError):
            chapters.append(Line(float(chapter["start_time"]), float(chapter["end_time"]), str(chapter["title"])))
    return Metadata(
        id=text("id"),
        title=text("title"),
        description=text("description"),
        date=date,
        tags=tuple(dict.fromkeys(items("tags", str) + items("categories", str))),
        rights=text("license"),
        chapters=tuple(chapters),
        fields={name: text(name) for name in INFO_FIELDS if text(name)},
    )
