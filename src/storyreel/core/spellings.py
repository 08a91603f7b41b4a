"""Brings the ways of writing one word to one form: accents, vowel marks, Chinese characters and numbers."""

import re
import unicodedata
from functools import cache
from typing import Any

import regex

NUMBER_LANGUAGES = ("da", "de", "en", "es", "fr", "it", "nl", "pt")
THOUSANDS = re.compile(r"(?<![\d.,])\d{1,3}([,.'’\u00a0\u202f\u2009 ])\d{3}(?:\1\d{3})*(?!\d)|\d\d?(?:,\d\d)+,\d{3}")
THREE_DIGITS = re.compile(r"\d\d\d")  # Ten times as quick to rule out.
# English says a year in two halves.
SPOKEN_YEAR = re.compile(r"\b(1[5-9]|20) (\d\d)\b")
# Marks that writers put in or leave out as they please. In Indic and Thai scripts, only the nukta is one.
OPTIONAL_MARKS = regex.compile(
    r"(?<=[\p{Arabic}\p{Hebrew}\p{Syriac}ـ]\p{Mn}*)\p{Mn}|ـ|\p{Canonical_Combining_Class=Nukta}"
    r"|(?<=\p{Cyrillic})[\u0300\u0301]|(?<=[еЕ])\u0308"
)
SAME_LETTERS = str.maketrans("ىیةۀکٱґ", "ييههكاг")
FOLDED_ONE_BY_ONE = regex.compile(r"[[\p{Latin}\p{Nd}\p{Han}]--\p{ASCII}]", regex.V1)


def with_digits(text: str, language: str) -> str:
    """Numbers as plain digits, where they were words or had separators."""
    if language in NUMBER_LANGUAGES:
        from text_to_num import alpha2digit

        written = text
        if (text := alpha2digit(text, language, 0)) != written:
            text = SPOKEN_YEAR.sub(lambda year: year[0] if year[0] in written else year[1] + year[2], text)

    def joined(number: re.Match[str]) -> str:
        # In English, a space only parts one number from the next.
        return number[0] if number[1] == " " and language == "en" else "".join(filter(str.isdigit, number[0]))

    return THOUSANDS.sub(joined, text) if THREE_DIGITS.search(text) else text


def without_optional_marks(text: str) -> str:
    return text if text.isascii() else OPTIONAL_MARKS.sub("", unicodedata.normalize("NFKD", text))


def in_plain_letters(word: str) -> str:
    """For a word that has lost its accents already: ł becomes l, ٣ becomes 3, and 颱 becomes 台."""
    return word if word.isascii() else FOLDED_ONE_BY_ONE.sub(lambda m: _plain(m[0]), word).translate(SAME_LETTERS)


@cache
def _plain(character: str) -> str:
    if regex.match(r"\p{Han}", character):
        return _simplifier().convert(character)
    from anyascii import anyascii

    return "".join(filter(str.isalnum, anyascii(character).lower())) or character


@cache
def _simplifier() -> Any:
    from opencc import OpenCC

    return OpenCC("t2s")
