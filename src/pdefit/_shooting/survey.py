"""A look for other optima about a good one, wherever the form of the problem allows any."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from itertools import combinations

import numpy as np

from .._classical import Unsolved
from .._classical.refine import Budget
from .._notation import Call, Coordinate, Expr, Number, Parameter, Power, State, find
from .._optimize.search import Found
from .._policy import POLICY
from .._records import Array
from .descent import Cost
from .experiments import Experiments
from .meshes import first_meshes
from .starts import scattered


def worth_surveying(experiments: Experiments) -> bool:
    """Whether the problem's form allows another optimum: a mirror image, an alias or a hidden state."""
    return bool(_folded(experiments) or _lap_speed(experiments)) or _indirect(experiments)


def survey(cost: Cost, known: Sequence[Found], effort: float) -> list[Found]:
    """The optima that are `known`, and the ends of descents from the likeliest places for a rival."""
    experiments, best = cost.model.experiments, min(known, key=lambda own: own.cost)
    count, budget = len(experiments.sizes.unknowns.constants), Budget(POLICY.confirming * effort)
    minima = sorted(_line_minima(cost, best.values, budget), key=lambda own: own.cost)[: POLICY.finalists]
    budget = Budget(POLICY.confirming * effort)
    starts = [(own.values, budget) for own in minima]
    if _indirect(experiments):
        budget = Budget(POLICY.surveying * effort)
        far = scattered(experiments, [best.values], 2 * count, np.random.default_rng(0))
        starts += [(own, budget) for own in (*_swapped(experiments, best.values), *far)]
    steps = POLICY.few + POLICY.clearly * count
    found = [cost.descend(values, own, steps, POLICY.noticeable) for values, own in starts if own.left > 0]
    return _compared(cost, sorted([*known, *found], key=lambda own: own.cost), effort)


def _compared(cost: Cost, found: list[Found], effort: float) -> list[Found]:
    """The optima with the closest few refined on meshes of their own: a coarse one flatters the slowest."""
    experiments, contenders = cost.model.experiments, list[Found]()
    count = len(experiments.sizes.unknowns.constants)

    def listed(other: Found) -> bool:
        return any(
            np.allclose(own.values[:count], other.values[:count], POLICY.lopsided, 0) for own in contenders
        )

    most = 2 * found[0].cost + (POLICY.noticeable if experiments.plans[0].space else POLICY.clean**2)
    for other in found:
        if other.cost < most and len(contenders) < POLICY.clearly and not listed(other):
            contenders.append(other)
    if len(contenders) < 2:
        return found
    return [*(_settled(cost, own, effort) for own in contenders), *(own for own in found if not listed(own))]


def _settled(cost: Cost, found: Found, effort: float) -> Found:
    budget, experiments = Budget(POLICY.confirming * effort), cost.model.experiments
    with suppress(Unsolved):
        meshes = first_meshes(experiments, found.values, budget)
        coarse = cost.model.residual(found.values, budget)
        while True:
            cost = replace(cost, defect=meshes.rows(meshes.fine) - coarse)
            squares = cost.squares(found.values, meshes.rows(meshes.fine))
            # The mesh's error should weigh less than one reading.
            if np.sum((cost.weights * meshes.error) ** 2) < max(
                squares / experiments.count, POLICY.tolerance**2
            ):
                break
            meshes = meshes.refined(budget)
    further = cost.descend(
        found.values, Budget(POLICY.confirming * effort), POLICY.few, POLICY.slight / experiments.count
    )
    return further if np.isfinite(further.cost) else found


def _indirect(experiments: Experiments) -> bool:
    """Whether several constants act through a state that no sensor reads as it is."""
    seen = experiments.observations
    hidden = {State(name) for name in seen.runs[0].model.states} - {series.expr for series in seen.series}
    return bool(hidden) and len(experiments.sizes.unknowns.constants) > 1 and not experiments.costly


def _lap_speed(experiments: Experiments) -> float:
    """Where there are only a few snapshots: the speed that would cross the domain from one to the next."""
    plan, seen = experiments.plans[0], experiments.observations
    if not (plan.space and plan.time) or max(map(len, experiments.sensors.clocks)) > POLICY.few:
        return 0.0
    times = np.unique(
        np.concatenate([plan.period[:1], *(own.coordinates.get(plan.time, []) for own in seen.series)])
    )
    travels = plan.periodic or max(plan.time_orders.values()) > 1
    return float(np.ptp(plan.extent) / np.diff(times).min()) if travels and len(times) > 1 else 0.0


def _folded(experiments: Experiments) -> set[str]:
    """The constants that may have a mirror image: places, frequencies and phases."""

    def folds(node: Expr) -> bool:
        if isinstance(node, Power):
            even = isinstance(node.exponent, Number) and node.exponent.value % 2 == 0
            return even and bool(find(node.base, Coordinate))
        return isinstance(node, State) or (
            isinstance(node, Call) and node.name in ("sin", "cos", "abs", "cosh")
        )

    nodes = (
        node for expr in experiments.observations.expressions for node in find(expr, Expr) if folds(node)
    )
    return {parameter.name for node in nodes for parameter in find(node, Parameter)}


def _line_minima(cost: Cost, values: Array, budget: Budget) -> Iterator[Found]:
    """The other local minima of the cost along each constant."""
    experiments = cost.model.experiments
    plan, whole, folded = experiments.plans[0], experiments.whole, _folded(experiments)
    sensors = sorted({own.position.get(plan.space, 0.0) for own in experiments.observations.series})
    centres = np.array([np.mean(plan.extent), np.mean(sensors)])
    laps = _lap_speed(experiments) * np.array([1, -1, 2, -2, 1 / 2, -1 / 2])
    for name, index in experiments.sizes.unknowns.constants.items():
        here, along = values[index], np.arange(len(values)) == index
        places = (
            np.append(laps / whole.scale[index] + here, laps / whole.scale[index] - here)
            if laps.any()
            else laps[:0]
        )
        if name in folded:
            mirrored = 2 * centres / whole.scale[index] - here
            line = here * np.linspace(-POLICY.clearly, POLICY.clearly, 2 * POLICY.few + 1)
            places = np.concatenate([mirrored, places, line])
        places = places[(whole.low[index] < places) & (places < whole.high[index])]
        costs = {here: 0.0}
        for place in places[~np.isclose(places, here)].tolist():
            if budget.left > 0 and place not in costs:
                costs[place] = cost(np.where(along, place, values), budget)
        for place, height in costs.items():
            lower = [own for own in costs if costs[own] < height]
            if height < POLICY.most and lower and budget.left > 0:
                # A ridge must part it from the nearest lower place.
                between = place + (min(lower, key=lambda own: abs(own - place)) - place) / np.e
                if POLICY.level * cost(np.where(along, between, values), budget) > height:
                    yield Found(np.where(along, place, values), height)


def _swapped(experiments: Experiments, values: Array) -> Iterator[Array]:
    """The values with each pair of constants swapped, as rates in a chain can be. Like sizes come first."""
    whole = experiments.whole
    own, pairs = values * whole.scale, combinations(experiments.sizes.unknowns.constants.values(), 2)
    for a, b in sorted(pairs, key=lambda pair: abs(np.log(whole.scale[pair[0]] / whole.scale[pair[1]]))):
        other = own.copy()
        other[[a, b]] = own[[b, a]]
        if np.all((whole.low <= other / whole.scale) & (other / whole.scale <= whole.high)):
            yield other / whole.scale
