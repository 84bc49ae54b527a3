"""A long forward solution, one window after another.

Trained all at once, a network meets the equation most cheaply by dying away soon after the start.
"""

from dataclasses import replace
from itertools import islice

import numpy as np

from .._network.blocks import Following, Parametrization, WeightedBlock
from .._network.layout import with_events
from .._network.physics import divisible
from .._optimize import Block, Point, levenberg_marquardt
from .._policy import POLICY
from .monitor import Monitor
from .rounds import follow
from .rows import collocation, objective_of, physics_rows, pooled, window_rms
from .state import State


def can_march(state: State) -> bool:
    return not state.task.settings.windows and all(
        frame.coordinates[-1] == "t"
        and len(frame.tiles) == 1
        and divisible(run)
        and set(run.model.positions("t")) == {frame.axes[-1].low}
        for run, frame in zip(state.space.runs, state.space.frames, strict=True)
    )


def march(state: State, monitor: Monitor) -> State:
    """Shorten the windows until the first is easy, then solve each from the end of the one before."""
    rng, whole, rms = state.generator(), state.space, np.inf
    most = POLICY.marched_points // state.points
    count = max(2, whole.patches // len(whole.frames))
    while True:
        count *= 2
        edges = np.linspace(-1, 1, count + 1)[1:-1]
        frames = [
            replace(frame, cuts=with_events(run, frame.axes[-1].point(edges).tolist()))
            for run, frame in zip(whole.runs, whole.frames, strict=True)
        ]
        space = replace(whole, frames=frames)
        point = Point(space.random_weights(rng), state.point.shared)
        state = replace(state, space=space, point=point, draws=state.draws + 1)
        physics, longer = physics_rows(state, rng), rms
        state, rms = _solve_window(state, monitor, physics, 0, rng)
        # A small residual that does not fall comes from a singular start, not from the length.
        if rms < 2 * POLICY.faint or count >= most or longer / 2 < rms < POLICY.lost:
            break
    for window in range(1, state.space.patches):
        state, rms = _solve_window(state, monitor, physics, window, rng)
        if not rms < 1:  # the solution has blown up
            break
    return state


def _solve_window(
    state: State, monitor: Monitor, physics: list[WeightedBlock], window: int, rng: np.random.Generator
) -> tuple[State, float]:
    own = [block for block in physics if block.groups[-1] == window]
    first, weights = min(block.groups[0] for block in own), state.point.local.copy()
    weights[window] = weights[first]
    state = replace(state, point=Point(weights, state.point.shared), damping=POLICY.damping)
    for _ in range(POLICY.passes):
        weights = state.point.local
        alone = Parametrization(weights[window : window + 1], held=state.point.shared, first=window)
        pair = replace(alone, base=weights[first : window + 1], first=first)
        chosen = collocation(state, pooled(own, state.point), rng)
        objective = objective_of(state, [], chosen, 1.0, alone)
        blocks: list[Block] = [
            Following(replace(b, parametrization=pair))
            if len(b.groups) == 2
            else replace(b, parametrization=alone)
            for b in chosen
        ]
        start, damping = alone.origin(state.point.shared), POLICY.clearly * state.damping
        steps = levenberg_marquardt(replace(objective, blocks=blocks), start, damping)
        state = follow(state, monitor, islice(steps, POLICY.round_steps), objective, alone, 1.0)
    return state, window_rms(pooled(own, state.point).residuals, 1)
