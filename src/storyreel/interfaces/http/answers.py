"""What the HTTP service returns: the Python API's results, with URLs in place of local files."""

from collections.abc import Iterable
from typing import Any

from pydantic import BaseModel, Field

from storyreel.core.records import (
    BinClip,
    Guide,
    LabelledSegment,
    Line,
    Link,
    LinkKind,
    Metadata,
    Moment,
    Shot,
    Source,
    Status,
    Summary,
    Video,
)
from storyreel.core.words import printable
from storyreel.interfaces.http.media_types import media_type
from storyreel.media.previews import PIECE_SECONDS
from storyreel.search.query import spellings_of_terms

GLIMPSE_SECONDS = 10.0


class Error(BaseModel):
    error: str = Field(description="The cause, in words.")


class Health(BaseModel):
    status: str


class MomentOut(BaseModel):
    video_id: str
    path: str
    title: str
    start: float
    end: float
    time: float
    score: float
    weak: bool
    words: str
    on_screen: str
    language: str
    date: str
    rights: str
    why: list[str]
    adds: str = Field(description="In a summary, what it brings that the moments before it have not.")
    matched: list[str] = Field(description="The query's words, as they are spelt in `title`, `words` and `on_screen`.")
    thumbnail_url: str | None
    media_url: str


class LinkOut(MomentOut):
    kind: LinkKind
    reason: str


class ClipOut(MomentOut):
    id: str
    note: str
    gap: str = Field(description="Why it cannot be played just now, if it cannot.")


class Moments(BaseModel):
    moments: list[MomentOut]
    notices: list[str]


class Links(BaseModel):
    links: list[LinkOut]


class SummaryOut(Moments):
    query: str
    guides: list[Guide]


class AnswerOut(Moments):
    query: str
    summary: SummaryOut
    links: list[list[LinkOut]] = Field(description="`links[i]` leads on from `summary.moments[i]`.")


class Glimpse(BaseModel):
    start: float
    thumbnail_url: str


class Playback(BaseModel):
    offline: str = Field(description="Why the file cannot be played just now, if it cannot.")
    duration: float
    media_url: str
    plays_in_browsers: bool
    preview_url: str = Field(description="Add a piece's number to get that piece as fragmented MP4.")
    preview_seconds: float = Field(description="The length of each piece.")


class VideoOut(Playback):
    id: str
    path: str
    title: str
    status: Status
    cause: str
    width: int
    height: int
    frame_rate: str
    timecode: str
    metadata: Metadata
    shots: list[Shot]
    strip: list[Glimpse] = Field(description="A thumbnail for each shot, and several for a long take.")
    transcript: list[Line]
    screen_text: list[Line]
    segments: list[LabelledSegment]


def video_url(video_id: str) -> str:
    return f"/api/videos/{video_id}"


def moment_out(moment: Moment, query: str = "") -> MomentOut:
    plain = {name: getattr(moment, name) for name in moment.__dataclass_fields__ if name != "thumbnail"}
    url = video_url(moment.video_id)
    plain |= {
        "path": printable(str(moment.path)) if moment.path.name else "",
        "matched": spellings_of_terms(query, f"{moment.title} {moment.words} {moment.on_screen}") if query else [],
        "thumbnail_url": f"{url}/thumbnails/{moment.thumbnail.stem}" if moment.thumbnail else None,
        "media_url": f"{url}/media",
    }
    return {Link: LinkOut, BinClip: ClipOut}.get(type(moment), MomentOut)(**plain)


def moments_out(moments: Iterable[Moment], query: str = "") -> list[Any]:
    return [moment_out(moment, query) for moment in moments]


def summary_out(summary: Summary) -> SummaryOut:
    moments = moments_out(summary.moments, summary.query)
    return SummaryOut(query=summary.query, moments=moments, notices=summary.notices, guides=summary.guides)


def playback_of(video_id: str, source: Source) -> Playback:
    return Playback(
        offline=source.offline,
        duration=source.media.duration,
        media_url=f"{video_url(video_id)}/media",
        plays_in_browsers=not source.offline and bool(media_type(video_id, source)),
        preview_url=f"{video_url(video_id)}/preview/",
        preview_seconds=float(PIECE_SECONDS),
    )


def video_out(video: Video, source: Source) -> VideoOut:
    url = video_url(video.id)
    strip, last = [], None
    for number, keyframe in enumerate(video.keyframes):
        if not last or keyframe.shot != last.shot or keyframe.start - last.start >= GLIMPSE_SECONDS:
            strip.append(Glimpse(start=keyframe.start, thumbnail_url=f"{url}/thumbnails/{number}"))
            last = keyframe
    made: dict[str, Any] = {
        "path": printable(str(source.path)),
        "title": video.metadata.title or printable(source.path.name),
        "strip": strip,
        **playback_of(video.id, source).model_dump(),
    }
    return VideoOut(**{name: made[name] if name in made else getattr(video, name) for name in VideoOut.model_fields})
