"""The estimate itself: the optimum over all readings, among the networks tangent to the trained ones.

Training finds good features slowly. To first order in its weights a network is a linear basis of those
features, on which Gauss-Newton converges at once, under a far stronger equation than training could bear.
"""

from dataclasses import dataclass, replace
from functools import cached_property, partial

import numpy as np

from .._inference.covariance import Regression, inverse
from .._inference.noise import CLEAN, Noise, fitted_noise
from .._optimize import Factor, Normal, Objective, Point, Step, box_minimum, gauss_newton, room
from .._pinn.blocks import Chart, Weighted
from .._pinn.sheet import Sheet
from .._pinn.solution import Trained
from .._pinn.trial import Shape
from .._records import Array
from .priors import Priors
from .trainer import Pool, Trainer, knob, nominal_seconds, window_size

_FREEDOM = knob("FREEDOM", 10.0)  # the standard deviation that a weight's correction is allowed
# The share of an unknown's effect that the networks may absorb by breaking the equation.
FIRM = 0.01
USUAL_STRENGTH = 10.0  # firm for most equations, as they are scaled
_BALANCE = knob("BALANCE", 2.0)  # how far the weighted equation's residual may exceed the readings'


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

    def trained(self, experiment: int, doubt: Array | None = None) -> Trained:
        """`doubt` is [window, weight, direction]."""
        groups = self.shape.groups[experiment]
        doubt = self.wander[..., :0] if doubt is None else doubt
        weights, correction = self.chart.network(self.point.local, groups)
        assert correction is not None
        spread = self.chart.spread(np.swapaxes(doubt[groups], 1, 2))
        return Trained(self.shape.frames[experiment], self.shape.network, weights, correction, spread)

    @cached_property
    def centred(self) -> Objective:
        """The objective, tilted so that its optimum is the estimate."""
        normal = Normal(self.objective, self.point)
        slope = normal.factor().reduced(normal.gradient)[1]
        low, high = room(self.objective, self.point)
        margin = 0.1 * np.sqrt(self.regression.variance * np.diag(inverse(self.schur)))
        return replace(self.objective, tilt=np.where(np.minimum(-low, high) > margin, slope, 0.0))

    def rise_at(self, index: int, value: float) -> float:
        """How much the cost rises when one shared parameter is held at a value and all else follows."""
        along = inverse(self.schur)[index]
        shared = self.point.shared + along * (value - self.point.shared[index]) / along[index]
        low, high = self.objective.low.copy(), self.objective.high.copy()
        low[index] = high[index] = value
        shared = np.clip(shared, low, high)
        start = Point(self.point.local + self.response @ (shared - self.point.shared), shared)
        tolerance = 0.05 * self.regression.variance / self.cost
        try:
            step, _ = gauss_newton(replace(self.centred, low=low, high=high), start, tolerance, 8)
        except FloatingPointError:
            return np.inf
        return step.cost - self.cost + 2 * float(np.sum(self.centred.tilt * self.point.shared))


