"""A model as the solvers see it: each relation in each material, and the conditions that join them."""

import itertools
import math
from collections.abc import Collection, Iterator, Mapping
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from .._errors import InputError, excerpt
from .._notation import (
    MATERIAL,
    ONE,
    SIDE,
    ZERO,
    ByMaterial,
    Expr,
    Number,
    Parameter,
    State,
    add,
    evaluate,
    find,
    fix,
    free_coordinates,
    lacks,
    material_of,
    multiply,
    normal,
    parse,
    partial,
    power,
    rewrite,
    subtract,
)
from .._region import Patch
from .._region.parts import Side
from .completeness import highest_orders
from .fluxes import Flux, flux_of
from .layout import Layout, Position
from .materials import same_place
from .model import Model, Relation, given_value, lone_unknown
from .parts import Unknown


class _Joint(NamedTuple):
    first: int
    second: int
    normal: Mapping[str, Expr]  # from the first into the second
    position: Position  # of a flat joint
    patch: Patch | None = None  # of one in a region


def laid_out(model: Model, seen: Collection[float] = ()) -> Model:
    """The model on fixed coordinates, with each relation once per material and the interface conditions.

    `seen` are the true positions of the readings along the layers.
    """
    if not model.layout:
        return model
    layout = Layout.of(model.layout.tiling, seen)
    joints, fluxes = list(_joints(layout)), _fluxes(model, layout)
    conductivities = {
        name: tuple(_conductivity(layout, name, flux, n) for n in range(len(layout.parts)))
        for name, flux in fluxes.items()
        if flux.diffuses
    }
    layout = replace(layout, born=_born(model, layout), conductivities=conductivities)
    stated = [(own, _joint_of(own, layout)) for own in model.conditions]
    conditions = [copy for own, k in stated for copy in _copies(own, layout, counted=k is None)]
    for joint in joints:
        given = [own for own, k in stated if k == joint.second]
        conditions += [
            own for name in fluxes for own in _continuity(model, layout, joint, name, fluxes[name], given)
        ]
    touching = [{layout.parts[joint.first].name, layout.parts[joint.second].name} for joint in joints]
    for state, *pair in layout.tiling.contacts:
        if set(pair) not in touching or not (state in fluxes and fluxes[state].diffuses):
            raise InputError(
                f"A contact is between '{pair[0]}' and '{pair[1]}', but no flux of {state} passes "
                "between them. Name two materials that touch."
            )
    return replace(
        model,
        equations=tuple(copy for own in model.equations for copy in _copies(own, layout, counted=True)),
        conditions=tuple(conditions),
        unknowns={**model.unknowns, **_between_neighbours(model, layout)},
        layout=layout,
    )


def _copies(relation: Relation, layout: Layout, counted: bool) -> Iterator[Relation]:
    """A copy of the relation for each material in which it holds."""
    named, count = set(layout.parts[0].box), len(layout.parts)
    place = dict(relation.positions[0]) if len(relation.positions) == 1 else {}
    spread = bool(named & set(relation.free))
    try:
        _refuse_two_values(relation, layout)
        for home in range(count) if spread else layout.holders(place, None, None)[:1]:
            own, region = relation, layout.parts[home].region
            if own.patch and region:
                own = replace(own, patch=(side := Side(own.patch.region, own.patch.mask, region, False)))
                if not side.share:
                    continue
            elif spread and not layout.tiling.axis and not _reaches(layout, home, place):
                continue
            time = {name: at for name, at in place.items() if name == "t" and name not in own.free}
            expr = fix(layout.within(own.expr, home), time)
            positions = tuple(_on_range(layout, position) for position in own.positions)
            factor = fix(_factor(layout, expr, home), time)
            yield replace(own, expr=expr, positions=positions, material=home, counted=counted, factor=factor)
            counted = False
    except InputError as error:
        raise InputError(f"In {excerpt(relation.text)}: {error}") from None


def _reaches(layout: Layout, home: int, place: Position) -> bool:
    box = layout.parts[home].box
    return all(
        box[name][0] <= getattr(at, "value", box[name][0]) <= box[name][1]
        for name, at in place.items()
        if name in box
    )


