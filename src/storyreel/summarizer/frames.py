"""The candidates as numbers. As in the paper, each is called a frame, though it stands for a clip."""

from typing import Any, NamedTuple, Self

import numpy as np

from storyreel.core.records import VIDEO_SAY, Candidates, Floats, Integers, Mask
from storyreel.core.vectors import unit

# The mean of a small pool is mostly its own frames, and taking all of it away would make them all opposites.
CENTRING_PRIOR = 8
# The weight of the words beside the picture. In a talk the picture hardly changes, and says little.
SPEECH_WEIGHT, SPEECH_WEIGHT_IN_TALK = 0.6, 2.0


def relevance_of(matches: Floats, video_matches: Floats) -> Floats:
    return (matches + VIDEO_SAY * video_matches) / (1 + VIDEO_SAY)


class Guides(NamedTuple):
    """Pictures of the subject, of which there may be none: as frames' `vectors` are, and as their `subjects` are."""

    vectors: Floats
    subjects: Floats


class Frames(NamedTuple):
    """The arrays have a row for every frame, and are as in `Candidates`. `vectors` are centred unit rows.

    `times` (N, 2) are starts and ends. `is_timed` says whether the summary must fit a duration.
    """

    vectors: Floats
    subjects: Floats
    videos: Integers
    matches: Floats
    video_matches: Floats
    support: Floats
    are_matches: Mask
    times: Floats
    positions: Floats
    texts: Floats
    guides: Guides
    has_query: bool = True
    is_timed: bool = False

    @classmethod
    def of(cls, candidates: Candidates, among: list[int], guides: Guides, *, is_timed: bool = False) -> Self:
        """A clip's vector is its picture and its words, each about the pool's mean."""
        pictures, speech = candidates.pictures[among], candidates.speech[among]
        spans = [candidates.spans[number] for number in among]
        has_twin = (pictures @ pictures.T >= candidates.same_picture).sum(axis=1) > 1
        weight = SPEECH_WEIGHT_IN_TALK if 2 * has_twin.sum() > len(among) else SPEECH_WEIGHT
        return cls(
            vectors=unit(np.hstack([centred(pictures, pictures), weight * centred(speech, speech)])),
            subjects=candidates.subjects[among],
            videos=np.array([span.video for span in spans], np.int64),
            matches=candidates.matches[among],
            video_matches=candidates.video_matches[among],
            support=candidates.support[among],
            are_matches=candidates.are_matches[among],
            times=np.array([(span.start, span.end) for span in spans]).reshape(-1, 2),
            positions=candidates.positions[among],
            texts=candidates.texts[among],
            guides=guides._replace(vectors=np.pad(centred(guides.vectors, pictures), ((0, 0), (0, speech.shape[1])))),
            has_query=candidates.has_query,
            is_timed=is_timed,
        )

    @property
    def relevance(self) -> Floats:
        return relevance_of(self.matches, self.video_matches)

    @property
    def seconds(self) -> Floats:
        return self.times[:, 1] - self.times[:, 0]

    def only(self, rows: Mask | Integers) -> Self:
        arrays: dict[str, Any] = {name: x[rows] for name, x in self._asdict().items() if isinstance(x, np.ndarray)}
        return self._replace(**arrays)


def centred(rows: Floats, pool: Floats) -> Floats:
    centre = pool.sum(axis=0) / (pool.any(axis=1).sum() + CENTRING_PRIOR)
    return unit((rows - centre) * rows.any(axis=1, keepdims=True))
