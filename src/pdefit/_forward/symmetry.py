"""Changes of the unknowns that leave every equation, condition and reading as it is."""

import math
from collections.abc import Iterator, Mapping
from dataclasses import replace
from itertools import combinations
from typing import Any

import numpy as np

from .._notation import Coordinate, Expr, Integral, Parameter, evaluate
from .._policy import POLICY
from .._records import ROUNDING, Array
from .observations import Observations

Values = Mapping[str, float]
Symmetry = Mapping[str, tuple[str, int]]  # for a name: the one whose value it takes, and a sign


def same_model(observations: Observations, one: Values, other: Values, tolerance: float) -> bool:
    """Whether the two give the same expressions, within that share of the change part of the way between."""
    between = {name: value + (other[name] - value) / math.e for name, value in one.items()}
    exprs = [expr for name in one if one[name] != other[name] for expr in observations.holding.get(name, ())]
    for expr in exprs:
        start, middle, end = (_sampled(expr, observations, own) for own in (one, between, other))
        # Where the unknowns seem to have no effect at all, the sample has missed the place.
        if not np.linalg.norm(end - start) < tolerance * np.linalg.norm(middle - start):
            return False
    return bool(exprs)


def _sampled(expr: Expr, observations: Observations, values: Values) -> Array:
    """The expression at random points, with arbitrary functions for the states and inputs."""
    rng, domain, known = np.random.default_rng(0), observations.runs[0].domain, dict[Expr, Any]()

    def leaf(node: Expr) -> Any:
        if isinstance(node, Parameter):
            return values[node.name]
        shares = rng.random(POLICY.samples // 4)
        if isinstance(node, Coordinate) and np.isfinite(domain.get(node.name, np.inf)).all():
            return np.interp(shares, (0, 1), domain[node.name])
        inside = [evaluate(child, known, leaf) for child in node.children]
        return inside[0] if isinstance(node, Integral) else 2 + np.sin(sum(inside) + np.pi * shares)

    with np.errstate(all="ignore"):
        return np.asarray(evaluate(expr, known, leaf), float)


def symmetries(observations: Observations) -> Iterator[Symmetry]:
    """The changes of one or two signs, and the swaps of two unknowns, that leave the model as it is."""
    declared = observations.declared
    values = dict(
        zip(declared, np.random.default_rng(0).uniform(1 / 2, 1, len(declared)).tolist(), strict=True)
    )
    names = [name for name, own in declared.items() if name in observations.holding and not own.prior]
    pairs = list(combinations(names, 2)) if len(names) <= POLICY.few else []
    even: set[str] = set()
    for change in [
        *({name: (name, -1)} for name in names),
        *({a: (a, -1), b: (b, -1)} for a, b in pairs),
        *({a: (b, 1), b: (a, 1)} for a, b in pairs),
    ]:
        signs = all(sign < 0 for _, sign in change.values())
        if not (signs and even & set(change)) and same_model(
            observations, values, _applied(change, values), ROUNDING
        ):
            even |= set(change) if signs else set()
            yield change


def _applied(change: Symmetry, values: Values) -> dict[str, float]:
    return {**values, **{name: sign * values[source] for name, (source, sign) in change.items()}}


def images(observations: Observations, changes: list[Symmetry], values: Values) -> Iterator[Values]:
    """What the symmetries make of the values, where the user's bounds allow it."""
    declared = observations.declared
    for image in (_applied(change, values) for change in changes):
        if all(declared[name].min <= value <= declared[name].max for name, value in image.items()):
            yield image


def positive_where_free(observations: Observations, changes: list[Symmetry]) -> Observations:
    """The observations with a bound at zero on each unknown whose sign nothing else chooses."""
    declared, bounded = observations.declared, {}
    for change in changes:
        own = [declared[name] for name, (_, sign) in change.items() if sign < 0]
        if own and all(
            each.min == -each.max and (each.guess or 0) >= 0 and not each.optional for each in own
        ):
            bounded[next(iter(change))] = replace(own[0], min=0.0)
    runs = [
        replace(
            run,
            model=replace(run.model, unknowns={n: bounded.get(n, u) for n, u in run.model.unknowns.items()}),
        )
        for run in observations.runs
    ]
    return Observations(runs) if bounded else observations
