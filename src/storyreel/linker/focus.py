"""What is seen and heard in a short span: an anchor, or a target that is being looked into."""

from dataclasses import dataclass, field
from typing import Self

import numpy as np

from storyreel.core.records import Floats, Keyframe, Passage
from storyreel.linker.contents import LEAST_TELLING_WORDS, timed_kinds
from storyreel.linker.vocabulary import Token, telling_words
from storyreel.store.reader import Reader

MOST_PARTS = 24


@dataclass(frozen=True)
class Focus:
    """`frames` has a row for each of the `keyframes`, and `meanings` one for each of the `passages`."""

    video: int
    start: float
    end: float
    keyframes: list[Keyframe]
    frames: Floats
    passages: list[Passage]
    meanings: Floats
    _words: dict[int, list[Token]] = field(default_factory=dict)

    @classmethod
    def read(cls, reader: Reader, video: int, start: float, end: float, earshot: float = 0.0) -> Self:
        """Words count from up to `earshot` seconds outside the span."""
        keyframes, kinds = thinned(reader.parts_during(Keyframe, video, start, end)), timed_kinds()
        during = reader.parts_during(Passage, video, start - earshot, end + earshot)
        passages = thinned({number: each for number, each in during.items() if each.kind in kinds})
        frames = reader.some_rows(video, "keyframes", list(keyframes))
        meanings = reader.some_rows(video, "passages", list(passages))
        return cls(video, start, end, list(keyframes.values()), frames, list(passages.values()), meanings)

    def words(self, passage: int) -> list[Token]:
        if passage not in self._words:
            self._words[passage] = telling_words(self.passages[passage].text, self.passages[passage].language)
        return self._words[passage]

    def is_statement(self, passage: int) -> bool:
        return len(set(self.words(passage))) >= LEAST_TELLING_WORDS

    def statements(self) -> Floats:
        """The meanings, with zeros for the passages that have no subject."""
        return self.meanings * np.array(list(map(self.is_statement, range(len(self.passages)))), bool)[:, None]


def thinned[Part](parts: dict[int, Part]) -> dict[int, Part]:
    every = -(-len(parts) // MOST_PARTS)
    return dict(list(parts.items())[::every]) if every > 1 else parts
