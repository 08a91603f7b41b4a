"""Turns the hits of every track into moments, best first."""

import math
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import islice

import numpy as np

from storyreel.core.records import Floats, Integers, Segment, Span
from storyreel.models.loading import Models
from storyreel.search.extents import clip_around
from storyreel.search.fusion import Fused, fuse_video, is_brief, meet
from storyreel.search.phrases import find_phrases, may_hold
from storyreel.search.texts import TextSearch
from storyreel.search.unwanted import Unwanted
from storyreel.store.reader import Reader
from storyreel.tracks import text_kinds
from storyreel.tracks.evidence import Evidence, Extent, Finder, Query, Signal
from storyreel.tracks.track import PASSAGES, Track

FIRST_DEPTH, DEEPER = 96, 4
# Only the head of a round is sure of its order, for better moments may lie just past its depth.
TRUSTED_SHARE = 4
SHORTEST_REMAINDER_SECONDS = 0.4
NAMELESS_COST, NAMED_ELSEWHERE_SHARE = 1.0, 0.1
# Beside a clear match, one that is far weaker is less likely to be what was meant.
CLEAR, FAR_BEHIND = 3.0, 1.0

Taken = dict[int, list[Extent]]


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
        self._best: float | None = None
        self._lifts: dict[Finder, float] = {}

    @property
    def signals(self) -> list[Signal]:
        kinds = self._kinds.values() if self.texts else ()
        return [*self.finders, *dict.fromkeys(kind.signal for kind in kinds)]

    def steer(self, guides: Floats) -> None:
        if len(guides):
            self.finders = [finder.steered(guides) for finder in self.finders]

    def moments(self) -> Iterator[Span]:
        """Searches deeper round by round. What a round gives does not depend on how many are taken, so pages agree."""
        taken: Taken = defaultdict(list)
        depth, ceiling, size = FIRST_DEPTH, math.inf, self._size()
        while True:
            is_last = depth >= size
            for _, _, span in islice(
                self.spans(self.evidence(depth), taken), None if is_last else depth // TRUSTED_SHARE
            ):
                ceiling = min(ceiling, span.score)
                yield replace(span, score=ceiling)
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

    def spans(
        self, hits: list[Evidence], taken: Taken, *, merge: bool = True
    ) -> Iterator[tuple[float, Evidence, Span]]:
        """Strengths, hits and spans, best first, that overlap nothing `taken`. Each is added to that."""
        by_video = defaultdict(list)
        for hit in hits:
            by_video[hit.video].append(hit)
        keywords = self.texts.keywords if self.texts and not self.query.phrases else None
        fused = [entry for video_hits in by_video.values() for entry in fuse_video(video_hits, keywords)]
        for entry in sorted(fused, key=lambda entry: (-entry.strength, entry.hit.video, entry.hit.start)):
            hit = self._place_of(entry)
            if merge or not hit.signal.is_spoken:
                hit = hit.signal.narrowed(self.reader, hit, self.query)
            if any(start <= hit.time < end for start, end in taken[hit.video]):
                continue
            whole = self._extent(hit, by_video[hit.video], merge)
            start, end = free_part(whole, hit.time, taken[hit.video])
            is_left = start <= hit.time < end and end - start >= min(SHORTEST_REMAINDER_SECONDS, whole[1] - whole[0])
            if is_left and not (self._unwanted and self._unwanted.is_in(hit.video, start, end)):
                taken[hit.video].append((start, end))
                strength = self._beside_the_best(entry.strength)
                score, why = 1 / (1 + math.exp(-strength)), self._why(entry, by_video[hit.video])
                yield strength, hit, Span(hit.video, start, end, hit.time, score, why, weak=strength < 0)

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
        by_video = dict(zip(videos.tolist(), costs.tolist(), strict=True))
        return [hit if hit.signal.is_by_example else hit.changed_by(-by_video[hit.video]) for hit in hits]

    def _beside_the_best(self, strength: float) -> float:
        self._best = min(strength, CLEAR) if self._best is None else self._best
        return strength if self.query.phrases else strength - max(self._best - strength - FAR_BEHIND, 0)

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

    def _extent(self, hit: Evidence, same_video: list[Evidence], merge: bool) -> Extent:
        if not merge:
            return (hit.start, hit.end) if hit.signal.is_spoken else clip_around(self.reader, hit.video, hit.time)
        peers = [other for other in same_video if other.signal is hit.signal and other.number != hit.number]
        return hit.signal.extent(self.reader, hit, peers)

    def _place_of(self, entry: Fused) -> Evidence:
        """Where a scene is both shown and talked of, its picture says where it starts and ends."""
        if not entry.hit.signal.is_timed:
            return self._best_place(entry.hit)
        shown = (each for each in entry.support if each.signal in self.finders and each.strength > 0 and is_brief(each))
        return next(shown, entry.hit) if entry.hit.signal.is_spoken and not self._is_doubted else entry.hit

    def _best_place(self, hit: Evidence) -> Evidence:
        """A match with the whole video shows the part whose vectors fit best, or else its beginning."""
        for finder in self.finders:
            for best in finder.find(1, np.array([hit.video])):
                return best._replace(why=hit.why)
        segment = self.reader.parts(Segment, hit.video, 0, 0)[0]
        return hit._replace(start=segment.start, end=segment.end, time=segment.time)


def free_part(extent: Extent, time: float, taken: list[Extent]) -> Extent:
    start, end = extent
    for other_start, other_end in taken:
        start, end = (max(start, other_end), end) if other_start <= time else (start, min(end, other_start))
    return start, end


def count_of(reader: Reader, shelf: str, videos: Integers | None) -> int:
    index = reader.vectors(shelf)
    return index.total if videos is None else int(index.counts(videos).sum())


def with_still(hit: Evidence, alike: Evidence | None) -> Evidence:
    """The phrase stays a match however unlike its picture is."""
    if not alike:
        return hit._replace(strength=hit.strength / 2)
    strength = hit.strength / 2 + float(np.logaddexp(0, alike.strength))
    return hit._replace(strength=strength, why=hit.why + (alike.why if alike.strength > 0 else ()))
