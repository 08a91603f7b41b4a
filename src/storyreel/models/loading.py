"""The models that an archive uses, each loaded when it is first needed."""

import copy
from collections.abc import Mapping
from functools import cache
from typing import TYPE_CHECKING, cast

from storyreel.core import limits
from storyreel.core.errors import ArchiveError, InputError, ModelError
from storyreel.core.records import Floats, Space
from storyreel.core.settings import Settings
from storyreel.models.devices import accept_cpu, torch_device, why_not_whisper_on_gpu
from storyreel.models.encoder import Encoder, PictureEncoder, Placement, known_families, once, shipped_lines, unload
from storyreel.models.files import ModelFiles
from storyreel.models.roles import PICTURES, SENTENCES, Role

if TYPE_CHECKING:
    from storyreel.models.reading.paddle import PaddleOcr
    from storyreel.models.reranking import Reranker
    from storyreel.models.speech.recognisers import Recogniser

GPU_STREAMS = 2
RERANKER = "cross-encoder/mmarco-mMiniLMv2-L12-H384-v1"
# The speech model is asked for at every batch.
accept_cpu_once = cache(accept_cpu)


class Models:
    """Those of the `spaces` that it is given, and for any other role the one that the settings want.

    They run on the CPU, but for those that `for_indexing` gives: one question does not repay importing torch.
    """

    def __init__(self, settings: Settings) -> None:
        self._settings, self._cache_dir = settings, settings.cache_dir.expanduser()
        self._placement = Placement("cpu", settings.workers, settings.exact_pictures)
        self.spaces: Mapping[str, Space] = {}
        # Copies share these.
        self._wanted: dict[Role, Space] = {}
        self._files: dict[Space, ModelFiles] = {}

    def in_spaces(self, spaces: Mapping[str, Space]) -> Models:
        bound = copy.copy(self)
        bound.spaces = spaces
        return bound

    def for_indexing(self) -> Models:
        moved = copy.copy(self)
        moved._placement = Placement(
            torch_device(self._settings), self._settings.workers, self._settings.exact_pictures
        )
        return moved

    def __getitem__(self, role: Role) -> Encoder:
        space = self.spaces.get(role.name) or self.wanted_space(role)
        if not (family := known_families().get(space.family)):
            raise ModelError(f"model {space.model} needs the family {space.family}, which this storyreel does not have")
        if space not in self._files:
            self._files[space] = self._files_of(space, role, family.needs)
        return family(self._files[space], space, self._placement)

    @property
    def pictures(self) -> PictureEncoder:
        return cast(PictureEncoder, self[PICTURES])

    @property
    def sentences(self) -> Encoder:
        return self[SENTENCES]

    def name_of(self, role: Role) -> str:
        return self.spaces[role.name].model if role.name in self.spaces else self.wanted_files(role).recorded_name

    def wanted_files(self, role: Role) -> ModelFiles:
        return ModelFiles(role.wanted(self._settings), self._cache_dir)

    def wanted_space(self, role: Role) -> Space:
        """That of the model which the settings name. It is downloaded if need be."""
        if role not in self._wanted:
            family = family_of(files := self.wanted_files(role), role)
            self._wanted[role] = family.describe(files.needing(family.needs), Placement(streams=self._settings.workers))
        return self._wanted[role]

    def is_wanted(self, space: Space, role: Role) -> bool:
        """The same weights pass under any name. Nothing is downloaded or loaded to find out."""
        files = self.wanted_files(role)
        if not files.local_folder():
            return files.name == space.model
        return files.fingerprint == space.fingerprint and family_of(files, role).recipe(files) == space.recipe

    @property
    def on_gpu(self) -> bool:
        return self._placement.device != "cpu"

    @property
    def whisper_on_gpu(self) -> bool:
        return self.on_gpu and not why_not_whisper_on_gpu()

    @property
    def speech_name(self) -> str:
        return ModelFiles(self._settings.speech_model, self._cache_dir).recorded_name

    @property
    def speech(self) -> Recogniser:
        from storyreel.models.speech.recognisers import load_recogniser

        settings, places = self._settings, {"on_gpu": self.on_gpu, "whisper_on_gpu": self.whisper_on_gpu}
        streams = GPU_STREAMS if self.whisper_on_gpu else settings.workers
        if self.on_gpu and not self.whisper_on_gpu:
            accept_cpu_once(settings, "runs Whisper", why_not_whisper_on_gpu())
        key = ("speech", self.speech_name, settings.language.lower(), streams, *places.values())
        return once(key, lambda: load_recogniser(settings, streams=streams, **places))

    @property
    def screen_name(self) -> str:
        return ModelFiles(self._settings.screen_model, self._cache_dir).recorded_name

    @property
    def screen_streams(self) -> int:
        """Reading is a fifth of the work, and each stream holds over 100 MB."""
        return self._settings.workers if self.on_gpu else max(self._settings.workers // 2, 1)

    @property
    def screen(self) -> PaddleOcr:
        """On the CPU, wherever the others run."""
        from storyreel.models.reading.paddle import PaddleOcr

        name, streams = self._settings.screen_model, self.screen_streams
        return once(("screen", name, streams), lambda: PaddleOcr(name, streams=streams))

    @property
    def reranks(self) -> bool:
        return self._settings.rerank

    def fetch_reranker(self) -> None:
        """With the other models, so that the first question needs no network."""
        if self.reranks:
            _ = self._reranker_files.folder

    @property
    def _reranker_files(self) -> ModelFiles:
        return ModelFiles(RERANKER, self._cache_dir, ("tokenizer.json", "sentencepiece.bpe.model"))

    @property
    def reranker(self) -> Reranker:
        from storyreel.models.reranking import Reranker

        return once("reranker", lambda: Reranker(self._reranker_files))

    def unload_speech(self) -> None:
        unload("speech", "parakeet", "whisper")

    @property
    def formalities(self) -> Floats:
        """Greetings and farewells, in the sentences' space."""
        return self.sentences.as_asked(self.sentences.queries(shipped_lines("formalities.txt")))

    @property
    def concept_names(self) -> tuple[str, ...]:
        if not (file := self._settings.concepts):
            return shipped_lines("concepts.txt")
        from storyreel.core.textfiles import read_text

        lines = (" ".join(line.split()) for line in read_text(file.expanduser(), limits.SIDECAR_BYTES).splitlines())
        names = tuple(dict.fromkeys(line for line in lines if line and not line.startswith("#")))
        if not 1 <= len(names) <= limits.CONCEPTS:
            raise InputError(
                f"{file}: it must list from 1 to {limits.CONCEPTS:,} concepts, one a line, not {len(names):,}"
            )
        return names

    def _files_of(self, space: Space, role: Role, needs: tuple[str, ...]) -> ModelFiles:
        """Where the settings say, if the same weights lie there, and else where the archive found them."""
        files = self.wanted_files(role).needing(needs)
        if files.local_folder() and files.fingerprint == space.fingerprint:
            return files
        files = ModelFiles(space.model, self._cache_dir, needs)
        error = ArchiveError(
            f"the archive's vectors were made with {space.model}, which now has other weights. Set {role.setting} to a "
            "copy of the original, or run `storyreel upgrade` to make the vectors again"
        )
        files.require(space.fingerprint, error)
        return files


def family_of(files: ModelFiles, role: Role) -> type[Encoder]:
    """The latest to be defined has the first say, so that a narrow family can take models from a broad one."""
    candidates = [family for family in known_families().values() if family.role == role]
    for family in reversed(candidates):
        if family.recognises(files):
            return family
    kind = files.json("config.json").get("model_type")
    raise ModelError(f"model {files.name} is a {kind}, not {' or '.join(family.title for family in candidates)}")
