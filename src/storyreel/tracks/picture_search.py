"""Finds keyframes that show what a query describes, or that look like a still."""

from dataclasses import dataclass, replace
from itertools import groupby

import numpy as np

from storyreel.core.records import Calibration, Floats, Integers, Keyframe
from storyreel.core.vectors import unit
from storyreel.models.roles import PICTURES
from storyreel.store.reader import Reader
from storyreel.tracks.evidence import LONGEST_MERGE_SECONDS, Evidence, Extent, Finder, Query

# These three count in the model's own steps of strength, so that they carry from one model to another.
BACKGROUND_SHARPNESS, CONTEXT_SHARPNESS, GUIDE_PULL = 1.25, 0.5, 6.0
CONTEXT_KEYFRAMES = 7
MOST_CONTEXT_GAIN = 0.75
USUAL_VIDEOS = 1000
# Most moments are short, so the longer reach is tried only if the shorter is used up.
REACHES_KEYFRAMES = (12, 60)
WHOLE_SHOT_SECONDS = 20.0
# How much weaker than the hit a neighbour may be and still join it.
SLACK_IN_SHOT, SLACK_ACROSS_CUT = 1.5, 1.0


def strengths_of(cosines: Floats, pictures: Floats, background: Floats, calibration: Calibration) -> Floats:
    """Some pictures, such as a face or a caption, fit any text. Each is judged against its fit to everyday queries."""
    sharpness = BACKGROUND_SHARPNESS / calibration.query.step
    usual_fit = np.log(np.exp(sharpness * (pictures @ background.T)).mean(axis=1)) / sharpness
    return calibration.query.strength(cosines - usual_fit)


