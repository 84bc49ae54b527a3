"""How far the readings favour one fit over another, on a scale that no unit changes.

A fit's cost is minus twice the logarithm of its evidence, up to a constant that all fits share.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from .._policy import POLICY
from .._records import Array, Mask
from .._statistics.noise import noise_levels
from .._statistics.optimum import Optimum
from .._statistics.sensors import Sensors
from .._statistics.spectrum import Bands, fitted_spectrum
from .._statistics.student import chi_square_limit

_FINEST = 1e-4  # of the signal; two fits of the same exact readings may differ by this for no reason
_ABSORBED_SPREAD = 1.3  # fits of the rod with the same free edges absorb from 19 to 27 degrees of freedom


@dataclass(frozen=True)
class Candidate:
    """What the evidence needs of a fit."""

    residual: Array  # model less reading; of logarithms for relative noise
    used: Mask  # neither held out nor a spike
    unknowns: int
    absorbed: float  # degrees of freedom that edges, offsets and the shapes of functions take
    fitted: Array  # [reading, direction]: how the unknowns can change the residual
    held: Array | float = 0.0  # the part of the residual along those, that a bound or a prior keeps

    @classmethod
    def of(cls, optimum: Optimum) -> "Candidate":
        """The candidate of a fit. A function counts as two unknowns, so that a constant wins a tie."""
        fit, constants, functions = (
            optimum.regression,
            len(optimum.unknowns.constants),
            len(optimum.unknowns.splines),
        )
        finite = np.nan_to_num(optimum.prediction.residual, nan=1e100, posinf=1e100, neginf=-1e100)
        absorbed = max(float(fit.used.sum() - fit.freedom) - constants - functions, 0.0)
        fitted = fit.fitted / np.where(fit.used, fit.weights, 1.0)[:, None]
        held = fitted @ np.linalg.lstsq(fit.fitted, fit.weights * finite)[0]
        return cls(finite, fit.used, constants + 2 * functions, absorbed, fitted, held)

    def refitted_residual(self, weights: Array) -> Array:
        """The weighted residual, had it been fitted with these weights."""
        directions = weights[:, None] * self.fitted
        move = np.linalg.lstsq(directions, weights * (self.residual - self.held))[0]
        return weights * self.residual - directions @ move

    def among(self, rows: np.ndarray) -> "Candidate":
        """The candidate with its readings in the order of `rows`, where -1 is one that it did not see."""
        used, held = self.used[rows] & (rows >= 0), np.broadcast_to(self.held, len(self.used))[rows]
        return replace(self, residual=self.residual[rows], used=used, fitted=self.fitted[rows], held=held)


@dataclass(frozen=True)
class CommonNoise:
    """One noise model for all the fits, from the closest: only its residuals can be noise alone."""

    weights: Array  # zero for a reading that any fit left out
    least: float  # the closest fit's weighted sum of squares
    numerical: float  # the difference in that sum which numerical error could make
    freedom: float
    stated: bool  # whether the noise is as the user stated it
    redundancy: float  # readings for each independent one
    penalty: float  # of an unknown
    usual_absorbed: float

    @property
    def exact(self) -> bool:
        return not self.stated and self.least <= self.numerical

    def squares(self, candidate: Candidate) -> float:
        return float(np.sum(candidate.refitted_residual(self.weights) ** 2))

    def deviance(self, squares: float) -> float:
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
        return self.deviance(self.squares(candidate)) + self.penalty * candidate.unknowns + followed


def common_noise(sensors: Sensors, candidates: Sequence[Candidate], plain: bool = False) -> CommonNoise:
    """The noise model of the closest fit. With `plain`, it has one level and no correlation."""
    used = np.logical_and.reduce([candidate.used for candidate in candidates])
    count = int(used.sum())

    def freedom(candidate: Candidate) -> float:
        return max(count - candidate.unknowns - candidate.absorbed, 1.0)

    def levels(candidate: Candidate) -> Array:
        if plain and not sensors.stated:
            squares = candidate.residual**2 @ used / max(count, 1)
            return np.sqrt(np.maximum(squares, (_FINEST * sensors.signal) ** 2))
        # Below the numerical error, the differences are the solver's and not the sensors'.
        return noise_levels(
            sensors, candidate.residual, candidate.fitted[:, : POLICY.few], used, POLICY.clean
        )

    def scatter(candidate: Candidate) -> tuple[bool, float]:
        """A key that is least for the closest fit. One with next to no freedom left comes last."""
        own, squares = levels(candidate), np.empty(sensors.count)
        scaled = ((used * candidate.residual) ** 2 + (_FINEST * sensors.signal) ** 2) / own**2
        for rows in (np.concatenate([s.rows for s in streams]) for streams in sensors.quantities):
            squares[rows] = scaled[rows].mean() * own[rows] ** 2
        return freedom(candidate) < 3, float(np.log(squares[used] / freedom(candidate)).mean())

    closest = min(candidates, key=scatter)
    weights = used / levels(closest)
    residual = closest.refitted_residual(weights)
    least, signal = float(residual @ residual), float(np.sum((weights * sensors.signal) ** 2))
    stated = sensors.stated and least < chi_square_limit(freedom(closest))

    correlation, redundancy = 0.0, 1.0
    if freedom(closest) > 2:
        spectrum = fitted_spectrum(Bands(sensors, used), residual, weights[:, None] * closest.fitted)
        correlation, redundancy = (
            max(spectrum.correlation, 0.0) * (spectrum.slow > 1 / 2),
            spectrum.redundancy,
        )
    # The smooth part of the closest residual shows how large numerical errors are here.
    numerical = float(np.clip(100 * correlation * least, _FINEST**2 * signal, POLICY.clean**2 * signal))
    if plain or least <= numerical:
        redundancy = 1.0
    # Zellner's prior, wide enough for one unknown to explain the whole signal.
    noise = 1.0 if stated else max(least, numerical) / freedom(closest)
    penalty = float(np.log1p(max(signal / noise, count) / redundancy))
    usual = _ABSORBED_SPREAD * min(candidate.absorbed for candidate in candidates)
    return CommonNoise(weights, least, numerical, freedom(closest), stated, redundancy, penalty, usual)
