"""The [materials] and [[contacts]] tables, and how the materials tile the domain."""

import itertools
import math
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from datetime import datetime
from typing import TYPE_CHECKING, Any

import numpy as np

from .._errors import InputError, excerpt, suggestion
from .._notation import Expr, Function, Number, Scope, find, free_coordinates, parse
from .._region import Part
from .._region.parts import require_tiling, untiled
from . import checking as check
from .checking import Edge

if TYPE_CHECKING:
    from .region import RegionTable

MAX_MATERIALS = 30
Ranges = Mapping[str, tuple[Edge, Edge]]


@dataclass(frozen=True)
class Contact:
    """An imperfect joint between two materials."""

    between: Sequence[str] = ()
    resistance: float | str = 0.0  # the state drops by this times the flux
    partition: float | str = 1.0  # the second material's value over the first's
    state: str | None = None

    def __post_init__(self) -> None:
        pair = check.pair(self.between, "between", 'two materials, as in ["steel", "foam"]')
        check.assign(self, between=check.texts(pair, "between"))
        if not isinstance(self.resistance, str) and check.number(self.resistance, "resistance") < 0:
            raise check.refuse("resistance", self.resistance, "zero or above")
        if not isinstance(self.partition, str):
            check.number(self.partition, "partition", positive=True)


@dataclass(frozen=True)
class Tiling:
    """Where the materials lie, in order. Layers along one `axis` have `ends`, which need not be numbers."""

    parts: tuple[Part, ...]
    declared: tuple[int, ...]  # each one's place in the table
    axis: str = ""
    ends: tuple[Expr, ...] = ()
    texts: tuple[str, ...] = ()  # of the ends
    contacts: Mapping[tuple[str, str, str], Contact] = field(default_factory=dict)  # by state and pair

    @property
    def extent(self) -> dict[str, tuple[float, float]]:
        """The range of each coordinate that the materials tile. An unknown end counts as infinite."""
        if self.axis:
            first, last = self.ends[0], self.ends[-1]
            return {self.axis: (getattr(first, "value", -math.inf), getattr(last, "value", math.inf))}
        boxes = [part.box for part in self.parts if not part.region]
        return {
            name: (min(box[name][0] for box in boxes), max(box[name][1] for box in boxes))
            for name in (boxes[0] if boxes else ())
        }


def material_table(value: Any) -> dict[str, dict[str, Any]]:
    table = {name: check.table(own, _where(name)) for name, own in check.table(value, "[materials]").items()}
    if len(table) > MAX_MATERIALS:
        raise InputError(f"There are {len(table):,} materials. The limit is {MAX_MATERIALS}: join like ones.")
    return table


def _where(name: str) -> str:
    return f"The material '{name}'"


def ranges_of(materials: Mapping[str, Mapping[str, Any]]) -> dict[str, Ranges]:
    """Each material's ranges by coordinate: those of its entries that are pairs."""
    return {
        name: check.domain({k: v for k, v in own.items() if isinstance(v, list | tuple)}, f"{_where(name)}:")
        for name, own in materials.items()
    }


def properties_of(
    materials: Mapping[str, Mapping[str, Any]], constants: Mapping[str, float | str]
) -> dict[str, tuple[str, ...]]:
    """Each name's text in each material. A constant of that name serves those that give none."""
    keys = (key for own in materials.values() for key, v in own.items() if not isinstance(v, list | tuple))

    def text(name: str, key: str) -> str:
        value = materials[name].get(key, constants.get(key))
        if value is None:
            raise InputError(f"{_where(name)} has no {key}. Add it there, or a default in [constants].")
        return value if isinstance(value, str) else repr(check.number(value, f"{_where(name)}: {key}"))

    return {key: tuple(text(name, key) for name in materials) for key in keys if key != "shape"}