def _refuse_two_values(relation: Relation, layout: Layout) -> None:
    """Refuse a material's value taken at a joint, unless it is part of a flux, which both sides share."""

    def unsided(node: State | ByMaterial) -> bool:
        at = dict(node.at)
        joints = layout.tiling.ends[1:-1]
        return SIDE not in at and any(
            same_place(at.get(layout.tiling.axis, ONE), end) for end in joints if layout.tiling.axis in at
        )

    slopes = any(own.by and unsided(own) for own in find(relation.expr, State))
    if not slopes and any(map(unsided, find(relation.expr, ByMaterial))):
        raise InputError("a name has a value on each side of that joint. Use a constant there, or jump().")


def _on_range(layout: Layout, position: Mapping[str, Expr]) -> Position:
    axis = layout.tiling.axis
    for end, at in zip(layout.tiling.ends, layout.reference, strict=True):
        if axis in position and same_place(position[axis], end):
            return {**position, axis: Number(at)}
    return dict(position)


def _factor(layout: Layout, expr: Expr, home: int) -> Expr:
    """The factor that keeps a relation finite as a moving layer's thickness goes to zero."""
    highest: dict[int, int] = {}
    for state in find(expr, State):
        n = home if (tag := material_of(state.at)) is None else tag
        highest[n] = max(highest.get(n, 0), state.by.count(layout.tiling.axis))
    moving = {n: order for n, order in highest.items() if free_coordinates(layout.stretch(n), ("t",))}
    return multiply(*(power(layout.stretch(n), Number(float(order))) for n, order in moving.items()))


def _joint_of(condition: Relation, layout: Layout) -> int | None:
    """The layer at whose lower end the condition holds throughout, if that is a joint."""
    axis, positions = layout.tiling.axis, condition.positions
    if len(positions) != 1 or list(positions[0]) != [axis]:
        return None
    joints = enumerate(layout.tiling.ends[1:-1], 1)
    return next((k for k, end in joints if same_place(positions[0][axis], end)), None)


def _joints(layout: Layout) -> Iterator[_Joint]:
    parts, axis = layout.parts, layout.tiling.axis
    if axis:
        for k, end in enumerate(layout.tiling.ends[1:-1], 1):
            yield _Joint(k - 1, k, {axis: ONE}, {axis: end})
        return
    for (i, first), (j, second) in itertools.permutations(enumerate(parts), 2):
        if first.region and second.region:
            # The shorter outline wastes fewer points.
            shorter = (first.region.whole.measure, i) < (second.region.whole.measure, j)
            side = Side(first.region, first.region.whole.mask, second.region, True)
            if shorter and side.share > 1e-3:
                yield _Joint(i, j, {name: normal(name) for name in first.box}, {}, side)
            continue
        shared = [c for c, (a, b) in first.box.items() if max(a, second.box[c][0]) < min(b, second.box[c][1])]
        for name, (_, high) in first.box.items():
            if high == second.box[name][0] and len(shared) == len(first.box) - 1:
                yield _Joint(i, j, {name: ONE}, {name: Number(high)})


def _fluxes(model: Model, layout: Layout) -> dict[str, Flux]:
    """The flux of each state that a derivative carries across the joints."""
    axes, found = list(layout.parts[0].box), {}
    if len(layout.parts) > 1:
        for name, (_, equation) in highest_orders(model, axes).items():
            if name not in model.lumped and (flux := flux_of(equation.text, name, model.scope, axes)):
                found[name] = flux
    return found


def _conductivity(layout: Layout, name: str, flux: Flux, n: int) -> Expr:
    slopes = [partial(own, State(name, (axis,))) for axis, own in flux.components.items()]
    return layout.within(next((own for own in slopes if own != ZERO), ONE), n)


