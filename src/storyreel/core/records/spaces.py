"""A space is one model's vectors. Vectors of two spaces are never compared."""

from dataclasses import dataclass
from typing import Any, Literal, Self

from storyreel.core.records.kinds import Floats


@dataclass(frozen=True, slots=True)
class Scale:
    """Turns a model's scores into strengths, which read like log-odds: 0 is the least match, and 2 a clear one."""

    match: float
    step: float

    def strength[Score: (float, Floats)](self, score: Score) -> Score:
        return (score - self.match) / self.step


@dataclass(frozen=True, slots=True)
class Calibration:
    """Every threshold that depends on the model: for a `query`, for an `example` item, and for two items being one."""

    query: Scale
    example: Scale
    same: float


@dataclass(frozen=True, slots=True)
class Recipe:
    """What the model is shown. In a prompt, the last {} stands for the text."""

    preprocessing: str
    query_prompt: str = "{}"
    item_prompt: str = "{}"


@dataclass(frozen=True, slots=True)
class Space:
    """`role` is what the archive uses it for. `model` is a name or a folder, and `family` the code that runs it."""

    role: str
    family: str
    model: str
    fingerprint: str
    width: int
    recipe: Recipe
    calibration: Calibration

    @classmethod
    def from_json(cls, data: dict[str, Any]) -> Self:
        scales = data["calibration"]
        parts: dict[str, Any] = {
            "recipe": Recipe(**data["recipe"]),
            "calibration": Calibration(Scale(**scales["query"]), Scale(**scales["example"]), scales["same"]),
        }
        return cls(**data | parts)

    def compares_with(self, other: Space) -> bool:
        return (self.fingerprint, self.recipe) == (other.fingerprint, other.recipe)


@dataclass(frozen=True, slots=True)
class Shelf:
    """One kind of vectors, in the space that has this `role`. A video has a row for each of its `rows`.

    If it names a `track`, that track's analysis fills it. Otherwise it is derived, and can be made again with no video.
    """

    name: str
    role: str
    rows: Literal["keyframes", "observations", "passages", "segments", "video"]
    is_searched: bool = False
    track: str = ""
