"""Keeps glibc's allocator from holding on to memory. Elsewhere these do nothing."""

import ctypes
import sys

M_TRIM_THRESHOLD, M_MMAP_THRESHOLD = -1, -3
LARGE_BYTES = 4 * 2**20


def give_back_memory() -> None:
    """glibc keeps what was freed, and building a graph frees hundreds of megabytes that other threads cannot use."""
    _call("malloc_trim", 0)


def return_large_blocks_at_once() -> None:
    """Left alone, glibc comes to keep freed blocks of up to 32 MB, and twice that in each thread's heap."""
    _call("mallopt", M_MMAP_THRESHOLD, LARGE_BYTES)
    _call("mallopt", M_TRIM_THRESHOLD, 2 * LARGE_BYTES)


def _call(name: str, *arguments: int) -> None:
    if sys.platform == "linux" and (function := getattr(ctypes.CDLL(None), name, None)):
        function(*arguments)
