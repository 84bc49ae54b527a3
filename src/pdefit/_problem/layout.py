"""Expressions within each material, on coordinates in which no edge or joint moves.

A layer whose ends are unknown or moving is mapped onto a fixed range, which the solvers take for the
coordinate itself. Derivatives in time gain the mapping's own velocity, and a sensor moves through the range.
"""

import itertools
import math
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np

from .._errors import InputError
from .._notation import (
    MATERIAL,
    ONE,
    SIDE,
    THINNEST,
    ZERO,
    ByMaterial,
    Call,
    Coordinate,
    Expr,
    Integral,
    Number,
    State,
    add,
    differentiate,
    find,
    fix,
    free_coordinates,
    lacks,
    multiply,
    power,
    rewrite,
    subtract,
    where,
)
from .._region import Part
from .._region.parts import locate
from .materials import Tiling, same_place

Position = dict[str, Expr]
_UNPLACED = (
    "Among materials that are blocks or shapes, a position is made of known numbers and lies in one material."
)


@dataclass(frozen=True)
class Layout:
    tiling: Tiling
    reference: tuple[float, ...] = ()  # where the layers' ends lie for the solvers
    seen: tuple[float, ...] = ()  # the reach of the readings, from which that was chosen
    born: frozenset[int] = frozenset()  # the layers that start with no thickness
    # For each state that diffuses, by material: the factor of its slope in the flux.
    conductivities: Mapping[str, tuple[Expr, ...]] = field(default_factory=dict)

    @classmethod
    def of(cls, tiling: Tiling, seen: Collection[float]) -> "Layout":
        """The layout whose known ends keep their places. The others are spaced between, or over `seen`."""
        if not tiling.axis:
            return cls(tiling)
        known = {n: end.value for n, end in enumerate(tiling.ends) if isinstance(end, Number)}
        finite = {n: place for n, place in known.items() if math.isfinite(place)} or {
            0: min(seen, default=0.0)
        }
        span = float(np.ptp([*finite.values(), *seen])) or 1.0
        last = len(tiling.ends) - 1
        anchors = {0: min(finite.values()) - span, last: max(finite.values()) + span, **finite}
        spaced = np.interp(range(last + 1), sorted(anchors), [anchors[n] for n in sorted(anchors)])
        reference = tuple(known.get(n, float(place)) for n, place in enumerate(spaced))
        return cls(tiling, reference, (min(seen), max(seen)) if seen else ())

    @cached_property
    def parts(self) -> tuple[Part, ...]:
        if not self.tiling.axis:
            return self.tiling.parts
        ranges = zip(self.tiling.parts, itertools.pairwise(self.reference), strict=True)
        return tuple(replace(part, box={self.tiling.axis: ends}) for part, ends in ranges)

    @property
    def mapped(self) -> bool:
        return not all(isinstance(end, Number) for end in self.tiling.ends)

    @property
    def widths(self) -> list[Expr]:
        """Each layer's thickness, or one where an end is at infinity."""
        pairs = itertools.pairwise(self.tiling.ends)
        return [subtract(high, low) if self._is_finite(n) else ONE for n, (low, high) in enumerate(pairs)]

    @property
    def unknown_widths(self) -> dict[int, Expr]:
        """The `widths` that are not numbers, by layer."""
        return {n: own for n, own in enumerate(self.widths) if not isinstance(own, Number)}

    def _is_finite(self, n: int) -> bool:
        return math.isfinite(self.reference[n + 1] - self.reference[n])

    def _moves(self, n: int) -> bool:
        return not all(isinstance(end, Number) for end in self.tiling.ends[n : n + 2])

    def stretch(self, n: int) -> Expr:
        """A layer's thickness over that of its range. Never zero, so that a front may start at a wall."""
        if not (self._moves(n) and self._is_finite(n)):
            return ONE
        width, two = self.widths[n], Number(2.0)
        if free_coordinates(width, ("t",)):
            width = power(add(power(width, two), power(THINNEST, two)), Number(0.5))
        else:
            width = Call("abs", (width,))
        return multiply(width, Number(1 / (self.reference[n + 1] - self.reference[n])))

    def _anchor(self, n: int) -> tuple[Expr, Number]:
        end = n + math.isinf(self.reference[n])
        return self.tiling.ends[end], Number(self.reference[end])

    def _physical(self, n: int) -> Expr:
        """The true coordinate within a layer."""
        own = Coordinate(self.tiling.axis)
        if not self._moves(n):
            return own
        (end, start), length = self._anchor(n), self.reference[n + 1] - self.reference[n]
        slope = multiply(self.widths[n], Number(1 / length)) if self._is_finite(n) else ONE
        return add(end, multiply(subtract(own, start), slope))

    def _mapped(self, n: int, place: Expr, time: Position) -> Expr:
        """A true place on the layer's range. Beyond a moving edge, it is that edge."""
        for k in (n, n + 1):
            if same_place(place, self.tiling.ends[k]) or place == fix(self.tiling.ends[k], time):
                return Number(self.reference[k])
        if not self._moves(n):
            return place
        end, start = self._anchor(n)
        shrink = fix(power(self.stretch(n), Number(-1.0)), time)
        place = add(start, multiply(subtract(place, fix(end, time)), shrink))
        for name, k in (("max", 0), ("min", len(self.parts))):
            if k in (n, n + 1) and not isinstance(self.tiling.ends[k], Number):
                place = Call(name, (place, Number(self.reference[k])))
        return place

    def _derivative(self, state: State, n: int) -> Expr:
        """A true derivative, from those on the layer's range."""
        axis = self.tiling.axis
        if not self._moves(n):
            return State(state.name, state.by)
        shrink, velocity = power(self.stretch(n), Number(-1.0)), differentiate(self._physical(n), "t")
        expr: Expr = State(state.name)
        for name in state.by:
            slope = multiply(shrink, differentiate(expr, axis))
            carried = multiply(velocity, slope) if name == "t" else ZERO
            expr = slope if name == axis else subtract(differentiate(expr, name), carried)
        return expr

    def within(self, expr: Expr, home: int | None, span: tuple[float, float] | None = None) -> Expr:
        """The expression at points of the `home` material. States that it takes elsewhere name theirs.

        For a sensor, `span` is the range of its true positions along the layers.
        """
        own = Coordinate(self.tiling.axis)

        def rule(node: Expr) -> Expr | None:
            match node:
                case State() if lacks(node):
                    return replace(node, at=tuple(item for item in node.at if item[0] != SIDE))
                case State(_, _, at) | ByMaterial(_, at):
                    position = {name: self.within(place, home, span) for name, place in at}
                    side = position.pop(SIDE, None)
                    choices = self.holders(position, side, home, span)
                    found = self._taken(node, choices[0], position, home, span)
                    for n in choices[1:]:
                        past = subtract(position[own.name], fix(self.tiling.ends[n], _time(position)))
                        found = where(past, self._taken(node, n, position, home, span), found)
                    return found
                case Integral() if any(node.coordinate in part.box for part in self.parts):
                    return self._integral(node)
            return self._physical(home) if node == own and home is not None and not span else None

        return rewrite(expr, rule)

    def _taken(
        self,
        node: State | ByMaterial,
        n: int,
        position: Position,
        home: int | None,
        span: tuple[float, float] | None,
    ) -> Expr:
        if isinstance(node, ByMaterial):
            tagged = fix(node.options[self.tiling.declared[n]], {MATERIAL: Number(float(n))})
            return self.within(tagged, home, span)
        axis, there = self.tiling.axis, {k: v for k, v in position.items() if k != MATERIAL}
        if axis in there:
            there[axis] = self._mapped(n, there[axis], _time(position))
        at_joint = getattr(there.get(axis), "value", None) in self.reference[1:-1]
        tag = {MATERIAL: Number(float(n))} if n != home or at_joint else {}
        return fix(self._derivative(node, n), there | tag)

    def _integral(self, node: Integral) -> Expr:
        if node.coordinate != self.tiling.axis:
            raise InputError(
                f"An integral along '{node.coordinate}' needs materials that are layers along it."
            )
        return add(
            *(
                multiply(
                    self.stretch(n),
                    replace(
                        node, body=fix(self.within(node.body, n), {MATERIAL: Number(float(n))}), low=a, high=b
                    ),
                )
                for n, (a, b) in enumerate(itertools.pairwise(self.reference))
            )
        )

    def holders(
        self, position: Position, side: Expr | None, home: int | None, span: tuple[float, float] | None = None
    ) -> Sequence[int]:
        """The materials that may hold a position, in order. At a joint it is the upper, or the given side."""
        axis, ends = self.tiling.axis, self.tiling.ends
        if isinstance(tag := position.get(MATERIAL), Number):
            return [int(tag.value)]
        if not axis:
            return [self._holder(position, side, home)]
        if axis not in position and side is None:
            return [home or 0]
        place = position.get(axis, ZERO)
        for k, end in enumerate(ends):
            at_joint = 0 < k < len(self.parts)
            there = axis in position and (same_place(place, end) or place == fix(end, _time(position)))
            if there and (at_joint or side is None):
                return [min(k - (side == Number(-1.0)), len(self.parts) - 1)]
        if side is not None:
            joints = ", ".join(self.tiling.texts[1:-1]) or "none"
            raise InputError(
                f"jump() needs a joint between materials. Along {axis} the joints are: {joints}."
            )
        low, high = span if span and place == Coordinate(axis) else _extent(place)
        known = [(k, end.value) for k, end in enumerate(ends[1:-1], 1) if isinstance(end, Number)]
        first = max((k for k, value in known if value <= low), default=0)
        return range(first, min((k for k, value in known if value > high), default=len(self.parts)))

    def _holder(self, position: Position, side: Expr | None, home: int | None) -> int:
        """The index of the block or shape that holds a position."""
        box = self.parts[home or 0].box
        fixed = {name: place for name, place in position.items() if name in box}
        if side is not None:
            raise InputError("jump() needs materials that are layers along one coordinate.")
        if not fixed:
            return home or 0
        if not all(isinstance(p, Number) for p in fixed.values()) or (
            self.parts[0].region and len(fixed) < len(box)
        ):
            raise InputError(_UNPLACED)
        # Along the coordinates that it leaves free, it must hold all that the home material does.
        ranges = {name: np.clip(box[name], -1e300, 1e300) @ [[0.999, 0.001], [0.001, 0.999]] for name in box}
        corners = ranges | {name: np.full(2, _extent(place)[0]) for name, place in fixed.items()}
        first, second = locate(self.parts, corners)
        if first != second:
            raise InputError(_UNPLACED)
        return int(first)

    def sensor(self, expr: Expr, at: Mapping[str, np.ndarray]) -> Expr:
        """What is read at those true points. A plain state is left for a solver to find by its place."""
        axis = self.tiling.axis
        if not any(name in at for part in self.parts for name in part.box):
            return self.within(expr, None)
        if axis:
            span = float(at[axis].min()), float(at[axis].max())
            homes = self.holders({axis: Coordinate(axis)}, None, None, span)
        else:
            span, homes = (0.0, 0.0), np.unique(locate(self.parts, at)).tolist()
        free = all(lacks(state) or not state.at for state in find(expr, State))
        if (
            free
            and not find(expr, ByMaterial)
            and not find(expr, Integral)
            and not any(map(self._moves, homes))
        ):
            return expr
        if len(homes) == 1 and not self._moves(homes[0]):
            return self.within(expr, homes[0], span)
        if not axis:
            raise InputError(
                "Each column must lie in one material, since what it reads differs between them."
            )
        return self.within(fix(expr, {axis: Coordinate(axis)}), None, span)


def _time(position: Position) -> Position:
    return {name: place for name, place in position.items() if name == "t"}


def _extent(place: Expr) -> tuple[float, float]:
    return (place.value, place.value) if isinstance(place, Number) else (-math.inf, math.inf)
