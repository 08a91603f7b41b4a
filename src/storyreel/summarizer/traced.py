"""Runs a pointer network from the graphs that `tracing` makes of it, so that an answer needs no torch."""

import hashlib
import math
from collections.abc import Iterator, Sequence
from functools import lru_cache
from itertools import islice
from pathlib import Path
from typing import NamedTuple
from zipfile import ZipFile

import numpy as np
from safetensors.numpy import save

from storyreel.core.errors import CacheError
from storyreel.core.paths import stamp_of
from storyreel.core.records import Floats, Form, Mask
from storyreel.models.prepared import prepare
from storyreel.models.runtimes.named_network import NamedNetwork
from storyreel.models.runtimes.on_cpu import processor_name
from storyreel.summarizer.pool import Pool
from storyreel.summarizer.weights import Weights, current_file, damaged, read_weights

GRAPHS_FILE = Path(__file__).with_name("graphs.zip")
STAGES = ("start", "look", "take")
WEIGHT_PREFIX = "policy."
KEPT_POLICIES = 4


class Rules(NamedTuple):
    """An `allowed` frame is open while its `seconds` fit the `budget`. Stopping leaves no `sure` one out."""

    seconds: Floats
    budget: float
    allowed: Mask
    sure: Mask


class TracedPointer:
    """Raises ValueError if the weights are not this form's."""

    def __init__(self, form: Form, weights: Weights, compiled: Path | None = None) -> None:
        constants = {WEIGHT_PREFIX + name: each for name, each in weights.items()}
        with ZipFile(GRAPHS_FILE) as bundle:
            self._start, self._look, self._take = (
                NamedNetwork(bundle.read(f"{name}.xml"), bundle.read(f"{name}.bin"), constants, compiled)
                for name in (f"{form}-{stage}" for stage in STAGES)
            )
        if any(name.startswith(WEIGHT_PREFIX) for name in self._start.inputs + self._look.inputs + self._take.inputs):
            raise ValueError("some weights are missing")

    def __call__(self, pool: Pool, length: int, first: Sequence[int] = (), rules: Rules | None = None) -> list[int]:
        """What `Pointer.forward` picks from a batch of one pool, until it would rather stop."""
        return [pick for pick, _ in islice(self.steps(pool, first, rules), length)]

    def steps(self, pool: Pool, first: Sequence[int] = (), rules: Rules | None = None) -> Iterator[tuple[int, Floats]]:
        """Each pick, and the policy (N + 1,) at that step."""
        known, forced = vars(pool) | self._start(vars(pool)), iter(first)
        present = pool.present[0]
        seconds, budget, allowed, sure = rules or Rules(np.zeros(len(present)), math.inf, present, ~present)
        while (available := known["available"] & allowed & (seconds <= budget)).any():
            known["available"] = available
            known |= self._look(known)
            policy, choices = known["policy"][0], available[0]
            if policy[-1] > policy[:-1].max():
                choices = choices & sure
            likeliest = int(np.where(choices, policy[:-1], -1).argmax()) if choices.any() else None
            if (pick := next(forced, likeliest)) is None:
                return
            yield pick, policy
            known["pick"], budget = np.array([pick], np.int64), budget - seconds[pick]
            known |= self._take(known)


def current_pointer(archive: Path, form: Form, cache_dir: Path) -> TracedPointer:
    file = current_file(archive, form)
    return _pointer(form, file, stamp_of(file.stat()), cache_dir.expanduser())


@lru_cache(KEPT_POLICIES)
def _pointer(form: Form, file: Path, stamp: str, cache_dir: Path) -> TracedPointer:
    """The `stamp` changes when training replaces the file."""
    weights = read_weights(file)
    try:
        return TracedPointer(form, weights, compiled_folder(form, weights, cache_dir))
    except ValueError as error:
        raise damaged(file) from error


def compiled_folder(form: Form, weights: Weights, cache_dir: Path) -> Path | None:
    """Compiling would be a tenth of a whole query command. That is all that a read-only cache costs."""
    digest = hashlib.sha256(processor_name().encode() + GRAPHS_FILE.read_bytes() + save(weights)).hexdigest()[:16]
    folder = cache_dir / "prepared" / digest / f"{form}-pointer-compiled"
    try:
        return prepare(folder, lambda draft: TracedPointer(form, weights, draft), "the summary's network")
    except CacheError:
        return None
