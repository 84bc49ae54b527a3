"""What is conserved across a joint, read from the form in which an equation is written."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np

from .._errors import InputError, excerpt
from .._notation import (
    ONE,
    ZERO,
    ByMaterial,
    Coordinate,
    Expr,
    Number,
    Product,
    Scope,
    State,
    add,
    divergences,
    evaluate,
    find,
    multiply,
    partial,
    power,
)


class Flux(NamedTuple):
    """By axis, what the outermost derivatives hold: `k*T_x`, with the sign of the state's own slope."""

    components: Mapping[str, Expr]
    diffuses: bool  # whether the state is continuous too


def flux_of(text: str, state: str, scope: Scope, axes: Sequence[str]) -> Flux | None:
    """A state's flux in an equation, or None if that has no derivative of it along those axes."""
    expr, held = divergences(text, scope)
    parts = [
        (partial(expr, stand_in), own) for stand_in, own in held.items() if find(add(*own.values()), State)
    ]
    bare = [own for own in find(expr, State) if own.name == state and not own.at and set(own.by) & set(axes)]
    inner = [own for _, body in parts for own in find(add(*body.values()), State) if own.name == state]
    if any(len(own.by) > 2 or len(set(own.by)) > 1 for own in bare) or any(len(own.by) > 1 for own in inner):
        raise InputError(
            f"In {excerpt(text)}: a joint takes second derivatives in space, with none of them mixed or "
            "higher. Write them with diff or div, and name a lower derivative as a second state."
        )
    parts += [(partial(expr, own), {own.by[0]: State(state, own.by[:1])}) for own in bare if len(own.by) == 2]
    for factor, axis in ((f, a) for f, body in parts for a, own in body.items() if own == State(state, (a,))):
        if find(factor, ByMaterial):
            raise InputError(
                f"In {excerpt(text)}: the factor of {state}_{axis}{axis} jumps between materials, which "
                "hides the flux that they share. Put the conductivity inside, as in "
                f"C*{state}_t = diff(k*{state}_{axis}, {axis}) or div(k*grad({state}))."
            )
    parts = [part for part in parts if set(part[1]) & set(axes) and part[0] != ZERO]
    leading = [part for part in parts if _slopes(part[1], state)]
    if not parts:
        return Flux(dict.fromkeys(axes, State(state)), False) if bare else None
    factor, body = (leading or parts)[0]
    # In diff(r*k*T_r, r)/r, the flux through a unit of area is k*T_r.
    factors = factor.operands if isinstance(factor, Product) else (factor,)
    geometric = multiply(*(own for own in factors if _is_geometric(own)))
    with np.errstate(all="ignore"):
        slope = evaluate(add(*_slopes(body, state)), {}, _typical)
    scale = multiply(geometric, Number(-1.0 if slope < 0 else 1.0))
    ratios = [ONE if own == factor else multiply(own, power(factor, Number(-1.0))) for own, _ in parts]
    components = {
        axis: add(
            *(
                multiply(scale, ratio, own.get(axis, ZERO))
                for ratio, (_, own) in zip(ratios, parts, strict=True)
            )
        )
        for axis in axes
    }
    return Flux(components, bool(leading))


def _slopes(body: Mapping[str, Expr], state: str) -> list[Expr]:
    slopes = (partial(expr, State(state, (axis,))) for axis, expr in body.items())
    return [slope for slope in slopes if slope != ZERO]


def _is_geometric(factor: Expr) -> bool:
    leaves = [own for own in find(factor, Expr) if not own.children and not isinstance(own, Number)]
    placed = all(isinstance(own, Coordinate) and own.name != "t" for own in leaves)
    return bool(leaves) and placed and not find(factor, ByMaterial)


def _typical(node: Expr) -> float:
    return evaluate(node.options[0], {}, _typical) if isinstance(node, ByMaterial) else 1.0
