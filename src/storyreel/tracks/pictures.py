"""The pictures track: a vector for each keyframe. `picture_search` says how they match, and how far a hit reaches."""

from bisect import bisect_left, bisect_right
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import numpy as np

from storyreel.core.errors import InputError
from storyreel.core.records import Floats, Footage, Keyframe, Observed, Shelf
from storyreel.core.vectors import unit
from storyreel.models.loading import Models
from storyreel.models.roles import PICTURES
from storyreel.store.reader import Reader
from storyreel.tracks.evidence import Finder, Query
from storyreel.tracks.picture_search import PictureSearch
from storyreel.tracks.track import Parts, Track


class PicturesTrack(Track):
    name, made_from, role = "pictures", "keyframes", PICTURES
    cost, makes_footage, stand_in = 0.05, True, "thumbnails"

    @property
    def shelf(self) -> str:
        return "keyframes"

    def shelves(self) -> list[Shelf]:
        return [
            Shelf("keyframes", PICTURES.name, "keyframes", is_searched=True, track=self.name),
            Shelf("segment_pictures", PICTURES.name, "segments"),
            Shelf("video_pictures", PICTURES.name, "video"),
        ]

    def run(self, models: Models, items: list[Any]) -> Iterable[Floats]:
        return models.pictures.encode(items)

    def observed(self, results: Sequence[Floats], footage: Footage) -> Observed:
        # Half precision is what the archive stores, so what is derived now can be derived again, to the bit.
        return Observed(vectors=np.array(results, np.float16))

    def derived(self, parts: Parts, vectors: Mapping[str, Floats]) -> dict[str, Floats]:
        if "keyframes" not in vectors:
            return {}
        means = np.stack(
            [on_screen(each.start, each.end, parts.keyframes, vectors["keyframes"])[0] for each in parts.segments]
        )
        return {"segment_pictures": means, "video_pictures": unit(means.sum(axis=0, keepdims=True))}

    def vectors_from_stored(self, reader: Reader, video: int, models: Models) -> Floats:
        from storyreel.media.images import open_image, square

        encoder, video_id = models.pictures, reader.facts(video).id
        vectors = np.zeros((reader.count_parts(reader.shelves["keyframes"], video), encoder.space.width), np.float16)
        size = self.batching(models, workers=1).size
        for first in range(0, len(vectors), size):
            stills = {}
            for number in range(first, min(first + size, len(vectors))):
                try:
                    stills[number] = square(open_image(reader.folder.thumbnail(video_id, number)), encoder.side)
                except InputError:
                    continue  # Its vector stays zero, and `check` reports the loss.
            if stills:
                vectors[list(stills)] = encoder.encode(list(stills.values()))
        return vectors

    def finders(self, reader: Reader, models: Models, query: Query) -> list[Finder]:
        finders: list[Finder] = []
        if PICTURES.name in query.vectors:
            finders.append(PictureSearch.for_text(reader, query.vectors[PICTURES.name], models.pictures))
        if query.still is not None:
            finders.append(PictureSearch(reader, query.still, None))
        return finders


def on_screen(start: float, end: float, keyframes: list[Keyframe], vectors: Floats) -> tuple[Floats, float]:
    """The mean of a span's keyframes by their time on screen, and the time of the most typical."""
    first = bisect_right(keyframes, start, key=lambda keyframe: keyframe.end)
    last = bisect_left(keyframes, end, key=lambda keyframe: keyframe.start)
    keyframes, vectors = keyframes[first:last], vectors[first:last].astype(np.float32)
    mean = unit(np.array([min(each.end, end) - max(each.start, start) for each in keyframes]) @ vectors)
    typical = keyframes[int((vectors @ mean).argmax())].time if keyframes else -1
    return mean, typical if start <= typical < end else (start + end) / 2
