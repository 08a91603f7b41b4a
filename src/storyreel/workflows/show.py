"""Tells what the archive holds."""

from dataclasses import replace

from storyreel.core.paths import PathLike
from storyreel.core.records import FileReport, Overview, Video
from storyreel.indexer.describing import material_of
from storyreel.linker.model import label_segments
from storyreel.models.devices import describe_devices
from storyreel.store.reader import Reader
from storyreel.store.videos import find_file, video_of
from storyreel.tracks import TRACKS
from storyreel.tracks.screen import ScreenTrack
from storyreel.workflows.plans import Plan
from storyreel.workflows.workspace import Workspace


def show_video(workspace: Workspace, video: PathLike) -> Video:
    with workspace.reading() as reader:
        found = video_of(reader, find_file(reader, video))
        if (number := reader.number(found.id)) is None:
            return found
        material, models = material_of(reader, number), workspace.models_for(reader)
        made_by = {name: maker for name, track in TRACKS.items() if (maker := track.credit(material, models))}
        steps = Plan(reader, models, list(TRACKS.values()), {number}).steps(workspace.settings.workers)
        segments, shown = label_segments(reader, number), list(material.lines_of(ScreenTrack.name))
        return replace(found, segments=segments, made_by=made_by, upgrade=steps, screen_text=shown)


def file_reports(workspace: Workspace) -> list[FileReport]:
    with workspace.reading() as reader:
        files = {path: removal.report for path, removal in reader.removals.by_path().items()}
        files |= {path: FileReport(path, state.status, state.cause) for path, state in reader.files.states().items()}
    return [files[path] for path in sorted(files)]


def overview(workspace: Workspace) -> Overview:
    store = workspace.cluster.describe() if workspace.cluster else "SQLite"
    with workspace.reading() as reader:
        totals = reader.cached("overview", reader.generation, lambda _: totals_of(workspace, reader))
    return replace(totals, store=store, devices=describe_devices(workspace.settings))


def totals_of(workspace: Workspace, reader: Reader) -> Overview:
    models, videos = workspace.models_for(reader), len(reader.live_numbers())
    made_by = reader.tracks.tally()
    for name, track in TRACKS.items():
        if track.made_from == "records" and videos:
            made_by[name] = {track.maker(models): videos}
    return Overview(
        files=reader.files.count_by_status(),
        videos=videos,
        seconds=reader.live_seconds(),
        keyframes=reader.count_vectors("keyframes"),
        fields=reader.facets.names(),
        store="",
        devices={},
        made_by=made_by,
        upgrade=Plan(reader, models, list(TRACKS.values())).steps(workspace.settings.workers),
    )
