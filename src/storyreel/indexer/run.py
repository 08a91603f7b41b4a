"""One indexing run: compares the folders with the archive, and does only what the difference calls for."""

import os
import threading
import time
from collections.abc import Callable
from concurrent.futures import FIRST_COMPLETED, Future, ThreadPoolExecutor, wait
from dataclasses import dataclass, replace
from itertools import islice
from pathlib import Path
from typing import TYPE_CHECKING

from storyreel.core.paths import is_within
from storyreel.core.records import FileReport, IndexReport, Metadata, Progress
from storyreel.core.settings import Settings
from storyreel.core.words import printable
from storyreel.indexer.discovery import Found, Scan, is_by_present_rules, is_in_system_folder
from storyreel.indexer.op_atom import join_sound_files
from storyreel.indexer.orders import Orders
from storyreel.models.loading import Models
from storyreel.store.file_queries import FileState
from storyreel.store.folder import ArchiveFolder
from storyreel.store.reader import reading
from storyreel.store.writer import Writer

if TYPE_CHECKING:
    from storyreel.indexer.analysis import AnyAnalyser
    from storyreel.indexer.ingest import Outcome

OnProgress = Callable[[Progress], None]
# In a long run, what is derived is brought up to date this often, so that queries meanwhile stay quick.
UPKEEP_SECONDS = 300
LOOK_FOR_ROOM_SECONDS = 1
NAMED_PATHS = 10


@dataclass(frozen=True)
class Run:
    folder: ArchiveFolder
    models: Models
    settings: Settings
    begin_upkeep: Callable[[], None]
    orders: Orders
    on_progress: OnProgress | None = None

    def index(self, roots: list[str], scan: Scan, catalog: Path | None) -> IndexReport:
        with reading(self.folder) as reader:
            states, sound_files = reader.files.states(roots), join_sound_files(scan, reader)
            removals = reader.removals.by_path()
            skipped = reader.tracks.skipped(track.name for track in self.orders.tracks)
        asked_for = set(scan.files if self.orders.restore else roots)
        misplaced = not_videos(roots, scan, states, sound_files)
        entries, notices = self._apply_catalog(catalog, scan, misplaced) if catalog else ({}, [])
        notices += map(printable, scan.notices)
        if misplaced:
            Writer(self.folder).forget_files(misplaced)
            states = {path: state for path, state in states.items() if path not in misplaced}
            notices.append(dropped_notice(misplaced))
        reports, work = self._account_for_missing(roots, scan, states), {}
        for path, found in scan.files.items():
            state, removal = states.get(path), removals.get(path)
            if removal and removal.stamp == found.stamp and not state and path not in asked_for:
                reports[path] = removal.report
            elif state and self._is_current(state, found, skipped):
                reports[path] = FileReport(
                    path, state.status, state.cause, "updated" if path in entries else "unchanged"
                )
            else:
                work[path] = found
        for path, outcome in sorted(self._ingest(work, entries, asked_for).items()) if work else ():
            is_updated = outcome.report.action == "unchanged" and path in entries
            reports[path] = replace(outcome.report, action="updated") if is_updated else outcome.report
            notices += outcome.notices
        with reading(self.folder) as reader:
            # A file that has moved is reported at its new place only.
            gone = [path for path in states.keys() - scan.files.keys() if not reader.files.has(path)] if work else []
            any_stale = reader.stale_videos() or reader.has_thumbnails_to_delete()
        if any_stale:
            from storyreel.indexer.describing import settle_stale_videos

            settle_stale_videos(self.folder, self.models)
        for path in gone:
            reports.pop(path, None)
        return IndexReport([reports[path] for path in sorted(reports)], notices)

    def _is_current(self, state: FileState, found: Found, skipped: set[int]) -> bool:
        if state.stamp != found.stamp or state.status == "offline" or (self.orders.retry and state.status != "done"):
            return False
        has_work = self.orders.renew != "skipped" or (state.video in skipped and state.status != "failed")
        return state.sidecar_stamp == found.sidecar_stamp and not has_work

    def _apply_catalog(self, catalog: Path, scan: Scan, misplaced: set[str]) -> tuple[dict[str, Metadata], list[str]]:
        """Saves the entries of known files. Returns those that are new or changed, and notices."""
        from storyreel.indexer.catalog import match_rows, read_catalog

        rows = read_catalog(catalog)
        with reading(self.folder) as reader:
            known = reader.files.states().keys() - misplaced
            # A file that has just moved is still known at its old path, which must not make its row ambiguous.
            names = {os.path.basename(path) for path in scan.files.keys() - known}
            left = {path for path in known if os.path.basename(path) in names and not os.path.lexists(path)}
            entries, notices = match_rows(catalog, rows, (known - left) | scan.files.keys())
            files = {path: reader.files.at(path) for path in entries}
        changed = {path: entry for path, entry in entries.items() if not (file := files[path]) or file.catalog != entry}
        if updates := [replace(file, catalog=changed[path]) for path in changed if (file := files[path])]:
            Writer(self.folder).put_files(updates, redescribe=True)
        return changed, notices

    def _account_for_missing(self, roots: list[str], scan: Scan, states: dict[str, FileState]) -> dict[str, FileReport]:
        """Known files that were not found go offline. Nothing is deleted but the record of a failure."""
        reports = {path: FileReport(path, "failed", cause) for path, cause in scan.faults.items()}
        causes, failures = {}, []
        with reading(self.folder) as reader:
            for path in states.keys() - scan.files.keys():
                fault = next((each for each in scan.faults if is_within(path, each)), None)
                if fault is None and os.path.exists(path):
                    continue  # It was indexed by name, and a scan passes over it.
                if states[path].status == "failed" and not getattr(reader.files.at(path), "video_id", None):
                    failures.append(path)
                    continue
                causes[path] = scan.faults[fault] if fault else "it is no longer at this path"
                if fault in roots and not os.path.exists(fault):  # An unmounted drive is not a mistyped name.
                    reports.pop(fault, None)
        writer = Writer(self.folder)
        if failures:
            writer.forget_files(failures)
        if news := {
            path: cause
            for path, cause in causes.items()
            if (states[path].status, states[path].cause) != ("offline", cause)
        }:
            writer.mark_offline(news)
        return reports | {path: FileReport(path, "offline", cause) for path, cause in causes.items()}

    def _ingest(self, work: dict[str, Found], entries: dict[str, Metadata], asked_for: set[str]) -> dict[str, Outcome]:
        from storyreel.indexer.ingest import Ingester

        models = self.models.for_indexing()
        analyser = self._analyser(models)
        ingester = Ingester(self.folder, models, analyser, self.orders)
        meter = Meter({path: found.size for path, found in work.items()}, self.on_progress)

        def ingest(path: str) -> tuple[str, Outcome]:
            def on_share(share: float) -> None:
                meter.advance(path, share)

            outcome = ingester.ingest(path, work[path], entries.get(path), on_share, is_asked_for=path in asked_for)
            meter.advance(path, 1, finished=True)
            return path, outcome

        outcomes: dict[str, Outcome] = {}
        running: set[Future[tuple[str, Outcome]]] = set()
        waiting, upkeep_due = iter(work), time.monotonic() + UPKEEP_SECONDS
        pool = ThreadPoolExecutor(len(work))  # It starts a thread only when none is idle.
        try:
            while True:
                room = max(analyser.files_at_once - len(running), 0)
                running |= {pool.submit(ingest, path) for path in islice(waiting, room)}
                if not running:
                    break
                finished, running = wait(running, LOOK_FOR_ROOM_SECONDS, FIRST_COMPLETED)
                outcomes.update(future.result() for future in finished)
                if time.monotonic() > upkeep_due:
                    self.begin_upkeep()
                    upkeep_due = time.monotonic() + UPKEEP_SECONDS
        finally:
            analyser.stop()
            pool.shutdown()
            analyser.close()
        return outcomes

    def _analyser(self, models: Models) -> AnyAnalyser:
        if self.orders.ray:
            from storyreel.indexer.on_ray import RayAnalyser

            return RayAnalyser(self.orders.ray, models, self.settings)
        from storyreel.indexer.analysis import Analyser

        return Analyser(models, self.settings)