def filled(
    domain: Ranges,
    materials: Mapping[str, Mapping[str, Any]],
    region: "RegionTable | None",
    scope: Scope,
    functions: Sequence[str],
) -> tuple[dict[str, tuple[Edge, Edge]], Tiling | None]:
    """The domain as far as it is known, and its materials. A moving edge makes it a layer like any other.

    `functions` are the unknown ones.
    """

    def ends(name: str, own: tuple[Edge, Edge]) -> tuple[Expr, Expr]:
        low, high = (_end(edge, f"An end of {name}", scope, functions) for edge in own)
        return low, high

    found, moving = dict(domain), {}
    for name, own in domain.items():
        match ends(name, own) if str in map(type, own) and datetime not in map(type, own) else None:
            case Number(low), Number(high):
                found |= check.domain({name: (low, high)}, "[domain]")
            case low_end, high_end:
                moving[name] = low_end, high_end
    ranges = {
        name: {c: ends(c, pair) for c, pair in own.items()} for name, own in ranges_of(materials).items()
    }
    if not ranges and not moving:
        return found, None
    if len(moving) > 1 or "t" in moving or (moving and region):
        raise InputError("Only one coordinate of a box, and not t, may have unknown or moving ends.")
    tiling = _tiled(materials or {"": domain}, ranges or {"": moving}, region)
    outer = {name: tuple(map(Number, own)) for name, own in tiling.extent.items()}
    for name, own in domain.items():
        theirs = tiling.ends[:: len(tiling.parts)] if name == tiling.axis else outer.get(name)
        if not all(map(same_place, ends(name, own), theirs)) if theirs else name in moving:
            raise InputError(
                f"The materials do not fill [domain] along {name}. Let them set it: remove it there."
            )
    return found | tiling.extent, tiling


def _end(edge: Edge, where: str, scope: Scope, unknown: Iterable[str]) -> Expr:
    if isinstance(edge, float):
        return Number(edge)
    expr = parse(str(edge), scope).expr
    fixed = set(free_coordinates(expr, scope.coordinates)) <= {"t"}
    if not fixed or {own.name for own in find(expr, Function)} & set(unknown):
        raise InputError(
            f"{where} is {excerpt(str(edge))}. Make it of numbers, constants, unknown constants, t, inputs "
            'and states of time alone, as in states = { s = ["t"] }.'
        )
    return expr


def _tiled(
    materials: Mapping[str, Mapping[str, Any]],
    ranges: Mapping[str, Mapping[str, tuple[Expr, Expr]]],
    region: "RegionTable | None",
) -> Tiling:
    """The materials as layers, blocks or parts of a region. `ranges` are by material and coordinate."""
    axes = list({axis: None for own in ranges.values() for axis in own})
    for name, own in materials.items():
        if "shape" in own and not region:
            raise InputError(f"{_where(name)} has a shape, but there is no [region] to hold it. Add one.")
        if "shape" not in own and not ranges[name]:
            raise InputError(f"{_where(name)} does not say where it is. Add a range, as in x = [0, 0.01].")
    if "t" in axes:
        raise InputError(
            "A material lies in space, and has no range of t. Write a change in time with step()."
        )
    if len(axes) == 1 and not region:
        return _layers(materials, {name: own[axes[0]] for name, own in ranges.items()}, axes[0])
    boxes = {name: {axis: _numbers(name, ends) for axis, ends in own.items()} for name, own in ranges.items()}
    if region:
        parts = [_in_region(name, own.get("shape"), boxes[name], region) for name, own in materials.items()]
        require_tiling(region.geometry, parts)
    else:
        parts = _blocks(boxes, axes)
    return Tiling(tuple(parts), tuple(range(len(parts))))


def same_place(one: Expr, other: Expr) -> bool:
    if isinstance(one, Number) and isinstance(other, Number):
        return math.isclose(one.value, other.value, rel_tol=1e-12)
    return one == other


