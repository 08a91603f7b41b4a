"""Keeps threads, ours and the numerical libraries', out of each other's way. It is imported before NumPy."""

import os
import threading
from functools import cache
from typing import Any

# Idle threads spin for a long time by default, and take the cores that the next model needs.
# On two cores that doubles the time of a search.
os.environ.setdefault("OPENBLAS_THREAD_TIMEOUT", "16")
os.environ.setdefault("GOMP_SPINCOUNT", "5000")


class FairLock:
    """A thread that lets go and asks again at once waits behind one that was waiting. A plain lock lets it back in."""

    def __init__(self) -> None:
        self._turnstile, self._lock = threading.Lock(), threading.Lock()

    def __enter__(self) -> None:
        with self._turnstile:
            self._lock.acquire()

    def __exit__(self, *_: object) -> None:
        self._lock.release()


class OneBlasThread:
    """While any thread is inside, NumPy's products use one core. A question's are too small to repay waking more."""

    def __init__(self) -> None:
        self._lock, self._inside = threading.Lock(), 0
        self._limit: Any = None

    def __enter__(self) -> None:
        with self._lock:
            self._inside += 1
            if self._inside == 1:
                self._limit = _numpys_blas().limit(limits=1)

    def __exit__(self, *_: object) -> None:
        with self._lock:
            self._inside -= 1
            if not self._inside:
                self._limit.restore_original_limits()


@cache
def _numpys_blas() -> Any:
    from threadpoolctl import ThreadpoolController

    return ThreadpoolController().select(prefix="libscipy_openblas")


one_blas_thread = OneBlasThread()
