"""An estimate, with the objective that it optimises."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from .._inference.covariance import Regression, inverse
from .._inference.misfit import Misfit, misfit_of
from .._inference.noise import Noise
from .._optimize import Normal, Objective, Point, Step, gauss_newton, room
from .._pinn.blocks import Chart, Weighted
from .._pinn.observations import Observations
from .._pinn.sheet import Sheet
from .._pinn.solution import Trained
from .._pinn.trial import Shape
from .._records import Array
from .priors import Priors
from .tangent import Tangent
from .trainer import Pool, window_size


@dataclass(frozen=True)
class Polished:
    shape: Shape
    chart: Chart
    objective: Objective
    step: Step
    strength: float  # of the physics
    data_sheets: list[Sheet]  # of the objective's first blocks
    noise: Noise
    priors: Priors
    variance: float  # of a weighted reading, by which the priors are scaled
    tangent: Tangent
    fresh: Pool

    @property
    def point(self) -> Point:
        return self.step.point

    @cached_property
    def misfit(self) -> float:
        """Of the readings, as a share of the signal."""
        return window_size(self.step.residuals[: len(self.data_sheets)], self.shape.windows)

    @cached_property
    def defect(self) -> float:
        """Of the scaled physics, at the points that it was solved on."""
        return window_size(self.step.residuals[len(self.data_sheets) :], self.shape.windows) / self.strength

    @cached_property
    def regression(self) -> Regression:
        rows = self.step.residuals[: len(self.data_sheets)]
        residual = Observations(self.shape.runs).gathered(self.data_sheets, rows)
        prior = self.variance * self.priors.precision + self.tangent.pins
        return replace(self.tangent.regression, residual=residual, prior=prior)

    @cached_property
    def residual(self) -> Array:
        """Model less reading, in the readings' units."""
        fit = self.regression
        if fit.used.all():
            return fit.residual / fit.weights
        return self.residual_of(Observations(self.shape.runs), self.data_sheets)

    def residual_of(self, observations: Observations, sheets: list[Sheet]) -> Array:
        rows = [Weighted(sheet, np.ones(1), self.chart).residual(self.point) for sheet in sheets]
        return observations.gathered(sheets, rows)

    @cached_property
    def miss(self) -> Misfit:
        return misfit_of(self.regression.sensors, self.residual, self.noise.spikes)

    def trained(self, experiment: int, doubt: Array | None = None) -> Trained:
        """`doubt` is [window, weight, direction]."""
        groups = self.shape.groups[experiment]
        doubt = self.tangent.wander[..., :0] if doubt is None else doubt
        weights, correction = self.chart.network(self.point.local, groups)
        assert correction is not None
        spread = self.chart.spread(np.swapaxes(doubt[groups], 1, 2))
        return Trained(self.shape.frames[experiment], self.shape.network, weights, correction, spread)

    @cached_property
    def centred(self) -> Objective:
        """The objective, tilted so that its optimum is the estimate."""
        normal = Normal(self.objective, self.point)
        slope = normal.factor(last=True).reduced(normal.gradient)[1]
        low, high = room(self.objective, self.point)
        margin = 0.1 * np.sqrt(self.regression.variance * np.diag(inverse(self.tangent.schur)))
        return replace(self.objective, tilt=np.where(np.minimum(-low, high) > margin, slope, 0.0))

    def rise_at(self, index: int, value: float) -> float:
        """How much the cost rises when one shared parameter is held at a value and all else follows."""
        here, along = self.point, inverse(self.tangent.schur)[index]
        low, high = self.objective.low.copy(), self.objective.high.copy()
        low[index] = high[index] = value
        shared = np.clip(here.shared + along * (value - here.shared[index]) / along[index], low, high)
        start = Point(here.local + self.tangent.response @ (shared - here.shared), shared)
        tolerance = 0.05 * self.regression.variance / self.step.cost
        try:
            step, _ = gauss_newton(replace(self.centred, low=low, high=high), start, tolerance, 8)
        except FloatingPointError:
            return np.inf
        return step.cost - self.centred.cost(here, self.step.residuals)
