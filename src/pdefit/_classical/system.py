"""The equations, conditions and joints on a mesh, as x' = f(x, z) and 0 = g(x, z)."""

from collections.abc import Callable, Mapping
from functools import cached_property
from itertools import pairwise
from typing import Any, NamedTuple

import casadi as ca
import numpy as np
from scipy import sparse

from .._forward.quadrature import quadrature
from .._notation import (
    THINNEST,
    ZERO,
    Call,
    Coordinate,
    Expr,
    Function,
    Integral,
    Power,
    State,
    add,
    differentiate,
    find,
    free_coordinates,
    multiply,
    partial,
    rewrite,
    subtract,
)
from .._records import Array
from .compiled import BUILDING, Compiled
from .plan import Plan
from .space import Index, Space
from .symbolic import constant, graph

_FIRST, _BEND = 1e-11, 0.02  # of the period: between these, a clock may run by factors


class Scale(NamedTuple):
    """A state is `centre` plus about `spread`."""

    centre: float
    spread: float


class System:
    """The variables v = (x, z) are scaled coefficients of the states and of their derivatives in time.

    Where each equation gives one rate, x holds the values at the Gauss points, and z all else: an ODE, or a
    system of index one. Otherwise z holds the highest derivatives and g is the problem as written.
    The parameters q are the unknowns, then for a stretch of time: its held inputs, its start, and its first
    and last moment.
    """

    def __init__(self, plan: Plan, space: Space, scales: Mapping[str, Scale]) -> None:
        self.plan, self.space, self.span = plan, space, plan.period[1] - plan.period[0] or 1.0
        self.depth = max(plan.time_orders.values()) + 1
        exprs = (*plan.equations, *plan.boundary)
        self._integrals = list({node: None for expr in exprs for node in find(expr, Integral)})
        rates = _rates(plan)
        self.explicit = rates is not None
        self._lay_out(scales)
        # Nominal seconds for a time step. Powers and built-in functions cost more than all else.
        costly = {node for expr in exprs for node in find(expr, Expr) if isinstance(node, Call | Power)}
        self.step_work = 2e-6 + self.size * (4e-7 if plan.space else 2e-7) * (1 + len(costly) / 30)

        # A vectorised graph suits a mesh or a table, and a scalar one an ODE.
        functions = {function for expr in exprs for function in find(expr, Function)} - set(plan.held)
        tables = any(function.name in plan.curves for function in functions)
        kind: Any = ca.MX if plan.space or tables else ca.SX
        self.t, self.q = kind.sym("t"), kind.sym("q", len(plan.values) + len(plan.held) + 3)
        self.x, self.z = kind.sym("x", self.marched), kind.sym("z", self.size - self.marched)
        self._v = ca.vertcat(self.x, self.z)
        begin, first, last = ca.vertsplit(self.q[-3:])
        grown = _FIRST / _BEND * ca.exp(self.t / _BEND)
        share, pace = (_BEND * ca.log1p(grown) - _FIRST, grown / (1 + grown)) if plan.born else (self.t, 1.0)
        self._time = ca.fmin(ca.fmax(begin + self.span * share, first), last)

        x = space.quadrature(space.points)[0]
        inside: dict[Expr, Any] = {}
        slopes = []
        for name, order in plan.time_orders.items():
            for k in range(1, order + 1):
                if rates is not None and k == order and name in rates:
                    _, rest, slope = rates[name]
                    unit = scales[name].spread / self.span**k
                    slopes.append(-self._equation(rest, x, inside) / self._at(slope, x, inside) / unit)
                else:
                    slopes.append(self._v[self._places[k, self._own(name)].tolist()])
        given = [equation for equation, _, _ in (rates or {}).values()]
        single = [expr for expr in plan.equations if _is_single(plan, expr)]
        rows = [self._equation(expr, x, inside) for expr in plan.equations if expr not in (*given, *single)]
        rows += [self._at(expr, x[:1], {}) for expr in (*plan.boundary, *single)]
        for expr, side in plan.singular:
            near = space.edges[-side] + (1 - 2 * side) * 1e-7 * space.widths[-side]
            rows.append(self._at(expr, np.array([near]), {}))
        for n, node in enumerate(self._integrals):
            edges = np.unique(np.clip(space.edges, node.low, node.high))
            nodes, weights = quadrature(edges, space.points + 2)
            rows.append(ca.dot(ca.DM(weights), self._at(node.body, nodes, {})) - self._v[-1 - n])
        self.f = pace * ca.vertcat(kind(0, 1), *slopes)
        self.g = ca.vertcat(kind(0, 1), *rows, *self._joints())

    def clock(self, shares: Array) -> Array:
        """The variable of the steps at these shares of the period.

        A layer that grows from nothing is steady in the logarithm of time, and too stiff in time itself.
        """
        if not self.plan.born:
            return shares
        return _BEND * np.log(np.expm1((shares + _FIRST) / _BEND) * _BEND / _FIRST)

    def parameters(self, values: Array, begin: float = 0.0, end: float = 0.0) -> Array:
        """q as [entry, variant], for the stretch between those times."""
        low, high = sorted([begin, end])
        # Within its stretch, a switch is always on the same side.
        nudge = min(1e-10 * abs(self.span) + 8 * np.spacing(abs(high)), (high - low) / 2)
        held = [self.plan.curves[own.name]((low + high) / 2) for own in self.plan.held]
        own = np.array([*held, begin, low + nudge, high - nudge])
        return np.vstack([values, np.repeat(own[:, None], values.shape[1], axis=1)])

    def _own(self, name: str) -> Index:
        """The coefficients of a state that are stepped in time."""
        return self.space.columns(name)[:, : self.space.points if self.explicit else None].ravel()

    def _lay_out(self, scales: Mapping[str, Scale]) -> None:
        plan, space = self.plan, self.space
        shape = self.depth, space.size
        self._places, self.units, self.centres = np.full(shape, -1), np.zeros(shape), np.zeros(shape)
        marched, algebraic, single = [], [], []
        for name, order in plan.time_orders.items():
            columns = space.columns(name)
            self.units[:, columns] = (scales[name].spread / self.span ** np.arange(self.depth))[:, None, None]
            self.centres[0, columns[:, : space.points]] = scales[name].centre
            marched += [k * space.size + self._own(name) for k in range(order)]
            if name in plan.lumped:
                single.append(order * space.size + columns[0])
            elif self.explicit and order:
                algebraic.append(columns[:, space.points :])
            else:
                algebraic.append(order * space.size + columns)
        # Element by element, so that the algebraic part is banded.
        self.slots = np.concatenate([*marched, np.hstack(algebraic).ravel(), *single])
        self._places.flat[self.slots] = np.arange(len(self.slots))
        self.marched, self.size = sum(map(len, marched)), len(self.slots) + len(self._integrals)
        self.levels = (self.centres / self.units).flat[self.slots[: self.marched]]  # what x is measured from

    def _sampled(self, order: int, columns: Index, weights: Array) -> Any:
        places = self._places[order, columns]
        weights = weights * self.units[order, columns] * (places >= 0)
        # What rounding leaves of a zero would fill the Jacobian.
        kept = np.abs(weights) > 1e-13 * np.abs(weights).max(axis=1, keepdims=True)
        entries = weights[kept], (np.nonzero(kept)[0], places[kept])
        return constant(sparse.coo_array(entries, shape=(len(columns), self.size))) @ self._v

    def _at(self, expr: Expr, x: Array, known: dict[Expr, Any]) -> Any:
        plan = self.plan
        known |= {Coordinate(plan.space): ca.DM(x), Coordinate(plan.time): self._time}
        known[THINNEST] = ca.DM(plan.thinnest)
        known |= {node: self.q[len(plan.values) + n] for n, node in enumerate(plan.held)}
        known |= {node: self._v[-1 - n] for n, node in enumerate(self._integrals)}
        outside = rewrite(expr, lambda node: Coordinate("#integral") if isinstance(node, Integral) else None)
        for state in (state for state in find(outside, State) if state not in known):
            place = dict(state.at).get(plan.space)
            where = x if place is None else np.full(len(x), plan.value(place, {}))
            basis = self.space.basis(state.name, state.by.count(plan.space), where, plan.layer(state))
            centre = 0.0 if state.by else self.centres[0, self.space.slices[state.name].start]
            known[state] = self._sampled(state.by.count(plan.time), *basis) + centre
        return graph(plan, expr, self.q, known) * ca.DM.ones(len(x))

    def _equation(self, expr: Expr, x: Array, known: dict[Expr, Any]) -> Any:
        """With one point in each element, (a·u_x)_x + b·u_x is balanced by finite volumes.

        Collocation lets a front that it cannot resolve grow without bound.
        """
        plan, space, values = self.plan, self.space, self._at(expr, x, known)
        for name in plan.states if plan.space and space.points == 1 and not plan.periodic else ():
            state, slope = State(name), State(name, (plan.space,))
            a = partial(expr, State(name, (plan.space,) * 2))
            diffusion = differentiate(multiply(a, slope), plan.space)
            b = rewrite(partial(subtract(expr, diffusion), slope), _zeroing(slope))
            if plan.space_orders[name] != 2 or any(own.by and not own.at for own in find(add(a, b), State)):
                continue
            u, a_values = self._at(state, x, known), self._at(a, x, known)
            layers = (slice(*own) for own in pairwise(space.nearest_edges(plan.layers).tolist()))
            values += ca.vertcat(*(self._balance(name, a, b, own, u[own], a_values[own]) for own in layers))
            values -= self._at(add(diffusion, multiply(b, slope)), x, known)
        return values

    def _balance(self, name: str, a: Expr, b: Expr, cells: slice, u: Any, a_values: Any) -> Any:
        """What flows into each cell of one material."""
        edges, state = self.space.edges[cells.start : cells.stop + 1].copy(), State(name)
        x, widths = _means(edges), np.diff(edges)
        edges[[0, -1]] += 1e-9 * widths[[0, -1]] * [1, -1]  # on this side of a joint
        ends: dict[Expr, Any] = {}
        outer = self._at(multiply(a, State(name, (self.plan.space,))), edges[[0, -1]], ends)
        walls = self._at(state, edges[[0, -1]], ends)
        flux = ca.vertcat(outer[0], _means(a_values) * ca.diff(u) / np.diff(x), outer[1])
        u = ca.vertcat(walls[0], u, walls[1])
        carried = self._at(b, edges, {state: _means(u)}) * ca.diff(u) * np.r_[2, [1] * (len(x) - 1), 2]
        return (ca.diff(flux) + _means(carried)) / widths

    def _joints(self) -> list[Any]:
        """The continuity of each state's lower derivatives, joint by joint."""
        space, count = self.space, len(self.space.widths)
        left = np.arange(count if self.plan.periodic else count - 1)
        left = np.setdiff1d(left, space.nearest_edges(self.plan.joints) - 1)  # materials have conditions
        ends, rows = np.ones(len(left)), []
        for name, order in self.plan.space_orders.items():
            for k in range(order if len(left) else 0):
                before = space.local_basis(name, k, left, ends)
                after = space.local_basis(name, k, (left + 1) % count, -ends)
                if space.points == 1 and order == 2 and not self.plan.periodic:
                    # Each parabola passes through its neighbours' values, as in finite differences.
                    own, other = left + k, left + 1 - k
                    reach = (1 - 2 * k) * (1 + space.widths[other] / space.widths[own])
                    before = space.local_basis(name, 0, own, reach)
                    after = space.local_basis(name, 0, other, 0 * ends)
                columns, weights = np.hstack([before[0], after[0]]), np.hstack([before[1], -after[1]])
                if space.points == 1 and order == 2 and not self.plan.periodic:
                    # At a wall it is straight, or a front would bend it beyond the values on both sides.
                    walls = ~np.isin(left + 2 * k - 1, left)
                    columns[walls], weights[walls] = np.tile(before[0][walls], 2), np.eye(6)[2]
                rows.append(self._sampled(0, columns, weights))
        return [ca.vec(ca.horzcat(*rows).T)] if rows else []

    def variables(self, coefficients: Array) -> Array:
        """[variable, variant] from [order in time, coefficient, variant]."""
        scaled = (coefficients - self.centres[..., None]) / self.units[..., None]
        integrals = np.zeros((len(self._integrals), coefficients.shape[-1]))
        return np.vstack([scaled.reshape(-1, coefficients.shape[-1])[self.slots], integrals])

    def coefficients(self, variables: Array) -> Array:
        """[order in time, time, coefficient, variant] from [time, variable, variant]."""
        orders = self.slots.max() // self.space.size + 1
        scaled = variables[:, self._places[:orders]] * (self.units * (self._places >= 0))[:orders, :, None]
        return np.moveaxis(scaled + self.centres[:orders, :, None], 1, 0)

    def _function(self, *outputs: Any) -> Compiled:
        inputs = [self.t, self.x, self.z, self.q]
        names = [f"o{n}" for n in range(len(outputs))]
        return Compiled(ca.Function("F", inputs, outputs, ["t", "x", "z", "q"], names))

    @cached_property
    def _residual(self) -> Compiled:
        with BUILDING:
            return self._function(ca.densify(ca.vertcat(self.f, self.g)))

    @cached_property
    def _jacobian(self) -> tuple[Compiled, Index, Index]:
        with BUILDING:
            matrix = ca.jacobian(ca.vertcat(self.f, self.g), ca.vertcat(self.x, self.z))
            starts, rows = matrix.sparsity().get_ccs()
            return self._function(matrix), np.array(rows), np.array(starts)

    def residual(self, v: Array, q: Array) -> Array:
        """(f, g) at the start of a stretch of time."""
        return self._residual(x=v[: self.marched], z=v[self.marched :], q=q)[0]

    def jacobian(self, v: Array, q: Array) -> sparse.csc_array:
        function, rows, starts = self._jacobian
        entries = function(x=v[: self.marched], z=v[self.marched :], q=q)[0]
        return sparse.csc_array((entries, rows, starts), shape=(self.size, self.size))


