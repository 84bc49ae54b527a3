"""The readings as the rest of the program sees them."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from .._notation import Expr
from .._problem import Model
from .._records import Array, Labels, Mask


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
    sigma: Array | None = None  # of each reading, if stated
    relative: bool = False
    offset: bool = False
    counts: bool = False
    # For each reading: -1 if it says only "this or less", 1 for "this or more", or 0. None if all are 0.
    sides: Array | None = None
    blur: float = 0.0  # the noise by which such a limit is judged where no sigma is stated, once it is known
    instrument: str = ""  # set where several experiments were read by one, and so share its noise

    @property
    def censored(self) -> Mask:
        return np.zeros(len(self.values), bool) if self.sides is None else self.sides != 0

    @property
    def signed_blur(self) -> Array:
        """The residual at which the model is one standard deviation short of each limit, or zero."""
        if self.sides is None:
            return np.zeros(len(self.values))
        # The logarithm of a negative reading falls as the reading rises.
        towards = self.sides * (np.sign(self.values) if self.relative else 1.0)
        return -towards * (self.blur if self.sigma is None else self.sigma)

    @property
    def coordinates(self) -> dict[str, Array]:
        """Each reading's position and points together."""
        fixed = {name: np.broadcast_to(at, self.values.shape) for name, at in self.position.items()}
        return {**fixed, **self.points}

    def subset(self, rows: NDArray[np.bool_ | np.intp]) -> "Series":
        points = {name: at[rows] for name, at in self.points.items()}
        sigma, sides = (None if own is None else own[rows] for own in (self.sigma, self.sides))
        return replace(self, points=points, values=self.values[rows], sigma=sigma, sides=sides)


class Input(NamedTuple):
    """A known function of time, by its rows. Two rows at one time are a step."""

    times: Array  # never falling
    values: Array
    # "smooth"; "straight", as a plan is meant; "hold"; or "impulses", where each row is a dose.
    between: str = "smooth"

    @property
    def stepwise(self) -> bool:
        return self.between in ("hold", "impulses")

    @property
    def planned(self) -> "Input":
        return self if self.stepwise else self._replace(between="straight")

    @property
    def span(self) -> tuple[float, float]:
        """The first and last time at which it is known."""
        first = -np.inf if self.between == "impulses" else float(self.times[0])
        return first, np.inf if self.stepwise else float(self.times[-1])


@dataclass(frozen=True)
class Run:
    """One experiment: its model, its extent and what was measured in it."""

    model: Model
    # Every coordinate's range, finite and in order. Towards a condition at infinity it ends with the
    # readings and the other conditions; where there are none on that side, the end is infinite.
    domain: Mapping[str, tuple[float, float]]
    series: tuple[Series, ...]
    inputs: Mapping[str, Input]  # each spans the domain
    tables: Mapping[str, tuple[Array, Array]] = field(default_factory=dict)  # rising arguments, and values

    @property
    def planned(self) -> "Run":
        """With its inputs straight from row to row."""
        return replace(self, inputs={name: own.planned for name, own in self.inputs.items()})

    @property
    def expressions(self) -> list[Expr]:
        """Every equation and condition, and all that the sensors read."""
        relations = (*self.model.equations, *self.model.conditions)
        return [*(own.expr for own in relations), *(own.expr for own in self.series)]


@dataclass(frozen=True)
class Readings:
    runs: tuple[Run, ...]
    understood: tuple[str, ...]  # every position and unit as read, and all that was left out, with why
    labels: Labels = field(default_factory=Labels)
