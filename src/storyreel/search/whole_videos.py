"""How well each video as a whole matches a query. A summary draws on videos that are about it, not on stray hits."""

import numpy as np

from storyreel.core.records import Floats, Integers
from storyreel.search.ranking import Search
from storyreel.tracks.evidence import Evidence

NO_MATCH = -4.0
# What a video gains if it keeps saying all of the query's words.
WORDS_WORTH = 2.5


def video_strengths(search: Search, hits: list[Evidence], videos: Integers) -> tuple[Floats, Floats]:
    """How well each matches on average, and overall: on average, at its best, and in its words."""
    best = {signal: np.full(len(videos), NO_MATCH) for signal in search.signals}
    for hit, place in zip(hits, np.searchsorted(videos, [hit.video for hit in hits]), strict=True):
        best[hit.signal][place] = max(best[hit.signal][place], hit.strength)
    about = np.max([np.full(len(videos), NO_MATCH), *(best[each] for each in best if not each.is_timed)], axis=0)
    averages = {signal: signal.on_average(search.reader, search.query, videos) for signal in best}
    means = {signal: mean for signal, mean in averages.items() if mean is not None}
    words = WORDS_WORTH * search.texts.keywords.video_coverage(videos) if search.texts else np.zeros(len(videos))
    overall = np.logaddexp.reduce([about, *((mean + best[signal]) / 2 for signal, mean in means.items())])
    return np.max([about, words - WORDS_WORTH / 2, *means.values()], axis=0), overall + words
