"""Says in words why a link leads where it does."""

from typing import NamedTuple

from storyreel.records import Line
from storyreel.store.reader import Reader
from storyreel.words import STOP_WORDS, stems_of, words_of

SAME_SUBJECT, SIMILAR_SCENE, TRANSLATES = 0.4, 0.72, 0.2
WORDS_NAMED = 3
Stretch = tuple[int, float, float]
"""A video's number, a start and an end."""


class Closeness(NamedTuple):
    """Cosines: of the speech, of the pictures, and of the BiDNN's translations of the anchor with the target."""

    speech: float
    pictures: float
    says_what_is_shown: float
    shows_what_is_said: float


def explain(reader: Reader, closeness: Closeness, anchor: Stretch, target: Stretch) -> tuple[tuple[str, ...], bool]:
    """The reasons, and whether the link is weak: there is none but that nothing is closer."""
    reasons = []
    if closeness.speech >= SAME_SUBJECT:
        words = ", ".join(shared_words(reader, anchor, target))
        reasons.append(f"talks about the same subject: {words}" if words else "talks about the same subject")
    if closeness.pictures >= SIMILAR_SCENE:
        reasons.append("shows a similar scene")
    if closeness.shows_what_is_said >= TRANSLATES:
        reasons.append("shows what is said here")
    if closeness.says_what_is_shown >= TRANSLATES:
        reasons.append("talks about what is shown here")
    return tuple(reasons or ["only loosely related"]), not reasons


def shared_words(reader: Reader, a: Stretch, b: Stretch) -> list[str]:
    """The rarest first."""

    def spoken(stretch: Stretch) -> dict[str, str]:
        text = " ".join(line.text for line in reader.parts_during(Line, *stretch).values())
        words = [word for word in words_of(text) if word not in STOP_WORDS and len(word) > 2]
        return dict(zip(stems_of(words), words, strict=True))

    words = spoken(b)
    rarity = reader.keywords.rarity(words.keys() & spoken(a).keys(), passages=0)
    return [words[stem] for stem in sorted(rarity, key=lambda stem: (-rarity[stem], stem))[:WORDS_NAMED]]
