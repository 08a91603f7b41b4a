"""Fuses the hits of every track into moments, best first."""

import math
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace
from itertools import islice
from typing import NamedTuple

import numpy as np

from storyreel.core.records import Floats, Integers, Segment, Span
from storyreel.models.loading import Models
from storyreel.search.extents import clip_around
from storyreel.search.phrases import find_phrases, may_hold
from storyreel.search.texts import TextSearch
from storyreel.store.reader import Reader
from storyreel.tracks import TRACKS
from storyreel.tracks.evidence import Evidence, Extent, Query, Signal, fuse
from storyreel.tracks.track import PASSAGES

FIRST_DEPTH, DEEPER = 96, 4
# Only the head of a round is sure of its order, for better moments may lie just past its depth.
TRUSTED_SHARE = 4
SHORTEST_REMAINDER_SECONDS = 0.4
LONG_HIT_SECONDS = 20.0

Taken = dict[int, list[Extent]]


class Fused(NamedTuple):
    """A hit, the others at that time, and its strength with their support."""

    strength: float
    hit: Evidence
    support: list[Evidence]


class Search:
    """One query over the videos in `videos`, or all of them."""

    def __init__(self, reader: Reader, models: Models, query: Query, videos: Integers | None) -> None:
        self.reader, self.query, self._videos = reader, query, videos
        self.finders = [finder for track in TRACKS.values() for finder in track.finders(reader, models, query)]
        self.texts = TextSearch(reader, query) if query.meaning is not None else None

    @property
    def signals(self) -> list[Signal]:
        kinds = self.texts.kinds.values() if self.texts else ()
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
            return find_phrases(self.reader, self.query, self.texts, self._videos, depth)
        hits = [hit for finder in self.finders for hit in finder.find(depth, self._videos)]
        return hits + (self.texts.find(depth, self._videos) if self.texts else [])

    def spans(
        self, hits: list[Evidence], taken: Taken, *, merge: bool = True
    ) -> Iterator[tuple[float, Evidence, Span]]:
        """Strengths, hits and spans, best first, that overlap nothing `taken`. Each is added to that."""
        by_video = defaultdict(list)
        for hit in hits:
            by_video[hit.video].append(hit)
        fused = [entry for video_hits in by_video.values() for entry in fuse_video(video_hits)]
        for strength, hit, support in sorted(
            fused, key=lambda entry: (-entry.strength, entry.hit.video, entry.hit.start)
        ):
            if not hit.signal.is_timed:
                hit = self._best_place(hit)
            if any(start <= hit.time < end for start, end in taken[hit.video]):
                continue
            if merge and not self.query.phrases:
                hit = hit.signal.narrowed(self.reader, hit, self.query)
            start, end = self._extent(hit, by_video[hit.video], merge)
            whole = end - start
            for other_start, other_end in taken[hit.video]:
                start, end = (max(start, other_end), end) if other_start <= hit.time else (start, min(end, other_start))
            if start <= hit.time < end and end - start >= min(SHORTEST_REMAINDER_SECONDS, whole):
                taken[hit.video].append((start, end))
                why = tuple(dict.fromkeys(reason for each in (hit, *support) for reason in each.why))
                score = 1 / (1 + math.exp(-strength))
                yield strength, hit, Span(hit.video, start, end, hit.time, score, why, weak=strength < 0)

    def _size(self) -> int:
        """The depth at which nothing more can be found."""
        if self.query.phrases:
            return len(may_hold(self.reader, self.query.phrases[0], {}, self._videos))
        indexes = map(self.reader.vectors, {PASSAGES.name, *(finder.shelf for finder in self.finders)})
        return max(index.total if self._videos is None else int(index.counts(self._videos).sum()) for index in indexes)

    def _extent(self, hit: Evidence, same_video: list[Evidence], merge: bool) -> Extent:
        if not merge:
            return (hit.start, hit.end) if hit.signal.is_spoken else clip_around(self.reader, hit.video, hit.time)
        peers = [other for other in same_video if other.signal is hit.signal and other.number != hit.number]
        return hit.signal.extent(self.reader, hit, peers)

    def _best_place(self, hit: Evidence) -> Evidence:
        """A match with the whole video shows the part whose vectors fit best, or else its beginning."""
        for finder in self.finders:
            for best in finder.find(1, np.array([hit.video])):
                return replace(best, why=hit.why)
        segment = self.reader.parts(Segment, hit.video, 0, 0)[0]
        return replace(hit, start=segment.start, end=segment.end, time=segment.time)


def fuse_video(hits: list[Evidence]) -> list[Fused]:
    """A title's match lifts every moment of its video a little, and makes a result of the best one alone."""
    hits = sorted(hits, key=lambda hit: -hit.strength)
    about = next((hit for hit in hits if not hit.signal.is_timed), None)
    timed = [hit for hit in hits if hit.signal.is_timed]
    matches = [hit for hit in (*timed, about) if hit and hit.strength > 0]
    fused = []
    for hit in timed:
        best_by_signal: dict[Signal, Evidence] = {}
        for other in matches:
            if other.signal is not hit.signal and other.start < hit.end and hit.start < other.end:
                best_by_signal.setdefault(other.signal, other)
        support = list(best_by_signal.values())
        if not support:
            fused.append(Fused(hit.strength, hit, []))
            continue
        strength = fuse([hit.strength, *(min(other.strength, hit.strength) for other in support)])
        # Where one picture stays for long, the words say better where to look.
        spoken = (other for other in support if other.signal.is_spoken and hit.end - hit.start > LONG_HIT_SECONDS)
        fused.append(Fused(strength, next(spoken, hit), [hit, *support]))
    if about and not (timed and timed[0].strength > 0):
        fused.append(Fused(about.strength, about, []))
    elif about and about.strength > timed[0].strength:
        fused[0] = fused[0]._replace(strength=fuse([about.strength, timed[0].strength]))
    return fused
