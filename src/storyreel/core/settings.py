"""Settings: arguments first, then STORYREEL_* variables, then the archive's own settings file."""

import os
import tomllib
from collections.abc import Iterable
from pathlib import Path
from typing import Any, Literal

from platformdirs import user_cache_path
from pydantic import Field, SecretStr, ValidationError
from pydantic_settings import BaseSettings, EnvSettingsSource, SettingsConfigDict

from storyreel.core.errors import UsageError

SETTINGS_FILE = "settings.toml"
DEFAULT_ARCHIVE = "archive.storyreel"
USUAL_PAGE_URL = "http://127.0.0.1:8000"
# The best recogniser for each language. Archives record it as what made a transcript, so it changes with the choice.
BEST_SPEECH = "parakeet-v3+whisper-small"
BUNDLED_SCREEN = "PP-OCRv6-small"


def usable_cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


class Settings(BaseSettings):
    """A model is a name on huggingface.co or a local folder."""

    model_config = SettingsConfigDict(env_prefix="STORYREEL_", env_ignore_empty=True, extra="forbid", frozen=True)

    picture_model: str = "google/siglip2-base-patch16-224"
    sentence_model: str = "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2"
    speech_model: str = BEST_SPEECH
    screen_model: str = BUNDLED_SCREEN
    rerank: bool = True
    language: str = ""
    exact_pictures: bool = False
    concepts: Path | None = None
    bidnn_inputs: Literal["vectors", "word2vec"] = "vectors"
    bidnn_loss: Literal["retrieval", "reconstruction"] = "retrieval"
    diversity: float = Field(default=0.5, ge=0, le=1)
    web_images: bool = False
    web_service: Literal["commons", "openverse"] = "commons"
    web_url: str = Field(default="", pattern=r"^(https?://[^?\s]+)?$")
    web_contact: str = Field(default="", pattern=r"^[ -~]*$")
    web_timeout: float = Field(default=15, gt=0, le=600)
    device: Literal["auto", "cpu", "cuda"] = "auto"
    workers: int = Field(default_factory=usable_cores, ge=1, le=1024)
    decoder_timeout: float = Field(default=120, gt=0)
    cache_dir: Path = user_cache_path("storyreel")
    elasticsearch: SecretStr = SecretStr("")  # A URL may have a password in it.
    elasticsearch_api_key: SecretStr = SecretStr("")
    elasticsearch_user: str = ""
    elasticsearch_password: SecretStr = SecretStr("")
    elasticsearch_ca: Path | None = None
    elasticsearch_prefix: str = Field(default="", pattern=r"^([a-z0-9][a-z0-9_.-]{0,99})?$")
    elasticsearch_vectors: bool = False
    elasticsearch_timeout: float = Field(default=30, gt=0, le=3600)
    token: SecretStr = SecretStr("")
    page_url: str = Field(default="", pattern=r"^(https?://[^?\s]+)?$")
    preview_cache_mb: int = Field(default=1024, ge=16)

    @property
    def page_address(self) -> str:
        return self.page_url.rstrip("/") or USUAL_PAGE_URL

    @property
    def previews_folder(self) -> Path:
        return self.cache_dir.expanduser() / "previews"


def saved_settings(archive: Path) -> dict[str, Any]:
    file = archive / SETTINGS_FILE
    try:
        return tomllib.loads(file.read_text(encoding="utf-8-sig")) if file.is_file() else {}
    except ValueError as error:
        raise UsageError(f"{file}: not a TOML file in UTF-8: {error}") from error


def load_settings(archive: Path, overrides: dict[str, Any], ignoring: Iterable[str] = ()) -> Settings:
    """`ignoring` names settings of the archive's file that do not count."""
    file = archive / SETTINGS_FILE
    saved = {name: value for name, value in saved_settings(archive).items() if name not in ignoring}
    given = {name: value for name, value in overrides.items() if value is not None}
    from_environment = EnvSettingsSource(Settings)()
    try:
        return Settings(**saved | from_environment | given)
    except ValidationError as error:
        fault = error.errors()[0]
        name = str(fault["loc"][0])
        origin = "" if name in given else f"STORYREEL_{name.upper()}: " if name in from_environment else f"{file}: "
        cause = "there is no such setting" if fault["type"] == "extra_forbidden" else fault["msg"]
        raise UsageError(
            f"{origin}setting {name}: {cause}"
        ) from None  # The cause would show the value, maybe a secret.
