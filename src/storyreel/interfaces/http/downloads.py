"""The routes that give out a video's details and files."""

import shutil
import tempfile
import weakref
from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path
from typing import Annotated, Any, Literal

import regex
from fastapi import APIRouter, Request, Response
from fastapi import Path as InPath
from fastapi.responses import FileResponse
from starlette.types import Receive, Scope, Send

from storyreel.archive import Archive
from storyreel.core import limits
from storyreel.core.errors import StoryreelError, UsageError
from storyreel.core.options import ExportOptions
from storyreel.core.records import Cut, Moment
from storyreel.interfaces.fields import VIDEO_ID, moments_at
from storyreel.interfaces.http.answers import Playback, VideoOut, playback_of, video_out
from storyreel.interfaces.http.media_types import media_type
from storyreel.interfaces.http.questions import TheArchive
from storyreel.interfaces.http.queues import STOPPED, Abandoned, TheQueues
from storyreel.interfaces.http.rendering import Rendered, render_in_child
from storyreel.interfaces.requests import ExportRequest

VideoId = Annotated[str, InPath(pattern=VIDEO_ID)]
HIGHEST_NUMBER = 2**24
Number = Annotated[int, InPath(ge=0, le=HIGHEST_NUMBER)]
FILE_NAME_CHARACTERS = 60
# An id comes from content, so what it names does not change.
KEEP = {"cache-control": "private, max-age=3600"}
BINARY: dict[str, Any] = {"response_class": Response, "responses": {200: {"content": {"*/*": {}}}}}

router = APIRouter(tags=["videos and exports"])


class TemporaryDownload(FileResponse):
    """Its folder goes when it has been sent or the client has left, and at the latest when the process ends."""

    def __init__(self, title: str, suffix: str) -> None:
        folder = Path(tempfile.mkdtemp(prefix="storyreel-"))
        self.discard = weakref.finalize(self, shutil.rmtree, folder, ignore_errors=True)
        words = regex.findall(r"\w+", title)  # Unlike re, it counts vowel marks as \w.
        name = " ".join(words)[:FILE_NAME_CHARACTERS] or "storyreel"
        super().__init__(folder / f"export.{suffix}", filename=f"{name}.{suffix}")

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        try:
            await super().__call__(scope, receive, send)
        finally:
            self.discard()


def download(title: str, suffix: str, write: Callable[[Path, Abandoned], None], abandoned: Abandoned) -> Response:
    response = TemporaryDownload(title, suffix)
    try:
        write(Path(response.path), abandoned)
        if abandoned.is_set():
            raise StoryreelError(STOPPED)
    except BaseException:
        response.discard()
        raise
    return response


@router.get("/videos/{video_id}")
def video(archive: TheArchive, video_id: VideoId) -> VideoOut:
    """Metadata, shots and transcript, and how to play it."""
    return video_out(archive.video(video_id), archive.source(video_id))


@router.get("/videos/{video_id}/playback")
def playback(archive: TheArchive, video_id: VideoId) -> Playback:
    """Only how to play it."""
    return playback_of(video_id, archive.source(video_id))


@router.get("/videos/{video_id}/thumbnails/{keyframe}", **BINARY)
def thumbnail(archive: TheArchive, video_id: VideoId, keyframe: Number) -> Response:
    return Response(archive.thumbnail(video_id, keyframe).read_bytes(), media_type="image/jpeg", headers=KEEP)


@router.head("/videos/{video_id}/media", include_in_schema=False)
@router.get("/videos/{video_id}/media", **BINARY)
def media(archive: TheArchive, video_id: VideoId) -> Response:
    """The file itself, whole or by range."""
    source = archive.source(video_id)
    kind = media_type(video_id, source) or "application/octet-stream"
    return FileResponse(source.path, media_type=kind, headers=KEEP)


@router.get("/videos/{video_id}/preview/{piece}", **BINARY)
async def preview(
    request: Request, archive: TheArchive, queues: TheQueues, video_id: VideoId, piece: Number
) -> Response:
    """A few seconds of any video, as browsers can play it through Media Source Extensions."""
    previews = request.app.state.previews
    data = await queues.previews.run(request, lambda _: previews.piece(video_id, archive.source(video_id), piece))
    return Response(data, media_type="video/mp4", headers=KEEP)


@router.get("/videos/{video_id}/transcript/{format}", **BINARY)
def transcript(archive: TheArchive, video_id: VideoId, format: Literal["srt", "vtt"]) -> Response:
    found = archive.video(video_id)
    title = found.metadata.title or found.path.stem
    return download(title, format, lambda file, _: archive.export(found, file), Abandoned())


@router.post("/export", **BINARY)
async def export(request: Request, archive: TheArchive, queues: TheQueues, asked: ExportRequest) -> Response:
    """The moments or a bin as a reel, a timeline, a storyboard, a contact sheet, a list or clips."""
    # Looked up first, so that a request that cannot be met does not wait behind a render to hear it.
    title, moments = await queues.exports.run(request, lambda _: wanted(archive, asked))
    if asked.format not in ("mp4", "zip"):
        write = partial(write_export, archive, moments, asked.options(archive) | {"title": title})
        return await queues.exports.run(request, partial(download, title, asked.format, write))
    cuts = await queues.exports.run(request, lambda _: cuts_to_render(archive, moments, asked.options(archive)))
    with request.app.state.tickets.watching(asked.ticket) as watcher:
        write = partial(render_in_child, title, cuts, watcher)
        return await queues.renders.run(request, partial(download, title, asked.format, write))


@router.get("/export/{ticket}")
async def export_progress(request: Request, ticket: str) -> Rendered:
    """How far the reel or the clips that were asked for with this `ticket` have come."""
    return request.app.state.tickets.progress(ticket)


def wanted(archive: Archive, asked: ExportRequest) -> tuple[str, Sequence[Moment]]:
    """The title and the moments."""
    if asked.bin is not None and asked.moments:
        raise UsageError("give moments or a bin, not both")
    bin = None if asked.bin is None else archive.bins[asked.bin]
    moments: Sequence[Moment] = bin.clips if bin else moments_at(archive, asked.moments)
    if not moments:
        raise UsageError("there are no moments to export")
    return asked.options(archive)["title"] or (bin.name if bin else ""), moments


def write_export(archive: Archive, moments: Sequence[Moment], options: ExportOptions, file: Path, _: Abandoned) -> None:
    archive.export(moments, file, **options)


def cuts_to_render(archive: Archive, moments: Sequence[Moment], options: ExportOptions) -> list[Cut]:
    handles = options["handles"]
    if sum(each.end - each.start + 2 * handles for each in moments) > limits.REQUEST_RENDER_SECONDS:
        raise UsageError(f"over HTTP, at most {limits.REQUEST_RENDER_SECONDS:,} s of video are rendered at once")
    cuts = archive.cuts(moments, handles=handles, credit=options["credit"])
    for cut in cuts:
        cut.require_online()
    return cuts
