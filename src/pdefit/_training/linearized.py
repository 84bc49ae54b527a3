"""The estimate itself: the optimum over all readings, among the networks tangent to the trained ones.

Training finds good features slowly. To first order in its weights a network is a linear basis of those
features, on which Gauss-Newton converges at once, under a far stronger equation than training could bear.
"""

from dataclasses import dataclass, replace

import numpy as np

from .._network.blocks import Parametrization, WeightedBlock
from .._optimize import Point, Step, gauss_newton
from .._policy import POLICY
from .._records import TINY, Array
from .._statistics.noise import Noise, fitted_noise
from .._statistics.optimum import Optimum
from .rows import (
    Pool,
    collocation,
    costs_by_patch,
    data_rows,
    free_weights,
    nominal_seconds,
    objective_of,
    physics_rows,
    pooled,
    window_rms,
)
from .state import State
from .tangent import Tangent, held, solved


@dataclass(frozen=True)
class LinearizedFit:
    tangent: Tangent
    optimum: Optimum
    fresh: Pool  # the physics at points that no step has seen
    state: State  # to go on from: with the noise, priors and physics weight that this fit suggests


def solve_linearized(state: State, passes: int | None = None, *, adapt: bool = True) -> LinearizedFit:
    """Solve, then again while the physics weight, the noise model or the smoothness want to change.

    Without `adapt`, those and the unknowns all stay as they are.
    """
    rng, state, task = state.generator(), replace(state, draws=state.draws + 1), state.task
    state = replace(state, trust=_trust(state)) if state.apart else state
    own = Parametrization(state.point.local, free_weights(state, rng), tangent=True)
    physics = collocation(
        state, pooled(physics_rows(state, rng), state.point), rng, 1 if state.chunked else 2
    )
    noisy = state.data_rms > POLICY.noisy
    adapt = adapt and not task.forward
    point = own.origin(state.point.shared)
    ridge, precision = _ridge_and_precision(state, physics, noisy)
    hold = not adapt or (state.holds_unknowns and (noisy or bool(state.priors.smoothness)))
    for count in range(passes or POLICY.passes):
        objective = replace(
            objective_of(state, data_rows(state), physics, state.physics_weight, own), ridge=ridge
        )
        state = replace(state, work=state.work + 2 * nominal_seconds(state, objective, state.space.patches))
        tangent, again = solved(state, own, objective, point, precision, hold), False
        if adapt:
            tangent, again = _with_fitted_priors(tangent, thorough=not count and len(state.history) <= 2)
            noisy_optimum = _optimum(tangent).data_rms > POLICY.noisy and tangent.slack < POLICY.loose_slack
            if state.priors.smoothness or noisy_optimum:
                joint, tangent, hold = tangent.point.shared, _cascaded(tangent), True
                again |= bool(
                    np.linalg.norm(tangent.point.shared - joint) > POLICY.small_misfit * np.linalg.norm(joint)
                )
        state, point, optimum = tangent.state, tangent.point, _optimum(tangent)
        for block in objective.blocks if state.chunked else ():
            assert isinstance(block, WeightedBlock)
            block.forget()
        fresh = pooled(physics_rows(state, rng), point, own)
        if fresh.rms > POLICY.overfit * tangent.pde_rms:
            # The networks have slipped between the points: add some where they did.
            extra = [
                block for block in collocation(state, fresh, rng) if block.unweighted.terms[0].kind != "links"
            ]
            physics = [replace(block, weight=block.weight / np.sqrt(2)) for block in physics + extra]
            again = True
        if adapt:
            before, weight = state.weights, _next_weight(tangent, optimum.data_rms)
            again |= not 1 / POLICY.clearly < weight / state.physics_weight < POLICY.clearly
            state = replace(state, noise=_fitted_noise(tangent, optimum), physics_weight=weight)
            again |= bool(
                np.mean(np.minimum(state.weights, before) < POLICY.most * np.maximum(state.weights, before))
                > POLICY.noticeable**2
            )
        if not again:
            break
    if adapt and (state.priors.smoothness or state.chunked):
        state = replace(state, point=Point(state.point.local, point.shared))
    return LinearizedFit(tangent, optimum, fresh, state)


def _optimum(tangent: Tangent) -> Optimum:
    state, task = tangent.state, tangent.state.task
    parts = task.observations, task.sensors, state.noise, state.priors
    return Optimum(*parts, tangent, tangent.point.shared, tangent.prediction())


