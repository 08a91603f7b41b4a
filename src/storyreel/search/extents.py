"""The natural stretch of video around a time, and the picture that stands for it."""

import numpy as np

from storyreel.core.records import Floats, Passage, Shot
from storyreel.core.vectors import unit
from storyreel.store.reader import Reader
from storyreel.tracks.speech import SPEECH

USUAL_CLIP_SECONDS, LONGEST_CLIP_SECONDS, LONGEST_SILENT_CLIP_SECONDS = 6.0, 15.0, 30.0


def clip_around(reader: Reader, video: int, time: float) -> tuple[float, float]:
    """The shot, or in a long one the sentences being spoken.

    Only a long take with no words has nowhere natural to cut, and there a few seconds are taken.
    """
    shot = next(iter(reader.parts_during(Shot, video, time, time + 1e-6).values()), None)
    first, last = (shot.start, shot.end) if shot else (0.0, reader.duration(video))
    if last - first <= LONGEST_CLIP_SECONDS:
        return first, last
    near = reader.parts_during(
        Passage, video, max(time - USUAL_CLIP_SECONDS, first), min(time + USUAL_CLIP_SECONDS, last)
    )
    if spoken := [each for each in near.values() if each.kind == SPEECH.name]:
        nearest = min(spoken, key=lambda each: max(each.start - time, time - each.end))
        edges = [first, *(edge for each in spoken for edge in (each.start, each.end)), last]
        # A picture in a pause is reached by running on to the next sentence's edge.
        start = nearest.start if nearest.start <= time else max(edge for edge in edges if edge <= time)
        end = nearest.end if nearest.end > time else min(edge for edge in edges if edge > time)
        if min(end, last) - max(start, first) <= LONGEST_SILENT_CLIP_SECONDS:
            return max(start, first), min(end, last)
    if last - first <= LONGEST_SILENT_CLIP_SECONDS:
        return first, last
    start = min(max(time - USUAL_CLIP_SECONDS / 2, first), last - USUAL_CLIP_SECONDS)
    return start, start + USUAL_CLIP_SECONDS


def pictures_at(reader: Reader, videos: list[int], times: list[float]) -> Floats:
    """Unit rows, and zeros where a video has no pictures."""
    keyframes = [(reader.keyframe_at(video, time) or (-1,))[0] for video, time in zip(videos, times, strict=True)]
    return unit(reader.vectors("keyframes").rows(np.array(videos, np.int64), np.array(keyframes, np.int64)))
