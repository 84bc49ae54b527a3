"""Plain results: what a fit found, with no means of computing any of it."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from enum import StrEnum
from typing import Any, Literal, NamedTuple, Protocol

import numpy as np
from numpy.typing import ArrayLike, NDArray

Array = NDArray[np.float64]
Mask = NDArray[np.bool_]

NORMAL_95 = 1.959964  # standard deviations to each side of a 95% interval
TINY = 1e-300  # in place of zero, as a divisor
SINGULAR = 1e-14  # of the largest eigenvalue: what rounding leaves of a zero one
ROUNDING = 1e-6  # the relative difference between two spellings of one number
BYTES = 8  # of a float


class Status(StrEnum):
    """Why a solver stopped."""

    CONVERGED = "converged"
    ACCEPTABLE = "acceptable"  # out of work, short of the default tolerance but accurate enough to use
    OUT_OF_WORK = "out_of_work"
    STUCK = "stuck"
    SEARCH_FAILED = "search_failed"  # no start led to an optimum
    FAR_EDGE = "far_edge"  # the answer still moves with an edge at infinity
    UNSTABLE = "unstable"  # the problem magnifies any residual beyond use
    STAGE_LIMIT = "stage_limit"
    INTERRUPTED = "interrupted"
    OUT_OF_TIME = "out_of_time"

    @property
    def settled(self) -> bool:
        return self in (Status.CONVERGED, Status.ACCEPTABLE)

    @property
    def stopped(self) -> bool:
        """Whether the user or the clock ended the work."""
        return self in (Status.INTERRUPTED, Status.OUT_OF_TIME)


@dataclass(frozen=True)
class Estimate:
    """An unknown constant, or a derived value. One that the data cannot fix has no error or interval."""

    value: float
    stderr: float | None
    interval: tuple[float, float] | None  # 95%
    identifiable: bool = True
    unit: str | None = None  # as pint reads it; None where the problem does not settle it


@dataclass(frozen=True)
class Labels:
    """By name, or by the text of an expression."""

    units: Mapping[str, str] = field(default_factory=dict)
    titles: Mapping[str, str] = field(default_factory=dict)  # what the data call it

    def unit(self, name: str) -> str | None:
        """`h[run1]` has that of `h`."""
        return self.units.get(name) or self.units.get(name.partition("[")[0])


@dataclass(frozen=True)
class Check:
    """One part of the verdict. A failed error makes the result invalid; a failed warning does not."""

    name: str
    level: Literal["error", "warning"]
    passed: bool
    message: str


class Band(NamedTuple):
    """Values with their 95% limits."""

    value: Array
    low: Array
    high: Array


class Field(Protocol):
    """A fitted solution, or a fitted unknown function."""

    @property
    def domain(self) -> Mapping[str, tuple[float, float]]:
        """The range of each argument, in order."""

    @property
    def names(self) -> tuple[str, ...]:
        """The states, or the one function."""

    def values(self, **at: ArrayLike) -> dict[str, Array]:
        """Each name's values at points that broadcast together."""

    def bands(self, **at: ArrayLike) -> dict[str, Band]: ...


class FunctionField(Field, Protocol):
    @property
    def identifiable(self) -> bool: ...

    def informed(self, **at: ArrayLike) -> Mask:
        """Where the data, and not only the smoothness prior, set the value."""


@dataclass(frozen=True)
class Trace:
    """One sensor's readings beside the fit."""

    name: str  # unique within a fit
    experiment: str
    reads: str
    position: Mapping[str, float]
    points: Mapping[str, Array]  # the coordinates that vary from reading to reading
    values: Array
    fitted: Array  # with the sensor's offset
    held_out: Mask
    spikes: Mask
    noise: float  # a standard deviation; of log(reading) where `relative`
    relative: bool = False
    offset: Estimate | None = None


@dataclass(frozen=True)
class History:
    """One entry per optimiser step. NaN marks a step at which a series was not measured."""

    losses: Mapping[str, Array]  # mean squares of scaled residuals: data, equations, conditions, held-out
    params: Mapping[str, Array]
    seconds: Array


@dataclass(frozen=True)
class Progress:
    """Where a running fit stands."""

    step: int
    stage: str
    params: Mapping[str, float]


@dataclass(frozen=True)
class Outcome:
    """All that a fit or a forward solve found."""

    kind: Literal["fit", "solve"]
    params: Mapping[str, Estimate]
    correlations: Mapping[str, Mapping[str, float]]  # between the identifiable unknowns
    checks: tuple[Check, ...]
    solutions: Mapping[str, Field]  # by experiment; the name is empty where there is only one
    functions: Mapping[str, FunctionField]
    traces: tuple[Trace, ...]
    history: History
    seconds: float
    understood: tuple[str, ...]  # how the data were read, a sentence each
    problem: Mapping[str, Any]  # the problem file's keys, as JSON values
    details: Mapping[str, Any] = field(default_factory=dict)  # JSON values: status, network, residuals
    numerical_error: float | None = None  # relative; a fit saved by 0.1.0 has none
    solver: str = "network"  # or "classical": which gave the numbers
    rivals: Sequence[Mapping[str, Any]] = ()  # the other optima found, as JSON values
    derived: Mapping[str, Estimate] = field(default_factory=dict)
    labels: Labels = field(default_factory=Labels)
    # The boundary of a region that was read from a mesh, as JSON values and arrays.
    geometry: tuple[Mapping[str, Any], Mapping[str, np.ndarray]] | None = None

    @property
    def valid(self) -> bool:
        return all(check.passed for check in self.checks if check.level == "error")
