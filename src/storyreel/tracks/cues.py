"""From subtitles' cues to sentences whose words have times."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import accumulate, pairwise

import regex

from storyreel.core.records import Line, Word
from storyreel.core.words import ABBREVIATION, UNSPACED

SENTENCE_END = re.compile(r"[.!?…。！？؟।]['\"”’)」』]*$")
# With the space after it. In a script that has no spaces, each character is a word.
PIECE = regex.compile(rf"(?:(?!\p{{Hangul}})[{UNSPACED}]\p{{M}}*\p{{P}}*|(?:\p{{Hangul}}|[^\s{UNSPACED}])+)\s*")
LONGEST_PAUSE_SECONDS, LONGEST_SENTENCE_SECONDS = 2.0, 20.0


def in_sentences(cues: Sequence[Line]) -> list[Line]:
    """Cues are cut and joined where their punctuation shows a sentence. Those that have timed words already stay."""
    lines: list[Line] = []
    unfinished: list[Line] = []
    for piece in (piece for cue in cues for piece in ([cue] if cue.words else sentences_within(cue))):
        if unfinished and not goes_on(unfinished, piece):
            lines += unfinished
            unfinished = []
        unfinished.append(piece)
        if ends_sentence(piece.words[-1]):
            lines.append(joined(unfinished))
            unfinished = []
    return lines + unfinished


def sentences_within(cue: Line) -> Iterator[Line]:
    """Each word takes its share of the cue's time, by its length."""
    pieces = PIECE.findall(cue.text)
    if not pieces:
        return
    pace = (cue.end - cue.start) / sum(map(len, pieces))
    times = [cue.start, *(round(cue.start + pace * size, 3) for size in accumulate(map(len, pieces[:-1]))), cue.end]
    words = [Word(start, end, piece.strip(), True) for (start, end), piece in zip(pairwise(times), pieces, strict=True)]
    breaks = [
        at for at, pair in enumerate(pairwise(words), 1) if ends_sentence(pair[0]) and not pair[1].text[0].islower()
    ]
    for first, last in pairwise([0, *breaks, len(words)]):
        text = "".join(pieces[first:last]).strip()
        yield replace(cue, start=words[first].start, end=words[last - 1].end, text=text, words=tuple(words[first:last]))


def ends_sentence(word: Word) -> bool:
    return bool(SENTENCE_END.search(word.text)) and not ABBREVIATION.fullmatch(word.text)


def goes_on(unfinished: list[Line], piece: Line) -> bool:
    """A dash starts another speaker, and cues that overlap are two voices."""
    before = unfinished[-1]
    is_near = 0 <= piece.start - before.end <= LONGEST_PAUSE_SECONDS
    is_new = piece.text.startswith(("-", "–", ">>", "[", "♪")) or before.text.endswith(("]", "♪"))
    is_written = before.words[-1].estimated and all(word.estimated for word in piece.words)
    return is_near and is_written and not is_new and piece.end - unfinished[0].start <= LONGEST_SENTENCE_SECONDS


def joined(pieces: list[Line]) -> Line:
    words = tuple(word for piece in pieces for word in piece.words)
    end = max(piece.end for piece in pieces)
    return replace(pieces[0], end=end, text=" ".join(piece.text for piece in pieces), words=words)
