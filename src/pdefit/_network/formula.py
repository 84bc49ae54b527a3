"""An expression made ready for the network: integrals as sums, with its partial derivatives worked out."""

from dataclasses import dataclass
from functools import lru_cache

import numpy as np

from .._notation import (
    Coordinate,
    Expr,
    Function,
    Integral,
    Number,
    Parameter,
    State,
    add,
    find,
    fix,
    multiply,
    partial,
    rewrite,
)
from .._policy import POLICY

Site = tuple[tuple[str, Expr], ...]  # the coordinates that a state term fixes

# Numbers that differ from row to row travel as coordinates, under names that no user can write.
READING = Coordinate("#reading")
OFFSET = Coordinate("#offset")
# In a row that joins two patches, a state fixed at this and a coordinate's name is taken from the upper one.
NEXT = "#next "


@dataclass(frozen=True)
class Formula:
    expr: Expr
    sites: dict[Site, list[State]]  # every state term that is needed; those that others place come last
    by_state: dict[State, Expr]
    by_unknown: dict[Expr, Expr]  # by each Parameter, Function term and OFFSET
    linear: bool  # in the states, with known factors


def without_integrals(expr: Expr, nodes: int = POLICY.quadrature_nodes) -> Expr:
    def rule(node: Expr) -> Expr | None:
        if not isinstance(node, Integral):
            return None
        count = nodes // 2 if node.moving or find(node.body, Integral) else nodes
        origin = Coordinate(node.coordinate) if node.moving else Number(0.0)
        body = without_integrals(node.body, count)
        half = (node.high - node.low) / 2
        return add(
            *(
                multiply(
                    Number(float(half * w)),
                    fix(body, {node.coordinate: add(origin, Number(float(node.low + half * (x + 1))))}),
                )
                for x, w in zip(*np.polynomial.legendre.leggauss(count), strict=True)
            )
        )

    return rewrite(expr, rule)


def follows_states(site: Site) -> bool:
    """As does the place of a sensor in a moving layer."""
    return any(find(place, State) for _, place in site)


def moves(site: Site) -> bool:
    """Whether training changes its place."""
    return follows_states(site) or any(find(place, Parameter) for _, place in site)


@lru_cache(maxsize=4096)
def formula(expr: Expr) -> Formula:
    expr = without_integrals(expr)
    by_state = {state: partial(expr, state) for state in find(expr, State)}
    unknowns: list[Expr] = [*find(expr, Parameter), *find(expr, Function)]
    unknowns += [OFFSET] if OFFSET in find(expr, Coordinate) else []
    by_unknown = {unknown: partial(expr, unknown) for unknown in unknowns}
    sites: dict[Site, list[State]] = {}
    needed = dict.fromkeys(
        s for e in (expr, *by_unknown.values(), *by_state.values()) for s in find(e, State)
    )
    for state in sorted(needed, key=lambda own: follows_states(own.at)):
        sites.setdefault(state.at, []).append(state)
    linear = not any(find(e, kind) for e in by_state.values() for kind in (State, Parameter, Function))
    linear &= not any(map(moves, sites))
    return Formula(expr, sites, by_state, by_unknown, linear)
