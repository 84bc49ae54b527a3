"""Intervals and bands that allow for the noise, for a model that misses a little, and for the numerics."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, replace

import numpy as np

from .._forward.functions import FittedFunction
from .._policy import POLICY
from .._records import NORMAL_95, TINY, Array, Estimate
from .averaging import from_other_priors
from .covariance import directions, widest
from .optimum import Optimum
from .sandwich import NoiseModel
from .smoothness import local_evidence
from .spectrum import Spectrum
from .student import chi_square_limit, student_95
from .suspects import Suspect, suspects


@dataclass(frozen=True)
class Jackknife:
    """The unknowns when each sensor, or group of neighbours, is left out."""

    names: list[str]
    values: Array  # [group, unknown]


@dataclass(frozen=True)
class Uncertainty:
    covariance: Array
    freedom: float  # for Student's t
    variance: float  # of a weighted reading, as the fitted directions feel it
    widening: Array  # of each standard error, over that for white noise
    spectrum: Spectrum | None = None
    redundancy: float = 1.0  # readings for each independent one, where the residuals are noise
    jackknife: Jackknife | None = None
    suspects: Sequence[Suspect] = ()

    @property
    def stderr(self) -> Array:
        return np.sqrt(np.diag(self.covariance))

    @property
    def student(self) -> float:
        """What a variance is multiplied by, for a normal band to be Student's."""
        return (student_95(self.freedom) / NORMAL_95) ** 2


def uncertainty(optimum: Optimum, numerical_error: Array, plain: bool, settled: bool) -> Uncertainty:
    """The unknowns' covariance from the noise, any lack of fit, the functions' priors and the numerics."""
    fit, model = optimum.regression, NoiseModel(optimum.regression)
    white = fit.variance * fit.inverse
    found = Uncertainty(white, model.freedom, fit.variance, np.ones(len(white)))
    if not plain and fit.freedom > 2:
        variance = fit.variance * model.spectrum.redundancy
        found = replace(found, covariance=model.covariance, variance=variance, spectrum=model.spectrum)
        if optimum.data_rms > POLICY.clean:
            found = _with_misfit(optimum, found, model.spectrum, settled)
    covariance = found.covariance + from_other_priors(optimum) + np.outer(numerical_error, numerical_error)
    return replace(found, covariance=covariance, widening=found.stderr / np.sqrt(np.diag(white)))


def _with_misfit(optimum: Optimum, found: Uncertainty, spectrum: Spectrum, settled: bool) -> Uncertainty:
    """The uncertainty widened by a jackknife and by the suspects, where the residuals have structure."""
    covariance, jackknife, named = found.covariance, None, []
    systematic = spectrum.slow > 1 / 2 or biased_sensors(optimum, spectrum.correlation)
    if (systematic or optimum.lack_of_fit.gross) and (jackknife := _jackknife(optimum)):
        # About the fit itself: sensors that all pull one way should not cancel.
        shifts = jackknife.values - optimum.values
        student = (student_95(len(shifts) - 1) / student_95(found.freedom)) ** 2
        covariance = widest(covariance, shifts.T @ shifts * (1 - 1 / len(shifts)), max(student, 1.0))
    affordable = not optimum.unknowns.splines and POLICY.slight * optimum.sensors.count < POLICY.many_readings
    if (
        (systematic or spectrum.white < 1 / 2)
        and settled
        and affordable
        and not optimum.sensors.censored.any()
    ):
        with suppress(FloatingPointError):
            named = suspects(optimum)
    for suspect in named:
        covariance = widest(covariance, suspect.covariance + np.outer(suspect.shift, suspect.shift))
    return replace(
        found, covariance=covariance, jackknife=jackknife, suspects=named, redundancy=spectrum.redundancy
    )


def biased_sensors(optimum: Optimum, correlation: float) -> bool:
    """Whether the sensors' mean residuals are larger than their noise explains."""
    parts = [optimum.regression.residual[stream.rows] for stream in optimum.sensors.streams if stream.ordered]
    if len(parts) < 2:
        return False
    statistic = sum(part.sum() ** 2 / len(part) / max(part.var(), TINY) for part in parts)
    return bool(
        statistic * (1 - correlation) / (1 + correlation) > POLICY.white * chi_square_limit(len(parts))
    )


