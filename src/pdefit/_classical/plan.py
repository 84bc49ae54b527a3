"""Which coordinate is marched and which is meshed, and what each condition is for."""

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from .._errors import InputError, excerpt
from .._forward.inputs import interpolants, is_held
from .._forward.unknowns import NO_UNKNOWNS, Unknowns
from .._notation import (
    NOWHERE,
    THINNEST,
    Coordinate,
    Expr,
    Function,
    Integral,
    Number,
    Parameter,
    State,
    evaluate,
    find,
    fixed_at,
    free_coordinates,
    material_of,
    rewrite,
    subtract,
    where,
)
from .._problem import (
    Model,
    Relation,
    conditions_along,
    is_singular,
    orders,
    require_conditions,
    starts_needed,
)
from .._readings.records import Run
from .._records import Array

Curve = Callable[[Array, int], Array]  # points and the order of a derivative, to values


class Unsupported(InputError):
    """The classical solver cannot run this kind of problem."""

    def __init__(self, reason: str) -> None:
        super().__init__(
            f"{reason}. The classical solver runs ODEs and problems in one space dimension, with conditions "
            "at the start and along that dimension. Use solve, or the network, instead."
        )
        self.reason = reason


class Unsolved(FloatingPointError):
    """The numerical solution failed. The message says how, as a clause."""


class Request(NamedTuple):
    """An expression that is wanted at points: flat arrays of one length, by coordinate."""

    expr: Expr
    points: Mapping[str, Array]


@dataclass(frozen=True)
class Plan:
    states: tuple[str, ...]
    equations: tuple[Expr, ...]
    boundary: tuple[Expr, ...]  # conditions along `space`
    initial: tuple[Expr, ...]  # relations at the start of `time`, with that position dropped
    space: str  # empty for an initial-value ODE
    time: str  # empty for a steady or two-point problem
    extent: tuple[float, float]  # of `space`, short of any far field
    far: tuple[bool, bool]
    periodic: bool
    singular: tuple[tuple[Expr, int], ...]  # equations that stand in for a condition, each with its end
    period: tuple[float, float]  # the start and end of `time`, falling for a terminal condition
    space_orders: Mapping[str, int]
    time_orders: Mapping[str, int]
    curves: Mapping[str, Any]  # the measured inputs, and other known functions of one argument
    unknowns: Unknowns
    values: Array  # of the unknowns: [entry], or [entry, variant] to evaluate many at once
    lumped: tuple[str, ...] = ()  # the states that do not vary in space
    layers: tuple[float, ...] = (-math.inf, math.inf)  # the materials' ends
    widths: tuple[Expr, ...] = ()  # of the layers whose ends are not known
    born: frozenset[int] = frozenset()  # the layers that start with no thickness
    thinnest: float = 0.0
    # An ODE may be solved many times at once. Copy n lies at n + 1/2 along its nameless space.
    copies: int = 1
    each: Mapping[str, np.ndarray] = field(default_factory=dict)  # then each constant's entry, by copy

    @property
    def joints(self) -> tuple[float, ...]:
        return self.layers[1:-1]

    @property
    def has_fronts(self) -> bool:
        """Whether a joint moves. A solve that fails then has lost a layer, which no mesh restores."""
        return bool(self.joints) and any(free_coordinates(own, (self.time,)) for own in self.widths)

    def layer(self, state: State) -> Sequence[float]:
        """The range in which a state is taken."""
        n = material_of(state.at)
        return (-math.inf, math.inf) if n is None else self.layers[n : n + 2]

    @cached_property
    def timed(self) -> list[Function]:
        """The inputs and tables that the equations and the edges take at the present time."""
        found = {own: None for expr in (*self.equations, *self.boundary) for own in find(expr, Function)}
        return [own for own in found if own.name in self.curves and own.arguments == (Coordinate(self.time),)]

    @cached_property
    def held(self) -> list[Function]:
        """Those of them that are constant between two switches."""
        return [own for own in self.timed if is_held(self.curves[own.name])]

    def value(self, expr: Expr, known: dict[Expr, Any], other: Callable[[Any], Any] | None = None) -> Any:
        """Evaluate for the unknowns' values; `other` is asked for any other leaf that `known` lacks."""
        unknowns = self.unknowns

        def leaf(node: Expr) -> Any:
            if isinstance(node, Parameter) and node.name in self.each:
                entries = self.each[node.name][known[Coordinate("")].astype(int).ravel()]
                return (self.values[entries].T * unknowns.scale[entries]).T
            if isinstance(node, Parameter):
                return self.values[unknowns.constants[node.name]] * unknowns.magnitudes[node.name]
            if isinstance(node, Function):
                arguments = np.broadcast_arrays(*(evaluate(a, known, leaf) for a in node.arguments))
                if node.name in self.curves:
                    return self.curves[node.name](arguments[0], node.orders[0])
                design = unknowns.splines[node.name].design(node.orders, [a.ravel() for a in arguments])
                own = self.values[unknowns.coefficients[node.name]] * unknowns.magnitudes[node.name]
                return np.einsum("c...,c...->...", design.reshape(-1, *arguments[0].shape), own)
            if node in (THINNEST, NOWHERE):
                return self.thinnest
            if other is None:
                raise KeyError(node)
            return other(node)

        return evaluate(expr, known, leaf)


