"""Finds quoted phrases word for word, even where one runs from one line into the next."""

from bisect import bisect_right
from collections.abc import Iterator
from itertools import accumulate, pairwise, takewhile

import numpy as np

from storyreel.core.records import Integers, Line, Passage
from storyreel.core.words import positions, stems_of, words_of
from storyreel.search.texts import TextSearch
from storyreel.store.reader import Reader
from storyreel.store.text_index import Key, Weights
from storyreel.tracks.evidence import Evidence, Query
from storyreel.tracks.speech import spoken_during

PHRASE_STRENGTH, WEAKEST_CONTEXT = 2.0, -2.0
LONGEST_PAUSE_SECONDS = 10.0
# An estimated time can be out by this much, so a moment starts that much sooner, or with its line if that is near.
ESTIMATE_SLACK_SECONDS, NEAR_LINE_START_SECONDS = 0.3, 2.0


def may_hold(reader: Reader, phrase: str, terms: Weights, videos: Integers | None, limit: int = -1) -> set[Key]:
    """The passages in which the phrase may start, in any of the archive's languages."""
    runs = {tuple(stems_of(words_of(phrase, language), language)) for language in reader.languages()}
    return {key for stems in runs if stems for key in reader.text_index.with_phrase(stems, terms, videos, limit)}


def find_phrases(
    reader: Reader, query: Query, texts: TextSearch, videos: Integers | None, depth: int
) -> list[Evidence]:
    """The occurrences, in videos that have every phrase, as far as `depth` passages for the first phrase lead.

    The rest of the query orders them, so passages that hold its other words are taken first.
    """
    first, *others = query.phrases
    for phrase in others:
        videos = np.unique(np.array([video for video, _ in may_hold(reader, phrase, {}, videos)], np.int64))

    def hits_in(phrase: str, keys: set[Key]) -> list[Evidence]:
        return [hit for evidence in texts.judge(sorted(keys)) for hit in occurrences(reader, texts, phrase, evidence)]

    found = hits_in(first, may_hold(reader, first, texts.keywords.weights, videos, depth))
    for phrase in others:
        more = hits_in(
            phrase, may_hold(reader, phrase, {}, np.unique(np.array([hit.video for hit in found], np.int64)))
        )
        having = {hit.video for hit in more}
        found = [hit for hit in found if hit.video in having] + more
    return found


def occurrences(reader: Reader, texts: TextSearch, phrase: str, evidence: Evidence) -> Iterator[Evidence]:
    """Those that start in the evidence's passage, each from its first word to the end of its last line.

    The index matches stems, so the words are checked here.
    """
    wanted, language = words_of(phrase, evidence.language), evidence.language
    if not wanted:
        return
    passage, pieces = text_from(reader, evidence, len(wanted))
    words, own = [words_of(piece.text, language) for piece in pieces], len(words_of(passage.text, language))
    ends = list(accumulate(map(len, words)))
    strength = PHRASE_STRENGTH + max(evidence.strength, WEAKEST_CONTEXT) / 2
    why = (f"“{phrase.lower()}” in {texts.kinds[passage.kind].place}",)
    for at in takewhile(lambda at: at < own, positions(wanted, [word for piece in words for word in piece])):
        first = bisect_right(ends, at)
        run = pieces[first : bisect_right(ends, at + len(wanted) - 1) + 1]
        if all(later.start - earlier.end <= LONGEST_PAUSE_SECONDS for earlier, later in pairwise(run)):
            start, end = (
                start_of_word(run[0], at - ends[first] + len(words[first]), language),
                max(each.end for each in run),
            )
            yield evidence._replace(start=start, end=end, time=(start + end) / 2, strength=strength, why=why)


def start_of_word(line: Line, number: int, language: str) -> float:
    """`number` counts the words of the index, which part and join the spoken ones in their own way."""

    def words_through(last: int) -> int:
        return len(words_of(" ".join(word.text for word in line.words[: last + 1]), language))

    if not line.words or not number:
        return line.start
    word = line.words[min(bisect_right(range(len(line.words)), number, key=words_through), len(line.words) - 1)]
    if not word.estimated:
        return word.start
    return line.start if word.start - line.start < NEAR_LINE_START_SECONDS else word.start - ESTIMATE_SLACK_SECONDS


def text_from(reader: Reader, hit: Evidence, reach: int) -> tuple[Passage, list[Line]]:
    """The passage, and its text and what follows, in the finest timed pieces."""
    video, number = hit.video, hit.number
    passage, *later = reader.parts(Passage, video, number, number + reach - 1)
    passages = [passage, *takewhile(lambda each: passage.runs_on and each.kind == passage.kind, later)]
    pieces = []
    for each in passages:
        lines = spoken_during(reader, video, each.start, each.end) if hit.signal.is_spoken else ()
        inside = [line for line in lines if each.start <= line.start and line.end <= each.end]
        # Where cues overlap, a passage's span holds other lines too, and it is then its own finest piece.
        is_all = "".join(word for line in inside for word in line.text.split()) == "".join(each.text.split())
        pieces += inside if is_all else [Line(each.start, each.end, each.text)]
    return passage, pieces
