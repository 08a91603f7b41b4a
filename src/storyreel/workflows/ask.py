"""One request's view of the archive: one committed state, under one set of filters."""

import copy
import os
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from itertools import islice
from typing import TYPE_CHECKING, Any

import numpy as np

from storyreel.core.clock import format_time
from storyreel.core.declarations import checked
from storyreel.core.errors import UsageError
from storyreel.core.filters import FilterOptions, Filters, listed
from storyreel.core.options import LinkOptions, Place, ScopeOptions, Still, Time
from storyreel.core.paths import PathLike
from storyreel.core.records import Anchor, Integers, Link, Moment, Segment, SegmentLinks, Span
from storyreel.core.settings import Settings
from storyreel.core.threads import one_blas_thread
from storyreel.core.words import printable
from storyreel.models.devices import faiss_has_gpu, may_use_gpu
from storyreel.models.loading import Models
from storyreel.models.roles import PICTURES
from storyreel.search.extents import clip_around
from storyreel.search.query import build_query
from storyreel.search.ranking import Search
from storyreel.search.unwanted import Unwanted
from storyreel.store.reader import Reader
from storyreel.store.videos import number_of
from storyreel.tracks import tracks_named
from storyreel.tracks.evidence import Query
from storyreel.workflows.moments import moment_of
from storyreel.workflows.workspace import Workspace

if TYPE_CHECKING:
    from storyreel.linker.links import Approach
    from storyreel.linker.targets import Target

# Players round a video's length up, and users copy what players show.
END_SLACK_SECONDS = 1.0
ANCHORS_AT_ONCE = 256
FOLDERS_NAMED = 5


class Answerer:
    """`videos` holds the numbers of those in scope, and is None if all are."""

    def __init__(self, reader: Reader, models: Models, filters: Filters, scope: ScopeOptions) -> None:
        self.reader, self.models, self._filters = reader, models, filters
        self._tracks, without = tracks_named(listed("tracks", scope.get("tracks"))), scope.get("without") or ""
        self._unwanted = Unwanted(reader, models, build_query(without, None, models)) if without.strip() else None
        self.videos: Integers | None = None if filters == Filters() else reader.text_index.passing(filters)
        if (named := listed("videos", scope.get("videos"))) is not None:
            self.videos = self.among([number_of(reader, video) for video in named]).videos

    def videos_in_scope(self) -> Integers:
        live = np.array(self.reader.live_videos(), np.int64)
        return live if self.videos is None else live[np.isin(live, self.videos)]

    def has_in_scope(self, video: PathLike) -> bool:
        return self.videos is None or number_of(self.reader, video) in self.videos

    def filter_notices(self) -> list[str]:
        """They name only what was asked for, since whoever asks may have no right to know of the rest."""
        bare = [each[0] for each in self._filters.folders or () if not any(map(self.reader.files.any_under, each))]
        notices = [f"The archive has no video in the folder {printable(path)}." for path in bare[:FOLDERS_NAMED]]
        is_empty = self.videos is not None and not len(self.videos)
        return notices or (["No video passes the filters."] if is_empty else [])

    def among(self, videos: Sequence[int]) -> Answerer:
        """The same view, of those of these videos that are in scope."""
        narrowed, named = copy.copy(self), np.unique(np.array(videos, np.int64))
        narrowed.videos = named if self.videos is None else np.intersect1d(named, self.videos)
        return narrowed

    def search(self, text: str, image: Still | None = None) -> Search:
        return self.search_for(build_query(text, image, self.models))

    def search_for(self, query: Query) -> Search:
        return Search(self.reader, self.models, query, self.videos, self._tracks, self._unwanted)

    def vectors_for(self, text: str, image: Still | None) -> dict[str, list[float]]:
        """By shelf. A still takes the text's place among the pictures."""
        query = build_query(text, image, self.models)
        by_role = query.vectors if query.still is None else {**query.vectors, PICTURES.name: query.still}
        shelves = (shelf for shelf in self.reader.shelves.values() if shelf.is_searched and shelf.role in by_role)
        return {shelf.name: by_role[shelf.role].tolist() for shelf in shelves}

    def moments(self, search: Search, limit: int, offset: int = 0) -> list[Moment]:
        return [self.moment(span) for span in islice(search.moments(), offset, offset + limit)]

    def moment(self, span: Span) -> Moment:
        return moment_of(self.reader, span, self._filters)

    def anchor(self, video: PathLike, at: Time) -> Anchor:
        number, (start, end) = number_of(self.reader, video), at if isinstance(at, tuple | list) else (at, at)
        duration = self.reader.duration(number)
        if not 0 <= start <= end <= duration + END_SLACK_SECONDS:
            asked = f"{start:g} s" if start == end else f"{start:g} to {end:g} s"
            raise UsageError(f"{video} runs from 0 to {format_time(duration)}, and {asked} is not within that")
        last = max(duration - 1e-3, 0)
        return Anchor(number, min(start, last), min(end, duration if start < end else last))

    def span_at(self, place: Place, why: tuple[str, ...] = ()) -> Span:
        """A whole video, a range, or the shot or sentence around a time."""
        if isinstance(place, Moment):
            anchor = self.anchor(place.video_id, (place.start, place.end))
            return Span(anchor.video, anchor.start, anchor.end, place.time, place.score, why, place.weak)
        if isinstance(place, str | os.PathLike):
            video = self.anchor(place, 0).video
            return Span(video, 0, self.reader.duration(video), 0, 1, why)
        anchor = self.anchor(*place)
        time = (anchor.start + anchor.end) / 2
        ends = (anchor.start, anchor.end) if anchor.start < anchor.end else clip_around(self.reader, anchor.video, time)
        return Span(anchor.video, *ends, time, 1, why)

    def links(self, anchors: list[Anchor], limit: int, approach: Approach) -> list[list[Link]]:
        from storyreel.linker.links import Linker

        found = Linker(self.reader, self.videos, approach).links(anchors, limit)
        return [list(map(self._link, each)) for each in found]

    def links_from(self, spans: list[Span], limit: int, approach: Approach) -> list[list[Link]]:
        """For an answer, which has no place for poor ones."""
        from storyreel.linker.links import Linker

        if not spans or not limit:
            return [[] for _ in spans]
        anchors = [Anchor(span.video, span.start, span.end) for span in spans]
        return [list(map(self._link, each)) for each in Linker(self.reader, self.videos, approach).page(anchors, limit)]

    def all_links(self, limit: int, approach: Approach) -> Iterator[SegmentLinks]:
        videos = self.videos_in_scope().tolist()
        anchors = (
            Anchor(video, each.start, each.end) for video in videos for each in self.reader.parts(Segment, video)
        )
        while batch := list(islice(anchors, ANCHORS_AT_ONCE)):
            for anchor, links in zip(batch, self.links(batch, limit, approach), strict=True):
                own = self.moment(Span(anchor.video, anchor.start, anchor.end, anchor.start, 1, ()))
                yield SegmentLinks(own.path, own.video_id, own.start, own.end, links)

    def _link(self, target: Target) -> Link:
        moment = self.moment(target.span)
        fields = {name: getattr(moment, name) for name in Moment.__slots__}
        return Link(**fields, kind=target.kind, reason="; ".join(moment.why))