def make_plan(
    run: Run,
    requests: Sequence[Request],
    unknowns: Unknowns = NO_UNKNOWNS,
    curves: Mapping[str, Curve] | None = None,
    lengths: Mapping[str, float] | None = None,
) -> Plan:
    """A run's plan, or InputError to say why it has none. `lengths` serve where no range is finite."""
    model = replace(run.model, conditions=tuple(c for c in run.model.conditions if find(c.expr, State)))
    require_one_axis(model)
    extents = {name: _extent(run, model, name, requests, lengths or {}) for name in model.coordinates}
    require_conditions(model, extents)
    for relation in (*model.equations, *model.conditions):
        sites = (place for state in find(relation.expr, State) for _, place in state.at if place != NOWHERE)
        if any(find(place, kind) for place in sites for kind in (Parameter, State, Function, Coordinate)):
            raise Unsupported(f"{excerpt(relation.text)} holds at an unknown place")

    if len(model.coordinates) == 2:
        space, time = model.coordinates
    else:
        only = model.coordinates[0]
        space, time = ("", only) if _marches(model, only, extents[only]) else (only, "")
    boundary = conditions_along(model, space) if space else []
    starts = conditions_along(model, time) if time else []
    if any(own != {space} for own in model.lumped.values()) or (model.layout and not space):
        raise Unsupported("This problem has a state that lacks time, or materials along a marched coordinate")
    joints = [own for own in model.conditions if not own.counted and space not in own.free]
    for relation in model.conditions:
        if relation.counted and relation not in (*boundary, *starts):
            raise Unsupported(f"The condition {excerpt(relation.text)} holds at a single point")
    for relation in (*model.equations, *boundary, *joints):
        if time and _reaches_across(relation.expr, time):
            raise Unsupported(f"{excerpt(relation.text)} uses values at other times")

    time_orders = _highest(model, (*model.equations, *boundary, *joints), time)
    period = _period(model, starts, time, extents[time]) if time else (0.0, 0.0)
    initial = _initial(model, starts, time, time_orders) if time else ()
    if period is None or initial is None:
        raise Unsupported(
            "The conditions in time are not the values of the states, and their rates, at one end"
        )
    places, layout = model.positions(space), model.layout
    return Plan(
        states=model.states,
        equations=tuple(_whole(model, own) for own in model.equations if own.counted),
        boundary=tuple(relation.expr for relation in (*boundary, *joints)),
        initial=initial,
        space=space,
        time=time,
        extent=extents.get(space, (0.0, 1.0)),
        far=(-math.inf in places, math.inf in places),
        periodic=space in model.periodic,
        singular=_stand_ins(model, boundary, space, extents[space]) if space else (),
        period=period,
        space_orders={name: n for name, (n, _) in orders(model, space).items()},
        time_orders=time_orders,
        curves={**interpolants(run), **(curves or {})},
        unknowns=unknowns,
        values=unknowns.start(),
        lumped=tuple(model.lumped),
        born=layout.born if layout else frozenset(),
        layers=layout.reference if layout else (-math.inf, math.inf),
        widths=tuple(layout.unknown_widths.values()) if layout else (),
    )


def _whole(model: Model, relation: Relation) -> Expr:
    """A relation and its copies in the other materials, as one expression over the whole mesh."""
    expr, layout = relation.expr, model.layout
    for other in (*model.equations, *model.conditions):
        if layout and other.text == relation.text and other.material > relation.material:
            start = Number(layout.reference[other.material])
            expr = where(subtract(Coordinate(layout.tiling.axis), start), other.expr, expr)
    return expr


def require_one_axis(model: Model) -> None:
    if model.region:
        raise Unsupported("This problem has a [region]")
    axes = [name for name in model.coordinates if name != "t"]
    if len(axes) > 1:
        raise Unsupported(f"This problem has {len(axes)} space coordinates ({', '.join(axes)})")


