"""Brings the archive up to date with files and folders."""

from collections.abc import Iterator
from concurrent.futures import Future, ThreadPoolExecutor, wait
from contextlib import contextmanager, nullcontext
from dataclasses import replace
from pathlib import Path
from typing import Self

from storyreel.core.errors import ClusterError, InputError, UsageError
from storyreel.core.records import IndexReport, Progress
from storyreel.indexer.discovery import Scan, discover
from storyreel.indexer.orders import Orders
from storyreel.indexer.run import OnProgress, Run
from storyreel.linker.fitting import REFIT_GROWTH
from storyreel.linker.learning import start_fitter, stop_fitter
from storyreel.store.folder import check_can_create, is_archive
from storyreel.workflows.plans import notices_of_other_models
from storyreel.workflows.relink import Relinking
from storyreel.workflows.upkeep import update_derived
from storyreel.workflows.workspace import Workspace

# A refit adds its memory to the recognisers'. For less than about eight hours of new video it waits for the run's end.
REFIT_BESIDE_SPEECH_SEGMENTS = 1000


def index(
    workspace: Workspace, roots: list[str], catalog: Path | None, orders: Orders, progress: OnProgress | None
) -> IndexReport:
    if not roots and not catalog and not orders.retry:
        raise UsageError("give the files or folders to index")
    if orders.retry and not roots:
        with workspace.reading() as reader:
            roots = sorted(
                path for path, state in reader.files.states().items() if state.status in ("failed", "partial")
            )
    scan = discover(roots, skip=str(workspace.path))
    if roots and not is_archive(workspace.path):
        check_can_create(workspace.path)
        if not scan.files:
            causes = [f"{path}: {cause}" for path, cause in scan.faults.items()]
            raise InputError("; ".join(causes) or f"there are no videos in {', '.join(roots)}")
        workspace.create()
    with changing(workspace):
        report = run(workspace, roots, scan, catalog, orders, progress)
    notices = report.notices + notices_of_other_models(workspace)
    return replace(report, notices=notices, cluster_fault=cluster_fault(workspace))


def run(
    workspace: Workspace,
    roots: list[str],
    scan: Scan,
    catalog: Path | None,
    orders: Orders,
    progress: OnProgress | None,
) -> IndexReport:
    def on_progress(state: Progress) -> None:
        is_refit_likely = not state.done_bytes and state.total_files > (REFIT_GROWTH - 1) * known_videos
        if is_refit_likely and not upkeep.shares_with_speech:
            start_fitter()
        if progress:
            progress(state)

    with workspace.reading() as reader:
        known_videos = len(reader.live_numbers())
    with RunUpkeep(workspace, shares_with_speech=any(track.made_from == "sound" for track in orders.tracks)) as upkeep:
        indexing = Run(workspace.folder, workspace.models(), workspace.settings, upkeep.begin, orders, on_progress)
        report = indexing.index(roots, scan, catalog)
        upkeep.finish()
    return report


class RunUpkeep:
    """During a run it works in a thread of its own, so that the files go on meanwhile."""

    def __init__(self, workspace: Workspace, *, shares_with_speech: bool) -> None:
        self._workspace, self.shares_with_speech = workspace, shares_with_speech
        self._links, self._thread = Relinking(workspace), ThreadPoolExecutor(1)
        self._begun: Future[None] | None = None

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        """Nothing may write once the run has let go of the lock."""
        self._links.stopped.set()
        while self._begun and not self._begun.done():
            stop_fitter()
            wait([self._begun], timeout=0.1)
        self._thread.shutdown()

    def begin(self) -> None:
        if not self._begun or self._begun.done():
            self._wait()
            self._begun = self._thread.submit(self._meanwhile)

    def finish(self) -> None:
        self._wait()
        if self.shares_with_speech and self._links.is_due():
            self._workspace.models().unload_speech()
        update_derived(self._workspace)

    def _wait(self) -> None:
        if self._begun:
            self._begun.result()

    def _meanwhile(self) -> None:
        self._workspace.save_vector_indexes()
        self._links.update(REFIT_BESIDE_SPEECH_SEGMENTS if self.shares_with_speech else 0)
        if self.shares_with_speech:
            stop_fitter()


@contextmanager
def changing(workspace: Workspace) -> Iterator[None]:
    """For long work. A cluster follows it meanwhile."""
    cluster = workspace.cluster
    with workspace.writing(), cluster.following() if cluster else nullcontext():
        yield


def require_cluster_to_follow(workspace: Workspace) -> None:
    """For a change that has no report in which to give the fault."""
    if fault := cluster_fault(workspace):
        raise ClusterError(fault)


def cluster_fault(workspace: Workspace) -> str:
    return workspace.cluster.try_catching_up() if workspace.cluster else ""
