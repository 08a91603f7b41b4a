"""The recogniser that the settings ask for."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from faster_whisper.tokenizer import _LANGUAGE_CODES

from storyreel.core.allocator import return_large_blocks_at_once
from storyreel.core.errors import UsageError
from storyreel.core.settings import BEST_SPEECH, Settings
from storyreel.models.encoder import once
from storyreel.models.files import ModelFiles
from storyreel.models.runtimes.gpu_memory import Shrinking
from storyreel.models.speech.choice import BestByLanguage, is_sure
from storyreel.models.speech.clips import Clip, Heard, Passage, labelled
from storyreel.models.speech.languages import written_language
from storyreel.models.speech.parakeet import Parakeet
from storyreel.models.speech.whisper import Whisper
from storyreel.models.speech.wording import sentences_of, text_of

Detect = Callable[[Passage], str]
Transcribe = Callable[[Sequence[Clip]], list[list[Heard]]]

# Archives record BEST_SPEECH as what made a transcript, so it must change whenever these do.
DETECTOR, PARAKEET, WHISPER = "openai/whisper-base", "nvidia/parakeet-tdt-0.6b-v3", "openai/whisper-small"


@dataclass(frozen=True)
class Recogniser:
    """`language_of` gives a code such as fr, or nothing if it is not sure."""

    language_of: Detect
    transcribe: Transcribe


def speech_files(name: str, cache_dir: Path) -> ModelFiles:
    return ModelFiles(name, cache_dir.expanduser(), ("tokenizer.json",))


def load_recogniser(settings: Settings, *, streams: int, on_gpu: bool, whisper_on_gpu: bool) -> Recogniser:
    """Whisper's library may fail on a card where Parakeet's works."""
    return_large_blocks_at_once()
    language, chosen = settings.language.lower(), settings.speech_model
    told, device = bool(language), "cuda" if on_gpu else ""

    def whisper(name: str) -> Whisper:
        load = partial(Whisper, speech_files(name, settings.cache_dir), streams=streams, on_gpu=whisper_on_gpu)
        return once(("whisper", name, streams, whisper_on_gpu), load)

    def parakeet(name: str) -> Parakeet:
        load = partial(Parakeet, speech_files(name, settings.cache_dir), streams=streams, device=device)
        return once(("parakeet", name, streams, on_gpu), load)

    check_language(language in _LANGUAGE_CODES, language, chosen)
    transcribe: Transcribe
    if chosen == BEST_SPEECH:
        language_of = fixed_to(language, lambda passage: whisper(DETECTOR).language_of(passage))
        transcribe = BestByLanguage(language_of, partial(parakeet, PARAKEET), partial(whisper, WHISPER), told=told)
    elif "parakeet" in speech_files(chosen, settings.cache_dir).json("config.json").get("model_type", ""):
        transcribe = alone = ParakeetAlone(parakeet(chosen), told=told)
        language_of = fixed_to(language, alone.language_of)
    else:
        model = whisper(chosen)
        check_language(model.knows(language), language, chosen)
        language_of, transcribe = fixed_to(language, model.language_of), partial(model, told=told)
    return Recogniser(language_of, Shrinking(transcribe) if on_gpu else transcribe)


def fixed_to(language: str, detect: Detect) -> Detect:
    """A faint voice must still sound like some language, since it may be an instrument."""
    if not language:
        return detect
    return lambda passage: language if passage.is_clear or detect(passage) else ""


def check_language(is_known: bool, language: str, model: str) -> None:
    if language and not is_known:
        raise UsageError(f"setting language: {model} does not know {language!r}; use a code such as en or de")


class ParakeetAlone:
    """With nothing to hear the language, it is read from the text."""

    def __init__(self, parakeet: Parakeet, *, told: bool) -> None:
        self._parakeet, self._told = parakeet, told

    def language_of(self, passage: Passage) -> str:
        words = self._parakeet([passage.sample()])[0]
        return written_language(text_of(words)) if is_sure(words) else ""

    def __call__(self, clips: Sequence[Clip]) -> list[list[Heard]]:
        passages = [passage for clip in clips for passage in clip.passages]
        drafts = zip(passages, self._parakeet(passages), strict=True)
        kept = (words if passage.is_clear or is_sure(words) else [] for passage, words in drafts)
        return [self._labelled([word for _ in clip.passages for word in next(kept)], clip.language) for clip in clips]

    def _labelled(self, words: list[Heard], expected: str) -> list[Heard]:
        if self._told:
            return labelled(words, expected)
        sentences = (labelled(each, written_language(text_of(each), expected)) for each in sentences_of(words))
        return [word for sentence in sentences for word in sentence]
