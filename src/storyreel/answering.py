"""Joins search, summary and links for one request, under one set of filters and one state of the archive."""

from collections.abc import Iterator
from itertools import islice
from pathlib import Path

from storyreel.clock import format_time
from storyreel.encoders.models import Models
from storyreel.errors import UsageError
from storyreel.filters import Filters
from storyreel.linker.anchors import Anchor
from storyreel.linker.fitting import live_videos
from storyreel.linker.links import Linker, LinkOptions
from storyreel.paths import PathLike
from storyreel.records import Answer, Link, LinkKind, Moment, Segment, SegmentLinks, Span, Summary, match_notices
from storyreel.search.candidates import gather_candidates
from storyreel.search.query import build_query
from storyreel.search.ranking import Search
from storyreel.store.moments import moment_of
from storyreel.store.reader import Reader
from storyreel.store.scope import passing_videos
from storyreel.store.videos import find_file
from storyreel.summarizer.summary import choose_summary

# Players round a video's length up, and users copy what players show.
END_SLACK_SECONDS = 1.0
ANCHORS_AT_ONCE = 256


class Answerer:
    def __init__(self, reader: Reader, models: Models, filters: Filters) -> None:
        self._reader, self._models, self._filters = reader, models, filters
        self._videos = passing_videos(reader.connection, filters)

    def search(self, text: str, image: PathLike | None = None) -> Search:
        query = build_query(text, None if image is None else Path(image), self._models)
        return Search(self._reader, query, self._models.background if query.text else None, self._videos)

    def moments(self, search: Search, limit: int, offset: int = 0) -> list[Moment]:
        return [self._moment(span) for span in islice(search.moments(), offset, offset + limit)]

    def summary(self, search: Search, length: int) -> tuple[Summary, list[Span]]:
        spans = choose_summary(gather_candidates(search, length), length)
        notices = []
        if not spans:
            notices.append("Nothing matches well enough to summarise.")
        elif len(spans) < length:
            count = "one distinct moment matches" if len(spans) == 1 else f"{len(spans)} distinct moments match"
            notices.append(f"Only {count}, so the summary is shorter than {length}.")
        return Summary(search.query.text, [self._moment(span) for span in spans], notices), spans

    def links(self, anchors: list[Anchor], limit: int, options: LinkOptions) -> list[list[Link]]:
        if not anchors or not limit:
            return [[] for _ in anchors]
        found = Linker(self._reader, self._videos, options).links(anchors, limit)
        return [[self._link(kind, span) for kind, span in links] for links in found]

    def anchor(self, video: PathLike, at: float | tuple[float, float]) -> Anchor:
        file, (start, end) = find_file(self._reader, video), at if isinstance(at, tuple | list) else (at, at)
        number = self._reader.number(file.video_id or "")
        if number is None:
            raise UsageError(f"{file.path} has no links, because it could not be indexed: {file.cause}")
        duration = self._reader.value("SELECT duration FROM videos WHERE number = ?", number)
        if not 0 <= start <= end <= duration + END_SLACK_SECONDS:
            asked = f"{start:g} s" if start == end else f"{start:g} to {end:g} s"
            raise UsageError(f"{file.path} runs from 0 to {format_time(duration)}, and {asked} is not within that")
        return Anchor(number, min(start, duration), min(end, duration))

    def all_links(self, limit: int, options: LinkOptions) -> Iterator[SegmentLinks]:
        videos = live_videos(self._reader) if self._videos is None else self._videos.tolist()
        anchors = (
            Anchor(video, each.start, each.end) for video in videos for each in self._reader.parts(Segment, video)
        )
        while batch := list(islice(anchors, ANCHORS_AT_ONCE)):
            for anchor, links in zip(batch, self.links(batch, limit, options), strict=True):
                own = self._moment(Span(anchor.video, anchor.start, anchor.end, anchor.start, 1, ()))
                yield SegmentLinks(own.path, own.video_id, own.start, own.end, links)

    def answer(self, search: Search, limit: int, length: int, links: int, options: LinkOptions) -> Answer:
        moments, (summary, spans) = self.moments(search, limit), self.summary(search, length)
        onward = self.links([Anchor(span.video, span.start, span.end) for span in spans], links, options)
        return Answer(search.query.text, moments, summary, onward, match_notices(moments))

    def _link(self, kind: LinkKind, span: Span) -> Link:
        moment = self._moment(span)
        return Link(**{name: getattr(moment, name) for name in Moment.__slots__}, kind=kind, reason="; ".join(span.why))

    def _moment(self, span: Span) -> Moment:
        return moment_of(self._reader, span, self._filters)
