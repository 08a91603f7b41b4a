"""Cuts a transcript's lines, which are whole sentences, into cues that can be read while they are shown."""

import math
from collections.abc import Iterable
from dataclasses import replace

from storyreel.core.long_lines import BREAK, in_parts, width_of
from storyreel.core.records import Line
from storyreel.export.edits import one_line

# The usual rules of subtitling: two rows of 42 columns, for at most 7 s.
ROW_COLUMNS, LONGEST_SECONDS = 42, 7.0
CLAUSE_MERIT = 30


def cues_of(lines: Iterable[Line]) -> list[Line]:
    """In order of time. The text of each has one row or two."""
    plain = (replace(line, text=one_line(line.text)) for line in lines)
    parts = (part for line in plain for part in in_parts(line, cues_needed, CLAUSE_MERIT))
    return sorted((Line(part.start, part.end, in_rows(part.text)) for part in parts), key=lambda cue: cue.start)


def cues_needed(columns: int, seconds: float) -> int:
    """A single row is left whole, however long it stays."""
    return math.ceil(max(columns / (2 * ROW_COLUMNS), seconds / LONGEST_SECONDS)) if columns > ROW_COLUMNS else 1


def in_rows(text: str) -> str:
    """Only a space becomes a new row, so that reading the cue back gives the same text."""
    spaces = [found.start() - 1 for found in BREAK.finditer(text, 1) if text[found.start() - 1] == " "]
    if not spaces or width_of(text) <= ROW_COLUMNS:
        return text
    middle = min(spaces, key=lambda at: abs(2 * at - len(text)))
    return f"{text[:middle]}\n{text[middle + 1 :]}"
