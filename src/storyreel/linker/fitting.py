"""Keeps the link model up with the archive: refits it on a bounded sample, and swaps it in with one commit."""

import hashlib
from collections.abc import Callable
from functools import lru_cache

import numpy as np

from storyreel.core.errors import ArchiveError
from storyreel.core.records import Floats
from storyreel.linker.learning import fit_apart
from storyreel.linker.model import (
    DAMAGED,
    LAYOUT,
    Contents,
    Fitting,
    LinkModel,
    load_model,
    read_contents,
    stored_fitting,
)
from storyreel.linker.rows import are_whole, make_rows
from storyreel.linker.vocabulary import Concepts
from storyreel.store.link_queries import LinkRows, LinkUpdate, StoredModel
from storyreel.store.reader import Reader

REFIT_GROWTH = 1.25
MOST_SEGMENTS = 20_000


def link_update(
    reader: Reader,
    concept_names: tuple[str, ...],
    concept_vectors: Callable[[], Floats],
    *,
    word2vec: bool,
    refit: bool = False,
) -> LinkUpdate:
    """Refits if the archive or the settings have changed enough, and else only makes the rows of new videos."""
    now, stored, model = fitting_for(reader, concept_names, word2vec), None, None
    if refit or is_outgrown(reader, now):
        videos = reader.live_videos()
        concepts = Concepts(list(concept_names), concept_vectors().astype(np.float16), np.zeros(0))
        fitted = fit_apart(sample(reader, videos), concepts, now.segments if len(videos) > 1 else 0, word2vec)
        stored, model = StoredModel(now.token, fitted), LinkModel.from_bytes(fitted)
    elif videos := reader.links.videos_without_rows():
        model = load_model(reader)
    rows = {video: make_rows(model, read_contents(reader, video)) for video in videos} if model else {}
    return LinkUpdate(
        [LinkRows(video, reader.revision(video), len(each), each.tobytes()) for video, each in rows.items()], stored
    )


def fitting_for(reader: Reader, concept_names: tuple[str, ...], word2vec: bool) -> Fitting:
    segments, passages = reader.count_vectors("segment_pictures"), reader.count_vectors("passages")
    return Fitting(LAYOUT, recipe_of(concept_names, word2vec), segments, passages, reader.generation)


@lru_cache(maxsize=4)
def recipe_of(concept_names: tuple[str, ...], word2vec: bool) -> str:
    return hashlib.sha256(repr((concept_names, word2vec)).encode()).hexdigest()[:12]


def is_outgrown(reader: Reader, now: Fitting) -> bool:
    if not (then := stored_fitting(reader)):
        return True
    sizes = (then.segments, now.segments), (then.passages, now.passages)
    return then.recipe != now.recipe or any(max(pair) > REFIT_GROWTH * min(pair) for pair in sizes)


def link_problems(reader: Reader) -> list[str]:
    try:
        load_model(reader)
    except ArchiveError:
        return [DAMAGED]
    are_sound = all(map(are_whole, reader.links.rows_by_video().values())) if stored_fitting(reader) else True
    return [] if are_sound else ["some link rows are damaged"]


def sample(reader: Reader, videos: list[int], most: int = MOST_SEGMENTS) -> Contents:
    speech, pictures = (
        np.zeros((0, reader.width(kind)), np.float32) for kind in ("segment_speech", "segment_pictures")
    )
    parts, count = [Contents([], speech, pictures, [])], 0
    for video in videos:
        if count < most:
            parts.append(read_contents(reader, video))
            count += len(parts[-1].segments)
    return Contents(
        [segment for part in parts for segment in part.segments],
        np.concatenate([part.speech for part in parts]),
        np.concatenate([part.pictures for part in parts]),
        [words for part in parts for words in part.words],
    )
