"""Joins search, summary and links for one request, under one set of filters and one state of the archive."""

from dataclasses import asdict
from itertools import islice
from pathlib import Path

from storyreel.clock import format_time
from storyreel.encoders.models import Models
from storyreel.errors import UsageError
from storyreel.filters import Filters
from storyreel.linker.links import Anchor, find_links
from storyreel.paths import PathLike
from storyreel.records import Answer, Link, Moment, Span, Summary, match_notices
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

    def links(self, anchor: Anchor, limit: int) -> list[Link]:
        spans = find_links(self._reader, anchor, self._videos, limit) if limit else []
        return [Link(**asdict(self._moment(span)), reason="; ".join(span.why)) for span in spans]

    def links_at(self, video: PathLike, at: float, limit: int) -> list[Link]:
        file = find_file(self._reader, video)
        number = self._reader.number(file.video_id or "")
        if number is None:
            raise UsageError(f"{file.path} has no links, because it could not be indexed: {file.cause}")
        duration = self._reader.value("SELECT duration FROM videos WHERE number = ?", number)
        if not 0 <= at <= duration + END_SLACK_SECONDS:
            raise UsageError(f"{file.path} runs from 0 to {format_time(duration)}, and {at:g} s is outside that")
        return self.links(Anchor(number, min(at, duration), min(at, duration)), limit)

    def answer(self, search: Search, limit: int, length: int, links: int) -> Answer:
        moments, (summary, spans) = self.moments(search, limit), self.summary(search, length)
        onward = [self.links(Anchor(span.video, span.start, span.end), links) for span in spans]
        return Answer(search.query.text, moments, summary, onward, match_notices(moments))

    def _moment(self, span: Span) -> Moment:
        return moment_of(self._reader, span, self._filters)
