"""The uncertainty of any expression: to first order or, where that is poor, by draws."""

from collections.abc import Callable, Mapping
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from .._forward.estimates import Estimates
from .._forward.response import Response, Variants
from .._forward.states import Points, chunks
from .._notation import Expr, State, find
from .._policy import POLICY
from .._records import NORMAL_95, TINY, Array, Estimate

# Given variants to first order, the same ones solved for in full; or None if that would take long.
Resolver = Callable[[Response], Response | None]

_SKEW = 30.0  # the most that one side of an interval is taken to exceed the other


class Spread(NamedTuple):
    value: Array
    deviation: Array  # to first order
    low: Array  # of 95%
    high: Array


class Propagation:
    def __init__(
        self, response: Response, params: Mapping[str, Estimate], resolver: Resolver | None = None
    ) -> None:
        self._response, self._params, self._resolver = response, params, resolver
        self._draws: dict[int, tuple[Array, Response]] = {}

    def __call__(self, expr: Expr, points: Points) -> Spread:
        parts = chunks(points, max(self._response.directions, POLICY.samples))
        return Spread(*np.hstack([self._spread(expr, own) for own in parts]))

    def _spread(self, expr: Expr, points: Points) -> Array:
        value, changes = self._response.slopes(expr, points)
        deviation = np.linalg.norm(changes, axis=1)
        found = np.array([value, deviation, value - NORMAL_95 * deviation, value + NORMAL_95 * deviation])
        # As for an unknown itself. A well fixed value of poorly fixed unknowns lies along a curved valley,
        # which draws would leave.
        poor = deviation > POLICY.lopsided * np.abs(value)
        if poor.any() and (self._resolver or not isinstance(expr, State)):
            mix, drawn = self._drawn(
                POLICY.samples // 2 if find(expr, State) else POLICY.neighbours * POLICY.samples
            )
            values = drawn.read(expr, {name: own[poor] for name, own in points.items()})
            found[2:, poor] = value[poor] + _limits(
                values[:, 1:] - values[:, :1], changes[poor] @ mix / deviation[poor, None]
            )
        return found

    def _drawn(self, count: int) -> tuple[Array, Response]:
        if count not in self._draws:
            half = np.random.default_rng(0).standard_normal((self._response.directions, count // 2))
            varied = self._response.varied(mix := np.hstack([half, -half]))
            assert varied.variants
            values = _skewed(varied.estimates, varied.variants.values, self._params)
            varied = replace(varied, variants=Variants(varied.variants.mix, values))
            solved = self._resolver and count < POLICY.samples and self._resolver(varied)
            self._draws[count] = mix, solved or varied
        return self._draws[count]


def _limits(draws: Array, linear: Array) -> Array:
    """[end, point]: the 95% limits of the `draws`, with the standardised `linear` ones as control variates.

    Each limit is read at the rank where those pass theirs. A draw with no value, as of a time that never
    comes, ranks highest.
    """
    draws, linear, rows, ends = np.sort(draws, axis=1), np.sort(linear, axis=1), np.arange(len(draws)), []
    for limit in (-NORMAL_95, NORMAL_95):
        rank = np.clip(np.sum(linear < limit, axis=1), 1, linear.shape[1] - 1)
        share = (limit - linear[rows, rank - 1]) / (linear[rows, rank] - linear[rows, rank - 1] + TINY)
        ends.append(draws[rows, rank - 1] + share * (draws[rows, rank] - draws[rows, rank - 1]))
    return np.array(ends)


def _skewed(estimates: Estimates, values: Array, params: Mapping[str, Estimate]) -> Array:
    """Normal draws of the unknowns made log-normal, as far as each one's own interval is lopsided."""
    unknowns, bent = estimates.unknowns, values.copy()
    for name, index in unknowns.constants.items():
        if name in params and (interval := params[name].interval):
            down, up = np.abs(np.subtract(interval, params[name].value)) / unknowns.scale[index] + TINY
            rate = np.log(np.clip(up / down, 1 / _SKEW, _SKEW))
            if abs(rate) > POLICY.faint:
                centre, width = values[index, 0], NORMAL_95 * np.linalg.norm(estimates.changes[index])
                reach = max(up, down) / abs(np.expm1(abs(rate))) * np.sign(rate)
                bent[index] = centre + reach * np.expm1(rate * (values[index] - centre) / width)
    return np.clip(bent, unknowns.low[:, None], unknowns.high[:, None])
