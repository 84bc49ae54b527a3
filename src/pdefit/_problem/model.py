"""One experiment's equations and conditions, with every name resolved."""

import math
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING

from .._errors import InputError, excerpt
from .._notation import (
    ONE,
    SIDE,
    ZERO,
    ByMaterial,
    Coordinate,
    Expr,
    Function,
    Number,
    Parameter,
    Parsed,
    Product,
    Scope,
    State,
    find,
    fix,
    free_coordinates,
    impulses,
    lacks,
    multiply,
    normal,
    parse,
    partial,
    rewrite,
)
from .checking import Edge
from .parts import Unknown

if TYPE_CHECKING:
    from .._region import Patch, Region
    from .._units import Analysis
    from .layout import Layout


@dataclass(frozen=True)
class Relation:
    """An equation or a condition: `expr` is zero at all values of the `free` coordinates."""

    text: str
    expr: Expr
    free: tuple[str, ...]
    positions: tuple[Mapping[str, Expr], ...] = ()
    patch: "Patch | None" = None  # the part of a region's boundary to which it is confined
    material: int = 0  # in which its points lie
    counted: bool = True  # False at a joint, and for all but the first of its copies in several materials
    factor: Expr = ONE  # by which it stays finite where a layer has no thickness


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
    layout: "Layout | None" = None  # of materials and moving edges
    units: "Analysis | None" = None  # with [units], by which columns are converted

    @property
    def lumped(self) -> dict[str, set[str]]:
        """The states of fewer coordinates, with those that each lacks."""
        return {name: own for name in self.states if (own := lacks(self.state(name)))}

    def state(self, name: str, *by: str) -> State:
        own = self.scope.names[name]
        assert isinstance(own, State)
        return replace(own, by=by)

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
        if len(parsed.positions) > 1 or any(SIDE in dict(state.at) for state in find(expr, State)):
            return Sensor(expr, {}, free)
        return Sensor(release(expr, known), {name: where.value for name, where in known.items()}, free)

    def question(
        self, text: str, domain: Mapping[str, tuple[float, float]], derived: Mapping[str, str]
    ) -> Expr:
        """Parse what is asked of a solution. Integrals run over the `domain` where the problem gives none."""
        scope, mapped = self.scope, self.layout and self.layout.mapped and self.layout.tiling.axis
        bounded = (
            name for name in domain if name != mapped and all(map(math.isfinite, self.positions(name)))
        )
        ranges = {**scope.ranges, **{name: domain[name] for name in bounded}}
        own = {
            name: text
            for name, text in derived.items()
            if name not in (*scope.properties, *scope.coordinates)
        }
        scope = replace(scope, ranges=ranges, definitions={**own, **scope.definitions}, searches=True)
        parsed = parse(text, scope)
        if needs_boundary(parsed, scope) or impulses(parsed.expr):
            raise InputError(
                f"In {excerpt(text)}: a boundary, its normal and delta() belong in conditions and equations. "
                "Give a position, and a derivative along a coordinate."
            )
        return _placed(parsed.expr, [name for name in self.coordinates if name != "t"])

    def positions(self, coordinate: str) -> list[float]:
        """The known places, infinite ones too, at which equations and conditions fix a coordinate."""
        places = (p.get(coordinate) for r in (*self.equations, *self.conditions) for p in r.positions)
        return [place.value for place in places if isinstance(place, Number)]


def _placed(expr: Expr, space: Sequence[str]) -> Expr:
    """The expression with each term taken where its states are: in `-k*T_x(x=0)`, `k` is at x = 0 too."""

    def rule(node: Expr) -> Expr | None:
        position = {}
        for name in space:
            places = {dict(own.at).get(name) for own in find(node, State) if name not in lacks(own)}
            if len(places) == 1 and (place := places.pop()):
                position[name] = place
        if not position or isinstance(node, State):
            return None
        fixed = fix(node, position)
        return fixed.rebuilt(tuple(_placed(child, space) for child in fixed.children))

    return rewrite(expr, rule)


def release(expr: Expr, position: Mapping[str, Expr]) -> Expr:
    """Drop a position from the states, for the caller to supply as a point."""

    def rule(node: Expr) -> Expr | None:
        if not isinstance(node, State | ByMaterial):
            return None
        kept = replace(node, at=tuple(item for item in node.at if position.get(item[0]) != item[1]))
        return kept.rebuilt(tuple(release(child, position) for child in kept.children))

    return rewrite(expr, rule)


def lone_unknown(expr: Expr) -> tuple[str, float] | None:
    """For a place that is an unknown constant: its name, and the size of its unit."""
    match expr:
        case Parameter(name):
            return name, 1.0
        case Product((Number(scale), Parameter(name))) if scale > 0:
            return name, scale
    return None


def plain_names(text: str) -> str:
    """The text with boundaries as plain names: u("hole") as u(hole), u(plate.left) as u(plate_left)."""
    return re.sub(r"(?<![\w.])([^\W\d]\w*)\.(?=\w)", r"\1_", re.sub("[\"']", "", text))


def needs_boundary(parsed: Parsed, scope: Scope) -> bool:
    return bool(parsed.boundaries) or any(normal(c) in find(parsed.expr, Coordinate) for c in scope.region)


def equation(text: str, scope: Scope) -> Relation:
    parsed = parse(text, scope, relation=True)
    if needs_boundary(parsed, scope):
        raise InputError(f"The equation {excerpt(text)} uses a boundary or its normal. Is it a condition?")
    states = find(parsed.expr, State)
    if any(map(lacks, states)):
        spread = any(not state.at for state in states) or len(parsed.positions) != 1
        expr = parsed.expr if spread else fix(parsed.expr, parsed.positions[0])
        free = free_coordinates(expr, scope.coordinates)
        varying = {name for state in find(expr, State) for name in free_coordinates(state, free)}
        if stray := [name for name in free if name not in varying]:
            raise InputError(
                f"In {excerpt(text)}: no state varies along {stray[0]}, but another term does. "
                f"Give that a position, as in k({stray[0]}=0)."
            )
        return Relation(text, expr, free, parsed.positions)
    if all(state.at for state in states):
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


def given_value(expr: Expr) -> tuple[State, Expr] | None:
    """For a condition that sets a state's value: that state term, and the value."""
    states = find(expr, State)
    if len(states) != 1 or states[0].by or not isinstance(slope := partial(expr, states[0]), Number):
        return None
    if slope == ZERO:  # as of step(u)
        return None
    rest = rewrite(expr, lambda node: ZERO if node == states[0] else None)
    return states[0], multiply(Number(-1 / slope.value), rest)


def constrains(relation: Relation) -> bool:
    """Whether it holds a state, function or unknown. One that pinned a function, now given, does not."""
    return any(find(relation.expr, kind) for kind in (State, Function, Parameter))
