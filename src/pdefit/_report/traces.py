"""Traces as they are drawn: along what, and with which of their readings."""

from collections.abc import Callable

import numpy as np
from numpy.typing import NDArray

from .._records import Array, Trace

# The fit at close points along a trace, if its own readings are too few to draw it by.
Curves = Callable[[Trace], tuple[Array, Array] | None]


def varying(trace: Trace) -> list[str]:
    return [name for name, points in trace.points.items() if points.size and points.min() < points.max()]


def along(trace: Trace) -> str | None:
    """The one coordinate that the trace follows. None for scattered or repeated readings."""
    names = varying(trace)
    return names[0] if len(names) == 1 else None


def residuals(trace: Trace) -> Array:
    """Reading minus fit, in standard deviations of the noise."""
    with np.errstate(all="ignore"):
        miss = np.log(trace.values / trace.fitted) if trace.relative else trace.values - trace.fitted
        return miss / (trace.noise or 1.0)


def signal_to_noise(trace: Trace) -> float:
    with np.errstate(all="ignore"):
        fitted = np.log(trace.fitted) if trace.relative else trace.fitted
        return float(np.nan_to_num(np.std(fitted) / (trace.noise or 1.0)))


def shown(trace: Trace, limit: int) -> NDArray[np.intp]:
    """About `limit` readings in order: a fair sample, and the worst missed so that no spike is lost."""
    count = trace.values.size
    chosen = np.arange(count)
    if count > limit:
        worst = np.argpartition(np.nan_to_num(np.abs(residuals(trace))), -(limit // 100 + 1))
        # Random, since a stride would alias with a periodic signal or a scanning sensor.
        sample = np.random.default_rng(0).choice(count, limit, replace=False)
        chosen = np.unique(np.concatenate([sample, worst[-(limit // 100 + 1) :], [0, count - 1]]))
    if coordinate := along(trace):
        return chosen[np.argsort(trace.points[coordinate][chosen], kind="stable")]
    return chosen
