"""Writes a result in the format that the path names. A file appears whole or not at all."""

import shutil
import tempfile
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Literal

import regex

from storyreel.core.errors import StoryreelError, UsageError
from storyreel.core.paths import replacing
from storyreel.core.records import Answer, Cut, Moment, SegmentLinks, Video
from storyreel.export.brief import brief_text
from storyreel.export.cut_list import csv_text, cut_rows
from storyreel.export.edits import one_line, sequence_of
from storyreel.export.edl import edl_lines
from storyreel.export.fcpxml import fcpxml_text
from storyreel.export.json_text import as_json
from storyreel.export.layouts import with_layouts
from storyreel.export.link_lists import trec_run
from storyreel.export.locations import Remap
from storyreel.export.progress import Report, Tally
from storyreel.export.transcripts import srt_lines, vtt_lines
from storyreel.export.xmeml import xmeml_text

Kind = Literal["moments", "video", "all links"]
FOLDER = ""
CLIP_NAME_CHARACTERS = 50
SUFFIXES: dict[Kind, tuple[str, ...]] = {
    "moments": (".mp4", ".otio", ".edl", ".xml", ".fcpxml", ".html", ".jpg", ".md", ".csv", ".json", FOLDER),
    "video": (".srt", ".vtt", ".json"),
    "all links": (".jsonl", ".trec"),
}
IsSource = Callable[[Path], bool]


def check_destination(path: Path, kind: Kind) -> None:
    if path.suffix.lower() not in SUFFIXES[kind]:
        choices = ", ".join(suffix or "or none, for a folder of clips" for suffix in SUFFIXES[kind])
        raise UsageError(f"{path}: the extension must be one of {choices}")
    if not path.parent.is_dir():
        raise UsageError(f"{path}: there is no folder {path.parent}")


def check_may_replace(path: Path, is_source: IsSource) -> None:
    if is_source(path):
        raise UsageError(f"{path} is one of the archive's sources, and is never overwritten; choose another name")
    if path.suffix.lower() == ".mp4" and path.is_file() and path.stat().st_size:
        from storyreel.export.reel import is_our_video

        if not is_our_video(path):
            raise UsageError(f"{path} is a video that storyreel did not make, and is left alone; choose another name")


def moments_for(page: Answer, path: Path) -> list[Moment]:
    """A storyboard shows all of an answer. Every other format takes its summary, if it has one."""
    if path.suffix.lower() == ".html":
        from storyreel.export.storyboard import moments_on

        return moments_on(page)
    return page.summary.moments or page.moments


def write_moments(
    page: Answer, cuts: list[Cut], path: Path, remap: Remap, is_source: IsSource, report: Report | None = None
) -> None:
    """`cuts` follow `moments_for(page, path)`."""
    suffix = path.suffix.lower()
    if not cuts and suffix not in (".html", ".csv", ".json"):
        raise StoryreelError(f"{path} was not written, because there are no moments to put in it")
    if suffix == FOLDER:
        write_clips(cuts, path, is_source, report)
    elif suffix == ".mp4":
        from storyreel.export.reel import write_reel

        for cut in cuts:
            cut.require_online()
        with writing(path) as draft:
            write_reel(page.query, cuts, draft, report)
    elif suffix == ".jpg":
        from storyreel.export.contact_sheet import write_contact_sheet

        with writing(path) as draft:
            write_contact_sheet(page.query, cuts, draft)
    else:
        write_text(path, [text_of(page, cuts, suffix, remap)])


def text_of(page: Answer, cuts: list[Cut], suffix: str, remap: Remap) -> str:
    if suffix == ".html":
        from storyreel.export.storyboard import render_storyboard

        return render_storyboard(page, cuts, remap)
    if suffix == ".md":
        return brief_text(page.query, sequence_of(page.query, cuts, remap))
    if suffix in (".csv", ".json"):
        sequence = sequence_of(page.query, cuts, remap)
        return csv_text(sequence) if suffix == ".csv" else as_json(cut_rows(sequence))
    sequence = sequence_of(page.query, with_layouts(cuts), remap, as_list=suffix == ".edl")
    if suffix == ".edl":
        return "".join(f"{line}\r\n" for line in edl_lines(sequence))
    if suffix == ".otio":
        from storyreel.export.otio import otio_text

        return otio_text(sequence)
    return xmeml_text(sequence) if suffix == ".xml" else fcpxml_text(sequence)


def write_clips(cuts: list[Cut], folder: Path, is_source: IsSource, report: Report | None = None) -> None:
    """They are all made before any is put in place."""
    from storyreel.export.reel import write_clip

    digits, names, tally = max(len(str(len(cuts))), 2), [], Tally(cuts, report)
    for number, cut in enumerate(cuts, 1):
        stem = regex.sub(r"[^\w .()-]", "_", one_line(cut.gap_mark or cut.source.path.stem))[
            :CLIP_NAME_CHARACTERS
        ].strip(" .")
        names.append(f"{number:0{digits}} {stem} {cut.moment.start:.1f}s.mp4")
        check_may_replace(folder / names[-1], is_source)
        cut.require_online()
    with explained(folder):
        drafts = Path(tempfile.mkdtemp(prefix=".storyreel-", dir=folder if folder.is_dir() else folder.parent))
        try:
            for cut, name in zip(cuts, names, strict=True):
                write_clip(cut, drafts / name, tally)
            folder.mkdir(exist_ok=True)
            for name in names:
                (drafts / name).replace(folder / name)
        finally:
            shutil.rmtree(drafts)


def write_video(video: Video, path: Path) -> None:
    lines = {".srt": srt_lines, ".vtt": vtt_lines}.get(path.suffix.lower())
    write_text(path, (f"{line}\n" for line in lines(video.transcript)) if lines else [as_json(video)])


def write_all_links(segments: Iterator[SegmentLinks], path: Path) -> None:
    is_run = path.suffix.lower() == ".trec"
    write_text(path, trec_run(segments) if is_run else (f"{as_json(each, None)}\n" for each in segments))


def write_text(path: Path, parts: Iterable[str]) -> None:
    with writing(path) as draft, draft.open("w", encoding="utf-8", newline="") as file:
        file.writelines(parts)


@contextmanager
def writing(path: Path) -> Iterator[Path]:
    with explained(path), replacing(path) as draft:
        yield draft


@contextmanager
def explained(path: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise StoryreelError(f"{path}: {error.strerror or error}") from error
