"""The usual causes of a misfit, each tried on the linearised fit."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace

import numpy as np

from .._policy import POLICY
from .._records import NORMAL_95, TINY, Array
from .causes import Cause, causes
from .covariance import Regression, inverse
from .optimum import Optimum
from .sandwich import NoiseModel
from .student import chi_square_limit, student_95


@dataclass(frozen=True)
class Suspect:
    """A small change to the model that would remove the misfit."""

    cause: str
    share: float  # of the misfit, that it removes
    shift: Array  # of the unknowns
    covariance: Array  # of the shifted unknowns


@dataclass(frozen=True)
class _Trial:
    describe: Callable[[Array], str]
    extended: Callable[[], Regression]
    sizes: Array  # of the change
    shift: Array
    gain: float  # in the sum of squares


def suspects(optimum: Optimum) -> list[Suspect]:
    """The cause that explains the misfit best, and those that the readings cannot tell from it."""
    fit, residual = optimum.regression, optimum.regression.residual
    white = sum(
        fit.used[own.rows].sum() * own.roughness(residual[own.rows], fit.used[own.rows]) ** 2
        for own in fit.sensors.streams
    )
    misfit = max(float(residual @ residual - white), TINY)

    def score(trial: _Trial) -> float:
        """Twice the log likelihood, less what chance gains with so many freedoms."""
        left = max(1 - trial.gain / float(residual @ residual), POLICY.finest)
        return float(-fit.freedom * np.log(left)) - chi_square_limit(len(trial.sizes))

    def small(shift: Array) -> bool:
        """A change that would overturn an estimate is beyond what a linearised fit can tell."""
        constants = slice(len(optimum.unknowns.constants))
        return bool(np.all((np.abs(shift) < np.abs(optimum.values) + fit.stderr / POLICY.slight)[constants]))

    trials = [
        own
        for own in _trials(fit, causes(optimum))
        if 2 * own.gain > misfit and score(own) > 0 and small(own.shift)
    ]
    trials.sort(key=score, reverse=True)
    found: list[Suspect] = []
    for trial in trials[: POLICY.clearly]:
        model, count = NoiseModel(trial.extended()), len(optimum.values)
        # Against the noise that is left, which may be slow.
        evidence = trial.sizes @ inverse(model.covariance[count:, count:]) @ trial.sizes
        evidence *= (NORMAL_95 / student_95(model.freedom)) ** 4
        behind = (score(trials[0]) - score(trial)) / model.spectrum.redundancy
        if evidence > chi_square_limit(len(trial.sizes)) and behind < POLICY.decisive:
            share, covariance = min(trial.gain / misfit, 1.0), model.covariance[:count, :count]
            found.append(Suspect(trial.describe(trial.sizes), share, trial.shift, covariance))
    return found


def _trials(fit: Regression, causes: Iterator[Cause]) -> Iterator[_Trial]:
    nuisance = np.linalg.qr(fit.nuisances)[0]
    for describe, effect in causes:
        columns = effect - nuisance @ (nuisance.T @ effect)
        response = fit.inverse @ (fit.sensitivity.T @ columns)
        left = columns - fit.sensitivity @ response
        information = left.T @ left + response.T @ fit.prior @ response
        lengths = np.linalg.norm(effect, axis=0) + TINY**0.5
        # What the unknowns can imitate leaves no misfit, and only numerical error would seem to.
        new = (
            np.linalg.eigvalsh(information / lengths / lengths[:, None])[0] > POLICY.faint * POLICY.noticeable
        )
        if new and fit.freedom > len(lengths) + 2:
            sizes = -np.linalg.solve(information, fit.residual @ left)

            def extended(columns: Array = columns, change: Array = left @ sizes) -> Regression:
                sensitivity, prior = (
                    np.hstack([fit.sensitivity, columns]),
                    np.pad(fit.prior, (0, columns.shape[1])),
                )
                return replace(fit, residual=fit.residual + change, sensitivity=sensitivity, prior=prior)

            yield _Trial(describe, extended, sizes, -response @ sizes, float(sizes @ information @ sizes))
