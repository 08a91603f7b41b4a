"""The screen track: the text in the picture. `watching` follows it from frame to frame."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import replace
from typing import Any

from storyreel.core.languages import language_of_line, main_language
from storyreel.core.records import FRAME_SECONDS, Footage, Line, Observed, Passage
from storyreel.core.words import fold, words_of
from storyreel.models.loading import Models
from storyreel.store.reader import Reader
from storyreel.tracks.evidence import Evidence, Query, Signal
from storyreel.tracks.track import Batching, Observer, Outline, Submit, TextKind, Track

LONGEST_PASSAGE_WORDS = 40
LOGO_RETURNS, LOGO_SHARE = 4, 0.2
# Long enough to read. A slide may stay for minutes, and a logo for the whole programme.
LONGEST_MOMENT_SECONDS = 15.0


class Written(Signal):
    def narrowed(self, reader: Reader, hit: Evidence, query: Query) -> Evidence:
        end = min(hit.end, hit.start + LONGEST_MOMENT_SECONDS)
        return hit._replace(end=end, time=(hit.start + end) / 2)


ASKED_FOR_AS = "banner board caption credit credits graphic headline logo screen sign slide subtitle text title written"
SCREEN = TextKind("screen", "text on screen", Written(), meaning_cost=0.75, implies=frozenset(ASKED_FOR_AS.split()))


class ScreenTrack(Track):
    name, made_from, kinds = "screen", "frames", (SCREEN,)
    cost = 0.035

    def maker(self, models: Models) -> str:
        return models.screen_name

    def batching(self, models: Models, workers: int) -> Batching:
        """Frames wait in memory for its answers, and a batch gains nothing."""
        return Batching(1, models.screen_streams, backlog=256, is_urgent=True)

    def observer(self, submit: Submit, models: Models) -> Observer:
        from storyreel.tracks.watching.following import Follower

        return Follower(submit)

    def run(self, models: Models, items: list[Any]) -> Iterable[Any]:
        return [models.screen.read(job.pixels) if job.is_strip else models.screen.find(job.pixels) for job in items]

    def observed(self, results: Sequence[Any], footage: Footage) -> Observed:
        from storyreel.tracks.watching.settling import lines_from

        end = footage.shots[-1].end if footage.shots else 0.0
        return Observed(
            tuple(replace(line, end=min(line.end, end)) for line in lines_from(results) if line.start < end)
        )

    def passages(self, outline: Outline) -> list[Passage]:
        """The lines that are up together. A few words are taken to be in the language that is spoken."""
        spoken = main_language(outline.transcript)
        lines = with_logos_once(outline.material.lines_of(self.name), outline.material.media.duration)
        return [
            Passage(SCREEN.name, each.start, each.end, each.text, language=language_of_line(each.text, spoken))
            for each in paragraphs(lines)
        ]


def with_logos_once(lines: Sequence[Line], duration: float) -> list[Line]:
    """What keeps coming back, and is up for much of the video, is found where it stays longest."""
    appearances = defaultdict[str, list[Line]](list)
    for line in lines:
        appearances[fold(line.text)].append(line)
    repeats = set[Line]()
    for each in appearances.values():
        if len(each) >= LOGO_RETURNS and sum(map(length_of, each)) > LOGO_SHARE * duration:
            repeats |= set(each) - {max(each, key=length_of)}
    return [line for line in lines if line not in repeats]


def length_of(line: Line) -> float:
    return line.end - line.start


def paragraphs(lines: Iterable[Line]) -> list[Line]:
    joined: list[Line] = []
    for line in lines:
        last = joined[-1] if joined else None
        is_with_last = last and max(abs(line.start - last.start), abs(line.end - last.end)) <= FRAME_SECONDS
        if last and is_with_last and len(words_of(text := f"{last.text} {line.text}")) <= LONGEST_PASSAGE_WORDS:
            joined[-1] = Line(last.start, max(last.end, line.end), text)
        else:
            joined.append(line)
    return joined