def polish(trainer: Trainer, strength: float, passes: int, *, adapt: bool = True, thorough: bool = False) -> Polished:
    """Solve, then again while the physics weight, the noise model or the smoothness want to change.

    Without `adapt`, those and the shared parameters all stay as they are.
    """
    chart, point = trainer.chart(tangent=True)
    physics = trainer.collocation(trainer.pool(), knob("PP", 2.0))
    trained = trainer.objective(trainer.data(), physics, strength / 10 if trainer.sensors.count else strength, Chart())
    rows = max(trainer.sensors.count, trainer.shape.windows * trainer.points)
    ridge = sum(r @ r for r in trained.residuals(trainer.point)) / rows / (_FREEDOM if trainer.misfit > 3 * CLEAN else knob("FC", 300.0)) ** 2
    adapt &= trainer.sensors.count > 0
    hold = not adapt or trainer.holds_functions
    for _ in range(passes):
        objective = replace(trainer.objective(trainer.data(), physics, strength, chart), ridge=ridge)
        inner = replace(objective, low=point.shared, high=point.shared) if hold else objective
        step, factor = gauss_newton(inner, point, min(1e-2, 10 / rows) if trainer.misfit > 3 * CLEAN else knob('GT', 0.1), 8)
        trainer.work += 2 * nominal_seconds(objective, trainer.shape)
        tangent = _tangent(trainer, step, factor)
        del factor
        again, noise, weights = False, trainer.noise, trainer.weights
        if adapt:
            again = _update_priors(trainer, tangent, step.point, thorough)
            objective = replace(objective, penalty=trainer.variance**0.5 * trainer.priors.whitening)
            noisy = window_size(step.residuals[: len(trainer.data_sheets)], trainer.shape.windows) > 3 * CLEAN
            if trainer.priors.smoothness or (noisy and tangent.slack < 0.35):
                step, far = _cascaded(objective, tangent, step.point)
                again, hold = again or far, True
        point, thorough = step.point, False
        polished = _polished(trainer, chart, objective, step, tangent, strength, noise, weights)
        if polished.fresh.defect > 3 * polished.defect:
            # The networks have slipped between the points: add some where they did.
            extra = [block for block in trainer.collocation(polished.fresh) if len(block.groups) == 1]
            physics, again = [replace(b, weight=b.weight * 0.5**0.5) for b in physics + extra], True
        if adapt:
            again |= _update_noise(trainer, polished)
            wanted = next_strength(polished)
            if not 0.5 < wanted / strength < 2:
                strength, again = wanted, True
        if not again:
            break
    trainer.polished_misfit = polished.misfit
    if adapt and trainer.priors.smoothness:
        trainer.point, trainer.holds_functions = Point(trainer.point.local, point.shared), True
    return polished


def _cascaded(objective: Objective, tangent: "_Tangent", point: Point) -> tuple[Step, bool]:
    """The shared parameters that suit the readings and priors alone, and whether the move was large.

    The joint optimum leans towards values for which the networks find the equation easy. That biases a constant
    under noise, and imprints the networks' own error on a function.
    """
    fit = tangent.regression
    prior = objective.penalty.T @ objective.penalty
    matrix = fit.sensitivity.T @ fit.sensitivity + tangent.pins + prior
    slope = fit.residual @ fit.sensitivity + tangent.pin_slope + prior @ (point.shared - objective.centre)
    matrix += np.diag(1e-13 * np.diag(matrix) + 1e-2 * fit.variance / np.maximum(point.shared**2, 1.0))
    move, _ = box_minimum(matrix, slope, *room(objective, point))
    moved = Point(point.local + tangent.response @ move, point.shared + move)
    residuals = objective.residuals(moved)
    far = np.linalg.norm(move) > 0.03 * np.linalg.norm(point.shared)
    return Step(moved, residuals, objective.cost(moved, residuals)), bool(far)


def next_strength(polished: Polished) -> float:
    """Strong enough to be firm, unless the networks' own error in the equation would then outweigh the readings."""

    def for_slack(share: float) -> float:
        odds = max(polished.slack, 1e-9) / max(1 - polished.slack, 1e-2)
        return polished.strength * (odds * (1 - share) / share) ** 0.5

    bearable = _BALANCE * polished.misfit / max(polished.defect, 1e-300)
    wanted = np.clip(bearable, min(for_slack(0.3 if polished.misfit > CLEAN else 0.8), USUAL_STRENGTH), for_slack(FIRM))
    return float(np.clip(wanted, max(polished.strength / 10, 0.05), min(polished.strength * 10, 1e4)))


def _update_noise(trainer: Trainer, polished: Polished) -> bool:
    if trainer.settings.noise_model == "plain":
        return False
    before = trainer.weights
    trainer.noise = fitted_noise(trainer.sensors, polished.residual, mature=polished.misfit > 0.9 * trainer.polished_misfit)
    return bool(np.any(np.abs(trainer.weights - before) > 0.3 * np.maximum(before, trainer.weights)))