def _layers(
    materials: Mapping[str, Mapping[str, Any]], ranges: Mapping[str, tuple[Expr, Expr]], axis: str
) -> Tiling:
    def spelled(name: str, side: int) -> str:
        end = ranges[name][side]
        return f"{end.value:g}" if isinstance(end, Number) else str(materials[name][axis][side])

    def after(end: Expr, side: int = 0) -> list[str]:
        return [name for name, own in ranges.items() if same_place(own[side], end)]

    firsts = [name for name, (low, _) in ranges.items() if not after(low, 1)] or list(ranges)
    order = [min(firsts, key=lambda name: getattr(ranges[name][0], "value", math.inf))]
    while len(order) < len(ranges):
        end = ranges[order[-1]][1]
        following = [name for name in after(end) if name not in order]
        if len(following) != 1:
            # A later one that starts too soon overlaps, where one that starts too late leaves a gap.
            reach = getattr(end, "value", -math.inf)
            early = [n for n, (low, _) in ranges.items() if getattr(low, "value", math.inf) < reach]
            early = [name for name in early if name not in order]
            place = spelled(early[0], 0) if early else spelled(order[-1], 1)
            raise untiled([order[-1], *early] if early else following, f"{axis} = {place}")
        order += following
    ends = (ranges[order[0]][0], *(ranges[name][1] for name in order))
    texts = (spelled(order[0], 0), *(spelled(name, 1) for name in order))
    numbers = [end.value for end in ends if isinstance(end, Number)]
    if any(low >= high for low, high in itertools.pairwise(numbers)) or len(set(ends)) < len(ends):
        raise InputError(f"Along {axis} the ends are {', '.join(texts)}. Each must lie above the one before.")
    return Tiling(tuple(map(Part, order)), tuple(map(list(ranges).index, order)), axis, ends, texts)


def _numbers(name: str, ends: tuple[Expr, Expr]) -> tuple[float, float]:
    low, high = ends
    if not (isinstance(low, Number) and isinstance(high, Number) and low.value < high.value):
        raise InputError(
            f"{_where(name)} needs ranges of known numbers, with low below high. "
            "Only layers along one coordinate of a box may have unknown or moving ends."
        )
    return low.value, high.value


def _in_region(name: str, shape: Any, box: Mapping[str, tuple[float, float]], region: "RegionTable") -> Part:
    check.known_keys(box, region.geometry.coordinates, _where(name))
    try:
        own = region.part(None if shape is None else check.text(shape, "shape"), box)
    except InputError as error:
        raise InputError(f"{_where(name)} must lie in [region]: {error}") from None
    return Part(name, own.bounds, own)


def _blocks(boxes: Mapping[str, Mapping[str, tuple[float, float]]], axes: Sequence[str]) -> list[Part]:
    """The materials as blocks that tile a box. One that leaves out a coordinate spans all of it."""
    cuts = {axis: np.unique([box[axis] for box in boxes.values() if axis in box]) for axis in axes}
    parts = [
        Part(name, {axis: box.get(axis, (float(own[0]), float(own[-1]))) for axis, own in cuts.items()})
        for name, box in boxes.items()
    ]
    corners = dict(zip(axes, np.meshgrid(*(own[:-1] for own in cuts.values()), indexing="ij"), strict=True))
    holds = np.array(
        [np.all([(a <= corners[c]) & (corners[c] < b) for c, (a, b) in p.box.items()], axis=0) for p in parts]
    )
    if len(wrong := np.argwhere(holds.sum(axis=0) != 1)):
        cell = tuple(wrong[0])
        names = [part.name for part, own in zip(parts, holds, strict=True) if own[cell]]
        raise untiled(names, ", ".join(f"{axis} = {corners[axis][cell]:g}" for axis in axes))
    return parts


def contacts_of(
    contacts: Sequence[Contact], materials: Sequence[str], fields: Sequence[str]
) -> dict[tuple[str, str, str], Contact]:
    """The contacts by state and pair of materials. `fields` are the states that cross joints."""
    found: dict[tuple[str, str, str], Contact] = {}
    for n, contact in enumerate(contacts, 1):
        where, (first, second) = f"[[contacts]] entry {n}", contact.between
        for name in contact.between:
            if name not in materials:
                raise InputError(f"{where}: there is no material '{name}'.{suggestion(name, materials)}")
        if contact.state not in fields and (contact.state or len(fields) != 1):
            raise InputError(f"{where} needs state, as one of: {', '.join(fields)}.")
        state = contact.state or fields[0]
        if {(state, first, second), (state, second, first)} & set(found):
            raise InputError(f"{where} repeats the contact of '{first}' and '{second}'. Keep one.")
        found[state, first, second] = contact
    return found
