"""Which of a search's optima to report, and the others as its rivals."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from .._classical import Unsolved
from .._classical.solver import Solver
from .._optimize.search import Found
from .._policy import POLICY
from .._records import TINY, Array
from .._statistics.optimum import Optimum, Rival
from .model import Model


def _excess(model: Model, cost: float, least: float) -> float:
    """`cost` above `least`, in minus twice the log likelihood. On exact readings it counts for little."""
    count = model.experiments.sensors.count if least > POLICY.clean**2 else 2
    return float(count * np.log((cost + POLICY.field_tolerance**2) / (least + POLICY.field_tolerance**2)))


def ranked(model: Model, found: Sequence[Found], favourite: Found, guessed: bool) -> list[Found]:
    """By cost, except that of those that fit about equally, the plainest comes first.

    The `favourite` wins a tie, and if it was `guessed` it need not be plain.
    """
    by_cost = sorted((own for own in found if np.isfinite(own.cost)), key=lambda own: own.cost)
    constants = len(model.experiments.sizes.unknowns.constants)
    equal = [own for own in by_cost if _excess(model, own.cost, by_cost[0].cost) < POLICY.decisive]

    def alike(one: Found, other: Found) -> bool:
        return np.allclose(one.values[:constants], other.values[:constants], POLICY.slight, 0)

    distinct = [own for n, own in enumerate(equal[: POLICY.few]) if not any(alike(own, o) for o in equal[:n])]
    if len(distinct) < 2:
        return by_cost
    distinct.sort(key=lambda own: not alike(own, favourite))
    first = distinct[0]
    if not (guessed and alike(first, favourite)):
        # An alias swings between the readings, and a mirror image has a negative constant.
        variations = [_total_variation(model, own.values) for own in distinct]
        slow = [
            own
            for own, variation in zip(distinct, variations, strict=True)
            if variation <= POLICY.growth * min(variations)
        ]
        first = min(slow, key=lambda own: int(np.sum(own.values[:constants] < 0)))
    return [first, *(own for own in by_cost if own is not first)]


def _total_variation(model: Model, values: Array) -> float:
    """The total variation in time of the first experiment's states, over their ranges."""
    solver = model.solvers[0][-1]
    try:
        dense = Solver(solver.plan, [], replace(solver.resolution, times=2 * POLICY.samples), dense=True)
        states = dense.solve(values)[0].coefficients[0, ..., 0]
    except Unsolved:
        return np.inf
    columns = [states[:, own] for own in solver.space.slices.values()]
    shares = [np.abs(np.diff(own, axis=0)).sum(axis=0).max() / (np.ptp(own) or 1.0) for own in columns]
    return float(np.mean(shares))


def apart(one: Found, other: Found, optimum: Optimum) -> bool:
    """Whether two differ by more than how far their descents went along a flat valley."""
    least = np.maximum(optimum.regression.stderr, POLICY.lopsided * np.abs(optimum.values))
    count = len(optimum.unknowns.constants)
    return bool(np.any(np.abs(one.values - other.values)[:count] > least[:count]))


def rivals(model: Model, found: Sequence[Found], optimum: Optimum) -> list[Rival]:
    """All the distinct optima but the first."""
    kept, others = list(found[:1]), []
    for other in found[1:]:
        if all(apart(other, own, optimum) for own in kept):
            kept.append(other)
            excess = _excess(model, other.cost, kept[0].cost)
            if optimum.regression.variance == optimum.regression.stated:
                excess = float(np.expm1(min(excess / optimum.sensors.count, -np.log(TINY) / 2)))
                excess *= optimum.cost / optimum.regression.variance
            close = other.cost < 2 * kept[0].cost or excess < POLICY.decisive
            faster = close and _total_variation(model, other.values) > POLICY.growth * _total_variation(
                model, kept[0].values
            )
            others.append(Rival(optimum.unknowns.values(other.values), excess, faster))
    return others
