"""Replaces a video's transcript with one that a person made, or takes that back. The video itself is not needed."""

import logging
from dataclasses import replace
from pathlib import Path

from storyreel.core.errors import InputError, UsageError
from storyreel.core.paths import PathLike
from storyreel.core.records import Line, Material, Media, Sidecars
from storyreel.core.words import printable
from storyreel.indexer.describing import describe_afresh, material_of
from storyreel.indexer.sidecar_names import Sidecar
from storyreel.indexer.sidecars import SidecarReader
from storyreel.indexer.subtitle_formats import read_cues
from storyreel.store.videos import number_of
from storyreel.store.writer import Writer
from storyreel.tracks.speech import SpeechTrack
from storyreel.workflows.index import require_cluster_to_follow
from storyreel.workflows.upkeep import update_derived
from storyreel.workflows.workspace import Workspace

log = logging.getLogger(__name__)


def correct(workspace: Workspace, video: PathLike, subtitles: Path | None) -> None:
    with workspace.reading() as reader:  # A mistake must not cost a migration, so it is found before the lock is taken.
        number = number_of(reader, video)
        video_id, media = reader.facts(number).id, reader.media(number)
        if subtitles is None and reader.tracks.correction(video_id) is None:
            raise UsageError(f"{video} has no correction to take back")
    correction = None if subtitles is None else read_correction(subtitles, media)

    with workspace.writing() as folder:
        with workspace.reading() as reader:
            number = number_of(reader, video_id)
            material = replace(material_of(reader, number), correction=correction)
        description = describe_afresh(folder, workspace.models(), number, material)
        Writer(folder).commit_correction(video_id, correction, description, material.media)
        update_derived(workspace)
    if is_unheard(material):
        log.warning("%s has no transcript until `storyreel index` recognises its speech", printable(str(video)))
    require_cluster_to_follow(workspace)


def read_correction(path: Path, media: Media) -> tuple[Line, ...]:
    """As a sidecar is read, but what would be passed over there is an error here."""
    reader = SidecarReader((Sidecar(str(path), label=""),), Sidecars())
    if lines := reader.sidecars_for(media).lines:
        for notice in reader.notices:
            log.warning("%s", printable(notice))
        return lines
    if not reader.notices:  # A scan says nothing of a file that is not subtitles at all. Reading it gives the cause.
        read_cues(path)
    raise InputError("; ".join(reader.notices) or f"{path}: there are no words in it")


def is_unheard(material: Material) -> bool:
    heard = material.observed.get(SpeechTrack.name)
    return SpeechTrack().is_needed(material) and not (heard and heard.made_by)
