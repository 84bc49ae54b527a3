"""A solution as coefficients at a list of times, and any expression read from it."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise
from math import factorial
from typing import Any

import numpy as np
from scipy import sparse

from .._notation import NOWHERE, Coordinate, Expr, Integral, Number, State
from .._records import Array
from .plan import Plan, Request
from .space import EVERYWHERE, Index, Space, gauss

_STENCIL = 6


@dataclass(frozen=True)
class Grid:
    """The start, then the times of each stretch between two switches, up to its end."""

    times: Array
    ends: Index  # of the start and of each stretch, among the times

    @cached_property
    def _rising(self) -> Array:
        return self.times * (np.sign(self.times[-1] - self.times[0]) or 1.0)

    def weights(self, t: Array, order: int = 0) -> tuple[Index, Array]:
        """Rows and weights, each [point, node], that interpolate within a stretch, or give a derivative."""
        rising, sign = self._rising, np.sign(self.times[-1] - self.times[0]) or 1.0
        slack = 8 * np.spacing(np.abs(rising).max())
        above = np.searchsorted(rising, sign * t - slack).clip(order > 0, len(rising) - 1)
        if not order and (np.abs(rising[above] - sign * t) <= slack).all():
            return above[:, None], np.ones((len(t), 1))
        stretch = np.searchsorted(self.ends, above)
        low, high = np.append(0, self.ends + 1)[stretch], self.ends[stretch]
        rows = np.maximum(np.minimum(above - _STENCIL // 2, high + 1 - _STENCIL), low)[:, None] + np.arange(
            _STENCIL
        )
        # Only the start has too few nodes, and it needs none.
        start, rows = stretch == 0, rows.clip(0, len(rising) - 1)
        width = np.ptp(self.times[rows], axis=1, keepdims=True)
        powers = ((self.times[rows] - t[:, None]) / width)[:, None] ** np.arange(_STENCIL)[:, None]
        weights = np.linalg.solve(powers, np.eye(_STENCIL)[order]) * factorial(order) / width**order
        weights[start] = np.eye(_STENCIL)[0]
        return rows, weights


def dense_grid(stops: Array, count: float, finest: float) -> Grid:
    """About `count` even times, and more after each switch, where they start at `finest` of a stretch."""
    parts = [stops[:1]]
    for begin, end in pairwise(stops):
        even = max(count * (end - begin) / (stops[-1] - stops[0]), count / 16, _STENCIL)
        # Geometric at first, and then even.
        bend = np.log1p(0.05 / finest)
        shares = np.linspace(0, 1, int(even * (1 + bend / 20)) + 1)[1:] * (20 + bend)
        parts.append(begin + (end - begin) * (np.logaddexp(0, shares - bend) / np.logaddexp(0, 20)))
        parts[-1][-1] = end
    return Grid(np.concatenate(parts), np.cumsum([len(part) for part in parts]) - 1)


def grid_through(stops: Array, wanted: Array) -> Grid:
    """Just the wanted times and the switches."""
    sign, slack = np.sign(stops[-1] - stops[0]), 8 * np.spacing(np.abs(stops).max())
    wanted = np.unique(sign * wanted)
    rising = sign * stops
    above = np.searchsorted(rising, wanted).clip(1, len(stops) - 1)
    apart = (wanted - rising[above - 1] > slack) & (rising[above] - wanted > slack)
    times = np.sort(np.append(rising, wanted[apart & (np.diff(wanted, prepend=-np.inf) > slack)]))
    return Grid(sign * times, np.searchsorted(times, rising))


@dataclass(frozen=True)
class Table:
    space: Space
    grid: Grid
    coefficients: Array  # [order in time, time, coefficient, variant of the unknowns]

    def sampler(
        self,
        name: str,
        x: Array,
        t: Array,
        orders: tuple[int, int] = (0, 0),
        stored: int = 0,
        layer: Sequence[float] = EVERYWHERE,
    ) -> "Sampler":
        """For a state's derivative of these orders in space and time, of which `stored` are in the table."""
        columns, basis = self.space.basis(name, orders[0], x, layer)
        rows, weights = self.grid.weights(t, orders[1] - stored)

        def sample(coefficients: Array) -> Array:
            own = coefficients[stored]
            return sum(
                np.einsum("pc,pcv->pv", basis * weights[:, n, None], own[rows[:, n, None], columns])
                for n in range(rows.shape[1])
            )  # type: ignore[return-value]

        return sample