def _extent(
    run: Run, model: Model, coordinate: str, requests: Sequence[Request], lengths: Mapping[str, float]
) -> tuple[float, float]:
    """The finite range that holds the domain, the conditions and the wanted points."""
    places = [*run.domain[coordinate], *model.positions(coordinate)]
    # A sensor's true position is not one on the range of a moving layer.
    mapped = model.layout and model.layout.mapped and coordinate != "t"
    for expr, points in () if mapped else requests:
        places += [place.value for place in fixed_at(expr, coordinate) if isinstance(place, Number)]
        if coordinate in points:
            places += [points[coordinate].min(), points[coordinate].max()]
    finite = [float(place) for place in places if math.isfinite(place)]
    if len(set(finite)) == 1:
        # With all that is read and stated at one edge, only the far field is left, and any start will do.
        length = lengths.get(coordinate) or abs(finite[0]) or 1.0
        finite += [finite[0] + math.copysign(length, place) for place in places if math.isinf(place)]
    if len(set(finite)) < 2:
        raise Unsupported(f"'{coordinate}' has no range. Add {coordinate} = [low, high] to [domain]")
    return min(finite), max(finite)


def _reaches_across(expr: Expr, coordinate: str) -> bool:
    return bool(fixed_at(expr, coordinate)) or any(
        integral.coordinate == coordinate for integral in find(expr, Integral)
    )


def _highest(model: Model, relations: Sequence[Relation], coordinate: str) -> dict[str, int]:
    states = [state for relation in relations for state in find(relation.expr, State)]
    return {
        name: max((state.by.count(coordinate) for state in states if state.name == name), default=0)
        for name in model.states
    }


def _marches(model: Model, coordinate: str, extent: tuple[float, float]) -> bool:
    """Whether an ODE is an initial-value problem that starts at a regular point."""
    starts = conditions_along(model, coordinate)
    period = _period(model, starts, coordinate, extent)
    return (
        period is not None
        and not any(is_singular(equation, coordinate, period[0]) for equation in model.equations)
        and not any(_reaches_across(equation.expr, coordinate) for equation in model.equations)
        and _initial(model, starts, coordinate, _highest(model, model.equations, coordinate)) is not None
    )


def _period(
    model: Model, starts: Sequence[Relation], time: str, extent: tuple[float, float]
) -> tuple[float, float] | None:
    places = {dict(state.at).get(time) for relation in starts for state in find(relation.expr, State)}
    if time in model.periodic:
        return None
    if places <= {Number(extent[0])}:
        return extent
    return (extent[1], extent[0]) if places == {Number(extent[1])} else None


def _initial(
    model: Model, starts: Sequence[Relation], time: str, time_orders: Mapping[str, int]
) -> tuple[Expr, ...] | None:
    """Relations that fix, point by point, every state and rate that the time steps start from."""

    def released(node: Expr) -> Expr | None:
        if isinstance(node, State):
            return replace(node, at=tuple(item for item in node.at if item[0] != time))
        return None

    usable = {model.state(name, *(time,) * k) for name, n in time_orders.items() for k in range(max(n, 1))}
    paired = orders(model, time)
    empty = {name for name, n in starts_needed(model, time).items() if n < paired[name][0]}
    needed = {own for own in usable if time_orders[own.name] and own.name not in empty}
    given = [rewrite(_whole(model, relation), released) for relation in starts]
    equations = (_whole(model, own) for own in model.equations if own.counted)
    algebraic = [expr for expr in equations if not any(s.by or s.at for s in find(expr, State))]
    for relations in (given, given + algebraic):
        held = {state for relation in relations for state in find(relation, State)}
        pointwise = not any(find(relation, Integral) for relation in relations)
        if pointwise and needed <= held <= usable and len(held) == len(relations):
            return tuple(relations)
    return None


def _stand_ins(
    model: Model, boundary: Sequence[Relation], space: str, extent: tuple[float, float]
) -> tuple[tuple[Expr, int], ...]:
    """The equations that serve as regularity conditions at a singular end, such as an axis, each with it."""
    paired = orders(model, space)
    needed = 0 if space in model.periodic else sum(n for n, _ in paired.values())
    taken = {(s.name, dict(s.at).get(space)) for c in boundary for s in find(c.expr, State)}
    candidates = [
        (equation.expr, side)
        for name, (n, equation) in paired.items()
        for side, place in enumerate(extent)
        if n and is_singular(equation, space, place) and (name, Number(place)) not in taken
    ]
    if not 0 <= needed - len(boundary) <= len(candidates):
        listed = ", ".join(excerpt(relation.text) for relation in boundary)
        raise Unsupported(
            f"The equations take {needed} condition(s) along {space}, but there are {len(boundary)}: {listed}"
        )
    return tuple(candidates[: needed - len(boundary)])
