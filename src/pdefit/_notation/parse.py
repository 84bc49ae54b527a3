"""Syntax trees to expressions: names are resolved and derivatives carried out."""

import ast
import math
from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import reduce
from typing import NamedTuple

import numpy as np

from .._errors import InputError, excerpt, suggestion
from .calculus import differentiate, fix, free_coordinates
from .evaluate import BUILT_IN, evaluate
from .syntax import MAX_NESTING, operands, sides, split_derivative, too_deep
from .tree import (
    MINUS_ONE,
    ONE,
    SIDE,
    ByMaterial,
    Call,
    Coordinate,
    Expr,
    Function,
    Integral,
    Number,
    Parameter,
    Product,
    Search,
    State,
    add,
    by_material,
    find,
    impulse,
    multiply,
    normal,
    power,
    rewrite,
    subtract,
)

MAX_ORDER = 4
_TOO_HIGH = f"derivatives go up to order {MAX_ORDER}. Name a lower derivative as a second state."
MAX_NODES = 100_000
_MAX_WORK = 5 * MAX_NODES  # nodes handled on the way, which bounds the time that a refusal takes
_OPERATORS = ("diff", "mean", "integral", "lap", "div", "grad")
SEARCHES = ("highest", "lowest", "when")
RESERVED = frozenset({*BUILT_IN, *_OPERATORS, "inf"})


@dataclass(frozen=True)
class Scope:
    """What names mean."""

    coordinates: tuple[str, ...] = ()
    names: Mapping[str, Expr] = field(default_factory=dict)  # states, constants, unknowns and inputs
    definitions: Mapping[str, str] = field(default_factory=dict)
    ranges: Mapping[str, tuple[float, float]] = field(default_factory=dict)  # where integrals run
    region: tuple[str, ...] = ()  # the coordinates of a region, which has named boundaries and a normal
    tables: tuple[str, ...] = ()  # functions of one argument
    properties: Mapping[str, tuple[str, ...]] = field(default_factory=dict)  # a text for each material
    moves: bool = False  # whether an edge or a joint does, so that a position may change in time
    searches: bool = False  # whether highest(), lowest() and when() may be used, as they may after a fit


class Parsed(NamedTuple):
    text: str
    expr: Expr  # left side minus right side, where the text has an `=`
    positions: tuple[Mapping[str, Expr], ...]  # the distinct positions that its calls name
    boundaries: tuple[frozenset[str], ...] = ()  # the same of a region's boundaries


def parse(text: str, scope: Scope, *, relation: bool = False) -> Parsed:
    """Parse an expression or, with `relation`, a text with one `=`."""
    trees = sides(text)
    if relation and len(trees) != 2:
        raise InputError(f"{excerpt(text)} needs exactly one '=', as in 'u_t = kappa*u_xx' or 'u(x=0) = 1'.")
    if not relation and len(trees) != 1:
        raise InputError(f"{excerpt(text)} must be an expression. Remove the '='.")
    builder = _Builder(text, scope)
    expr = reduce(subtract, [builder.build(tree) for tree in trees])
    if any(len(state.by) > MAX_ORDER for state in find(expr, State)):
        raise builder.error(_TOO_HIGH)
    return Parsed(text, expr, tuple(builder.positions.values()), tuple(builder.boundaries))


def divergences(text: str, scope: Scope) -> tuple[Expr, dict[Expr, dict[str, Expr]]]:
    """An equation with a placeholder for each outermost diff or div in space, and what each holds by axis."""
    builder = _Builder(text, scope)
    builder.held = {}
    return reduce(subtract, [builder.build(tree) for tree in sides(text)]), builder.held


def parse_number(text: str, values: Mapping[str, float] | None = None) -> float:
    """The value of a text such as `2*pi` or `0.003 + 0.005*n`."""
    names = {name: Number(float(value)) for name, value in (values or {}).items()}
    return float(evaluate(parse(text, Scope(names=names)).expr, {}))


