"""Looks through the archive by its filters alone."""

from dataclasses import replace

from storyreel.core.records import Facets, Moment, Span
from storyreel.workflows.ask import Answerer

# Past the titles, and before the story is given away.
POSTER_SHARE = 1 / 3


def browse(answerer: Answerer, limit: int, offset: int) -> list[Moment]:
    page = answerer.reader.facet_counts.newest_first(passing(answerer), limit, offset)
    return [whole_video(answerer, video) for video in page]


def whole_video(answerer: Answerer, video: int) -> Moment:
    duration = answerer.reader.duration(video)
    time = POSTER_SHARE * duration
    return replace(
        answerer.moment(Span(video, time, time, time, 1, ())), start=0.0, end=duration, words="", on_screen=""
    )


def facets(answerer: Answerer, containing: str, limit: int) -> Facets:
    return answerer.reader.facet_counts.of(passing(answerer), containing, limit)


def passing(answerer: Answerer) -> list[int]:
    return (answerer.reader.live_numbers() if answerer.videos is None else answerer.videos).tolist()
