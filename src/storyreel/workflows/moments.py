"""Dresses a span of a video as the moment that users get: path, title, thumbnail and words."""

from pathlib import Path

from storyreel.core.filters import Filters
from storyreel.core.languages import main_language
from storyreel.core.paths import is_within
from storyreel.core.records import Line, Moment, Span
from storyreel.core.words import printable
from storyreel.store.reader import Reader
from storyreel.tracks.screen import ScreenTrack


def moment_of(reader: Reader, span: Span, filters: Filters) -> Moment:
    facts, paths = reader.facts(span.video), reader.files.paths_of(span.video)
    allowed = (path for path in paths if any(is_within(path, folder) for folder in filters.roots))
    path = Path(next(allowed, paths[0]))

    keyframe, time = reader.keyframe_at(span.video, span.time) or (None, -1.0)
    lines = list(reader.parts_during(Line, span.video, span.start, span.end).values())
    shown = reader.tracks.lines(span.video, ScreenTrack.name, span.start, span.end)
    return Moment(
        path=path,
        start=round(span.start, 6),
        end=round(span.end, 6),
        time=round(time if span.start <= time < span.end else span.time, 6),
        score=round(span.score, 4),
        thumbnail=None if keyframe is None else reader.folder.thumbnail(facts.id, keyframe),
        words=" ".join(line.text for line in lines if is_mostly_shared(line, span)),
        why=span.why,
        weak=span.weak,
        title=facts.title or printable(path.name),
        video_id=facts.id,
        on_screen=" · ".join(dict.fromkeys(line.text for line in shown if is_mostly_shared(line, span))),
        language=main_language(lines) or reader.language_at(span.video, span.time),
        date=facts.date,
        rights=reader.rights(span.video),
    )


def is_mostly_shared(line: Line, span: Span) -> bool:
    shared = min(line.end, span.end) - max(line.start, span.start)
    return shared >= min(line.end - line.start, span.end - span.start) / 3
