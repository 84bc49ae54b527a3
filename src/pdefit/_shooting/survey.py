"""A look for other optima about a good one, wherever the form of the problem allows any."""

from collections.abc import Iterator
from contextlib import suppress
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
from .starts import scattered

_REACH = 5  # times an estimate: the nearest aliases lie within it


def worth_surveying(experiments: Experiments) -> bool:
    """Where every state is read often, the readings give each term of the equations, and one answer."""
    return bool(_scanned(experiments)) or _indirect(experiments)


def survey(cost: Cost, best: Found, effort: float) -> list[Found]:
    """The ends of descents from the likeliest places for a rival."""
    experiments, found = cost.model.experiments, []
    count = len(experiments.sizes.unknowns.constants)
    budget = Budget(POLICY.confirming * effort)
    troughs = [own for index in _scanned(experiments) for own in _troughs(cost, best.values, index, budget)]
    starts = [(own.values, budget) for own in sorted(troughs, key=lambda own: own.cost)[: POLICY.finalists]]
    budget.left = max(budget.left, POLICY.confirming * effort / 2)
    if _indirect(experiments):
        budget = Budget(POLICY.surveying * effort)
        far = scattered(experiments, [best.values], 2 * count, np.random.default_rng(0))
        starts += [(own, budget) for own in (*_swapped(experiments, best.values), *far)]
    for values, own in starts:
        if own.left > 0:
            found.append(cost.descend(values, own, POLICY.few + POLICY.clearly * count, POLICY.noticeable))
    return [
        settled(cost, own, effort)
        if own.cost < 2 * best.cost + POLICY.clean**2 and not _near(own, best, count)
        else own
        for own in found
    ]


def settled(cost: Cost, found: Found, effort: float) -> Found:
    """So close to its optimum that its cost can be compared with another's."""
    gain = POLICY.slight / cost.model.experiments.count
    further = cost.descend(found.values, Budget(POLICY.confirming * effort), POLICY.few, gain)
    return min(found, further, key=lambda own: own.cost)


def _near(one: Found, other: Found, count: int) -> bool:
    return np.allclose(one.values[:count], other.values[:count], POLICY.lopsided, 0)


def _indirect(experiments: Experiments) -> bool:
    """Whether several constants act through a state that no sensor reads as it is."""
    seen = experiments.observations
    hidden = {State(name) for name in seen.runs[0].model.states} - {series.expr for series in seen.series}
    return bool(hidden) and len(experiments.sizes.unknowns.constants) > 1 and not experiments.dear


def _scanned(experiments: Experiments) -> list[int]:
    """The constants that may have a mirror image or an alias: places and phases, or all if read seldom."""
    seen, constants = experiments.observations, experiments.sizes.unknowns.constants
    jumpy = any(
        stream.ordered
        and len(stream.rows) >= POLICY.few
        and stream.roughness(stream.values)
        > stream.values.std() / 2
        > experiments.sensors.signal[stream.rows[0]] / POLICY.clearly
        for stream in experiments.sensors.streams
    )
    plan = experiments.plans[0]
    snapshots = plan.space and plan.time and max(map(len, experiments.sensors.clocks)) < POLICY.neighbours
    if (jumpy or snapshots) and len(constants) <= POLICY.plain_constants:
        return list(constants.values())
    folded = [node for expr in seen.expressions for node in find(expr, Expr) if _folds(node)]
    names = {parameter.name for node in folded for parameter in find(node, Parameter)}
    return [index for name, index in constants.items() if name in names]


def _folds(node: Expr) -> bool:
    if isinstance(node, Power):
        even = isinstance(node.exponent, Number) and node.exponent.value % 2 == 0
        return even and bool(find(node.base, Coordinate))
    return isinstance(node, State) or (isinstance(node, Call) and node.name in ("sin", "cos", "abs", "cosh"))


def _troughs(cost: Cost, values: Array, index: int, budget: Budget) -> Iterator[Found]:
    """The dips of the cost along one constant, other than the optimum's own."""
    experiments, here = cost.model.experiments, values[index]
    plan, whole = experiments.plans[0], experiments.whole
    centres = [
        np.mean(plan.extent),
        *{own.position.get(plan.space, 0.0) for own in experiments.observations.series},
    ]
    mirrored = 2 * np.array(centres[: POLICY.clearly]) / whole.scale[index] - here
    line = np.linspace(-_REACH * here, _REACH * here, 2 * _REACH * POLICY.named + 1)
    places = np.concatenate([mirrored, (mirrored + here) / 2, line])
    places = places[(whole.low[index] < places) & (places < whole.high[index]) & ~np.isclose(places, here)]
    costs = {here: 0.0}
    with suppress(Unsolved):
        for place in dict.fromkeys(places.tolist()):
            budget.spend(0.0)
            costs[place] = cost(np.where(np.arange(len(values)) == index, place, values), budget)
    places = np.array(sorted(costs))
    heights = np.array([costs[place] for place in places])
    sides = np.minimum(np.append(heights[1:], np.inf), np.append(np.inf, heights[:-1]))
    for n in np.flatnonzero((heights < POLICY.level * sides) & (heights < POLICY.most) & (places != here)):
        yield Found(np.where(np.arange(len(values)) == index, places[n], values), float(heights[n]))


def _swapped(experiments: Experiments, values: Array) -> Iterator[Array]:
    """Rates in a chain can change places. Those of most alike size come first."""
    whole = experiments.whole
    own, pairs = values * whole.scale, combinations(experiments.sizes.unknowns.constants.values(), 2)
    sizes = np.abs(whole.scale)
    for a, b in sorted(pairs, key=lambda pair: abs(np.log(sizes[pair[0]] / sizes[pair[1]]))):
        other = own.copy()
        other[[a, b]] = own[[b, a]]
        if np.all((whole.low <= other / whole.scale) & (other / whole.scale <= whole.high)):
            yield other / whole.scale
