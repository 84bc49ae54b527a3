"""Any expression, read from a solver's table."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from scipy import sparse

from .._forward.quadrature import gauss
from .._forward.states import count_of
from .._notation import NOWHERE, Coordinate, Expr, Integral, Number, State
from .._records import Array
from .plan import Plan, Request
from .space import Index
from .table import Sampler, Table


class Reader:
    """Reads one request from many tables that share a mesh and a grid."""

    def __init__(self, request: Request, stored: Mapping[str, int]) -> None:
        """`stored` is the highest order in time that the tables hold of each state."""
        self._expr, self._points, self._stored = *request, stored
        self._count = count_of(request.points)
        self._samplers: dict[State, Sampler] = {}
        self._integrals: dict[Integral, tuple[Reader, sparse.csr_array]] = {}

    def __call__(self, plan: Plan, table: Table) -> Array:
        """The request's values [point, variant]."""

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
