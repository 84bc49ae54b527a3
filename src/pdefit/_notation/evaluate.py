"""The value of an expression, for numbers or arrays."""

import operator
from collections.abc import Callable
from functools import reduce
from typing import Any

import numpy as np

from .tree import Call, Expr, Number, Power, Product, Sum


def _special(name: str) -> Callable[[Any], Any]:
    def call(s: Any) -> Any:
        import scipy.special

        return getattr(scipy.special, name)(s)

    return call


def _censored(z: Any, slope: bool = False) -> Any:
    """The residual whose square is minus twice the log chance of a reading past a limit, or its slope.

    The model is z standard deviations on the near side of that limit.
    """
    from scipy.special import log_ndtr

    z = np.clip(z, -_FAR, None)
    log_chance = log_ndtr(-z)
    residual = np.sqrt(-2 * log_chance)
    if not slope:
        return residual
    # Far out, the two large logarithms would cancel.
    return np.where(z < _FAR**2, np.exp(-(z**2) / 2 - log_chance) / np.sqrt(2 * np.pi) / residual, 1.0)


_FAR = 30.0  # standard deviations, beyond which a chance rounds to zero
CENSORED, CENSORED_SLOPE = "#censored", "#censored slope"
WHERE = "#where"  # its second argument where the first is zero or more, and elsewhere its third
BUILT_IN: dict[str, Callable[..., Any]] = {
    **{name: getattr(np, name) for name in ("sin", "cos", "tan", "exp", "log", "sqrt", "abs")},
    **{name: getattr(np, name) for name in ("sinh", "cosh", "tanh")},
    "erf": _special("erf"),
    "erfc": _special("erfc"),
    "min": np.minimum,
    "max": np.maximum,
    "step": lambda s: np.heaviside(s, 0.5),
    WHERE: lambda s, above, below: np.where(s >= 0, above, below),
    CENSORED: _censored,
    CENSORED_SLOPE: lambda z: _censored(z, slope=True),
}


def evaluate(expr: Expr, known: dict[Expr, Any], leaf: Callable[[Any], Any] | None = None) -> Any:
    """The value, given the node values in `known`, which also collects every value computed on the way.

    `leaf` is asked for each Coordinate, Parameter, State, Function or Integral that `known` lacks.
    """
    if isinstance(expr, Number):
        return expr.value
    value = known.get(expr)
    if value is None:
        match expr:
            case Sum(operands):
                value = reduce(operator.add, [evaluate(operand, known, leaf) for operand in operands])
            case Product(operands):
                value = reduce(operator.mul, [evaluate(operand, known, leaf) for operand in operands])
            case Power(base, exponent):
                value = np.asarray(evaluate(base, known, leaf), float) ** evaluate(exponent, known, leaf)
            case Call(name, arguments):
                value = BUILT_IN[name](*(evaluate(argument, known, leaf) for argument in arguments))
            case _ if leaf is not None:
                value = leaf(expr)
            case _:
                raise KeyError(expr)
        known[expr] = value
    return value
