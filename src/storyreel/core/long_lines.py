"""Cuts a long line of a transcript into parts of about one length, at the ends of clauses and at pauses."""

import unicodedata
from bisect import bisect_left, bisect_right
from collections.abc import Callable, Iterator
from dataclasses import replace
from itertools import accumulate

import numpy as np
import regex

from storyreel.core.records import Line, Word

# After a space, or before a letter of a script that has no spaces. Punctuation stays with its word, and so does a
# Thai or Lao vowel that is written before its consonant.
BREAK = regex.compile(
    r"(?<=[^\p{Ps}\p{Pi}] )(?![\p{Pe}\p{Pf}\p{Term}])"
    r"|(?<![ \p{Ps}\p{Pi}\p{LOE}\p{InSC=Invisible_Stacker}])(?=[[\p{lb=ID}\p{lb=SA}]&&\p{L}--\p{GCB=SpacingMark}])",
    regex.V1,
)
CLAUSE_END = regex.compile(r"\p{Term}[\p{Pe}\p{Pf}\"']* ?$", regex.REVERSE)
# How many columns from an even cut each kind of place is worth going.
WORD_START_MERIT, SPACE_MERIT, MERIT_PER_SECOND_OF_PAUSE = 10, 10, 40
# From a text's columns and seconds.
type PartsNeeded = Callable[[int, float], int]


def in_parts(line: Line, parts_needed: PartsNeeded, clause_merit: int) -> list[Line]:
    if parts_needed(width_of(line.text), line.end - line.start) == 1:
        return [line]
    return list(LongLine(line, parts_needed, clause_merit).parts(0, len(line.text)))


def width_of(text: str) -> int:
    """In columns, which measure how much is said alike in most scripts."""
    return len(text) if text.isascii() else sum(map(columns_of, text))


def columns_of(character: str) -> int:
    if unicodedata.category(character) in ("Mn", "Cf"):
        return 0
    return 2 if unicodedata.east_asian_width(character) in "WF" else 1


class LongLine:
    """Places in it count characters. Between its timed words, or without any, time passes evenly."""

    def __init__(self, line: Line, parts_needed: PartsNeeded, clause_merit: int) -> None:
        self._line, self._parts_needed, self._clause_merit = line, parts_needed, clause_merit
        self._text = text = line.text
        self._columns = [0, *accumulate(map(columns_of, text))]
        self._breaks = [found.start() for found in BREAK.finditer(text)]
        # Character n starts at tick 2n and ends at tick 2n + 1, which leaves room for a pause after any.
        known, self._words, position = dict[int, float](), dict[int, Word](), 0
        for word in line.words:
            if word.text and (at := text.find(word.text, position)) >= 0:
                position = at + len(word.text)
                known |= {2 * at: word.start, 2 * position - 1: word.end}
                self._words[at] = word
        ticks, times = zip(*sorted((known | {0: line.start, 2 * len(text) - 1: line.end}).items()), strict=True)
        in_order = np.minimum(np.maximum.accumulate(times), line.end)
        self._times: list[float] = np.interp(range(2 * len(text)), ticks, in_order).tolist()

    def parts(self, first: int, stop: int) -> Iterator[Line]:
        text = self._text[first:stop].rstrip()
        start, end = self._times[2 * first], self._end_before(stop)
        columns = self._columns[first + len(text)] - self._columns[first]
        parts = self._parts_needed(columns, end - start)
        places = self._breaks[bisect_right(self._breaks, first) : bisect_left(self._breaks, stop)]
        if parts == 1 or not places:
            words = tuple(self._words[at] for at in range(first, stop) if at in self._words)
            yield replace(self._line, start=start, end=end, text=text, words=words)
            return
        even = self._columns[first] + columns * (parts // 2) / parts
        best = max(places, key=lambda at: self._merit(at) - abs(self._columns[at] - even))
        yield from self.parts(first, best)
        yield from self.parts(best, stop)

    def _end_before(self, at: int) -> float:
        last = at - 2 if self._text[at - 1] == " " else at - 1
        return self._times[2 * last + 1]

    def _merit(self, at: int) -> float:
        pause = self._times[2 * at] - self._end_before(at)
        return (
            WORD_START_MERIT * (at in self._words)
            + SPACE_MERIT * (self._text[at - 1] == " ")
            + self._clause_merit * bool(CLAUSE_END.match(self._text, endpos=at))
            + MERIT_PER_SECOND_OF_PAUSE * min(pause, 1)
        )
