"""Readings that measure nothing: a logger's fault values, spikes, and flat runs at a limit."""

import numpy as np

from .._policy import POLICY
from .._records import ROUNDING, Array, Mask
from .sensors import Sensors, Stream

_QUARTILE, _AT_QUARTILE = 0.75, 1.15  # that point of a normal variable's absolute value


def wild_readings(sensors: Sensors) -> Mask:
    """Readings so far from all others, like a logger's -999, that they would spoil even the scales."""
    wild = np.zeros(sensors.count, bool)
    for streams in sensors.quantities:
        # A fault value counts once, however long it lasts.
        distinct = np.unique(np.concatenate([stream.values for stream in streams]))
        trimmed = int(np.ceil(POLICY.slight / 2 * len(distinct)))
        if len(distinct) <= POLICY.neighbours or streams[0].counts:
            continue
        low, high = distinct[[trimmed, -1 - trimmed]]
        for stream in streams:
            # Among scattered readings, or at a record's end, a true peak may be caught only once.
            reach = np.full(len(stream.rows), POLICY.spike**2)
            reach[1:-1] = POLICY.spike if stream.ordered else POLICY.spike**2
            far = np.flatnonzero(np.abs(stream.values - (low + high) / 2) > reach * (high - low))
            if len(far):
                around = stream.values[stream.neighbours(far)]
                # A sharp peak has shoulders; a fault has at most its own kind beside it.
                level = np.abs(around - stream.values[far, None]) < ROUNDING * (high - low)
                alone = np.all(level | (np.abs(around - (low + high) / 2) < high - low), axis=1)
                wild[stream.rows] = np.isin(stream.values, stream.values[far[alone]])
    return wild


def flat_runs(stream: Stream, residual: Array, signal: float) -> Mask:
    """Readings of a sensor that is stuck or at a limit, where the model does not round to them."""
    flat, values = np.zeros(len(residual), bool), stream.values
    least = stream.resolution + POLICY.clean * signal
    for rows in stream.repeats:
        flat[rows] |= np.mean(residual[rows] ** 2) > least**2
    flat &= ~stream.censored
    inside = ~flat
    for side in (1, -1):
        limit = np.max(side * values)
        if flat[side * values == limit].all() and inside.any():
            # Near a limit only the noise towards one side is left, so the model says which readings count.
            clear = limit - side * (values + residual) - 2 * np.sqrt(np.mean(residual[inside] ** 2))
            flat |= (clear < 0) & (np.mean(clear[side * values == limit] < 0) > 1 / 2)
    flat &= ~stream.censored
    return flat if np.sum(~flat) >= POLICY.redundancy else np.zeros_like(flat)


def spikes(stream: Stream, residual: Array, kept: Mask, least: float) -> Mask:
    """Lone readings far from both the model and their neighbours."""
    found = np.zeros(len(residual), bool)
    if kept.sum() < 2 * POLICY.neighbours or np.ptp(residual) < least:
        return found
    centred = np.abs(residual - np.median(residual[kept]))
    # The 75% point rather than the median, which a coarse digitiser makes zero; raised by its own error.
    scale = np.quantile(centred[kept], _QUARTILE) / _AT_QUARTILE * (1 + np.sqrt(2 / kept.sum()))
    scale = max(scale, stream.resolution / 2)
    stated = 0.0 if stream.sigma is None else stream.sigma
    suspects = np.flatnonzero(kept & (centred > np.maximum(POLICY.spike * np.maximum(scale, stated), least)))
    if len(suspects):
        # Where the model misses or the noise is larger, the neighbours stray too.
        around = residual[stream.neighbours(suspects)]
        middle = np.median(around, axis=1)
        local = np.quantile(np.abs(around - middle[:, None]), POLICY.most, axis=1)
        jump = np.abs(residual[suspects] - middle)
        # And where the reading is just like its neighbours, the spike is in the model.
        apart = np.abs(
            stream.values[suspects] - np.median(stream.values[stream.neighbours(suspects)], axis=1)
        )
        found[suspects] = (jump > POLICY.spike * np.maximum(local, POLICY.most * scale)) & (
            apart > jump / POLICY.spike
        )
    return found
