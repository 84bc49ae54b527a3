"""The estimate itself: the optimum over all readings, among the networks tangent to the trained ones.

Training finds good features slowly. To first order in its weights a network is a linear basis of those
features, on which Gauss-Newton converges at once, under a far stronger equation than training could bear.
"""

from dataclasses import dataclass, replace

import numpy as np

from .._inference.covariance import Regression, inverse
from .._inference.noise import Noise, fitted_noise
from .._optimize import Factor, Objective, Point, Step, gauss_newton
from .._pinn.blocks import Chart, Weighted
from .._pinn.sheet import Sheet
from .._pinn.solution import Trained
from .._pinn.trial import Shape
from .._records import Array
from .priors import Priors
from .trainer import Pool, Trainer, knob, nominal_seconds

_FREEDOM = knob("FREEDOM", 10.0)  # the standard deviation that a weight's correction is allowed
# The share of an unknown's effect that the networks may absorb by breaking the equation.
FIRM, _SLACKEST = 0.01, 0.5
_BALANCE = knob("BALANCE", 1.5)  # how far the weighted equation's residual may exceed the readings'


@dataclass(frozen=True)
class Polished:
    shape: Shape
    chart: Chart
    point: Point
    objective: Objective
    cost: float
    strength: float  # of the physics
    data_sheets: list[Sheet]  # of the objective's first blocks
    noise: Noise
    priors: Priors
    residual: Array  # model less reading
    regression: Regression
    pins: Array  # the information from conditions on the unknowns alone
    schur: Array  # the cost's curvature in the shared parameters, with the networks following
    direct: Array  # the same, with the networks held
    response: Array  # [window, weight, shared]: how the networks follow
    wander: Array  # [window, weight, draw]: their own uncertainty for readings of unit variance
    slack: float  # see FIRM
    misfit: float  # of the readings, as a share of the signal
    defect: float  # of the scaled physics, at the points it was solved on
    fresh: Pool

    @property
    def fresh_defect(self) -> float:
        return _size(self.fresh.residuals, self.shape)

    def trained(self, experiment: int, doubt: Array | None = None) -> Trained:
        """`doubt` is [window, weight, direction]."""
        groups = self.shape.groups[experiment]
        doubt = self.wander[..., :0] if doubt is None else doubt
        weights, correction = self.chart.network(self.point.local, groups)
        spread = self.chart.spread(np.swapaxes(doubt[groups], 1, 2))
        return Trained(self.shape.frames[experiment], self.shape.network, weights, correction, spread)

    def held_at(self, index: int, value: float) -> Step:
        """The optimum with one shared parameter held at a value."""
        along = inverse(self.schur)[index]
        shared = self.point.shared + along * (value - self.point.shared[index]) / along[index]
        low, high = self.objective.low.copy(), self.objective.high.copy()
        low[index] = high[index] = value
        shared = np.clip(shared, low, high)
        start = Point(self.point.local + self.response @ (shared - self.point.shared), shared)
        tolerance = 0.05 * self.regression.variance / self.cost
        return gauss_newton(replace(self.objective, low=low, high=high), start, tolerance, 8)[0]


def polish(trainer: Trainer, strength: float, passes: int, *, adapt: bool = True, thorough: bool = False) -> Polished:
    """Solve, then again while the physics weight, the noise model or the smoothness want to change."""
    chart, point = trainer.chart(tangent=True)
    physics = trainer.collocation(trainer.pool(), 2.0)
    trained = trainer.objective(trainer.data(), physics, strength / 10 if trainer.sensors.count else strength, Chart())
    rows = max(trainer.sensors.count, trainer.shape.windows * trainer.points)
    ridge = trained.cost(trainer.point, trained.residuals(trainer.point)) / rows / _FREEDOM**2
    for remaining in reversed(range(passes)):
        objective = replace(trainer.objective(trainer.data(), physics, strength, chart), ridge=ridge)
        if not adapt:
            objective = replace(objective, low=point.shared, high=point.shared)
        step, factor = gauss_newton(objective, point, min(1e-2, 1 / rows * 10), 8)
        trainer.work += 2 * nominal_seconds(objective, trainer.shape)
        point = step.point
        polished = _summary(trainer, chart, step, factor, strength)
        information, slope = factor.schur, factor.reduced(factor.normal.gradient)[1]
        left = factor.normal.point.shared
        del factor
        again = False
        if polished.fresh_defect > 3 * polished.defect:
            # The networks have slipped between the points: add some where they did.
            extra = trainer.collocation(polished.fresh)
            physics = [replace(b, weight=b.weight * 0.5**0.5) for b in physics + [b for b in extra if len(b.groups) == 1]]
            again = True
        if adapt and trainer.sensors.count:
            again |= _update_noise(trainer, polished)
            again |= _update_priors(trainer, polished, information, information @ left - slope, thorough and remaining > 0)
            thorough = False
            wanted = next_strength(polished)
            if not 0.5 < wanted / strength < 2:
                strength, again = wanted, True
        if not again:
            break
    return polished


