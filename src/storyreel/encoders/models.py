"""The models that an archive uses, each loaded when it is first needed."""

import threading
from collections.abc import Callable
from typing import TYPE_CHECKING, Any, TypeVar

from storyreel.encoders.files import ModelFiles
from storyreel.records import Floats
from storyreel.settings import Settings

if TYPE_CHECKING:
    from storyreel.encoders.sentences import SentenceEncoder
    from storyreel.encoders.siglip import PictureEncoder, QueryEncoder
    from storyreel.encoders.whisper import SpeechRecogniser

Model = TypeVar("Model")

# Loaded models serve every archive in the process.
_loaded: dict[tuple[Any, ...], Any] = {}
_locks: dict[tuple[Any, ...], threading.Lock] = {}


def _once(key: tuple[Any, ...], load: Callable[[], Model]) -> Model:
    with _locks.setdefault(key, threading.Lock()):
        if key not in _loaded:
            _loaded[key] = load()
        return _loaded[key]


class Models:
    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        cache = settings.cache_dir.expanduser()
        self.picture_files = ModelFiles(settings.picture_model, cache, ("tokenizer.model",))
        self.sentence_files = ModelFiles(settings.sentence_model, cache, ("modules.json",))
        self.speech_files = ModelFiles(settings.speech_model, cache, ("tokenizer.json", "preprocessor_config.json"))

    @property
    def pictures(self) -> "PictureEncoder":
        from storyreel.encoders.siglip import PictureEncoder

        files, streams, exact = self.picture_files, self._settings.workers, self._settings.exact_pictures
        key = ("pictures", files.fingerprint, streams, exact)
        return _once(key, lambda: PictureEncoder(files, streams=streams, exact=exact))

    @property
    def queries(self) -> "QueryEncoder":
        from storyreel.encoders.siglip import QueryEncoder

        return _once(("queries", self.picture_files.fingerprint), lambda: QueryEncoder(self.picture_files))

    @property
    def background(self) -> Floats:
        return _once(("background", self.picture_files.fingerprint), lambda: self.queries.background())

    @property
    def sentences(self) -> "SentenceEncoder":
        from storyreel.encoders.sentences import load_sentence_encoder

        files, streams = self.sentence_files, self._settings.workers
        return _once(("sentences", files.fingerprint, streams), lambda: load_sentence_encoder(files, streams))

    @property
    def speech(self) -> "SpeechRecogniser":
        from storyreel.encoders.whisper import SpeechRecogniser

        files, streams, language = self.speech_files, self._settings.workers, self._settings.language
        key = ("speech", files.fingerprint, streams, language)
        return _once(key, lambda: SpeechRecogniser(files, streams=streams, language=language))
