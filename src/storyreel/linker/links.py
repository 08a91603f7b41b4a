"""Links from an anchor to segments of other videos: related to it, and unlike each other."""

import math
from dataclasses import dataclass

import numpy as np

from storyreel.linker.model import LinkModel, Pairs, load_link_model
from storyreel.linker.reasons import Closeness, explain
from storyreel.records import Floats, Integers, Segment, Span
from storyreel.store.reader import Reader
from storyreel.vectors import unit

LEAST_DEPTH = 64
CONTEXT_SECONDS = 15.0
CONTEXT_WEIGHT = 0.25
WHOLE_VIDEO_SHARE = 0.6
SPEECH_WEIGHT, BIDNN_WEIGHT = 0.7, 0.5
# What a target loses for its likeness to one already offered, and for each earlier target from its video.
REPEAT_COST, SAME_VIDEO_COST = 0.05, 0.02
SAME_FOOTAGE = 0.97


@dataclass(frozen=True)
class Anchor:
    video: int
    start: float
    end: float


def find_links(reader: Reader, anchor: Anchor, videos: Integers | None, limit: int) -> list[Span]:
    """Best first. The first of each span's `why` is the reason for the link."""
    model, own = load_link_model(reader), anchor_vectors(reader, anchor)
    own_video = video_vectors(reader, np.array([anchor.video]))
    owners, numbers = candidates(reader, model, own, own_video, anchor.video, videos, max(LEAST_DEPTH, 2 * limit))
    if not len(owners):
        return []
    targets = Pairs(*(reader.vectors(kind).rows(owners, numbers) for kind in ("segment_speech", "segment_pictures")))
    relevance = (1 - WHOLE_VIDEO_SHARE) * relatedness(model, own, targets)
    relevance += WHOLE_VIDEO_SHARE * relatedness(model, own_video, video_vectors(reader, owners))
    speech, pictures = cosines(own, targets)
    # The same pictures with no new words are a re-upload, which adds nothing.
    has_new_words = targets.speech.any(axis=1) & (speech < 0.9)
    relevance[(pictures > SAME_FOOTAGE) & ~has_new_words] = -np.inf

    chosen = diversify(relevance, unit(np.hstack(model.centred(targets))), owners, limit)
    keys = [(int(owners[row]), int(numbers[row])) for row in chosen]
    segments = reader.parts_at(Segment, keys)
    says = shows = unit(np.zeros(len(owners)))
    if model.trust:
        says, shows = (
            model.trust * each for each in cosines(model.translate(model.centred(own)), model.centred(targets))
        )
    links = []
    for row, key in zip(chosen, keys, strict=True):
        segment, score = segments[key], 1 / (1 + math.exp(-6 * (relevance[row] - 0.1)))
        closeness = Closeness(float(speech[row]), float(pictures[row]), float(says[row]), float(shows[row]))
        why, weak = explain(
            reader,
            closeness,
            (anchor.video, anchor.start - CONTEXT_SECONDS, anchor.end + CONTEXT_SECONDS),
            (key[0], segment.start, segment.end),
        )
        links.append(Span(key[0], segment.start, segment.end, segment.time, score, why, weak))
    return links


def anchor_vectors(reader: Reader, anchor: Anchor) -> Pairs:
    """Its segments by the time that they share with it, and a little of those around."""
    segments = reader.parts_during(Segment, anchor.video, anchor.start - CONTEXT_SECONDS, anchor.end + CONTEXT_SECONDS)

    def shares(margin: float) -> Floats:
        start, end = anchor.start - margin, anchor.end + margin
        return np.array([max(min(each.end, end) - max(each.start, start), 0) for each in segments.values()]) / (
            end - start
        )

    weights = shares(1e-3) + CONTEXT_WEIGHT * shares(CONTEXT_SECONDS)
    owners, numbers = np.full(len(segments), anchor.video), np.array(list(segments))
    return Pairs(
        *(
            unit(weights @ reader.vectors(kind).rows(owners, numbers))[None]
            for kind in ("segment_speech", "segment_pictures")
        )
    )


def video_vectors(reader: Reader, videos: Integers) -> Pairs:
    return Pairs(reader.vectors("video_speech").rows(videos, 0), reader.vectors("video_pictures").rows(videos, 0))


def candidates(
    reader: Reader, model: LinkModel, own: Pairs, own_video: Pairs, without: int, videos: Integers | None, depth: int
) -> tuple[Integers, Integers]:
    """The videos and numbers of the segments nearest to the anchor in each modality, and to its translations."""
    centred = model.centred(own)
    probes = Pairs(*(a + b for a, b in zip(centred, model.centred(own_video), strict=True)))
    keys = [np.zeros(0, np.int64)]
    for pair in [probes, *([model.translate(centred)] if model.trust else [])]:
        for kind, probe in (("segment_speech", pair.speech[0]), ("segment_pictures", pair.pictures[0])):
            if probe.any():
                hits = reader.vectors(kind).search(probe, depth, videos, without=without)  # type: ignore[arg-type]
                keys.append((hits.videos << 32 | hits.numbers)[hits.scores != 0])
    unique = np.unique(np.concatenate(keys))
    return unique >> 32, unique & 0xFFFFFFFF


def cosines(one: Pairs, many: Pairs) -> tuple[Floats, Floats]:
    return many.speech @ one.speech[0], many.pictures @ one.pictures[0]


def relatedness(model: LinkModel, one: Pairs, many: Pairs) -> Floats:
    """A weighted mean of the cosines that the two have in common, so that silence is no handicap."""
    one, many = model.centred(one), model.centred(many)
    speech, pictures = cosines(one, many)
    total = SPEECH_WEIGHT * speech + pictures
    weight = SPEECH_WEIGHT * (speech != 0) + (pictures != 0)
    if model.trust:
        total += BIDNN_WEIGHT * model.trust * (model.embed(many) @ model.embed(one)[0])
        weight += BIDNN_WEIGHT * model.trust
    # One cosine strays further from 0 by chance than a mean of three, so less evidence is drawn towards 0.
    return total / np.sqrt(np.maximum(weight, 1e-6) * (1 + SPEECH_WEIGHT + BIDNN_WEIGHT))


def diversify(relevance: Floats, vectors: Floats, owners: Integers, limit: int) -> list[int]:
    """Maximal marginal relevance."""
    chosen: list[int] = []
    remaining, likeness = relevance.copy(), np.zeros(len(relevance))
    while len(chosen) < limit and remaining.max() > -np.inf:
        chosen.append(best := int((remaining - REPEAT_COST * likeness).argmax()))
        likeness = np.maximum(likeness, vectors @ vectors[best])
        remaining -= SAME_VIDEO_COST * (owners == owners[best])
        remaining[best] = -np.inf
    return chosen
