"""What an index of vectors holds: a document for each row of a shelf. `docs/elasticsearch.md` describes them."""

import hashlib
import re
from collections.abc import Iterator, Sequence
from typing import NamedTuple, Self

import numpy as np

from storyreel.core.records import Floats, Keyframe, Line, Passage, Space
from storyreel.store.backends.elasticsearch.connection import Json
from storyreel.store.backends.elasticsearch.documents import DOUBLE, KEYS, KEYWORD, TEXT
from storyreel.store.backends.sqlite.keywords import PASSAGE_BITS
from storyreel.store.block_queries import Block
from storyreel.store.reader import Reader
from storyreel.store.shelves import StoredShelf

FIELDS = {**KEYS, "version": KEYWORD, "video_id": KEYWORD, "start": DOUBLE, "end": DOUBLE, "text": TEXT}
# About what the archive's half precision holds, in half the text.
DECIMALS = 6


def index_name(prefix: str, shelf: StoredShelf, space: Space) -> str:
    """Each space has its own, so that an upgrade fills one while the other answers."""
    return f"{prefix}-vectors-{re.sub('[^a-z0-9_]', '_', shelf.name.lower())}-{digest(shelf.kind, space.fingerprint)}"


def digest(*values: object) -> str:
    return hashlib.sha256(repr(values).encode()).hexdigest()[:16]


def as_numbers(vectors: Floats) -> list[float]:
    return vectors.astype(np.float64).round(DECIMALS).tolist()


class VideoRows(NamedTuple):
    """One video's documents, but for their vectors. `version` changes whenever any of them does."""

    video: int
    version: str
    documents: list[Json]

    @classmethod
    def of(cls, reader: Reader, shelf: StoredShelf, block: Block) -> Self:
        names = {"video": block.video, "video_id": reader.facts(block.video).id}
        documents = [
            {"key": key, **names, "start": part.start, "end": part.end, "text": getattr(part, "text", "")}
            for key, part in enumerate(parts_of(reader, shelf, block.video)[: block.rows], block.video << PASSAGE_BITS)
        ]
        return cls(block.video, digest(block.number, documents), documents)

    def whole(self, reader: Reader, shelf: StoredShelf) -> Iterator[Json]:
        """Text that the model cannot read has a vector of zeros, which matches nothing and is left out."""
        for document, row in zip(self.documents, reader.block(self.video, shelf.name), strict=False):
            yield {**document, "version": self.version, **({"vector": as_numbers(row)} if row.any() else {})}


def parts_of(reader: Reader, shelf: StoredShelf, video: int) -> Sequence[Keyframe | Passage | Line]:
    if shelf.rows == "observations":
        return reader.tracks.lines(video, shelf.track)
    return reader.parts(Keyframe, video) if shelf.rows == "keyframes" else reader.parts(Passage, video)
