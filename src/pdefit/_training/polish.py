"""The estimate itself: the optimum over all readings, among the networks tangent to the trained ones.

Training finds good features slowly. To first order in its weights a network is a linear basis of those
features, on which Gauss-Newton converges at once, under a far stronger equation than training could bear.
"""

from dataclasses import replace

import numpy as np

from .._inference.noise import CLEAN, fitted_noise
from .._optimize import Objective, Point, gauss_newton
from .._pinn.blocks import Chart, Weighted
from .polished import Polished
from .tangent import FIRM, USUAL_STRENGTH, Tangent, cascaded, tangent_at
from .trainer import NOISY, Trainer, nominal_seconds, window_size

_BALANCE = 2.0  # how far the weighted equation's residual may exceed the readings'
# The standard deviation allowed to a weight's correction. On the exact rod, 10 biases kappa by 2e-5.
_FREEDOM_NOISY, _FREEDOM_EXACT = 10.0, 300.0


def polish(
    trainer: Trainer, strength: float, passes: int, *, adapt: bool = True, thorough: bool = False
) -> Polished:
    """Solve, then again while the physics weight, the noise model or the smoothness want to change.

    Without `adapt`, those and the shared parameters all stay as they are.
    """
    chart, point = trainer.chart(tangent=True)
    shape, noisy = trainer.shape, trainer.misfit > NOISY
    adapt &= trainer.sensors.count > 0
    physics = trainer.collocation(trainer.pool(), 1.0 if trainer.long_record else 2.0)
    trained = trainer.objective(
        trainer.data(), physics, strength / 10 if trainer.sensors.count else strength, Chart()
    )
    rows = max(trainer.sensors.count, shape.windows * trainer.points)
    ridge = (
        sum(float(r @ r) for r in trained.residuals(trainer.point))
        / rows
        / (_FREEDOM_NOISY if noisy else _FREEDOM_EXACT) ** 2
    )
    hold = not adapt or (trainer.holds_shared and (noisy or bool(trainer.priors.smoothness)))
    tolerance = float(np.clip(10 / rows, 1e-3, 1e-2)) if noisy else 0.1
    for _ in range(passes):
        objective = replace(trainer.objective(trainer.data(), physics, strength, chart), ridge=ridge)
        step, factor = gauss_newton(_held(objective, point) if hold else objective, point, tolerance, 8)
        trainer.work += 2 * nominal_seconds(objective, shape, shape.windows)
        tangent = tangent_at(trainer, step, factor, strength)
        del factor
        again = adapt and _update_priors(trainer, tangent, step.point, thorough)
        objective = replace(objective, penalty=trainer.penalty)
        misfit = window_size(step.residuals[: len(trainer.data_sheets)], shape.windows)
        if adapt and (trainer.priors.smoothness or (misfit > NOISY and tangent.slack < 0.35)):
            joint, step, hold = step, cascaded(objective, tangent, step.point), True
            moved = np.linalg.norm(step.point.shared - joint.point.shared)
            again |= bool(moved > 0.03 * np.linalg.norm(joint.point.shared))
            if window_size(step.residuals, 1) > 1.1 * window_size(joint.residuals, 1):
                # The networks followed the move only to first order.
                step = gauss_newton(_held(objective, step.point), step.point, tolerance, 4)[0]
        point, thorough = step.point, False
        for block in objective.blocks if trainer.long_record else ():
            assert isinstance(block, Weighted)
            block.forget()
        state = trainer.data_sheets, trainer.noise, trainer.priors, trainer.variance
        polished = Polished(
            shape, chart, objective, step, strength, *state, tangent, trainer.pool(chart, point)
        )
        if polished.fresh.defect > 3 * polished.defect:
            # The networks have slipped between the points: add some where they did.
            extra = [block for block in trainer.collocation(polished.fresh) if len(block.groups) == 1]
            physics, again = (
                [replace(block, weight=block.weight * 0.5**0.5) for block in physics + extra],
                True,
            )
        if adapt:
            again |= _update_noise(trainer, polished)
            if not 0.5 < (wanted := next_strength(polished)) / strength < 2:
                strength, again = wanted, True
        if not again:
            break
    trainer.polished_misfit = polished.misfit
    if adapt and (trainer.priors.smoothness or trainer.long_record):
        trainer.point, trainer.holds_shared = Point(trainer.point.local, point.shared), True
    return polished


def _held(objective: Objective, point: Point) -> Objective:
    return replace(objective, low=point.shared, high=point.shared)


def next_strength(polished: Polished) -> float:
    """Firm, unless the networks' own error in the equation would then outweigh the readings."""

    def for_slack(share: float) -> float:
        """The odds of the slack fall as the square of the strength."""
        odds = max(polished.tangent.slack, 1e-9) / max(1 - polished.tangent.slack, 1e-2)
        return polished.strength * (odds * (1 - share) / share) ** 0.5

    bearable = _BALANCE * polished.misfit / max(polished.defect, 1e-300)
    # Any weaker, a wrong model would hide its misfit in the equation, and seem to ask for weaker still.
    weakest = min(for_slack(0.3 if polished.misfit > CLEAN else 0.8), USUAL_STRENGTH)
    wanted = np.clip(bearable, weakest, for_slack(FIRM))
    return float(np.clip(wanted, max(polished.strength / 10, 0.05), min(polished.strength * 10, 1e4)))


def _update_noise(trainer: Trainer, polished: Polished) -> bool:
    """True if the readings' weights have changed much."""
    if trainer.settings.noise_model == "plain":
        return False
    # While the misfit falls, or the equation's residual dwarfs it, a small spike may be the networks' own.
    level, before = polished.misfit > 0.9 * trainer.polished_misfit, trainer.weights
    mature = level and polished.strength * polished.defect < 2 * _BALANCE * polished.misfit
    trainer.noise = fitted_noise(trainer.sensors, polished.residual, mature)
    changed = np.abs(trainer.weights - before) > 0.3 * np.maximum(before, trainer.weights)
    return bool(changed.any() and changed.mean() > 1e-4)


def _update_priors(trainer: Trainer, tangent: Tangent, point: Point, thorough: bool) -> bool:
    """True if the priors' weight beside the readings has changed much."""
    before = trainer.variance
    # On exact readings a prior would weigh too little to outlast rounding.
    trainer.variance = max(tangent.regression.variance, 1e-12 * trainer.shape.windows / trainer.sensors.count)
    if trainer.priors.smoothness:
        information = tangent.information / trainer.variance
        score = information @ point.shared - tangent.slope / trainer.variance
        trainer.priors = trainer.priors.levelled(point.shared).evident(information, score, thorough)
        trainer.work += (5e-9 if thorough else 1.5e-9) * len(score) ** 3
    return bool(trainer.priors.whitening.any() and not 0.7 < trainer.variance / before < 1.4)
