"""The network's answer, checked by solving the equations classically for its values."""

import numpy as np

from .._classical import Unsolved
from .._classical.refine import Budget, Level
from .._policy import POLICY
from .._records import Check, Field
from .._statistics.optimum import Fit
from .agreement import distance, skipped
from .experiments import Experiments
from .meshes import first_meshes


def confirm(
    fit: Fit, experiments: Experiments, field: Field, effort: float
) -> tuple[tuple[Check, ...], bool | None]:
    """The checks, and whether a classical finish would change the fit noticeably: None if that is unknown.

    `field` is the network's solution of the first experiment.
    """
    optimum, budget = fit.optimum, Budget(POLICY.confirming * effort)
    meshed = bool(experiments.plans[0].space)
    count, weights = optimum.sensors.count, optimum.prediction.weights
    try:
        meshes = first_meshes(experiments, experiments.vector(optimum.values), budget)
        if (
            not meshed
            and np.linalg.norm(weights * meshes.error[:count]) > POLICY.noticeable * optimum.energy**0.5
        ):
            raise Unsolved("the solution is too sensitive to its start, as in chaos")
        while True:
            share, own = (_difference(field, level[0], fit) for level in (meshes.fine, meshes.coarse))
            unsure = (
                optimum.excess(optimum.shift(meshes.error[:count]), fit.tolerance, POLICY.stderr_share)
                if count
                else 0.0
            )
            if unsure < 1 and abs(share - own) < POLICY.faint:
                break
            meshes = meshes.refined(budget)
    except Unsolved as failure:
        return (skipped(f"in the classical solver, {failure}"),), None
    agrees = share < max(POLICY.noticeable, optimum.data_rms / 2)
    verb = "agrees to" if agrees else "differs by"
    message = f"A classical solver, given the same values, {verb} {share:.1e} of the signal."
    remedy = " Unless the solution is very sensitive, as in chaos, distrust it between the readings."
    same_field = Check(
        "cross_check", "warning" if count else "error", agrees, message + remedy * (not agrees)
    )
    if not count:
        return (same_field,), not agrees
    change = meshes.rows(meshes.fine)[:count] - optimum.prediction.residual
    shift = optimum.shift(change)
    # An ODE is finished in no time, so it is held to more.
    close = optimum.excess(shift, fit.tolerance, POLICY.stderr_share if meshed else POLICY.close_share) < 1
    near = optimum.excess(shift, POLICY.usable, 2.0) < 1
    apart = np.linalg.norm(weights * change) / optimum.energy**0.5 > max(optimum.data_rms, POLICY.noticeable)
    message = f"A classical solver confirms the estimates, to {distance(optimum, shift)}."
    if not near:
        message = (
            f"A classical solver would move the estimates by {distance(optimum, shift)}, and nothing settles "
            'which is right. Raise effort, give guesses, or try solver = "classical".'
        )
    improvable = apart or not (near if experiments.costly else close)
    return (Check("confirmed", "error", near, message), same_field), bool(improvable)


def _difference(field: Field, level: Level, fit: Fit) -> float:
    """The largest RMS difference of a state, over its spread."""
    plan, table = level.solver.plan, level.table
    shares = (np.arange(POLICY.samples // 2) + 0.5) / (POLICY.samples // 2)
    period = plan.period if plan.copies == 1 else field.domain[plan.time]
    times = np.interp(np.ceil(shares * 16) / 16, (0, 1), period)
    points = {
        plan.space: np.interp(np.arange(len(shares)) * 0.618034 % 1, (0, 1), plan.extent),
        plan.time: times,
    }
    ours = field.values(**{name: at for name, at in points.items() if name})
    x, t = (points[name] if name else 0 * shares for name in (plan.space, plan.time))
    worst = 0.0
    for name, scale in zip(plan.states, fit.scales, strict=True):
        theirs = table.sampler(name, x, t)(table.coefficients)[:, 0]
        # A state may have settled before the first of those times, and its spread is then all at the start.
        start = table.sampler(name, x[::16], np.full(len(x[::16]), period[0]))(table.coefficients)[:, 0]
        spread = max(np.r_[start, theirs].std(), POLICY.noticeable * scale)
        worst = max(worst, np.sqrt(np.mean((ours[name] - theirs) ** 2)) / spread)
    return float(worst)
