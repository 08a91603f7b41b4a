"""Cuts a summary's clips as an editor would: whole sentences, shots long enough to read, and never inside a word."""

import numpy as np

from storyreel.core.records import Line, Shot
from storyreel.search.extents import LONGEST_CLIP_SECONDS, clip_around, pictures_at
from storyreel.store.reader import Reader
from storyreel.tracks.cues import LONGEST_PAUSE_SECONDS, LONGEST_SENTENCE_SECONDS, SENTENCE_END
from storyreel.tracks.evidence import Extent

SHORTEST_CLIP_SECONDS = 2.0
# Less of a shot than this is a flash.
SHORTEST_GLIMPSE_SECONDS = 1.25
# How much of a picture's clip may go at each end, so that it need not cut into a sentence.
MOST_TRIM_SHARE = 0.2
INSTANT = 1e-6


def spoken_clip(reader: Reader, video: int, start: float, end: float) -> Extent:
    """The whole sentences of which the span has a part."""
    around = reader.parts_during(Line, video, start - LONGEST_SENTENCE_SECONDS, end + LONGEST_SENTENCE_SECONDS)
    sentences = sentences_of(list(around.values()))
    held = [at for at, each in enumerate(sentences) if each[0] < end and start < each[1]]
    if not held:
        return start, end
    start, end = sentences[held[0]][0], max(sentences[at][1] for at in held)
    for following in sentences[held[-1] + 1 :]:
        if end - start < SHORTEST_CLIP_SECONDS and following[0] - end <= LONGEST_PAUSE_SECONDS:
            end = max(end, following[1])
    return start, end


def sentences_of(lines: list[Line]) -> list[Extent]:
    """A line that stops short of a full stop goes on in the next, unless a long pause comes first."""
    runs: list[list[Line]] = []
    for line in lines:
        before = runs[-1][-1] if runs else None
        if before and not SENTENCE_END.search(before.text) and line.start - before.end <= LONGEST_PAUSE_SECONDS:
            runs[-1].append(line)
        else:
            runs.append([line])
    sentences: list[Extent] = []
    for run in runs:
        start, end = run[0].start, max(line.end for line in run)
        sentences += [(start, end)] if end - start <= LONGEST_SENTENCE_SECONDS else [(x.start, x.end) for x in run]
    return sentences


def picture_clip(reader: Reader, video: int, time: float, room: Extent) -> Extent | None:
    """Nothing if too little of the `room` is left for it. A video that is itself too short is taken whole."""
    if (duration := reader.duration(video)) <= SHORTEST_CLIP_SECONDS:
        return (0.0, duration) if room[0] <= 0 and duration <= room[1] else None
    start, end = clip_around(reader, video, time)
    extent: Extent | None = max(start, room[0]), min(end, room[1])
    while extent:
        start, end = between_words(reader, video, extent, time)
        if end - start >= SHORTEST_CLIP_SECONDS and start <= time < end:
            return start, end
        extent = widened(reader, video, extent, time, room) if extent[1] - extent[0] < LONGEST_CLIP_SECONDS else None
    return None


def widened(reader: Reader, video: int, extent: Extent, time: float, room: Extent) -> Extent | None:
    """Into the next shot or the one before, whichever looks more like the one at `time`."""
    (start, end), options = extent, {}
    for shot in reader.parts_during(Shot, video, end + INSTANT, end + 2 * INSTANT).values():
        if (last := end + glimpse(min(shot.end, room[1]) - end)) > end + INSTANT:
            options[(end + last) / 2] = start, last
    for shot in reader.parts_during(Shot, video, start - 2 * INSTANT, start - INSTANT).values():
        if (first := start - glimpse(start - max(shot.start, room[0]))) < start - INSTANT:
            options[(first + start) / 2] = first, end
    if not options:
        return None
    own, *others = pictures_at(reader, [video] * (1 + len(options)), [time, *options])
    return list(options.values())[int(np.argmax(others @ own))]


def glimpse(seconds_left: float) -> float:
    """How much of a shot to add: all of it, if too little would remain."""
    return seconds_left if seconds_left < 2 * SHORTEST_GLIMPSE_SECONDS else SHORTEST_GLIMPSE_SECONDS


def between_words(reader: Reader, video: int, extent: Extent, time: float) -> Extent:
    """An edge moves out of a sentence if that costs little, and else out of a word. Inwards, to stay in its shot."""
    start, end = extent
    reach = MOST_TRIM_SHARE * (end - start)
    latest_start, earliest_end = min(start + reach, time), max(end - reach, time + INSTANT)
    for line in reader.transcript(video, *extent):
        if line.start < extent[0] < line.end:
            in_word = (word.end for word in line.words if word.start < extent[0] < word.end)
            start = max(start, line.end if line.end <= latest_start else next(in_word, start))
        if line.start < extent[1] < line.end:
            in_word = (word.start for word in line.words if word.start < extent[1] < word.end)
            end = min(end, line.start if line.start >= earliest_end else next(in_word, end))
    return start, end
