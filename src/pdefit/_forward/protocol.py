"""The seam between a solver and all that is above it. Unknowns pass as one vector, laid out by `Unknowns`."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple, Protocol

import numpy as np

from .._notation import Expr, State
from .._records import Array, Mask


@dataclass(frozen=True)
class Prediction:
    """The readings as a solver predicts them, to first order in the unknowns.

    Whatever else the solver infers, such as a free edge or an unstated start, is a nuisance direction. It is
    fitted to the weighted readings, and follows the unknowns in the sensitivities.
    """

    residual: Array  # model less reading; of logarithms for relative noise
    weights: Array  # zero for a reading that is left out
    sensitivity: Array  # [reading, unknown], of the weighted residual
    constraint_residual: Array  # of the weighted conditions on the unknowns alone
    constraint_sensitivity: Array  # [row, unknown]
    absorbed: float = 0.0  # degrees of freedom that the nuisance directions take from the readings
    error: float = 0.0  # an estimate of the length of the weighted residual's numerical error
    # [reading, direction], whose leading singular vectors span the nuisance directions
    nuisance: Array | None = None

    @cached_property
    def weighted(self) -> Array:
        return self.weights * self.residual

    @property
    def cost(self) -> float:
        return float(self.weighted @ self.weighted + self.constraint_residual @ self.constraint_residual)

    @property
    def gradient(self) -> Array:
        """The gradient of half the cost."""
        return self.weighted @ self.sensitivity + self.constraint_residual @ self.constraint_sensitivity

    @cached_property
    def information(self) -> Array:
        """The Gauss-Newton Hessian of half the cost."""
        return np.add(*(rows.T @ rows for rows in (self.sensitivity, self.constraint_sensitivity)))


class Change(NamedTuple):
    """A change to the model: each of these states stands for itself plus a small multiple of its term."""

    terms: Mapping[State, Expr]
    read: bool  # whether in what the sensors read, or else in the equations and conditions


class Forward(Protocol):
    def __call__(self, unknowns: Array) -> Prediction:
        """The prediction for any unknowns, or FloatingPointError where there is no finite solution."""

    def without(self, groups: Iterable[Mask]) -> Iterator[Prediction]:
        """The prediction at the estimate with each group of readings left out, and the nuisance refitted."""

    def effects(self, changes: Sequence[Change]) -> Array:
        """[reading, change]: the slope of the weighted residual by each multiple, at the estimate."""
