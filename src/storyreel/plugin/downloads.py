"""The routes that give out a video's details and files."""

import re
import shutil
import tempfile
import threading
import zipfile
from collections.abc import Callable
from pathlib import Path
from typing import Annotated, Any, Literal

from fastapi import APIRouter, Request, Response
from fastapi import Path as InPath
from fastapi.responses import FileResponse
from starlette.types import Receive, Scope, Send

from storyreel import limits
from storyreel.errors import UsageError
from storyreel.media.previews import browser_type
from storyreel.plugin.answers import VideoOut, video_out
from storyreel.plugin.questions import TheArchive, moments_at
from storyreel.plugin.requests import VIDEO_ID, ExportRequest

VideoId = Annotated[str, InPath(pattern=VIDEO_ID)]
Number = Annotated[int, InPath(ge=0, le=2**24)]
# An id comes from content, so what it names does not change.
KEEP = {"cache-control": "private, max-age=3600"}
BINARY: dict[str, Any] = {"response_class": Response, "responses": {200: {"content": {"*/*": {}}}}}

router = APIRouter(tags=["videos and exports"])
_rendering = threading.Semaphore(1)


class TemporaryDownload(FileResponse):
    """Its folder goes when it has been sent, or the client has left."""

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        try:
            await super().__call__(scope, receive, send)
        finally:
            shutil.rmtree(Path(self.path).parent, ignore_errors=True)


def download(title: str, suffix: str, write: Callable[[Path], None]) -> Response:
    file = Path(tempfile.mkdtemp(prefix="storyreel-")) / f"export.{suffix}"
    try:
        write(file)
    except BaseException:
        shutil.rmtree(file.parent)
        raise
    name = " ".join(re.findall(r"\w+", title))[:60] or "storyreel"
    return TemporaryDownload(file, filename=f"{name}.{suffix}")


@router.get("/videos/{video_id}")
def video(archive: TheArchive, video_id: VideoId) -> VideoOut:
    """Metadata, shots and transcript, and how to play it."""
    return video_out(archive.video(video_id), archive.source(video_id))


@router.get("/videos/{video_id}/thumbnails/{keyframe}", **BINARY)
def thumbnail(archive: TheArchive, video_id: VideoId, keyframe: Number) -> Response:
    return Response(archive.thumbnail(video_id, keyframe).read_bytes(), media_type="image/jpeg", headers=KEEP)


@router.head("/videos/{video_id}/media", include_in_schema=False)
@router.get("/videos/{video_id}/media", **BINARY)
def media(archive: TheArchive, video_id: VideoId) -> Response:
    """The file itself, whole or by range."""
    source = archive.source(video_id)
    return FileResponse(source.path, media_type=browser_type(source) or "application/octet-stream", headers=KEEP)


@router.get("/videos/{video_id}/preview/{piece}", **BINARY)
def preview(request: Request, archive: TheArchive, video_id: VideoId, piece: Number) -> Response:
    """A few seconds of any video, as browsers can play it through Media Source Extensions."""
    data = request.app.state.previews.piece(video_id, archive.source(video_id), piece)
    return Response(data, media_type="video/mp4", headers=KEEP)


@router.get("/videos/{video_id}/transcript/{format}", **BINARY)
def transcript(archive: TheArchive, video_id: VideoId, format: Literal["srt", "vtt"]) -> Response:
    found = archive.video(video_id)
    return download(found.metadata.title or found.path.stem, format, lambda file: archive.export(found, file))


@router.post("/export", **BINARY)
def export(archive: TheArchive, asked: ExportRequest) -> Response:
    """The moments as a reel, a timeline, a storyboard, a contact sheet, a list or clips."""
    if not (moments := moments_at(archive, asked.moments)):
        raise UsageError("there are no moments to export")

    def write(file: Path) -> None:
        archive.export(moments, file, title=asked.title, handles=asked.handles, remap=asked.remap)

    def render(file: Path) -> None:
        if sum(each.end - each.start + 2 * asked.handles for each in moments) > limits.REQUEST_RENDER_SECONDS:
            raise UsageError(f"over HTTP, at most {limits.REQUEST_RENDER_SECONDS:,} s of video are rendered at once")
        with _rendering:
            write(file if asked.format == "mp4" else file.with_suffix(""))
        if asked.format == "zip":
            with zipfile.ZipFile(file, "w") as bundle:
                for clip in sorted(file.with_suffix("").iterdir()):
                    bundle.write(clip, clip.name)

    return download(asked.title, asked.format, render if asked.format in ("mp4", "zip") else write)
