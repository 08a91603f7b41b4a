"""Links from anchors to moments of other videos, by any of the methods."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial
from itertools import islice
from typing import Any, NamedTuple

import numpy as np

from storyreel.core.arguments import check_choice
from storyreel.core.errors import UsageError
from storyreel.core.records import Anchor, Direction, Floats, Integers, LinkMethod
from storyreel.linker import paper, ranking
from storyreel.linker.anchors import AnchorView
from storyreel.linker.candidates import Candidates, Nearest
from storyreel.linker.learning import LEAST_EXAMPLES, PaperInputs
from storyreel.linker.parts import Found
from storyreel.linker.rows import codes_of
from storyreel.linker.table import load_table
from storyreel.linker.targets import Target, Targets, inspector
from storyreel.store.reader import Reader

# The paper re-ranks about 200 candidates for each anchor.
DEFAULT_DEPTH, PAPER_DEPTH, DEEPER = 48, 200, 4
# A pass over the vectors costs the same however many it keeps, so one serves three rounds.
AHEAD = DEEPER**2
# Only the best third of a round is given out before a deeper one.
TRUSTED_SHARE = 3
# How many targets are looked at for each link, in search of some that are not on the page yet.
LOOK_AHEAD = 3


@dataclass(frozen=True)
class Approach:
    method: LinkMethod = "default"
    direction: Direction = "picture-speech"
    diversity: float = 0.5
    paper_inputs: PaperInputs = ""
    same_video: bool = False

    def __post_init__(self) -> None:
        check_choice("method", self.method, LinkMethod)
        check_choice("direction", self.direction, Direction)
        if not 0 <= self.diversity <= 1:
            raise UsageError(f"diversity must be from 0 to 1, not {self.diversity}")


class Ranked(NamedTuple):
    row: Any
    video: int
    score: float

    @property
    def segment(self) -> tuple[int, float]:
        return self.video, float(self.row["start"])


class Linker:
    """Links that lead to `videos`, or to any."""

    def __init__(self, reader: Reader, videos: Integers | None, approach: Approach) -> None:
        self._reader, self._approach, self._table = reader, approach, load_table(reader)
        self._candidates = Candidates(self._table, videos, same_video=approach.same_video)
        self._inspect = inspector(reader, self._table.model.concepts)
        self._by_code = approach.method == "bidnn" and not approach.paper_inputs
        self._depth = DEFAULT_DEPTH if approach.method == "default" else PAPER_DEPTH
        if self._by_code and not self._table.model.bidnn:
            raise UsageError(f"the bidnn method needs {LEAST_EXAMPLES} short videos or their like; use the default")

    def links(self, anchors: list[Anchor], limit: int) -> list[list[Target]]:
        """For each anchor, best first."""
        return [list(islice(self._targets(*each), limit)) for each in self._views(anchors)]

    def page(self, anchors: list[Anchor], limit: int) -> list[list[Target]]:
        """None is weak. A target that is on the page already, as an anchor or a link, gives way to one that is not."""
        views, links = self._views(anchors), []
        shown = {(view.video, float(start)) for view, _ in views for start in view.rows["start"]}
        for view, nearest in views:
            new, old = list[Target](), list[Target]()
            for target in islice(self._targets(view, nearest), LOOK_AHEAD * limit):
                if target.span.weak:
                    break
                (old if target.segment in shown else new).append(target)
                if len(new) == limit:
                    break
            links.append([*new, *old][:limit])
            shown.update(target.segment for target in links[-1])
        return links

    def _views(self, anchors: list[Anchor]) -> list[tuple[AnchorView, Nearest]]:
        views = [AnchorView(self._reader, self._table, anchor) for anchor in anchors]
        return list(zip(views, self._nearest(views, AHEAD * self._depth), strict=True))

    def _nearest(self, views: list[AnchorView], depth: int) -> list[Nearest]:
        if self._approach.method == "tfidf":
            return [partial(self._candidates.by_tfidf, view) for view in views]
        vectors = np.stack([view.vector for view in views])
        return self._candidates.nearest(views, codes_of(vectors) if self._by_code else vectors, depth)

    def _targets(self, view: AnchorView, nearest: Nearest) -> Iterator[Target]:
        """In rounds of ever more candidates, so that pages agree however many are asked for."""
        is_default = self._approach.method == "default"
        seen, depth, reach = set[tuple[int, float]](), self._depth, AHEAD * self._depth
        targets = Targets(self._reader, view, self._inspect)
        while True:
            found = nearest(depth)
            is_last, weak = len(found.rows) < depth, []
            ranked = (each for each in self._ranked(view, found, depth, targets) if each.segment not in seen)
            for candidate in islice(ranked, None if is_last else depth // TRUSTED_SHARE - len(seen)):
                seen.add(candidate.segment)
                target = targets.at(candidate.row, candidate.video, None if is_default else max(candidate.score, 0))
                if target and is_default and target.span.weak:
                    weak.append(target)
                elif target:
                    yield target
            yield from weak
            if is_last:
                return
            if (depth := depth * DEEPER) > reach:
                (nearest,) = self._nearest([view], reach := AHEAD * depth)

    def _ranked(self, view: AnchorView, nearest: Found, depth: int, targets: Targets) -> Iterator[Ranked]:
        found = nearest
        if self._approach.method != "tfidf" and not self._by_code:
            found = Found.joined([nearest, self._candidates.sharing_key_words(view, depth // 2)]).distinct()
        scores = self._scores(view, found, targets)
        # Exactly 0: the two have no modality in common.
        found = found._replace(scores=scores).at(np.flatnonzero(scores))
        if self._approach.method == "default":
            order = ranking.diversified(view, found, self._approach.diversity)
        else:
            order = iter(np.argsort(-found.scores, kind="stable").tolist())
        return (Ranked(found.rows[at], int(found.videos[at]), float(found.scores[at])) for at in order)

    def _scores(self, view: AnchorView, found: Found, targets: Targets) -> Floats:
        approach = self._approach
        match approach.method:
            case "default":
                return ranking.relevance(view, found, targets.closeness)
            case "tfidf":
                return found.scores
            case "bidnn" if self._by_code:
                return codes_of(found.rows["vector"]) @ codes_of(view.vector)
            case "bidnn":
                return paper.bidnn_scores(self._reader, view, found, approach.paper_inputs)
            case "bilda":
                return paper.bilda_scores(view, found, approach.direction)
