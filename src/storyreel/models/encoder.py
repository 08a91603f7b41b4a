"""What a family of models must provide. Defining a subclass, in `families/` or anywhere else, makes it available."""

import importlib
import pkgutil
import threading
from abc import ABC, abstractmethod
from collections.abc import Callable, Hashable, Sequence
from dataclasses import dataclass, replace
from functools import cache
from importlib.resources import files as package_files
from pathlib import Path
from typing import Any, ClassVar, Self

import numpy as np

from storyreel.core.allocator import give_back_memory
from storyreel.core.records import Floats, Recipe, Space
from storyreel.models import families
from storyreel.models.files import ModelFiles
from storyreel.models.picturing import Picturing
from storyreel.models.prepared import short_hash
from storyreel.models.roles import PICTURES, Role

_families: dict[str, type[Encoder]] = {}
_loaded: dict[Hashable, Any] = {}
_locks: dict[Hashable, threading.Lock] = {}


def once[Loaded](key: Hashable, load: Callable[[], Loaded]) -> Loaded:
    """What is loaded serves every archive in the process."""
    with _locks.setdefault(key, threading.Lock()):
        if key not in _loaded:
            _loaded[key] = load()
        return _loaded[key]


def unload(*kinds: str) -> None:
    """The models whose keys begin with one of these. They are loaded again if they are needed."""
    if keys := [key for key in list(_loaded) if isinstance(key, tuple) and key[0] in kinds]:
        for key in keys:
            _loaded.pop(key, None)
        give_back_memory()


@cache
def shipped_lines(name: str) -> tuple[str, ...]:
    return tuple((package_files("storyreel.models") / name).read_text(encoding="utf-8").splitlines())


def prompted(prompt: str, text: str) -> str:
    before, _, after = prompt.rpartition("{}")
    return f"{before}{text}{after}"


@dataclass(frozen=True)
class Placement:
    """Where and how a model runs. `streams` calls may run side by side, and `exact` keeps pictures in float32."""

    device: str = "cpu"
    streams: int = 1
    exact: bool = False


class Encoder(ABC):
    """One space's model. Making one costs nothing: a network is loaded when it is first called.

    `family` is the name that archives record, `title` the one that users read, and `needs` lists further files.
    `cost` is about how many seconds of one core an item takes.
    """

    role: ClassVar[Role]
    family: ClassVar[str]
    title: ClassVar[str]
    needs: ClassVar[tuple[str, ...]] = ()
    cost: ClassVar[float] = 0.01

    def __init_subclass__(cls) -> None:
        if "family" in vars(cls):
            _families[cls.family] = cls

    def __init__(self, files: ModelFiles, space: Space, placement: Placement) -> None:
        self.files, self.space, self.placement = files, space, placement

    @classmethod
    @abstractmethod
    def recognises(cls, files: ModelFiles) -> bool: ...

    @classmethod
    @abstractmethod
    def recipe(cls, files: ModelFiles) -> Recipe:
        """What a new space would show the model. An encoder keeps to its own space's recipe, which may be older."""

    @classmethod
    @abstractmethod
    def describe(cls, files: ModelFiles, placement: Placement) -> Space: ...

    @abstractmethod
    def encode(self, items: Sequence[Any]) -> Floats:
        """Unit rows (items, width)."""

    @abstractmethod
    def query(self, text: str) -> Floats:
        """A unit vector (width,)."""

    def as_asked(self, queries: Floats) -> Floats:
        """What a search compares items with, which may be less than the whole of a query's vector."""
        return queries

    def queries(self, texts: tuple[str, ...]) -> Floats:
        """(texts, width), kept on disk: a long list takes half a minute, and the network half a gigabyte."""

        def encode(folder: Path) -> None:
            np.save(folder / "vectors.npy", np.stack(list(map(self.query, texts))))

        def load() -> Floats:
            name = f"phrases-{short_hash(repr((self.space.recipe, texts)))}"
            return np.load(self.files.prepared(name, encode) / "vectors.npy")

        return once((self.space.fingerprint, self.space.recipe, texts), load)


class PictureEncoder(Encoder):
    """Its items are RGB bytes (side, side, 3)."""

    role, cost = PICTURES, 0.06

    @property
    @abstractmethod
    def side(self) -> int: ...

    @property
    def promptly(self) -> Self:
        """For a question's pictures: a call takes every core and ends soonest, where indexing gives it one."""
        return type(self)(self.files, self.space, replace(self.placement, streams=0))

    @property
    def background(self) -> Floats:
        """Everyday queries, against which a picture's match to the real one is judged."""
        return self.queries(shipped_lines("background_queries.txt"))

    @property
    def picturing(self) -> Picturing:
        key = "picturing", self.space.fingerprint, self.space.recipe
        return once(key, lambda: Picturing.of(self.background, self.queries(shipped_lines("statements.txt"))))

    def is_name(self, word: str) -> bool:
        """Whether a word of a query, as it was typed, stands for someone or somewhere."""
        return word[:1].isupper()

    @property
    def slates(self) -> Floats:
        return self.queries(shipped_lines("slates.txt"))


@cache
def _import_families() -> None:
    for module in pkgutil.iter_modules(families.__path__):
        importlib.import_module(f"{families.__name__}.{module.name}")


def known_families() -> dict[str, type[Encoder]]:
    """By name, in the order of their definition."""
    _import_families()
    return _families
