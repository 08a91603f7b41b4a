"""Where a moment that was found by its picture starts and ends."""

from itertools import groupby

import numpy as np

from storyreel.core.records import Floats, Keyframe
from storyreel.tracks.evidence import Extent

REACH_KEYFRAMES = 22
WHOLE_SHOT_SECONDS, LONGEST_SECONDS = 20.0, 45.0
LONGEST_RUN_SECONDS, LONGEST_WEAK_RUN_SECONDS = 25.0, 10.0
# A neighbour joins the hit if it has fallen no more than this share of the way to the level of what is around them.
FALL, AROUND, MOST_FALL_TO_WEAK = 0.3, 0.25, 1.5
# Within a take, frames differ by this much for no reason. A still is of one instant, so there any difference counts.
NOISE, STILL_SLACK = 1.0, 0.05


def picture_extent(keyframes: list[Keyframe], strengths: Floats, at: int, *, is_still: bool) -> Extent:
    """Grows from the keyframe `at` over its shot, and on over cuts while the match holds.

    In an unedited take, or in a reel of football, all that is around resembles the hit, and only what stands out joins.
    """
    pieces = pieces_of(keyframes)
    low = high = next(number for number, piece in enumerate(pieces) if at in piece)
    peak, around = strengths[pieces[low]].max(), np.sort(strengths)[int(AROUND * len(strengths))]
    slack = STILL_SLACK if is_still else FALL * (peak - around)
    is_even = not is_still and peak - around < NOISE

    def joins(neighbour: int, edge: int) -> bool:
        if not 0 <= neighbour < len(pieces):
            return False
        strength = strengths[pieces[neighbour]].max()
        length = keyframes[pieces[max(high, neighbour)][-1]].end - keyframes[pieces[min(low, neighbour)][0]].start
        if keyframes[pieces[neighbour][0]].shot == keyframes[pieces[edge][0]].shot:
            return bool(peak - strength <= (2 * NOISE if is_even else slack)) and length <= LONGEST_SECONDS
        if strength > 0:
            return bool(peak - strength <= slack) and length <= LONGEST_RUN_SECONDS
        return bool(peak - strength <= min(slack, MOST_FALL_TO_WEAK)) and length <= LONGEST_WEAK_RUN_SECONDS

    while sides := [side for side, edge in ((high + 1, high), (low - 1, low)) if joins(side, edge)]:
        best = max(sides, key=lambda side: strengths[pieces[side]].max())
        low, high = min(low, best), max(high, best)
    start, end = keyframes[pieces[low][0]].start, keyframes[pieces[high][-1]].end
    # One keyframe may stand for minutes of a picture that does not change.
    start = max(start, min(keyframes[at].time - LONGEST_SECONDS / 2, end - LONGEST_SECONDS))
    return start, min(end, start + LONGEST_SECONDS)


def pieces_of(keyframes: list[Keyframe]) -> list[list[int]]:
    """A short shot is taken whole, and a long one keyframe by keyframe."""
    pieces: list[list[int]] = []
    for _, run in groupby(range(len(keyframes)), lambda at: keyframes[at].shot):
        shot = list(run)
        is_short = keyframes[shot[-1]].end - keyframes[shot[0]].start <= WHOLE_SHOT_SECONDS
        pieces += [shot] if is_short else [[at] for at in shot]
    return pieces
