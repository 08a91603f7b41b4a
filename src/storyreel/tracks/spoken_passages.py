"""Groups a transcript into passages that each say about one thing.

Short sentences are joined. A long one is cut into clauses, since one vector for all of it is near none of what it says.
"""

import math
from collections.abc import Iterable

from storyreel.core.long_lines import in_parts, width_of
from storyreel.core.records import Line
from storyreel.core.words import words_of
from storyreel.tracks.cues import LONGEST_PAUSE_SECONDS, SENTENCE_END, joined

FEWEST_WORDS, ENOUGH_AT_A_FULL_STOP, ENOUGH_WORDS = 5, 10, 24
MOST_COLUMNS, MOST_SECONDS = 150, 8.0


def clauses_of(lines: Iterable[Line]) -> list[Line]:
    return [clause for line in lines for clause in in_parts(line, passages_needed, clause_merit=MOST_COLUMNS // 2)]


def passages_needed(columns: int, seconds: float) -> int:
    return max(math.ceil(min(columns / MOST_COLUMNS, seconds / MOST_SECONDS)), 1)


def in_passages(lines: Iterable[Line]) -> list[Line]:
    runs: list[list[Line]] = []
    for clause in clauses_of(lines):
        if runs and goes_on(runs[-1], clause):
            runs[-1].append(clause)
        else:
            runs.append([clause])
    return list(map(joined, runs))


def goes_on(run: list[Line], following: Line) -> bool:
    words = len(words_of(joined(run).text))
    enough = ENOUGH_AT_A_FULL_STOP if SENTENCE_END.search(run[-1].text) else ENOUGH_WORDS
    if following.start - run[-1].end > LONGEST_PAUSE_SECONDS or words >= enough:
        return False
    columns = width_of(joined([*run, following]).text)
    return words < FEWEST_WORDS or passages_needed(columns, following.end - run[0].start) == 1
