"""How well each video as a whole matches a query. A summary draws on videos that are about it, not on stray hits."""

from typing import NamedTuple

import numpy as np

from storyreel.search.clips import NO_MATCH
from storyreel.search.ranking import Search, by_video
from storyreel.tracks.evidence import Evidence

# What a video gains if it keeps saying all of the query's words.
WORDS_WORTH = 2.5
# Talk that is vaguely like a scene's name says less of a video than pictures that are.
TALK_OF_A_SCENE_COST = 1.0


class WholeVideo(NamedTuple):
    """Strengths, but for `words`, which is a share. `overall` joins the average, the best and the words."""

    hits: list[Evidence]
    peak: float
    on_average: float
    overall: float
    usually_seen: float
    words: float


def whole_videos(search: Search, hits: list[Evidence]) -> dict[int, WholeVideo]:
    hits_of = by_video(hits)
    videos = np.array(sorted(hits_of), np.int64)
    nothing = np.full(len(videos), NO_MATCH)
    best = {signal: nothing.copy() for signal in search.signals}
    for hit, place in zip(hits, np.searchsorted(videos, [hit.video for hit in hits]), strict=True):
        best[hit.signal][place] = max(best[hit.signal][place], hit.strength)
    about = np.max([nothing, *(best[each] for each in best if not each.is_timed)], axis=0)
    averages = {signal: signal.on_average(search.reader, search.query, videos) for signal in best}
    means = {signal: mean for signal, mean in averages.items() if mean is not None}
    words = search.texts.keywords.video_coverage(videos) if search.texts else np.zeros(len(videos))
    talk_cost = TALK_OF_A_SCENE_COST * search.asks_for_a_scene
    by_signal = [about, *((mean + best[each]) / 2 - talk_cost * each.is_spoken for each, mean in means.items())]
    columns = (
        np.max([nothing, *best.values()], axis=0),
        np.max([about, WORDS_WORTH * (words - 0.5), *means.values()], axis=0),
        np.logaddexp.reduce(by_signal) + WORDS_WORTH * words,
        np.max([nothing, *(mean for signal, mean in means.items() if signal in search.finders)], axis=0),
        words,
    )
    rows = np.stack(columns, axis=1).tolist()
    return {video: WholeVideo(hits_of[video], *row) for video, row in zip(videos.tolist(), rows, strict=True)}
