"""How much each reading counts: a noise level for each sensor, and spikes set aside."""

from dataclasses import dataclass

import numpy as np

from .._records import Array, Mask
from .sensors import Sensors, Stream

# Below this share of the signal, residuals are the network's error, and say nothing about the sensors.
CLEAN = 1e-3
_SPIKE = 4.5  # standard deviations; white noise passes it once in 150,000 readings


@dataclass(frozen=True)
class Noise:
    levels: Array  # for each reading, in its own units; their ratios set the weights
    spikes: Mask

    def weights(self, sensors: Sensors) -> Array:
        """Row weights under which the signal has a root mean square of one."""
        scale = np.sqrt(np.mean((sensors.signal / self.levels) ** 2)) if sensors.count else 1.0
        return ~self.spikes / (self.levels * scale)


def first_noise(sensors: Sensors, plain: bool) -> Noise:
    """Before any fit: quantities count by their spread, or by the noise that the user stated for all."""
    levels = np.ones(sensors.count) if plain else sensors.signal.copy()
    if all(stream.sigma for stream in sensors.streams):
        for stream in sensors.streams:
            levels[stream.rows] = stream.sigma
    return Noise(levels, np.zeros(sensors.count, bool))


def wild_readings(sensors: Sensors) -> Mask:
    """Lone readings so far from all others, like a logger's -999, that they would spoil even the scales."""
    wild = np.zeros(sensors.count, bool)
    for streams in sensors.quantities:
        low, high = np.quantile(np.concatenate([stream.values for stream in streams]), [0.05, 0.95])
        for stream in streams:
            # Among scattered readings, or at a record's end, a true peak may be caught only once.
            reach = np.full(len(stream.rows), 20.0)
            reach[1:-1] = 4.0 if stream.ordered else 20.0
            far = np.flatnonzero(np.abs(stream.values - (low + high) / 2) > reach * (high - low))
            if high > low and len(far) and len(stream.rows) > 8:
                around = stream.values[stream.neighbours(far)]
                usual = np.mean(np.abs(around - (low + high) / 2) < high - low, axis=1) >= 0.75
                # A sharp peak has shoulders; a fault has at most its own kind beside it.
                level = np.abs(around - stream.values[far, None]) < 1e-9 * (high - low)
                alone = np.all(level | (np.abs(around - (low + high) / 2) < high - low), axis=1)
                wild[stream.rows[far[usual & alone]]] = True
    return wild


def fitted_noise(sensors: Sensors, residual: Array, mature: bool) -> Noise:
    """The noise model that the residuals suggest. Until a fit is `mature`, small spikes may be its own.

    A sensor's own level comes from its reading-to-reading scatter alone. Its whole residual would not do:
    a sensor that is followed closely, as at a free edge, would gain weight and be followed yet closer.
    """
    levels, spikes = np.empty(sensors.count), np.zeros(sensors.count, bool)
    for streams in sensors.quantities:
        signal = sensors.signal[streams[0].rows[0]]
        cleaned = []
        for stream in streams:
            own = residual[stream.rows]
            spikes[stream.rows] = found = _spikes(stream, own, (10 * CLEAN if mature else 0.25) * signal)
            cleaned.append(np.where(found, np.median(own), own) if found.any() else own)
        counts = np.array([len(own) for own in cleaned])
        total = sum(own @ own for own in cleaned) / counts.sum()
        white = np.array([s.roughness(own) ** 2 for s, own in zip(streams, cleaned, strict=True)])
        # Differences overlap, which halves their degrees of freedom.
        if unequal(white, counts / 2):
            variances = white + max(total - np.average(white, weights=counts), 0.0)
        else:
            variances = np.full(len(streams), total)
        for stream, variance in zip(streams, variances, strict=True):
            levels[stream.rows] = stream.sigma or np.sqrt(
                max(variance, total / 400, (3 * CLEAN * signal) ** 2)
            )
    return Noise(levels, spikes)


def unequal(variances: Array, freedom: Array) -> bool:
    """Bartlett's test, at about one false alarm in a thousand."""
    if len(variances) < 2 or not variances.any():
        return False
    pooled = np.average(variances, weights=freedom)
    statistic = freedom @ np.log(pooled / np.maximum(variances, 1e-6 * pooled))
    return bool(statistic > chi_square_limit(len(variances) - 1))


def chi_square_limit(freedom: float) -> float:
    """The 99.9% point, by Wilson and Hilferty's cube."""
    return freedom * (1 - 2 / (9 * freedom) + 3.09 * (2 / (9 * freedom)) ** 0.5) ** 3


def _spikes(stream: Stream, residual: Array, least: float) -> Mask:
    spikes = np.zeros(len(residual), bool)
    if len(residual) < 16 or np.ptp(residual) < least:
        return spikes
    centred = np.abs(residual - np.median(residual))
    # The 75% point rather than the median, which a coarse digitiser makes zero; raised by its own error.
    scale = max(stream.sigma or 0.0, np.quantile(centred, 0.75) / 1.15 * (1 + 1.5 / len(residual) ** 0.5))
    suspects = np.flatnonzero(centred > max(_SPIKE * scale, least))
    if len(suspects):
        # Where the model misses or the noise is larger, the neighbours stray too.
        around = residual[stream.neighbours(suspects)]
        middle = np.median(around, axis=1)
        local = np.quantile(np.abs(around - middle[:, None]), 0.7, axis=1)
        jump = np.abs(residual[suspects] - middle)
        # And where the reading is just like its neighbours, the spike is in the model.
        apart = np.abs(
            stream.values[suspects] - np.median(stream.values[stream.neighbours(suspects)], axis=1)
        )
        spikes[suspects] = (jump > _SPIKE * np.maximum(local, 0.7 * scale)) & (apart > 0.2 * jump)
    return spikes
