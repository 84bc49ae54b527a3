"""The numerical error of a stage's unknowns or, where there are none, of its field."""

import logging

import numpy as np

from .._forward.states import deviations
from .._network.singularities import far_ends
from .._policy import POLICY
from .._records import TINY, Array
from .._statistics.covariance import inverse
from .._statistics.identify import unfixed_constants
from .decide import ErrorEstimate
from .linearized import LinearizedFit
from .tangent import Tangent

_log = logging.getLogger("pdefit")


def estimate_error(fit: LinearizedFit) -> ErrorEstimate:
    """The larger of two estimates: the change from the stage before, and the fresh residual's effect."""
    state, optimum, tangent, fresh_rms = fit.state, fit.optimum, fit.tangent, fit.fresh.rms
    history, lack, task, unknowns = state.history, optimum.lack_of_fit, state.task, optimum.unknowns
    values = optimum.values if len(optimum.values) else np.hstack(sampled(tangent))
    error = _residual_effect(fit, values)
    level = len(history) >= POLICY.patience and optimum.data_rms > POLICY.level * history[-1].data_rms
    if len(optimum.values) and optimum.data_rms < POLICY.clean and not level:
        # So small a residual may be the networks' own, until it has long stopped falling.
        error = np.maximum(error, optimum.regression.stderr)
    if history:
        # If the error goes as the equation's residual, this share of the change is still to come.
        gain = np.clip(history[-1].fresh_rms / max(fresh_rms, TINY) - 1, 1, POLICY.clearly)
        change = (values - history[-1].values) / gain
        error = np.copysign(np.maximum(np.abs(change), error), change)
    unfixed = history[-1].unfixed if history else ()
    if not unfixed and len(history) > 2 and not state.chunked:
        unfixed = tuple(unfixed_constants(optimum))

    def sizes(errors: Array) -> tuple[Array, Array]:
        if not len(optimum.values):
            return _of_field(fit, values, errors)
        relative, in_noise = optimum.error_sizes(errors, unfixed)
        # A long record's intervals shrink without end, but its cost must not grow.
        return relative, in_noise / np.sqrt(max(state.space.patches / POLICY.few, 1))

    def excess(errors: Array, tolerance: float, stderrs: float) -> float:
        relative, in_noise = sizes(errors)
        ratios = np.minimum(relative / tolerance, in_noise / max(stderrs, TINY))
        return float(np.nan_to_num(ratios.max(initial=0.0), nan=np.inf))

    white = lack.ratio < POLICY.white
    dwarfs = optimum.data_rms > max(state.physics_weight * tangent.pde_rms, POLICY.clean)
    stderrs = POLICY.stderr_share * (tangent.slack < POLICY.loose_slack and (white or dwarfs))
    extensions, truncation = _truncation(fit, values)
    total = np.copysign(np.hypot(error, np.nan_to_num(truncation)), error)
    shares = optimum.prediction.residual / optimum.sensors.signal
    found = ErrorEstimate(
        excess=excess(error, task.tolerance, 0.0),
        excess_in_noise=excess(error, task.tolerance, stderrs),
        usable=excess(total, task.settings.tolerance or POLICY.usable, POLICY.clearly * stderrs) < 1,
        truncation=excess(truncation, task.tolerance, stderrs),
        data_rms=optimum.data_rms,
        pde_rms=tangent.pde_rms,
        fresh_rms=fresh_rms,
        gross=lack.gross,
        suspect=lack.suspect,
        work=state.work,
        weights=state.point.local.size,
        extensions=extensions,
        values=values,
        error=total,
        relative=float(sizes(total)[0].max(initial=0.0)),
        unweighted_rms=float(np.sqrt(shares @ shares / max(len(shares), 1))),
        unfixed=unfixed,
    )
    _log.debug("%s, slack %.3f: %s", unknowns.values(optimum.values), tangent.slack, found)
    return found


def sampled(tangent: Tangent) -> list[Array]:
    """For each experiment, [state, probe]."""
    return [tangent.trained(n).values(points) for n, points in enumerate(tangent.state.task.probes)]


def _residual_effect(fit: LinearizedFit, values: Array) -> Array:
    """The standard deviation that the fresh residual would cause as noise in the equation's rows.

    It is weighted by the adjoint, and so is large where a small residual feeds an unstable mode.
    """
    tangent, optimum = fit.tangent, fit.optimum
    physics = tangent.step.residuals[len(fit.state.space.data_blocks) :]
    level = tangent.state.physics_weight * fit.fresh.rms * np.sqrt(fit.fresh.windows / sum(map(len, physics)))
    if not len(optimum.values):
        probes = enumerate(zip(fit.state.space.groups, fit.state.task.probes, strict=True))
        return level * np.hstack(
            [deviations(tangent.trained(n, tangent.wander[own]), points) for n, (own, points) in probes]
        )
    whole, regression = inverse(tangent.schur), optimum.regression
    from_physics = whole - whole @ (regression.information + regression.prior) @ whole
    return level * np.sqrt(np.maximum(np.diag(from_physics), 0.0))


def _truncation(fit: LinearizedFit, values: Array) -> tuple[int, Array]:
    """How often the edges at infinity have moved out, and the error that they leave: NaN until they have."""
    space, first = fit.state.space, fit.state.task.space
    if not any(any(far_ends(run, name)) for run in space.runs for name in run.model.coordinates):
        return 0, np.zeros_like(values)
    pairs = [
        pair
        for a, b in zip(space.frames, first.frames, strict=True)
        for pair in zip(a.axes, b.axes, strict=True)
    ]
    ratio = max((new.high - new.low) / (old.high - old.low) for new, old in pairs)
    extensions = round(np.log(ratio) / np.log(POLICY.extension))
    nearer = [estimate.values for estimate in fit.state.history if estimate.extensions < extensions]
    # At worst it falls as the inverse of the distance.
    return extensions, (values - (nearer[-1] if nearer else np.nan)) / (POLICY.extension - 1)


def _of_field(fit: LinearizedFit, values: Array, errors: Array) -> tuple[Array, Array]:
    """For each state, the error over its spread and over the readings' residual."""
    spread = np.maximum(values.std(axis=1), POLICY.faint * np.array(fit.state.space.frames[0].spread))
    # A singular corner never settles, and does not matter.
    kept = int(errors.shape[1] * (POLICY.level if fit.state.tapered else 1.0))
    relative = np.sqrt(np.sort(errors**2)[:, :kept].mean(axis=1)) / spread
    return relative, 2 * relative / max(fit.optimum.data_rms, TINY)
