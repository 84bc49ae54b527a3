"""From a decision to the next state. Each way to give the networks more room keeps what they have learnt."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from .._network.axes import Axis
from .._network.physics import divisible
from .._network.places import scatter
from .._network.singularities import far_ends
from .._network.solution import Trained
from .._network.space import reframed, widened
from .._network.windows import Frame
from .._policy import POLICY
from .._readings import Run
from .decide import ErrorEstimate, Train
from .linearized import LinearizedFit
from .start import kept_signs
from .state import State
from .tangent import Tangent


def apply(action: Train, fit: LinearizedFit, estimate: ErrorEstimate) -> State:
    state = fit.state
    state = replace(
        state, history=(*state.history, estimate), rounds=action.rounds, signs=kept_signs(state, False)
    )
    if action.resample:
        state = replace(state, density=min(POLICY.growth * state.density, POLICY.oversampling))
    if action.extend:
        return _extended(state)
    return _refined(state, fit.tangent) if action.refine else state


def _with_frames(state: State, frames: Sequence[Frame]) -> State:
    space, point = reframed(state.space, state.point, frames)
    return replace(state, space=space, point=point, trust=None)


def _refined(state: State, tangent: Tangent) -> State:
    """Split the worst patches or widen all networks, as suits the problem and as far as memory allows."""
    space, coordinates = state.space, state.space.frames[0].coordinates
    sizes = len({estimate.weights for estimate in state.history})
    turn = len(coordinates) == 2 and (sizes % 2 == 0 or any(space.frames[0].splits))
    evolves = len(coordinates) == 1 or (coordinates[-1] == "t" and turn)
    many = space.patches > POLICY.most * POLICY.few * len(space.runs)
    for way in (_split, _widened) if evolves or many else (_widened, _split):
        grown = way(state, tangent)
        if grown and grown.space.fits_memory:
            return grown
    return state


def _widened(state: State, _: Tangent) -> State | None:
    hidden = state.space.hidden
    width = min(round(POLICY.growth * hidden[0]), POLICY.widest)
    if state.task.settings.layers or width <= hidden[0]:
        return None
    space, point = widened(state.space, state.point, (width,) * len(hidden), state.generator())
    return replace(state, space=space, point=point, draws=state.draws + 1)


def _split(state: State, tangent: Tangent) -> State | None:
    space = state.space
    if state.task.settings.windows or state.apart or not all(map(divisible, space.runs)):
        return None
    # The error indicator: what is not white in the readings' residual, and all of the equation's.
    costs = np.zeros(space.patches)
    for index, (block, residual) in enumerate(
        zip(tangent.objective.blocks, tangent.step.residuals, strict=True)
    ):
        excess = residual[1:] @ residual[:-1] if index < len(space.data_blocks) else residual @ residual
        costs[list(block.groups)] += max(float(excess), 0.0) / len(block.groups)
    marked, frames = costs >= POLICY.most * costs.mean(), []
    for n, (frame, groups) in enumerate(zip(space.frames, space.groups, strict=True)):
        worst = frame.patches[int(np.argmax(costs[groups]))]
        if tiled := _around_front(space.runs[n], tangent.trained(n), worst):
            frames.append(tiled)
            continue
        middles = {
            float(axes[-1].point(0.0)) for axes, bad in zip(frame.patches, marked[groups], strict=True) if bad
        }
        frames.append(replace(frame, cuts=tuple(sorted([*frame.cuts, *middles]))))
    return _with_frames(state, frames)


def _around_front(run: Run, trained: Trained, axes: Sequence[Axis]) -> Frame | None:
    """A patch that is far steeper in space than along the last axis is cut in thirds of its arc length."""
    frame = trained.frame
    splits = list(frame.splits or ((),) * (len(axes) - 1))
    if frame.region or frame.parts or any(frame.lacking) or not splits:
        return None
    points = scatter(axes, POLICY.neighbours * POLICY.samples, np.random.default_rng(0), None)
    slopes = [
        np.abs(trained.values(points, (axis.name,)).T / frame.spread).max(axis=1)
        / axis.unit(points[axis.name], 1)
        for axis in axes
    ]
    sizes = np.linalg.norm(slopes, axis=1)
    axis = axes[n := int(np.argmax(sizes[:-1]))]
    # Space and time take turns, since a front must also form.
    if sizes[n] < POLICY.clearly * sizes[-1] or len(splits[n]) > len(frame.cuts):
        return None
    if axis.waves or not divisible(run, axis.name):
        return None
    thirds = np.quantile(
        points[axis.name], [1 / 3, 2 / 3], weights=np.hypot(1, slopes[n]), method="inverted_cdf"
    )
    splits[n] = tuple(sorted([*splits[n], *thirds.tolist()]))
    return replace(frame, splits=tuple(splits))


def _extended(state: State) -> State:
    """With each edge at infinity further away."""
    frames = []
    for run, frame in zip(state.space.runs, state.space.frames, strict=True):
        axes = []
        for axis in frame.axes:
            below, above = far_ends(run, axis.name)
            low, high = (
                axis.origin + POLICY.extension * (end - axis.origin) for end in (axis.low, axis.high)
            )
            axes.append(replace(axis, low=low if below else axis.low, high=high if above else axis.high))
        frames.append(replace(frame, axes=tuple(axes)))
    return _with_frames(state, frames)
