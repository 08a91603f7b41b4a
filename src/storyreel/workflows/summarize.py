"""Joins what a summary needs: candidates from search, an editor's choices, guide images, and the chooser."""

import os
from dataclasses import replace
from itertools import chain
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from storyreel.core import limits
from storyreel.core.errors import UsageError
from storyreel.core.options import Place, SummaryOptions
from storyreel.core.records import Candidates, Floats, Guide, Span, Summary
from storyreel.core.settings import Settings
from storyreel.search.candidates import Edits, all_clips, candidates_from, matching_clips, pool_size
from storyreel.search.ranking import Search
from storyreel.summarizer.summary import Brief, choose_summary, frames_of, seconds_in, without_repeats
from storyreel.tracks.picture_search import PictureSearch
from storyreel.workflows.ask import Answerer

if TYPE_CHECKING:
    from storyreel.summarizer.pool import Frames

# A guide that fits the query worse than this is about something else.
LEAST_GUIDE_STRENGTH = -1.0


class Summariser:
    def __init__(self, answerer: Answerer, settings: Settings, options: SummaryOptions) -> None:
        self._answerer, self._settings, self._options = answerer, settings, options
        self._brief = Brief(options.get("length"), options.get("duration"), options.get("method") or "default")
        self._reader, self._models = answerer.reader, answerer.models

    def summary(self, search: Search | None) -> tuple[Summary, list[Span]]:
        """With no `search`, of all the videos in scope."""
        images, guides, notices = self._guides(search)
        if search:
            search.steer(images)
        brief = self._brief
        while True:
            candidates = self._candidates(search, brief.most_moments)
            spans = choose_summary(candidates, images, brief, self._reader.folder.path, self._settings.cache_dir)
            # How many clips fill a duration is only known once their lengths are.
            most = max(brief.most_moments, candidates.pinned)
            may_grow = not self._brief.length and most < min(len(candidates.spans), limits.SUMMARY_MOMENTS)
            if brief.is_filled_by(spans) or not may_grow:
                break
            brief = replace(brief, length=min(2 * most, limits.SUMMARY_MOMENTS))
        notices += self._why_short(spans, candidates, has_query=search is not None)
        moments = [self._answerer.moment(span) for span in spans]
        return Summary(search.query.text if search else "", moments, notices, guides), spans

    def example(self, search: Search) -> Frames:
        """What the pointer network would be shown, for training."""
        search.steer(images := self._guides(search)[0])
        candidates = self._candidates(search, self._brief.most_moments)
        return frames_of(candidates, without_repeats(candidates, self._brief.most_moments), images)

    def _why_short(self, spans: list[Span], candidates: Candidates, *, has_query: bool) -> list[str]:
        brief = self._brief
        if not candidates.spans:
            return ["Nothing matches well enough to summarise." if has_query else "There is nothing to summarise."]
        if not spans:
            return [f"No matching moment is as short as {brief.duration:g} s."]
        if not brief.duration and len(spans) < brief.most_moments:
            count = "is only one distinct moment" if len(spans) == 1 else f"are only {len(spans)} distinct moments"
            return [f"There {count} to choose from, so the summary is shorter than {brief.most_moments}."]
        if brief.is_filled_by(spans) or len(spans) == brief.length:
            return []
        is_full = len(spans) >= limits.SUMMARY_MOMENTS
        cause = f"a summary holds at most {len(spans)} moments" if is_full else "no other distinct moment fits"
        return [f"The summary lasts {seconds_in(spans):.0f} s of the {brief.duration:g} asked for, because {cause}."]

    def _candidates(self, search: Search | None, length: int) -> Candidates:
        pins = [self._pin(place) for place in self._options.get("pin") or ()]
        edits = Edits(
            list(dict.fromkeys(pins)), [self._exclusion(place) for place in self._options.get("exclude") or ()]
        )
        models = self._models
        if search:
            clips, meaning, most = matching_clips(search, length, edits), search.query.meaning, pool_size(length)
        else:
            clips, meaning, most = all_clips(self._reader, self._answerer.videos_in_scope(), length, edits), None, None
        return candidates_from(
            self._reader, clips, edits, meaning, models.pictures.slates, models.pictures.background, most
        )

    def _exclusion(self, place: Place) -> Span:
        """A time rules out whatever covers it, and no more."""
        if isinstance(place, tuple | list):
            anchor = self._answerer.anchor(*place)
            return Span(anchor.video, anchor.start, anchor.end, anchor.start, 1, ())
        return self._answerer.span_at(place)

    def _pin(self, place: Place) -> Span:
        if isinstance(place, str | os.PathLike):
            raise UsageError(f"a pin needs a time as well as a video: {place}")
        span = self._answerer.span_at(place, ("pinned",))
        if self._answerer.videos is not None and span.video not in self._answerer.videos:
            raise UsageError(f"a pinned moment is in {self._answerer.moment(span).path}, which the filters rule out")
        return span

    def _guides(self, search: Search | None) -> tuple[Floats, list[Guide], list[str]]:
        """The vectors and credits of the images that are on topic, and notices."""
        own, web = self._options.get("images"), self._options.get("web_images")
        web = bool((self._settings.web_images if web is None else web) and search and search.query.text)
        vectors, guides, notices = (
            np.zeros((0, self._reader.width("keyframes")), np.float32),
            list[Guide](),
            list[str](),
        )
        if not own and not web:
            return vectors, guides, notices
        from storyreel.media.images import square
        from storyreel.summarizer.guides.own import own_pictures
        from storyreel.summarizer.guides.web import web_pictures

        fetched, notices = web_pictures(search.query.text, self._settings) if web and search else ([], [])
        pixels = []
        for image, guide in chain(own_pictures(Path(own), notices) if own else (), fetched):
            pixels.append(square(image, self._models.pictures.side))
            guides.append(guide)
        vectors = np.vstack(
            [vectors, *(self._models.pictures.encode(pixels[at : at + 4]) for at in range(0, len(pixels), 4))]
        )
        by_text = (
            each
            for each in (search.finders if search else ())
            if isinstance(each, PictureSearch) and each.background is not None
        )
        if judge := next(by_text, None):
            fits = judge.strengths(vectors) >= LEAST_GUIDE_STRENGTH
            if not fits.all():
                notices.append(
                    f"{(~fits).sum()} of {len(fits)} guide images do not seem to show the query, and were left out."
                )
            vectors, guides = vectors[fits], [guide for guide, fit in zip(guides, fits, strict=True) if fit]
        return vectors, guides, notices
