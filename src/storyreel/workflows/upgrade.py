"""Brings the tracks up to the models that the settings want.

Spaces change first, from what is stored, and each in one commit. Then the videos are read for what only they can give.
"""

import time
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from itertools import islice

from storyreel.core.errors import UsageError
from storyreel.core.paths import PathLike
from storyreel.core.records import FileReport, Floats, Keyframe, Passage, Progress, Segment, Space, UpgradeReport
from storyreel.indexer.describing import (
    derived_vectors,
    describe_afresh,
    encode_passages,
    material_of,
    settle_stale_videos,
)
from storyreel.indexer.discovery import discover
from storyreel.indexer.orders import Orders
from storyreel.indexer.run import OnProgress
from storyreel.models.loading import Models
from storyreel.models.roles import Role
from storyreel.store import staging
from storyreel.store.folder import save_settings
from storyreel.store.reader import Reader
from storyreel.store.shelves import StoredSpace
from storyreel.store.sources import source_of
from storyreel.store.videos import number_of
from storyreel.store.writer import Writer
from storyreel.summarizer.weights import set_aside_paper_form
from storyreel.tracks import TRACKS, roles_of
from storyreel.tracks.track import PASSAGES, Parts
from storyreel.workflows.index import changing, cluster_fault, run
from storyreel.workflows.plans import Plan
from storyreel.workflows.relink import Relinking
from storyreel.workflows.upkeep import update_derived
from storyreel.workflows.workspace import Workspace

COMMIT_SECONDS = 2.0


