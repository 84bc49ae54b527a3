"""The equations, conditions and joints on a mesh, as one implicit system F(t, y, y', ...) = 0."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from scipy import sparse
from scipy.sparse.linalg import splu

from .._notation import Coordinate, Expr, Integral, Parameter, State, find, partial, rewrite
from .._records import Array
from .plan import Plan, Unsolved
from .space import Index, Space, quadrature

_EPSILON = np.finfo(float).eps


class Budget:
    """Work left. It is counted and not timed, so results repeat exactly."""

    def __init__(self, work: float) -> None:
        self.left = work

    def spend(self, work: float) -> None:
        self.left -= work
        if self.left < 0:
            raise Unsolved("the limit on work was reached")


@dataclass(frozen=True)
class _Term:
    """An expression at some points, which adds to some rows with some weights."""

    expr: Expr
    known: dict[Expr, Any]  # what is the same at all times, each (points, 1)
    leaves: dict[Expr, slice]  # where each state's values lie among all samples
    slopes: dict[Expr, Expr]
    count: int


class System:
    """Holds y as (time orders, size, stages): the coefficients and their derivatives in time.

    Each integral is one more unknown with a row of its own, which keeps the Jacobian sparse.
    """

    def __init__(self, plan: Plan, space: Space, budget: Budget) -> None:
        self.plan, self.space, self.budget = plan, space, budget
        exprs = (*plan.equations, *plan.boundary)
        integrals = list({node: None for expr in exprs for node in find(expr, Integral)})
        self._scalars: dict[Expr, Expr] = {node: Parameter(str(i)) for i, node in enumerate(integrals)}
        self.size = space.size + len(integrals)
        self.depth = max(plan.time_orders.values()) + 1
        self.orders = np.zeros(self.size, int)
        for name, columns in space.slices.items():
            self.orders[columns] = plan.time_orders[name]

        self._terms: list[_Term] = []
        self._samples: list[tuple[Index, Array]] = []
        self._sampled = 0
        self._targets: list[tuple[Index, Array]] = []  # per term: the row and weight of each point
        self._rows = 0
        x = space.quadrature(space.points)[0]
        for expr in plan.equations:
            self._add(expr, x, self._new_rows(len(x)))
        for expr in plan.boundary:
            self._add(expr, x[:1], self._new_rows(1))
        for expr, side in plan.singular:
            near = space.edges[-side] + (1 - 2 * side) * 1e-7 * space.widths[-side]
            self._add(expr, np.array([near]), self._new_rows(1))
        for node in integrals:
            nodes, weights = quadrature(
                np.unique(np.clip(space.edges, node.low, node.high)), space.points + 2
            )
            row = self._new_rows(1)
            self._add(node.body, nodes, row.repeat(len(nodes)), weights)
            self._add(node, x[:1], row, -1.0)
        self._assemble(self._joints())
        self._gauss = _matrix([space.basis(name, 0, x) for name in plan.states], self.size)
        self._cost = sum(3 * len(find(term.expr, Expr)) for term in self._terms) + 30
        budget.spend(2000 + 10 * self.size)

    def _new_rows(self, count: int) -> Index:
        self._rows += count
        return np.arange(self._rows - count, self._rows)

    def _add(self, expr: Expr, x: Array, rows: Index, weights: Array | float = 1.0) -> None:
        plan = self.plan
        expr = rewrite(expr, self._scalars.get)
        leaves: dict[Expr, slice] = {}
        known: dict[Expr, Any] = {Coordinate(plan.space): x[:, None]}
        for node in find(expr, Expr):
            if isinstance(node, State):
                place = dict(node.at).get(plan.space)
                where = x if place is None else np.full(len(x), plan.value(place, {}))
                columns, values = self.space.basis(node.name, node.by.count(plan.space), where)
                self._samples.append((columns + self.size * node.by.count(plan.time), values))
            elif isinstance(node, Parameter):
                self._samples.append(
                    (np.full((len(x), 1), self.space.size + int(node.name)), np.ones((len(x), 1)))
                )
            else:
                continue
            leaves[node] = slice(self._sampled, self._sampled + len(x))
            self._sampled += len(x)
        varying = {*leaves, Coordinate(plan.time)}
        for node in find(expr, Expr):
            if node not in known and varying.isdisjoint(find(node, Expr)):
                plan.value(node, known)
        self._terms.append(_Term(expr, known, leaves, {leaf: partial(expr, leaf) for leaf in leaves}, len(x)))
        self._targets.append((rows, np.broadcast_to(weights, len(x))))

    def _joints(self) -> Index:
        """Add the jump of each derivative between neighbouring elements as a sample; return their rows."""
        count = len(self.space.widths)
        left = np.arange(count if self.plan.periodic else count - 1)
        ends = np.ones(len(left))
        first = self._rows
        for name, order in self.plan.space_orders.items():
            for k in range(order):
                before = self.space.local_basis(name, k, left, ends)
                after = self.space.local_basis(name, k, (left + 1) % count, -ends)
                self._samples.append((np.hstack([before[0], after[0]]), np.hstack([before[1], -after[1]])))
                self._new_rows(len(left))
        return np.arange(first, self._rows)

    def _assemble(self, joints: Index) -> None:
        """Fix, once, where every sample's slope lands in the Jacobian."""
        self._sample = _matrix(self._samples, self.size * self.depth)
        points = [*self._targets, (joints, np.ones(len(joints)))]
        self._gather = _matrix([(r[:, None], w[:, None]) for r, w in points], self.size).T.tocsr()
        per_leaf = [t for t, term in zip(points, self._terms, strict=False) for _ in term.leaves] + points[
            -1:
        ]
        rows, weights = (np.concatenate(part) for part in zip(*per_leaf, strict=True))
        entries = self._sample.tocoo()
        self._entry_sample, self._entry_source = entries.row, entries.col
        self._entry_row = rows[entries.row]
        self._entry_value = entries.data * weights[entries.row]
        order, column = np.divmod(entries.col.astype(np.intp), self.size)
        cells, cell = np.unique(column * self.size + self._entry_row, return_inverse=True)
        self._cell_row = cells % self.size
        self._column_starts = np.searchsorted(cells, self.size * np.arange(self.size))
        self._entry_slot = (self.orders[column] - order) * len(cells) + cell

    def at_gauss(self, coefficients: Array) -> Array:
        """The states' values at the Gauss points, as (states, points, stages)."""
        return (self._gauss @ coefficients).reshape(len(self.plan.states), -1, coefficients.shape[1])

    def _known(self, term: _Term, times: Array, samples: Array) -> dict[Expr, Any]:
        values = {leaf: samples[where] for leaf, where in term.leaves.items()}
        return {**term.known, Coordinate(self.plan.time): times, **values}

    def residual(self, times: Array, y: Array) -> Array:
        self.budget.spend(self._cost + 0.01 * len(times) * self._sample.nnz)
        samples = self._sample @ y.reshape(-1, len(times))
        values = [
            np.broadcast_to(self.plan.value(t.expr, self._known(t, times, samples)), (t.count, len(times)))
            for t in self._terms
        ]
        return self._gather @ np.concatenate([*values, samples[self._sampled :]])

    def factor(self, time: float, y: Array, steps: np.ndarray) -> tuple[Callable[[Any], Any], Array]:
        """Linearise in each state's highest time derivative, where `steps` integrates it once.

        Returns a solver for one right-hand side (row) per step, and the rounding error of each row of F.
        """
        blocks, cells = len(steps), len(self._cell_row)
        self.budget.spend(300 + 2 * self._cost + 0.15 * blocks * cells)
        samples = self._sample @ y.reshape(-1, 1)
        slopes = np.ones_like(samples)
        for term in self._terms:
            known = self._known(term, np.array([time]), samples)
            for leaf, where in term.leaves.items():
                slopes[where] = self.plan.value(term.slopes[leaf], known)
        # An infinite slope, as of sqrt(u) at zero, is better left out than left in.
        entries = np.where(np.isfinite(slopes), slopes, 0)[self._entry_sample, 0] * self._entry_value
        by_power = np.bincount(self._entry_slot, entries, self.depth * cells).reshape(self.depth, cells)
        data = np.einsum("bp,pc->bc", steps[:, None] ** np.arange(self.depth), by_power)
        scale = np.bincount(self._cell_row, np.abs(data[0]), self.size)
        if not (scale > 0).all():
            raise np.linalg.LinAlgError
        shifts = np.arange(blocks)[:, None]
        matrix = sparse.csc_array(
            (
                (data / scale[self._cell_row]).ravel(),
                (self._cell_row + self.size * shifts).ravel(),
                np.append(self._column_starts + cells * shifts, cells * blocks),
            ),
            shape=(blocks * self.size,) * 2,
        )
        try:
            factors = splu(matrix)
        except RuntimeError:
            raise np.linalg.LinAlgError from None
        rounding = _EPSILON * np.bincount(
            self._entry_row, np.abs(entries * y.ravel()[self._entry_source]), self.size
        )
        # Rounding errors have no common sign; any fixed irregular pattern stands for them.
        rounding *= np.sin(np.arange(self.size) ** 2 + 1.0)
        return lambda right: factors.solve((right / scale).ravel()).reshape(blocks, -1), rounding

    def with_equations(self, equations: tuple[Expr, ...]) -> "System":
        return System(replace(self.plan, equations=equations), self.space, self.budget)


def _matrix(parts: list[tuple[Index, Array]], width: int) -> sparse.csr_array:
    """Rows from blocks of (columns, values), each (rows, entries per row)."""
    counts = np.concatenate([np.full(len(columns), columns.shape[1]) for columns, _ in parts])
    columns, values = (np.concatenate([block.ravel() for block in part]) for part in zip(*parts, strict=True))
    return sparse.csr_array((values, columns, np.append(0, np.cumsum(counts))), shape=(len(counts), width))
