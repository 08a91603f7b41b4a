"""How far a query is one that a picture can answer, from where its vector lies among those of known queries."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from storyreel.core.records import Floats

# Keeps the direction from resting on the accidents of a few examples.
RIDGE = 1.0
PLAIN_SHARE = 0.25


@dataclass(frozen=True)
class Picturing:
    centre: Floats
    plain_distance: float
    towards_statements: Floats

    @classmethod
    def of(cls, scenes: Floats, statements: Floats) -> Self:
        """Fisher's discriminant, solved among the examples, which are fewer than the dimensions."""
        centre, gap = scenes.mean(axis=0), statements.mean(axis=0) - scenes.mean(axis=0)
        spread = np.vstack([scenes - centre, statements - statements.mean(axis=0)])
        direction = gap - np.linalg.solve(spread @ spread.T + RIDGE * np.eye(len(spread)), spread @ gap) @ spread
        plain = np.quantile(np.linalg.norm(scenes - centre, axis=1), PLAIN_SHARE)
        return cls(centre, max(float(plain), 1e-6), direction / max(float(gap @ direction), 1e-9))

    def detail(self, query: Floats) -> float:
        """1 for a plain query such as "a crowd". One that asks for more must stand out from the usual by more."""
        return float(np.linalg.norm(query - self.centre)) / self.plain_distance

    def abstractness(self, query: Floats) -> float:
        """About 0 for a scene, and 1 for a statement. Random letters and bare names lie between."""
        return float((query - self.centre) @ self.towards_statements)
