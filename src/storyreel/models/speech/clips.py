"""What a recogniser is given, and what it gives back."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from storyreel.core.records import Floats
from storyreel.models.speech.voices import SAMPLE_RATE, Voice

CLIP_SAMPLES = 30 * SAMPLE_RATE
LEVEL = 0.05
SHORTEST_WORD_SECONDS = 0.02


@dataclass(frozen=True, slots=True)
class Heard:
    """A word, in seconds of its file. Its text begins with a space if one is written before it.

    The last word before a cut may have `next_text`: how the next word was written when it was heard in this sentence.
    """

    start: float
    end: float
    text: str
    language: str = ""
    probability: float = 1.0
    next_text: str = ""


@dataclass(frozen=True)
class Passage:
    """Unbroken sound that begins at sample `start` of its file, and its voices, counted from the file's start too.

    If it was cut out of running speech, `sequel` is a little of the sound that follows.
    """

    start: int
    sound: Floats
    voices: tuple[Voice, ...]
    sequel: Floats = field(default_factory=lambda: np.zeros(0, np.float32))

    @property
    def end(self) -> int:
        return self.start + len(self.sound)

    @property
    def is_clear(self) -> bool:
        return any(voice.is_clear for voice in self.voices)

    @property
    def voiced_seconds(self) -> float:
        return sum(voice.end - voice.start for voice in self.voices) / SAMPLE_RATE

    def on_voice(self, word: Heard) -> Heard:
        """Recognisers let a word run into the pause beside it. This trims it to the voice that it overlaps most."""
        start = min(word.start, self.end / SAMPLE_RATE - SHORTEST_WORD_SECONDS)
        end = min(word.end, self.end / SAMPLE_RATE)
        if overlaps := self.between(round(start * SAMPLE_RATE), round(end * SAMPLE_RATE)).voices:
            voice = max(overlaps, key=lambda each: each.end - each.start)
            start, end = voice.start / SAMPLE_RATE, voice.end / SAMPLE_RATE
        return replace(word, start=start, end=max(end, start + SHORTEST_WORD_SECONDS))

    def sample(self) -> Passage:
        """Enough to tell the language from."""
        start = max(self.start, self.voices[0].start - SAMPLE_RATE // 4) if self.voices else self.start
        return self.between(start, start + 6 * SAMPLE_RATE)

    def between(self, start: int, end: int) -> Passage:
        start = max(start, self.start)
        end = max(min(end, self.end), start)
        voices = (replace(voice, start=max(voice.start, start), end=min(voice.end, end)) for voice in self.voices)
        sound = self.sound[start - self.start : end - self.start]
        return Passage(start, sound, tuple(voice for voice in voices if voice.start < voice.end))


@dataclass(frozen=True)
class Clip:
    """Passages within 30 s, in order, and the language that they seem to be in, if that is known."""

    passages: tuple[Passage, ...]
    language: str = ""


def levelled(sound: Floats) -> Floats:
    """A quiet recording sinks under the floor of a recogniser's logarithms, and loses words."""
    return sound * (LEVEL / max(float(sound.std()), 1e-6))


def labelled(words: Sequence[Heard], language: str) -> list[Heard]:
    return [replace(word, language=language) for word in words]


def joined(passages: Sequence[Passage]) -> Passage:
    """They keep their places, with silence between: music cannot be heard as words, and times stay true."""
    start = passages[0].start
    sound = np.zeros(passages[-1].end - start, np.float32)
    for passage in passages:
        sound[passage.start - start : passage.end - start] = levelled(passage.sound)
    return Passage(start, sound, tuple(voice for passage in passages for voice in passage.voices))
