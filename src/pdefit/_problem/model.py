"""One experiment's equations and conditions, with every name resolved."""

import math
import re
from collections.abc import Mapping
from dataclasses import dataclass
from typing import TYPE_CHECKING

from .._errors import InputError, excerpt
from .._notation import (
    Coordinate,
    Expr,
    Function,
    Number,
    Parameter,
    Parsed,
    Scope,
    State,
    find,
    fix,
    free_coordinates,
    impulses,
    normal,
    parse,
    rewrite,
)
from .checking import Edge
from .parts import Unknown

if TYPE_CHECKING:
    from .._region import Patch, Region


@dataclass(frozen=True)
class Relation:
    """An equation or a condition: `expr` is zero at all values of the `free` coordinates."""

    text: str
    expr: Expr
    free: tuple[str, ...]
    positions: tuple[Mapping[str, Expr], ...] = ()
    patch: "Patch | None" = None  # the part of a region's boundary to which it is confined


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
    region: "Region | None" = None  # `domain` then holds the box around it

    def sensor(self, text: str, at: Mapping[str, Expr] | None = None) -> Sensor:
        """Parse what a column reads; `at` fixes the coordinates that the text leaves free."""
        parsed = parse(text, self.scope)
        if needs_boundary(parsed, self.scope):
            raise InputError(
                f"A column reads {excerpt(text)}, but only conditions know boundaries and their normals. "
                "Give the sensor's position, and a derivative along a coordinate."
            )
        if impulses(parsed.expr):
            raise InputError(
                f"A column reads {excerpt(text)}, but delta() belongs in equations and conditions."
            )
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


def plain_names(text: str) -> str:
    """People also write a boundary's name as u("hole") and u(plate.left)."""
    return re.sub(r"(?<![\w.])([^\W\d]\w*)\.(?=\w)", r"\1_", re.sub("[\"']", "", text))


def needs_boundary(parsed: Parsed, scope: Scope) -> bool:
    return bool(parsed.boundaries) or any(normal(c) in find(parsed.expr, Coordinate) for c in scope.region)


def equation(text: str, scope: Scope) -> Relation:
    parsed = parse(text, scope, relation=True)
    if needs_boundary(parsed, scope):
        raise InputError(f"The equation {excerpt(text)} uses a boundary or its normal. Is it a condition?")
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
