"""Intervals and bands that allow for the noise, for a model that misses a little, and for the numerics."""

from dataclasses import dataclass

import numpy as np

from .._inference.covariance import Spread, honest_spread, inverse, white_spread, widest
from .._inference.misfit import Misfit
from .._inference.noise import CLEAN, chi_square_limit
from .._inference.student import student_95
from .._optimize import Normal
from .._pinn.observations import readings_of
from .._records import Array, Estimate
from .polished import Polished
from .settling import Ending

_MOST_GROUPS = 10  # of sensors to leave out in turn


@dataclass(frozen=True)
class Leverage:
    """The constants when each sensor, or group of neighbours, is left out."""

    names: list[str]
    shared: Array  # [group, shared parameter]


@dataclass(frozen=True)
class Uncertainty:
    spread: Spread
    widening: Array  # of each standard error, over that for white noise
    leverage: Leverage | None


def uncertainty(ending: Ending, misfit: Misfit, plain: bool) -> Uncertainty:
    polished = ending.polished
    white = white_spread(polished.regression)
    spread = white if plain else honest_spread(polished.regression)
    covariance, leverage = spread.covariance, None
    if not plain and polished.misfit > CLEAN and _systematic(polished, spread, misfit):
        leverage = _leave_out(polished)
    if leverage:
        # The jackknife, about the fit itself: sensors that all pull one way should not cancel.
        shifts = leverage.shared - polished.point.shared
        covariance = widest(covariance, shifts.T @ shifts * (1 - 1 / len(shifts)))
    widening = np.sqrt(np.diag(covariance) / np.diag(white.covariance))
    covariance = covariance + np.outer(ending.change, ending.change)
    return Uncertainty(Spread(covariance, spread.freedom, spread.correlation), widening, leverage)


def biased_sensors(polished: Polished, correlation: float) -> bool:
    """Whether the sensors' mean residuals are larger than their noise explains."""
    fit = polished.regression
    parts = [fit.residual[stream.rows] for stream in fit.sensors.streams if stream.ordered]
    if len(parts) < 2:
        return False
    statistic = sum(part.sum() ** 2 / len(part) / max(part.var(), 1e-300) for part in parts)
    return bool(statistic * (1 - correlation) / (1 + correlation) > 1.2 * chi_square_limit(len(parts)))


def _systematic(polished: Polished, spread: Spread, misfit: Misfit) -> bool:
    return spread.correlation > 0.2 or biased_sensors(polished, spread.correlation) or misfit.gross


def _leave_out(polished: Polished) -> Leverage | None:
    streams = [stream for stream in polished.regression.sensors.streams if stream.ordered]
    if len(streams) < 2 or not polished.shape.unknowns.constants:
        return None
    if len(polished.shape.runs) > 1 and len(streams) <= 3 * _MOST_GROUPS:
        groups = [[stream] for stream in streams]
    else:
        groups = [
            [streams[n] for n in part]
            for part in np.array_split(range(len(streams)), min(len(streams), _MOST_GROUPS))
        ]
    normal, constants = (
        Normal(polished.centred, polished.point),
        list(polished.shape.unknowns.constants.values()),
    )
    usual = np.diag(inverse(polished.tangent.schur))[constants]
    room = polished.objective.low - polished.point.shared, polished.objective.high - polished.point.shared
    names, results = [], []
    for group in groups:
        dropped = np.zeros(polished.regression.sensors.count, bool)
        for stream in group:
            dropped[stream.rows] = True
        rest = normal.without([dropped[readings_of(sheet)] for sheet in polished.data_sheets])
        factor = rest.factor()
        # Without a sensor that an unknown cannot do without, its value is only noise.
        if np.all(np.diag(inverse(factor.schur))[constants] < 400 * usual):
            names.append(f"'{group[0].name}'" + (f" to '{group[-1].name}'" if len(group) > 1 else ""))
            results.append(polished.point.shared + factor.step(rest.gradient, *room)[0].shared)
        del rest, factor
    return Leverage(names, np.array(results)) if len(names) > 1 else None


def estimate(polished: Polished, doubt: Uncertainty, index: int, profile: bool = False) -> Estimate:
    """One shared parameter in the user's units. With `profile`, the likelihood's shape bends the interval."""
    objective, value = polished.objective, float(polished.point.shared[index])
    stderr = float(np.sqrt(doubt.spread.covariance[index, index]))
    half = student_95(doubt.spread.freedom) * stderr
    ends = [value - half, value + half]
    if profile:
        # The likelihood has its own curvature, and is walked only as far as white noise would take it.
        reach = half / doubt.widening[index]
        ends = [value + side * half / reach * _profiled(polished, index, side, reach) for side in (-1, 1)]
    scale = float(polished.shape.unknowns.scale[index])
    low, high = (float(np.clip(end, objective.low[index], objective.high[index])) * scale for end in ends)
    return Estimate(value * scale, stderr * scale, (low, high))


def _profiled(polished: Polished, index: int, side: int, reach: float) -> float:
    """How far to that side the cost has risen as much as its parabola does at `reach`."""
    value, objective = polished.point.shared[index], polished.objective
    room = abs((objective.high if side > 0 else objective.low)[index] - value)
    target = reach**2 / inverse(polished.tangent.schur)[index, index]
    distance = reach
    for _ in range(4):
        tried = min(distance, 0.98 * room)
        rise = polished.rise_at(index, value + side * tried)
        if tried < distance and rise < target:
            return float(max(room, reach))
        factor = float(np.clip(np.sqrt(target / max(rise, 1e-300)), 0.5, 2.0))
        distance = tried * factor
        if abs(factor - 1) < 0.05:
            break
    return distance


def directions(covariance: Array, most: int | None = None) -> Array:
    """[parameter, direction], whose product with its transpose is the covariance, or a sketch of it."""
    scale = np.sqrt(np.maximum(np.diag(covariance), 1e-300))
    values, vectors = np.linalg.eigh(covariance / scale / scale[:, None])
    factor = (scale[:, None] * vectors * np.sqrt(np.maximum(values, 0)))[:, values > 1e-9]
    if most is None or factor.shape[1] <= most:
        return factor
    return factor @ np.random.default_rng(0).normal(size=(factor.shape[1], most)) / most**0.5
