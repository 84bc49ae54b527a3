"""Solve again and again, finer each time, until two solves agree on what was asked for."""

from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from .._notation import Expr, Integral, Number, State, fixed_at, multiply, rewrite
from .._records import Array
from .mesh import extended, space_edges, split, time_stops
from .plan import Plan, Request, Unsolved
from .space import Space

if TYPE_CHECKING:
    from .solution import Solution

_ROUNDS = 14
_MOST_POINTS = 14  # per element; beyond this, rounding grows faster than the error falls


class Accuracy(NamedTuple):
    aim: float  # for the RMS difference of two solves, over the spread of the values
    work: float  # a limit; a core does about three million a second
    earliest: float = 0.0  # the share of the period within which a wanted time need not be resolved


def solve_to(plan: Plan, requests: Sequence[Request], accuracy: Accuracy) -> tuple[list[Array], float]:
    """The values asked for and their relative error, which misses the aim only when refining ends."""
    best: tuple[list[Array], float] | None = None
    try:
        with np.errstate(all="ignore"):
            for values, error in _refinements(plan, requests, accuracy):
                if best is None or error < best[1]:
                    best = values, error
                if error <= accuracy.aim:
                    break
    except Unsolved:
        if best is None:
            raise
    if best is None:
        raise Unsolved("the solution does not settle as the mesh is refined")
    return best


def _refinements(
    plan: Plan, requests: Sequence[Request], accuracy: Accuracy
) -> Iterator[tuple[list[Array], float]]:
    # SciPy is slow to import, and a problem that cannot be run never gets here.
    from .solution import Solution
    from .system import Budget

    budget = Budget(accuracy.work)
    edges = space_edges(plan) if plan.space else np.array([0.0, 1.0])
    stops = time_stops(plan) if plan.time else np.empty(0)
    wanted = _wanted_times(plan, requests, accuracy.earliest)
    points, reach = 5, 30.0
    tolerance = 1e-3 if plan.space else accuracy.aim
    solution: Solution | None = None
    previous = None
    for _ in range(_ROUNDS):
        edges = extended(plan, edges, reach)
        coarser = solution
        solution = Solution(plan, Space(edges, points if plan.space else 1, plan.space_orders), budget)
        if plan.time:
            solution.march(stops, wanted, tolerance)
        else:
            solution.find_steady(coarser, accuracy.aim)
        roughness = solution.roughness() if plan.space else np.zeros(1)
        if roughness.max() > 3e-2 and np.diff(edges).min() > 1e-7 * np.ptp(plan.extent):
            edges = split(edges, 1 + (roughness > 3e-3) + 2 * (roughness > 3e-2))
            previous = None
            continue
        if solution.failure:
            raise solution.failure

        values = [solution.read(*request) for request in requests]
        if not all(np.isfinite(column).all() for column in values):
            raise Unsolved("a value asked for is not finite")
        if previous is not None:
            scales = [_scale(solution, request.expr, v) for request, v in zip(requests, values, strict=True)]
            misses = [np.sqrt(np.mean((a - b) ** 2)) for a, b in zip(values, previous, strict=True)]
            yield values, float(np.max(np.divide(misses, scales)))
        # Everything gets finer, the far edge too, so that no error is common to both solves.
        previous = values
        if plan.space:
            edges = split(edges, 1 + (roughness > 100 * accuracy.aim) + (points == _MOST_POINTS))
        points = min(points + 2, _MOST_POINTS)
        tolerance = min(tolerance / 10, 3 * accuracy.aim)
        reach *= 15
        if tolerance < 1e-13:  # two solves at the level of rounding would agree even when wrong
            return


def _wanted_times(plan: Plan, requests: Sequence[Request], earliest: float) -> Array:
    start, end = plan.period
    times = [np.unique(points[plan.time]) for _, points in requests if plan.time in points]
    for expr, _ in requests:
        times.append(np.array([plan.value(place, {}) for place in fixed_at(expr, plan.time)]))
    wanted = np.concatenate(times)
    return wanted[np.abs(wanted - start) >= earliest * abs(end - start)]


def _scale(solution: "Solution", expr: Expr, values: Array) -> float:
    """The values' spread. A sensor at a node has none, so the expression elsewhere sets a floor."""

    def anywhere(node: Expr) -> Expr | None:
        if isinstance(node, Integral):
            return multiply(Number(node.high - node.low), rewrite(node.body, anywhere))
        return State(node.name, node.by) if isinstance(node, State) else None

    plan = solution.plan
    shares = np.arange(1, 65)
    probes = {
        plan.space: np.interp(shares * 0.618034 % 1, (0, 1), plan.extent),
        plan.time: np.interp(shares / 64, (0, 1), plan.period),
    }
    elsewhere = np.nan_to_num(solution.read(rewrite(expr, anywhere), probes), posinf=0, neginf=0)
    return float(max(np.std(values), 1e-2 * np.std(elsewhere), 1e-5 * np.abs(elsewhere).max(), 1e-300))
