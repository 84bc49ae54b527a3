"""One experiment on one mesh, ready to be solved for any values of its unknowns."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import pairwise, product

import numpy as np

from .._notation import (
    Expr,
    Function,
    Integral,
    Number,
    Parameter,
    State,
    add,
    find,
    fixed_at,
    lumped,
    multiply,
)
from .._records import Array
from .compiled import BUILDING
from .mesh import time_stops
from .modes import by_modes, has_modes
from .newton import Algebraic, initial_values
from .plan import Plan, Request, Unsolved
from .reader import Reader
from .space import Space
from .stepping import Stepper
from .system import Scale, System
from .table import Grid, Table, dense_grid, grid_through

_DIFFERENCE = 1e-5  # of a direction: the distance to the neighbours from which slopes are taken
_THINNEST = 1e-5  # of the thickest moving layer
_MOST_NUMBERS = 3e7  # in a table
_MOST_MODES = 250, 1200  # beyond which steps are faster: in a problem of first order in time, and of second


@dataclass(frozen=True)
class Resolution:
    edges: Array
    points: int  # in each element
    tolerance: float  # of the time steps
    times: int  # in a dense grid
    scales: Mapping[str, Scale]
    patience: float = 1.0  # a multiple of the steps after which a solve is given up
    most_steps: float = np.inf  # on the way to one output


class Solver:
    def __init__(
        self, plan: Plan, requests: Sequence[Request], resolution: Resolution, dense: bool = False
    ) -> None:
        """With `dense`, the tables can be interpolated to any time."""
        plan = replace(plan, thinnest=_thinnest(plan, resolution.scales))
        self.plan, self.requests, self.resolution = plan, requests, resolution
        self.space = Space(
            resolution.edges, resolution.points if plan.space else 1, plan.space_orders, plan.lumped
        )
        self.system = System(plan, self.space, resolution.scales)
        stored = {name: max(order - self.system.explicit, 0) for name, order in plan.time_orders.items()}
        self.readers = [Reader(request, stored) for request in requests]
        self.grid, self._longest = Grid(np.zeros(1), np.zeros(1, int)), 0.0
        if plan.time:
            stops, self._longest = time_stops(plan)
            wanted = _wanted_times(plan, requests, stored)
            if dense or not self.system.explicit:
                # Radau takes one step for each time of the grid.
                more = 1 if self.system.explicit else max(1, abs(self.system.span) / self._longest / 16)
                self.grid = dense_grid(stops, resolution.times * more, 1e-5)
            elif wanted is None:
                self.grid = dense_grid(stops, resolution.times, 1e-3)
            else:
                # A front must be seen on its way, wherever the readings are.
                self.grid = grid_through(stops, np.append(wanted, np.linspace(*plan.period, 17)))
        most = _MOST_MODES[max(plan.time_orders.values()) > 1]
        self.modal = (
            bool(plan.space) and self.system.explicit and 0 < self.system.marched <= most and has_modes(plan)
        )
        self._fixed_start = not any(find(e, Parameter) or find(e, Function) for e in plan.initial)
        self._start: Array | None = None
        self.guess: Table | None = None  # for a steady problem: the solution on a coarser mesh

    def solve(self, values: Array, directions: Array | None = None) -> tuple[Table, list[Array], float]:
        """The table, each request's values, and the nominal seconds that they took.

        `directions` are [unknown, direction]. The first variant is then the solution itself, and a pair of
        neighbours follows for each direction.
        """
        variants = values[:, None]
        if directions is not None:
            pairs = np.stack([directions, -directions], axis=-1).reshape(len(values), -1)
            variants = np.hstack([variants, variants + _DIFFERENCE * pairs])
        if len(self.grid.times) * self.system.size * variants.shape[1] > _MOST_NUMBERS:
            raise Unsolved("the record is too long to hold")
        plan = replace(self.plan, values=variants)
        variables, work = self._march(plan) if plan.time else self._steady(plan)
        table = Table(self.space, self.grid, self.system.coefficients(variables))
        found = [reader(plan, table) for reader in self.readers]
        if not np.isfinite(variables).all():
            raise Unsolved("the solution is not finite")
        return table, found, work + 3e-4 + 1e-8 * variables.size

    def _initial(self, plan: Plan) -> Array:
        if self._start is not None:
            return self._start.repeat(plan.values.shape[1], axis=1)
        space, system = self.space, self.system
        coefficients = np.zeros((system.depth, space.size, plan.values.shape[1]))
        places = {terms: space.quadrature(terms)[0] for terms in set(space.terms.values())}
        given = {terms: initial_values(plan, x) for terms, x in places.items()}
        for name, columns in space.slices.items():
            # An algebraic state needs only a guess, and away from zero a root or a logarithm has a slope.
            guess = np.full((len(places[space.terms[name]]), 1), sum(self.resolution.scales[name]))
            coefficients[0, columns] = space.project(name, guess)
            for state, values in given[space.terms[name]].items():
                if state.name == name:
                    coefficients[len(state.by), columns] = space.project(name, values)
        start = system.variables(coefficients)
        if self._fixed_start:
            self._start = start[:, :1]
        return start

    def _march(self, plan: Plan) -> tuple[Array, float]:
        times, span, work = self.grid.times, self.system.span, 0.0
        parts = [self._initial(plan)[None]]
        for first, last in pairwise(self.grid.ends):
            start, qs = parts[-1][-1], self.system.parameters(plan.values, times[first], times[last])
            try:
                if plan.born and not first and self.system.explicit:
                    start = self._straight_where_born(start, qs)
                part, cost, settled = self._stretch(
                    start, qs, (times[first + 1 : last + 1] - times[first]) / span
                )
            except (Unsolved, np.linalg.LinAlgError):
                raise Unsolved(
                    f"the solution cannot be continued to {plan.time} = {times[last]:.6g}"
                ) from None
            if not first:
                # The start is reported as given, also where it contradicts a boundary condition.
                parts[0][0, self._unstated] = settled[self._unstated]
            parts.append(part)
            work += cost
        return np.concatenate(parts), work

    def _straight_where_born(self, start: Array, qs: Array) -> Array:
        """The start, made linear across each layer of no thickness. Any other gives a front a huge speed."""
        system, space, plan = self.system, self.space, self.plan
        coefficients = system.coefficients(self._consistent(start, qs)[None])[:, 0]
        coefficients = np.pad(coefficients, ((0, system.depth - len(coefficients)), (0, 0), (0, 0)))
        for n, name in product(plan.born, (name for name, order in plan.space_orders.items() if order == 2)):
            ends, x = np.array(plan.layers[n : n + 2]), space.quadrature(space.points)[0]
            columns, weights = space.basis(name, 0, ends, ends.tolist())
            inside, edges = (
                (ends[0] < x) & (x < ends[1]),
                np.sum(weights * coefficients[0, columns, 0], axis=1),
            )
            coefficients[0, space.gauss_columns(name).ravel()[inside]] = np.interp(x[inside], ends, edges)[
                :, None
            ]
        return system.variables(coefficients)

    @cached_property
    def _unstated(self) -> np.ndarray:
        """The variables that the conditions at the start say nothing of."""
        stated = np.zeros(self.system.units.shape, bool)
        for state in (state for expr in self.plan.initial for state in find(expr, State)):
            stated[len(state.by), self.space.slices[state.name]] = True
        return np.flatnonzero(~stated.flat[self.system.slots])

    def _stretch(self, start: Array, qs: Array, times: Array) -> tuple[Array, float, Array]:
        """The variables at the times, the work, and the variables just after the start."""
        system, count = self.system, qs.shape[1]
        if self.modal:
            with suppress(np.linalg.LinAlgError):
                found = by_modes(system, start, qs, np.append(0.0, times))
                size = system.marched
                return (
                    found[1:],
                    3e-4 * count + 1e-9 * size**2 * (4 * size + count * len(times) / 4),
                    found[0],
                )
        if system.explicit and system.size > system.marched:
            start = self._consistent(start, qs)
        v, q = start[:, 0], qs[:, 0]
        path, steps = self._stepper.advance(v, q, times)
        found = path[..., None]
        if count > 1:
            changes = _DIFFERENCE * self._stepper.changes(
                v, q, sensitivities(start), sensitivities(qs), times
            )
            pairs = np.stack([changes, -changes], axis=-1).reshape(*path.shape, -1)
            found = np.concatenate([found, found + pairs], axis=-1)
        return (
            found,
            steps * (1 + count / 2 * (count > 1)) * system.step_work,
            start if system.explicit else found[0],
        )

    def _consistent(self, start: Array, qs: Array) -> Array:
        """Consistent initial values: the start with the algebraic variables z solved for."""
        algebraic = Algebraic(self.system, start[: self.system.marched, 0], qs[:, 0])
        solved = algebraic.solved(start[self.system.marched :, 0], self.resolution.tolerance)
        if solved is None:
            raise np.linalg.LinAlgError
        return algebraic.varied(solved, start[: self.system.marched], qs)

    @cached_property
    def _stepper(self) -> Stepper:
        """The integrator, scaled for the plan's own values so that no solve depends on those before it."""
        system, plan = self.system, self.plan
        try:
            v = self._initial(replace(plan, values=plan.values[:, None]))[:, 0]
        except Unsolved:
            v = np.ones(system.size)
        q = system.parameters(plan.values[:, None], plan.period[0], plan.period[0])[:, 0]
        rows = abs(system.jacobian(v, q)[system.marched :]).sum(axis=1)
        rows = np.where(np.isfinite(rows) & (rows > 0), rows, 1.0)
        resolution, longest = self.resolution, self._longest / abs(system.span)
        with BUILDING:
            return Stepper(
                system, rows, resolution.tolerance, resolution.patience, longest, resolution.most_steps
            )

    def _steady(self, plan: Plan) -> tuple[Array, float]:
        """The steady variables and the work, by Newton's method from the first guess that converges."""
        system, space = self.system, self.space
        qs = system.parameters(plan.values)
        algebraic = Algebraic(system, np.zeros(0), qs[:, 0])
        for guess in self._guesses(qs[:, 0]):
            if (solved := algebraic.solved(guess, self.resolution.tolerance)) is not None:
                return algebraic.varied(solved, qs[:0], qs)[None], 3e-3 + 2e-5 * space.size
        raise Unsolved("Newton's method found no single solution")

    def _guesses(self, q: Array) -> Iterator[Array]:
        system, space = self.system, self.space
        ones = np.zeros((system.depth, space.size, 1))
        coarser = ones.copy()
        for name, columns in space.slices.items():
            x = space.quadrature(space.terms[name])[0]
            ones[0, columns] = space.project(name, np.full((len(x), 1), sum(self.resolution.scales[name])))
            if self.guess:
                coarser[0, columns] = space.project(
                    name, self.guess.sampler(name, x, 0 * x)(self.guess.coefficients)[:, :1]
                )
        if self.guess:
            yield system.variables(coarser)[:, 0]
        zero, one = np.zeros(system.size), system.variables(ones)[:, 0]
        plain = Algebraic(self._straightening, np.zeros(0), q)
        if (straight := plain.solved(np.zeros(self._straightening.size), 1e-3)) is not None:
            straight = np.append(straight[: len(system.slots)], zero[len(system.slots) :])
            yield from (straight, straight + one)
        yield from (zero, one)

    @cached_property
    def _straightening(self) -> System:
        """A linear system whose solution, a first guess, meets the conditions and is nearly a polynomial."""
        plan, length = self.plan, np.ptp(self.space.edges)
        equations: list[Expr] = [
            add(State(name, (plan.space,) * order), multiply(Number(-1e-2 / length**order), State(name)))
            if name not in plan.lumped
            else add(lumped(name, [plan.space]), Number(-sum(self.resolution.scales[name])))
            for name, order in plan.space_orders.items()
        ]
        with BUILDING:
            return System(replace(plan, equations=tuple(equations)), self.space, self.resolution.scales)


