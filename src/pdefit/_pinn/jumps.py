"""Edges whose condition sets in suddenly at the start, as when one end of a rod is plunged into ice."""

from dataclasses import replace
from functools import reduce

import numpy as np

from .._notation import (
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
    multiply,
    partial,
    rewrite,
)
from .._problem import Model
from .places import scatter_on
from .windows import Frame

# Of the extent. They take a stepped rod's forward error from 1e-4 to 3e-6.
_SPACE_GAP, _TIME_GAP = 0.02, 1e-3


def given_value(expr: Expr) -> tuple[State, Expr] | None:
    """For a condition that sets a state's value: that state term, and the value."""
    states = find(expr, State)
    if len(states) != 1 or states[0].by or not isinstance(slope := partial(expr, states[0]), Number):
        return None
    rest = rewrite(expr, lambda node: ZERO if node == states[0] else None)
    return states[0], multiply(Number(-1 / slope.value), rest)


def resolving_jumps(model: Model, frame: Frame) -> Frame:
    """The frame with time, and space too where only one edge jumps, made logarithmic towards the jump.

    The solution there depends on x/sqrt(t), which is then a straight front that a network follows with ease.
    """
    *space, time = frame.axes
    if time.name != "t" or time.periodic or time.gap or not (jumps := _jumps(model, frame)):
        return frame
    for index, axis in enumerate(space):
        places = {place for name, place in jumps if name == axis.name}
        if len(places) == 1:
            extent = axis.high - axis.low if axis.gap is None else 2 * axis.gap
            space[index] = replace(axis, origin=places.pop(), gap=_SPACE_GAP * extent)
    return replace(
        frame, axes=(*space, replace(time, origin=time.low, gap=_TIME_GAP * (time.high - time.low)))
    )


def _jumps(model: Model, frame: Frame) -> set[tuple[str, float]]:
    """The faces whose condition the starting state breaks."""
    start = Number(frame.axes[-1].low)
    given = filter(None, (given_value(condition.expr) for condition in model.conditions))
    initial = {state.name: value for state, value in given if state.at == (("t", start),)}
    axes = {axis.name: axis for axis in frame.axes}
    middle: dict[Expr, float] = {Coordinate(name): float(axis.point(0.0)) for name, axis in axes.items()}

    def at_start(node: Expr) -> Expr | None:
        if isinstance(node, State) and node.name in initial and "t" not in node.by:
            return fix(reduce(differentiate, node.by, initial[node.name]), dict(node.at))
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
                if value(condition.expr) > 0.1 * size > 0:
                    jumps.add((name, place))
    return jumps
