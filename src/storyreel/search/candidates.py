"""Describes the clips from which a summary may be drawn."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from itertools import batched, islice

import numpy as np

from storyreel.core.records import Candidates, Floats, Keyframe, Passage, Span, Support
from storyreel.core.vectors import unit
from storyreel.models.encoder import PictureEncoder
from storyreel.models.roles import PICTURES, SENTENCES
from storyreel.search.clips import LEAST_CANDIDATES, Clip
from storyreel.search.extents import pictures_at
from storyreel.store.reader import Reader
from storyreel.tracks.evidence import Query
from storyreel.tracks.metadata import DESCRIPTION, TITLE
from storyreel.tracks.picture_search import strengths_of
from storyreel.tracks.speech import SPEECH


def without_slates(reader: Reader, clips: Iterable[Clip], encoder: PictureEncoder, most: int | None) -> list[Clip]:
    """A lecture may be nothing but slides, and someone may be looking for test cards: then they stay."""
    slates = list[Clip]()

    def footage() -> Iterator[Clip]:
        for some in batched(clips, LEAST_CANDIDATES // 4, strict=False):
            for clip, is_slate in zip(some, are_slates(reader, [each.span for each in some], encoder), strict=True):
                if is_slate:
                    slates.append(clip)
                else:
                    yield clip

    kept = list(islice(footage(), most))
    matching_slates = [clip for clip in slates if clip.is_match][:most]
    return kept if any(clip.is_match for clip in kept) else matching_slates or kept


def are_slates(reader: Reader, spans: list[Span], encoder: PictureEncoder) -> list[bool]:
    pictures, calibration = pictures_of(reader, spans), reader.spaces[PICTURES.name].calibration
    fits = strengths_of((pictures @ encoder.slates.T).max(axis=1), pictures, encoder.background, calibration)
    # Words can be spoken over black, where no keyframe stands.
    return [
        bool(fit > 0 or (picture.any() and not has_keyframe(reader, span)))
        for span, picture, fit in zip(spans, pictures, fits, strict=True)
    ]


def candidates_from(
    reader: Reader,
    clips: list[Clip],
    pins: list[Span],
    query: Query | None,
    subjects_at: Callable[[list[Span]], Floats],
) -> Candidates:
    """The pins come first, each as good as the best clip."""
    best = max(clips, key=lambda clip: clip.match + clip.video_match, default=None)
    pinned = (
        replace(best, span=pin, is_match=True, for_its_words=False) if best else Clip.unasked(pin) for pin in pins
    )
    clips = [*pinned, *clips]
    spans = [clip.span for clip in clips]
    videos = np.array([span.video for span in spans], np.int64)
    facts = {video: reader.facts(video) for video in set(videos.tolist())}
    texts: Floats = np.array([video_text(reader, video) for video in facts], np.float32).reshape(
        len(facts), reader.width("passages")
    )
    if query and query.meaning is not None:
        texts = (texts @ query.meaning)[:, None] * texts
    return Candidates(
        spans,
        pinned=len(pins),
        has_query=query is not None,
        subjects=subjects_at(spans),
        pictures=pictures_of(reader, spans),
        speech=unit(
            reader.vectors("passages").rows(
                videos, np.array([spoken_passage(reader, span) for span in spans], np.int64)
            )
        ),
        texts=texts[[list(facts).index(span.video) for span in spans]],
        matches=np.array([clip.match for clip in clips]),
        video_matches=np.array([clip.video_match for clip in clips]),
        support=np.array([clip.support for clip in clips]).reshape(-1, len(Support._fields)),
        are_matches=np.array([clip.is_match for clip in clips], bool),
        for_their_words=[clip.for_its_words for clip in clips],
        positions=np.array([span.time / facts[span.video].duration for span in spans]),
        dates=[facts[span.video].date for span in spans],
        same_picture=reader.spaces[PICTURES.name].calibration.same,
        same_speech=reader.spaces[SENTENCES.name].calibration.same,
    )


def has_keyframe(reader: Reader, span: Span) -> bool:
    return bool(reader.parts_during(Keyframe, span.video, span.time, span.time + 1e-6))


def pictures_of(reader: Reader, spans: list[Span]) -> Floats:
    return pictures_at(reader, [span.video for span in spans], [span.time for span in spans])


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
