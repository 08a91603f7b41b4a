"""Finds the segments that may be an anchor's targets, in all parts of the table."""

from collections.abc import Callable
from functools import partial

import numpy as np

from storyreel.core.records import Floats, Integers, Mask
from storyreel.linker.anchors import AnchorView
from storyreel.linker.parts import Found, Part
from storyreel.linker.table import LinkTable

PROBE_WORDS, MOST_POSTINGS = 12, 500
# Nearer than this in the anchor's own video, a segment is most likely of the same item.
OTHER_ITEM_SECONDS = 90.0
Nearest = Callable[[int], Found]
"""Gives that many of an anchor's nearest segments."""


class Candidates:
    """Among the `videos`, or all. An anchor's own video is open only with `same_video`."""

    def __init__(self, table: LinkTable, videos: Integers | None, *, same_video: bool) -> None:
        self._same_video = same_video
        self._parts = [
            (part, alive if videos is None else alive & np.isin(part.videos, videos)) for part, alive in table.parts
        ]

    def nearest(self, views: list[AnchorView], vectors: Floats, depth: int) -> list[Nearest]:
        """For each anchor, down to `depth`. They all share one pass over the vectors."""
        count = depth + max(len(view.all_rows) for view in views)
        by_part = [part.nearest(vectors, count, allowed) for part, allowed in self._parts]
        return [partial(self._best, view, [each[number] for each in by_part]) for number, view in enumerate(views)]

    def near(self, vector: Floats, depth: int) -> Found:
        """For a vector that is of no video."""
        found = (part.found(*part.nearest(vector[None], depth, allowed)[0]) for part, allowed in self._parts)
        return Found.joined(found).best(depth)

    def sharing_key_words(self, view: AnchorView, depth: int) -> Found:
        words, weights = view.context_words[0][:PROBE_WORDS], view.context_words[1][:PROBE_WORDS]
        return self._searched(view, lambda part: part.key_words.search(words, weights, MOST_POSTINGS), depth)

    def by_tfidf(self, view: AnchorView, depth: int) -> Found:
        return self._searched(view, lambda part: part.own_words.search(*view.own_words), depth)

    def _searched(self, view: AnchorView, search: Callable[[Part], tuple[Integers, Floats]], depth: int) -> Found:
        return self._best(view, [search(part) for part, _ in self._parts], depth)

    def _best(self, view: AnchorView, hits: list[tuple[Integers, Floats]], depth: int) -> Found:
        found = []
        for (part, allowed), (rows, scores) in zip(self._parts, hits, strict=True):
            kept = np.flatnonzero(allowed[rows] & self._are_elsewhere(view, part, rows))
            kept = kept[np.argsort(-scores[kept], kind="stable")[:depth]]
            found.append(part.found(rows[kept], scores[kept]))
        return Found.joined(found).best(depth) if len(found) > 1 else found[0]

    def _are_elsewhere(self, view: AnchorView, part: Part, rows: Integers) -> Mask:
        in_others = part.videos[rows] != view.video
        if not self._same_video:
            return in_others
        gaps = np.maximum(part.rows["start"][rows] - view.focus.end, view.focus.start - part.rows["end"][rows])
        return in_others | (gaps >= OTHER_ITEM_SECONDS)