def _jackknife(optimum: Optimum) -> Jackknife | None:
    unknowns, seen = optimum.unknowns, optimum.observations
    sensors = [
        n
        for n, own in enumerate(seen.series)
        if len(own.points) <= 1 and len(own.values) >= POLICY.redundancy
    ]
    if len(sensors) < 2 or not unknowns.constants:
        return None
    groups = np.array_split(sensors, min(len(sensors), POLICY.few * min(len(seen.runs), 2)))
    owners = np.repeat(np.arange(len(seen.series)), [len(own.values) for own in seen.series])
    masks = (np.isin(owners, group) for group in groups)
    constants = slice(len(unknowns.constants))
    usual = np.diag(optimum.regression.inverse)[constants]
    centre = optimum.step(unknowns.low, unknowns.high)[0]
    names, results = [], []
    for group, prediction in zip(groups, optimum.forward.without(masks), strict=True):
        rest = replace(optimum, prediction=prediction)
        # Without a sensor that an unknown cannot do without, its value is only noise.
        if np.all(np.diag(rest.regression.inverse)[constants] < POLICY.essential**2 * usual):
            names.append(" to ".join(dict.fromkeys(f"'{seen.series[n].name}'" for n in group[[0, -1]])))
            results.append(optimum.values + rest.step(unknowns.low, unknowns.high)[0] - centre)
    return Jackknife(names, np.array(results)) if len(names) > 1 else None


def lopsided(optimum: Optimum, found: Uncertainty, index: int) -> bool:
    """Whether an unknown is so poorly fixed that a parabola may not describe its likelihood."""
    size = max(abs(optimum.values[index]), POLICY.lopsided)
    poor = found.stderr[index] / found.widening[index] > POLICY.lopsided * size
    return bool(poor and optimum.sensors.count <= POLICY.many_readings)


def estimate(optimum: Optimum, found: Uncertainty, index: int, profile: bool = False) -> Estimate:
    """One unknown in the user's units. With `profile`, the likelihood's shape bends the interval."""
    unknowns, value, stderr = optimum.unknowns, float(optimum.values[index]), float(found.stderr[index])
    half = student_95(found.freedom) * stderr
    ends = [value - half, value + half]
    if profile:
        # The likelihood has its own curvature, and is walked only as far as white noise would take it.
        reach = half / found.widening[index]
        ends = [value + side * half / reach * _profiled(optimum, index, side, reach) for side in (-1, 1)]
    scale = float(unknowns.scale[index])
    low, high = (float(np.clip(end, unknowns.low[index], unknowns.high[index])) * scale for end in ends)
    return Estimate(value * scale, stderr * scale, (low, high))


def _profiled(optimum: Optimum, index: int, side: int, reach: float) -> float:
    """How far to that side the cost has risen as much as its parabola does at `reach`."""
    value, unknowns = optimum.values[index], optimum.unknowns
    room = abs((unknowns.high if side > 0 else unknowns.low)[index] - value)
    target, distance = reach**2 / optimum.regression.inverse[index, index], reach
    for _ in range(POLICY.passes):
        tried = min(distance, (1 - POLICY.noticeable) * room)
        rise = optimum.profile_rise(index, value + side * tried)
        if tried < distance and rise < target:
            return float(max(room, reach))
        factor = float(np.clip(np.sqrt(target / max(rise, TINY)), 1 / 2, 2))
        distance = tried * factor
        if abs(factor - 1) < POLICY.lopsided:
            break
    return distance


def correlations(found: Uncertainty, indices: dict[str, int]) -> dict[str, dict[str, float]]:
    matrix = np.clip(found.covariance / found.stderr / found.stderr[:, None], -1, 1)
    return {a: {b: float(matrix[i, j]) for b, j in indices.items()} for a, i in indices.items()}


def functions(optimum: Optimum, found: Uncertainty, unfixed: list[str]) -> dict[str, FittedFunction]:
    unknowns, fitted = optimum.unknowns, {}
    for name, span in unknowns.coefficients.items():
        unknown, spline, scale = unknowns.declared[name], unknowns.splines[name], unknowns.magnitudes[name]
        coefficients = optimum.values[span]
        information = optimum.prediction.information[span, span] / optimum.regression.variance
        fitted[name] = FittedFunction(
            name,
            spline,
            scale * coefficients,
            scale * directions(found.student * found.covariance[span, span]).T,
            local_evidence(spline.centres, information, float(np.sqrt(np.mean(coefficients**2)))),
            np.array([unknown.min, unknown.max]),
            name not in unfixed,
        )
    return fitted
