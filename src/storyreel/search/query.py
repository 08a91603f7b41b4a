"""A query, parsed and encoded. Only double quotes have a meaning; everything else is text."""

import os
import re
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import regex

from storyreel.core import limits
from storyreel.core.errors import UsageError
from storyreel.core.languages import UNDETERMINED
from storyreel.core.options import Still
from storyreel.core.records import Floats
from storyreel.core.wording import Wording
from storyreel.core.words import STOP_WORDS, WORD, printable, stems_of, words_of
from storyreel.models.encoder import Encoder
from storyreel.models.loading import Models
from storyreel.tracks import TRACKS, roles_of
from storyreel.tracks.evidence import Query

QUOTES = '"“”„«»「」'
QUOTED = re.compile(f"[{QUOTES}]([^{QUOTES}]+)[{QUOTES}]")
MEANINGFUL = regex.compile(r"[\p{L}\p{N}\p{Extended_Pictographic}\p{Regional_Indicator}]")


def check_text(text: str, *, has_still: bool) -> str:
    if len(text) > limits.QUERY_CHARACTERS:
        raise UsageError(f"the query has {len(text):,} characters, and the limit is {limits.QUERY_CHARACTERS:,}")
    text = printable(" ".join(text.split())).strip()
    is_empty = not text.strip(f"{QUOTES} ")
    if is_empty and not has_still:
        raise UsageError("the query is empty")
    return "" if is_empty else text


def build_query(text: str, image: Still | None, models: Models) -> Query:
    text = check_text(text, has_still=image is not None)
    phrases = [phrase.strip() for phrase in QUOTED.findall(text) if words_of(phrase)]
    plain = QUOTED.sub(r"\1", text)
    # A model gives punctuation a vector too, and something always lies near it.
    roles = [role for role in roles_of(TRACKS.values()) if role.name in models.spaces and MEANINGFUL.search(plain)]
    # The first model takes every core, but leaves them idle between its steps.
    with ThreadPoolExecutor() as pool:
        vectors = {role.name: pool.submit(asked_as, models[role], plain) for role in roles}
    return Query(
        text,
        plain,
        phrases,
        vectors={name: vector.result() for name, vector in vectors.items()},
        still=encode_still(image, models) if image else None,
        names=names_in(plain, models) if roles else {},
    )


def asked_as(encoder: Encoder, text: str) -> Floats:
    return encoder.as_asked(encoder.query(text))


def names_in(text: str, models: Models) -> dict[str, str]:
    spelt = {"".join(words_of(word, UNDETERMINED)): word for word in WORD.findall(text) if word.isalpha()}
    telling = {plain: word for plain, word in spelt.items() if len(plain) > 1 and plain not in STOP_WORDS}
    return {plain: word for plain, word in telling.items() if models.pictures.is_name(word)}


def spellings_of_terms(query: str, text: str) -> list[str]:
    """The pieces of the text that match the query's words, for highlighting."""
    terms = (wording := Wording.of(query, UNDETERMINED)).terms
    spelt = (
        word for word in dict.fromkeys(WORD.findall(text)) if tuple(stems_of(words_of(word, UNDETERMINED))) in terms
    )
    runs = (each for term, word in terms.items() if len(term) > 1 for each in (word, wording.as_typed(term)))
    return [*spelt, *dict.fromkeys(each for each in runs if each in text)]


def encode_still(image: Still, models: Models) -> Floats:
    from storyreel.media.images import open_image, square

    opened = open_image(Path(image) if isinstance(image, str | os.PathLike) else image)
    return models.pictures.promptly.encode([square(opened, models.pictures.side)])[0]
