"""Recognisers write a number in digits or in words as they please. As in subtitles, 11 to 99 become digits."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

import regex
from text_to_num import alpha2digit, text2num

from storyreel.models.speech.clips import Heard

# Not Italian, where twenty is also the word for winds.
LANGUAGES = ("de", "en", "es", "fr", "nl", "pt")
IN_DIGITS = range(11, 100)
MOST_WORDS = 4  # Quatre vingt dix sept.
# A capital makes it a name or the start of a sentence, and punctuation ends it.
SMALL_WORDS = regex.compile(r"(?P<number>(?: \p{Ll}[\p{Ll}-]*)+)(?P<after>[\s\p{P}]*)")


def with_numbers_in_digits(sentence: Sequence[Heard]) -> list[Heard]:
    """One that stands beside another number is left, since it may be half of a year or part of a larger one."""
    if sentence[0].language not in LANGUAGES:
        return list(sentence)
    pieces = list(pieces_of(sentence))
    is_number = [False, *(value is not None for _, value in pieces), False]
    written: list[Heard] = []
    for at, (words, value) in enumerate(pieces, 1):
        match = SMALL_WORDS.fullmatch("".join(word.text for word in words))
        if match and value in IN_DIGITS and not (is_number[at - 1] or is_number[at + 1]):
            written.append(replace(words[0], end=words[-1].end, text=f" {value}{match['after']}"))
        else:
            written += words
    # "Twenty first" and "twenty point five" are one number each.
    return written if all_in_digits(written) == all_in_digits(sentence) else list(sentence)


def all_in_digits(words: Sequence[Heard]) -> str:
    return alpha2digit("".join(word.text for word in words), words[0].language, 0)


def pieces_of(sentence: Sequence[Heard]) -> Iterator[tuple[Sequence[Heard], int | None]]:
    """The longest runs of words that are one number, with its value, and each other word with none."""
    at = 0
    while at < len(sentence):
        runs = (sentence[at : at + length] for length in range(MOST_WORDS, 0, -1))
        numbers = ((run, value) for run in runs if (value := value_of(run)) is not None)
        piece = next(numbers, (sentence[at : at + 1], None))
        yield piece
        at += len(piece[0])


def value_of(words: Sequence[Heard]) -> int | None:
    text = regex.sub(r"[\s\p{P}]+$", "", "".join(word.text for word in words)).strip().lower()
    try:
        return int(text) if text.isdecimal() else text2num(text, words[0].language)
    except ValueError:
        return None
