"""Ways to give the networks more room, each of which keeps what they have learnt."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from .._pinn.layout import far_ends
from .._pinn.physics import divisible
from .._pinn.places import scatter
from .._pinn.trial import reframed, widened
from .polished import Polished
from .start import measured_states
from .trainer import SHARPNESS, Trainer

_WIDEST = 30  # about 2,000 weights, beyond which a step takes a second
_MOST_BYTES = 1.2e9  # of the windows' normal matrices, which are held twice


def grow(trainer: Trainer, polished: Polished, times: int) -> bool:
    """Split the worst windows or widen all networks, as suits the problem. False if neither is possible."""
    coordinates = trainer.shape.frames[0].coordinates
    evolves = len(coordinates) == 1 or (
        coordinates[-1] == "t" and ((len(coordinates) == 2 and times % 2 == 1) or _busy_in_time(polished))
    )
    many = trainer.shape.windows > 8 * len(trainer.shape.runs)
    first, second = (_split, _widen) if evolves or many else (_widen, _split)
    return first(trainer, polished) or second(trainer, polished)


def _busy_in_time(polished: Polished) -> bool:
    """Whether the solution bends along time, within a window, about as much as along any other axis."""
    trained, rng, step = polished.trained(0), np.random.default_rng(0), 0.05
    windows = trained.frame.windows
    bends = np.zeros(len(trained.frame.axes))
    for axes in windows[:: 1 + len(windows) // 8]:
        points = scatter(axes, 256, rng, trained.frame.region)
        for n, axis in enumerate(axes):
            middle = np.clip(axis.unit(points[axis.name]), step - 1, 1 - step)
            a, b, c = (trained.values(points | {axis.name: axis.point(middle + s)}) for s in (-step, 0, step))
            bends[n] += np.sum(np.abs(a - 2 * b + c).T / trained.frame.spread)
    return bool(bends[-1] > 0.5 * bends.max())


def _widen(trainer: Trainer, _: Polished) -> bool:
    shape = trainer.shape
    width = min(round(1.35 * shape.hidden[0]), _WIDEST)
    if trainer.settings.layers or width <= shape.hidden[0] or 3 * _bytes(trainer) > _MOST_BYTES:
        return False
    trainer.adopt(*widened(shape, trainer.point, (width,) * len(shape.hidden), trainer.rng, 2 * SHARPNESS))
    return True


def _split(trainer: Trainer, polished: Polished) -> bool:
    shape = trainer.shape
    if trainer.settings.windows or not all(map(divisible, shape.runs)):
        return False
    # What is not white in the readings' residual, and all of the equation's.
    costs = np.zeros(shape.windows)
    residuals = polished.step.residuals
    for index, (block, residual) in enumerate(zip(polished.objective.blocks, residuals, strict=True)):
        excess = residual[1:] @ residual[:-1] if index < len(polished.data_sheets) else residual @ residual
        costs[list(block.groups)] += max(float(excess), 0.0) / len(block.groups)
    worst = costs >= 0.7 * costs.mean()
    if _bytes(trainer) * (1 + worst.mean()) > _MOST_BYTES:
        return False
    frames = []
    for frame, groups in zip(shape.frames, shape.groups, strict=True):
        middles = [
            float(axes[-1].point(0.0)) for axes, bad in zip(frame.windows, worst[groups], strict=True) if bad
        ]
        frames.append(replace(frame, cuts=tuple(sorted([*frame.cuts, *middles]))))
    trainer.adopt(*reframed(shape, trainer.point, frames))
    return True


def _bytes(trainer: Trainer) -> float:
    return 8 * trainer.shape.windows * trainer.shape.network.size**2


def move_far_edges(trainer: Trainer) -> bool:
    """Put each edge at infinity four times as far away. False if there is none."""
    frames = []
    for run, frame in zip(trainer.shape.runs, trainer.shape.frames, strict=True):
        axes = []
        for axis in frame.axes:
            below, above = far_ends(run, axis.name)
            low, high = (axis.origin + 4 * (end - axis.origin) for end in (axis.low, axis.high))
            axes.append(replace(axis, low=low if below else axis.low, high=high if above else axis.high))
        frames.append(replace(frame, axes=tuple(axes)))
    if frames == list(trainer.shape.frames):
        return False
    trainer.adopt(*reframed(trainer.shape, trainer.point, frames))
    return True


def rescale_hidden_states(trainer: Trainer, samples: Callable[[], list[np.ndarray]]) -> bool:
    """Scale each unmeasured state by the spread that it turns out to have. `samples` are [state, point]."""
    if all(measured_states(run) == set(run.model.states) for run in trainer.shape.runs):
        return False
    frames = []
    for run, frame, values in zip(trainer.shape.runs, trainer.shape.frames, samples(), strict=True):
        centre, spread = list(frame.centre), list(frame.spread)
        for index, state in enumerate(frame.states):
            found = float(values[index].std())
            if state not in measured_states(run) and found > 0 and not 0.15 < found / spread[index] < 3:
                # A state that is nearly constant, or that has not yet woken, must keep some room.
                centre[index], spread[index] = float(values[index].mean()), max(found, spread[index] / 30)
        frames.append(replace(frame, centre=tuple(centre), spread=tuple(spread)))
    if frames == list(trainer.shape.frames):
        return False
    trainer.adopt(*reframed(trainer.shape, trainer.point, frames))
    return True
