"""The checks of gpu.py. Each module's `check(work)` yields findings, and asserts what must hold."""

from collections.abc import Iterator
from contextlib import contextmanager

import numpy as np
from media import photograph

from storyreel.core.vectors import unit
from storyreel.media.images import square

PHOTOS = ("astronaut", "coffee", "chelsea", "rocket")
FOOTAGE = "footage"  # In the work folder, if the user gave any.


class Skipped(Exception):
    """Says what this machine lacks."""


def photos(count: int, side: int = 224) -> list[np.ndarray]:
    """All different."""
    squares = [square(photograph(name), side) for name in PHOTOS]
    return [np.roll(squares[number % len(squares)], number, axis=1) for number in range(count)]


def least_cosine(got: np.ndarray, expected: np.ndarray) -> float:
    return float((unit(got) * unit(expected)).sum(axis=-1).min())


@contextmanager
def only_free(megabytes: int) -> Iterator[None]:
    """Takes the rest of the card's memory, as another program might."""
    import torch

    torch.cuda.empty_cache()
    ballast = torch.empty(torch.cuda.mem_get_info()[0] - megabytes * 2**20, dtype=torch.uint8, device="cuda")
    yield
    del ballast
    torch.cuda.empty_cache()
