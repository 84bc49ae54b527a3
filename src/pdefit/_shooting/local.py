"""From near an optimum to the estimate: descend or refine, whichever error is the larger."""

import logging
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, replace

import numpy as np

from .._classical import Unsolved
from .._classical.refine import Budget
from .._policy import POLICY
from .._problem import Settings
from .._records import Array, Status
from .._statistics.noise import Noise, fitted_noise
from .._statistics.optimum import Optimum
from .._statistics.priors import Priors
from .._statistics.sensors import Sensors
from .descent import Cost
from .meshes import Meshes
from .model import Linearized, Model, constraint_weights

_log = logging.getLogger("pdefit")


@dataclass(frozen=True)
class LocalFit:
    meshes: Meshes
    linearized: Linearized
    optimum: Optimum
    error: Array  # of the unknowns
    status: Status


def reading_weights(sensors: Sensors, noise: Noise) -> Array:
    """Row weights under which the signal's squares add up to one."""
    return noise.weights(sensors) / np.sqrt(max(sensors.count, 1))


def local_fit(
    meshes: Meshes,
    noise: Noise,
    priors: Priors,
    settings: Settings,
    budget: Budget,
    report: Callable[[LocalFit], None],
    turns: int = POLICY.passes * POLICY.iterations,
) -> LocalFit:
    """The estimate from near an optimum. It raises Unsolved only if not even a first one can be made."""
    sensors, unknowns = meshes.experiments.sensors, priors.unknowns
    tolerance = unknowns.tolerance(settings)
    slopes, stalled, fitted = _CoarseJacobian.at(meshes, meshes.model(meshes.coarse), budget), False, None
    try:
        for turn in range(turns):
            if fitted and turn < POLICY.iterations and settings.noise_model != "plain":
                residual = meshes.rows(meshes.fine)[: sensors.count]
                noise = fitted_noise(sensors, residual, fitted.optimum.regression.moves, mature=True)
            _, _, optimum = _linearized(meshes, slopes, noise, priors)
            priors = optimum.fitted_priors(thorough=turn < POLICY.passes)
            cost, linear, optimum = _linearized(meshes, slopes, noise, priors)
            move = optimum.step(unknowns.low, unknowns.high)[0] * (not stalled)
            shift = optimum.shift(meshes.error[: sensors.count])
            pending = optimum.excess(move, POLICY.slight * tolerance, POLICY.close_share)
            # The residual itself must not be the mesh's.
            blur = optimum.prediction.error / max(POLICY.slight * optimum.data_rms, POLICY.field_tolerance)
            coarseness = max(blur, optimum.excess(shift, tolerance, POLICY.stderr_share))
            error = np.copysign(np.hypot(shift, move), shift)
            usable = (
                optimum.excess(
                    error, settings.tolerance or POLICY.usable, POLICY.clearly * POLICY.stderr_share
                )
                < 1
            )
            met = turn > 0 and max(pending, coarseness) < 1
            status = Status.CONVERGED if met else Status.ACCEPTABLE if usable else Status.OUT_OF_WORK
            _log.debug(
                "cost %.6g, pending %.2g, coarseness %.2g, %.1f s left",
                optimum.cost,
                pending,
                coarseness,
                budget.left,
            )
            report(fitted := LocalFit(meshes, linear, optimum, error, status))
            if met or turn + 1 == turns:
                break
            misled = False
            if pending * POLICY.close_share / POLICY.stderr_share < coarseness > 1:
                meshes, stalled = meshes.refined(budget), False
            elif pending > 1:
                meshes, stalled = _stepped(fitted, cost, move, budget)
                misled = slopes.mislead(fitted.meshes, meshes, cost.weights, optimum.data_rms)
            slopes = slopes.renewed(meshes, cost.weights, budget, misled)
    except Unsolved:
        if fitted is None:
            raise
    assert fitted
    return fitted


@dataclass(frozen=True)
class _CoarseJacobian:
    """The Jacobian, from the coarsest meshes that follow the signal to a few percent."""

    model: Model
    values: Array
    rows: Array
    jacobian: Array

    @classmethod
    def at(cls, meshes: Meshes, model: Model, budget: Budget) -> "_CoarseJacobian":
        return cls(model, meshes.values, *model.linearized(meshes.values, budget))

    def mislead(self, before: Meshes, after: Meshes, weights: Array, noise: float) -> bool:
        """Whether a small step changed the rows other than predicted, as along a barely fixed direction."""
        foretold = weights * (self.jacobian @ (after.values - before.values))
        missed = weights * (after.rows(after.fine) - before.rows(before.fine)) - foretold
        return bool(np.linalg.norm(foretold) < min(noise, np.linalg.norm(missed) / POLICY.slight))

    def renewed(self, meshes: Meshes, weights: Array, budget: Budget, misled: bool) -> "_CoarseJacobian":
        own, coarser = self, self.model.solvers[0][0] is not meshes.coarse[0].solver
        if misled and coarser:
            return self.at(meshes, meshes.model(meshes.coarse), budget)
        if np.any(
            np.abs(meshes.values - self.values) > POLICY.faint * np.hypot(self.values, self.model.gaps)
        ):
            own = self.at(meshes, self.model, budget)
        elif self.values is not meshes.values:
            own = replace(self, rows=self.model.residual(meshes.values, budget))
        defect = (weights * (meshes.rows(meshes.fine) - own.rows))[: meshes.experiments.sensors.count]
        if coarser and np.linalg.norm(defect) > POLICY.small_misfit:
            return self.at(meshes, meshes.model(meshes.coarse), budget)
        return own


def _linearized(
    meshes: Meshes, slopes: _CoarseJacobian, noise: Noise, priors: Priors
) -> tuple[Cost, Linearized, Optimum]:
    experiments, rows = meshes.experiments, meshes.rows(meshes.fine)
    sensors = experiments.sensors
    weights = np.append(
        reading_weights(sensors, noise), constraint_weights(slopes.jacobian[sensors.count :], meshes.values)
    )
    cost = Cost(slopes.model, weights, priors, rows - slopes.rows)
    linear = Linearized(
        slopes.model, meshes.values, rows, slopes.jacobian, weights, cost.ridge, cost.defect, meshes.error
    )
    values = meshes.values[experiments.shared]
    return (
        cost,
        linear,
        Optimum(experiments.observations, sensors, noise, priors, linear, values, linear.prediction()),
    )


def _stepped(fitted: LocalFit, cost: Cost, move: Array, budget: Budget) -> tuple[Meshes, bool]:
    """The meshes after a Gauss-Newton step or, where that overshoots, a descent; and whether it stalled."""
    meshes, optimum = fitted.meshes, fitted.optimum
    before = cost.squares(meshes.values, meshes.rows(meshes.fine))
    least = POLICY.noticeable * optimum.regression.variance
    # With a Jacobian from coarser meshes, the last step may cost a trifle.
    with suppress(Unsolved):
        trial = meshes.at(fitted.linearized.followed(optimum.values + move), budget)
        if (after := cost.squares(trial.values, trial.rows(trial.fine))) < before + least / POLICY.slight:
            return trial, after > before - POLICY.slight * least
    steps = POLICY.few + POLICY.clearly * len(optimum.unknowns.constants)
    found = cost.descend(meshes.values, budget, steps, POLICY.slight * least / before)
    return (meshes.at(found.values, budget), False) if found.cost < before - least else (meshes, True)