class _Builder:
    def __init__(self, text: str, scope: Scope) -> None:
        self.text = text
        self.scope = scope
        self.positions: dict[frozenset[tuple[str, Expr]], Mapping[str, Expr]] = {}
        self.boundaries: dict[frozenset[str], None] = {}
        self.expanded: dict[str, Expr] = {}
        self.expanding: list[str] = []
        self.built: dict[ast.expr, Expr] = {}
        self.depth = 0
        self.work = 0
        self.held: dict[Expr, dict[str, Expr]] | None = None

    def error(self, message: str) -> InputError:
        where = f"the definition of '{self.expanding[-1]}'" if self.expanding else excerpt(self.text)
        return InputError(f"In {where}: {message}")

    def build(self, node: ast.expr) -> Expr:
        if node in self.built:  # div() visits its argument once per axis
            return self.built[node]
        self.depth += 1
        if self.depth > 2 * MAX_NESTING:
            raise too_deep(self.text)
        expr = self.built[node] = self.checked(self._build(node))
        self.depth -= 1
        return expr

    def checked(self, expr: Expr) -> Expr:
        if expr.depth > 2 * MAX_NESTING:
            raise too_deep(self.text)
        self.spend(expr.size if expr.size <= MAX_NODES else _MAX_WORK + 1)
        parts = () if isinstance(expr, State | Function) else (expr, *expr.children)
        if any(isinstance(part, Number) and not math.isfinite(part.value) for part in parts):
            raise self.error("a part is not a finite number. Look for a division by zero or an overflow.")
        return expr

    def spend(self, work: int) -> None:
        self.work += work
        if self.work > _MAX_WORK:
            raise self.error(f"this expands past the limit of {MAX_NODES:,} operations. Simplify it.")

    def _build(self, node: ast.expr) -> Expr:
        match node:
            case ast.Constant(float(value)):
                return Number(value)
            case ast.Name(name):
                return self.name(name)
            case ast.UnaryOp(ast.USub(), operand):
                return multiply(MINUS_ONE, self.build(operand))
            case ast.UnaryOp(ast.UAdd(), operand):
                return self.build(operand)
            case ast.BinOp(_, ast.Add() | ast.Sub()):
                chain = operands(node, ast.Add, ast.Sub)
                return add(
                    *(subtract(Number(0.0), self.build(n)) if minus else self.build(n) for n, minus in chain)
                )
            case ast.BinOp(_, ast.Mult() | ast.Div()):
                return multiply(*(self.factor(n, divide) for n, divide in operands(node, ast.Mult, ast.Div)))
            case ast.BinOp(left, ast.Pow(), right):
                return power(self.build(left), self.build(right))
            case ast.Call(ast.Name(name), [argument], []) if name in self.scope.tables:
                return Function(name, (self.build(argument),), (0,))
            case ast.Call(ast.Name("delta"), [argument], []) if not self.declares("delta"):
                return self.impulse(self.build(argument))
            case ast.Call(ast.Name("jump"), arguments, keywords) if not self.declares("jump"):
                return self.jump(arguments, keywords)
            case ast.Call(ast.Name(name), arguments, []) if name in SEARCHES and not self.declares(name):
                return self.search(name, arguments)
            case ast.Call(ast.Name(name), arguments, []) if name in RESERVED:
                return self.call(name, arguments)
            case ast.Call(ast.Name(name), arguments, keywords) if self.scope.region and (
                arguments or keywords
            ):
                return self.on_boundary(name, arguments, keywords)
            case ast.Call(ast.Name(name), [], keywords) if keywords:
                return self.at(self.name(name), keywords)
            case ast.Call(ast.Name(name)):
                if not self.declares(name):
                    self.name(name, RESERVED)
                raise self.error(
                    f"'{name}(' needs named positions, as in {name}(x=0). For a product write {name}*(."
                )
        raise self.error(
            "this is not an expression. Look for a stray comma or operator; decimals take a point."
        )

    def declares(self, name: str) -> bool:
        return any(name in own for own in (self.scope.names, self.scope.definitions, self.scope.properties))

    def jump(self, arguments: list[ast.expr], keywords: list[ast.keyword]) -> Expr:
        if len(arguments) != 1 or len(keywords) != 1:
            raise self.error("'jump' takes an expression and a joint, as in jump(k*u_x, x=0.1).")
        body = self.build(arguments[0])
        upper, lower = (self.at(fix(body, {SIDE: side}), keywords) for side in (ONE, MINUS_ONE))
        return subtract(upper, lower)

    def search(self, name: str, arguments: list[ast.expr]) -> Expr:
        if not self.scope.searches:
            raise self.error(f"{name}() belongs in [derived] and in --read, and not in what is fitted.")
        match name, arguments:
            case "when", [ast.Compare(left, [_], [right]), *along] if len(along) < 2:
                body = subtract(self.build(left), self.build(right))
            case "highest" | "lowest", [tree, *along] if len(along) == 1:
                body = self.build(tree)
            case _:
                example = "u(x=0) = 60" if name == "when" else "u(x=0), t"
                raise self.error(f"'{name}' has the wrong arguments. Write it as {name}({example}).")
        coordinate = self.coordinate(along[0]) if along else self.scope.coordinates[-1]
        if not free_coordinates(body, (coordinate,)):
            raise self.error(f"{name}() runs along {coordinate}, but what it holds does not vary along that.")
        return Search(body, coordinate, name)

    def impulse(self, argument: Expr) -> Expr:
        time = self.scope.coordinates[-1] if len(self.scope.coordinates) == 1 else "t"
        slope, start = differentiate(argument, time), fix(argument, {time: Number(0.0)})
        if not (isinstance(slope, Number) and slope.value and isinstance(start, Number)):
            raise self.error(
                f"delta() takes a known time, as in delta({time} - 12). For an unknown time or a place, "
                "write a narrow bell such as exp(-(s/w)^2)/(w*sqrt(pi))."
            )
        return multiply(Number(1 / abs(slope.value)), impulse(-start.value / slope.value + 0.0, time))

    def factor(self, node: ast.expr, divide: bool) -> Expr:
        return self.checked(power(self.build(node), MINUS_ONE)) if divide else self.build(node)

    def name(self, name: str, also: frozenset[str] = frozenset()) -> Expr:
        scope = self.scope
        if name in scope.names:
            return scope.names[name]
        if name in scope.definitions or name in scope.properties:
            return self.definition(name)
        if name in scope.coordinates:
            return Coordinate(name)
        if name in ("pi", "π"):
            return Number(math.pi)
        if name in scope.tables:
            raise self.error(f"'{name}' is a table, and takes one argument, as in {name}(u).")
        if name in RESERVED:
            use = (
                "only as a position, as in u(x=inf)" if name == "inf" else f"with brackets, as in {name}(...)"
            )
            raise self.error(f"'{name}' is written {use}.")
        if scope.region and name.endswith("_n") and "n" not in scope.coordinates:
            return self.outward(self.name(name.removesuffix("_n")))
        if name in [f"n_{axis}" for axis in scope.region] and "n" not in scope.names:
            return normal(name.removeprefix("n_"))
        if parts := split_derivative(name, scope.coordinates):
            base = self.name(parts[0])
            # A definition may be a plain number: `--set k=0.01` for an unknown function.
            if isinstance(base, Number | Parameter | Coordinate) and (
                parts[0] in scope.names or not self.declares(parts[0])
            ):
                kind = "coordinate" if isinstance(base, Coordinate) else "constant"
                hint = suggestion(name, [*scope.names, *scope.definitions])
                raise self.error(
                    f"'{name}' differentiates the {kind} '{parts[0]}'.{hint} Declare '{name}' or correct it."
                )
            return self.derivative(base, *parts[1])
        if name in ("x", "y", "z", "r", "t") and scope.coordinates:
            raise self.error(f"'{name}' is not declared. If it is a coordinate, give its range in [domain].")
        hint = suggestion(
            name, [*scope.names, *scope.definitions, *scope.properties, *scope.coordinates, *also]
        )
        raise self.error(
            f"'{name}' is not declared.{hint} Declare it as an unknown, a constant or a definition."
        )

    def definition(self, name: str) -> Expr:
        if name in self.expanding:
            raise self.error(f"'{name}' is defined through itself. Break the circle.")
        if name not in self.expanded:
            self.expanding.append(name)
            trees = list(map(sides, self.scope.properties.get(name) or [self.scope.definitions[name]]))
            if any(len(own) != 1 for own in trees):
                raise self.error("a definition is an expression. Remove the '='.")
            self.expanded[name] = by_material(tuple(self.build(own) for (own,) in trees))
            self.expanding.pop()
        return self.expanded[name]

    def derivative(self, expr: Expr, *coordinates: str) -> Expr:
        if len(coordinates) > MAX_ORDER:
            raise self.error(_TOO_HIGH)
        if find(expr, Search):
            raise self.error("highest(), lowest() and when() cannot be differentiated. Do that inside them.")
        jumps = [call.arguments[0] for call in find(expr, Call) if call.name == "step"]
        for coordinate in coordinates:
            if any(free_coordinates(jump, (coordinate,)) for jump in jumps):
                raise self.error(
                    f"step() is differentiated by {coordinate}, which would lose the jump. State layers "
                    "as [materials], and write a ramp s*step(s) as max(s, 0)."
                )
            self.spend(sum(len(product.operands) ** 2 for product in find(expr, Product)))
            expr = self.checked(differentiate(expr, coordinate))
        return expr

    def outward(self, expr: Expr) -> Expr:
        if isinstance(expr, Number | Parameter):
            raise self.error("the normal derivative of a constant is zero. Write it of a state, as in u_n.")
        return add(*(multiply(normal(axis), self.derivative(expr, axis)) for axis in self.scope.region))

    def on_boundary(self, name: str, arguments: list[ast.expr], keywords: list[ast.keyword]) -> Expr:
        """`u(hole)`, `u(left, right, t=0)` or `u(boundary=hole)`. The whole condition then holds there."""
        expr = self.name(name, RESERVED)
        naming = [k for k in keywords if k.arg in ("boundary", "on") and k.arg not in self.scope.coordinates]
        places = [*arguments, *(keyword.value for keyword in naming)]
        names = [place.id for place in places if isinstance(place, ast.Name)]
        if len(names) < len(places) or isinstance(expr, Number | Parameter):
            raise self.error(
                f"'{name}(' needs a boundary or named positions, as in u(boundary) or u(t=0). "
                f"For a product write {name}*(."
            )
        if names:
            self.boundaries[frozenset(names)] = None
        return self.at(expr, [keyword for keyword in keywords if keyword not in naming])

    def at(self, expr: Expr, keywords: list[ast.keyword]) -> Expr:
        position: dict[str, Expr] = {}
        states: dict[Expr, Expr] = {}
        for keyword in keywords:
            name = keyword.arg or "**"
            value = self.position(keyword.value)
            if name in position:
                raise self.error(f"'{name}' is fixed twice in one call. Keep one.")
            if name in self.scope.coordinates:
                position[name] = value
            elif isinstance(self.scope.names.get(name), State) and not isinstance(expr, State):
                states[State(name)] = value
            else:
                raise self.error(
                    f"'{name}' is not a coordinate ({', '.join(self.scope.coordinates)}). "
                    "Add it to [domain] if it is one."
                )
        if position:
            self.positions.setdefault(frozenset(position.items()), position)
        self.spend(expr.size)
        return fix(rewrite(expr, states.get), position)

    def position(self, node: ast.expr) -> Expr:
        match node:
            case ast.Name("inf") | ast.UnaryOp(ast.UAdd(), ast.Name("inf")):
                return Number(math.inf)
            case ast.UnaryOp(ast.USub(), ast.Name("inf")):
                return Number(-math.inf)
        expr = self.build(node)
        varies = any(
            isinstance(part, State | Function | Coordinate | ByMaterial) for part in find(expr, Expr)
        )
        if varies and not (self.scope.moves and free_coordinates(expr, self.scope.coordinates) == ("t",)):
            raise self.error(
                "a position is made of numbers, constants and unknown constants. "
                "One that moves must be an end of [domain] or of a material."
            )
        return expr

    def call(self, name: str, arguments: list[ast.expr]) -> Expr:
        match name, arguments:
            case "diff", [body, ast.Name("n")] if self.scope.region and "n" not in self.scope.coordinates:
                return self.outward(self.build(body))
            case "diff", [body, ast.Name(axis)] if self.held is not None and axis != "t":
                return self.placeholder({axis: _Builder(self.text, self.scope).build(body)})
            case "div", [body] if self.held is not None:
                inner = _Builder(self.text, self.scope)
                return self.placeholder({axis: inner.component(body, axis) for axis in self.space()})
            case "diff", [body, *by] if by:
                return self.derivative(self.build(body), *map(self.coordinate, by))
            case "mean" | "integral", [body, over]:
                coordinate = self.coordinate(over)
                if coordinate in self.scope.region:
                    raise self.error(f"{name}() cannot run along '{coordinate}' in a [region].")
                if coordinate not in self.scope.ranges:
                    raise self.error(
                        f"{name}() needs a finite range for '{coordinate}'. Give it in [domain]."
                    )
                low, high = self.scope.ranges[coordinate]
                total = Integral(self.build(body), coordinate, low, high)
                if find(total, Search):
                    raise self.error(f"{name}() cannot hold highest(), lowest() or when().")
                return multiply(Number(1 / (high - low)), total) if name == "mean" else total
            case "lap", [body]:
                expr = self.build(body)
                return add(*(self.derivative(expr, axis, axis) for axis in self.space()))
            case "div", [body]:
                return add(*(self.derivative(self.component(body, axis), axis) for axis in self.space()))
            case "grad", [_]:
                raise self.error(
                    "grad() belongs inside div(), as in div(k*grad(u)). For one component write u_x."
                )
            case "min" | "max", [_, _, *_]:
                return reduce(lambda a, b: _call(name, a, b), map(self.build, arguments))
            case _, [argument] if name in BUILT_IN and name not in ("min", "max"):
                return _call(name, self.build(argument))
        example = {"diff": "u, x", "mean": "u, x", "integral": "u, x", "min": "a, b", "max": "a, b"}.get(
            name, "u"
        )
        raise self.error(f"'{name}' has the wrong arguments. Write it as {name}({example}).")

    def placeholder(self, components: dict[str, Expr]) -> Expr:
        assert self.held is not None
        self.held[stand_in := Parameter(f"#divergence {len(self.held)}")] = components
        return stand_in

    def coordinate(self, node: ast.expr) -> str:
        if isinstance(node, ast.Name) and node.id in self.scope.coordinates:
            return node.id
        if isinstance(node, ast.Name):
            raise self.error(f"'{node.id}' is not a coordinate. Add it to [domain] if it is one.")
        raise self.error("a coordinate's name belongs after the comma, as in diff(u, x) or diff(u, x, x).")

    def space(self) -> list[str]:
        axes = [name for name in self.scope.coordinates if name != "t"]
        if "r" in axes:
            raise self.error(
                "lap() and div() are Cartesian. Write u_rr + u_r/r for a cylinder or "
                "u_rr + 2*u_r/r for a sphere; with a coefficient, diff(r*k*u_r, r)/r."
            )
        if not axes:
            raise self.error(
                "lap() and div() need the space coordinates. List them in [domain], or write u_xx."
            )
        return axes

    def component(self, node: ast.expr, axis: str) -> Expr:
        """One component of a vector expression: sums of multiples of grad()."""
        match node:
            case ast.Call(ast.Name("grad"), [body], []):
                return self.derivative(self.build(body), axis)
            case ast.UnaryOp(ast.USub(), operand) if not isinstance(operand, ast.UnaryOp):
                return multiply(MINUS_ONE, self.component(operand, axis))
            case ast.BinOp(_, ast.Add() | ast.Sub()):
                chain = operands(node, ast.Add, ast.Sub)
                return add(
                    *(multiply(Number(-1.0 if minus else 1.0), self.component(n, axis)) for n, minus in chain)
                )
            case ast.BinOp(_, ast.Mult() | ast.Div()):
                chain = operands(node, ast.Mult, ast.Div)
                vectors = [n for n, divide in chain if _is_vector(n) and not divide]
                if len(vectors) == 1:
                    scalars = (self.factor(n, divide) for n, divide in chain if n is not vectors[0])
                    return multiply(*scalars, self.component(vectors[0], axis))
        raise self.error("div() takes a multiple of grad(), as in div(k*grad(u)).")


def _is_vector(node: ast.expr) -> bool:
    """Whether grad() occurs outside any other call: div(grad(u)) is a scalar."""
    pending: list[ast.AST] = [node]
    while pending:
        part = pending.pop()
        if not isinstance(part, ast.Call):
            pending.extend(ast.iter_child_nodes(part))
        elif isinstance(part.func, ast.Name) and part.func.id == "grad":
            return True
    return False


def _call(name: str, *arguments: Expr) -> Expr:
    call = Call(name, arguments)
    if all(isinstance(argument, Number) for argument in arguments):
        with np.errstate(all="ignore"):
            return Number(float(evaluate(call, {})))
    return call
