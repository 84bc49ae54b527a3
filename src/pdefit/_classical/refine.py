"""Solve again and again, finer each time, until two solves agree on what was asked for."""

import logging
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np

from .._notation import Expr, Integral, Number, State, multiply, rewrite
from .._records import Array
from .mesh import extended, space_edges, split
from .plan import Plan, Request, Unsolved
from .solver import Resolution, Solver
from .system import Scale
from .table import Table

_log = logging.getLogger("pdefit")

_ROUNDS = 16
_MOST_POINTS = 12  # per element; beyond this, rounding grows faster than the error falls
_MOST_ELEMENTS = 3000
_VOLUMES = 32  # at first
_MOST_FAILURES = 2  # on finite volumes: at a front, Newton's method fails now and then on any one mesh
_REACH = 30.0  # of a far edge at first, over the extent
_MORE_STEPS = 8  # than the whole solve before, on the way to one output
_UNIT = Scale(0.0, 1.0)
# A front that starts at a wall is too stiff to start if its scale is far too small. Before any solve has
# given the scale, a failure is retried once with this one, and the next round takes the true scale.
_LARGE = Scale(0.0, 1e6)
_ROUGH = 3e-2  # the unresolved share of a state at which a solve is only good for finding a mesh


class Budget:
    """Nominal seconds left. They are counted and not timed, so results repeat exactly."""

    def __init__(self, work: float) -> None:
        self.left = work

    def spend(self, work: float) -> None:
        self.left -= work
        if self.left < 0:
            raise Unsolved("the limit on work was reached")


@dataclass(frozen=True)
class Level:
    """A solve on a mesh that resolves it."""

    solver: Solver
    table: Table
    values: list[Array]  # of the requests
    work: float
    coarser: Solver | None = None  # from which it was refined


def first_resolution(plan: Plan, scales: Mapping[str, Scale] | None = None) -> Resolution:
    edges = extended(plan, space_edges(plan), _REACH) if plan.space else np.arange(plan.copies + 1.0)
    scales = scales or dict.fromkeys(plan.states, _UNIT)
    return Resolution(edges, 4, 1e-4 if plan.space else 1e-6, 32, scales)


