"""The commands under `storyreel bin`."""

from collections.abc import Callable
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from storyreel.archive import Archive
from storyreel.core.clock import parse_range
from storyreel.core.errors import UsageError
from storyreel.core.options import CutOptions, FillOptions, Place
from storyreel.interfaces.cli import printing
from storyreel.interfaces.cli.flags import parse_places
from storyreel.interfaces.cli.output import Json, Output, deliver, deliver_and_export

Name = Annotated[str, Argument(help="The bin's name.", show_default=False)]
Clip = Annotated[int, Argument(help="The clip's position, as `bin show` numbers it.", show_default=False)]
Before = Annotated[int | None, Option(help="Put it before the clip at this position, and not at the end.")]


def list_bins(archive: Archive, json: Json = False) -> None:
    """List the bins, the one that was changed last first."""
    deliver(list(archive.bins), printing.bins, json)


def show(archive: Archive, name: Name, json: Json = False) -> None:
    """Print a bin's clips, and its address in the page."""
    deliver(found := archive.bins[name], printing.bin_contents, json)
    printing.notice(archive.bins.url(found), "dim")


def create(archive: Archive, name: Name, json: Json = False) -> None:
    """Make an empty bin."""
    deliver(archive.bins.create(name), printing.bin_contents, json)


def add(
    archive: Archive,
    name: Name,
    moments: Annotated[list[str], Argument(help="Each is VIDEO@START-END, VIDEO@TIME for the shot there, or a VIDEO.")],
    words: Annotated[str, Option(help="Only where these words are spoken: nearest to TIME, if they recur.")] = "",
    note: Annotated[str, Option(help="A note, which exports make a marker.")] = "",
    before: Before = None,
    json: Json = False,
) -> None:
    """Add moments to a bin, which is made if it is new."""
    places = [quoted(archive, place, words) if words else place for place in parse_places(moments)]
    deliver(archive.bins.add(name, places, note=note, before=before), printing.bin_contents, json)


def quoted(archive: Archive, place: Place, words: str) -> Place:
    where = archive.moment(*place) if isinstance(place, tuple) else archive.moment(str(place), 0)
    return archive.quote(where.video_id, words, near=where.start)


def move(archive: Archive, name: Name, clip: Clip, before: Before = None, json: Json = False) -> None:
    """Move a clip to another place in its bin."""
    deliver(archive.bins.move(name, clip, before=before), printing.bin_contents, json)


def trim(
    archive: Archive,
    name: Name,
    clip: Clip,
    times: Annotated[str, Argument(help="Its new start and end in its video, such as 1:12-1:20.")],
    json: Json = False,
) -> None:
    """Give a clip another start and end."""
    deliver(archive.bins.trim(name, clip, *parse_range(times)), printing.bin_contents, json)


def annotate(archive: Archive, name: Name, clip: Clip, note: str, json: Json = False) -> None:
    """Give a clip a note. An empty one takes it away."""
    deliver(archive.bins.annotate(name, clip, note), printing.bin_contents, json)


def remove(archive: Archive, name: Name, clip: Clip, json: Json = False) -> None:
    """Take a clip out of its bin."""
    deliver(archive.bins.remove(name, clip), printing.bin_contents, json)


def fill(
    archive: Archive,
    options: FillOptions,
    name: Name,
    text: Annotated[str, Argument(help="The subject. Without one, the bin's own videos are summarised.")] = "",
    json: Json = False,
) -> None:
    """Fill in the rest around a bin's clips. The length or duration is that of the whole bin."""
    deliver(archive.bins.fill(name, text, **options), printing.bin_contents, json)


def undo(archive: Archive, name: Name, json: Json = False) -> None:
    """Take back the last change to a bin."""
    deliver(archive.bins.undo(name), printing.bin_contents, json)


def redo(archive: Archive, name: Name, json: Json = False) -> None:
    """Make again the change that was last taken back."""
    deliver(archive.bins.redo(name), printing.bin_contents, json)


def export(
    archive: Archive,
    cutting: CutOptions,
    name: Name,
    out: Annotated[Path, Option(metavar="PATH", help="A file in any format that `storyreel export` can write.")],
) -> None:
    """Write a bin as a reel, a timeline, a list or clips, with its notes as markers."""
    deliver_and_export(archive, archive.bins[name], printing.gaps, Output(out=out, cutting=cutting))


def rename(archive: Archive, name: Name, new_name: str, json: Json = False) -> None:
    """Give a bin another name."""
    deliver(archive.bins.rename(name, new_name), printing.bin_contents, json)


def delete(
    archive: Archive, name: Name, force: Annotated[bool, Option("--force", help="Even if it has clips.")] = False
) -> None:
    """Delete a bin. That cannot be undone."""
    if (found := archive.bins[name]).clips and not force:
        raise UsageError(f"the bin {found.name!r} is not empty; give --force to delete it for good")
    archive.bins.delete(found, revision=found.revision)


COMMANDS: dict[str, Callable[..., None]] = {"list": list_bins} | {
    each.__name__: each
    for each in (show, create, add, move, trim, annotate, remove, fill, undo, redo, export, rename, delete)
}
