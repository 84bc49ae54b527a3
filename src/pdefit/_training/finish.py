"""A whole fit by the network: from the readings to all that the statistics and the verdict need."""

from dataclasses import replace
from functools import partial

import numpy as np

from .._forward import Journal, Observations, OutOfTime, stopped_by
from .._forward.estimates import Estimates
from .._forward.solution import Solution
from .._forward.states import deviations
from .._network.observations import reading_blocks
from .._network.places import scatter
from .._policy import POLICY
from .._problem import Settings
from .._records import ROUNDING, TINY, Array, Check
from .._statistics.covariance import band_directions
from .._statistics.lack_of_fit import percent
from .._statistics.optimum import Fit
from .._statistics.screening import Screened
from .._statistics.sensors import sensors_of
from .checkpoint import Checkpoint
from .decide import ErrorEstimate
from .linearized import LinearizedFit, solve_linearized
from .loop import best_attempt
from .monitor import Monitor
from .rounds import train_round
from .sizing import first_space
from .state import State, Task, first_state
from .tangent import Tangent


def fit_network(
    screened: Screened,
    settings: Settings,
    journal: Journal,
    checkpoint: Checkpoint | None = None,
    most_stages: int | None = None,
    brief: bool = False,
) -> Fit:
    """A `brief` fit has one short attempt, and raises OutOfWork if that reaches no estimate."""
    state = starting_state(screened.everything.subset(screened.training), settings, most_stages, brief)
    state = checkpoint.resume(state, journal) if checkpoint else state
    monitor = Monitor(state, screened.everything.subset(screened.held_out), journal, checkpoint)
    fit, estimate, status = best_attempt(state, monitor)
    field, wanted = fit, settings.tolerance or POLICY.field_tolerance
    if status.settled and state.allowance and wanted < fit.optimum.data_rms < POLICY.clean:
        try:
            field = _sharpened(fit, monitor.without_checkpoint(), wanted)
        except (KeyboardInterrupt, OutOfTime) as stop:
            status = stopped_by(stop)
            monitor.keep()
    space, optimum = field.state.space, fit.optimum
    sizes, (equation, unmet) = "-".join(map(str, space.network.sizes)), _fresh_points(field)
    pieces = "patches" if len(space.frames[0].tiles) > 1 else "windows"
    details = {
        "network": sizes if space.patches == 1 else f"{space.patches} {pieces} of {sizes}",
        "equation_residual": min(unmet, 1 / TINY),
    }
    return Fit(
        "network",
        status,
        optimum,
        estimate.error if len(optimum.values) else optimum.values,
        estimate.relative,
        state.task.tolerance,
        (equation,),
        details,
        partial(_residual, field.tangent),
        partial(_solutions, field.tangent, estimate),
        np.array(space.frames[0].spread),
    )


def starting_state(
    observations: Observations,
    settings: Settings,
    most_stages: int | None = None,
    brief: bool = False,
    held: Estimates | None = None,
) -> State:
    space, rng = first_space(observations.runs, settings, held), np.random.default_rng(0)
    probes = [scatter(frame.axes, POLICY.samples, rng, frame.region) for frame in space.frames]
    task = Task(settings, observations, sensors_of(observations.runs), space, probes, most_stages, brief)
    allowance = settings.effort * (
        POLICY.brief if brief else POLICY.allowance * max(1.0, space.patches / POLICY.few)
    )
    return first_state(task, 0.0 if settings.optimizer == "adam-lbfgs" else allowance)


def _sharpened(fit: LinearizedFit, monitor: Monitor, wanted: float) -> LinearizedFit:
    """On exact readings the unknowns settle long before the field does.

    So it is trained on with them held, under an equation just strong enough to bridge the readings.
    """
    weight, point = POLICY.first_weight, replace(fit.state.point, shared=fit.optimum.values)
    state, rms = replace(fit.state, point=point, physics_weight=weight), [np.inf]
    # The linearised solve gains the last factor.
    most, aim = fit.state.work + POLICY.sharpening, POLICY.clearly * wanted
    while state.work < most and rms[-1] > aim:
        state = train_round(state, monitor, weight / POLICY.clearly, hold=True)
        rms.append(state.data_rms)
        if state.data_rms > POLICY.most * rms[-3:][0]:
            break
    return min(fit, solve_linearized(state, adapt=False), key=lambda own: own.optimum.data_rms)


def _residual(tangent: Tangent, observations: Observations) -> Array:
    if observations.same_as(tangent.state.task.observations):
        return tangent.prediction().residual
    return tangent.residual_of(reading_blocks(observations, tangent.state.space.contexts))


def _solutions(
    tangent: Tangent, estimate: ErrorEstimate, covariance: Array, variance: float
) -> dict[str, Solution]:
    space, found = tangent.state.space, {}
    wander = (
        error_directions(tangent, estimate)
        if tangent.state.task.forward
        else np.sqrt(variance) * tangent.spread
    )
    for n, (run, groups) in enumerate(zip(space.runs, space.groups, strict=True)):
        response, unknowns = tangent.response[groups], space.unknowns
        entries = np.union1d(unknowns.among(run.model.unknowns)[1], np.flatnonzero(response.any(axis=(0, 1))))
        moves = band_directions(covariance, entries, len(unknowns.constants))
        states = tangent.trained(n, np.concatenate([response @ moves, wander[groups]], axis=-1))
        found[run.model.experiment] = Solution.of(run, states, unknowns, tangent.point.shared, moves)
    return found


def error_directions(tangent: Tangent, estimate: ErrorEstimate) -> Array:
    """A forward solution's error, spread over the domain as its residual would spread it."""
    first = tangent.trained(0, tangent.wander[tangent.state.space.groups[0]])
    unit = np.sqrt(np.mean(deviations(first, tangent.state.task.probes[0]) ** 2, axis=1))
    return tangent.wander * estimate.relative / np.max(unit / np.maximum(estimate.values.std(axis=1), TINY))


def _fresh_points(fit: LinearizedFit) -> tuple[Check, float]:
    """The equations and conditions at points that no step has seen, beside the size of their own terms."""
    totals: dict[str, Array] = {}
    for rows, residual in zip(fit.fresh.blocks, fit.fresh.residuals, strict=True):
        block = rows.unweighted
        _, tables = replace(rows, parametrization=fit.tangent.parametrization).evaluated(fit.tangent.point)
        sizes = block.magnitudes(tables) * rows.weight
        for term, span in zip(block.terms, block.spans, strict=True):
            # Mean sizes, not mean squares: a corner where the conditions disagree is small but tall.
            # The least is a share of the residual that would make the states wrong by their whole spread.
            least = (POLICY.slight if term.kind == "equations" else 1.0) * np.sqrt(term.count)
            parts = np.array([np.abs(residual[span]).sum(), max(sizes[span].sum(), least)])
            totals[term.text] = totals.get(term.text, 0.0) + parts
    shares = {text: float(np.nan_to_num(left / size, nan=np.inf)) for text, (left, size) in totals.items()}
    text, share = max(shares.items(), key=lambda item: item[1])
    message = f"The equation holds at fresh points, to {share:.1e} of its terms."
    if share >= POLICY.unmet:
        subject = f"'{text}'" if text else "Continuity between the networks"
        message = (
            f"{subject} is unmet at fresh points, by {percent(min(share, 1 / ROUNDING))} of its terms. "
            "Check that the conditions agree with the equation and the readings, "
            "and that the solution stays finite; or shorten the domain."
        )
    return Check("equation", "error", share < POLICY.unmet, message), share
