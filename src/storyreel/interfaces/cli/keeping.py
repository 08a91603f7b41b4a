"""The commands that build an archive and keep it in order."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Exit, Option

from storyreel.archive import Archive
from storyreel.core.errors import UsageError
from storyreel.core.records import Form, IndexReport, Progress
from storyreel.interfaces.cli import printing
from storyreel.interfaces.cli.output import Json, deliver
from storyreel.interfaces.cli.progress import progress_bar

Screen = Annotated[bool, Option(help="Read the text in the picture.")]
Speech = Annotated[bool, Option(help="Recognise speech where there are no subtitles.")]
Ray = Annotated[str | None, Option(metavar="ADDRESS", help="Analyse on this Ray cluster: HOST:PORT or auto.")]


@contextmanager
def showing_progress(first: str) -> Iterator[Callable[[Progress], None]]:
    with progress_bar(first) as update:
        yield lambda now: update(
            f"{now.stage} {now.done_files:,} of {now.total_files:,} files", now.done_bytes, now.total_bytes
        )


def run_index(archive: Archive, paths: list[Path], **options: Any) -> IndexReport:
    with showing_progress("Scanning") as progress:
        return archive.index(paths, progress=progress, **options)


def index(
    archive: Archive,
    paths: Annotated[list[Path] | None, Argument(help="Videos, or folders of them.", show_default=False)] = None,
    speech: Speech = True,
    screen: Screen = True,
    catalog: Annotated[
        Path | None, Option(help="Metadata for the videos, as CSV, JSON Lines or a spreadsheet.")
    ] = None,
    retry: Annotated[
        bool, Option("--retry", help="Read failed and partial files again; with no paths, only those.")
    ] = False,
    restore: Annotated[bool, Option("--restore", help="Bring back the removed videos in these folders.")] = False,
    ray: Ray = None,
    json: Json = False,
) -> None:
    """Add videos to the archive, or bring it up to date."""
    report = run_index(
        archive, paths or [], speech=speech, screen=screen, catalog=catalog, retry=retry, restore=restore, ray=ray
    )
    deliver(report, printing.report, json)
    raise Exit(0 if report.ok else 1)


def status(archive: Archive, json: Json = False) -> None:
    """List every file with its state and the cause, and say what runs where."""
    deliver(archive.status(), lambda files: printing.status(files, archive.overview()), json)


def upgrade(
    archive: Archive,
    track: Annotated[list[str] | None, Option(metavar="NAME", help="Only this track. Repeat for more.")] = None,
    video: Annotated[list[str] | None, Option(help="Only this video. Repeat for more.")] = None,
    dry_run: Annotated[bool, Option("--dry-run", help="Say what is due, and roughly how long it takes.")] = False,
    redo: Annotated[bool, Option("--redo", help="Read the videos again, even for tracks that are up to date.")] = False,
    ray: Ray = None,
    json: Json = False,
) -> None:
    """Bring the archive up to the models that the settings name, or else to today's defaults."""
    with showing_progress("Planning") as progress:
        report = archive.upgrade(video, track, dry_run=dry_run, redo=redo, ray=ray, progress=progress)
    deliver(report, lambda result: printing.upgrade(result, is_plan=dry_run), json)
    raise Exit(0 if report.ok else 1)


def correct(
    archive: Archive,
    video: Annotated[str, Argument(help="A video's path, file name or id.", show_default=False)],
    file: Annotated[Path | None, Argument(help="The transcript, in any subtitle format.", show_default=False)] = None,
    undo: Annotated[bool, Option("--undo", help="Take the correction back.")] = False,
    json: Json = False,
) -> None:
    """Replace a video's transcript. The archive keeps it, so the video may be read-only or offline."""
    if undo == (file is not None):
        raise UsageError("give either a subtitle file or --undo")
    deliver(archive.correct(video, file), printing.corrected, json)


def remove(
    archive: Archive,
    videos: Annotated[list[str], Argument(help="Paths of videos or folders, or ids.")],
    json: Json = False,
) -> None:
    """Take videos out of the archive, and keep them out. The files themselves are not touched."""
    deliver(archive.remove(videos), printing.removed, json)


def check(
    archive: Archive,
    repair: Annotated[bool, Option("--repair", help="Rebuild what is derived.")] = False,
    json: Json = False,
) -> None:
    """Look for disagreements between the archive and its indexes."""
    problems = archive.check(repair=repair)
    deliver(problems, printing.problems, json)
    raise Exit(0 if all(problem.repaired for problem in problems) else 1)


def migrate(
    archive: Archive,
    to: Annotated[str, Argument(help='A cluster\'s URL, or "sqlite".')],
    vectors: Annotated[
        bool | None, Option(help="Search the vectors there too, in place of FAISS. By default that stays as it is.")
    ] = None,
) -> None:
    """Move metadata and keyword search to Elasticsearch or OpenSearch, or back. Nothing is analysed again."""
    archive.migrate(to, vectors=vectors)
    printing.notice(f"Metadata and keywords are now in {archive.overview().store}", "dim")


def train(
    archive: Archive,
    queries: Annotated[
        list[str] | None, Argument(help="Queries to learn on. By default the archive suggests its own.")
    ] = None,
    form: Annotated[Form, Option(help="Which form of the pointer network.")] = "default",
    steps: Annotated[int, Option(help="How long to train.")] = 300,
    seed: Annotated[int, Option(help="For the random choices.")] = 0,
    json: Json = False,
) -> None:
    """Adapt summaries to this archive. It needs no labels, and goes on where it stopped if interrupted."""
    with progress_bar("Gathering candidates") as update:
        report = archive.train(
            queries or (),
            form=form,
            steps=steps,
            seed=seed,
            progress=lambda step, reward: update(f"Reward {reward:.3f}", step, steps),
        )
    deliver(report, printing.training, json)