def not_videos(roots: list[str], scan: Scan, states: dict[str, FileState], sound_files: set[str]) -> set[str]:
    """Known paths that are no videos of their own: a picture's sound files, and what earlier rules let a scan find.

    What the present rules indexed in a system folder was asked for by name, and stays.
    """
    return {
        path
        for path in states.keys() - scan.files.keys()
        if path in sound_files
        or (not is_by_present_rules(states[path].sidecar_stamp) and is_in_system_folder(path, roots))
    }


def dropped_notice(paths: set[str]) -> str:
    named = ", ".join(sorted(paths)[:NAMED_PATHS]) + (", …" if len(paths) > NAMED_PATHS else "")
    cause = "in a recycle bin or a snapshot, or the sound of another file"
    return printable(f"{len(paths):,} dropped from the archive, as {cause}: {named}")


class Meter:
    """Adds up how far each file is."""

    def __init__(self, sizes: dict[str, int], report: OnProgress | None) -> None:
        self._sizes, self._report = sizes, report or (lambda _: None)
        self._shares: dict[str, float] = {}
        self._progress = Progress(0, sum(sizes.values()), 0, len(sizes))
        self._lock = threading.Lock()
        self._report(self._progress)

    def advance(self, path: str, share: float, *, finished: bool = False) -> None:
        with self._lock:
            gain = max(share - self._shares.get(path, 0), 0)
            self._shares[path] = self._shares.get(path, 0) + gain
            before = self._progress
            self._progress = replace(
                before, done_bytes=before.done_bytes + gain * self._sizes[path], done_files=before.done_files + finished
            )
            self._report(self._progress)
