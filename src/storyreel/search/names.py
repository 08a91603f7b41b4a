"""Finds a name despite a slip of the typist or the recogniser."""

import re
from collections.abc import Collection
from functools import lru_cache
from itertools import groupby

from storyreel.core.languages import UNDETERMINED
from storyreel.core.wording import Term, Wording
from storyreel.core.words import IS_UNSPACED, WORD, stop_words, words_of
from storyreel.store.reader import Reader

# Of a word's weight. A name alone is then a match, and one below the exact spelling.
WORTH = 0.8
LEAST_LETTERS, LETTERS_FOR_A_SLIP, LETTERS_FOR_TWO = 4, 5, 9
MOST_EDITS, LONGEST_ENDING, MOST_STEMS = 2, 3, 24
SAME_SOUNDS = {"[aeiouy]+": "a", "ph": "f", "ck|kh|[cq](?!h)": "k", "z": "s", "w": "v", r"(?<=[^aeiouycs])h|h$": ""}


def sound_of(word: str) -> str:
    for spelling, sound in SAME_SOUNDS.items():
        word = re.sub(spelling, sound, word)
    return "".join(letter for letter, _ in groupby(word))


@lru_cache(maxsize=10_000)
def is_slip(typed: str, written: str, looks_like_a_name: bool) -> bool:
    """Any word may be a name that is spelt as it sounds. A slip of the finger counts only in what is surely a name."""
    from rapidfuzz.distance import OSA

    edits, letters = OSA.distance(typed, written, score_cutoff=MOST_EDITS), max(len(typed), len(written))
    allowed = (letters >= LETTERS_FOR_A_SLIP) + (letters >= LETTERS_FOR_TWO) * (abs(len(typed) - len(written)) < 2)
    sounds_alike = edits <= min(MOST_EDITS, letters - 4) and sound_of(typed) == sound_of(written)
    return sounds_alike or (looks_like_a_name and edits <= allowed)


class Names:
    """For one query. A word may be a name if it has a capital, or is among those `unknown` to the index."""

    def __init__(self, text: str, unknown: Collection[str]) -> None:
        self._capitalised = {
            word for each in WORD.findall(text) if each.istitle() for word in words_of(each, UNDETERMINED)
        }
        self._words = {
            word
            for word in (*self._capitalised, *unknown)
            if len(word) >= LEAST_LETTERS and word.isalpha() and not IS_UNSPACED.match(word)
        }

    def near_stems(self, reader: Reader) -> list[Term]:
        """Stems of the index that may be those of a slip."""
        if not self._words:
            return []
        from rapidfuzz.distance import OSA
        from rapidfuzz.process import extract

        near = set[Term]()
        for word in sorted(self._words):
            shortened = (word[:-cut] for cut in range(1, LONGEST_ENDING + 1) if len(word) - cut >= LEAST_LETTERS)
            for form, edits in {word: MOST_EDITS, **dict.fromkeys(shortened, 1)}.items():
                found = extract(form, reader.vocabulary(), scorer=OSA.distance, score_cutoff=edits, limit=MOST_STEMS)
                near |= {
                    (stem,)
                    for stem, _, _ in found
                    if len(stem) >= LEAST_LETTERS and (stem[0] == word[0] or is_slip(form, stem, True))
                }
        return sorted(near)

    def slips_in(self, text: str, wording: Wording, found: list[Term]) -> dict[Term, str]:
        """For each term that is not among those `found`, the name in the text that stands for it, if there is one."""
        missing = {term: word for term, word in wording.terms.items() if word in self._words and term not in found}
        slips = {}
        for name in filter(lambda word: word[0].isupper(), WORD.findall(text) if missing else ()):
            written = "".join(words_of(name, wording.language))
            for term, word in missing.items():
                if written not in stop_words(wording.language) and is_slip(
                    word, written, bool(found) or word in self._capitalised
                ):
                    slips[term] = name
        return slips
