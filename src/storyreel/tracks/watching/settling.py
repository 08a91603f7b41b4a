"""From sightings to lines. Text that moves or fades is seen many times, and read in many ways."""

import re
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, replace

from rapidfuzz import fuzz

from storyreel.core.records import FRAME_SECONDS, Line
from storyreel.core.words import IS_UNSPACED
from storyreel.tracks.watching.crawls import Crawl
from storyreel.tracks.watching.following import Sighting
from storyreel.tracks.watching.layout import in_reading_order
from storyreel.tracks.watching.strokes import MOVING_SECONDS

# Below the first, a reading is mostly noise or a script that the model lacks. Below the second, it may have slips.
READABLE, SURE = 0.88, 0.96
LEAST_LETTERS, LEAST_DIGITS, ALIKE = 3, 4, 80
CLOCK = re.compile(r"\d+(?:[:;]\d+)+\W*")
FLEETING_SECONDS = 1.0
USUAL_TEXTS, USUAL_RETURNS, USUAL_ALIKE, SAME_PLACE = 30, 4, 70, 0.6


@dataclass
class Text:
    """The sightings of one line, in order of time."""

    sightings: list[Sighting]
    best: Sighting
    end: float

    @property
    def is_fleeting(self) -> bool:
        return all(map(is_fleeting, self.sightings))

    def add(self, sighting: Sighting) -> None:
        self.sightings.append(sighting)
        self.best, self.end = max(self.best, sighting, key=merit), max(self.end, sighting.end)


def lines_from(sightings: Sequence[Sighting]) -> tuple[Line, ...]:
    readable = as_usually_read(list(filter(is_readable, map(without_clock, sightings))))
    texts = gathered(sorted(readable, key=lambda each: (each.start, -merit(each))))
    crawl = Crawl()
    lines = (crawl.news_in(widened(text)) if text.is_fleeting else widened(text) for text in texts)
    return in_reading_order(list(filter(None, lines)))


def without_clock(sighting: Sighting) -> Sighting:
    """A time that does not stay is a running clock, or a timecode."""
    if sighting.end - sighting.start > MOVING_SECONDS:
        return sighting
    return sighting.saying(CLOCK.sub("", sighting.reading.text).strip())


def is_readable(sighting: Sighting) -> bool:
    letters = sighting.letters
    least = LEAST_DIGITS if letters.isdigit() else LEAST_LETTERS - bool(IS_UNSPACED.match(letters))
    return sighting.reading.sureness >= READABLE and len(letters) >= least


def is_fleeting(sighting: Sighting) -> bool:
    return sighting.end - sighting.start <= FLEETING_SECONDS


def merit(sighting: Sighting) -> float:
    """The whole of a line beats a part of it, unless it is much less sure."""
    return len(sighting.reading.text) * sighting.reading.sureness**10


def as_usually_read(sightings: list[Sighting]) -> list[Sighting]:
    """A logo or a sign is read again and again. Its odd readings, and its pieces, give way to the usual one."""
    alike = defaultdict[str, list[Sighting]](list)
    for sighting in sightings:
        alike[sighting.letters].append(sighting)
    commonest = sorted(alike.values(), key=len, reverse=True)[:USUAL_TEXTS]
    usual = [max(group, key=merit) for group in commonest if len(group) >= USUAL_RETURNS]

    def corrected(sighting: Sighting) -> Sighting:
        for other in usual:
            is_there = max(sighting.box.share_in(other.box), other.box.share_in(sighting.box)) > SAME_PLACE
            if is_there and other.letters != sighting.letters and may_be_misread(sighting, other, USUAL_ALIKE):
                is_rarer = len(alike[sighting.letters]) < len(alike[other.letters])
                if is_rarer or sighting.letters in other.letters:
                    return replace(sighting, reading=other.reading)
        return sighting

    return list(map(corrected, sightings))


def may_be_misread(sighting: Sighting, other: Sighting, alike: float) -> bool:
    """Whether it could be the other's text. Two scores differ in one digit, and two names may in one letter."""
    if re.sub(r"\D", "", sighting.letters) != re.sub(r"\D", "", other.letters):
        return False
    is_doubtful = is_fleeting(sighting) or sighting.reading.sureness < SURE
    return is_doubtful and (sighting.letters in other.letters or fuzz.ratio(sighting.letters, other.letters) >= alike)


def gathered(sightings: list[Sighting]) -> list[Text]:
    texts, recent = list[Text](), list[Text]()
    for sighting in sightings:
        recent = [text for text in recent if sighting.start - text.end <= MOVING_SECONDS]
        if same := next((text for text in recent if goes_on(text, sighting)), None):
            same.add(sighting)
        else:
            texts.append(Text([sighting], sighting, sighting.end))
            recent.append(texts[-1])
    return texts


def goes_on(text: Text, sighting: Sighting) -> bool:
    """Text that stands still is followed closely, so its gaps are real, and so are its sure differences."""
    if sighting.start - text.end > FRAME_SECONDS and not (is_fleeting(sighting) or is_fleeting(text.sightings[-1])):
        return False
    best = text.best
    is_shared = sighting.start < text.end - FRAME_SECONDS and sighting.box.share_in(best.box) > SAME_PLACE
    return (
        sighting.letters == best.letters
        or (is_shared and fuzz.ratio(sighting.letters, best.letters) >= ALIKE)  # One place holds one text.
        or may_be_misread(sighting, best, ALIKE)
        or may_be_misread(best, sighting, ALIKE)
    )


def widened(text: Text) -> Sighting:
    """What moves was up for a while before and after the frames in which it was caught."""
    margin = FRAME_SECONDS if text.is_fleeting else 0
    return Sighting(max(text.sightings[0].start - margin, 0), text.end + margin, text.best.box, text.best.reading)
