"""Where a command's result goes: to the terminal, as text or JSON, and to an export."""

from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Annotated, Any

from typer import Option

from storyreel.archive import Archive
from storyreel.core.clock import format_time
from storyreel.core.options import CutOptions
from storyreel.export.json_text import as_json
from storyreel.interfaces.cli import printing

Json = Annotated[bool, Option("--json", help="Print the result as JSON, and nothing else.")]
Out = Annotated[
    Path | None,
    Option(
        help="Also write .mp4, .otio, .edl, .xml, .fcpxml, .html, .jpg, .md, .csv, .json or a folder.",
        metavar="PATH",
        rich_help_panel="Export",
    ),
]
ToBin = Annotated[
    str | None, Option("--bin", help="Also add the moments to this bin.", metavar="NAME", rich_help_panel="Export")
]


@dataclass(frozen=True)
class Output:
    """How a command's moments are wanted."""

    json: Json = False
    out: Out = None
    bin: ToBin = None
    cutting: CutOptions = field(default_factory=lambda: CutOptions())


def deliver[Result](result: Result, show: Callable[[Result], None], json: bool) -> None:
    if json:
        print(as_json(result))
    else:
        show(result)


def deliver_and_export(
    archive: Archive, result: Any, show: Callable[[Any], None], output: Output, title: str = ""
) -> None:
    if output.out:
        export(archive, result, output.out, title, output.cutting)
    deliver(result, show, output.json)
    if output.out:
        printing.notice(f"Wrote {output.out}")
    if output.bin is not None:
        filled = archive.bins.add(output.bin, result)
        printing.notice(" ".join([*filled.notices, f"{filled.name} now has {printing.contents_of(filled)}."]))


def export(archive: Archive, result: Any, out: Path, title: str, cutting: CutOptions) -> None:
    from storyreel.interfaces.cli.progress import progress_bar

    def show(done: float, total: float) -> None:
        update(f"Rendering {format_time(total)}", done, total)

    with progress_bar("Writing") as update:
        archive.export(result, out, title=title, progress=show, **cutting)
