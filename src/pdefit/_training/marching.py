"""A long forward solution, one window after another.

Trained all at once, a network meets the equation most cheaply by dying away soon after the start.
"""

from dataclasses import replace
from itertools import islice

import numpy as np

from .._optimize import Block, Point, levenberg_marquardt
from .._pinn.blocks import Chart, Following, Weighted
from .._pinn.physics import divisible
from .rounds import ROUND, follow
from .trainer import SHARPNESS, Trainer

LOST = 0.03  # the defect, after the first steps, at which one network is taken to have lost its way
_EASY = 2e-3  # the defect that a window of the right length reaches in three rounds


def can_march(trainer: Trainer) -> bool:
    return not trainer.settings.windows and all(
        frame.coordinates[-1] == "t"
        and divisible(run)
        and set(run.model.positions("t")) == {frame.axes[-1].low}
        for run, frame in zip(trainer.shape.runs, trainer.shape.frames, strict=True)
    )


def march(trainer: Trainer) -> None:
    """Shorten the windows until the first is easy, then solve each from the end of the one before."""
    whole, defect = trainer.shape, np.inf
    most = 256 if len(whole.frames[0].axes) == 1 else 32
    count = max(2, whole.windows // len(whole.frames))
    while True:
        count *= 2
        edges = np.linspace(-1, 1, count + 1)[1:-1]
        shape = replace(
            whole, frames=[replace(f, cuts=tuple(f.axes[-1].point(edges).tolist())) for f in whole.frames]
        )
        trainer.adopt(shape, Point(shape.random_weights(trainer.rng, SHARPNESS), trainer.point.shared))
        physics = trainer.physics()
        longer, defect = defect, _solve_window(trainer, physics, 0)
        # A small defect that does not fall comes from a singular start, not from the length.
        if defect < _EASY or count >= most or 0.5 * longer < defect < LOST:
            break
    for window in range(1, trainer.shape.windows):
        if not _solve_window(trainer, physics, window) < 1:  # the solution has blown up
            return


def _solve_window(trainer: Trainer, physics: list[Weighted], window: int) -> float:
    own = [block for block in physics if block.groups[-1] == window]
    first = min(block.groups[0] for block in own)
    trainer.point.local[window] = trainer.point.local[first]
    trainer.damping = 1e-2
    for _ in range(3):
        weights = trainer.point.local
        chart = Chart(weights[window : window + 1].copy(), held=trainer.point.shared, first=window)
        chosen = trainer.collocation(trainer.pool(among=own))
        objective = trainer.objective([], chosen, 1.0, chart)
        pair = replace(chart, base=weights[first : window + 1].copy(), first=first)
        blocks: list[Block] = [
            Following(replace(block, chart=pair)) if len(block.groups) == 2 else replace(block, chart=chart)
            for block in chosen
        ]
        start = Point(np.zeros((1, weights.shape[1])), np.zeros(0))
        steps = levenberg_marquardt(replace(objective, blocks=blocks), start, 3 * trainer.damping)
        follow(trainer, islice(steps, ROUND), objective, chart, 1.0)
    return sum(float(r @ r) for r in trainer.pool(among=own).residuals) ** 0.5
