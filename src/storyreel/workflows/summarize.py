"""Joins what a summary needs: candidates from search, an editor's choices, guide images, and the chooser."""

import os
from dataclasses import replace
from functools import partial

from storyreel.core.errors import UsageError
from storyreel.core.options import Place, SummaryOptions
from storyreel.core.records import Candidates, Span, Summary
from storyreel.core.settings import Settings
from storyreel.core.weaving import woven
from storyreel.linker.additions import additions
from storyreel.linker.subjects import segments_about, subjects_at
from storyreel.search.candidates import candidates_from, without_slates
from storyreel.search.clips import Edits, pool_size
from storyreel.search.matching_clips import matching_clips
from storyreel.search.ranking import Search
from storyreel.search.unasked_clips import unasked_clips
from storyreel.summarizer.frames import Frames, Guides
from storyreel.summarizer.notices import why_short
from storyreel.summarizer.summary import Brief, choose_summary, without_repeats
from storyreel.summarizer.weights import has_outdated_weights
from storyreel.workflows.ask import Answerer
from storyreel.workflows.guidance import guidance_for

GUIDED_SEGMENTS = 24
OUTDATED_WEIGHTS = (
    "This archive's trained weights are for the network of storyreel 0.1, so the shipped ones were used. "
    "Train again, or delete policies/default.safetensors."
)


class Summariser:
    def __init__(self, answerer: Answerer, settings: Settings, options: SummaryOptions) -> None:
        self._answerer, self._settings, self._options = answerer, settings, options
        self._brief = Brief(options.get("length"), options.get("duration"), options.get("method") or "default")
        self._reader, self._models = answerer.reader, answerer.models

    def summary(self, search: Search | None) -> tuple[Summary, list[Span]]:
        """With no `search`, of all the videos in scope."""
        guides, credits, notices = guidance_for(self._answerer, search, self._settings, self._options)
        candidates = self._candidates(search, guides)
        choice = choose_summary(candidates, guides, self._brief, self._reader.folder.path, self._settings.cache_dir)
        notices += why_short(self._brief, choice, candidates)
        if self._brief.method == "default" and has_outdated_weights(self._reader.folder.path, "default"):
            notices.append(OUTDATED_WEIGHTS)
        spans = self._in_the_order_asked_for(choice.spans)
        added = zip(spans, additions(self._reader, spans), strict=True)
        moments = [replace(self._answerer.moment(span), adds=adds) for span, adds in added]
        return Summary(search.query.text if search else "", moments, notices, credits), spans

    def example(self, search: Search) -> Frames:
        """What the pointer network would be shown, for training."""
        guides = guidance_for(self._answerer, search, self._settings, self._options).guides
        candidates = self._candidates(search, guides)
        return Frames.of(candidates, without_repeats(candidates, self._brief.most_moments), guides)

    def _candidates(self, search: Search | None, guides: Guides) -> Candidates:
        reader, answerer, length = self._reader, self._answerer, self._brief.most_moments
        pins = list(dict.fromkeys(self._pin(place) for place in self._options.get("pin") or ()))
        edits = Edits(pins, [self._exclusion(place) for place in self._options.get("exclude") or ()])
        if search:
            guided = segments_about(reader, guides.subjects, answerer.videos, GUIDED_SEGMENTS)
            clips, most = matching_clips(search, length, edits, guided), pool_size(length) + len(guided)
        else:
            clips, most = iter(unasked_clips(reader, self._models, answerer.videos_in_scope(), length, edits)), None
        footage = without_slates(reader, clips, self._models.pictures, most)
        return candidates_from(reader, footage, pins, search.query if search else None, partial(subjects_at, reader))

    def _in_the_order_asked_for(self, spans: list[Span]) -> list[Span]:
        """A clip may be cut a little otherwise than last time, and is still the one that it overlaps most."""

        def shared_seconds(one: Span, other: Span) -> float:
            return min(one.end, other.end) - max(one.start, other.start) if one.video == other.video else 0

        arranged: list[Span] = []
        for asked in map(self._answerer.span_at, self._options.get("order") or ()):
            free = [span for span in spans if span not in arranged and shared_seconds(asked, span) > 0]
            arranged += [max(free, key=partial(shared_seconds, asked))] if free else []
        return woven(arranged, spans)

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
