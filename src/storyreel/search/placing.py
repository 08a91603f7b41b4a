"""Where a hit's moment starts and ends, among those that have been given out already."""

import math
from collections import defaultdict
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from storyreel.core.records import Segment
from storyreel.search.cutting import between_words, picture_clip, spoken_clip
from storyreel.search.events import start_of_event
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
    """Its moments never overlap, nor match what is `unwanted`."""

    def __init__(self, reader: Reader, query: Query, finders: Sequence[Finder], unwanted: Unwanted | None) -> None:
        self._reader, self._query, self._finders, self._unwanted = reader, query, finders, unwanted
        self._taken = defaultdict[int, list[Extent]](list)

    def place(self, entry: Fused, same_video: list[Evidence]) -> Placed | None:
        hit = self._narrowed(self._deciding_hit(entry))
        taken = self._taken[hit.video]
        if any(start <= hit.time < end for start, end in taken):
            return None
        extent = self._extent(hit, same_video, room_around(hit.time, taken))
        if not extent or (self._unwanted and self._unwanted.is_in(hit.video, *extent)):
            return None
        taken.append(extent)
        return Placed(hit, *extent)

    def _narrowed(self, hit: Evidence) -> Evidence:
        return hit.signal.narrowed(self._reader, hit, self._query)

    def _extent(self, hit: Evidence, same_video: list[Evidence], room: Extent) -> Extent | None:
        peers = [other for other in same_video if other.signal is hit.signal and other.number != hit.number]
        first, last = hit.signal.extent(self._reader, hit, peers)
        start, end = max(first, room[0]), min(last, room[1])
        is_left = start <= hit.time < end and end - start >= min(SHORTEST_REMAINDER_SECONDS, last - first)
        return (start, end) if is_left else None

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


class ClipPlacer(Placer):
    """Its moments are cut for a summary."""

    def _narrowed(self, hit: Evidence) -> Evidence:
        return hit if hit.signal.is_spoken else super()._narrowed(hit)

    def _extent(self, hit: Evidence, same_video: list[Evidence], room: Extent) -> Extent | None:
        if not hit.signal.is_spoken:
            return self._with_its_event(hit, picture_clip(self._reader, hit.video, hit.time, room), room)
        start, end = spoken_clip(self._reader, hit.video, hit.start, hit.end)
        return (start, end) if room[0] <= start and end <= room[1] else None

    def _with_its_event(self, hit: Evidence, clip: Extent | None, room: Extent) -> Extent | None:
        """A query that no one picture can show is taken to name an event. What follows one is not shown without it."""
        if not (clip and isinstance(hit.signal, Finder) and hit.signal.doubts_query):
            return clip
        if (start := start_of_event(self._reader, hit.signal, hit)) is None:
            return clip
        return between_words(self._reader, hit.video, (start, clip[1]), hit.time) if start >= room[0] else None


def room_around(time: float, taken: list[Extent]) -> Extent:
    before = max((end for start, end in taken if start <= time), default=-math.inf)
    return before, min((start for start, _ in taken if start > time), default=math.inf)
