"""The linker's vectors, for other parts: they tell what a moment is about better than its own picture or words."""

import numpy as np

from storyreel.core.records import Anchor, Floats, Integers, Span
from storyreel.core.vectors import unit
from storyreel.linker.model import load_model, stored_fitting
from storyreel.linker.rows import ROW, WIDTH, are_whole, vector_of
from storyreel.store.reader import Reader


def subjects_at(reader: Reader, spans: list[Span]) -> Floats:
    """Unit rows, read from the archive so that no table is loaded. Zeros where a video has no rows yet."""
    subjects, videos = np.zeros((len(spans), WIDTH), np.float32), np.array([span.video for span in spans])
    times = np.array([span.time for span in spans])
    stored = reader.links.rows_of(np.unique(videos).tolist()) if stored_fitting(reader) else {}
    for video, data in stored.items():
        if data and are_whole(data):
            rows, own = np.frombuffer(data, ROW), videos == video
            subjects[own] = rows["vector"][np.searchsorted(rows["start"][1:], times[own], "right")]
    return unit(subjects)


def subjects_of_pictures(reader: Reader, pictures: Floats) -> Floats:
    if not len(pictures) or not (model := load_model(reader)):
        return np.zeros((len(pictures), WIDTH), np.float32)
    silence = np.zeros(reader.width("passages"), np.float32)
    return np.stack([vector_of(model, silence, picture) for picture in pictures])


def segments_about(reader: Reader, subjects: Floats, videos: Integers | None, count: int) -> list[Anchor]:
    """The nearest to their mean, among the `videos` or all."""
    if not subjects.any():
        return []
    from storyreel.linker.candidates import Candidates
    from storyreel.linker.table import load_table

    found = Candidates(load_table(reader), videos, same_video=False).near(unit(subjects.sum(axis=0)), count)
    return list(
        map(Anchor, found.videos.tolist(), found.rows["start"].tolist(), found.rows["end"].tolist(), strict=True)
    )
