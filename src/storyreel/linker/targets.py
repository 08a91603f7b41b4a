"""Makes a link of a segment: where it lands, why, and whether it is weak."""

from collections.abc import Callable
from functools import lru_cache
from typing import Any, NamedTuple

import numpy as np

from storyreel.core.records import Floats, Keyframe, LinkKind, Passage, Scale, Shot, Span
from storyreel.linker.anchors import AnchorView
from storyreel.linker.concepts import Concepts
from storyreel.linker.focus import Focus
from storyreel.linker.grounds import NAMED, Grounds
from storyreel.linker.inspection import Inspection
from storyreel.linker.parts import Found
from storyreel.linker.reuploads import ReuploadCheck
from storyreel.linker.rows import PICTURE_WEIGHT, SPEECH_WEIGHT, codes_of, words_in
from storyreel.linker.spaces import Space
from storyreel.linker.vocabulary import Token
from storyreel.store.reader import Reader
from storyreel.tracks.evidence import score_of

# From the cosine of two codes, times the trust in the BiDNN.
LEARNED = Scale(match=0.45, step=0.2)
SHORTEST_SECONDS, KEPT_INSPECTIONS = 3.0, 256
Inspect = Callable[[int, float, float], Inspection]


class Target(NamedTuple):
    """`segment` is its video and the start of its segment."""

    segment: tuple[int, float]
    kind: LinkKind
    span: Span


def inspector(reader: Reader, concepts: Concepts) -> Inspect:
    """The anchors of one summary mostly have the same targets."""
    return lru_cache(KEPT_INSPECTIONS)(lambda *span: Inspection(reader, concepts, Focus.read(reader, *span)))


class Targets:
    """For one anchor."""

    def __init__(self, reader: Reader, view: AnchorView, inspect: Inspect) -> None:
        self._reader, self._view, self._code = reader, view, codes_of(view.vector)
        self._grounds, self._is_reupload = Grounds(reader, view), ReuploadCheck(reader, view)
        self._inspect = inspect

    def closeness(self, found: Found) -> Floats:
        """How near the best shot and the best sentence of each come to the anchor's own, among the archive's."""
        model, here = self._view.model, self._view.focus
        segments = zip(found.rows, found.videos.tolist(), strict=True)
        there = [self._inspected(row, video).focus for row, video in segments]
        pictures = best_cosines(model.pictures, here.frames, [each.frames for each in there])
        meanings = best_cosines(model.speech, here.statements(), [each.meanings for each in there])
        return PICTURE_WEIGHT * pictures + SPEECH_WEIGHT * meanings

    def at(self, row: Any, video: int, score: float | None) -> Target | None:
        """Nothing for a re-upload. A method may give a `score` of its own."""
        inspection = self._inspected(row, video)
        focus = inspection.focus
        if self._is_reupload(focus, row):
            return None
        grounds = self._grounds.of(inspection)
        learned = LEARNED.strength(self._view.model.trust * float(codes_of(row["vector"]) @ self._code))
        strength = max([learned, *(each.strength for each in grounds)])
        start, end, time = self._landing(focus, grounds[0].place) if grounds else (focus.start, focus.end, row["time"])
        holding = [each for each in grounds if each.strength > 0 and each.place.start < end and start < each.place.end]
        if holding:
            kind, why = holding[0].kind, tuple(each.reason for each in holding)
        elif learned > 0:
            kind, why = self._by_the_code(row, focus)
        else:
            kind, why = "same subject", ("only loosely related",)
        score = score_of(strength) if score is None else score
        return Target((video, focus.start), kind, Span(video, start, end, float(time), score, why, strength <= 0))

    def _inspected(self, row: Any, video: int) -> Inspection:
        return self._inspect(video, float(row["start"]), float(row["end"]))

    def _by_the_code(self, row: Any, there: Focus) -> tuple[LinkKind, tuple[str, ...]]:
        """Nothing at this very moment is shared, but the BiDNN takes what is around it for the same subject."""
        here = self._view.focus
        if not (here.keyframes and there.keyframes) and not (here.passages and there.passages):
            if there.passages:
                return "says what is shown", ("seems to talk about what is shown here",)
            return "shows what is said", ("seems to show what is said here",)
        ours, model = set(self._view.context_words[0].tolist()), self._view.model
        shared = (Token("", model.vocabulary.stems[n]) for n in words_in(row["context"]).tolist() if n in ours)
        things = dict.fromkeys(model.vocabulary.spelt(model.concepts.names[n]) for n in model.concepts.named_by(shared))
        named = ", ".join(list(things)[:NAMED])
        return "same subject", (f"seems to be on the same subject{named and ': '}{named}",)

    def _landing(self, focus: Focus, place: Keyframe | Passage) -> tuple[float, float, float]:
        """The shot or the sentence, as far as it lies in the segment, and long enough to take in."""
        whole: Shot | Passage = (
            self._reader.parts(Shot, focus.video, place.shot, place.shot)[0] if isinstance(place, Keyframe) else place
        )
        start, end = max(whole.start, focus.start), min(whole.end, focus.end)
        time = place.time if isinstance(place, Keyframe) and start <= place.time < end else (start + end) / 2
        end = min(max(end, start + SHORTEST_SECONDS), focus.end)
        return max(min(start, end - SHORTEST_SECONDS), focus.start), end, time


def best_cosines(space: Space, own: Floats, others: list[Floats]) -> Floats:
    """For each of the `others`, that of its row which is nearest to one of `own`, and at least 0."""
    best, owners = np.zeros(len(others), np.float32), np.repeat(range(len(others)), list(map(len, others)))
    if len(own) and len(owners):
        np.maximum.at(best, owners, (space.centred(np.concatenate(others)) @ space.centred(own).T).max(axis=1))
    return best
