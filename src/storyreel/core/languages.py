"""Which language a text is in."""

import re
import threading
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from functools import cache
from typing import Any

from storyreel.core.errors import UsageError
from storyreel.core.records import Line

UNDETERMINED = "und"
# The chance at which a whole text is taken to be in a language, and at which one line is set apart from the rest.
LIKELY, CERTAIN = 0.4, 0.9
LEAST_LINE_CHARACTERS, SAMPLE_CHARACTERS = 30, 20_000
# The identifier takes all languages to be as common, so a few English words around a name can pass for a rare one.
ENGLISH_ODDS = 4
MAIN_SHARE = 0.05
CODE = re.compile(r"([a-z]{2}|haw|yue)(?:[-_][a-z0-9]+)*")

_loading = threading.Lock()


def identifier() -> Any:
    with _loading:
        return _load_identifier()


@cache
def _load_identifier() -> Any:
    """Among languages that have a two-letter code. The rest are mostly dialects of those, and easily mistaken."""
    from py3langid.langid import MODEL_FILE, LanguageIdentifier

    loaded = LanguageIdentifier.from_model_file(MODEL_FILE, norm_probs=True)
    loaded.set_languages([code for code in loaded.nb_classes if len(code) == 2])
    return loaded


def language_of(text: str, least_chance: float = LIKELY) -> str:
    """Nothing, if it cannot be told."""
    if not any(map(str.isalpha, text)):
        return ""
    chances = dict(identifier().rank(text[:SAMPLE_CHARACTERS].lower()))
    chances["en"] *= ENGLISH_ODDS
    language = max(chances, key=chances.__getitem__)
    return language if chances[language] >= least_chance * sum(chances.values()) else ""


def with_languages(lines: Sequence[Line]) -> tuple[Line, ...]:
    """A line that has no language yet gets that of them all, unless it is clearly in another."""
    unknown = [line.text for line in lines if not line.language]
    step = sum(map(len, unknown)) // SAMPLE_CHARACTERS + 1
    usual = language_of(" ".join(unknown[::step]))
    return tuple(
        line if line.language else replace(line, language=language_of_line(line.text, usual)) for line in lines
    )


def language_of_line(text: str, usual: str) -> str:
    return (len(text) >= LEAST_LINE_CHARACTERS and language_of(text, CERTAIN)) or usual


def main_language(lines: Sequence[Line]) -> str:
    return next(iter(main_languages(lines)), "")


def main_languages(lines: Sequence[Line]) -> list[str]:
    """Those of more than a stray line or two, the commonest first."""
    sizes = Counter[str]()
    for line in lines:
        sizes[line.language] += len(line.text)
    return [language for language, size in sizes.most_common() if language and size >= MAIN_SHARE * sizes.total()]


def language_code(text: str) -> str:
    if not (match := CODE.fullmatch(str(text).strip().lower())):
        raise UsageError(f"give the language as a two-letter code, such as en or fr, not {text!r}")
    return match[1]
