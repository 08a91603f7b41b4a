"""Finds a model's files, downloading them once, and keeps what is prepared from them."""

import hashlib
import json
import logging
import os
from collections.abc import Callable
from functools import cached_property
from pathlib import Path
from types import ModuleType
from typing import Any

from storyreel.core.errors import ModelError
from storyreel.core.paths import NO_ROOM, writing_to_cache
from storyreel.models.prepared import prepare, sampled_digest

log = logging.getLogger(__name__)

WEIGHTS = "model.safetensors"
DOWNLOADS = [
    "*.json",
    "tokenizer.model",
    "sentencepiece.bpe.model",
    "vocab.txt",
    "merges.txt",
    WEIGHTS,
    f"?_Dense/{WEIGHTS}",
]
DAY = 24 * 3600


def hub_client() -> ModuleType:
    os.environ.setdefault("HF_HUB_DISABLE_TELEMETRY", "1")
    import huggingface_hub
    from huggingface_hub import constants

    # People write years to mean no limit, and httpcore2 overflows on more than 24 days when it connects.
    constants.HF_HUB_ETAG_TIMEOUT = min(constants.HF_HUB_ETAG_TIMEOUT, DAY)
    return huggingface_hub


class ModelFiles:
    """The model called `name`, a folder or a name on the hub, which must have the files in `needs`."""

    def __init__(self, name: str, cache_dir: Path, needs: tuple[str, ...] = ()) -> None:
        self.name, self.cache_dir, self.needs = name, cache_dir, needs
        self.is_folder = Path(name).expanduser().is_dir()
        self._required: tuple[str, Exception] | None = None

    @property
    def recorded_name(self) -> str:
        """A folder is made absolute, so that an archive finds it from anywhere."""
        return str(Path(self.name).expanduser().absolute()) if self.is_folder else self.name

    def needing(self, needs: tuple[str, ...]) -> ModelFiles:
        return ModelFiles(self.name, self.cache_dir, needs)

    @cached_property
    def folder(self) -> Path:
        folder = self.local_folder() or self._download()
        if missing := self._missing(folder):
            raise ModelError(f"model {self.name}: {folder} has no {', '.join(missing)}")
        return folder

    def local_folder(self) -> Path | None:
        """The model's folder, if it is on this machine."""
        if self.is_folder:
            return Path(self.name).expanduser().absolute()
        if self._pointer.is_file() and not self._missing(folder := Path(os.fsdecode(self._pointer.read_bytes()))):
            return folder
        return None

    @cached_property
    def fingerprint(self) -> str:
        """Identifies the weights wherever they lie. Training changes every tensor, so samples are enough."""
        digest = sampled_digest(self.folder / WEIGHTS)
        if self._required and digest != self._required[0]:
            raise self._required[1]
        return digest

    def require(self, fingerprint: str, otherwise: Exception) -> None:
        """Checks the weights now if they are on this machine, and else as soon as they are."""
        self._required = fingerprint, otherwise
        if self.local_folder() and self.fingerprint != fingerprint:
            raise otherwise

    def json(self, file: str) -> Any:
        try:
            return json.loads((self.folder / file).read_bytes())
        except (OSError, ValueError) as error:
            raise ModelError(f"model {self.name}: cannot read {file}: {error}") from error

    def prepared(self, part: str, build: Callable[[Path], object]) -> Path:
        """The folder that `build` fills on first use, and again if it is damaged."""
        return prepare(self.cache_dir / "prepared" / self.fingerprint / part, build, f"{part} of {self.name}")

    @property
    def _pointer(self) -> Path:
        """Names the downloaded snapshot. It pins the revision and saves importing the hub's client."""
        return self.cache_dir / "downloads" / hashlib.sha256(os.fsencode(self.name)).hexdigest()[:16]

    def _missing(self, folder: Path) -> list[str]:
        return [file for file in ("config.json", WEIGHTS, *self.needs) if not (folder / file).is_file()]

    def _download(self) -> Path:
        hub = hub_client()
        try:
            cached = hub.try_to_load_from_cache(self.name, WEIGHTS)
            if isinstance(cached, str) and not self._missing(Path(cached).parent):
                folder = Path(cached).parent
            else:
                log.info("Downloading %s (first use only)", self.name)
                folder = Path(hub.snapshot_download(self.name, allow_patterns=DOWNLOADS, ignore_patterns=["o*/*"]))
        except Exception as error:  # The hub's client lets through errors of several libraries.
            if isinstance(error, OSError) and error.errno in NO_ROOM:
                raise ModelError(
                    f"model {self.name} cannot be saved in {hub.constants.HF_HUB_CACHE}: {error.strerror}. "
                    "Set HF_HOME to a folder that has room and may be written"
                ) from error
            cause = str(error).strip().partition("\n")[0]
            raise ModelError(f"model {self.name} is not a folder, and could not be downloaded: {cause}") from error
        with writing_to_cache(self._pointer.parent):
            self._pointer.write_bytes(os.fsencode(folder))
        return folder
