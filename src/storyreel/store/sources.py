"""From a moment to the file that it can be cut from."""

import os
from dataclasses import replace
from functools import cache, partial
from pathlib import Path

from storyreel.core.errors import NotFoundError
from storyreel.core.paths import spellings, stamp_of
from storyreel.core.records import REMOVED, BinClip, Cut, FileRecord, Media, Moment, Source
from storyreel.store.reader import Reader


def source_of(reader: Reader, video_id: str, preferred: Path | None = None) -> Source:
    """Any copy that is still what was indexed will do. Nothing else is ever played or cut."""
    number, copies = reader.number(video_id), reader.files.of(video_id)
    if number is None or not copies:
        raise NotFoundError(f"the video {video_id} is not in the archive")
    faults = {file.path: why_offline(file) for file in copies}
    file = min(copies, key=lambda file: (bool(faults[file.path]), Path(file.path) != preferred))
    sound_files = tuple(Path(sound.path) for sound in file.sidecars.sound_files)
    return Source(Path(file.path), reader.media(number), faults[file.path], sound_files)


def offline_cause(reader: Reader, video_id: str) -> str:
    """Nothing, if some copy can be played."""
    faults = [why_offline(file) for file in reader.files.of(video_id)]
    return min(faults, key=bool, default=REMOVED)


def why_offline(file: FileRecord) -> str:
    for sound in file.sidecars.sound_files:
        if fault := why_unusable(sound.path, sound.stamp):
            return f"its sound is in {sound.path}, and {fault}"
    return why_unusable(file.path, "" if file.status == "failed" else file.stamp)


def why_unusable(path: str, stamp: str) -> str:
    try:
        is_same = stamp_of(os.stat(path)) == stamp
    except OSError as error:
        return f"it is offline ({error.strerror})"
    if not os.access(path, os.R_OK):
        return "it may not be read"
    return "" if is_same else "it has changed since it was indexed; run `storyreel index` again"


def cuts_of(reader: Reader, moments: list[Moment], handles: float, *, credit: bool = False) -> list[Cut]:
    """A bin's clip becomes a gap where any other moment would be an error."""
    source_at, cause_for = cache(partial(source_of, reader)), cache(partial(offline_cause, reader))
    cuts = []
    for moment in moments:
        note, gap = (moment.note, cause_for(moment.video_id)) if isinstance(moment, BinClip) else ("", "")
        if gap == REMOVED:
            cuts.append(Cut(moment, Source(Path(), Media.blank(moment.end), gap), "", [], note=note, gap=gap))
            continue
        source, number = source_at(moment.video_id, moment.path), reader.number(moment.video_id) or 0
        start, end = max(moment.start - handles, 0), min(moment.end + handles, source.media.duration)
        lines = reader.transcript(number, start, end)
        rights = reader.rights(number)  # As they stand now, which an older or hand-made moment may not have.
        # The date comes first, so that it is a long title that is cut short.
        caption = " · ".join(filter(None, (moment.date, moment.title))) if credit else ""
        widened = replace(moment, start=start, end=end, rights=rights)
        cuts.append(Cut(widened, source, rights, lines, caption, note, gap))
    return cuts


def is_source(reader: Reader, path: Path) -> bool:
    """Whether the path is an indexed file under any name, or its sound, subtitles or metadata."""
    if not path.is_file():
        return bool(reader.files.at(str(path.absolute())))
    if any(map(reader.files.is_sidecar, spellings(path))):
        return True
    beside = reader.files.states([str(path.parent.resolve()), str(path.parent.absolute())])
    names = [Path(each) for each in beside if Path(each).parent.name in (path.parent.resolve().name, path.parent.name)]
    if path.suffix.lower() in (".srt", ".vtt") or path.name.lower().endswith(".info.json"):
        return any(path.name.startswith(f"{each.stem}.") for each in names)
    alike = map(Path, reader.files.paths_stamped(stamp_of(path.stat())))
    return any(each.exists() and each.samefile(path) for each in (*names, *alike))
