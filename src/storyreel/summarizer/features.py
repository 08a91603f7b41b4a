"""What the default form sees of a frame before anything is chosen. Each feature is in a unit that brings it near ±1.

Trained weights depend on these units, and on the order of the features.
"""

from typing import NamedTuple

import numpy as np

from storyreel.core.records import Floats, Integers, Support
from storyreel.core.vectors import sums_by, unit
from storyreel.summarizer.frames import Frames

# Only the most relevant frames are compared with all others, so that time grows in step with the pool.
ANCHORS = 64
STRENGTH_UNIT, LEAST_STRENGTH, MOST_STRENGTH, WORST_SHORTFALL = 2, -3.0, 4.0, -5.0
COSINE_UNIT, RANK_UNIT, WORST_RANK, DEVIATIONS_UNIT = 0.25, 6, 12, 2
USUAL_SECONDS, ADJACENT_SECONDS, USUAL_COUNT = 4.0, 3.0, 6
# How sharply the better matches outweigh the rest.
MATCH_SHARPNESS = 2.0


class Features(NamedTuple):
    """A shortfall is how far a strength lies below the pool's best."""

    position: Floats
    length: Floats
    match: Floats
    match_shortfall: Floats
    video_match: Floats
    video_shortfall: Floats
    video_rank: Floats
    seen: Floats
    seen_shortfall: Floats
    stands_out: Floats  # from its video's usual picture
    said: Floats
    written: Floats
    video_words: Floats
    like_the_best: Floats
    shortfall_beside_it: Floats
    shared_subject: Floats  # with the best of the other videos, by the linker's code
    siblings: Floats  # how many frames its video has in the pool
    sources: Floats  # how many videos the pool has
    has_guides: Floats
    to_guides: Floats
    video_to_guides: Floats
    subject_to_guides: Floats


def column(name: str) -> int:
    return Features._fields.index(name)


def features_of(frames: Frames) -> Floats:
    """(N, features)"""
    support: Support[Floats] = Support._make(frames.support.T)
    _, first_frames, videos = np.unique(frames.videos, return_index=True, return_inverse=True)
    better_videos = np.searchsorted(np.sort(-frames.video_matches[first_frames]), -frames.video_matches)
    anchors = anchors_of(frames)
    likeness, are_others = frames.vectors @ frames.vectors[anchors].T, np.arange(len(videos))[:, None] != anchors
    match_shortfall, guides = shortfall(frames.matches), frames.guides
    by_match = np.exp(MATCH_SHARPNESS * STRENGTH_UNIT * match_shortfall[anchors]) * are_others
    to_guides = standard((frames.vectors @ guides.vectors.T).max(axis=1, initial=-1))
    features = Features(
        position=frames.positions,
        length=np.log(frames.seconds / USUAL_SECONDS).clip(-1, 2) * frames.is_timed,
        match=bounded(frames.matches),
        match_shortfall=match_shortfall,
        video_match=bounded(frames.video_matches),
        video_shortfall=shortfall(frames.video_matches),
        video_rank=-better_videos.clip(max=WORST_RANK) / RANK_UNIT,
        seen=bounded(support.seen),
        seen_shortfall=shortfall(support.seen),
        stands_out=bounded((support.seen - support.usually_seen).clip(-1)),
        said=bounded(support.said),
        written=bounded(support.written),
        video_words=support.video_words,
        like_the_best=np.vecdot(likeness, by_match) / (by_match.sum(axis=1) + 1e-9) / COSINE_UNIT,
        shortfall_beside_it=best_adjacent(frames, match_shortfall),
        shared_subject=shared_subject(frames) / COSINE_UNIT,
        siblings=np.log(np.bincount(videos)[videos] / USUAL_COUNT).clip(max=2),
        sources=np.full(len(videos), min(np.log(len(first_frames) / USUAL_COUNT), 2)),
        has_guides=np.full(len(videos), float(len(guides.vectors) > 0)),
        to_guides=to_guides,
        video_to_guides=(sums_by(videos, to_guides) / (np.bincount(videos) + 1))[videos],
        subject_to_guides=frames.subjects @ unit(guides.subjects.sum(axis=0)) / COSINE_UNIT,
    )
    if not frames.has_query:  # Then there is no topic from which an unusual frame could stray.
        features = features._replace(like_the_best=np.ones(len(videos)), shared_subject=np.ones(len(videos)))
    return np.stack(features, axis=1)


def anchors_of(frames: Frames) -> Integers:
    return np.argsort(-frames.relevance, kind="stable")[:ANCHORS]


def bounded(strengths: Floats) -> Floats:
    return strengths.clip(LEAST_STRENGTH, MOST_STRENGTH) / STRENGTH_UNIT


def shortfall(strengths: Floats) -> Floats:
    return np.maximum(strengths - strengths.max(), WORST_SHORTFALL) / STRENGTH_UNIT


def standard(values: Floats) -> Floats:
    return (values - values.mean()) / (DEVIATIONS_UNIT * values.std() + 1e-6)


def shared_subject(frames: Frames) -> Floats:
    """Each video has one vote, however many frames it has, and a frame's own video abstains."""
    anchors = anchors_of(frames)
    _, videos, counts = np.unique(frames.videos[anchors], return_inverse=True, return_counts=True)
    relevance = frames.relevance[anchors]
    votes = np.exp(MATCH_SHARPNESS * (relevance - relevance.max())) / counts[videos]
    elsewhere = frames.videos[:, None] != frames.videos[anchors]
    return (frames.subjects @ frames.subjects[anchors].T * elsewhere) @ votes / votes.sum()


def best_adjacent(frames: Frames, shortfalls: Floats) -> Floats:
    """Of the frames just before and after each in its video."""
    order = np.lexsort((frames.times[:, 0], frames.videos))
    earlier, later = order[:-1], order[1:]
    gaps = frames.times[later, 0] - frames.times[earlier, 1]
    touch = (frames.videos[earlier] == frames.videos[later]) & (gaps <= ADJACENT_SECONDS)
    best = np.full(len(order), WORST_SHORTFALL / STRENGTH_UNIT)
    for one, other in ((earlier[touch], later[touch]), (later[touch], earlier[touch])):
        best[one] = np.maximum(best[one], shortfalls[other])
    return best
