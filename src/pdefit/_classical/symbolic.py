"""Expressions as CasADi graphs."""

import math
import operator
from collections.abc import Callable, Sequence
from functools import reduce
from typing import Any

import casadi as ca
import numpy as np
from scipy import sparse

from .._forward.splines import Spline
from .._notation import WHERE, Call, Expr, Function, Number, Parameter, Power, Product, Sum
from .plan import Plan

_BUILT_IN: dict[str, Callable[..., Any]] = {
    **{name: getattr(ca, name) for name in ("sin", "cos", "tan", "exp", "log", "sqrt", "erf")},
    **{name: getattr(ca, name) for name in ("sinh", "cosh", "tanh")},
    **{"abs": ca.fabs, "min": ca.fmin, "max": ca.fmax},
    "erfc": lambda s: 1 - ca.erf(s),
    WHERE: lambda s, above, below: ca.if_else(s >= 0, above, below),
    "step": lambda s: (1 + ca.sign(s)) / 2,
}


def graph(plan: Plan, expr: Expr, unknowns: Any, known: dict[Expr, Any]) -> Any:
    """The expression's graph. `known` holds its coordinates, states and integrals, and gains every node."""
    layout = plan.unknowns

    def of(node: Expr) -> Any:
        if node not in known:
            known[node] = built(node)
        return known[node]

    def built(node: Expr) -> Any:
        match node:
            case Number(value):
                return ca.DM(value)
            case Parameter(name) if name in plan.each:
                return unknowns[plan.each[name].tolist()] * ca.DM(layout.scale[plan.each[name]])
            case Parameter(name):
                return unknowns[layout.constants[name]] * layout.magnitudes[name]
            case Sum(operands) | Product(operands):
                return reduce(operator.add if isinstance(node, Sum) else operator.mul, map(of, operands))
            case Power(base, Number(exponent)) if exponent == round(exponent):
                return of(base) ** exponent
            case Power(base, exponent):
                # At zero the slope by the base or by the exponent is not finite, though it seldom matters.
                return (of(base) + 1e-100) ** of(exponent)
            case Call("sqrt", (argument,)):
                return ca.sqrt(of(argument) + 1e-100)
            case Call(name, arguments):
                return _BUILT_IN[name](*map(of, arguments))
            case Function(name, (argument,), (order,)) if name in plan.curves:
                return _curve(plan.curves[name].derivative(order), of(argument))
        assert isinstance(node, Function)
        design = _design(layout.splines[node.name], node.orders, [of(a) for a in node.arguments])
        return design @ unknowns[layout.coefficients[node.name]] * layout.magnitudes[node.name]

    return of(expr)


def _curve(pieces: Any, at: Any) -> Any:
    """A piecewise polynomial. A table for each power is looked up in the middle of the piece."""
    knots, counts = pieces.x, np.arange(len(pieces.x), dtype=float)
    options = {"lookup_mode": ["binary"]}
    place = ca.interpolant("place", "linear", [knots], counts, options)(at.T)
    piece = ca.floor(ca.fmin(ca.fmax(place, 0), len(knots) - 1.5))
    rows = np.column_stack([knots[:-1], pieces.c.T])
    table = ca.interpolant("piece", "linear", [counts], np.vstack([rows, rows[-1]]).ravel(), options)
    start, *coefficients = ca.horzsplit(table(piece).T)
    return reduce(lambda total, coefficient: total * (at - start) + coefficient, coefficients)


def _design(spline: Spline, orders: Sequence[int], arguments: Sequence[Any]) -> Any:
    """A derivative of each cubic B-spline, from its truncated powers: [point, coefficient]."""
    rows = max(argument.shape[0] for argument in arguments)
    design = ca.DM.ones(rows)
    for (low, high), count, order, at in zip(spline.ranges, spline.intervals, orders, arguments, strict=True):
        share = (at - low) / (high - low) * ca.DM.ones(rows)
        centres = ca.DM(np.tile(np.arange(-1.0, count + 2), (rows, 1)))
        offset = ca.repmat(count * ca.fmin(ca.fmax(share, 0), 1), 1, count + 3) - centres
        outer, inner = (ca.fmax(reach - ca.fabs(offset), 0) ** (3 - order) for reach in (2, 1))
        factor = (outer - 4 * inner) * math.perm(3, order) / 6
        if order:
            inside = ca.repmat(ca.fabs(share - 0.5) < 0.5 + 1e-9, 1, count + 3)
            factor *= inside * ((1 - 2 * (offset > 0)) * count / (high - low)) ** order
        left, right = np.divmod(np.arange(design.shape[1] * (count + 3)), count + 3)
        design = design[:, left.tolist()] * factor[:, right.tolist()]
    return design


def constant(matrix: sparse.sparray) -> ca.DM:
    own = sparse.csc_array(matrix)
    own.sum_duplicates()
    return ca.DM(ca.Sparsity(*own.shape, own.indptr.tolist(), own.indices.tolist()), own.data.tolist())
