"""The commands that ask the archive something."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Exit, Option

from storyreel.archive import Archive
from storyreel.core.clock import parse_range
from storyreel.core.declarations import part_of
from storyreel.core.errors import UsageError
from storyreel.core.filters import FilterOptions
from storyreel.core.options import (
    LinkOptions,
    PagedLinkOptions,
    QueryOptions,
    SearchOptions,
    SummaryOptions,
    TitleOption,
)
from storyreel.interfaces.cli import printing
from storyreel.interfaces.cli.flags import parse_places
from storyreel.interfaces.cli.keeping import Screen, Speech, run_index
from storyreel.interfaces.cli.output import Json, Output, deliver, deliver_and_export
from storyreel.interfaces.notices import search_notices

Text = Annotated[
    str, Argument(help='What to look for. A "quoted phrase" must occur word for word.', show_default=False)
]
VideoName = Annotated[str, Argument(help="A video's path, file name or id.", show_default=False)]
Still = Annotated[Path | None, Option("--image", help="Search by this still.")]


def search(archive: Archive, output: Output, options: SearchOptions, text: Text = "", image: Still = None) -> None:
    """Find the moments that match a query or a still."""
    moments, offset = archive.search(text, image=image, **options), options["offset"]
    for notice in search_notices(archive, moments, options, offset):
        printing.notice(notice)
    deliver_and_export(archive, moments, lambda each: printing.moments(each, first=offset + 1), output, text)


def summarize(archive: Archive, output: Output, options: SummaryOptions, text: Text = "") -> None:
    """Make a short summary of a subject from many videos, or of the videos given."""
    deliver_and_export(archive, archive.summarize(text, **options), printing.summary, output)


def links(
    archive: Archive,
    output: Output,
    options: PagedLinkOptions,
    video: VideoName = "",
    at: Annotated[str, Option(metavar="TIME", help="Where in the video: 72, 1:12 or the range 1:12-1:40.")] = "",
    every: Annotated[bool, Option("--all", help="Link every segment, into an --out file: .jsonl or .trec.")] = False,
) -> None:
    """Find moments in other videos that go with one in this."""
    if every and output.out and not output.bin and not video and not at:
        all_links = archive.all_links(limit=options["limit"], **part_of(options, LinkOptions))
        deliver_and_export(archive, all_links, lambda _: None, Output(out=output.out))
    elif video and at and not every:
        found = archive.links(video, parse_range(at), **options)
        for notice in archive.filter_notices(**part_of(options, FilterOptions)):
            printing.notice(notice)
        if not found:
            printing.notice("There is nothing to link to.")
        elif all(link.weak for link in found) and not options["offset"]:
            printing.notice("Nothing is related. These are only the closest moments.")
        deliver_and_export(archive, found, lambda each: printing.moments(each, first=options["offset"] + 1), output)
    else:
        raise UsageError("give a video and --at TIME, or else --all and --out FILE")


def topics(
    archive: Archive, size: Annotated[int, Option(help="Words and concepts for each topic.")] = 5, json: Json = False
) -> None:
    """List what the archive is about, as words beside visual concepts."""
    deliver(archive.topics(size=size), printing.topics, json)


def query(
    archive: Archive,
    output: Output,
    options: QueryOptions,
    text: Text,
    sources: Annotated[
        list[Path] | None, Option("--videos", help="Index this file or folder first. Repeat for more.")
    ] = None,
    speech: Speech = True,
    screen: Screen = True,
    image: Still = None,
) -> None:
    """Get matching moments, a summary and links, all at once."""
    from storyreel.export.files import check_destination
    from storyreel.search.query import check_text

    # A slip should show now, not after an hour of indexing.
    check_text(text, has_still=image is not None)
    if output.out:
        check_destination(output.out, "moments")
    report = run_index(archive, sources, speech=speech, screen=screen) if sources else None
    if report:
        printing.report(report, to_notices=True)
        options["language"] = None  # It told the recogniser what it would hear, and was not meant as a filter.
    answer = archive.query(text, image=image, **options)
    deliver_and_export(archive, answer, printing.answer, output)
    raise Exit(1 if report and not report.ok else 0)


def export(
    archive: Archive,
    output: Output,
    named: TitleOption,
    moments: Annotated[list[str], Argument(help="Each is VIDEO@START-END, VIDEO@TIME for the shot there, or a VIDEO.")],
) -> None:
    """Write a hand-picked list of moments as a reel, a timeline, a list or clips."""
    if not output.out and output.bin is None:
        raise UsageError("say where to write it, with --out")
    deliver_and_export(archive, parse_places(moments), lambda _: None, output, named["title"])


def show(
    archive: Archive,
    video: VideoName,
    json: Json = False,
    out: Annotated[Path | None, Option(help="Also write the transcript, as .srt or .vtt.")] = None,
) -> None:
    """Print a video's metadata, shots, transcript and text on screen."""
    deliver_and_export(archive, archive.video(video), printing.video, Output(json=json, out=out))


def demo(
    text: Text = "",
    folder: Annotated[Path, Option(help="Where to put the sample videos and the page.")] = Path("storyreel-demo"),
    archive: Annotated[Path | None, Option(help="The archive folder. By default it is beside the videos.")] = None,
    json: Json = False,
    out: Annotated[Path | None, Option(help="Where to write the answer, in any format that query can.")] = None,
) -> None:
    """Make a small sample archive, and answer a query on it."""
    from storyreel.workflows.demo import QUERY, make_films

    make_films(folder / "videos")
    with Archive(archive or folder / "demo.storyreel") as opened:
        printing.report(run_index(opened, [folder / "videos"]), to_notices=True)
        output = Output(json=json, out=out or folder / "answer.html")
        deliver_and_export(opened, opened.query(text or QUERY), printing.answer, output)
