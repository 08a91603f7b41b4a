"""All that is fitted to an archive for linking, and its stored form."""

import json
import re
from dataclasses import dataclass, fields
from typing import Any, NamedTuple

import numpy as np
from safetensors import SafetensorError
from safetensors.numpy import load, save

from storyreel.core.errors import ArchiveError
from storyreel.core.records import Floats, Integers, LabelledSegment
from storyreel.core.vectors import unit
from storyreel.linker.bidnn import BiDNN
from storyreel.linker.bilda import BiLDA
from storyreel.linker.concepts import Concepts
from storyreel.linker.contents import read_contents, spoken_kinds
from storyreel.linker.spaces import Space
from storyreel.linker.vocabulary import Vocabulary
from storyreel.store.reader import Reader

# Rises whenever the stored form of the model, or of the rows made with it, changes.
LAYOUT = 1
TOKEN = re.compile(rf"{LAYOUT}/(?P<recipe>\w+) (?P<segments>\d+) (?P<passages>\d+) (?P<generation>\d+)")
DAMAGED = "the link model is damaged"
# With this many videos the BiDNN gets half its full say. With few it has only learned them by heart.
HALF_TRUST_VIDEOS = 50


@dataclass(frozen=True)
class WordInputs:
    """The paper's inputs to the BiDNN: word2vec vectors, by word and by concept."""

    words: Floats
    concepts: Floats

    def averaged(self, words: list[Integers], concepts: list[Integers]) -> tuple[Floats, Floats]:
        speech, pictures = (
            [table[each].sum(axis=0) for each in tokens]
            for table, tokens in ((self.words, words), (self.concepts, concepts))
        )
        return unit(np.array(speech)), unit(np.array(pictures))


@dataclass(frozen=True)
class LinkModel:
    """The last four parts are there only if the archive has enough in it, or the settings ask for them."""

    speech: Space
    pictures: Space
    vocabulary: Vocabulary
    concepts: Concepts
    videos: int = 0
    bidnn: BiDNN | None = None
    bilda: BiLDA | None = None
    word_inputs: WordInputs | None = None
    paper_bidnn: BiDNN | None = None

    @property
    def trust(self) -> float:
        return self.videos / (self.videos + HALF_TRUST_VIDEOS) if self.bidnn else 0.0

    def to_bytes(self) -> bytes:
        """As safetensors, with all that is not an array in one JSON entry."""
        flat: dict[str, Any] = {"videos": self.videos}
        for name in PARTS:
            if part := getattr(self, name):
                values = (
                    part.weights
                    if isinstance(part, BiDNN)
                    else {each.name: getattr(part, each.name) for each in fields(part)}
                )
                flat |= {f"{name}.{key}": value for key, value in values.items()}
        arrays = {key: np.ascontiguousarray(value) for key, value in flat.items() if isinstance(value, np.ndarray)}
        rest = json.dumps({key: value for key, value in flat.items() if key not in arrays})
        return save(arrays | {"json": np.frombuffer(rest.encode(), np.uint8)})

    @classmethod
    def from_bytes(cls, data: bytes) -> LinkModel:
        # Release 0.1 stored the paper's network under another name.
        flat = {key.replace("word_bidnn.", "paper_bidnn."): value for key, value in load(data).items()}
        flat |= json.loads(flat.pop("json").tobytes())
        parts: dict[str, Any] = {}
        for name, kind in PARTS.items():
            if values := {key.partition(".")[2]: value for key, value in flat.items() if key.startswith(f"{name}.")}:
                parts[name] = BiDNN(values) if kind is BiDNN else kind(**values)
        return cls(**parts, videos=int(flat.get("videos", 0)))


PARTS: dict[str, Any] = {
    "speech": Space,
    "pictures": Space,
    "vocabulary": Vocabulary,
    "concepts": Concepts,
    "bidnn": BiDNN,
    "bilda": BiLDA,
    "word_inputs": WordInputs,
    "paper_bidnn": BiDNN,
}


class Fitting(NamedTuple):
    """What the stored model was fitted with and on, and the archive's generation when it last changed."""

    layout: int
    recipe: str
    segments: int
    passages: int
    generation: int

    @property
    def token(self) -> str:
        return f"{self.layout}/{self.recipe} {self.segments} {self.passages} {self.generation}"


def stored_fitting(reader: Reader) -> Fitting | None:
    """None if there is no model, or none in this layout; the next indexing run then fits one."""
    if not (match := TOKEN.fullmatch(reader.links.token())):
        return None
    return Fitting(LAYOUT, match["recipe"], int(match["segments"]), int(match["passages"]), int(match["generation"]))


def load_model(reader: Reader) -> LinkModel | None:
    def read(_: object) -> LinkModel | None:
        try:
            return LinkModel.from_bytes(reader.links.model()) if fitting else None
        except (SafetensorError, ValueError, KeyError, TypeError) as error:
            raise ArchiveError(f"{DAMAGED} in {reader.folder.path}; run `storyreel check --repair`") from error

    fitting = stored_fitting(reader)
    return reader.cached("link model", fitting, read)


def label_segments(reader: Reader, video: int) -> list[LabelledSegment]:
    """Key words are spoken ones, so that a channel's logo is never among them."""
    contents, model = read_contents(reader, video, spoken_kinds()), load_model(reader)
    if not model:
        return [LabelledSegment(each.start, each.end, [], []) for each in contents.segments]
    return [
        LabelledSegment(
            each.start,
            each.end,
            model.vocabulary.key_words(words),
            [model.concepts.names[n] for n in concepts if n >= 0],
        )
        for each, words, concepts in zip(
            contents.segments, contents.words, model.concepts.label(contents.pictures), strict=True
        )
    ]
