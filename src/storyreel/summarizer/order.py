"""Playing order. The coherence reward gives smoothness, which is not chronology, so that is decided here."""

from itertools import groupby
from statistics import mean

import numpy as np

from storyreel.core.records import Candidates
from storyreel.core.vectors import unit

NEIGHBOUR_SHARPNESS = 5.0
NEIGHBOURS_SAY = 0.25
# With this many clips from each video, each tells a story of its own. With fewer, they take turns in telling one.
OWN_STORY_CLIPS = 3
ONE_EVENT_SECONDS = 30.0


def in_playing_order(candidates: Candidates, chosen: list[int]) -> list[int]:
    """Event by event: by date, with undated videos last, and then by where in the story each comes."""
    if not chosen:
        return []
    spans, places = candidates.spans, story_places(candidates, chosen)
    in_time = sorted(chosen, key=lambda number: (spans[number].video, spans[number].start))
    by_video = [list(own) for _, own in groupby(in_time, lambda number: spans[number].video)]
    has_own_stories = len(chosen) >= OWN_STORY_CLIPS * len(by_video)
    placed: list[tuple[float, list[int]]] = []
    for own in by_video:
        events = [own] if has_own_stories else events_of(candidates, own)
        # However the places fall, one video's events keep their own order.
        placed += zip(sorted(mean(places[number] for number in event) for event in events), events, strict=True)
    placed.sort(key=lambda each: (not candidates.dates[each[1][0]], candidates.dates[each[1][0]], each[0]))
    return [number for _, event in placed for number in event]


def events_of(candidates: Candidates, in_time: list[int]) -> list[list[int]]:
    """Runs of one video's clips that lie within a short stretch of it."""
    events: list[list[int]] = []
    for number in in_time:
        if events and candidates.spans[number].end - candidates.spans[events[-1][0]].start <= ONE_EVENT_SECONDS:
            events[-1].append(number)
        else:
            events.append([number])
    return events


def story_places(candidates: Candidates, chosen: list[int]) -> dict[int, float]:
    """How far into its video a clip comes, and how far into theirs the clips of other videos that look like it."""
    pictures = unit(candidates.pictures - candidates.pictures.mean(axis=0))
    videos = np.array([each.video for each in candidates.spans])
    likeness = pictures[chosen] @ pictures.T * candidates.pictures.any(axis=1)
    weights = np.exp(NEIGHBOUR_SHARPNESS * likeness) * (likeness > 0) * (videos[chosen, None] != videos)
    own = candidates.positions[chosen]
    theirs = (weights @ candidates.positions + own) / (weights.sum(axis=1) + 1)
    return dict(zip(chosen, ((1 - NEIGHBOURS_SAY) * own + NEIGHBOURS_SAY * theirs).tolist(), strict=True))
