"""Reads tensors from a model's safetensors file."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from safetensors import SafetensorError, safe_open

from storyreel.core.errors import ModelError
from storyreel.core.records import Floats
from storyreel.models.files import WEIGHTS, ModelFiles

# Each row that is read brings 64 KB into memory, until the file is mapped afresh.
ROWS_PER_MAPPING = 500


def open_weights(files: ModelFiles, *, mapped: bool = True) -> Any:
    """What has been read from a mapped file counts as the process's memory until the file is closed."""
    try:
        return safe_open(files.folder / WEIGHTS, "np", backend="mmap" if mapped else "pread")
    except SafetensorError as error:
        raise ModelError(f"model {files.name}: {files.folder / WEIGHTS} is damaged: {error}") from error


class TokenTable:
    """Looks token embeddings up in the mapped file: SigLIP 2's table is 786 MB, and a query needs a few rows."""

    def __init__(self, files: ModelFiles, tensor: str) -> None:
        self._files, self._tensor = files, tensor
        self._map()

    def __call__(self, ids: Sequence[int]) -> Floats:
        """(1, tokens, width)"""
        rows = {token: self._rows[token : token + 1] for token in set(ids)}
        self._looked_up += len(rows)
        if self._looked_up > ROWS_PER_MAPPING:
            self._map()
        return np.concatenate([rows[token] for token in ids], dtype=np.float32)[None]

    def _map(self) -> None:
        self._rows, self._looked_up = open_weights(self._files).get_slice(self._tensor), 0