def _is_single(plan: Plan, equation: Expr) -> bool:
    """Whether the equation is a lumped state's, and so one row for the whole mesh."""
    return bool(plan.lumped) and not free_coordinates(equation, (plan.space,))


def _zeroing(leaf: Expr) -> Callable[[Expr], Expr | None]:
    return lambda node: ZERO if node == leaf else None


def _means(column: Any) -> Any:
    return (column[1:] + column[:-1]) / 2


def _rates(plan: Plan) -> dict[str, tuple[Expr, Expr, Expr]] | None:
    """For each field that evolves: its equation, which is rest + slope·rate. None unless each has one.

    The rate of a lumped state is left to the algebraic part, so that any relation may hold it.
    """

    def in_time(expr: Expr) -> list[State]:
        return [own for own in find(expr, State) if plan.time in own.by and own.name not in plan.lumped]

    fields = {name: order for name, order in plan.time_orders.items() if name not in plan.lumped}
    highest = {State(name, (plan.time,) * order) for name, order in fields.items() if order}
    # Around a circle, the values at the Gauss points need not fix the joints of an odd order.
    odd = plan.time and plan.periodic and any(order % 2 for order in plan.space_orders.values())
    if odd or any(map(in_time, plan.boundary)):
        return None
    rates: dict[str, tuple[Expr, Expr, Expr]] = {}
    for expr in plan.equations:
        moving = in_time(expr)
        within = [state for node in find(expr, Integral) for state in find(node, State)]
        if any(state.at or set(state.by) != {plan.time} or state in within for state in moving):
            return None
        for state in highest.intersection(moving):
            slope = partial(expr, state)
            if (
                state.name in rates
                or highest.intersection(find(slope, State))
                or highest & set(moving) != {state}
            ):
                return None
            rest = rewrite(expr, _zeroing(state))
            rates[state.name] = expr, rest, slope
    # An equation without rates must fix a state that has none, or the index is higher than one.
    given = [equation for equation, _, _ in rates.values()]
    for expr in (expr for expr in plan.equations if expr not in given):
        if all(state.by.count(plan.time) < plan.time_orders[state.name] for state in find(expr, State)):
            return None
    return rates if len(rates) == len(highest) else None