def _ridge_and_precision(state: State, physics: list[WeightedBlock], noisy: bool) -> tuple[float, float]:
    """The ridge keeps the correction small beside the trained networks' own residual."""
    weight = state.physics_weight * (1.0 if state.task.forward else POLICY.slight)
    residuals = objective_of(state, data_rows(state), physics, weight).residuals(state.point)
    rows = max(state.task.sensors.count, state.space.patches * state.points)
    rms = window_rms(residuals, rows)
    if not noisy:
        return (rms / POLICY.exact_correction) ** 2, POLICY.slight
    precision = float(np.clip(POLICY.few / rows, POLICY.faint, POLICY.noticeable))
    return (rms / POLICY.noisy_correction) ** 2, precision


def _with_fitted_priors(tangent: Tangent, thorough: bool) -> tuple[Tangent, bool]:
    """The second part is whether the priors' weight beside the readings has changed much."""
    state, priors = tangent.state, _optimum(tangent).fitted_priors(thorough)
    work = bool(priors.smoothness) * POLICY.jet_seconds * (1 + thorough) * len(priors.centre) ** 3
    changed = (
        priors.whitening.any() and not POLICY.most < priors.variance / state.priors.variance < 1 / POLICY.most
    )
    state = replace(state, priors=priors, work=state.work + work)
    objective = replace(tangent.objective, penalty=priors.penalty)
    return replace(tangent, state=state, objective=objective), bool(changed)


def _cascaded(tangent: Tangent) -> Tangent:
    """After a Gauss-Newton step to the unknowns that suit the readings and priors alone.

    The joint optimum leans towards values for which the networks find the equation easy. That biases a
    constant under noise, and imprints the networks' own error on a function.
    """
    objective = tangent.objective
    move, _ = _optimum(tangent).step(objective.low, objective.high)
    step = Step.at(objective, tangent.followed(tangent.point.shared + move))
    if POLICY.level * window_rms(step.residuals, 1) > window_rms(tangent.step.residuals, 1):
        # The networks followed the move only to first order.
        step, _ = gauss_newton(held(objective, step.point), step.point, tangent.precision, POLICY.passes)
    return replace(tangent, step=step)


def _trust(state: State) -> Array:
    """Patches that stand alone each estimate the unknowns, and count by the inverse of their own cost."""
    equal = replace(state, trust=None)
    physics = pooled(physics_rows(equal, state.generator()), state.point)
    data = data_rows(equal)
    residuals = [*physics.residuals, *(block.residual(state.point) for block in data)]
    costs = costs_by_patch(state, [*physics.blocks, *data], residuals) + POLICY.finest**2
    shares = 1 / np.maximum(costs, np.quantile(costs, POLICY.slight))
    return np.sqrt(shares / shares.mean())


def _next_weight(tangent: Tangent, data_rms: float) -> float:
    """Firm, unless the networks' own error in the equation would then outweigh the readings."""
    weight = tangent.state.physics_weight

    def for_slack(share: float) -> float:
        """The odds of the slack fall as the square of the weight."""
        odds = tangent.slack / max(1 - tangent.slack, POLICY.noticeable)
        return weight * float(np.sqrt(odds * (1 - share) / share))

    # Many readings average heavy noise away, and an equation's residual as large would hide their signal.
    averaged = data_rms * POLICY.few / np.sqrt(tangent.state.task.sensors.count / tangent.state.space.patches)
    bearable = 2 * min(data_rms, max(averaged, POLICY.small_misfit)) / max(tangent.pde_rms, TINY)
    # Any weaker, a wrong model would hide its misfit in the equation, and seem to ask for weaker still.
    weakest = for_slack(POLICY.loose_slack if data_rms > POLICY.clean else POLICY.clean_slack)
    wanted = np.clip(bearable, min(weakest, POLICY.physics_weight), for_slack(POLICY.firm_slack))
    return float(
        np.clip(np.clip(wanted, weight * POLICY.slight, weight / POLICY.slight), *POLICY.weight_range)
    )


def _fitted_noise(tangent: Tangent, optimum: Optimum) -> Noise:
    state = tangent.state
    if state.task.settings.noise_model == "plain":
        return state.noise
    # While the misfit falls, or the equation's residual dwarfs it, a small spike may be the networks' own.
    level = bool(state.history) and optimum.data_rms > POLICY.level * state.history[-1].data_rms
    mature = level and state.physics_weight * tangent.pde_rms < POLICY.clearly * optimum.data_rms
    return fitted_noise(optimum.sensors, optimum.prediction.residual, optimum.regression.moves, mature)
