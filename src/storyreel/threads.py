"""Imported before NumPy, for its one effect."""

import os

# OpenBLAS's idle threads spin for a long time by default, and take the cores that the next model needs.
# On two cores that doubles the time of a search.
os.environ.setdefault("OPENBLAS_THREAD_TIMEOUT", "16")