@contextmanager
def answering(workspace: Workspace, options: Any, known: Any = FilterOptions) -> Iterator[Answerer]:
    filters = Filters.parse(checked(known, options))
    with workspace.searching() as reader, one_blas_thread:
        yield Answerer(reader, workspace.models_for(reader), filters, options)


@contextmanager
def looking_up(workspace: Workspace) -> Iterator[Answerer]:
    """For what needs no search, and so no cluster."""
    with workspace.reading() as reader:
        yield Answerer(reader, workspace.models_for(reader), Filters(), {})


def approach_for(settings: Settings, options: LinkOptions) -> Approach:
    from storyreel.linker.learning import paper_inputs_of
    from storyreel.linker.links import Approach

    diversity = options.get("diversity")
    return Approach(
        options.get("method", "default"),
        options.get("direction", "picture-speech"),
        settings.diversity if diversity is None else diversity,
        paper_inputs_of(settings),
        same_video=bool(options.get("same_video")),
    )


def warm_up(workspace: Workspace) -> None:
    from storyreel.summarizer.traced import current_pointer

    # Copying vectors to the GPU would cost a single question far more than it saves.
    workspace.folder.searches_on_gpu = may_use_gpu(workspace.settings) and faiss_has_gpu()
    with workspace.reading() as reader:
        models, languages = workspace.models_for(reader), reader.languages()
    pictures = models.pictures
    pictures.promptly.encode([np.zeros((pictures.side, pictures.side, 3), np.uint8)])
    if models.reranks and any(languages):
        models.reranker.scores("a", ["b"])
    _ = pictures.slates, models.formalities, current_pointer(workspace.path, "default", workspace.settings.cache_dir)
