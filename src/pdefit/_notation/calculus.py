"""Derivatives of expressions, and their values on a face."""

import math
from collections.abc import Callable, Mapping
from dataclasses import replace

from .evaluate import CENSORED, CENSORED_SLOPE, WHERE
from .tree import (
    MINUS_ONE,
    ONE,
    ZERO,
    ByMaterial,
    Call,
    Coordinate,
    Expr,
    Function,
    Integral,
    Number,
    Power,
    Product,
    Search,
    State,
    Sum,
    add,
    by_material,
    multiply,
    power,
    rewrite,
    subtract,
)

_TWO = Number(2.0)


def _gaussian(s: Expr, sign: float) -> Expr:
    return multiply(
        Number(sign * 2 / math.sqrt(math.pi)), Call("exp", (multiply(MINUS_ONE, power(s, _TWO)),))
    )


_SLOPES: dict[str, Callable[[Expr], Expr]] = {
    "sin": lambda s: Call("cos", (s,)),
    "cos": lambda s: multiply(MINUS_ONE, Call("sin", (s,))),
    "tan": lambda s: add(ONE, power(Call("tan", (s,)), _TWO)),
    "exp": lambda s: Call("exp", (s,)),
    "log": lambda s: power(s, MINUS_ONE),
    "sqrt": lambda s: multiply(Number(0.5), power(s, Number(-0.5))),
    "abs": lambda s: subtract(multiply(_TWO, Call("step", (s,))), ONE),
    "sinh": lambda s: Call("cosh", (s,)),
    "cosh": lambda s: Call("sinh", (s,)),
    "tanh": lambda s: subtract(ONE, power(Call("tanh", (s,)), _TWO)),
    "erf": lambda s: _gaussian(s, 1),
    "erfc": lambda s: _gaussian(s, -1),
    "step": lambda s: ZERO,
    CENSORED: lambda s: Call(CENSORED_SLOPE, (s,)),
}


def _chain_rule(expr: Expr, of_leaf: Callable[[Expr], Expr]) -> Expr:
    done: dict[Expr, Expr] = {}

    def d(node: Expr) -> Expr:
        if node not in done:
            done[node] = derive(node)
        return done[node]

    def derive(node: Expr) -> Expr:
        if (direct := of_leaf(node)) != ZERO:
            return direct
        match node:
            case Sum(operands):
                return add(*map(d, operands))
            case Product(factors):
                return add(
                    *(
                        multiply(*factors[:i], d(f), *factors[i + 1 :])
                        for i, f in enumerate(factors)
                        if d(f) != ZERO
                    )
                )
            case Power(base, exponent):
                return add(
                    multiply(exponent, power(base, add(exponent, MINUS_ONE)), d(base)),
                    multiply(node, Call("log", (base,)), d(exponent)),
                )
            case Call("min" | "max" as name, (a, b)):
                first_wins = Call("step", (subtract(a, b) if name == "max" else subtract(b, a),))
                return add(multiply(first_wins, d(a)), multiply(subtract(ONE, first_wins), d(b)))
            case Call(name, (s, above, below)) if name == WHERE:
                return where(s, d(above), d(below))
            case ByMaterial(options, at):
                return by_material(tuple(map(d, options)), at)
            case Call(name, (s,)):
                return multiply(_SLOPES[name](s), d(s))
            case Function(_, arguments, orders):
                raised = (tuple(n + (i == j) for j, n in enumerate(orders)) for i in range(len(orders)))
                return add(
                    *(multiply(replace(node, orders=o), d(a)) for o, a in zip(raised, arguments, strict=True))
                )
            case State(_, _, at):
                return add(*(multiply(_raised(node, name), d(position)) for name, position in at))
            case Integral(body, coordinate):
                bound = of_leaf(Coordinate(coordinate)) != ZERO
                return ZERO if bound else node.rebuilt((d(body),))
        return ZERO

    return d(expr)


def where(switch: Expr, above: Expr, below: Expr) -> Expr:
    return above if above == below else Call(WHERE, (switch, above, below))


def plain_state(expr: Expr) -> str | None:
    """The state whose value this is, in whichever material that is taken."""
    if isinstance(expr, Call) and expr.name == WHERE:
        above, below = map(plain_state, expr.arguments[1:])
        return above if above == below else None
    return expr.name if isinstance(expr, State) and not expr.by else None


def _raised(state: State, coordinate: str) -> State:
    return replace(state, by=tuple(sorted((*state.by, coordinate))))


def differentiate(expr: Expr, coordinate: str) -> Expr:
    """The total derivative along a coordinate."""

    def of_leaf(node: Expr) -> Expr:
        if isinstance(node, State) and coordinate not in dict(node.at):
            return _raised(node, coordinate)
        return ONE if node == Coordinate(coordinate) else ZERO

    return _chain_rule(expr, of_leaf)


def partial(expr: Expr, leaf: Expr) -> Expr:
    """The derivative by one Parameter, State or Function node, with the others held."""
    return _chain_rule(expr, lambda node: ONE if node == leaf else ZERO)


def fix(expr: Expr, position: Mapping[str, Expr]) -> Expr:
    """The expression at a position. Coordinates that a term has already fixed stay as they are."""

    def rule(node: Expr) -> Expr | None:
        match node:
            case Coordinate(name):
                return position.get(name)
            case State(_, _, at):
                own = {name: fix(place, position) for name, place in at}
                return replace(node, at=tuple(sorted({**position, **own}.items())))
            case ByMaterial(options, at):
                own = {**position, **{name: fix(place, position) for name, place in at}}
                placed = tuple(sorted(item for item in own.items() if item[0] != "t"))
                return by_material(tuple(fix(option, position) for option in options), placed)
            case Integral(body, coordinate) | Search(body, coordinate):
                return node.rebuilt((fix(body, {k: v for k, v in position.items() if k != coordinate}),))
        return None

    return rewrite(expr, rule)


def free_coordinates(expr: Expr, coordinates: tuple[str, ...]) -> tuple[str, ...]:
    """Those of the coordinates along which the expression can vary."""
    return tuple(name for name in coordinates if fix(expr, {name: ZERO}) != expr)