def _continuity(
    model: Model, layout: Layout, joint: _Joint, name: str, flux: Flux, given: list[Relation]
) -> Iterator[Relation]:
    """The interface conditions on a state's flux and value, less those that `given` ones replace."""
    across = add(*(multiply(component, flux.components[axis]) for axis, component in joint.normal.items()))
    fluxes = [_at_joint(layout, joint, across, n) for n in joint[:2]]
    way = f"{name} from {layout.parts[joint.first].name} to {layout.parts[joint.second].name}"
    laws = {"flux": (f"the flux of {way} is continuous", subtract(*fluxes))}
    if flux.diffuses:
        how, expr = _contact(model, layout, joint, name, fluxes[0])
        laws["value"] = f"{way} {how}", expr
    for own in given:
        if (kind := _replaced(own, name)) and laws.pop(kind, None) is None:
            raise InputError(f"{excerpt(own.text)} is one condition too many at that joint. Remove one.")
    free = tuple(c for c in model.coordinates if c not in joint.position)
    position = (_on_range(layout, joint.position),) if joint.position else ()
    for text, expr in laws.values():
        factor = _factor(layout, expr, joint.first)
        yield Relation(text, expr, free, position, joint.patch, joint.first, counted=False, factor=factor)


def _at_joint(layout: Layout, joint: _Joint, expr: Expr, material: int) -> Expr:
    return layout.within(fix(expr, {**joint.position, MATERIAL: Number(float(material))}), None)


def _contact(model: Model, layout: Layout, joint: _Joint, name: str, flux: Expr) -> tuple[str, Expr]:
    """How a state passes a joint, in words and as an expression that is zero."""
    names = [layout.parts[n].name for n in joint[:2]]
    values = [_at_joint(layout, joint, State(name), n) for n in joint[:2]]
    contacts = layout.tiling.contacts
    if not (contact := contacts.get((name, names[0], names[1])) or contacts.get((name, names[1], names[0]))):
        return "is continuous", subtract(*values)
    resistance, partition = (
        _at_joint(layout, joint, parse(str(text), model.scope).expr, joint.first)
        for text in (contact.resistance, contact.partition)
    )
    second = names.index(contact.between[1])
    values[second] = multiply(values[second], power(partition, Number(-1.0)))
    how = f"has the resistance {contact.resistance}"
    if partition != ONE:
        how += f", and the partition {contact.partition} into {contact.between[1]}"
    return how, add(subtract(*values), multiply(resistance, flux))


def _replaced(condition: Relation, name: str) -> str | None:
    """Which continuity of a state a condition replaces: "value" for its jump, else "flux" or None."""
    states = [state for state in find(condition.expr, State) if not lacks(state)]
    if not states or max(states, key=lambda state: len(state.by)).name != name:
        return None
    sided = [state for state in states if SIDE in dict(state.at)]
    return "value" if sided and not any(state.by for state in sided) else "flux"


def _born(model: Model, layout: Layout) -> frozenset[int]:
    """The layers that the conditions at the start give no thickness."""
    times = [*model.positions("t"), model.domain.get("t", (math.inf,))[0]]
    start = {
        "t": Number(min((t for t in times if isinstance(t, float) and math.isfinite(t)), default=math.inf))
    }
    given = dict[Expr, Expr](filter(None, (given_value(own.expr) for own in model.conditions)))
    born = set()
    for n, width in enumerate(layout.widths if layout.mapped else ()):
        first = rewrite(fix(width, start), given.get)
        with np.errstate(all="ignore"):
            # Any value will do for an unknown factor.
            size = evaluate(first, {}, lambda node: math.e if isinstance(node, Parameter) else math.nan)
        if size < 0 and not find(first, Parameter):
            low, high = layout.tiling.texts[n : n + 2]
            raise InputError(
                f"At the start, the end '{high}' lies below '{low}'. Start a front in the domain."
            )
        born |= {n} if size == 0 else set()
    return frozenset(born)


def _between_neighbours(model: Model, layout: Layout) -> dict[str, Unknown]:
    """The unknowns that are ends of layers, bounded by the known ends on either side."""
    bounded = {}
    for k, end in enumerate(layout.tiling.ends):
        if found := lone_unknown(end):
            name, scale = found
            own, known = (
                model.unknowns[name],
                [getattr(e, "value", math.nan) / scale for e in layout.tiling.ends],
            )
            low, high = np.nanmax([own.min, *known[:k]]), np.nanmin([own.max, *known[k:]])
            if not low < high or not (own.guess is None or low <= own.guess <= high):
                raise InputError(f"'{name}' must lie between its neighbours. Correct its guess, min and max.")
            bounded[name] = replace(own, min=float(low), max=float(high))
    return bounded
