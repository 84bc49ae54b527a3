"""The expression tree. Nodes are immutable, and equal when they are built alike."""

import math
from collections.abc import Callable, Collection
from dataclasses import dataclass, replace
from functools import cached_property
from typing import TypeVar


class Expr:
    """A node. Hashes are kept, since definitions and derivatives share subtrees many times over."""

    _key: tuple[object, ...]
    _hash: int

    def __post_init__(self) -> None:
        key = (type(self).__name__, *vars(self).values())
        vars(self).update(_key=key, _hash=hash(key))

    @property
    def children(self) -> tuple["Expr", ...]:
        return ()

    def rebuilt(self, children: tuple["Expr", ...]) -> "Expr":
        return self

    @cached_property
    def size(self) -> int:
        """The number of nodes, with shared subtrees counted each time they occur."""
        return 1 + sum(child.size for child in self.children)

    @cached_property
    def depth(self) -> int:
        return 1 + max((child.depth for child in self.children), default=0)

    def __hash__(self) -> int:
        return self._hash

    def __eq__(self, other: object) -> bool:
        return self is other or (
            isinstance(other, Expr) and self._hash == other._hash and self._key == other._key
        )

    def __reduce__(self) -> tuple[type, tuple[object, ...]]:
        """A kept hash must not travel: texts hash differently in every process."""
        return type(self), self._key[1:]


@dataclass(frozen=True, eq=False)
class Number(Expr):
    value: float


@dataclass(frozen=True, eq=False)
class Coordinate(Expr):
    name: str


@dataclass(frozen=True, eq=False)
class Parameter(Expr):
    """An unknown constant, by the name it is reported under: `kappa` or `h[run1]`."""

    name: str


@dataclass(frozen=True, eq=False)
class State(Expr):
    """A state or one of its derivatives. `u_xx(t=0)` is State("u", ("x", "x"), (("t", ZERO),))."""

    name: str
    by: tuple[str, ...] = ()  # sorted
    at: tuple[tuple[str, Expr], ...] = ()  # sorted by coordinate

    @property
    def children(self) -> tuple[Expr, ...]:
        return tuple(position for _, position in self.at)

    def rebuilt(self, children: tuple[Expr, ...]) -> Expr:
        return replace(self, at=tuple(zip(dict(self.at), children, strict=True)))


@dataclass(frozen=True, eq=False)
class Function(Expr):
    """An unknown function, a table or an input, differentiated `orders[i]` times by argument i."""

    name: str
    arguments: tuple[Expr, ...]
    orders: tuple[int, ...]

    @property
    def children(self) -> tuple[Expr, ...]:
        return self.arguments

    def rebuilt(self, children: tuple[Expr, ...]) -> Expr:
        return replace(self, arguments=children)


@dataclass(frozen=True, eq=False)
class Sum(Expr):
    operands: tuple[Expr, ...]

    @property
    def children(self) -> tuple[Expr, ...]:
        return self.operands

    def rebuilt(self, children: tuple[Expr, ...]) -> Expr:
        return add(*children)


@dataclass(frozen=True, eq=False)
class Product(Expr):
    operands: tuple[Expr, ...]

    @property
    def children(self) -> tuple[Expr, ...]:
        return self.operands

    def rebuilt(self, children: tuple[Expr, ...]) -> Expr:
        return multiply(*children)


@dataclass(frozen=True, eq=False)
class Power(Expr):
    base: Expr
    exponent: Expr

    @property
    def children(self) -> tuple[Expr, ...]:
        return (self.base, self.exponent)

    def rebuilt(self, children: tuple[Expr, ...]) -> Expr:
        return power(*children)


@dataclass(frozen=True, eq=False)
class Call(Expr):
    """A built-in function such as `sin`."""

    name: str
    arguments: tuple[Expr, ...]

    @property
    def children(self) -> tuple[Expr, ...]:
        return self.arguments

    def rebuilt(self, children: tuple[Expr, ...]) -> Expr:
        return Call(self.name, children)


@dataclass(frozen=True, eq=False)
class Integral(Expr):
    body: Expr
    coordinate: str
    low: float
    high: float
    moving: bool = False  # whether the limits count from each point's own coordinate

    @property
    def children(self) -> tuple[Expr, ...]:
        return (self.body,)

    def rebuilt(self, children: tuple[Expr, ...]) -> Expr:
        return ZERO if children[0] == ZERO else replace(self, body=children[0])


@dataclass(frozen=True, eq=False)
class Search(Expr):
    """Along a coordinate: the body's `highest` or `lowest` value, or `when` it is first zero."""

    body: Expr
    coordinate: str
    kind: str

    @property
    def children(self) -> tuple[Expr, ...]:
        return (self.body,)

    def rebuilt(self, children: tuple[Expr, ...]) -> Expr:
        return replace(self, body=children[0])


@dataclass(frozen=True, eq=False)
class ByMaterial(Expr):
    """A value for each material, in the order declared. No solver meets one."""

    options: tuple[Expr, ...]
    at: tuple[tuple[str, Expr], ...] = ()  # as a state's, but in space alone

    @property
    def children(self) -> tuple[Expr, ...]:
        return (*self.options, *(position for _, position in self.at))

    def rebuilt(self, children: tuple[Expr, ...]) -> Expr:
        count = len(self.options)
        return by_material(children[:count], tuple(zip(dict(self.at), children[count:], strict=True)))


