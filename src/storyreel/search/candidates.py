"""Gathers the clips from which a summary may be drawn."""

from collections import Counter
from dataclasses import dataclass, field

import numpy as np

from storyreel.core.records import Candidates, Floats, Integers, Keyframe, Passage, Span
from storyreel.core.vectors import unit
from storyreel.models.roles import PICTURES, SENTENCES
from storyreel.search.extents import clip_around
from storyreel.search.ranking import Search
from storyreel.search.whole_videos import video_strengths
from storyreel.store.reader import Reader
from storyreel.tracks.metadata import DESCRIPTION, TITLE
from storyreel.tracks.picture_search import strengths_of
from storyreel.tracks.speech import SPEECH

LEAST_CANDIDATES, CANDIDATES_PER_MOMENT, LEAST_DEPTH = 64, 4, 512
# A clip that falls short of a match still counts if its video as a whole is about the query, and it is not far
# behind that video's best.
NEAR_MATCH, WHOLE_VIDEO_MATCH, MOST_BEHIND = -1.5, 0.25, 2.5


@dataclass(frozen=True)
class Clip:
    span: Span
    match: float = 0.0
    video_match: float = 0.0
    for_its_words: bool = False


@dataclass(frozen=True)
class Edits:
    """An editor's choices, as spans. A span to exclude may be an instant, or a whole video."""

    pins: list[Span] = field(default_factory=list)
    exclusions: list[Span] = field(default_factory=list)

    def allow(self, span: Span) -> bool:
        def touches(other: Span) -> bool:
            return (
                other.video == span.video
                and other.start < span.end
                and (span.start < other.end or span.start <= other.start)
            )

        return not any(map(touches, (*self.pins, *self.exclusions)))


def pool_size(length: int) -> int:
    return max(LEAST_CANDIDATES, CANDIDATES_PER_MOMENT * length)


