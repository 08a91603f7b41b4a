"""Where a hit's moment starts and ends, among those that have been given out already."""

from collections import defaultdict
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from storyreel.core.records import Segment
from storyreel.search.extents import clip_around
from storyreel.search.fusion import Fused, is_brief
from storyreel.search.unwanted import Unwanted
from storyreel.store.reader import Reader
from storyreel.tracks.evidence import Evidence, Extent, Finder, Query

SHORTEST_REMAINDER_SECONDS = 0.4


class Placed(NamedTuple):
    hit: Evidence
    start: float
    end: float


class Placer:
    """Its moments never overlap, nor match what is `unwanted`. With `as_clips` they are cut for a summary."""

    def __init__(
        self, reader: Reader, query: Query, finders: Sequence[Finder], unwanted: Unwanted | None, *, as_clips: bool
    ) -> None:
        self._reader, self._query, self._finders = reader, query, finders
        self._unwanted, self._as_clips = unwanted, as_clips
        self._taken = defaultdict[int, list[Extent]](list)

    def place(self, entry: Fused, same_video: list[Evidence]) -> Placed | None:
        hit = self._deciding_hit(entry)
        if not (self._as_clips and hit.signal.is_spoken):
            hit = hit.signal.narrowed(self._reader, hit, self._query)
        taken = self._taken[hit.video]
        if any(start <= hit.time < end for start, end in taken):
            return None
        whole = self._extent(hit, same_video)
        start, end = free_part(whole, hit.time, taken)
        is_left = start <= hit.time < end and end - start >= min(SHORTEST_REMAINDER_SECONDS, whole[1] - whole[0])
        if not is_left or (self._unwanted and self._unwanted.is_in(hit.video, start, end)):
            return None
        taken.append((start, end))
        return Placed(hit, start, end)

    def _extent(self, hit: Evidence, same_video: list[Evidence]) -> Extent:
        if self._as_clips:
            return (hit.start, hit.end) if hit.signal.is_spoken else clip_around(self._reader, hit.video, hit.time)
        peers = [other for other in same_video if other.signal is hit.signal and other.number != hit.number]
        return hit.signal.extent(self._reader, hit, peers)

    def _deciding_hit(self, entry: Fused) -> Evidence:
        """Where a scene is both shown and talked of, its picture says where it starts and ends."""
        if not entry.hit.signal.is_timed:
            return self._best_part(entry.hit)
        if not entry.hit.signal.is_spoken or any(finder.doubts_query for finder in self._finders):
            return entry.hit
        seen = (each for each in entry.support if each.signal in self._finders)
        return next((each for each in seen if each.strength > 0 and is_brief(each)), entry.hit)

    def _best_part(self, hit: Evidence) -> Evidence:
        """A match with the whole video shows the part whose vectors fit best, or else its beginning."""
        for finder in self._finders:
            for best in finder.find(1, np.array([hit.video])):
                return best._replace(why=hit.why)
        segment = self._reader.parts(Segment, hit.video, 0, 0)[0]
        return hit._replace(start=segment.start, end=segment.end, time=segment.time)


def free_part(extent: Extent, time: float, taken: list[Extent]) -> Extent:
    start, end = extent
    for other_start, other_end in taken:
        start, end = (max(start, other_end), end) if other_start <= time else (start, min(end, other_start))
    return start, end
