"""The clips that match a query, or come near enough for the pointer network to judge."""

from collections import Counter
from collections.abc import Iterator

import numpy as np

from storyreel.core.records import VIDEO_SAY, Anchor, Span, Support
from storyreel.search.clips import NO_MATCH, Clip, Edits, pool_size
from storyreel.search.fusion import Fused
from storyreel.search.ranking import Search
from storyreel.search.whole_videos import WholeVideo, whole_videos
from storyreel.tracks.evidence import Evidence, Finder

LEAST_DEPTH = 512
# A clip that only comes near is a match too if its video as a whole is about the query, and it is not far behind
# that video's best.
NEAR_MATCH, WHOLE_VIDEO_MATCH, MOST_BEHIND = -1.5, 0.25, 2.5


def matching_clips(search: Search, length: int, edits: Edits, guided: list[Anchor]) -> Iterator[Clip]:
    """The best first, and none if nothing is a match. Those of the `guided` stretches come first, match or not."""
    hits = search.evidence(max(LEAST_DEPTH, 4 * pool_size(length)))
    like_guides = [] if search.query.phrases else [hit for each in guided if (hit := best_seen(search, each))]
    wholes = whole_videos(search, hits + like_guides)
    entries = search.fused([hit for hit in hits if hit.strength >= NEAR_MATCH])

    def is_match(entry: Fused) -> bool:
        whole = wholes[entry.hit.video]
        floor = max(NEAR_MATCH, whole.peak - MOST_BEHIND) if whole.on_average >= WHOLE_VIDEO_MATCH else 0
        return entry.strength >= min(floor, 0)

    sources = len({entry.hit.video for entry in entries if is_match(entry)})
    if not sources and not like_guides:
        return
    entries.sort(key=lambda entry: -entry.strength - VIDEO_SAY * wholes[entry.hit.video].overall)
    # The same hit with its support from other tracks says more than the bare one.
    supported = {(entry.hit.signal, entry.hit.video, entry.hit.number): entry for entry in entries}
    first = [supported.get((hit.signal, hit.video, hit.number), Fused(hit.strength, hit, [])) for hit in like_guides]
    most_of_one, taken_from = max(2 * length, pool_size(length) // max(sources, 1)), Counter[int]()
    # One long video must leave room for the others.
    in_turn = (entry for entry in first + entries if taken_from[entry.hit.video] < most_of_one)
    for entry, hit, span in search.clips(in_turn, hits):
        if edits.allow(span):
            taken_from[span.video] += 1
            whole = wholes[span.video]
            support = support_of(search, span, whole)
            yield Clip(span, entry.strength, whole.overall, support, is_match(entry), hit.signal.is_spoken)


def best_seen(search: Search, stretch: Anchor | Span) -> Evidence | None:
    hits = (finder.best_during(stretch.video, stretch.start, stretch.end) for finder in search.finders)
    return max(filter(None, hits), key=lambda hit: hit.strength, default=None)


def support_of(search: Search, span: Span, whole: WholeVideo) -> Support[float]:
    during = [hit for hit in whole.hits if hit.signal.is_timed and hit.start <= span.time < hit.end]
    seen = [hit for hit in during if isinstance(hit.signal, Finder)] or filter(None, [best_seen(search, span)])
    worded = [hit for hit in during if not isinstance(hit.signal, Finder) and hit.strength >= NEAR_MATCH]
    said, written = ([hit for hit in worded if hit.signal.is_spoken == is_spoken] for is_spoken in (True, False))
    strengths = np.array([max((hit.strength for hit in each), default=NO_MATCH) for each in (seen, said, written)])
    return Support._make([*strengths.tolist(), whole.usually_seen, whole.words])