Sampler = Callable[[Array], Array]


class Reader:
    """Reads one request from many tables that share a mesh and a grid."""

    def __init__(self, request: Request, stored: Mapping[str, int]) -> None:
        """`stored` is the highest order in time that the tables hold of each state."""
        self._expr, self._points, self._stored = *request, stored
        self._count = max(map(len, request.points.values()), default=1)
        self._samplers: dict[State, Sampler] = {}
        self._integrals: dict[Integral, tuple[Reader, sparse.csr_array]] = {}

    def __call__(self, plan: Plan, table: Table) -> Array:
        """[point, variant]."""

        def leaf(node: State | Integral) -> Array:
            if isinstance(node, Integral):
                return self._integral(plan, table, node)
            if node in self._samplers:
                return self._samplers[node](table.coefficients)
            places = {name: plan.value(place, known, leaf) for name, place in node.at}
            return self._state(plan, table, node, places)

        known: dict[Expr, Any] = {Coordinate(name): at[:, None] for name, at in self._points.items()}
        return np.broadcast_to(plan.value(self._expr, known, leaf), (self._count, plan.values.shape[1]))

    def _state(self, plan: Plan, table: Table, state: State, places: Mapping[str, Any]) -> Array:
        shape, zero = (self._count, plan.values.shape[1]), np.zeros(self._count)
        orders = state.by.count(plan.space), state.by.count(plan.time)
        stored = min(orders[1], self._stored[state.name])

        def sampler(variant: int) -> Sampler:
            at = {**self._points, **{c: np.broadcast_to(own, shape)[:, variant] for c, own in places.items()}}
            x, t = at.get(plan.space, zero), at.get(plan.time, zero)
            return table.sampler(state.name, x, t, orders, stored, plan.layer(state))

        if all(isinstance(place, Number) or place == NOWHERE for _, place in state.at):
            self._samplers[state] = sampler(0)
            return self._samplers[state](table.coefficients)
        return np.hstack([sampler(n)(table.coefficients[..., n : n + 1]) for n in range(shape[1])])

    def _integral(self, plan: Plan, table: Table, node: Integral) -> Array:
        if node not in self._integrals:
            in_space = node.coordinate == plan.space
            edges = table.space.edges if in_space else table.grid.times
            origin = self._points[node.coordinate] if node.moving else np.zeros(self._count)
            low, high = origin + node.low, origin + node.high
            owners, nodes, weights = _piecewise(
                np.unique(edges), low, high, table.space.points + 2 if in_space else 3
            )
            points = {name: at[owners] for name, at in self._points.items()} | {node.coordinate: nodes}
            sums = sparse.csr_array((weights, (owners, np.arange(len(nodes)))), (self._count, len(nodes)))
            self._integrals[node] = Reader(Request(node.body, points), self._stored), sums
        reader, sums = self._integrals[node]
        return np.asarray(sums @ reader(plan, table))


def _piecewise(edges: Array, low: Array, high: Array, count: int) -> tuple[Index, Array, Array]:
    """Gauss points between the edges, over each range: for each its range, place and weight."""
    first = np.searchsorted(edges, low, "right").clip(1, len(edges) - 1) - 1
    pieces = np.maximum(np.searchsorted(edges, high).clip(1, len(edges) - 1) - first, 1)
    owners = np.repeat(np.arange(len(low)), pieces)
    own = np.arange(len(owners)) + (first - np.cumsum(pieces) + pieces)[owners]
    left, right = (np.clip(edges[own + side], low[owners], high[owners])[:, None] for side in (0, 1))
    (nodes, weights), half = gauss(count), (right - left) / 2
    return owners.repeat(count), (left + half * (nodes + 1)).ravel(), (half * weights).ravel()
