"""When the link model is due to be fitted again, and on what: a bounded sample of the archive."""

import hashlib
from dataclasses import dataclass
from functools import lru_cache

import numpy as np

from storyreel.core.errors import ArchiveError
from storyreel.linker.concepts import Concepts
from storyreel.linker.contents import Contents, read_contents
from storyreel.linker.learning import PaperInputs, Sample, fit_model
from storyreel.linker.model import DAMAGED, LAYOUT, Fitting, LinkModel, load_model, stored_fitting
from storyreel.linker.rows import are_whole, make_rows
from storyreel.store.link_queries import LinkRows
from storyreel.store.reader import Reader

REFIT_GROWTH = 1.25
MOST_SEGMENTS, STAND_IN_SEGMENTS = 20_000, 500
# Rises when a model should be fitted again although the old one can still be read.
METHOD = 2


@dataclass(frozen=True)
class Wanted:
    """What the settings ask of the model."""

    concept_names: tuple[str, ...]
    paper_inputs: PaperInputs

    def fitting(self, reader: Reader) -> Fitting:
        segments, passages = reader.count_vectors("segment_pictures"), reader.count_vectors("passages")
        return Fitting(LAYOUT, recipe_of(self), segments, passages, reader.generation)


@lru_cache(maxsize=4)
def recipe_of(wanted: Wanted) -> str:
    return hashlib.sha256(repr((METHOD, wanted)).encode()).hexdigest()[:12]


def is_outgrown(reader: Reader, now: Fitting, least_new_segments: int = 0) -> bool:
    then = stored_fitting(reader)
    if abs(now.segments - (then.segments if then else 0)) < least_new_segments:
        return False
    if not then:
        return True
    sizes = (then.segments, now.segments), (then.passages, now.passages)
    return then.recipe != now.recipe or any(max(pair) > REFIT_GROWTH * min(pair) for pair in sizes)


def link_rows(reader: Reader, model: LinkModel, videos: tuple[int, ...]) -> list[LinkRows]:
    made = {video: make_rows(model, read_contents(reader, video)) for video in filter(reader.files.paths_of, videos)}
    return [LinkRows(video, reader.revision(video), len(rows), rows.tobytes()) for video, rows in made.items()]


def link_problems(reader: Reader) -> list[str]:
    try:
        load_model(reader)
    except ArchiveError:
        return [DAMAGED]
    are_sound = all(map(are_whole, reader.links.rows_by_video().values())) if stored_fitting(reader) else True
    return [] if are_sound else ["some link rows are damaged"]


def sample(reader: Reader, videos: list[int], concepts: Concepts, most: int = MOST_SEGMENTS) -> Sample:
    parts, count = list[Contents](), 0
    for video in videos:
        if count < most:
            parts.append(read_contents(reader, video))
            count += len(parts[-1].segments)
    return Sample(parts, reader.width("passages"), concepts)


def stand_in_model(reader: Reader, videos: list[int]) -> LinkModel:
    """For the first hours of video in an archive's first run: means and word counts only, which need no training."""
    nothing = Concepts([], np.zeros((0, reader.width("keyframes")), np.float16))
    return fit_model(sample(reader, videos, nothing, STAND_IN_SEGMENTS))
