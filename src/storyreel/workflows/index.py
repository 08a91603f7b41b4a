"""Brings the archive up to date with files and folders."""

from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from dataclasses import dataclass, replace
from pathlib import Path

from storyreel.core.errors import ClusterError, InputError, UsageError
from storyreel.core.records import IndexReport, Progress
from storyreel.indexer.discovery import Scan, discover
from storyreel.indexer.orders import Orders
from storyreel.indexer.run import OnProgress, Run
from storyreel.linker.fitting import REFIT_GROWTH
from storyreel.linker.learning import start_fitter, stop_fitter
from storyreel.store.folder import check_can_create, is_archive
from storyreel.workflows.plans import notices_of_other_models
from storyreel.workflows.upkeep import needs_refit, update_derived
from storyreel.workflows.workspace import Workspace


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
    upkeep = RunUpkeep(workspace, shares_with_speech=any(track.made_from == "sound" for track in orders.tracks))
    report = Run(workspace.folder, workspace.models(), workspace.settings, upkeep, orders, on_progress).index(
        roots, scan, catalog
    )
    upkeep(is_last=True)
    return report


@dataclass(frozen=True)
class RunUpkeep:
    """A refit of the links takes over a gigabyte and the recognisers two, so they take turns."""

    workspace: Workspace
    shares_with_speech: bool

    def is_heavy(self) -> bool:
        return self.shares_with_speech and needs_refit(self.workspace)

    def __call__(self, *, is_last: bool = False) -> None:
        if is_heavy := self.is_heavy():
            self.workspace.models().unload_speech()
        update_derived(self.workspace)
        if is_heavy and not is_last:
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
