"""A query's words, as they would be indexed in one language."""

from dataclasses import dataclass
from itertools import groupby, pairwise
from typing import Self

from storyreel.core.spellings import in_plain_letters
from storyreel.core.words import IS_UNSPACED, STOP_WORDS, stems_of, stop_words, words_of

Term = tuple[str, ...]
"""A run of stems."""

# "War" is a subject in English and only a verb in German. Where a language knows the whole query as stop words and
# English does not, the words alone stay just short of a match.
STOP_WORDS_WORTH = 0.65


@dataclass(frozen=True)
class Wording:
    """`terms` are runs of stems, each with its word. Holding them all counts for `worth` of a full match."""

    text: str
    language: str
    terms: dict[Term, str]
    worth: float

    @classmethod
    def of(cls, text: str, language: str) -> Self:
        """Stop words count only in a query that has nothing else. Unspaced scripts give pairs of characters."""
        words = words_of(text, language)
        # "One" and "un" have become a digit too.
        ones = () if "1" in words_of(text) else ("1",)
        english = [word for word in words if word not in STOP_WORDS and word not in ones]
        telling = [word for word in english if word not in stop_words(language) or IS_UNSPACED.match(word)]
        terms: dict[Term, str] = {}
        for unspaced, group in groupby(telling or english or words, lambda word: bool(IS_UNSPACED.match(word))):
            run = list(group)
            for term in pairwise(run) if unspaced and len(run) > 1 else zip(run):
                terms.setdefault(tuple(stems_of(list(term), language)), "".join(term))
        return cls(text, language, terms, STOP_WORDS_WORTH if english and not telling else 1.0)

    def as_typed(self, term: Term) -> str:
        """Traditional Chinese is indexed as simplified, character for character, and must not be shown so."""
        word, typed = self.terms[term], "".join(words_of(self.text))
        at = in_plain_letters(typed).find(word) if len(in_plain_letters(typed)) == len(typed) else -1
        return word if at < 0 else typed[at : at + len(word)]

    def terms_in(self, words: list[str]) -> list[Term]:
        return self.terms_among(" ".join(stems_of(words, self.language)))

    def terms_among(self, stems: str) -> list[Term]:
        """`stems` have spaces between."""
        stems = f" {stems} "
        return [term for term in self.terms if f" {' '.join(term)} " in stems]
