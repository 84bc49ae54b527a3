"""From a problem and its readings to a first fit, with no starting value asked of the user."""

from dataclasses import replace

import numpy as np

from .._network.blocks import Parametrization
from .._network.formula import formula
from .._notation import Number, Parameter, Power, Product, find, plain_state
from .._optimize import Point
from .._policy import POLICY
from .._readings import Run
from .._records import Array
from .marching import can_march, march
from .monitor import Monitor
from .rounds import follow, train_round
from .rows import collocation, data_rows, objective_of, physics_rows, pooled
from .search import best_start, scattered_starts
from .state import State


def warm_up(state: State, monitor: Monitor) -> State:
    """Bring the networks near a solution. Each attempt goes about it in another way."""
    if state.task.settings.optimizer == "adam-lbfgs":
        return _descend(state, monitor)
    if state.task.forward:
        return _warm_up_forward(state, monitor)
    # The equation can only find its unknowns on a field that is roughly right.
    state, seen, attempt = _follow_readings(state, monitor), _field_is_seen(state), state.attempt
    if len(state.point.shared) and (attempt > 1 or (seen and _is_nonlinear(state))):
        rng = state.generator()
        starts = scattered_starts(state, rng)
        shared = best_start(state, starts, rng, with_present=attempt < 2) if seen else starts[0]
        state = replace(state, point=Point(state.point.local, shared), draws=state.draws + 1)
    # Where the readings leave the field open, an early step may flip a sign and never come back.
    # People write their equations so that most constants are positive.
    easy = seen and not attempt
    state = replace(state, signs=kept_signs(state, of_all=attempt < 2 and not easy))
    # As in shooting: first a true solution for the starting values, then the values. Where the readings leave
    # the field open the first network is arbitrary, and would carry an unknown position anywhere.
    shooting = attempt == (0 if _is_sparse(state) and not seen else 1)
    first = POLICY.first_weight / POLICY.slight ** (shooting - (attempt > 1))
    for rung in range(2 if easy else POLICY.clearly):
        weight, steps = min(first / POLICY.slight**rung, 1.0), POLICY.round_steps + 2 * (bool(attempt) - easy)
        state = train_round(state, monitor, weight, steps, hold=shooting and not rung, lead=True)
    if state.chunked and not state.apart:
        # The windows are much alike, so the trained ones are a far better start for the rest than chance.
        state = train_round(state, monitor, 1.0, lead=True)
        state = train_round(replace(state, damping=POLICY.damping), monitor, 1.0, borrow=True)
    return state


def _warm_up_forward(state: State, monitor: Monitor) -> State:
    for _ in range(POLICY.patience + 1):
        state = train_round(state, monitor, 1.0)
    # Only the equation shapes a forward solution, so corners keep their weight unless singular.
    whole, tapered = (
        pooled(physics_rows(replace(state, tapered=own), state.generator()), state.point).rms
        for own in (False, True)
    )
    singular = any(frame.axes[-1].gap for frame in state.space.frames)
    singular |= whole > max(POLICY.noticeable, POLICY.clearly * tapered)
    state = replace(state, tapered=singular, draws=state.draws + 1)
    lost = (tapered if singular else whole) > POLICY.lost * POLICY.slight**state.attempt
    return march(state, monitor) if lost and can_march(state) else state


def _descend(state: State, monitor: Monitor) -> State:
    """Adam and L-BFGS in place of all other training."""
    from .._optimize.descent import adam_then_lbfgs

    rng, settings, weight = state.generator(), state.task.settings, POLICY.first_weight / POLICY.slight
    physics = collocation(state, pooled(physics_rows(state, rng), state.point), rng)
    own = Parametrization(state.point.local)
    objective = objective_of(state, data_rows(state), physics, weight, own)
    counts = settings.adam_steps, settings.learning_rate, settings.lbfgs_steps
    steps = adam_then_lbfgs(objective, own.origin(state.point.shared), *counts)
    return follow(replace(state, draws=state.draws + 1), monitor, steps, objective, own, weight)


def kept_signs(state: State, of_all: bool) -> Array:
    """The present signs of all constants, or only of divisors, which cannot pass zero."""
    powers = [power for expr in state.task.observations.expressions for power in find(expr, Power)]
    divisors = [p.base for p in powers if isinstance(p.exponent, Number) and p.exponent.value < 0]
    factors = {
        f for divisor in divisors for f in (divisor.children if isinstance(divisor, Product) else [divisor])
    }
    factors |= {f.base for f in factors if isinstance(f, Power)}
    signs = np.zeros(len(state.signs))
    for name, index in state.space.unknowns.constants.items():
        signs[index] = np.sign(state.point.shared[index]) * (of_all or Parameter(name) in factors)
    return signs


def _follow_readings(state: State, monitor: Monitor) -> State:
    sensors, before = state.task.sensors, np.inf
    # An upper bound on the noise, as a share of the signal.
    noise = min(
        stream.roughness(stream.values) / sensors.signal[stream.rows[0]] for stream in sensors.streams
    )
    # A patch that stands alone gets its derivatives from its readings, and so must follow them closely.
    enough = POLICY.clean if state.apart else 2 * max(POLICY.noticeable, noise)
    for rounds in range(POLICY.most_rounds):
        state = train_round(state, monitor, 0.0, POLICY.round_steps - (not rounds), lead=True)
        if state.data_rms < enough or state.data_rms > POLICY.level**2 * before:
            break
        before = state.data_rms
    return state


def _field_is_seen(state: State) -> bool:
    """Whether every state is read at enough places for its derivatives to mean something."""
    for run, frame in zip(state.space.runs, state.space.frames, strict=True):
        if _hidden_states(run):
            return False
        for axis in frame.axes:
            columns = [s.coordinates.get(axis.name, np.zeros(0)) for s in run.series]
            places = np.unique(np.concatenate([c[:: 1 + len(c) // POLICY.samples] for c in columns]))
            if len(places) < POLICY.few or np.ptp(axis.unit(places)) / 2 < POLICY.most:
                return False
    return True


def _is_sparse(state: State) -> bool:
    """On logarithmic axes the starting values may be decades off, and no term can be shrunk away."""
    stretched = any(axis.gap for frame in state.space.frames for axis in frame.axes)
    return not stretched and not any(map(_hidden_states, state.space.runs))


def _hidden_states(run: Run) -> set[str]:
    read = {plain_state(series.expr) for series in run.series}
    return {name for name in run.model.states if name not in read}


def _is_nonlinear(state: State) -> bool:
    """Unknowns that enter linearly are found by the first step. Others may have several optima."""
    exprs = state.task.observations.expressions
    return any(find(slope, Parameter) for expr in exprs for slope in formula(expr).by_unknown.values())
