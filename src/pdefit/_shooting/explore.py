"""The global search of a classical fit, on coarse meshes."""

import logging
import math
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from functools import partial
from itertools import product
from typing import Any, NamedTuple

import numpy as np

from .._classical import Unsolved
from .._classical.refine import Budget, by_volumes, first_resolution
from .._classical.solver import Solver
from .._optimize.search import Found, search
from .._policy import POLICY
from .._problem import declared_name
from .._records import Array, Mask
from .._statistics.covariance import inverse
from .._statistics.lack_of_fit import lack_of_fit
from .descent import Cost
from .experiments import Experiments
from .meshes import first_scales
from .model import Model
from .starts import scattered, spectral_peaks, tuned

_CORES = 2  # fixed, so that a seed repeats on any machine

_log = logging.getLogger("pdefit")


class _Start(NamedTuple):
    values: Array
    gradual: bool = False  # whether to begin on a short part of the record
    # For a hop from the best optimum so far: other values, and a lot for each, by which it is taken or not.
    hop: tuple[Array, Array] | None = None


class _Incumbent(NamedTuple):
    """The best optimum so far."""

    found: Found
    suspect: bool  # whether it misses the readings
    loose: Mask  # the constants that could double at no cost


def coarse_model(experiments: Experiments, values: Array) -> Model:
    solvers = []
    for plan, requests, scales in zip(
        experiments.plans, experiments.requests, first_scales(experiments), strict=True
    ):
        plan = replace(plan, values=values)
        first = replace(first_resolution(plan, scales), patience=1 / POLICY.clearly)
        own = [Solver(plan, requests, first)]
        if plan.space and plan.time and not own[0].modal and not plan.has_fronts:
            own.append(Solver(plan, requests, replace(by_volumes(first), tolerance=POLICY.faint)))
            # If only finite volumes hold this start, then most others would fail slowly on collocation.
            own = own[not _solves(own[0], values) and _solves(own[1], values) :]
        solvers.append(own)
    return Model(experiments, solvers)


def _solves(solver: Solver, values: Array) -> bool:
    try:
        solver.solve(values)
    except Unsolved:
        return False
    return True


