"""Turns the hits of every track into moments, best first."""

import math
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from itertools import islice

import numpy as np

from storyreel.core.records import Floats, Integers, Span
from storyreel.models.loading import Models
from storyreel.search.fusion import Fused, fuse_video, meet
from storyreel.search.phrases import find_phrases, may_hold
from storyreel.search.placing import ClipPlacer, Placer
from storyreel.search.texts import TextSearch
from storyreel.search.unwanted import Unwanted
from storyreel.store.reader import Reader
from storyreel.tracks import text_kinds
from storyreel.tracks.evidence import Evidence, Finder, Query, Signal, score_of
from storyreel.tracks.track import PASSAGES, Track

FIRST_DEPTH, DEEPER = 96, 4
# Only the head of a round is sure of its order, for better moments may lie just past its depth.
TRUSTED_SHARE = 4
NAMELESS_COST, NAMED_ELSEWHERE_SHARE = 1.0, 0.1
# Beside a clear match, one that is far weaker is less likely to be what was meant.
CLEAR, FAR_BEHIND = 3.0, 1.0
# An entry, the hit that decides where it lies, and its span.
type Placement = tuple[Fused, Evidence, Span]


class Search:
    """One query over these `tracks` of the `videos`, or of all. It leaves out the moments that match `unwanted`."""

    def __init__(
        self,
        reader: Reader,
        models: Models,
        query: Query,
        videos: Integers | None,
        tracks: Sequence[Track],
        unwanted: Unwanted | None = None,
    ) -> None:
        self.reader, self.query, self._videos, self._unwanted = reader, query, videos, unwanted
        self.finders = [finder for track in tracks for finder in track.finders(reader, models, query)]
        self._is_doubted = any(finder.doubts_query for finder in self.finders)
        self._kinds = text_kinds(tracks)
        self.texts = None if query.meaning is None else TextSearch(reader, query, self._kinds, models)
        self._lifts: dict[Finder, float] = {}

    @property
    def signals(self) -> list[Signal]:
        kinds = self._kinds.values() if self.texts else ()
        return [*self.finders, *dict.fromkeys(kind.signal for kind in kinds)]

    @property
    def asks_for_a_scene(self) -> bool:
        return bool(self.finders) and not self._is_doubted

    def steer(self, guides: Floats) -> None:
        if len(guides):
            self.finders = [finder.steered(guides) for finder in self.finders]

    def moments(self) -> Iterator[Span]:
        """Searches deeper round by round. What a round gives does not depend on how many are taken, so pages agree."""
        placer = Placer(self.reader, self.query, self.finders, self._unwanted)
        depth, ceiling, size, best = FIRST_DEPTH, math.inf, self._size(), None
        while True:
            is_last, hits = depth >= size, self.evidence(depth)
            placed = self._placed(self.fused(hits), hits, placer)
            for entry, _, span in islice(placed, None if is_last else depth // TRUSTED_SHARE):
                best = min(entry.strength, CLEAR) if best is None else best
                strength = entry.strength - (0 if self.query.phrases else max(best - entry.strength - FAR_BEHIND, 0))
                ceiling = min(ceiling, score_of(strength))
                yield replace(span, score=ceiling, weak=strength < 0)
            if is_last:
                return
            depth *= DEEPER

    def evidence(self, depth: int) -> list[Evidence]:
        if self.texts and self.query.phrases:
            return self._phrases(self.texts, depth)
        alike = [hit for finder in self.finders for hit in self._found_by(finder, depth)]
        if not self.texts:
            return alike
        worded = self.texts.find(depth, self._videos) if self._kinds else []
        return self._as_resemblance(alike, worded, self.texts) + worded

    def fused(self, hits: list[Evidence]) -> list[Fused]:
        """The best first."""
        keywords = self.texts.keywords if self.texts and not self.query.phrases else None
        fused = [entry for video_hits in by_video(hits).values() for entry in fuse_video(video_hits, keywords)]
        return sorted(fused, key=lambda entry: (-entry.strength, entry.hit.video, entry.hit.start))

    def clips(self, entries: Iterable[Fused], hits: list[Evidence]) -> Iterator[Placement]:
        """Cut for a summary. An earlier entry has first claim on the footage."""
        return self._placed(entries, hits, ClipPlacer(self.reader, self.query, self.finders, self._unwanted))

    def _placed(self, entries: Iterable[Fused], hits: list[Evidence], placer: Placer) -> Iterator[Placement]:
        hits_of = by_video(hits)
        for entry in entries:
            if placed := placer.place(entry, hits_of[entry.hit.video]):
                hit, start, end = placed
                score, why = score_of(entry.strength), self._why(entry, hits_of[hit.video])
                yield entry, hit, Span(hit.video, start, end, hit.time, score, why, weak=entry.strength < 0)

    def _found_by(self, finder: Finder, depth: int) -> list[Evidence]:
        """The first round settles the lift, so that deeper ones agree with it."""
        hits = finder.find(depth, self._videos)
        if finder not in self._lifts:
            self._lifts[finder] = finder.lift(hits[:FIRST_DEPTH])
        lift = self._lifts[finder]
        return [hit.changed_by(lift) for hit in hits] if lift else hits

    def _phrases(self, texts: TextSearch, depth: int) -> list[Evidence]:
        """A still does not decide whether a phrase matches, but it does decide which occurrence comes first."""
        stills = [finder for finder in self.finders if finder.is_by_example]
        hits = find_phrases(self.reader, self.query, texts, self._videos, depth * DEEPER if stills else depth)
        for finder in stills:
            hits = [with_still(hit, finder.best_during(hit.video, hit.start, hit.end)) for hit in hits]
        return hits

    def _as_resemblance(self, hits: list[Evidence], worded: list[Evidence], texts: TextSearch) -> list[Evidence]:
        """It says less of a name that the video never gives, and of an event that is named outright elsewhere."""
        if not hits or not (self.query.names or self._is_doubted):
            return hits
        videos, named = np.unique([hit.video for hit in hits]), max((hit.strength for hit in worded), default=0)
        costs = NAMELESS_COST * texts.keywords.names_missing(videos)
        costs += NAMED_ELSEWHERE_SHARE * min(max(named, 0), CLEAR) * self._is_doubted
        cost_of = dict(zip(videos.tolist(), costs.tolist(), strict=True))
        return [hit if hit.signal.is_by_example else hit.changed_by(-cost_of[hit.video]) for hit in hits]

    def _why(self, entry: Fused, same_video: list[Evidence]) -> tuple[str, ...]:
        hits = entry.hit, *entry.support
        why = tuple(dict.fromkeys(reason for each in hits for reason in each.why))
        if not all(each.signal in self.finders and not each.signal.is_by_example for each in hits):
            return why
        there = {word for other in same_video if other.words and meet(entry.hit, other) for word in other.words}
        if unconfirmed := [typed for name, typed in self.query.names.items() if name not in there]:
            return (*why, f"resemblance alone: no words here confirm {', '.join(unconfirmed)}")
        return (*why, "resemblance alone") if self._is_doubted else why

    def _size(self) -> int:
        """The depth at which nothing more can be found."""
        if self.query.phrases:
            return len(may_hold(self.reader, self.query.phrases[0], {}, self._videos))
        shelves = {finder.shelf for finder in self.finders} | ({PASSAGES.name} if self._kinds else set())
        return max((count_of(self.reader, shelf, self._videos) for shelf in shelves), default=0)


def by_video(hits: list[Evidence]) -> defaultdict[int, list[Evidence]]:
    grouped = defaultdict(list)
    for hit in hits:
        grouped[hit.video].append(hit)
    return grouped


def count_of(reader: Reader, shelf: str, videos: Integers | None) -> int:
    index = reader.vectors(shelf)
    return index.total if videos is None else int(index.counts(videos).sum())


def with_still(hit: Evidence, alike: Evidence | None) -> Evidence:
    """The phrase stays a match however unlike its picture is."""
    if not alike:
        return hit._replace(strength=hit.strength / 2)
    strength = hit.strength / 2 + float(np.logaddexp(0, alike.strength))
    return hit._replace(strength=strength, why=hit.why + (alike.why if alike.strength > 0 else ()))
