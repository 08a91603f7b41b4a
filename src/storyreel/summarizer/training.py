"""What `train` is asked to do. The learning takes torch, so it runs in a process of its own."""

import hashlib
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from storyreel.core.children import Child
from storyreel.core.errors import UsageError
from storyreel.core.records import Form, TrainingReport
from storyreel.summarizer.frames import Frames
from storyreel.summarizer.hiding import best_video

LEAST_QUERIES = 5
LEAST_FRAMES = 12
OnStep = Callable[[int, float], None]


@dataclass(frozen=True)
class Training:
    """`examples` holds the candidates for each query."""

    archive: Path
    examples: dict[str, Frames]
    form: Form
    steps: int
    seed: int
    device: str = "cpu"

    @property
    def queries(self) -> list[str]:
        """Those with enough candidates, in the order of their hashes, which decides those that are held out."""
        return sorted((name for name, each in self.examples.items() if self._count(each) >= LEAST_FRAMES), key=digest)

    def _count(self, frames: Frames) -> int:
        return int((frames.are_matches if self.form == "paper" else ~best_video(frames)).sum())

    def run(self, on_step: OnStep) -> TrainingReport:
        """Goes on from the checkpoint if an unfinished run of the same training left one."""
        if (count := len(self.queries)) < LEAST_QUERIES:
            where = "" if self.form == "paper" else "; those in a query's best video do not count"
            raise UsageError(
                f"training needs {LEAST_QUERIES} queries with {LEAST_FRAMES} distinct matches, and has {count}{where}"
            )
        with Child("training") as child:
            return child.call("storyreel.summarizer.adapting:adapt", self, progress=on_step)


def digest(text: str) -> str:
    return hashlib.sha256(text.encode()).hexdigest()
