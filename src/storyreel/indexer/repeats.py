"""Tells words that are only shown again, as in rolling captions, from words that are said again, as in a chant."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import accumulate, pairwise

from storyreel.core.records import Line

ROLLING_GAP_SECONDS = 1.0
# Too brief for anyone to have said the cue's words.
INSTANT_SECONDS = 0.15
SPLICE_WORDS, LONGEST_REPEAT_WORDS = 6, 64


@dataclass(frozen=True)
class Screen:
    """What a cue shows. `row_ends` count words. `emphasis` is its marked-up text, if only a part of it is marked."""

    start: float
    end: float
    words: tuple[str, ...]
    row_ends: tuple[int, ...]
    emphasis: str

    @classmethod
    def of(cls, start: float, end: float, rows: list[list[str]], emphasis: str) -> Screen:
        words = tuple(word for row in rows for word in row)
        return cls(start, max(start, end), words, tuple(accumulate(map(len, rows))), emphasis)


@dataclass(frozen=True)
class Step:
    """From one screen to the next, which opens with `carried` of its words.

    If it `builds`, it looks like rolling. A splice, as where two pieces of a transcript overlap, needs no more proof.
    """

    before: tuple[str, ...]
    screen: Screen
    carried: int = 0
    builds: bool = False
    is_splice: bool = False


def spoken_once(screens: list[Screen]) -> tuple[Line, ...]:
    """The screens are in order of time."""
    screens = list(without_redrawing(screens))
    steps = [Step((), screen) for screen in screens[:1]] + [step(*pair) for pair in pairwise(screens)]
    # Changes are counted once each, so that a refrain cannot make a file look like rolling captions.
    changes = {(each.before, each.screen.words): each.builds for each in steps[1:] if adds_words(each)}
    rolls_throughout = 2 * sum(changes.values()) > len(changes)
    lines = []
    for run in runs(steps):
        rolls = rolls_throughout or len({each.screen.words for each in run if each.builds}) > 1
        for each in run:
            if new := each.screen.words[each.carried if rolls or each.is_splice else 0 :]:
                lines.append(Line(each.screen.start, each.screen.end, " ".join(new)))
    return tuple(lines)


def without_redrawing(screens: list[Screen]) -> Iterator[Screen]:
    """Joins the cues that are one showing of a text: its layers, or the steps of a highlight that moves through it."""
    if not screens:
        return
    held = screens[0]
    for earlier, screen in pairwise(screens):
        follows = screen.words == earlier.words and screen.start - earlier.end <= ROLLING_GAP_SECONDS
        is_layer = screen.start - earlier.start < INSTANT_SECONDS or screen.end <= earlier.end
        if follows and screen.end - screen.start < INSTANT_SECONDS and not screen.emphasis:
            continue
        if follows and (is_layer or screen.emphasis != earlier.emphasis):
            held = replace(held, end=max(held.end, screen.end))
        else:
            yield held
            held = screen
    yield held


def step(earlier: Screen, screen: Screen) -> Step:
    before, words = earlier.words, screen.words
    longest = min(len(before), len(words), LONGEST_REPEAT_WORDS)
    counts = [count for count in range(1, longest + 1) if before[-count:] == words[:count]]
    is_said_again = before == words and len(screen.row_ends) == 1
    if screen.start - earlier.end > ROLLING_GAP_SECONDS or is_said_again:
        counts = []
    # Whole rows that move up to make room for another are the likeliest reading, even if that row is the same.
    rows = [
        count for count in counts if count in screen.row_ends[:-1] and len(before) - count in (0, *earlier.row_ends)
    ]
    carried = max(rows or counts, default=0)
    builds = before != words and (bool(rows) or (carried > 1 and not set(words) <= set(before)))
    is_splice = builds and not rows and SPLICE_WORDS <= carried < min(len(before), len(words))
    return Step(before, screen, carried, builds, is_splice)


def adds_words(step: Step) -> bool:
    return step.before != step.screen.words and step.carried < len(step.screen.words)


def runs(steps: list[Step]) -> list[list[Step]]:
    """Stretches in which each screen carries something over. A live programme rolls in some and not in others."""
    found: list[list[Step]] = []
    for each in steps:
        if not each.carried:
            found.append([])
        found[-1].append(each)
    return found
