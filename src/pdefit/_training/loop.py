"""The adaptive loop, and as many attempts at it as a sound fit takes."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np

from .._forward import OutOfTime, stopped_by
from .._policy import POLICY
from .._records import Status
from .adapt import apply
from .decide import ErrorEstimate, Limits, Stop, Train, badness, decide, retry
from .error import estimate_error
from .linearized import LinearizedFit, solve_linearized
from .monitor import Monitor
from .rounds import train_round
from .stability import hidden_error
from .start import warm_up
from .state import Ending, State, first_state


@dataclass(frozen=True)
class Stage:
    state: State  # as trained
    fit: LinearizedFit
    estimate: ErrorEstimate
    action: Train | Stop


def stages(state: State, monitor: Monitor) -> Iterator[Stage]:
    limits = Limits(
        state.allowance, state.task.most_stages, state.attempt + 1 < POLICY.attempts, state.task.brief
    )
    while True:
        state = train(state, monitor)
        fit = solve_linearized(state)
        estimate = estimate_error(fit)
        action = decide((*state.history, estimate), limits)
        if state.task.forward and isinstance(action, Stop) and action.status.settled:
            estimate, action = _bounded(fit, estimate, action, limits)
        yield Stage(state, fit, estimate, action)
        if isinstance(action, Stop):
            return
        state = apply(action, fit, estimate)


def _bounded(
    fit: LinearizedFit, estimate: ErrorEstimate, stop: Stop, limits: Limits
) -> tuple[ErrorEstimate, Train | Stop]:
    """A problem that magnifies its residual is trained on, unless the error could be the whole solution."""
    task, error = fit.state.task, hidden_error(fit, estimate.values)
    estimate = replace(estimate, relative=max(estimate.relative, min(error, 1.0)))
    if error <= (task.settings.tolerance or POLICY.usable):
        return estimate, Stop(Status.ACCEPTABLE) if error > task.tolerance else stop
    estimate = replace(estimate, excess=error / task.tolerance, excess_in_noise=np.inf, usable=False)
    action = decide((*fit.state.history, estimate), limits)
    return estimate, action if isinstance(action, Train) and error < 1 else Stop(Status.UNSTABLE)


def train(state: State, monitor: Monitor) -> State:
    if state.rounds is None:
        return replace(warm_up(state, monitor), rounds=0)
    while state.rounds and state.work < state.allowance:
        state = train_round(state, monitor, _training_weight(state), hold=state.holds_unknowns)
        state = replace(state, rounds=(state.rounds or 1) - 1)
    return state


def _training_weight(state: State) -> float:
    """Training is fastest under a weak equation, but noise then leads the networks astray."""
    weight = state.physics_weight
    if state.task.forward:
        return weight
    if state.data_rms > POLICY.noisy:
        return weight / POLICY.clearly
    return POLICY.slight * min(weight, max(POLICY.slight * weight, 1.0))


def best_attempt(state: State, monitor: Monitor) -> tuple[LinearizedFit, ErrorEstimate, Status]:
    """Ctrl-C and the time limit keep the best so far."""
    while True:
        stage, status = _attempt(state, monitor)
        ending = Ending(stage.state, stage.estimate, status)
        endings = (*state.endings, ending)
        allowance = retry([(own.estimate, own.status) for own in endings], state.allowance)
        if allowance is None or status.stopped or state.task.brief:
            break
        state = monitor.latest = first_state(state.task, allowance, endings)
        del stage
    best = min(endings, key=lambda own: badness(own.estimate, own.status))
    fit = stage.fit if best is ending else solve_linearized(best.state)
    return fit, best.estimate, status if status.stopped else best.status


def _attempt(state: State, monitor: Monitor) -> tuple[Stage, Status]:
    stage = None
    try:
        for stage in stages(state, monitor):
            name = "equation" if state.task.forward else "all readings"
            monitor.see(stage.state, name, {}, stage.fit.optimum.values)
        assert stage and isinstance(stage.action, Stop)
        return stage, stage.action.status
    except (KeyboardInterrupt, OutOfTime) as stop:
        status = stopped_by(stop)
        monitor.keep()
    except FloatingPointError:
        if stage is None and not state.endings:
            raise
        status = Status.STUCK
        state = state if stage else state.endings[-1].state
    if stage is None:
        monitor.require_time()
        state = monitor.latest if status.stopped else state
        fit = solve_linearized(replace(state, physics_weight=min(state.physics_weight, 1.0)), passes=1)
        stage = Stage(state, fit, estimate_error(fit), Stop(status))
    return stage, status