def _thinnest(plan: Plan, scales: Mapping[str, Scale]) -> float:
    """The floor on a moving layer's thickness. The relative error it causes is (floor / thickness)²."""

    def leaf(node: Expr) -> float:
        return sum(scales[node.name]) if isinstance(node, State) else plan.period[1]

    return _THINNEST * max((float(np.abs(plan.value(own, {}, leaf))) for own in plan.widths), default=0.0)


def sensitivities(variants: Array) -> Array:
    """[..., direction] from a solve's [..., variant]: the slope between each pair of neighbours."""
    return (variants[..., 1::2] - variants[..., 2::2]) / (2 * _DIFFERENCE)


def _wanted_times(plan: Plan, requests: Sequence[Request], stored: Mapping[str, int]) -> Array | None:
    """The times at which the requests read the solution, or None if they need a dense grid."""
    times = [np.zeros(0)]
    for expr, points in requests:
        places = fixed_at(expr, plan.time)
        if (
            any(integral.coordinate == plan.time for integral in find(expr, Integral))
            or any(state.by.count(plan.time) > stored[state.name] for state in find(expr, State))
            or not all(isinstance(place, Number) for place in places)
        ):
            return None
        times += [points.get(plan.time, times[0]), np.array([plan.value(place, {}) for place in places])]
    return np.concatenate(times)
