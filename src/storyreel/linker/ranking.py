"""The default method's order: by the rows' vectors, which are mostly the BiDNN's code, and words; then diversified."""

from collections.abc import Callable, Iterator
from typing import Any

import numpy as np

from storyreel.core.records import Floats
from storyreel.core.vectors import unit
from storyreel.linker.anchors import AnchorView, word_overlap
from storyreel.linker.parts import Found

WORD_WEIGHT, CLOSENESS_WEIGHT, LOOKED_INTO = 0.5, 2.0, 12
# In units of cost, what a target loses for repeating an earlier one, its video, or the anchor's own words.
REPEAT_COST, SAME_VIDEO_COST, ECHO_COST = 0.05, 0.11, 0.2
SAME_TARGET = 0.98
# Shared words count this many times as much as the vectors' cosine towards repeating a target.
REPEATED_WORD_WEIGHT = 3


def relevance(view: AnchorView, found: Found, closeness: Callable[[Found], Floats]) -> Floats:
    """Exact words add what the vectors blur, such as a rare name. The best targets are then judged shot by shot."""
    words = WORD_WEIGHT * view.belonging * word_overlap(view.context_words, found.rows["context"])
    scores = found.rows["vector"].astype(np.float32) @ view.vector + words
    best = np.argsort(-scores, kind="stable")[:LOOKED_INTO]
    gains = CLOSENESS_WEIGHT * (1 - view.model.trust) ** 2 * closeness(found.at(best))
    scores[best] += gains - gains.min(initial=np.inf)
    return scores


def unit_of_cost(diversity: float) -> float:
    """A curve through 0, 0.5 and 3, at the least, the middle and the most diversity."""
    return 0.75 * diversity / (1.25 - diversity)


def diversified(view: AnchorView, found: Found, diversity: float) -> Iterator[int]:
    """Places in `found`, by maximal marginal relevance."""
    cost, vectors, own = unit_of_cost(diversity), unit(found.rows["vector"]), found.rows["own"]
    words: dict[str, Any] = {"words": own["words"].astype(np.intp), "weights": own["weights"].astype(np.float32)}
    remaining = found.scores - cost * ECHO_COST * word_overlap(view.own_words, words)
    likeness, video_cost = np.zeros(len(vectors)), cost * SAME_VIDEO_COST * found.scores.max(initial=0)
    for _ in range(len(vectors)):
        yield (best := int((remaining - cost * REPEAT_COST * likeness).argmax()))
        alike, same_video = vectors @ vectors[best], found.videos == found.videos[best]
        used = words["weights"][best] > 0
        repeated = word_overlap((words["words"][best][used], words["weights"][best][used]), words)
        likeness = np.maximum(likeness, alike + REPEATED_WORD_WEIGHT * repeated)
        remaining[same_video] -= video_cost
        remaining[best] = -np.inf
        remaining[(alike > SAME_TARGET) & ~same_video] -= cost  # Another upload of the target just offered.