class Exploration:
    """A multistart search. Nothing that steers it changes during parallel descents, so a seed repeats."""

    def __init__(self, cost: Cost, work: float, report: Callable[[Found], None]) -> None:
        self._cost, self._work, self._report = cost, work, report
        self._experiments = cost.model.experiments
        self._count = len(self._experiments.sizes.unknowns.constants)
        # An unknown of each experiment's own makes no more false optima than a shared one.
        self._kinds = len({declared_name(label) for label in self._experiments.sizes.unknowns.constants})
        self._peaks = spectral_peaks(self._experiments)
        self._prefix_costs = _prefix_costs(cost, self._peaks)
        self._most = work / POLICY.few / 2  # for one descent
        self._budgets: list[Budget] = []
        self._incumbent: _Incumbent | None = None

    def run(self, given: Sequence[Array], rng: np.random.Generator) -> list[Found]:
        """The end of each descent, beginning with those from the `given` starts."""
        families = [tuned(self._experiments, omega) for omega in self._peaks]
        with ThreadPoolExecutor(_CORES) as pool:

            def each(function: Callable[[Any], Any], starts: Sequence[Any]) -> Iterator[Any]:
                for first in range(0, len(starts), POLICY.few):
                    # Half of the work is kept for the descents.
                    if function != self._start_cost or self._spent < self._work / 2:
                        yield from pool.map(
                            np.errstate(all="ignore")(function), starts[first : first + POLICY.few]
                        )

            starts = [_Start(values) for values in given]
            for family, gradual in product(families, (False, True) if self._prefix_costs else (False,)):
                costs = list(each(partial(self._cost_at, gradual), family))
                starts.append(_Start(family[np.argmin(costs)], gradual))
            # With an unstated start out of phase, the cheapest of a family may be far off.
            starts += [_Start(family[len(family) // 2]) for family in families]
            # An alias fits even readings as well as the truth does, so all the spectrum's starts are tried.
            enough = partial(self._enough, len(starts))
            starts += [_Start(values, True) for values in given if self._prefix_costs]
            return search(
                starts, self._scattered(families, rng), self._start_cost, self._descend, enough, each, _CORES
            )

    def _scattered(self, families: list[list[Array]], rng: np.random.Generator) -> list[_Start]:
        experiments, count = self._experiments, POLICY.neighbours * (1 + min(self._kinds, POLICY.few) ** 2)
        centres = [family[len(family) // 2] for family in families]
        spread = scattered(
            experiments, [*centres, experiments.vector(experiments.sizes.unknowns.start())], count, rng
        )
        hops = zip(rng.permutation(spread), rng.random(np.shape(spread)), strict=True)
        kinds = zip(spread, rng.integers(POLICY.clearly, size=count), hops, strict=True)
        return [
            _Start(own, bool(kind == 1), hop if kind == 2 else None)
            for own, kind, hop in kinds
            if self._count
        ]

    @property
    def _spent(self) -> float:
        return math.fsum(self._most - budget.left for budget in self._budgets)

    def _budget(self) -> Budget:
        self._budgets.append(budget := Budget(self._most))
        return budget

    def _cost_at(self, gradual: bool, values: Array) -> float:
        return (self._prefix_costs[0] if gradual else self._cost)(values, self._budget())

    def _start_cost(self, start: _Start) -> float:
        return self._cost_at(bool(self._peaks and self._prefix_costs), start.values)

    def _descend(self, start: _Start) -> Found:
        values, budget = start.values, self._budget()
        if start.hop and self._incumbent:
            (other, lots), loose = start.hop, self._incumbent.loose
            lots = lots / np.where(
                loose, POLICY.most, 1 / self._count + POLICY.large_misfit * (not loose.any())
            )
            values = np.where(lots <= max(1.0, lots.min()), other, self._incumbent.found.values)
        parts = self._prefix_costs * start.gradual
        values = (*parts, self._cost)[0].with_fitted_starts(values, budget)
        for part in parts:
            values = part.descend(values, budget, POLICY.iterations, POLICY.noticeable).values
        found = self._cost.descend(values, budget, POLICY.few + POLICY.clearly * self._count, POLICY.faint)
        _log.debug("descent to %.5g: %s", found.cost, self._experiments.whole.values(found.values))
        return found

    def _enough(self, least: int, found: list[Found]) -> bool:
        best = min(found, key=lambda own: own.cost)
        if np.isfinite(best.cost):
            self._report(best)
            if not self._incumbent or self._incumbent.found is not best:
                self._incumbent = _judged(self._cost, best)
        if self._spent > self._work:
            return True
        return bool(self._incumbent and len(found) >= least and _sure(found, self._incumbent, self._kinds))


def misses(cost: Cost, found: Found) -> bool:
    """Whether that optimum follows the readings so poorly that another start might do better."""
    return not np.isfinite(found.cost) or _suspect(
        cost.model.experiments, cost.model.residual(found.values, Budget(np.inf))
    )


def _suspect(experiments: Experiments, rows: Array) -> bool:
    count = experiments.sensors.count
    return lack_of_fit(
        experiments.sensors, rows[:count], np.ones(count, bool), experiments.sizes.unknowns
    ).suspect


def _judged(cost: Cost, found: Found) -> _Incumbent:
    values, experiments = found.values, cost.model.experiments
    try:
        rows, jacobian = cost.model.linearized(values, Budget(np.inf))
    except Unsolved:
        return _Incumbent(found, True, np.ones(len(values), bool))
    slopes = cost.slopes(jacobian) * np.hypot(values, cost.model.gaps)
    variances = np.diag(inverse(slopes.T @ slopes)) * found.cost / len(rows)
    constants = np.arange(len(values)) < len(experiments.sizes.unknowns.constants)
    return _Incumbent(found, _suspect(experiments, rows), constants & (variances > 1))


def _sure(found: Sequence[Found], incumbent: _Incumbent, count: int) -> bool:
    """Whether more descents are unlikely to do better. More constants make more false optima."""
    (_, cost), suspect, loose = incumbent
    # Descents agree on a flat line too, where the cost is the whole signal.
    flat, many = cost > POLICY.most, 2 * (POLICY.few + count**2)
    if flat or len(found) > many:
        return len(found) > (1 + flat) * many
    hits = sum(own.cost < (1 + POLICY.noticeable) * cost + POLICY.clean**2 for own in found)
    # They also gather on a plateau, where a term has died away, whether or not it is the best place.
    if loose.any() and len(found) < many / 2 and (suspect or hits < POLICY.few):
        return False
    close = not suspect and cost < POLICY.slight**2 and count <= POLICY.plain_constants
    return close or hits > POLICY.clearly + count * suspect


def _prefix_costs(cost: Cost, peaks: Sequence[float]) -> list[Cost]:
    """The cost of ever longer beginnings of the record. A frequency slightly off suits a few cycles."""
    experiments = cost.model.experiments
    shares = np.zeros(experiments.count)
    for plan, requests, rows in zip(experiments.plans, experiments.requests, experiments.rows, strict=True):
        for request, where in zip(requests, rows, strict=True):
            if plan.time in request.points:
                shares[where] = (request.points[plan.time] - plan.period[0]) / (
                    plan.period[1] - plan.period[0]
                )
    if not experiments.plans[0].time:
        return []
    cycles = peaks[0] * np.ptp(experiments.plans[0].period) / (2 * np.pi) if peaks else 4
    ends = 0.5 ** np.arange(np.ceil(np.log2(cycles)), 0, -1)
    least = min(len(experiments.whole.scale) + 2, len(shares) / POLICY.clearly)
    return [
        replace(cost, weights=cost.weights * (shares <= end))
        for end in ends
        if np.sum(shares <= end) >= least
    ]
