"""Equations divided by the size of their own coefficients, where unknowns could otherwise shrink them away.

`rho*u_t = k*u_xx` is met ever better as rho and k fall together. So, on a logarithmic axis, is an equation
whose one unknown coefficient rules a whole region.
"""

from collections.abc import Mapping
from functools import lru_cache

import numpy as np

from .._notation import (
    Coordinate,
    Expr,
    Function,
    Number,
    Parameter,
    State,
    add,
    find,
    multiply,
    power,
    rewrite,
    terms,
)
from .._records import Array
from .axes import Axis
from .context import ExperimentContext
from .formula import formula


def gauged(
    expr: Expr, context: ExperimentContext, axes: tuple[Axis, ...], points: Mapping[str, Array]
) -> tuple[Expr, dict[str, Array]]:
    """The equation as it should be fitted, and the columns that it then needs beside the points."""
    if not (all(find(term, Parameter) for term in terms(expr)) or any(axis.gap for axis in axes)):
        return expr, {}
    points = {axis.name: np.full(len(next(iter(points.values()), [0])), axis.low) for axis in axes} | dict(
        points
    )
    frame, count = context.frame, len(points[axes[0].name])
    divided, states, functions = _divided(expr, tuple(context.unknowns.splines))
    columns = {f"#{name}": np.full(count, context.unknowns.magnitudes[name]) for name in functions}
    for n, state in enumerate(states):
        index = frame.states.index(state.name)
        slopes = [
            axis.unit(points[axis.name], 1) ** order
            for axis, order in zip(axes, frame.order(state.by), strict=True)
        ]
        columns[f"#change {n}"] = change = frame.spread[index] * np.prod(slopes, axis=0)
        columns[f"#size {n}"] = change if state.by else np.hypot(change, frame.centre[index])
    return divided, columns


@lru_cache(maxsize=256)
def _divided(expr: Expr, functions: tuple[str, ...]) -> tuple[Expr, tuple[State, ...], tuple[str, ...]]:
    slopes = formula(expr).by_state
    if not any(find(slope, Parameter) for slope in slopes.values()):
        return expr, (), ()
    states = tuple(slopes)

    def typical(node: Expr) -> Expr | None:
        if isinstance(node, Function) and node.name in functions:
            return Number(0.0) if any(node.orders) else Coordinate(f"#{node.name}")
        return Coordinate(f"#size {states.index(node)}") if isinstance(node, State) else None

    parts = (
        multiply(rewrite(slopes[state], typical), Coordinate(f"#change {n}"))
        for n, state in enumerate(states)
    )
    inverse = power(add(*(power(part, Number(2.0)) for part in parts)), Number(-0.5))
    return add(*(multiply(term, inverse) for term in terms(expr))), states, functions
