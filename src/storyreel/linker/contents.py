"""What the linker reads of a video: each segment's pictures, meaning and words."""

from typing import NamedTuple

import numpy as np

from storyreel.core.records import Floats, Passage, Segment
from storyreel.core.vectors import unit
from storyreel.linker.vocabulary import Token, telling_words
from storyreel.store.reader import Reader
from storyreel.tracks import text_kinds

# A caption or a logo may stay for the whole programme, and counts where it comes up.
OPENING_SECONDS = 15.0
# A text with fewer telling words, such as "Thank you" or a channel's name, has no subject.
LEAST_TELLING_WORDS = 3


class Contents(NamedTuple):
    """A run of segments. `speech` is the meaning of all that is said or written. Zeros stand for a missing modality."""

    segments: list[Segment]
    speech: Floats
    pictures: Floats
    words: list[list[Token]]


def timed_kinds() -> set[str]:
    return {name for name, kind in text_kinds().items() if kind.signal.is_timed}


def spoken_kinds() -> set[str]:
    return {name for name, kind in text_kinds().items() if kind.signal.is_spoken}


def middle_of(passage: Passage, *, is_spoken: bool) -> float:
    end = passage.end if is_spoken else min(passage.end, passage.start + OPENING_SECONDS)
    return (passage.start + end) / 2


def read_contents(reader: Reader, video: int, kinds: set[str] | None = None) -> Contents:
    segments, passages = reader.parts(Segment, video), reader.passages_of(video, kinds or timed_kinds())
    spoken = spoken_kinds()
    middles = [middle_of(passage, is_spoken=passage.kind in spoken) for passage in passages.values()]
    owners = np.searchsorted([each.start for each in segments[1:]], middles, "right")
    words: list[list[Token]] = [[] for _ in segments]
    meanings, speech = reader.block(video, "passages"), np.zeros((len(segments), reader.width("passages")), np.float32)
    for owner, (number, passage) in zip(owners, passages.items(), strict=True):
        words[owner] += (telling := telling_words(passage.text, passage.language))
        if number < len(meanings) and (passage.runs_on or len(telling) >= LEAST_TELLING_WORDS):
            speech[owner] += meanings[number].astype(np.float32) * len(passage.text)
    return Contents(segments, unit(speech), reader.block(video, "segment_pictures").astype(np.float32), words)
