"""An estimate of the unknowns with the readings linearised about it, whichever solver found it."""

from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from .._forward import Forward, Observations, Prediction, Unknowns
from .._forward.solution import Solution
from .._optimize.bounded import box_minimum, room
from .._policy import POLICY
from .._records import SINGULAR, TINY, Array, Check, Status
from .covariance import Regression
from .lack_of_fit import LackOfFit, lack_of_fit
from .limits import imputed
from .noise import Noise
from .priors import Priors
from .sensors import Sensors


@dataclass(frozen=True)
class Optimum:
    observations: Observations
    sensors: Sensors
    noise: Noise
    priors: Priors
    forward: Forward
    values: Array
    prediction: Prediction  # at the values

    @property
    def unknowns(self) -> Unknowns:
        return self.priors.unknowns

    @cached_property
    def regression(self) -> Regression:
        own = self.prediction
        prior = self.priors.curvature + own.constraint_sensitivity.T @ own.constraint_sensitivity
        residual, shares = imputed(own.residual, self.observations.blurs)
        weighted = own.weights * residual
        return Regression(
            self.sensors, weighted, own.weights, own.sensitivity, prior, own.absorbed, own.nuisance, shares
        )

    @cached_property
    def energy(self) -> float:
        """The sum of squares of the weighted signal."""
        return max(float(np.sum((self.prediction.weights * self.sensors.signal) ** 2)), TINY)

    @property
    def data_rms(self) -> float:
        """The readings' weighted residual, as a share of the signal."""
        return float(np.linalg.norm(self.prediction.weighted)) / self.energy**0.5

    @cached_property
    def lack_of_fit(self) -> LackOfFit:
        return lack_of_fit(self.sensors, self.prediction.residual, self.noise.kept, self.unknowns)

    @property
    def cost(self) -> float:
        """The weighted squares of the readings, the constraints and the priors."""
        return self.prediction.cost + float(
            np.sum((self.priors.penalty @ (self.values - self.priors.centre)) ** 2)
        )

    def at(self, values: Array) -> "Optimum":
        return replace(self, values=values, prediction=self.forward(values))

    def step(self, low: Array, high: Array) -> tuple[Array, float]:
        """The Gauss-Newton move within these bounds, and the fall in cost that it promises."""
        matrix = self.prediction.information + self.priors.curvature
        slope = self.prediction.gradient + self.priors.curvature @ (self.values - self.priors.centre)
        # A direction that the readings leave free should stay within about its own size.
        damping = POLICY.noticeable * self.regression.variance / np.maximum(self.values**2, 1.0)
        damping += SINGULAR / POLICY.slight * np.diag(matrix)
        move, _ = box_minimum(matrix + np.diag(damping), slope, *room(low, high, self.values))
        return move, -float(move @ (2 * slope + matrix @ move))

    def error_sizes(self, errors: Array, ignored: Collection[int] = ()) -> tuple[Array, Array]:
        """For each constant and function: its error over its size, and its error over its standard error."""
        unknowns, regression = self.unknowns, self.regression
        # A misfit will widen the intervals.
        stderr = regression.stderr * np.clip(self.lack_of_fit.ratio, 1, 1 / POLICY.slight)
        # An unknown near zero is judged by its effect on the readings.
        least = POLICY.noisy / np.maximum(np.sqrt(np.diag(regression.information) / self.energy), TINY)
        spans = [slice(i, i + 1) for i in unknowns.constants.values() if i not in ignored]
        sizes = [max(abs(self.values[span.start]), least[span.start]) for span in spans]
        spans += unknowns.coefficients.values()
        sizes += [_rms(self.values[span]) for span in unknowns.coefficients.values()]
        relative = np.array([_rms(errors[span]) for span in spans]) / np.maximum(sizes, TINY)
        return relative, np.array([_rms((errors / stderr)[span]) for span in spans])

    def excess(self, errors: Array, tolerance: float, stderrs: float) -> float:
        """The largest error over its allowance: the relative `tolerance` or that many standard errors."""
        relative, in_noise = self.error_sizes(errors)
        return float(
            np.nan_to_num(np.minimum(relative / tolerance, in_noise / stderrs).max(initial=0.0), nan=np.inf)
        )

    def shift(self, change: Array) -> Array:
        """How far the estimate would move if the model's readings changed by this much."""
        moved = replace(self, prediction=replace(self.prediction, residual=self.prediction.residual + change))
        vars(moved)["regression"] = self.regression
        return (
            moved.step(self.unknowns.low, self.unknowns.high)[0]
            - self.step(self.unknowns.low, self.unknowns.high)[0]
        )

    @property
    def convincing(self) -> bool:
        """Whether it follows the readings so closely that a better optimum is unlikely."""
        return self.data_rms < POLICY.slight and not self.lack_of_fit.suspect

    @property
    def loose(self) -> bool:
        """Whether some constant is so poorly fixed that a reading which was set aside might be its mark."""
        constants = slice(len(self.unknowns.constants))
        return bool(
            np.any(self.regression.stderr[constants] > POLICY.slight * np.abs(self.values[constants]))
        )

    def profile_rise(self, index: int, value: float) -> float:
        """The profile: how much the cost rises when one unknown is held at a value and all else follows."""
        along, low, high = self.regression.inverse[index], self.unknowns.low.copy(), self.unknowns.high.copy()
        low[index] = high[index] = value
        values = np.clip(self.values + along * (value - self.values[index]) / along[index], low, high)
        rise = np.inf
        for _ in range(POLICY.iterations):
            try:
                trial = self.at(values)
                move, gain = trial.step(low, high)
            except FloatingPointError:
                break
            rise, values = min(rise, trial.cost - self.cost), values + move
            if gain < POLICY.slight * max(self.regression.variance, rise):
                return rise - gain
        return rise

    def fitted_priors(self, thorough: bool) -> Priors:
        """The priors weighed against the noise found, with each function's most evident smoothness."""
        # On exact readings a prior would weigh too little to outlast rounding.
        variance = max(self.regression.variance, POLICY.finest**2 * self.energy / self.sensors.count)
        priors, own = replace(self.priors, variance=variance), self.prediction
        if not priors.smoothness:
            return priors
        score = own.information @ self.values - own.gradient
        return priors.levelled(self.values).with_best_smoothness(
            own.information / variance, score / variance, thorough
        )


def _rms(values: Array) -> float:
    return float(np.sqrt(np.mean(values**2)))


@dataclass(frozen=True)
class Rival:
    """Another optimum."""

    params: Mapping[str, float]
    excess: float  # in minus twice the log likelihood
    faster: bool = False  # whether it fits nearly as well by swinging more between the readings: an alias


@dataclass(frozen=True)
class Fit:
    """All that a solver hands over. A forward solution is a fit with no readings."""

    solver: str
    status: Status
    optimum: Optimum
    error: Array  # an estimate of each value's numerical error
    numerical_error: float  # relative: the largest among the unknowns, or without them that of the field
    tolerance: float
    checks: tuple[Check, ...]  # those that only this solver can make
    details: Mapping[str, Any]
    residual: Callable[[Observations], Array]  # model less reading, for readings that it did not see too
    # By experiment, with bands from the unknowns' covariance and the variance of a weighted reading.
    solutions: Callable[[Array, float], Mapping[str, Solution]]
    scales: Array  # the natural size of each state in the first experiment
    rivals: Sequence[Rival] = ()
