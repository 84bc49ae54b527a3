"""The readings as the classical solver predicts them, on given meshes."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from .._classical import Unsolved
from .._classical.refine import Budget
from .._classical.solver import Solver, sensitivities
from .._forward import Change, Prediction
from .._forward.censoring import censored
from .._notation import Expr, Function, Parameter, find
from .._policy import POLICY
from .._records import TINY, Array, Mask
from .._statistics.covariance import directions, inverse
from .experiments import Experiments, with_changes

_AT_ONCE = 16  # directions in one solve, which bounds the memory
_FAILURE = 0.03  # nominal seconds


def along(entries: np.ndarray, sizes: Array) -> Array:
    """[unknown, direction] from `entries` [copy, direction]: one direction moves that entry in every copy."""
    directions = np.zeros((len(sizes), entries.shape[1]))
    directions[entries, np.arange(entries.shape[1])] = sizes[entries]
    return directions


class Model:
    """The forward model. Its rows are model less reading, then the conditions on the unknowns alone."""

    def __init__(self, experiments: Experiments, solvers: Sequence[Sequence[Solver]]) -> None:
        """For each plan, solvers to try in turn."""
        self.experiments, self.solvers = experiments, solvers
        whole, observations = experiments.whole, experiments.observations
        self._readings, self._relative = np.zeros(experiments.count), np.zeros(experiments.count, bool)
        self._blurs = observations.blurs
        self._offsets = np.zeros((experiments.count, len(whole.offsets)))
        for series, span in zip(observations.series, observations.spans, strict=True):
            self._readings[span], self._relative[span] = series.values, series.relative
            if series.offset:
                self._offsets[span, list(whole.offsets).index(series.name)] = whole.offsets[series.name]
        self._offset_entries = list(whole.offset_index.values())

    @cached_property
    def gaps(self) -> Array:
        """For each unknown, the size below which it changes by sums rather than by factors."""
        whole, own = self.experiments.whole, self.experiments.sizes.unknowns
        gaps = np.ones(len(whole.scale))
        for index in own.constants.values():
            low, high = sorted(np.abs([whole.low[index], whole.high[index]]))
            signed = whole.low[index] < 0 < whole.high[index]
            gaps[index] = POLICY.noticeable if signed else low or POLICY.noticeable**2 * min(high, 1.0)
        return gaps

    def rows(self, predicted: Sequence[Sequence[Array]], values: Array) -> Array:
        """The rows, from each plan's values of its requests."""
        return self._compared(self._gathered(predicted, values))[0]

    def _gathered(self, predicted: Sequence[Sequence[Array]], values: Array) -> Array:
        model = self._offsets @ values[self._offset_entries]
        for own, rows in zip(predicted, self.experiments.rows, strict=True):
            for found, where in zip(own, rows, strict=True):
                model[where] += found
        return model

    def _compared(self, model: Array) -> tuple[Array, Array]:
        """The rows, and their slopes by the model."""
        rows, slopes, relative = model - self._readings, np.ones(len(model)), self._relative
        # The logarithm is continued as a straight line below a small ratio, where a young fit may stray.
        ratio = model[relative] / self._readings[relative]
        clipped = np.maximum(ratio, POLICY.noticeable)
        rows[relative] = np.log(clipped) + (ratio - clipped) / clipped
        slopes[relative] = 1 / (clipped * self._readings[relative])
        if len(limited := np.flatnonzero(self._blurs)):
            rows[limited], factors = censored(rows[limited], self._blurs[limited])
            slopes[limited] *= factors
        if not np.isfinite(rows).all():
            raise Unsolved("a reading's model is not finite")
        return rows, slopes

    def _solve(self, experiment: int, values: Array, directions: Array | None, budget: Budget) -> list[Array]:
        for solver in self.solvers[experiment]:
            try:
                _, found, work = solver.solve(values, directions)
            except Unsolved:
                budget.spend(_FAILURE)
                if solver is self.solvers[experiment][-1]:
                    raise
            else:
                budget.spend(work)
                break
        return found

    def residual(self, values: Array, budget: Budget) -> Array:
        found = [self._solve(n, values, None, budget) for n in range(len(self.solvers))]
        return self.rows([[own[:, 0] for own in each] for each in found], values)

    def linearized(self, values: Array, budget: Budget) -> tuple[Array, Array]:
        """The rows, and their Jacobian."""
        sizes, predicted = np.hypot(values, self.gaps), []
        jacobian = np.zeros((self.experiments.count, len(values)))
        jacobian[:, self._offset_entries] = self._offsets
        for n, (entries, spans) in enumerate(zip(self.entries, self.experiments.rows, strict=True)):
            for part in np.array_split(entries, max(1, -(-entries.shape[1] // _AT_ONCE)), axis=1):
                found = self._solve(n, values, along(part, sizes) if part.size else None, budget)
                for own, where, request in zip(found, spans, self.experiments.requests[n], strict=True):
                    columns = part[request.points.get("", np.zeros(1)).astype(int)]
                    jacobian[where[:, None], columns] = sensitivities(own) / sizes[columns]
            predicted.append([own[:, 0] for own in found])
        rows, slopes = self._compared(self._gathered(predicted, values))
        if not np.isfinite(jacobian).all():
            raise Unsolved("a sensitivity is not finite")
        return rows, slopes[:, None] * jacobian

    @cached_property
    def entries(self) -> list[np.ndarray]:
        """For each plan, [copy, direction]: the unknowns that it depends on."""
        whole, entries, found = self.experiments.whole, np.arange(len(self.gaps)), []
        for plan, requests in zip(self.experiments.plans, self.experiments.requests, strict=True):
            exprs = *plan.equations, *plan.boundary, *plan.initial, *(request.expr for request in requests)
            names = {
                node.name
                for expr in exprs
                for node in find(expr, Expr)
                if isinstance(node, Parameter | Function)
            }
            constants = [(name, index) for name, index in whole.constants.items() if name in names]
            spans = [entries[span] for name, span in whole.coefficients.items() if name in names]
            own = np.concatenate(
                [entries[[index for name, index in constants if name not in plan.each]], *spans]
            )
            each = [column for name, column in plan.each.items() if name in names]
            found.append(np.column_stack([*each, np.tile(own, (plan.copies, 1))]))
        return found


@dataclass(frozen=True)
class Linearized:
    """The forward model about an estimate, with the unstated starts as nuisance directions."""

    model: Model
    values: Array
    rows: Array
    jacobian: Array
    weights: Array  # of all rows
    ridge: float  # the weight of the starts' own size, which settles what the readings leave open
    defect: Array  # what the finest mesh adds to the model's rows
    error: Array  # of the rows

    @cached_property
    def _system(self) -> tuple[Array, Array]:
        """The weighted rows and their Jacobian, with the ridge's below."""
        starts = self.model.experiments.starts
        ridge = self.ridge * (starts[:, None] == np.arange(len(self.values)))
        return np.append(self.weights * self.rows, ridge @ self.values), np.vstack(
            [self.weights[:, None] * self.jacobian, ridge]
        )

    @cached_property
    def start_inverse(self) -> Array:
        columns = self._system[1][:, self.model.experiments.starts]
        return inverse(columns.T @ columns)

    @cached_property
    def response(self) -> Array:
        """[start, unknown]: how the starts follow the unknowns. The last column is their own pending move."""
        (rows, jacobian), experiments = self._system, self.model.experiments
        given = np.column_stack([jacobian[:, experiments.shared], rows])
        return -self.start_inverse @ (jacobian[:, experiments.starts].T @ given)

    def prediction(self) -> Prediction:
        (rows, jacobian), experiments = self._system, self.model.experiments
        count, columns = experiments.observations.count, jacobian[:, experiments.starts]
        sensitivity = jacobian[:, experiments.shared] + columns @ self.response[:, :-1]
        residual = self.rows + self.jacobian[:, experiments.starts] @ self.response[:, -1]
        absorbed = float(np.sum(columns[:count] @ self.start_inverse * columns[:count]))
        unmet = (rows + columns @ self.response[:, -1])[count:]
        error = np.linalg.norm((self.weights * self.error)[:count])
        parts = sensitivity[:count], unmet, sensitivity[count:], absorbed, float(error)
        nuisance = columns[:count] @ directions(self.start_inverse)
        return Prediction(residual[:count], self.weights[:count], *parts, nuisance)

    def followed(self, unknowns: Array) -> Array:
        """All values, with the starts moved to suit these unknowns to first order."""
        experiments, values = self.model.experiments, self.values.copy()
        values[experiments.starts] += self.response @ np.append(unknowns - values[experiments.shared], 1.0)
        values[experiments.shared] = unknowns
        return values

    def __call__(self, unknowns: Array) -> Prediction:
        values = self.followed(unknowns)
        rows, jacobian = self.model.linearized(values, Budget(np.inf))
        return replace(self, values=values, rows=rows + self.defect, jacobian=jacobian).prediction()

    def without(self, groups: Iterable[Mask]) -> Iterator[Prediction]:
        for dropped in groups:
            kept = np.append(~dropped, np.ones(len(self.weights) - len(dropped), bool))
            yield replace(self, weights=self.weights * kept).prediction()

    def effects(self, changes: Sequence[Change]) -> Array:
        experiments, first = (
            with_changes(self.model.experiments, changes),
            len(self.model.experiments.whole.constants),
        )
        values, count = np.insert(self.values, first, np.zeros(len(changes))), experiments.observations.count
        solvers = [
            [Solver(replace(plan, values=values), requests, solver.resolution) for solver in own]
            for plan, requests, own in zip(
                experiments.plans, experiments.requests, self.model.solvers, strict=True
            )
        ]
        jacobian = Model(experiments, solvers).linearized(values, Budget(np.inf))[1]
        return self.weights[:count, None] * jacobian[:count, first : first + len(changes)]


def constraint_weights(jacobian: Array, values: Array) -> Array:
    """Weights that make the conditions on the unknowns firm beside a weighted signal of length one."""
    sizes = np.abs(jacobian) @ np.maximum(np.abs(values), 1.0)
    return 1 / POLICY.noticeable / np.maximum(sizes, TINY**0.5)
