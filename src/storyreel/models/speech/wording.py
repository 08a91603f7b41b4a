"""From a recogniser's timed tokens to words, and from words to sentences."""

from bisect import bisect
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from itertools import accumulate, pairwise
from math import inf

import regex

from storyreel.core.records import Line, Word
from storyreel.core.words import ABBREVIATION
from storyreel.models.speech.clips import Heard
from storyreel.models.speech.numbers import with_numbers_in_digits

UNSPACED = regex.compile(r"(?!\p{M})[\p{Han}\p{Hiragana}\p{Katakana}\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}\p{Tibetan}]")
ENDS_UNSPACED = regex.compile(rf"{UNSPACED.pattern}$|[，。、！？：；]$")
SPOKEN = regex.compile(r"[\p{L}\p{M}\p{N}]")
OPENING = regex.compile(r"\s*[\p{Ps}«¿¡]")
STOP = regex.compile(r"[\p{Sentence_Terminal}…][\s\p{Pe}\p{Pf}\p{Pi}\"']*$")
LONG_PAUSE_SECONDS, LONGEST_LINE_SECONDS = 2.0, 20.0
# What a comma is worth beside a pause, as a place to cut a long line.
COMMA_SECONDS = 0.2


def words_of(tokens: Iterable[Heard]) -> list[Heard]:
    """Punctuation joins its word and takes no time. In a script that has no spaces, each token is a word."""
    groups: list[list[Heard]] = []
    for token in tokens:
        if groups and not starts_word(token.text, groups[-1][-1].text):
            groups[-1].append(token)
        else:
            groups.append([token])
    words, opening = list[Heard](), ""
    for group in groups:
        text = opening + "".join(token.text for token in group)
        opening = ""
        if said := [token for token in group if SPOKEN.search(token.text)]:
            probability = min(token.probability for token in said)
            words.append(replace(said[0], end=said[-1].end, text=text, probability=probability))
        elif words and not OPENING.match(text):
            words[-1] = replace(words[-1], text=words[-1].text + text)
        else:
            opening = text
    return words


def starts_word(text: str, before: str) -> bool:
    return bool(text[:1].isspace() or UNSPACED.match(text) or (text[:1].isalnum() and ENDS_UNSPACED.search(before)))


def text_of(words: Iterable[Heard]) -> str:
    return " ".join("".join(word.text for word in words).split())


def sentences_of(words: Sequence[Heard]) -> Iterator[Sequence[Heard]]:
    ends = [number for number, pair in enumerate(pairwise(words), 1) if ends_sentence(*pair)]
    for start, end in pairwise([0, *ends, len(words)] if words else []):
        yield from split_at_pauses(words[start:end])


def ends_sentence(word: Heard, following: Heard) -> bool:
    if word.language != following.language or following.start - word.end > LONG_PAUSE_SECONDS:
        return True
    # Georgian has only small letters, and they are their own title case.
    letter = following.text.lstrip()[0]
    goes_on = letter != letter.title() or ABBREVIATION.fullmatch(word.text.strip())
    return bool(STOP.search(word.text)) and not goes_on


def split_at_pauses(words: Sequence[Heard]) -> Iterator[Sequence[Heard]]:
    """A run that is too long for a line is cut at its best pause, away from its ends."""

    def pause_before(number: int) -> float:
        before = words[number - 1]
        return words[number].start - before.end + COMMA_SECONDS * (not SPOKEN.match(before.text[-1]))

    start, ends = 0, [word.end for word in words]
    while (beyond := bisect(ends, words[start].start + LONGEST_LINE_SECONDS, start + 1)) < len(words):
        end = max(range(start + 1 + (beyond - start) // 4, beyond + 1 - (beyond - start) // 4), key=pause_before)
        yield words[start:end]
        start = end
    yield words[start:]


def across_cuts(heard: Iterable[Heard]) -> Iterator[Heard]:
    """The word after a cut has a capital even within a sentence, and one at the cut may be heard on both sides."""
    for before, word in pairwise([Heard(0, 0, ""), *heard]):
        letters = SPOKEN.findall(word.text.lower())
        if letters == SPOKEN.findall(before.next_text):
            yield replace(word, text=word.text.lower())
        elif not (before.next_text and letters == SPOKEN.findall(before.text.lower())):
            yield word


def in_order(heard: Iterable[Heard]) -> list[Heard]:
    """Each word begins no earlier than the one before it, and ends by the next."""
    words = list(heard)
    starts = [*accumulate((word.start for word in words), max), inf]
    return [
        replace(word, start=start, end=min(max(word.end, start), following))
        for word, (start, following) in zip(words, pairwise(starts), strict=True)
    ]


def lines_of(heard: Iterable[Heard]) -> tuple[Line, ...]:
    lines = []
    for sentence in map(with_numbers_in_digits, sentences_of(in_order(across_cuts(heard)))):
        words = tuple(Word(round(word.start, 2), round(word.end, 2), text_of([word])) for word in sentence)
        lines.append(Line(words[0].start, words[-1].end, text_of(sentence), sentence[0].language, words))
    return tuple(lines)
