"""Splits text into words, the same way for what is indexed and what is asked."""

import re
import threading
import unicodedata
from collections.abc import Iterator, Sequence
from functools import cache

import regex
from Stemmer import Stemmer

from storyreel.core.languages import UNDETERMINED
from storyreel.core.spellings import in_plain_letters, with_digits, without_optional_marks

# Scripts written without spaces are indexed character by character, and searched as runs of characters.
UNSPACED = r"\p{Han}\p{Hiragana}\p{Katakana}ー\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}\p{Hangul}"
WORD = regex.compile(rf"[[{UNSPACED}]&&[\p{{L}}\p{{N}}]]\p{{M}}*|[[\p{{L}}\p{{N}}\p{{M}}]--[{UNSPACED}]]+", regex.V1)
ASCII_WORD = re.compile(r"[a-z0-9]+")
IS_UNSPACED = regex.compile(rf"[{UNSPACED}]")
ACCENTS = regex.compile(r"(?<=[\p{Latin}\p{Greek}])\p{Mn}+|\p{Cf}")
# An initial, or a title before a name. Other abbreviations are followed by a small letter.
ABBREVIATION = regex.compile(r"(\p{Lu}\.)+|(Mrs?|Ms|Dra?|Prof|Sra?|St|Mme|Sig)\.")

STOP_WORDS = frozenset(
    """a about after again all also am an and any are as at be because been being but by can could d did do does
    doing don for from get go going gonna got had has have he her here him his how i if in into is it its just know
    let like little ll m me more my no not now of off oh ok okay on one onto or our out over re really right s she so
    some t than that the their them then there these they this those to too uh um up us ve very want was we well
    were what when where which while who why will with would yeah yes you your""".split()  # noqa: SIM905
)

STEMMED_AS = {"nn": "no", "nb": "no", "hr": "sr", "bs": "sr", "ms": "id", "gl": "pt"}

_local = threading.local()


def words_of(text: str, language: str = "") -> list[str]:
    """In lower case and without accents or punctuation. Given a language, all spellings of a word give the same.

    With none, these are the words that format 1 indexed.
    """
    if language:
        text = without_optional_marks(with_digits(text, assumed(language)))
        return words_of(text) if text.isascii() else list(map(in_plain_letters, words_of(text)))
    if text.isascii():
        return ASCII_WORD.findall(text.lower())
    plain = ACCENTS.sub("", unicodedata.normalize("NFKD", text).casefold())
    return WORD.findall(unicodedata.normalize("NFC", plain))


def assumed(language: str) -> str:
    return "en" if language in ("", UNDETERMINED) else language


def stems_of(words: list[str], language: str = "") -> list[str]:
    """The words as they are, in a language that has no stemmer."""
    stemmers = vars(_local).setdefault("stemmers", {})  # A stemmer is not safe to share between threads.
    if language not in stemmers:
        try:
            stemmers[language] = Stemmer(STEMMED_AS.get(language, assumed(language)))
        except KeyError:
            stemmers[language] = None
    if not (stemmer := stemmers[language]):
        return words
    return [stem or word for stem, word in zip(stemmer.stemWords(words), words, strict=True)]


@cache
def stop_words(language: str) -> frozenset[str]:
    """English ones count in every language, since many queries and borrowed phrases are English."""
    from stop_words import LANGUAGE_MAPPING, get_stop_words

    code = "nb" if language in ("no", "nn") else assumed(language)
    listed = get_stop_words(code) if code != "en" and code in LANGUAGE_MAPPING else []
    folded = (words_of(without_optional_marks(each)) for each in listed)
    return STOP_WORDS | {
        in_plain_letters("".join(parts))
        for parts in folded
        if len(parts) == 1 or IS_UNSPACED.match(parts[0] if parts else "")
    }


def positions(run: Sequence[str], words: Sequence[str]) -> Iterator[int]:
    return (at for at, word in enumerate(words) if word == run[0] and list(words[at : at + len(run)]) == list(run))


def fold(text: str) -> str:
    """The form in which tags, field names and field values are compared."""
    return " ".join(unicodedata.normalize("NFKC", text).casefold().split())


def field_name(text: str) -> str:
    return fold(text.replace("_", " ").replace("-", " "))


def excerpt(text: str, width: int) -> str:
    """Cut at a space if one is near, since some scripts have none."""
    if len(text) <= width:
        return text
    space = text.rfind(" ", width // 2, width)
    return f"{text[: width if space < 0 else space]}…"


def printable(text: str) -> str:
    """Without control characters, and with a mark for each stray byte of a name that is not UTF-8."""
    if text.isprintable():
        return text
    return regex.sub(r"\p{Cs}", "\N{REPLACEMENT CHARACTER}", regex.sub(r"[^\P{Cc}\n\t]", "", text))
