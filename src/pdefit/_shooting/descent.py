"""A local descent, in coordinates in which an unknown moves by factors."""

from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.optimize import least_squares

from .._classical import Unsolved
from .._classical.refine import Budget
from .._optimize.search import Found
from .._policy import POLICY
from .._records import Array
from .._statistics.priors import Priors
from .model import Model


@dataclass(frozen=True)
class Cost:
    """The weighted squares of a model's rows, of the priors and of the unstated starts."""

    model: Model
    weights: Array
    priors: Priors
    defect: Array  # what a finer mesh adds to the model's rows

    @property
    def ridge(self) -> float:
        """The weight that holds unstated starts near their first estimate: firm only for a profile."""
        experiments = self.model.experiments
        profiles = len(experiments.whole.splines) > len(experiments.sizes.unknowns.splines)
        return float(np.sqrt(self.priors.variance)) * (1.0 if profiles else POLICY.faint)

    @cached_property
    def _penalty(self) -> tuple[Array, Array]:
        experiments = self.model.experiments
        unit = np.eye(len(experiments.whole.scale))
        matrix = np.vstack(
            [self.priors.penalty @ unit[experiments.shared], self.ridge * unit[experiments.starts]]
        )
        return matrix[matrix.any(axis=1)], experiments.vector(self.priors.centre)

    def _weighted(self, values: Array, rows: Array) -> Array:
        matrix, centre = self._penalty
        return np.append(self.weights * rows, matrix @ (values - centre))

    def slopes(self, jacobian: Array) -> Array:
        """The Jacobian of all weighted rows, from that of the model's."""
        return np.vstack([self.weights[:, None] * jacobian, self._penalty[0]])

    def squares(self, values: Array, rows: Array) -> float:
        return float(np.sum(self._weighted(values, rows) ** 2))

    def __call__(self, values: Array, budget: Budget) -> float:
        try:
            return self.squares(values, self.model.residual(values, budget) + self.defect)
        except Unsolved:
            return np.inf

    def with_fitted_starts(self, values: Array, budget: Budget) -> Array:
        """The values after a Gauss-Newton step in the unstated starts alone, if that lowers the cost.

        With a start out of phase, a descent would leave a good frequency.
        """
        starts, moved = self.model.experiments.starts, values.copy()
        if not len(starts):
            return values
        try:
            rows, jacobian = self.model.linearized(values, budget)
        except Unsolved:
            return values
        moved[starts] -= np.linalg.lstsq(self.slopes(jacobian)[:, starts], self._weighted(values, rows))[0]
        return moved if self(moved, budget) < self.squares(values, rows) else values

    def descend(self, start: Array, budget: Budget, steps: int, gain: float) -> Found:
        """The best point of SciPy's trust regions, which stop when a step gains under a share `gain`."""
        matrix, gaps, whole = self._penalty[0], self.model.gaps, self.model.experiments.whole
        origin = np.arcsinh(start / gaps)
        low, high = (np.arcsinh(bound / gaps) - origin for bound in (whole.low, whole.high))
        best = Found(start, np.inf)

        def rows(move: Array) -> Array:
            nonlocal best
            values = np.clip(gaps * np.sinh(origin + move), whole.low, whole.high)
            try:
                found = self._weighted(values, self.model.residual(values, budget) + self.defect)
            except Unsolved:
                if budget.left < 0 or not np.isfinite(best.cost):
                    raise
                return np.full(len(self.weights) + len(matrix), np.inf)
            best = min(best, Found(values, float(found @ found)), key=lambda own: own.cost)
            return found

        def jacobian(move: Array) -> Array:
            values = np.clip(gaps * np.sinh(origin + move), whole.low, whole.high)
            return self.slopes(self.model.linearized(values, budget)[1]) * np.hypot(values, gaps)

        # SciPy's first radius is the length of its start, or one where that is zero.
        room = POLICY.faint * np.minimum(high - low, 1.0)
        shift = np.clip(0.0, low + room, high - room)
        origin, low, high = origin + shift, low - shift, high - shift
        with suppress(Unsolved, np.linalg.LinAlgError, ValueError):
            least_squares(
                rows, 0 * origin, jacobian, (low, high), ftol=gain, xtol=1e-12, gtol=None, max_nfev=steps
            )
        return best
