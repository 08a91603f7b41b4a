"""Between a stretch of video and the very words that are spoken in it."""

from collections.abc import Iterator
from dataclasses import replace

from storyreel.core.errors import NotFoundError, UsageError
from storyreel.core.languages import UNDETERMINED
from storyreel.core.paths import PathLike
from storyreel.core.records import Line, Moment, Word
from storyreel.core.words import words_of
from storyreel.search.query import check_text
from storyreel.store.videos import number_of
from storyreel.workflows.ask import Answerer


def quotation(answerer: Answerer, video: PathLike, words: str, near: float) -> Moment:
    lines = answerer.reader.transcript(number_of(answerer.reader, video))
    start, end = time_of_quotation(lines, check_text(words, has_still=False), near)
    return replace(answerer.moment(answerer.span_at((video, (start, end)))), words=words_between(lines, start, end))


def timed_words(line: Line) -> tuple[Word, ...]:
    """Release 0.1 kept no times for words, so there a line is as fine as it gets."""
    return line.words or (Word(line.start, line.end, line.text),)


def words_between(lines: list[Line], start: float, end: float) -> str:
    return " ".join(filter(None, (part_of_line(line, start, end) for line in lines)))


def part_of_line(line: Line, start: float, end: float) -> str:
    """Cut from the line's own text, since not every script puts spaces between words."""
    heard = [place for word, place in places_of_words(line) if start <= (word.start + word.end) / 2 <= end]
    return line.text[heard[0].start : heard[-1].stop].strip() if heard else ""


def places_of_words(line: Line) -> Iterator[tuple[Word, range]]:
    reached = 0
    for word in timed_words(line):
        first = max(line.text.find(word.text, reached), reached)
        yield word, range(first, reached := first + len(word.text))


def time_of_quotation(lines: list[Line], quotation: str, near: float) -> tuple[float, float]:
    """Where these words are spoken, whatever their case and punctuation. Of several places, the nearest."""
    if not (wanted := words_of(quotation, UNDETERMINED)):
        raise UsageError("there are no words to look for")
    spoken = [
        (part, word) for line in lines for word in timed_words(line) for part in words_of(word.text, UNDETERMINED)
    ]
    parts = [part for part, _ in spoken]
    places = [
        (spoken[first][1].start, spoken[first + len(wanted) - 1][1].end)
        for first, part in enumerate(parts)
        if part == wanted[0] and parts[first : first + len(wanted)] == wanted
    ]
    if not places:
        raise NotFoundError(f"the transcript does not have the words {quotation!r}")
    return min(places, key=lambda place: abs(place[0] - near))