class Upgrade:
    def __init__(
        self, workspace: Workspace, orders: Orders, videos: Sequence[PathLike] | None, progress: OnProgress | None
    ) -> None:
        self._workspace, self._orders, self._names = workspace, orders, videos
        self._progress, self._notices = progress or (lambda _: None), list[str]()
        self._has_read = False

    def dry_run(self) -> UpgradeReport:
        with self._workspace.reading() as reader:
            steps = self._plan(reader).steps(
                self._workspace.settings.workers, lambda due: not source_of(reader, due.video_id).offline
            )
        return UpgradeReport([], [], steps=steps)

    def run(self) -> UpgradeReport:
        workspace = self._workspace
        with workspace.reading() as reader:
            self._plan(reader)  # A mistyped video must not cost a migration.
        with changing(workspace):
            settle_stale_videos(workspace.folder, workspace.models())
            steps = self.dry_run().steps
            wanted = {role: workspace.models().wanted_space(role) for role in roles_of(self._orders.tracks)}
            workspace.models().fetch_reranker()
            # They have proved usable, and from here on a plain `upgrade` goes on with them.
            save_settings(workspace.path, workspace.chosen_models(role.setting for role in wanted))
            for role, space in wanted.items():
                self._upgrade_space(role, space)
            files = self._read_videos()
            self._describe_again()
        return UpgradeReport(files, self._notices, cluster_fault(workspace), steps)

    def _plan(self, reader: Reader) -> Plan:
        videos = None if self._names is None else {number_of(reader, name) for name in self._names}
        return Plan(
            reader, self._workspace.models_for(reader), self._orders.tracks, videos, self._orders.renew == "all"
        )

    def _upgrade_space(self, role: Role, wanted: Space) -> None:
        folder, models = self._workspace.folder, self._workspace.models()
        active = models.spaces[role.name]
        if wanted.compares_with(active):
            staging.abandon(folder, role.name)
            if wanted != active:
                staging.redescribe(folder, wanted, {active.model: wanted.model})
        else:
            staged = staging.begin(folder, wanted)
            self._stage(role, staged, models.in_spaces({**models.spaces, role.name: wanted}).for_indexing())
            self._switch(role, staged)
        staging.delete_retired(folder)

    def _stage(self, role: Role, staged: StoredSpace, models: Models) -> None:
        workspace = self._workspace
        with workspace.reading() as reader:
            videos = self._plan(reader).unstaged(role)
            if unknown := {shelf.track for shelf in staged.shelves if shelf.track} - TRACKS.keys():
                raise UsageError(f"the track {min(unknown)} is in the same space, and this program does not know it")
        made: dict[int, dict[str, Floats]] = {}
        waiting, done, committed = iter(videos), 0, time.monotonic()
        try:
            with ThreadPoolExecutor(workspace.settings.workers) as pool:
                while some := list(islice(waiting, 2 * workspace.settings.workers)):
                    self._progress(Progress(done, len(videos), done, len(videos), f"New {role.name} vectors for"))
                    made.update(zip(some, pool.map(partial(self._vectors_of, role, models), some), strict=True))
                    done += len(some)
                    if time.monotonic() > committed + COMMIT_SECONDS:
                        staging.put_staged(workspace.folder, staged, made)
                        made, committed = {}, time.monotonic()
        finally:
            staging.put_staged(workspace.folder, staged, made)
        self._progress(Progress(done, len(videos), done, len(videos), f"New {role.name} vectors for"))

    def _vectors_of(self, role: Role, models: Models, video: int) -> dict[str, Floats]:
        with self._workspace.reading() as reader:
            parts = Parts(reader.parts(Keyframe, video), reader.parts(Passage, video), reader.parts(Segment, video))
            vectors = {
                track.shelf: track.vectors_from_stored(reader, video, models)
                for track in TRACKS.values()
                if track.role == role
            }
        if role.name == PASSAGES.role:
            vectors[PASSAGES.name] = encode_passages(parts.passages, models)
        return vectors | derived_vectors(parts, vectors)

    def _switch(self, role: Role, staged: StoredSpace) -> None:
        workspace = self._workspace
        with workspace.reading() as reader:
            left = len(reader.tracks.unstaged(staged.number))
        if left:
            self._notices.append(
                f"The archive goes over to {staged.space.model} when every video has its vectors. {left:,} have none "
                "yet: run `storyreel upgrade` with no --video."
            )
            return
        workspace.save_vector_indexes()
        cluster_fault(workspace)  # The new space is searched from the moment of the switch.
        with workspace.reading() as reader:
            models = workspace.models_for(reader.once_switched_to(staged))
        links = Relinking(workspace, staged).prepare()
        makers = {
            name: track.maker(models) + (f", from {track.stand_in}" if track.stand_in else "")
            for name, track in TRACKS.items()
            if track.role == role
        }
        if set_aside_paper_form(workspace.path):
            self._notices.append("The paper's form was trained on the old vectors. Run `storyreel train --form paper`.")
        staging.switch(workspace.folder, staged, makers, links)
        Writer(workspace.folder).delete_spare_link_rows()

    def _read_videos(self) -> list[FileReport]:
        workspace = self._workspace
        with workspace.reading() as reader:
            plan = self._plan(reader)
            # A track whose space has yet to change would be made in the old one.
            tracks = [track for track in plan.tracks if track.role not in plan.changing_roles]
            sources = [
                source_of(reader, video_id) for video_id in {due.video_id for each in tracks for due in plan.due(each)}
            ]
        offline = [
            FileReport(str(each.path), "offline", f"{each.offline}, so it keeps what it has")
            for each in sources
            if each.offline
        ]
        paths = sorted(str(each.path) for each in sources if not each.offline)
        orders = Orders(tracks, renew=self._orders.renew, ray=self._orders.ray)
        try:
            report = run(workspace, paths, discover(paths, skip=str(workspace.path)), None, orders, self._progress)
        finally:
            self._keep_recogniser()
        self._notices, self._has_read = self._notices + report.notices, bool(paths)
        return sorted([*report.files, *offline], key=lambda file: file.path)

    def _describe_again(self) -> None:
        workspace, writer, models = self._workspace, Writer(self._workspace.folder), self._workspace.models()
        with workspace.reading() as reader:
            videos = self._plan(reader).by_old_rules()
        for done, video in enumerate(videos):
            self._progress(Progress(done, len(videos), done, len(videos), "New words for"))
            with workspace.reading() as reader:
                video_id, material = reader.facts(video).id, material_of(reader, video)
            writer.commit_video(video_id, describe_afresh(workspace.folder, models, video, material), material.media)
        if videos or self._has_read:
            update_derived(workspace, refit=self._names is None)

    def _keep_recogniser(self) -> None:
        """Once a model that was named has made something, a plain `upgrade` must not undo that."""
        with self._workspace.reading() as reader:
            makers = {maker for counts in reader.tracks.tally().values() for maker in counts}
        chosen = self._workspace.chosen_models()
        save_settings(self._workspace.path, {setting: model for setting, model in chosen.items() if model in makers})
