"""The readings as the rest of the program sees them."""

from collections.abc import Mapping
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray

from .._notation import Expr
from .._problem import Model
from .._records import Array


@dataclass(frozen=True)
class Series:
    """One sensor's readings, sorted by their coordinates with the last (time) first. All are finite.

    A column of a long table that revisits a few positions is split into one Series per position.
    Scattered readings stay one Series, in which more than one coordinate varies.
    """

    name: str  # unique within a problem, for the report
    column: str  # the header it came from
    reads: str
    expr: Expr  # from Model.sensor
    position: Mapping[str, float]  # coordinates shared by all its readings
    points: Mapping[str, Array]  # the other coordinates that `expr` needs
    values: Array
    sigma: float | None = None
    relative: bool = False
    offset: bool = False

    @property
    def coordinates(self) -> dict[str, Array]:
        """Each reading's position and points together."""
        fixed = {name: np.broadcast_to(at, self.values.shape) for name, at in self.position.items()}
        return {**fixed, **self.points}

    def subset(self, rows: NDArray[np.bool_ | np.intp]) -> "Series":
        return replace(
            self, points={name: at[rows] for name, at in self.points.items()}, values=self.values[rows]
        )


@dataclass(frozen=True)
class Run:
    """One experiment: its model, its extent and what was measured in it."""

    model: Model
    # Every coordinate's range, finite and in order. Towards a condition at infinity it ends with the
    # readings and the other conditions; where there are none on that side, the end is infinite.
    domain: Mapping[str, tuple[float, float]]
    series: tuple[Series, ...]
    inputs: Mapping[str, tuple[Array, Array]]  # increasing times and values, which span the domain


@dataclass(frozen=True)
class Readings:
    runs: tuple[Run, ...]
    understood: tuple[str, ...]  # every position and unit as read, and all that was left out, with why