ZERO = Number(0.0)
ONE = Number(1.0)
MINUS_ONE = Number(-1.0)
_IMPULSE = "#delta "
# A state is "fixed" at these too: in which material it is taken, and on which side of a joint.
MATERIAL, SIDE = "#material", "#side"
NOWHERE = Coordinate("#nowhere")  # the position of a state along a coordinate that it lacks
THINNEST = Coordinate("#thinnest")  # a length far below all others, which a solver supplies

Node = TypeVar("Node", bound=Expr)


def add(*operands: Expr) -> Expr:
    flat = [term for operand in operands for term in terms(operand)]
    constant = sum(term.value for term in flat if isinstance(term, Number))
    rest: list[Expr] = [term for term in flat if not isinstance(term, Number)]
    if constant != 0 or not rest:
        rest.append(Number(float(constant)))
    return rest[0] if len(rest) == 1 else Sum(tuple(rest))


def subtract(left: Expr, right: Expr) -> Expr:
    return add(left, *(multiply(MINUS_ONE, term) for term in terms(right)))


def multiply(*operands: Expr) -> Expr:
    flat = [
        f for operand in operands for f in (operand.operands if isinstance(operand, Product) else [operand])
    ]
    constant = math.prod(factor.value for factor in flat if isinstance(factor, Number))
    rest: list[Expr] = [factor for factor in flat if not isinstance(factor, Number)]
    if constant == 0:
        return ZERO
    if constant != 1 or not rest:
        rest.insert(0, Number(float(constant)))
    return rest[0] if len(rest) == 1 else Product(tuple(rest))


def power(base: Expr, exponent: Expr) -> Expr:
    if exponent == ZERO:
        return ONE
    if exponent == ONE:
        return base
    if isinstance(base, Number) and isinstance(exponent, Number):
        try:
            return Number(math.pow(base.value, exponent.value))
        except (ValueError, OverflowError):
            return Number(math.nan)
    return Power(base, exponent)


def by_material(options: tuple[Expr, ...], at: tuple[tuple[str, Expr], ...] = ()) -> Expr:
    return options[0] if len(set(options)) == 1 else ByMaterial(options, at)


def lumped(name: str, lacking: Collection[str]) -> State:
    """A state without those coordinates. The first material holds it."""
    at = {MATERIAL: ZERO, **dict.fromkeys(lacking, NOWHERE)} if lacking else {}
    return State(name, (), tuple(sorted(at.items())))


def lacks(state: State) -> set[str]:
    return {name for name, place in state.at if place == NOWHERE}


def material_of(at: tuple[tuple[str, Expr], ...]) -> int | None:
    """The material that a state's position names."""
    tag = dict(at).get(MATERIAL)
    return int(tag.value) if isinstance(tag, Number) else None


def normal(coordinate: str) -> Coordinate:
    """A component of a boundary's outward normal. It travels with the points, as a coordinate."""
    return Coordinate(f"#normal {coordinate}")


def impulse(time: float, coordinate: str) -> Function:
    """A unit impulse. It is an input, whose name holds its time."""
    return Function(f"{_IMPULSE}{time!r}", (Coordinate(coordinate),), (0,))


def impulses(expr: Expr) -> dict[str, float]:
    """The time of each unit impulse, by its name."""
    names = (own.name for own in find(expr, Function) if own.name.startswith(_IMPULSE))
    return {name: float(name.removeprefix(_IMPULSE)) for name in names}


def trailing_mean(expr: Expr, coordinate: str, width: float) -> Expr:
    return multiply(Number(1 / width), Integral(expr, coordinate, -width, 0.0, moving=True))


def terms(expr: Expr) -> tuple[Expr, ...]:
    return expr.operands if isinstance(expr, Sum) else (expr,)


def find(expr: Expr, kind: type[Node]) -> list[Node]:
    """The distinct nodes of one kind, in order of first appearance."""
    seen: dict[Expr, None] = {}

    def visit(node: Expr) -> None:
        if node not in seen:
            seen[node] = None
            for child in node.children:
                visit(child)

    visit(expr)
    return [node for node in seen if isinstance(node, kind)]


def fixed_at(expr: Expr, coordinate: str) -> list[Expr]:
    """The positions along a coordinate at which states are fixed: two in `u(x=0) - u(x=1)`."""
    places = (place for state in find(expr, State) for name, place in state.at if name == coordinate)
    return [place for place in places if place != NOWHERE]


def rewrite(expr: Expr, rule: Callable[[Expr], Expr | None]) -> Expr:
    """Replace, from the top down, each node for which `rule` gives a replacement."""
    done: dict[Expr, Expr] = {}

    def visit(node: Expr) -> Expr:
        if node not in done:
            replacement = rule(node)
            done[node] = (
                node.rebuilt(tuple(map(visit, node.children))) if replacement is None else replacement
            )
        return done[node]

    return visit(expr)
