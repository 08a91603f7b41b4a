"""Gathers the clips from which a summary may be drawn."""

from collections import Counter, defaultdict

import numpy as np

from storyreel.records import Candidates, Floats, Integers, Passage, Span
from storyreel.search.evidence import Evidence, meaning_strength
from storyreel.search.ranking import FIRST_DEPTH, Search
from storyreel.store.reader import Reader
from storyreel.vectors import unit

LEAST_CANDIDATES, CANDIDATES_PER_MOMENT = 64, 4
# A clip that falls short of a match still counts if its video as a whole is about the query.
NEAR_MATCH, WHOLE_VIDEO_MATCH = -1.5, 0.25
NO_MATCH = -4.0


def gather_candidates(search: Search, length: int) -> Candidates:
    """Only clips that match: where there are few, the summary is short rather than padded."""
    wanted = max(LEAST_CANDIDATES, CANDIDATES_PER_MOMENT * length)
    hits = search.evidence(max(2 * FIRST_DEPTH, 8 * wanted))
    videos = np.unique(np.array([hit.video for hit in hits], np.int64))
    on_average, overall = (
        dict(zip(videos.tolist(), each.tolist(), strict=True)) for each in video_strengths(search, hits, videos)
    )

    floors = {video: NEAR_MATCH if strength >= WHOLE_VIDEO_MATCH else 0.0 for video, strength in on_average.items()}
    hits = [hit for hit in hits if hit.strength >= floors[hit.video]]
    clips, taken_from = [], Counter[int]()
    for strength, span in search.spans(hits, defaultdict(list), merge=False):
        taken_from[span.video] += 1
        if taken_from[span.video] <= 2 * length:  # One long video must leave room for the others.
            clips.append((strength, span))
    clips = sorted(clips, key=lambda clip: -clip[0] - overall[clip[1].video])[:wanted]
    return describe_clips(search.reader, clips, overall)


def video_strengths(search: Search, hits: list[Evidence], videos: Integers) -> tuple[Floats, Floats]:
    """How well each video matches on average, and overall: that is, on average and at its best."""
    best = {source: np.full(len(videos), NO_MATCH) for source in ("picture", "still", "speech", "chapter", "about")}
    for hit, place in zip(hits, np.searchsorted(videos, [hit.video for hit in hits]), strict=True):
        best[hit.source][place] = max(best[hit.source][place], hit.strength)
    pictures, speech = (search.reader.vectors(kind).rows(videos, 0) for kind in ("video_pictures", "video_speech"))
    means: dict[str, Floats] = {source: each.strengths(pictures) for source, each in search.pictures.items()}
    if search.query.meaning is not None:
        means["speech"] = meaning_strength(speech @ search.query.meaning)
    overall = [best["about"], *((mean + best[source]) / 2 for source, mean in means.items())]
    return np.max([best["about"], *means.values()], axis=0), np.logaddexp.reduce(overall)


def describe_clips(reader: Reader, clips: list[tuple[float, Span]], video_matches: dict[int, float]) -> Candidates:
    spans = [span for _, span in clips]
    videos = np.array([span.video for span in spans], np.int64)
    keyframes = np.array([(reader.keyframe_at(span.video, span.time) or (-1,))[0] for span in spans], np.int64)
    passages = np.array([spoken_passage(reader, span) for span in spans], np.int64)
    facts = [
        reader.connection.execute("SELECT duration, date FROM videos WHERE number = ?", (span.video,)).fetchone()
        for span in spans
    ]
    return Candidates(
        spans,
        pictures=unit(reader.vectors("keyframes").rows(videos, keyframes)),
        speech=unit(reader.vectors("passages").rows(videos, passages)),
        matches=np.array([strength for strength, _ in clips]),
        video_matches=np.array([video_matches[span.video] for span in spans]),
        positions=np.array([span.time / duration for span, (duration, _) in zip(spans, facts, strict=True)]),
        dates=[date for _, date in facts],
    )


def spoken_passage(reader: Reader, span: Span) -> int:
    """The number of the passage that is heard longest during the span, or -1."""
    during = reader.parts_during(Passage, span.video, span.start, span.end)
    shared = {
        n: min(each.end, span.end) - max(each.start, span.start) for n, each in during.items() if each.kind == "speech"
    }
    return max(shared, key=shared.__getitem__, default=-1)
