"""The inputs and the tables between their rows, as piecewise polynomials.

A jump's breakpoint is the next float after its time, so that a reading at that very time comes before it.
"""

from itertools import pairwise
from typing import Any

import numpy as np

from .._readings import Input, Run
from .._records import ROUNDING, Array

_PULSE = 1e-8  # of the duration: an impulse is so brief a pulse, which both solvers give steps of its own


def interpolants(run: Run) -> dict[str, Any]:
    """A piecewise polynomial for each input and table, called with points and the order of a derivative.

    Between jumps an input is smooth and never overshoots, unless it is to run straight.
    """
    curves = {name: _tabulated(*columns) for name, columns in run.tables.items()}
    for name, own in run.inputs.items():
        if own.between == "impulses":
            curves[name] = _pulses(own, run.domain[run.model.coordinates[-1]])
        elif own.between == "hold":
            curves[name] = _levels(own.times[1:], own.values)
        else:
            curves[name] = _smooth(own)
    return curves


def is_held(curve: Any) -> bool:
    """Whether it is constant between its jumps."""
    return len(curve.c) == 1


def jumps(curve: Any) -> Array:
    if is_held(curve):
        return np.asarray(curve.x[1:-1][np.diff(curve.c[0]) != 0])
    gaps = np.abs(curve(np.nextafter(curve.x[1:-1], -np.inf)) - curve.c[-1, 1:])
    rounding = ROUNDING * np.ptp(curve.c[-1]) + 2 * np.abs(curve.c[-2, :-1] * np.spacing(curve.x[1:-1]))
    return np.asarray(curve.x[1:-1][gaps > rounding])


def events(run: Run) -> Array:
    """The times within the domain at which an input jumps, in order."""
    curves, (low, high) = interpolants(run), run.domain[run.model.coordinates[-1]]
    times = np.unique(np.concatenate([[], *(jumps(curves[name]) for name in run.inputs)]))
    slack = _PULSE * _PULSE**0.25 * (high - low)
    return times[(np.diff(times, prepend=low) > slack) & (low + slack < times) & (times < high - slack)]


def _pieces(coefficients: Array, breakpoints: Array) -> Any:
    from scipy.interpolate import PPoly

    return PPoly(coefficients, breakpoints)


def _levels(changes: Array, values: Array) -> Any:
    """A step function, which has `values[n]` up to `changes[n]` and the last value after them."""
    real = np.flatnonzero(np.diff(values))
    inner = np.nextafter(changes[real], np.inf)
    reach = 1 + np.abs(inner).max(initial=0.0)
    return _pieces(values[None, np.append(0, real + 1)], np.r_[-2 * reach, inner, 2 * reach])


def _pulses(doses: Input, period: tuple[float, float]) -> Any:
    duration = np.ptp(period) if np.isfinite(np.ptp(period)) else 1.0
    width = max(_PULSE * duration, float(np.spacing(np.abs(doses.times).max(initial=0.0))) / ROUNDING**0.5)
    starts = doses.times
    ends = np.minimum(starts + width, (starts + np.append(starts[1:], np.inf)) / 2)
    heights = np.column_stack([doses.values / (ends - starts), 0 * starts])
    return _levels(np.column_stack([starts, ends]).ravel(), np.append(0.0, heights))


def _smooth(record: Input) -> Any:
    from scipy.interpolate import PchipInterpolator

    times, values, between = record
    steps = np.flatnonzero(np.diff(times) == 0) + 1
    if not np.any(np.diff(values) * np.diff(times)):
        return _levels(times[steps], values[np.append(0, steps)])
    coefficients, breakpoints = [], []
    for first, last in pairwise([0, *steps, len(times)]):
        # A step at the very start leaves one row before it.
        t, v = (
            (times[first:last], values[first:last])
            if last > 1
            else (times[:1] - [np.ptp(times), 0], values[[0, 0]])
        )
        coefficients.append(
            np.array([np.diff(v) / np.diff(t), v[:-1]])
            if between == "straight"
            else PchipInterpolator(t, v).c
        )
        breakpoints += [np.nextafter(t[:1], np.inf) if first else t[:1], t[1:-1]]
    return _pieces(np.hstack(coefficients), np.concatenate([*breakpoints, times[-1:]]))


def _tabulated(arguments: Array, values: Array) -> Any:
    """A cubic spline whose slopes are limited to keep it monotone where the table is.

    It goes on straight beyond the ends, where only a fit that is still on its way may ask.
    """
    from scipy.interpolate import CubicHermiteSpline, CubicSpline

    secants = np.diff(values) / np.diff(arguments)
    before, after = np.append(secants[0], secants), np.append(secants, secants[-1])
    slopes, most = CubicSpline(arguments, values)(arguments, 1), 3 * np.minimum(np.abs(before), np.abs(after))
    slopes = np.where(
        before * after < 0,
        np.clip(slopes, -most, most),
        np.sign(after) * np.clip(slopes * np.sign(after), 0, most),
    )
    reach = np.ptp(arguments)
    return CubicHermiteSpline(
        np.r_[arguments[0] - reach, arguments, arguments[-1] + reach],
        np.r_[values[0] - reach * slopes[0], values, values[-1] + reach * slopes[-1]],
        np.r_[slopes[0], slopes, slopes[-1]],
    )
