"""From a file's stream of sound to timed sentences: finds the voices and their language, and sends them to be heard."""

from collections.abc import Callable
from concurrent.futures import Future

from storyreel.core.records import Floats, Line
from storyreel.models.speech.clips import CLIP_SAMPLES, Clip, Heard, Passage
from storyreel.models.speech.languages import PARAKEET_LANGUAGES
from storyreel.models.speech.passages import Cutter
from storyreel.models.speech.wording import lines_of


class Listener:
    """Call `hear` with consecutive windows (tracks, samples), then `finish`, then `lines`."""

    def __init__(self, recognise: Callable[[Clip], Future[list[Heard]]], language_of: Callable[[Passage], str]) -> None:
        self._recognise, self._language_of = recognise, language_of
        self._cutter = Cutter()
        self._language, self._detected_at = "", 0
        self._waiting: list[Passage] = []
        self._passages: list[Passage] = []
        self._sent: list[Future[list[Heard]]] = []

    def hear(self, window: Floats) -> None:
        for passage in self._cutter.push(window):
            self._add(passage)

    def finish(self) -> None:
        for passage in self._cutter.finish():
            self._add(passage)
        self._gather()
        self._send()

    def lines(self) -> tuple[Line, ...]:
        return lines_of(word for clip in self._sent for word in clip.result())

    def _add(self, passage: Passage) -> None:
        """A passage whose language is not sure takes that of the one before it, or else of the one after."""
        if self._is_detection_due(passage) and (heard := self._language_of(passage)):
            if heard != self._language:
                self._send()
            self._language, self._detected_at = heard, passage.start
        self._waiting.append(passage)
        if self._language or sum(len(each.sound) for each in self._waiting) > CLIP_SAMPLES:
            self._gather()

    def _gather(self) -> None:
        """A faint voice in a file where no language has been heard is most likely music."""
        for passage in self._waiting:
            if self._language or passage.is_clear:
                if self._passages and passage.end - self._passages[0].start > CLIP_SAMPLES:
                    self._send()
                self._passages.append(passage)
        self._waiting = []

    def _is_detection_due(self, passage: Passage) -> bool:
        """A change of language shows in Parakeet's text. Whisper would translate, and hide it."""
        return self._language not in PARAKEET_LANGUAGES or passage.start - self._detected_at >= CLIP_SAMPLES

    def _send(self) -> None:
        if self._passages:
            self._sent.append(self._recognise(Clip(tuple(self._passages), self._language)))
        self._passages = []
