"""Checks every GPU path against the CPU or brute force, and times it: gpu.py [CHECK...] [--footage VIDEO]

It wants the card to itself, since some checks fill its memory. Each runs in a process of its own, so that one crash
does not end the rest. The exit status is 1 if any failed.
"""

import argparse
import importlib
import multiprocessing
import os
import sys
import tempfile
from pathlib import Path

from common import row
from gpu_checks import FOOTAGE, Skipped

from storyreel.core.settings import Settings, usable_cores
from storyreel.models.devices import gpu_name, why_not_on_gpu

CHECKS = "choice pictures memory sentences speech decoding indexing every_track training vectors".split()  # noqa: SIM905


def run(name: str, work: Path) -> None:
    try:
        for finding in importlib.import_module(f"gpu_checks.{name}").check(work):
            row(name, finding)
    except (Skipped, ModuleNotFoundError) as cause:
        row(name, f"**skipped**: {cause}")


def main(names: list[str], footage: Path | None) -> int:
    if unknown := set(names) - set(CHECKS):
        sys.exit(f"there is no check {', '.join(unknown)}; choose from {', '.join(CHECKS)}")
    os.environ |= {"HF_HUB_DISABLE_PROGRESS_BARS": "1", "TRANSFORMERS_VERBOSITY": "error"}
    print(f"{gpu_name() or 'No GPU'}, {usable_cores()} cores\n\n| check | finding |\n|---|---|", flush=True)
    cause, failures = why_not_on_gpu(Settings()), 0
    with tempfile.TemporaryDirectory() as work:
        if footage:
            Path(work, FOOTAGE).symlink_to(footage.resolve(strict=True))
        for name in names:
            if cause:
                row(name, f"**skipped**: {cause}")
                continue
            process = multiprocessing.get_context("spawn").Process(target=run, args=(name, Path(work)))
            process.start()
            process.join()
            if process.exitcode:
                failures += 1
                row(name, f"**failed** with exit status {process.exitcode}")
    return int(failures > 0)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("checks", nargs="*", default=CHECKS)
    parser.add_argument("--footage", type=Path, help="some minutes of real video with speech, for every_track")
    arguments = parser.parse_args()
    sys.exit(main(arguments.checks, arguments.footage))