def _update_priors(trainer: Trainer, tangent: "_Tangent", point: Point, thorough: bool) -> bool:
    fit, before = tangent.regression, trainer.variance
    # On exact readings a prior would weigh too little to outlast rounding.
    trainer.variance = max(fit.variance, knob("FLOOR", 1e-12) * trainer.shape.windows / trainer.sensors.count)
    if trainer.priors.smoothness:
        information = fit.sensitivity.T @ fit.sensitivity + tangent.pins
        score = information @ point.shared - fit.residual @ fit.sensitivity - tangent.pin_slope
        priors = trainer.priors.levelled(point.shared)
        trainer.priors = priors.evident(information / trainer.variance, score / trainer.variance, thorough)
        trainer.work += (5e-9 if thorough else 1.5e-9) * len(score) ** 3
    return bool(trainer.priors.whitening.any() and not 0.7 < trainer.variance / before < 1.4)


@dataclass(frozen=True)
class _Tangent:
    """All that is later needed of a factor, which is too large to keep. The fields are those of Polished."""

    regression: Regression
    pins: Array
    pin_slope: Array
    schur: Array
    direct: Array
    response: Array
    wander: Array
    slack: float


def _tangent(trainer: Trainer, step: Step, factor: Factor) -> _Tangent:
    normal, shape, sheets, rng = factor.normal, trainer.shape, trainer.data_sheets, trainer.rng
    count, shared = len(sheets), len(step.point.shared)
    response = factor.response()
    draws = 32 if shape.windows < 100 else 8
    wander = factor.backward(rng.normal(size=(*step.point.local.shape, draws))) / draws**0.5
    sensitivities, absorbed, pins, pin_slope = [], 0.0, np.zeros((shared, shared)), np.zeros(shared)
    probes = _probes(trainer, factor.schur)
    strain = np.zeros((*response.shape[:2], probes.shape[1]))
    for index, (block, linear) in enumerate(normal.linears()):
        assert isinstance(block, Weighted)
        if index < count:
            (group,), (jacobian,) = block.groups, linear.local
            moved = jacobian.push(np.hstack([response[group], wander[group]]))
            sensitivities.append(linear.shared.T + moved[:, :shared])
            strain[group] += jacobian.pull(sensitivities[-1] @ probes)
            absorbed += float(np.sum(moved[:, shared:] ** 2))
        elif shared:
            for term, span in zip(block.sheet.terms, block.sheet.spans, strict=True):
                if not term.formula.sites:
                    pins += linear.shared[:, span] @ linear.shared[:, span].T
                    pin_slope += linear.shared[:, span] @ step.residuals[index][span]
    shown = sum(np.sum((rows @ probes) ** 2, axis=0) for rows in sensitivities)
    shares = np.sum(factor.forward(strain) ** 2, axis=(0, 1)) / np.maximum(shown, 1e-300)
    slack = float(np.max(shares, where=np.asarray(shown > 1e-6 * np.max(shown, initial=0.0)), initial=0.0))
    gathered = partial(trainer.observations.gathered, sheets)
    sensitivity = gathered(sensitivities).reshape(trainer.sensors.count, shared)
    prior = trainer.variance * trainer.priors.precision + pins
    fit = Regression(trainer.sensors, gathered(step.residuals[:count]), trainer.weights, sensitivity, prior, absorbed)
    return _Tangent(fit, pins, pin_slope, factor.schur, normal.corner, response, wander, slack)


def _polished(
    trainer: Trainer, chart: Chart, objective: Objective, step: Step, tangent: _Tangent, strength: float, noise: Noise, weights: Array
) -> Polished:
    shape, sheets, count = trainer.shape, trainer.data_sheets, len(trainer.data_sheets)
    weighted = trainer.observations.gathered(sheets, step.residuals[:count])
    residual = weighted / weights
    if not weights.all():
        residual = trainer.observations.gathered(sheets, [Weighted(s, np.ones(1), chart).residual(step.point) for s in sheets])
    prior = trainer.variance * trainer.priors.precision + tangent.pins
    return Polished(
        shape, chart, step.point, objective, step.cost, strength, sheets, noise, trainer.priors,
        residual, replace(tangent.regression, residual=weighted, prior=prior), tangent.pins, tangent.schur, tangent.direct, tangent.response, tangent.wander, tangent.slack,
        window_size(step.residuals[:count], shape.windows), window_size(step.residuals[count:], shape.windows) / strength,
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
