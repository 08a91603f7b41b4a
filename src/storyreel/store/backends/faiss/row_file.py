"""Reads scattered rows of a large file.

Through a memory map each would cost a page fault, and the process would soon hold the whole file.
"""

import os
import weakref
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from storyreel.core.records import Integers


class RowFile:
    """The last `count` rows of a file, of `size` bytes each."""

    def __init__(self, file: Path, count: int, size: int) -> None:
        self._descriptor, self._size = os.open(file, os.O_RDONLY), size
        self._start = os.fstat(self._descriptor).st_size - count * size
        weakref.finalize(self, os.close, self._descriptor)

    def expect(self, rows: Integers) -> None:
        """The disk then fetches all at once those that are not in memory, instead of one after another."""
        for length, place in self._runs(rows) if hasattr(os, "posix_fadvise") else ():
            os.posix_fadvise(self._descriptor, place, length, os.POSIX_FADV_WILLNEED)

    def __getitem__(self, rows: Integers) -> NDArray[np.uint8]:
        runs = [os.pread(self._descriptor, *run) for run in self._runs(rows)]
        return np.frombuffer(b"".join(runs), np.uint8).reshape(-1, self._size)

    def _runs(self, rows: Integers) -> list[list[int]]:
        """Lengths and places. Rows that follow each other are read together."""
        runs: list[list[int]] = []
        for place in (self._start + rows * self._size).tolist():
            if runs and sum(runs[-1]) == place:
                runs[-1][0] += self._size
            else:
                runs.append([self._size, place])
        return runs