def by_volumes(resolution: Resolution) -> Resolution:
    """A finer mesh of finite volumes, for a front at which collocation overshoots out of the valid range."""
    count = len(resolution.edges) - 1
    return replace(
        resolution, edges=split(resolution.edges, np.full(count, max(-(-_VOLUMES // count), 2))), points=1
    )


def resolved(
    plan: Plan,
    requests: Sequence[Request],
    resolution: Resolution,
    budget: Budget,
    guess: Table | None = None,
) -> Level:
    """A solve at this resolution or, where that is only good for finding a mesh, at a finer one."""
    failed_volumes = 0
    for _ in range(_ROUNDS):
        solver, edges = Solver(plan, requests, resolution), resolution.edges
        solver.guess = guess
        try:
            guess, values, work = solver.solve(plan.values)
        except Unsolved as failure:
            _log.debug("%d elements: %s", len(edges) - 1, failure)
            if plan.born and plan.lumped and all(resolution.scales[name] == _UNIT for name in plan.states):
                larger = dict.fromkeys(plan.lumped, _LARGE)
                resolution = replace(resolution, scales={**resolution.scales, **larger})
                continue
            if not (plan.space and plan.time) or plan.has_fronts or failed_volumes == _MOST_FAILURES:
                raise
            # A finer mesh may hold the front. If not, finite volumes do.
            volumes = by_volumes(resolution)
            if resolution.points == 1:
                resolution, failed_volumes = volumes, failed_volumes + 1
            elif len(edges) <= _VOLUMES:
                resolution = replace(volumes, points=resolution.points)
            else:
                resolution = replace(resolution, points=1)
            continue
        budget.spend(work + 0.01)
        _log.debug(
            "%d elements of %d points, to %.0e: %.3f s",
            len(edges) - 1,
            resolution.points,
            resolution.tolerance,
            work,
        )
        if not all(np.isfinite(column).all() for column in values):
            raise Unsolved("a value asked for is not finite")
        scales, roughness = _scales(guess), _roughness(guess)
        rough = roughness.max() > _ROUGH and np.diff(edges).min() > 1e-7 * np.ptp(plan.extent)
        if not rough and all(scales[name].spread > 1e-3 * resolution.scales[name].spread for name in scales):
            solver.guess = guess
            return Level(solver, guess, [own[:, 0] for own in values], work)
        edges = split(edges, 1 + rough * ((roughness > _ROUGH / 10) + 2 * (roughness > _ROUGH)))
        resolution = replace(resolution, edges=edges, scales=scales)
        if len(edges) > _MOST_ELEMENTS:
            break
    raise Unsolved("the solution does not settle as the mesh is refined")


def finer(level: Level, values: Array, budget: Budget) -> Level:
    """The next solve: finer in mesh, order, time steps and far edge, so that the two share no error."""
    solver, scales = level.solver, _scales(level.table)
    plan, was = replace(solver.plan, values=values), solver.resolution
    edges, points, roughness = was.edges, was.points, _roughness(level.table)
    # Two solves at the level of rounding would agree even when wrong.
    if was.tolerance < 1e-12 or budget.left < 2 * level.work or len(edges) > _MOST_ELEMENTS:
        raise Unsolved("the limit on work was reached")
    if plan.space and points == 1:
        resolution = replace(by_volumes(was), tolerance=was.tolerance / 2, scales=scales)
    else:
        if plan.space:
            edges = split(edges, 1 + (roughness > max(roughness.max() / 10, 1e-4)) + (points == _MOST_POINTS))
            edges = extended(plan, edges, 3 * np.ptp(edges) / np.ptp(plan.extent))
        tolerance = was.tolerance / (10 if plan.space else 30)
        resolution = Resolution(edges, min(points + 1, _MOST_POINTS), tolerance, 2 * was.times, scales)
    # Where rounding stalls the steps, waiting does not help.
    most = np.inf if solver.modal else _MORE_STEPS * level.work / solver.system.step_work
    found = resolved(plan, solver.requests, replace(resolution, most_steps=most), budget, level.table)
    return replace(found, coarser=solver)


def _at_gauss(table: Table, name: str) -> Array:
    return table.coefficients[0][:, table.space.gauss_columns(name), 0]


def _scales(table: Table) -> dict[str, Scale]:
    scales = {}
    for name in table.space.slices:
        values = _at_gauss(table, name)
        size, extent = float(np.abs(values).max()), float(np.ptp(values))
        # What comes near zero is followed in proportion to its size.
        centre = float(values.mean()) if 1e-9 * size < extent < size / 2 else 0.0
        scales[name] = Scale(centre, extent if centre else size or 1.0)
    return scales


def _roughness(table: Table) -> Array:
    """Each element's unresolved share of the states' ranges."""
    shares = [np.zeros(len(table.space.widths))]
    for name in set(table.space.slices) - set(table.space.lumped) if table.space.points > 1 else ():
        values = _at_gauss(table, name)
        size = np.ptp(values) + 1e-7 * np.abs(values).max() + 1e-300
        # A jump starts a transient on every scale. What counts of it is what lasts.
        times, ends = table.grid.times, table.grid.ends
        since = np.abs(times - times[ends[np.searchsorted(ends, np.arange(len(times))) - 1]])
        lasting = since >= 1e-3 * abs(times[-1] - times[0])
        shares.append(table.space.tails(name, table.coefficients[0, lasting, :, 0]) / size)
    return np.max(shares, axis=0)


def solve_to(
    plan: Plan,
    requests: Sequence[Request],
    aim: float,
    work: float,
    scales: Mapping[str, Scale] | None = None,
    content: tuple[float, float] = (0.0, 0.0),
) -> tuple[Level, float]:
    """A solve and its relative error, which misses the aim only when refining ends.

    `content` is a looser (error, work): that error will do once one solve takes more than that work.
    """
    shares, budget, count = np.arange(1, 65), Budget(work), len(requests)
    probes = {
        plan.space: np.interp(shares * 0.618034 % 1, (0, 1), plan.extent),
        plan.time: np.interp(-(-shares // 4) / 16, (0, 1), plan.period),
    }
    elsewhere = [Request(rewrite(request.expr, _anywhere), probes) for request in requests]
    best: tuple[Level, float] | None = None
    with np.errstate(all="ignore"):
        level = resolved(plan, [*requests, *elsewhere], first_resolution(plan, scales), budget)
        while best is None or best[1] > (max(aim, content[0]) if level.work > content[1] else aim):
            try:
                coarser, level = level, finer(level, plan.values, budget)
            except Unsolved:
                if best is None:
                    raise
                break
            error = max(map(_difference, level.values, coarser.values, level.values[count:]))
            if best is None or error < best[1]:
                best = replace(level, values=level.values[:count]), error
    return best


def _anywhere(node: Expr) -> Expr | None:
    if isinstance(node, Integral):
        return multiply(Number(node.high - node.low), rewrite(node.body, _anywhere))
    return State(node.name, node.by) if isinstance(node, State) else None


def _difference(values: Array, previous: Array, elsewhere: Array) -> float:
    """The RMS change over the values' spread. At a node there is none, so `elsewhere` sets a floor."""
    scale = max(np.std(values), 1e-2 * np.std(elsewhere), 1e-5 * np.abs(elsewhere).max(), 1e-300)
    return float(np.sqrt(np.mean((values - previous) ** 2)) / scale)