def next_strength(polished: Polished) -> float:
    """Strong enough to be firm, unless the networks' own error in the equation would then outweigh the readings."""

    def for_slack(share: float) -> float:
        odds = max(polished.slack, 1e-9) / max(1 - polished.slack, 1e-2)
        return polished.strength * (odds * (1 - share) / share) ** 0.5

    bearable = _BALANCE * polished.misfit / max(polished.defect, 1e-300)
    wanted = np.clip(bearable, for_slack(_SLACKEST), for_slack(FIRM))
    return float(np.clip(wanted, max(polished.strength / 10, 0.05), min(polished.strength * 10, 1e5)))


def _update_noise(trainer: Trainer, polished: Polished) -> bool:
    if trainer.settings.noise_model == "plain":
        return False
    before = trainer.weights
    trainer.noise = fitted_noise(trainer.sensors, polished.residual)
    return bool(np.any(np.abs(trainer.weights - before) > 0.3 * np.maximum(before, trainer.weights)))


def _update_priors(trainer: Trainer, polished: Polished, curvature: Array, pull: Array, thorough: bool) -> bool:
    """The cost is z·curvature·z - 2 pull·z in the shared parameters z, priors included."""
    before, objective = trainer.variance, polished.objective
    residual = polished.residual * trainer.weights
    used = polished.regression
    trainer.variance = used.variance * float(residual @ residual) / max(float(used.residual @ used.residual), 1e-300)
    if trainer.priors.smoothness:
        prior = objective.penalty.T @ objective.penalty
        likelihood = (curvature - prior) / trainer.variance, (pull - prior @ objective.centre) / trainer.variance
        trainer.priors = trainer.priors.levelled(polished.point.shared).evident(*likelihood, thorough)
        trainer.work += (1e-9 if thorough else 3e-10) * len(pull) ** 3
        return True
    return bool(objective.penalty.any() and not 0.7 < trainer.variance / before < 1.4)


def _size(residuals: list[Array], shape: Shape) -> float:
    return (sum(float(r @ r) for r in residuals) / shape.windows) ** 0.5


def _summary(trainer: Trainer, chart: Chart, step: Step, factor: Factor, strength: float) -> Polished:
    """All that later needs of the factor, which is too large to keep."""
    normal, shape, sheets, rng = factor.normal, trainer.shape, trainer.data_sheets, trainer.rng
    count, shared = len(sheets), len(step.point.shared)
    response = factor.response()
    draws = 32 if shape.windows < 100 else 8
    wander = factor.backward(rng.normal(size=(*step.point.local.shape, draws))) / draws**0.5
    sensitivities, absorbed, pins = [], 0.0, np.zeros((shared, shared))
    probes = _probes(trainer, factor.schur)
    strain = np.zeros((*response.shape[:2], probes.shape[1]))
    for index, (block, linear) in enumerate(normal.linears()):
        assert isinstance(block, Weighted)
        sides = list(zip(block.groups, linear.local, strict=True))
        if index < count:
            ((group, jacobian),) = sides
            moved = jacobian.push(np.hstack([response[group], wander[group]]))
            sensitivities.append(linear.shared.T + moved[:, :shared])
            absorbed += float(np.sum(moved[:, shared:] ** 2))
        elif shared:
            broken = linear.shared.T @ probes + sum(j.push(response[g] @ probes) for g, j in sides)
            for group, jacobian in sides:
                strain[group] += jacobian.pull(broken)
            for term, span in zip(block.sheet.terms, block.sheet.spans, strict=True):
                if not term.formula.sites:
                    pins += linear.shared[:, span] @ linear.shared[:, span].T
    # Of the equation that an unknown's change leaves broken, only the part that the networks could mend is
    # slack. The rest is their want of freedom, which a stronger weight would make worse.
    slack = float(np.max(np.sum(factor.forward(strain) ** 2, axis=(0, 1)), initial=0.0))
    weights = trainer.weights
    residual = trainer.observations.gathered(
        sheets, [Weighted(sheet, np.ones(1), chart).residual(step.point) for sheet in sheets]
    ) if not weights.all() else trainer.observations.gathered(sheets, step.residuals[:count]) / weights
    sensitivity = trainer.observations.gathered(sheets, sensitivities).reshape(len(weights), shared)
    precision = trainer.variance * trainer.priors.whitening.T @ trainer.priors.whitening
    regression = Regression(trainer.sensors, residual * weights, weights, sensitivity, precision + pins, absorbed)
    return Polished(
        shape, chart, step.point, normal.objective, step.cost, strength, sheets, trainer.noise, trainer.priors,
        residual, regression, pins, factor.schur, normal.corner, response, wander, slack,
        _size(step.residuals[:count], shape), _size(step.residuals[count:], shape) / strength,
        trainer.pool(chart, step.point),
    )


def _probes(trainer: Trainer, schur: Array) -> Array:
    """Changes of the shared parameters, each of unit cost: every constant with the rest following, and each
    function's level."""
    unknowns, covariance = trainer.shape.unknowns, inverse(schur)
    probes = [covariance[index] for index in unknowns.constants.values()]
    probes += [covariance[span].sum(axis=0) for span in unknowns.coefficients.values()]
    if not probes:
        return np.zeros((len(schur), 0))
    columns = np.transpose(probes)
    return columns / np.sqrt(np.abs(np.sum(columns * (schur @ columns), axis=0)) + 1e-300)