@dataclass(frozen=True, eq=False)
class PictureSearch(Finder):
    """`background` holds the vectors of everyday queries. There is none where `query` is a still."""

    reader: Reader
    query: Floats
    background: Floats | None
    shelf: str = "keyframes"

    @property
    def calibration(self) -> Calibration:
        return self.reader.spaces[PICTURES.name].calibration

    def strengths(self, vectors: Floats) -> Floats:
        if self.background is None:
            return self.calibration.example.strength(vectors @ self.query)
        return strengths_of(vectors @ self.query, vectors, self.background, self.calibration)

    def find(self, depth: int, videos: Integers | None) -> list[Evidence]:
        probe = self.query if self.background is None else self.query - self.background.mean(axis=0)
        hits = self.reader.vectors(self.shelf).search(probe, depth, videos)
        strengths = self._strengths_in_context(hits.videos, hits.numbers)
        keys = list(zip(hits.videos.tolist(), hits.numbers.tolist(), strict=True))
        keyframes = self.reader.parts_at(Keyframe, keys)
        why = ("looks like the still" if self.background is None else "picture",)
        return [
            Evidence(self, *key, keyframes[key].start, keyframes[key].end, keyframes[key].time, strength, why)
            for key, strength in zip(keys, strengths.tolist(), strict=True)
        ]

    def extent(self, reader: Reader, hit: Evidence, peers: list[Evidence]) -> Extent:
        return picture_extent(reader, self, hit)

    def on_average(self, reader: Reader, query: Query, videos: Integers) -> Floats:
        return self.strengths(reader.vectors("video_pictures").rows(videos, 0))

    def steered(self, guides: Floats) -> "PictureSearch":
        """Towards what sets the guide images apart from the archive's usual picture."""
        if self.background is None:
            return self
        videos = np.array(self.reader.live_videos()[:USUAL_VIDEOS], np.int64)
        usual = self.vectors(videos, self.reader.vectors(self.shelf).counts(videos) // 2)
        usual = usual.sum(axis=0) / max(usual.any(axis=1).sum(), 1)
        lean = guides.mean(axis=0) - usual
        lean -= (lean @ usual) / max(usual @ usual, 1e-9) * usual  # The usual picture neither gains nor loses.
        return replace(self, query=self.query + GUIDE_PULL * self.calibration.query.step * lean)

    def vectors(self, videos: Integers, numbers: Integers) -> Floats:
        return self.reader.vectors(self.shelf).rows(videos, numbers)

    def _strengths_in_context(self, videos: Integers, numbers: Integers) -> Floats:
        """A description is often spread over several frames, so half the strength comes from those around.

        They are pooled by how well each fits, so that a short item in a long programme is not drowned.
        """
        if self.background is None:
            return self.strengths(self.vectors(videos, numbers))
        around = numbers[:, None] + np.arange(-CONTEXT_KEYFRAMES, CONTEXT_KEYFRAMES + 1)
        exists = (around >= 0) & (around < self.reader.vectors(self.shelf).counts(videos)[:, None])
        keys, rows = np.unique(videos[:, None] << 32 | np.where(exists, around, numbers[:, None]), return_inverse=True)
        vectors, rows = self.vectors(keys >> 32, keys & 0xFFFFFFFF), rows.reshape(around.shape)
        weights = np.exp(CONTEXT_SHARPNESS / self.calibration.query.step * (vectors @ self.query))[rows] * exists
        context = weighted_sums(weights, vectors, rows)
        own = self.strengths(vectors[rows[:, CONTEXT_KEYFRAMES]])
        # Standing next to a match does not make a frame one.
        return own + np.minimum((self.strengths(unit(context)) - own) / 2, MOST_CONTEXT_GAIN)


def weighted_sums(weights: Floats, vectors: Floats, rows: Integers) -> Floats:
    """(sums, terms) each → (sums, width). A few at a time stay in the processor's cache, which is thrice as quick."""
    sums = np.zeros((len(rows), vectors.shape[1]), np.float32)
    for some in (slice(first, first + 16) for first in range(0, len(rows), 16)):
        sums[some] = (weights[some, None] @ vectors[rows[some]])[:, 0]
    return sums


def picture_extent(reader: Reader, search: PictureSearch, hit: Evidence, reach: int = REACHES_KEYFRAMES[0]) -> Extent:
    """Grows over the shot, or the part of a long take that matches, and on over cuts while the match holds."""
    first = max(hit.number - reach, 0)
    keyframes = reader.parts(Keyframe, hit.video, first, hit.number + reach)
    strengths = search.strengths(search.vectors(np.full(len(keyframes), hit.video), first + np.arange(len(keyframes))))
    pieces: list[list[int]] = []
    for _, run in groupby(range(len(keyframes)), lambda at: keyframes[at].shot):
        shot = list(run)
        is_short = keyframes[shot[-1]].end - keyframes[shot[0]].start <= WHOLE_SHOT_SECONDS
        pieces += [shot] if is_short else [[at] for at in shot]
    low = high = next(number for number, piece in enumerate(pieces) if hit.number - first in piece)
    peak = strengths[pieces[low]].max()

    def joins(neighbour: int, edge: int) -> bool:
        if not 0 <= neighbour < len(pieces):
            return False
        strength = strengths[pieces[neighbour]].max()
        if keyframes[pieces[neighbour][0]].shot == keyframes[pieces[edge][0]].shot:
            return bool(strength >= peak - SLACK_IN_SHOT)
        length = keyframes[pieces[max(high, neighbour)][-1]].end - keyframes[pieces[min(low, neighbour)][0]].start
        return bool(strength >= max(peak - SLACK_ACROSS_CUT, 0)) and length <= LONGEST_MERGE_SECONDS

    while True:
        if joins(high + 1, high):
            high += 1
        elif joins(low - 1, low):
            low -= 1
        else:
            break
    is_cut_off = (first > 0 and low <= 1) or (first + len(keyframes) > hit.number + reach and high >= len(pieces) - 2)
    if is_cut_off and reach < REACHES_KEYFRAMES[-1]:
        return picture_extent(reader, search, hit, REACHES_KEYFRAMES[-1])
    return keyframes[pieces[low][0]].start, keyframes[pieces[high][-1]].end
