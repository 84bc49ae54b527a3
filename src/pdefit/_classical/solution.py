"""One solve on one mesh, and any expression read from it."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from .._notation import Coordinate, Expr, Integral, State
from .._records import Array
from .newton import initial_values, steady
from .plan import Plan, Unsolved
from .radau import Step, march, stage_weights, time_slack
from .space import Space, quadrature
from .system import Budget, System

_CHUNK = 20_000  # points read at once, which bounds the memory


class Solution:
    """Where time steps fail, `failure` says why, and the steps before it remain to guide the mesh."""

    def __init__(self, plan: Plan, space: Space, budget: Budget) -> None:
        self.plan, self.space, self.budget = plan, space, budget
        self.system = System(plan, space, budget)
        self.steps: list[Step] = []
        self.failure: Unsolved | None = None

    def find_steady(self, coarser: "Solution | None", tolerance: float) -> None:
        guess = None
        if coarser is not None:
            guess = np.zeros(self.system.size)
            for name, columns in self.space.slices.items():
                x = self.space.quadrature(self.space.terms[name])[0]
                guess[columns] = self.space.project(name, coarser.read(State(name), {self.plan.space: x}))
        self.steps = [Step(0.0, 1.0, steady(self.system, guess, tolerance)[None, :, None], True)]

    def march(self, stops: Array, wanted: Array, tolerance: float) -> None:
        y = np.zeros((self.system.depth, self.system.size))
        for name, columns in self.space.slices.items():
            x = self.space.quadrature(self.space.terms[name])[0]
            # An algebraic state needs only a guess, and at 1 a root or a logarithm has a slope.
            y[0, columns] = self.space.project(name, np.ones(len(x)))
            for state, values in initial_values(self.plan, x).items():
                if state.name == name:
                    y[len(state.by), columns] = self.space.project(name, values)
        try:
            march(self.system, y, stops, wanted, tolerance, self.steps)
        except Unsolved as failure:
            if self.budget.left < 0 or not self.steps:
                raise
            self.failure = failure

    def roughness(self) -> Array:
        """Each element's unresolved share of the states' ranges."""
        settled = [step for step in self.steps if step.settled] or self.steps[-1:]
        ends = np.stack([step.y[0, :, -1] for step in settled])
        values = self.system.at_gauss(ends.T)
        ranges = np.ptp(values, axis=(1, 2)) + 1e-7 * np.abs(values).max(axis=(1, 2)) + 1e-300
        tails = [self.space.tails(name, ends) for name in self.plan.states]
        return np.max(np.array(tails) / ranges[:, None], axis=0)

    def read(self, expr: Expr, points: Mapping[str, Array]) -> Array:
        count = max(map(len, points.values()), default=1)
        chunks = [{k: v[i : i + _CHUNK] for k, v in points.items()} for i in range(0, count, _CHUNK)]
        return np.concatenate([self._read(expr, chunk) for chunk in chunks])

    def _read(self, expr: Expr, points: Mapping[str, Array]) -> Array:
        count = max(map(len, points.values()), default=1)

        def leaf(node: State | Integral) -> Array:
            if isinstance(node, Integral):
                return self._integral(node, points, count)
            fixed = {name: np.full(count, self.plan.value(place, {})) for name, place in node.at}
            return self._state(node, {self.plan.space: np.zeros(count), **points, **fixed})

        known: dict[Expr, Any] = {Coordinate(name): values for name, values in points.items()}
        return np.broadcast_to(self.plan.value(expr, known, leaf), count)

    def _integral(self, node: Integral, points: Mapping[str, Array], count: int) -> Array:
        edges = self.space.edges if node.coordinate == self.plan.space else self._times()
        nodes, weights = quadrature(np.unique(np.clip(edges, node.low, node.high)), self.space.points + 6)
        self.budget.spend(count * len(nodes))
        spread = {name: values.repeat(len(nodes)) for name, values in points.items()}
        body = self.read(node.body, {**spread, node.coordinate: np.tile(nodes, count)})
        return body.reshape(count, -1) @ weights

    def _times(self) -> Array:
        return np.array([self.steps[0].start, *(step.end for step in self.steps)])

    def _state(self, state: State, points: Mapping[str, Array]) -> Array:
        plan = self.plan
        x = points[plan.space]
        columns, basis = self.space.basis(state.name, state.by.count(plan.space), x)
        if not plan.time:
            return np.sum(self.steps[0].y[0, columns, 0] * basis, axis=1)

        t, times = points[plan.time], self._times()
        sign = np.sign(times[-1] - times[0])
        index = np.searchsorted(sign * times[1:-1], sign * t - 2 * time_slack(times))
        lengths = np.diff(times)[index]
        order = state.by.count(plan.time)
        stored = min(order, plan.time_orders[state.name])
        weights = stage_weights((t - times[index]) / lengths, order - stored)
        weights /= lengths[:, None] ** (order - stored)
        values = np.empty(len(t))
        by_step = np.argsort(index, kind="stable")
        for rows in np.split(by_step, np.flatnonzero(np.diff(index[by_step])) + 1):
            series = self.steps[index[rows[0]]].y[stored][columns[rows]]
            values[rows] = np.einsum("pt,pts,ps->p", basis[rows], series, weights[rows], optimize=False)

        # The start is reported as given, also where it contradicts a boundary condition.
        at_start = t == times[0]
        if at_start.any():
            given = initial_values(plan, x[at_start])
            values[at_start] = given.get(State(state.name, state.by), values[at_start])
        return values
