"""The clips for a summary that has no query: what a talk says, or else what a video shows, from start to end."""

import math
from collections.abc import Iterator

import numpy as np

from storyreel.core.records import Floats, Integers, Keyframe, Passage, Span
from storyreel.core.vectors import unit
from storyreel.core.words import stop_words, words_of
from storyreel.models.loading import Models
from storyreel.models.roles import SENTENCES
from storyreel.search.clips import Clip, Edits, pool_size
from storyreel.search.cutting import picture_clip, spoken_clip
from storyreel.store.reader import Reader
from storyreel.tracks.speech import SPEECH

TALK_SHARE = 0.5
# Stop words aside, a sentence with fewer than the first says nothing, and with fewer than the second little.
LEAST_WORDS, FULL_SENTENCE_WORDS = 3, 6
# In strength, for each standard deviation by which a sentence is typical of its talk.
TYPICAL_WORTH, EMPTINESS_COST = 0.8, 2.5
# From the first of these strengths a sentence has something of a greeting, and from the second it is one.
SOMEWHAT_FORMAL, FORMALITY = -1.0, 1.0


def unasked_clips(reader: Reader, models: Models, videos: Integers, length: int, edits: Edits) -> list[Clip]:
    """The best first. Equals are in a shuffled order, so that none is favoured."""
    most, clips = 4 * pool_size(length), list[Clip]()
    for video in spread(videos.tolist(), most):
        passages, keyframes = reader.passages_of(video, [SPEECH.name]), reader.parts(Keyframe, video)
        spoken_share = sum(each.end - each.start for each in passages.values()) / reader.duration(video)
        count = math.ceil(most / len(videos))
        is_talk = len(passages) > len(keyframes) or spoken_share >= TALK_SHARE
        said = list(said_clips(reader, models, video, passages, count)) if is_talk else []
        clips += [
            clip for clip in said or shown_clips(reader, video, spread(keyframes, count)) if edits.allow(clip.span)
        ]
    return sorted((clips[at] for at in np.random.default_rng(0).permutation(len(clips))), key=lambda clip: -clip.match)


def spread[Item](items: list[Item], most: int) -> list[Item]:
    return [items[at] for at in np.linspace(0, len(items) - 1, min(len(items), most)).astype(int)]


def shown_clips(reader: Reader, video: int, keyframes: list[Keyframe]) -> Iterator[Clip]:
    reached = 0.0
    for keyframe in keyframes:
        if keyframe.time >= reached and (extent := picture_clip(reader, video, keyframe.time, (reached, math.inf))):
            reached = extent[1]
            yield Clip.unasked(Span(video, *extent, keyframe.time, 1.0, ("part of the video",)))


def said_clips(reader: Reader, models: Models, video: int, passages: dict[int, Passage], most: int) -> Iterator[Clip]:
    """The most telling passage of each stretch."""
    listed, reached = list(passages.values()), 0.0
    merits = merits_of(reader, models, listed, reader.some_rows(video, "passages", list(passages)))
    for stretch in np.array_split(np.arange(len(listed)), min(len(listed), most)):
        best = stretch[merits[stretch].argmax()]
        passage, merit = listed[best], float(merits[best])
        start, end = spoken_clip(reader, video, passage.start, passage.end)
        if start >= reached and merit > -math.inf:
            reached, time = end, (passage.start + passage.end) / 2
            yield Clip.unasked(Span(video, start, end, time, 1.0, ("part of the talk",)), merit, for_its_words=True)


def merits_of(reader: Reader, models: Models, passages: list[Passage], meanings: Floats) -> Floats:
    """A greeting, a farewell or mere filler has none at all."""
    typical = meanings @ unit(meanings.sum(axis=0))
    counts = [len(set(words_of(each.text, each.language)) - stop_words(each.language)) for each in passages]
    thinness = 1 - np.minimum(np.array(counts) / FULL_SENTENCE_WORDS, 1)
    merits = TYPICAL_WORTH * (typical - typical.mean()) / (typical.std() + 0.01) - EMPTINESS_COST * thinness
    scale = reader.spaces[SENTENCES.name].calibration.query
    formality = scale.strength(meanings @ models.formalities.T).max(axis=1)
    return np.where(
        (formality > FORMALITY) | (np.array(counts) < LEAST_WORDS),
        -np.inf,
        merits - EMPTINESS_COST * (formality - SOMEWHAT_FORMAL).clip(0),
    )
