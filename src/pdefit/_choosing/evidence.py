"""How far the readings favour one fit over another, on a scale that no unit changes.

A fit's cost is minus twice the logarithm of its evidence, up to a constant that all fits share.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from .._policy import POLICY
from .._records import Array, Mask
from .._statistics.noise import unequal
from .._statistics.sensors import Sensors, Stream
from .._statistics.student import chi_square_limit

_FINEST = 1e-4  # of the signal; two fits of the same exact readings may differ by this for no reason
_FEWEST = 10  # independent readings that a record is worth, however smooth its residuals
_WOBBLE = 1.3  # fits of the rod with the same free edges absorb from 19 to 27 degrees of freedom


@dataclass(frozen=True)
class Candidate:
    """What the evidence needs of a fit."""

    residual: Array  # model less reading; of logarithms for relative noise
    used: Mask  # neither held out nor a spike
    unknowns: int
    absorbed: float  # degrees of freedom that edges, offsets and the shapes of functions take

    @classmethod
    def counted(
        cls, residual: Array, used: Mask, constants: int, functions: int, effective: float
    ) -> "Candidate":
        """A function counts twice, for its level and its variation, so that a constant wins a tie."""
        finite = np.nan_to_num(residual, nan=1e100, posinf=1e100, neginf=-1e100)
        return cls(finite, used, constants + 2 * functions, max(effective - constants - functions, 0.0))


@dataclass(frozen=True)
class CommonNoise:
    """One noise model for all the fits, from the closest: only its residuals can be noise alone."""

    weights: Array  # zero for a reading that any fit left out
    least: float  # the closest fit's weighted sum of squares
    numerical: float  # the difference in that sum which numerical error could make
    freedom: float
    stated: bool  # whether the noise is as the user stated it
    redundancy: float  # readings for each independent one
    price: float  # of an unknown
    usual_absorbed: float

    @property
    def exact(self) -> bool:
        return not self.stated and self.least <= self.numerical

    def squares(self, candidate: Candidate) -> float:
        return float(np.sum((self.weights * candidate.residual) ** 2))

    def misfit(self, squares: float) -> float:
        """The part of the cost that is owed to missing the readings by more than the closest fit does."""
        excess = max(abs(squares - self.least) - self.numerical, 0.0)
        if not self.stated:
            excess = self.freedom * np.log1p(excess / max(self.least, self.numerical))
        return float(np.sign(squares - self.least) * excess / self.redundancy)

    def cost(self, candidate: Candidate) -> float:
        # What the networks absorb gives back the noise that it followed, and pays as much again if unusual.
        followed = (
            0.0 if self.exact else candidate.absorbed + max(candidate.absorbed - self.usual_absorbed, 0.0)
        )
        return self.misfit(self.squares(candidate)) + self.price * candidate.unknowns + followed


def common_noise(sensors: Sensors, candidates: Sequence[Candidate], plain: bool = False) -> CommonNoise:
    """With `plain`, there is one noise level and no correlation."""
    used = np.logical_and.reduce([candidate.used for candidate in candidates])
    count = int(used.sum())

    def freedom(candidate: Candidate) -> float:
        return max(count - candidate.unknowns - candidate.absorbed, 1.0)

    def scatter(candidate: Candidate) -> tuple[bool, float]:
        """A fit with next to no freedom left passes through the noise, and says nothing of it."""
        levels = np.log(_variances(sensors, candidate.residual, used, plain))[used]
        return freedom(candidate) < 3, float(levels.mean() - np.log(freedom(candidate)))

    closest = min(candidates, key=scatter)
    variances = _variances(sensors, closest.residual, used, plain)
    for stream in sensors.streams:
        if stream.sigma:
            variances[stream.rows] = stream.sigma**2
    weights = used / np.sqrt(variances)
    residual = weights * closest.residual
    least, signal = float(residual @ residual), float(np.sum((weights * sensors.signal) ** 2))
    stated = all(stream.sigma for stream in sensors.streams) and least < chi_square_limit(freedom(closest))

    correlation, redundancy = _correlation(sensors.streams, residual)
    # The smooth part of the closest residual shows how large numerical errors are here.
    numerical = float(np.clip(100 * correlation * least, _FINEST**2 * signal, POLICY.clean**2 * signal))
    if plain or least <= numerical:
        redundancy = 1.0
    redundancy = min(redundancy, max(count / _FEWEST, 1.0))
    # Zellner's prior, wide enough for one unknown to explain the whole signal.
    noise = 1.0 if stated else max(least, numerical) / freedom(closest)
    price = float(np.log1p(max(signal / noise, count) / redundancy))
    usual = _WOBBLE * min(candidate.absorbed for candidate in candidates)
    return CommonNoise(weights, least, numerical, freedom(closest), stated, redundancy, price, usual)


def _variances(sensors: Sensors, residual: Array, used: Mask, plain: bool) -> Array:
    """For each reading: its sensor's mean square where sensors clearly differ, else its quantity's."""
    variances = np.empty(sensors.count)
    for streams in [list(sensors.streams)] if plain else sensors.quantities:
        counts = np.array([max(used[stream.rows].sum(), 1) for stream in streams])
        own = np.array([np.sum((used * residual)[stream.rows] ** 2) for stream in streams]) / counts
        pooled = np.average(own, weights=counts)
        # Below the numerical error, the differences are the network's and not the sensors'.
        own = np.maximum(own, min(POLICY.clean**2 * sensors.signal[streams[0].rows[0]] ** 2, pooled))
        apart = not plain and unequal(own, counts / 4)
        for stream, variance in zip(streams, own, strict=True):
            variances[stream.rows] = variance if apart else pooled
    return np.maximum(variances, (_FINEST * sensors.signal) ** 2)


def _correlation(streams: Sequence[Stream], residual: Array) -> tuple[float, float]:
    """Between neighbouring residuals, and how many times that inflates the variance of a smooth effect."""
    records = [residual[stream.rows] for stream in streams if stream.ordered]
    products = np.zeros(max([2, *map(len, records)]))  # by lag
    for record in records:
        power = np.abs(np.fft.rfft(record, 2 * len(record))) ** 2
        products[: len(record)] += np.fft.irfft(power)[: len(record)]
    for stream in streams:
        if not stream.ordered and len(stream.rows) > 1:
            own = residual[stream.rows]
            products[:2] += own @ own, own @ own[stream.neighbours(np.arange(len(own)))].mean(axis=1)
    by_lag = products[1:] / max(products[0], 1e-300)
    if by_lag[0] < 2 / len(residual) ** 0.5:
        return 0.0, 1.0
    # The sum sees drift or a bias under white noise; the first lag still sees what the fit has absorbed.
    summed = 1 + 2 * by_lag[np.logical_and.accumulate(by_lag > 0)].sum()
    return float(by_lag[0]), float(max(summed, (1 + by_lag[0]) / max(1 - by_lag[0], 1e-6)))
