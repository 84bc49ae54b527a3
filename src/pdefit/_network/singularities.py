"""The places near which a solution varies over decades, read from the problem, and axes that resolve them."""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, replace
from functools import reduce

import numpy as np

from .._notation import (
    THINNEST,
    ZERO,
    Coordinate,
    Expr,
    Function,
    Integral,
    Number,
    Parameter,
    State,
    differentiate,
    evaluate,
    find,
    fix,
    material_of,
    partial,
    rewrite,
)
from .._policy import POLICY
from .._problem import Model, Relation, given_value, is_singular
from .._readings import Run
from .._records import ROUNDING
from .axes import Axis
from .places import scatter_on
from .windows import Frame


@dataclass(frozen=True)
class Singularity:
    coordinate: str
    place: float
    gap: float  # the distance from it within which nothing finer need be resolved


def stretched(axes: Iterable[Axis], singularities: Iterable[Singularity]) -> tuple[Axis, ...]:
    """Each axis made logarithmic towards its finest singularity."""
    by_name = {axis.name: axis for axis in axes}
    for found in singularities:
        axis = by_name[found.coordinate]
        if not axis.periodic and found.gap < (axis.gap or np.inf):
            by_name[axis.name] = replace(axis, origin=found.place, gap=found.gap)
    return tuple(by_name.values())


def far_ends(run: Run, name: str) -> tuple[bool, bool]:
    """Whether the coordinate has a condition at minus infinity, and at plus infinity."""
    places = run.model.positions(name)
    return -np.inf in places, np.inf in places


def plain_axes(run: Run, lengths: Mapping[str, float]) -> tuple[Axis, ...]:
    """The axes as far as no state's size is needed. `lengths` serve where only one place is finite."""
    axes = [_finite_axis(run, name, lengths.get(name, 1.0)) for name in run.model.coordinates]
    return stretched(axes, (found for axis in axes for found in _along(run, axis)))


def _finite_axis(run: Run, name: str, length: float) -> Axis:
    """An edge at infinity is put far beyond all finite places, which it then sees as a point."""
    (low, high), (below, above) = run.domain[name], far_ends(run, name)
    if not (below or above):
        return Axis(name, low, high, periodic=name in run.model.periodic)
    finite = [end for end in (low, high) if np.isfinite(end)] or [0.0]
    extent = (max(finite) - min(finite)) or length
    low = min(finite) - POLICY.far_reach * extent if below else low
    high = max(finite) + POLICY.far_reach * extent if above else high
    origin = float(np.mean(finite)) if below and above else high if below else low
    return Axis(name, low, high, origin=origin, gap=extent / 2)


def _along(run: Run, axis: Axis) -> Iterator[Singularity]:
    """A pole of the equations just outside the domain, as in a well, and the end to which readings crowd."""
    extent = axis.high - axis.low
    near_zero = 0 < axis.low < extent / POLICY.far_reach
    if near_zero and any(is_singular(equation, axis.name, 0.0) for equation in run.model.equations):
        yield Singularity(axis.name, 0.0, axis.low)
    elif not axis.gap:
        places = np.unique(np.concatenate([[], *(s.coordinates.get(axis.name, []) for s in run.series)]))
        distances = places[places > axis.low] - axis.low
        if len(distances) > POLICY.few / 2 and np.median(distances) < POLICY.crowding * extent:
            yield Singularity(axis.name, axis.low, max(distances[0] / 2, ROUNDING * extent))


def sudden_starts(model: Model, frame: Frame) -> Iterator[Singularity]:
    """The start, and an edge whose condition sets in suddenly then, as when a rod's end is plunged into ice.

    The solution there depends on x/sqrt(t), which on logarithmic axes is a straight front. Where space spans
    decades, its finest part answers any start long before the first reading.
    """
    *space, time = frame.axes
    if time.name != "t" or time.low not in model.positions("t"):
        return
    finest = min(
        (float(a.unit(a.point(0.0), 1) / a.unit(np.clip(a.origin, a.low, a.high), 1)) for a in space),
        default=1.0,
    )
    if finest < POLICY.slight:
        yield Singularity("t", time.low, POLICY.start_gap * finest**2 / float(time.unit(time.point(0.0), 1)))
    elif not time.gap and ((jumps := _jumps(model, frame)) or (model.layout and model.layout.born)):
        yield Singularity("t", time.low, POLICY.start_gap * (time.high - time.low))
        for axis in space:
            if len(places := {place for name, place in jumps if name == axis.name}) == 1:
                extent = 2 * axis.gap if axis.gap else axis.high - axis.low
                yield Singularity(axis.name, places.pop(), POLICY.edge_gap * extent)


def starts_nothing(model: Model, condition: Relation) -> bool:
    """Whether it starts a layer of no thickness, which its edges rule from the first moment."""
    born = model.layout.born if model.layout else ()
    return condition.material in born and "t" not in condition.free and bool(condition.free)


def _jumps(model: Model, frame: Frame) -> set[tuple[str, float]]:
    """The faces whose condition the starting state breaks."""
    start = Number(frame.axes[-1].low)
    given = [
        (own.material, given_value(own.expr)) for own in model.conditions if not starts_nothing(model, own)
    ]
    initial = {(own[0].name, n): own[1] for n, own in given if own and own[0].at == (("t", start),)}
    axes = {axis.name: axis for axis in frame.axes}
    middle: dict[Expr, float] = {Coordinate(name): float(axis.point(0.0)) for name, axis in axes.items()}
    middle[THINNEST] = 0.0

    def at_start(node: Expr) -> Expr | None:
        if isinstance(node, State) and "t" not in node.by:
            own = initial.get((node.name, condition.material if (n := material_of(node.at)) is None else n))
            return own and fix(reduce(differentiate, node.by, own), dict(node.at))
        return None

    def value(expr: Expr) -> float:
        expr = fix(rewrite(expr, at_start), {"t": start})
        unknown = find(expr, Expr)
        if any(isinstance(node, State | Parameter | Function | Integral) for node in unknown):
            return np.nan
        return abs(float(evaluate(expr, dict(middle))))

    jumps = set()
    for condition in model.conditions:
        places = [list(position.items()) for position in condition.positions]
        if condition.patch and not any(places):
            # A region's boundary is judged at one of its points, and stretches no axis of space.
            point = scatter_on(condition.patch, (), 1, np.random.default_rng(0))
            middle |= {Coordinate(name): float(column[0]) for name, column in point.items()}
            places = [[("", ZERO)]]
        match places:
            case [[(name, Number(place))]] if name != "t" and np.isfinite(place):
                slope = (
                    2 / condition.patch.region.size if condition.patch else float(axes[name].unit(place, 1))
                )
                size = sum(
                    value(partial(condition.expr, state))
                    * frame.spread[frame.states.index(state.name)]
                    * slope ** len(state.by)
                    for state in find(condition.expr, State)
                )
                if value(condition.expr) > POLICY.slight * size > 0:
                    jumps.add((name, place))
    return jumps
