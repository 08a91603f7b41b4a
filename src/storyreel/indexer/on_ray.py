"""Analysis on a Ray cluster. Each worker runs the same `Analyser` as a local run, and the one writer stays here."""

import socket
from collections.abc import Mapping, Sequence
from typing import Any

from storyreel.core.errors import InputError, ModelError, StoryreelError, UnreadableError
from storyreel.core.records import Analysis, Media, Space
from storyreel.core.settings import Settings
from storyreel.indexer.analysis import Analyser, OnShare, Paths
from storyreel.indexer.ray_crew import Crew
from storyreel.models.loading import Models
from storyreel.tracks.track import Track

# What a worker is told. The rest of the settings, secrets among them, stay here.
SHARED_SETTINGS = {
    "picture_model",
    "speech_model",
    "screen_model",
    "language",
    "exact_pictures",
    "decoder_timeout",
    "device",
    "cache_dir",
}


class Worker:
    """Lives as a Ray actor, so its models are loaded once. Errors are returned, since Ray would wrap raised ones."""

    def __init__(self, settings: dict[str, Any], spaces: Mapping[str, Space]) -> None:
        self._settings, self._spaces = Settings(**settings), spaces
        self._analyser: Analyser | None = None

    def call(self, method: str, *arguments: Any) -> Any:
        where = f"the Ray worker on {socket.gethostname()}"
        try:
            if method == "start":
                return self._start()
            open(arguments[0], "rb").close()
            return getattr(self._analyser, method)(*arguments)
        except OSError as error:
            if method == "start":
                return ModelError(f"{where}: {error}")
            return UnreadableError(
                f"{where} cannot read it ({error.strerror}); every node needs the videos at the same path"
            )
        except InputError as error:
            return error
        except StoryreelError as error:
            return type(error)(f"{where}: {error}")

    def _start(self) -> None:
        models = Models(self._settings).in_spaces(self._spaces).for_indexing()
        _ = models.pictures.files.fingerprint  # It raises if this machine has other weights under the same name.
        self._analyser = Analyser(models, self._settings)


class RayAnalyser:
    """Has `Analyser`'s methods."""

    def __init__(self, address: str, models: Models, settings: Settings) -> None:
        shared = settings.model_dump(include=SHARED_SETTINGS & settings.model_fields_set)
        self._crew = Crew(
            address,
            Worker,
            lambda cores: (shared | {"workers": cores}, models.spaces),
            calls_a_core=Analyser.FILES_PER_CORE,
            use_gpus=settings.device != "cpu",
        )

    @property
    def files_at_once(self) -> int:
        """With no node left, one file waits for the next to join."""
        return max(self._crew.calls_at_once, 1)

    def identify(self, path: str, stamp: str) -> str:
        return self._crew.call("identify", path, stamp)

    def analyse(self, path: str, sounds: Paths, tracks: Sequence[Track], on_share: OnShare) -> Analysis:
        return self._crew.call("analyse", path, sounds, tracks)

    def read_subtitles(self, path: str, media: Media) -> Media:
        return self._crew.call("read_subtitles", path, media)

    def stop(self) -> None:
        self._crew.stop()

    def close(self) -> None:
        self._crew.close()
