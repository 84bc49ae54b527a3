"""One experiment's equations and conditions, with every name resolved."""

import math
from collections.abc import Mapping
from dataclasses import dataclass

from .._errors import InputError, excerpt
from .._notation import (
    Expr,
    Function,
    Number,
    Parameter,
    Scope,
    State,
    find,
    fix,
    free_coordinates,
    parse,
    rewrite,
)
from .checking import Edge
from .parts import Unknown


@dataclass(frozen=True)
class Relation:
    """An equation or a condition: `expr` is zero at all values of the `free` coordinates."""

    text: str
    expr: Expr
    free: tuple[str, ...]
    positions: tuple[Mapping[str, Expr], ...] = ()


@dataclass(frozen=True)
class Sensor:
    """What a column reads. Known positions stand in `position`, so that like sensors share one `expr`."""

    expr: Expr
    position: Mapping[str, float]
    free: tuple[str, ...]  # the coordinates that each reading must still supply


@dataclass(frozen=True)
class Model:
    experiment: str  # empty for the one experiment of a simple problem
    coordinates: tuple[str, ...]  # space first, then t
    states: tuple[str, ...]
    equations: tuple[Relation, ...]
    conditions: tuple[Relation, ...]
    periodic: tuple[str, ...]
    domain: Mapping[str, tuple[Edge, Edge]]  # only as far as the user gave it
    unknowns: Mapping[str, Unknown]  # constants and functions, by reported name: `kappa`, `h[run1]`
    inputs: tuple[str, ...]  # measured inputs; each is a Function of t, or of the only coordinate
    scope: Scope

    def sensor(self, text: str, at: Mapping[str, Expr] | None = None) -> Sensor:
        """Parse what a column reads; `at` fixes the coordinates that the text leaves free."""
        parsed = parse(text, self.scope)
        position = {**(at or {}), **(parsed.positions[0] if len(parsed.positions) == 1 else {})}
        expr = fix(parsed.expr, position)
        if not find(expr, State) and not any(f.name in self.unknowns for f in find(expr, Function)):
            raise InputError(
                f"A column reads {excerpt(text)}, which holds no state ({', '.join(self.states)})."
            )
        if any(
            isinstance(v, Number) and math.isinf(v.value)
            for p in (position, *parsed.positions)
            for v in p.values()
        ):
            raise InputError(
                f"A column reads {excerpt(text)}, but no sensor is at infinity. Give its position."
            )
        free = free_coordinates(expr, self.coordinates)
        known = {name: where for name, where in position.items() if isinstance(where, Number)}
        if len(parsed.positions) > 1:
            return Sensor(expr, {}, free)
        return Sensor(release(expr, known), {name: where.value for name, where in known.items()}, free)

    def positions(self, coordinate: str) -> list[float]:
        """The known places, infinite ones too, at which equations and conditions fix a coordinate."""
        places = (p.get(coordinate) for r in (*self.equations, *self.conditions) for p in r.positions)
        return [place.value for place in places if isinstance(place, Number)]


def release(expr: Expr, position: Mapping[str, Expr]) -> Expr:
    """Drop a position from the states, for the caller to supply as a point."""

    def rule(node: Expr) -> Expr | None:
        if isinstance(node, State):
            return State(
                node.name, node.by, tuple(item for item in node.at if position.get(item[0]) != item[1])
            )
        return None

    return rewrite(expr, rule)


def equation(text: str, scope: Scope) -> Relation:
    parsed = parse(text, scope, relation=True)
    if not any(not state.at for state in find(parsed.expr, State)):
        raise InputError(f"The equation {excerpt(text)} holds no state over the domain. Is it a condition?")
    return Relation(text, parsed.expr, scope.coordinates, parsed.positions)


def condition(text: str, scope: Scope) -> Relation:
    parsed = parse(text, scope, relation=True)
    expr = fix(parsed.expr, parsed.positions[0]) if len(parsed.positions) == 1 else parsed.expr
    free = free_coordinates(expr, scope.coordinates)
    if free == scope.coordinates and find(expr, State):
        remedy = (
            "Give every term its own position" if parsed.positions else "Give it a position, as in u(x=0) = 1"
        )
        raise InputError(f"The condition {excerpt(text)} does not say where it holds. {remedy}.")
    return Relation(text, expr, free, parsed.positions)


def constrains(relation: Relation) -> bool:
    """False for a condition that only pinned a function which has since been given."""
    return any(find(relation.expr, kind) for kind in (State, Function, Parameter))
