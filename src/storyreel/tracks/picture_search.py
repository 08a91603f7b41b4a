"""Finds keyframes that show what a query describes, or that look like a still."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from storyreel.core.records import Calibration, Floats, Integers, Keyframe
from storyreel.core.vectors import cosines, unit
from storyreel.models.encoder import PictureEncoder
from storyreel.models.roles import PICTURES
from storyreel.store.reader import Reader
from storyreel.store.text_index import Key
from storyreel.tracks.evidence import Evidence, Extent, Finder, Query
from storyreel.tracks.picture_extent import REACH_KEYFRAMES, picture_extent

# These three count in the model's own steps of strength, so that they carry from one model to another.
BACKGROUND_SHARPNESS, CONTEXT_SHARPNESS, GUIDE_PULL = 1.25, 0.5, 6.0
CONTEXT_KEYFRAMES = 7
MOST_CONTEXT_GAIN = 0.75
# Not all of a long description is ever in one frame.
MOST_DETAIL = 1.25
MOST_IN_A_SCENE, DOUBT_COST = 0.3, 3.0
USUAL_VIDEOS = 1000
# The hit of this rank shows what the archive offers by chance, which is usually this strong. On a plateau, the best
# hit lies nearer to it than this.
RUNNER_UP, BY_CHANCE, PLATEAU = 24, -1.7, 0.75
MOST_LIFT, MOST_DROP, CLEAR = 0.5, 1.0, 2.0


def strengths_of(fits: Floats, pictures: Floats, background: Floats, calibration: Calibration) -> Floats:
    """Some pictures, such as a face or a caption, fit any text. Each is judged against its fit to everyday queries."""
    sharpness = BACKGROUND_SHARPNESS / calibration.query.step
    usual_fit = np.log(np.exp(sharpness * cosines(pictures, background)).mean(axis=1)) / sharpness
    return calibration.query.strength(fits - usual_fit)


@dataclass(frozen=True, eq=False)
class PictureSearch(Finder):
    """`background` holds the vectors of everyday queries. There is none where `query` is a still.

    `handicap` is what every picture's strength loses, for what the query is like.
    """

    reader: Reader
    query: Floats
    background: Floats | None
    shelf: str = "keyframes"
    handicap: float = 0.0
    detail: float = 1.0
    doubts_query: bool = False

    @classmethod
    def for_text(cls, reader: Reader, query: Floats, encoder: PictureEncoder) -> Self:
        """Some picture resembles any statement, and a part of a long description fits better than a short one can."""
        scale, picturing = reader.spaces[PICTURES.name].calibration.query, encoder.picturing
        detail = min(picturing.detail(query), MOST_DETAIL)
        doubt = min(max(picturing.abstractness(query) - MOST_IN_A_SCENE, 0), 1 - MOST_IN_A_SCENE)
        handicap = (detail - 1) * scale.match / scale.step + DOUBT_COST * doubt
        return cls(reader, query, encoder.background, handicap=handicap, detail=detail, doubts_query=doubt > 0)

    @property
    def is_by_example(self) -> bool:  # type: ignore[override]
        return self.background is None

    @property
    def calibration(self) -> Calibration:
        return self.reader.spaces[PICTURES.name].calibration

    def strengths(self, vectors: Floats) -> Floats:
        if self.background is None:
            return self.calibration.example.strength(vectors @ self.query)
        return strengths_of(vectors @ self.query, vectors, self.background, self.calibration) - self.handicap

    def find(self, depth: int, videos: Integers | None) -> list[Evidence]:
        probe = self.query if self.background is None else self.query - self.background.mean(axis=0)
        hits = self.reader.vectors(self.shelf).search(probe, depth, videos)
        strengths = self._strengths_in_context(hits.videos, hits.numbers)
        keys = list(zip(hits.videos.tolist(), hits.numbers.tolist(), strict=True))
        return self._hits(keys, self.reader.parts_at(Keyframe, keys), strengths)

    def during(self, video: int, start: float, end: float) -> list[Evidence]:
        keyframes = self.reader.parts_during(Keyframe, video, start, end)
        strengths = self.strengths(self.vectors(np.full(len(keyframes), video), np.array(list(keyframes), np.int64)))
        keyed = {(video, number): keyframe for number, keyframe in keyframes.items()}
        return self._hits(list(keyed), keyed, strengths)

    def _hits(self, keys: list[Key], keyframes: dict[Key, Keyframe], strengths: Floats) -> list[Evidence]:
        why = ("looks like the still" if self.background is None else "picture",)
        return [
            Evidence(self, *key, keyframes[key].start, keyframes[key].end, keyframes[key].time, strength, why)
            for key, strength in zip(keys, strengths.tolist(), strict=True)
        ]

    def extent(self, reader: Reader, hit: Evidence, peers: list[Evidence]) -> Extent:
        first = max(hit.number - REACH_KEYFRAMES, 0)
        keyframes = reader.parts(Keyframe, hit.video, first, hit.number + REACH_KEYFRAMES)
        vectors = self.vectors(np.full(len(keyframes), hit.video), first + np.arange(len(keyframes)))
        return picture_extent(keyframes, self.strengths(vectors), hit.number - first, is_still=self.is_by_example)

    def lift(self, hits: list[Evidence]) -> float:
        if self.is_by_example or len(hits) <= 2 * RUNNER_UP:
            return 0.0
        strengths = np.array([hit.strength for hit in hits])
        alone = self.strengths(self.vectors(*np.array([(hit.video, hit.number) for hit in hits]).T))
        # Whether a thing is there at all is told by one frame: in context, a brief shot would never match.
        as_particular = max(alone.max() - strengths.max(), 0) + lift_if_particular(alone + self.handicap)
        particular = min(max((self.detail - 1) / (MOST_DETAIL - 1), 0), 1)
        return float(particular * as_particular + (1 - particular) * lift_if_common(strengths))

    def on_average(self, reader: Reader, query: Query, videos: Integers) -> Floats:
        return self.strengths(reader.vectors("video_pictures").rows(videos, 0))

    def steered(self, guides: Floats) -> PictureSearch:
        """Towards what sets the guide images apart from the archive's usual picture."""
        if self.background is None:
            return self
        videos = np.array(self.reader.live_videos()[:USUAL_VIDEOS], np.int64)
        usual = self.vectors(videos, self.reader.vectors(self.shelf).counts(videos) // 2)
        usual = usual.sum(axis=0) / max(int(usual.any(axis=1).sum()), 1)
        lean = guides.mean(axis=0) - usual
        lean -= (lean @ usual) / max(float(usual @ usual), 1e-9) * usual  # The usual picture neither gains nor loses.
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


def lift_if_particular(strengths: Floats) -> float:
    """Where a long description fits many frames, they all show one part of it, unless they all match clearly."""
    runner_up = float(np.sort(strengths)[-1 - RUNNER_UP])
    in_plenty = min(runner_up - CLEAR, 0)
    return min(max((BY_CHANCE - runner_up) / 2, -MOST_DROP, in_plenty), MOST_LIFT)


def lift_if_common(strengths: Floats) -> float:
    """A common subject fits many frames alike, and none stands out."""
    best, runner_up = np.sort(strengths)[[-1, -1 - RUNNER_UP]].tolist()
    return max(min(PLATEAU - (best - runner_up), MOST_LIFT - best, MOST_LIFT), 0)


def weighted_sums(weights: Floats, vectors: Floats, rows: Integers) -> Floats:
    """(sums, terms) each → (sums, width). A few at a time stay in the processor's cache, which is thrice as quick."""
    sums = np.zeros((len(rows), vectors.shape[1]), np.float32)
    for some in (slice(first, first + 16) for first in range(0, len(rows), 16)):
        sums[some] = (weights[some, None] @ vectors[rows[some]])[:, 0]
    return sums