def matching_clips(search: Search, length: int, edits: Edits) -> list[Clip]:
    """Only clips that match, best first: where there are few, the summary is short rather than padded."""
    hits = search.evidence(max(LEAST_DEPTH, 4 * pool_size(length)))
    videos = np.unique(np.array([hit.video for hit in hits], np.int64))
    on_average, overall = (
        dict(zip(videos.tolist(), each.tolist(), strict=True)) for each in video_strengths(search, hits, videos)
    )
    peaks = {hit.video: hit.strength for hit in sorted(hits, key=lambda hit: hit.strength)}
    floors = {
        video: max(NEAR_MATCH, peak - MOST_BEHIND)
        for video, peak in peaks.items()
        if on_average[video] >= WHOLE_VIDEO_MATCH
    }
    hits = [hit for hit in hits if hit.strength >= min(floors.get(hit.video, 0), 0)]
    # Only the best videos can reach the pool, so clips are not worked out for the rest.
    best_videos = set(sorted({hit.video for hit in hits}, key=lambda video: -overall[video])[: pool_size(length)])
    clips, taken_from = [], Counter[int]()
    hits = [hit for hit in hits if hit.video in best_videos]
    for strength, hit, span in search.spans(hits, search.placer(as_clips=True)):
        if edits.allow(span) and taken_from[span.video] < max(2 * length, pool_size(length) // len(best_videos)):
            taken_from[span.video] += 1  # One long video must leave room for the others.
            clips.append(Clip(span, strength, overall[span.video], hit.signal.is_spoken))
    return sorted(clips, key=lambda clip: -clip.match - clip.video_match)


def all_clips(reader: Reader, videos: Integers, length: int, edits: Edits) -> list[Clip]:
    """With no query: clips spread evenly over the videos, in a shuffled order so that none is favoured."""
    most, clips = 4 * pool_size(length), list[Clip]()
    for video in videos[np.linspace(0, len(videos) - 1, min(len(videos), most)).astype(int)].tolist():
        spoken = [(each.start + each.end) / 2 for each in reader.parts(Passage, video) if each.kind == SPEECH.name]
        shown = [each.time for each in reader.parts(Keyframe, video)]
        # Where the picture seldom changes, as in a talk, the words mark the moments.
        times = spoken if len(spoken) > len(shown) else shown
        for at in np.linspace(0, len(times) - 1, min(len(times), -(-most // len(videos)))).astype(int):
            start, end = clip_around(reader, video, times[at])
            span = Span(video, start, end, times[at], 1.0, ("part of the video",))
            if edits.allow(span) and not (clips and clips[-1].span.video == video and start < clips[-1].span.end):
                clips.append(Clip(span, for_its_words=times is spoken))
    return [clips[at] for at in np.random.default_rng(0).permutation(len(clips))]


def candidates_from(
    reader: Reader,
    clips: list[Clip],
    edits: Edits,
    meaning: Floats | None,
    slates: Floats,
    background: Floats,
    most: int | None,
) -> Candidates:
    """The pins, then up to `most` of the clips that are not slates. `meaning` is the query's sentence vector."""
    pictures = pictures_of(reader, [clip.span for clip in clips])
    calibration = reader.spaces[PICTURES.name].calibration
    is_slate = strengths_of((pictures @ slates.T).max(axis=1, initial=0), pictures, background, calibration) > 0
    # Words can be spoken over black, where no keyframe stands.
    is_slate |= np.array(
        [each.any() and not has_keyframe(reader, clip.span) for each, clip in zip(pictures, clips, strict=True)], bool
    )
    # A lecture may be nothing but slides, and someone may be looking for test cards.
    clips = ([clip for clip, slate in zip(clips, is_slate, strict=True) if not slate] or clips)[:most]
    best = [max((getattr(clip, name) for clip in clips), default=0.0) for name in ("match", "video_match")]
    clips = [*(Clip(span, best[0], best[1]) for span in edits.pins), *clips]

    spans = [clip.span for clip in clips]
    videos = np.array([span.video for span in spans], np.int64)
    facts = {video: reader.facts(video) for video in set(videos.tolist())}
    texts: Floats = np.array([video_text(reader, video) for video in facts], np.float32).reshape(
        len(facts), reader.width("passages")
    )
    texts = texts if meaning is None else (texts @ meaning)[:, None] * texts
    return Candidates(
        spans,
        pinned=len(edits.pins),
        pictures=pictures_of(reader, spans),
        speech=unit(
            reader.vectors("passages").rows(
                videos, np.array([spoken_passage(reader, span) for span in spans], np.int64)
            )
        ),
        texts=texts[[list(facts).index(span.video) for span in spans]],
        matches=np.array([clip.match for clip in clips]),
        video_matches=np.array([clip.video_match for clip in clips]),
        for_their_words=[clip.for_its_words for clip in clips],
        positions=np.array([span.time / facts[span.video].duration for span in spans]),
        dates=[facts[span.video].date for span in spans],
        same_picture=calibration.same,
        same_speech=reader.spaces[SENTENCES.name].calibration.same,
    )


def has_keyframe(reader: Reader, span: Span) -> bool:
    return bool(reader.parts_during(Keyframe, span.video, span.time, span.time + 1e-6))


def pictures_of(reader: Reader, spans: list[Span]) -> Floats:
    keyframes = np.array([(reader.keyframe_at(span.video, span.time) or (-1,))[0] for span in spans], np.int64)
    return unit(reader.vectors("keyframes").rows(np.array([span.video for span in spans], np.int64), keyframes))


def video_text(reader: Reader, video: int) -> Floats:
    """The paper's d: the mean of title and description. Without them, the speech stands in."""
    if numbers := list(reader.passages_of(video, (TITLE.name, DESCRIPTION.name))):
        return unit(reader.vectors("passages").rows(np.full(len(numbers), video), np.array(numbers)).sum(axis=0))
    return reader.vectors("video_speech").rows(np.array([video]), 0)[0]


def spoken_passage(reader: Reader, span: Span) -> int:
    """The number of the passage that is heard longest during the span, or -1."""
    during = reader.parts_during(Passage, span.video, span.start, span.end)
    shared = {
        n: min(each.end, span.end) - max(each.start, span.start)
        for n, each in during.items()
        if each.kind == SPEECH.name
    }
    return max(shared, key=shared.__getitem__, default=-1)
