"""A round of training: some optimiser steps on one sample of rows, written in the journal."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from itertools import islice

import numpy as np

from .._optimize import BATCH, Objective, Point, Step, levenberg_marquardt
from .._pinn.blocks import Chart, Weighted
from .._pinn.observations import readings_of
from .._pinn.thinning import thinned
from .._records import Array
from .trainer import Trainer, nominal_seconds

ROUND = 6  # steps on one sample of rows; more would fit the sample rather than the equation
PART = 4  # windows of a long record that are trained together
_LENDERS = 24  # earlier windows that are tried as a start
_LEVEL = 0.7  # a part is left when two steps leave this much of its cost


def train_round(
    trainer: Trainer,
    strength: float,
    steps: int,
    *,
    hold: bool = False,
    lead: bool = False,
    borrow: bool = False,
) -> None:
    """Without `strength`, train on the readings alone. `hold` fixes the unknowns.

    A long record is trained a few windows at a time, so that a hard window holds back only its neighbours and
    memory stays small. Only the polish needs them all together. With `lead`, only the first few are trained.
    With `borrow`, each window starts from the likeliest of those before it.
    """
    windows = trainer.shape.windows
    size = PART if trainer.long_record else windows
    data, sheets = _by_part(trainer.data(), size), _by_part(trainer.physics() if strength else [], size)
    chart, _ = trainer.chart(tangent=False)
    most = max(BATCH if trainer.frugal else 2 * BATCH, trainer.points * 2 // 3 // BATCH * BATCH)
    began, damping, ends = trainer.point.shared, trainer.damping, []
    costs: list[float] = []
    for first in range(0, size if lead else windows, size):
        if borrow and first:
            _borrow(trainer, data.get(first, []), range(first, min(first + size, windows)))
        readings = [thinned(b, b.residual(trainer.point), most, trainer.rng) for b in data.pop(first, [])]
        physics = trainer.collocation(trainer.pool(among=sheets.pop(first, [])))
        base = trainer.point.local[first : first + size]
        own = replace(chart, base=base.copy(), first=first, held=began if hold or not strength else None)
        free = base.shape[1] if chart.free is None else len(chart.free)
        start = Point(np.zeros((len(base), free)), began if own.held is None else np.zeros(0))
        objective = trainer.objective(readings, physics, strength, own)
        taken = levenberg_marquardt(objective, start, 3 * damping)
        if trainer.long_record and not lead:
            taken = _while_gaining(taken, 4 * steps, costs)
        else:
            taken = islice(taken, steps)
        follow(trainer, taken, objective, own, strength)
        ends.append((trainer.point.shared, trainer.damping, trainer.misfit))
    if len(ends) > 1:
        shared, dampings, misfits = map(np.array, zip(*ends, strict=True))
        # Each part has its own opinion of the unknowns that it sees.
        moved = np.ma.median(np.ma.masked_equal(shared - began, 0.0), axis=0)
        trainer.point = Point(trainer.point.local, began + np.ma.filled(moved, 0.0))
        trainer.damping, trainer.misfit = float(np.median(dampings)), float(np.sqrt(np.mean(misfits**2)))
    trainer.least_misfit = min(trainer.least_misfit, trainer.misfit)


def _while_gaining(steps: Iterable[Step], most: int, ended: list[float]) -> Iterator[Step]:
    """Each part takes the steps that it needs, or the hardest would set the work for all.

    One that is far from the costs at which the others `ended` is given longer to get past a stall.
    """
    usual = float(np.median(ended)) if ended else np.inf
    costs: list[float] = []
    for step in islice(steps, most):
        yield step
        costs.append(step.cost)
        least, span = (2, 2) if step.cost < 2 * usual else (5, 4)
        if len(costs) >= least and step.cost > _LEVEL * costs[-1 - span :][0]:
            break
    ended += costs[-1:]


def _borrow(trainer: Trainer, data: Sequence[Weighted], windows: range) -> None:
    """A record repeats itself, so the trained network that best suits a window's readings is a good start."""
    weights, shared = trainer.point.local.copy(), trainer.point.shared
    lenders = weights[max(windows.start - _LENDERS, 0) : windows.start]
    weights[windows.start : windows.stop] = lenders[-1]
    for block in data:
        sample = thinned(block, np.zeros(block.sheet.rows), BATCH, trainer.rng)
        alone = replace(sample, chart=Chart(first=block.groups[0]))
        misses = [np.linalg.norm(alone.residual(Point(lender[None], shared))) for lender in lenders]
        weights[block.groups[0]] = lenders[np.argmin(np.nan_to_num(misses, nan=np.inf))]
    trainer.point = Point(weights, shared)


def _by_part(blocks: Sequence[Weighted], size: int) -> dict[int, list[Weighted]]:
    """By the first window of their part. The links between parts are left out."""
    parts: dict[int, list[Weighted]] = {}
    for block in blocks:
        if block.groups[0] // size == block.groups[-1] // size:
            parts.setdefault(block.groups[0] // size * size, []).append(block)
    return parts


def follow(
    trainer: Trainer, steps: Iterable[Step], objective: Objective, chart: Chart, strength: float
) -> None:
    """Take an optimiser's steps."""
    assert chart.base is not None
    windows = range(chart.first, chart.first + len(chart.base))
    work, held_out = nominal_seconds(objective, trainer.shape, len(windows)), _held_out(trainer, windows)
    stage = (
        "readings alone" if not strength else "equation and readings" if trainer.sensors.count else "equation"
    )
    weights = trainer.point.local.copy()
    for step in steps:
        weights[windows.start : windows.stop] = chart.network(step.point.local, slice(None))[0]
        trainer.point = Point(weights, chart.shared(step.point))
        trainer.damping = min(step.damping, 1.0) or trainer.damping
        trainer.work += work
        losses = _losses(objective, step.residuals, strength)
        if held_out:
            losses["held-out"] = sum(float(np.sum(block.residual(trainer.point) ** 2)) for block in held_out)
        losses = {name: total / len(windows) for name, total in losses.items()}
        trainer.misfit = losses.get("data", 0.0) ** 0.5
        trainer.journal.record(stage, losses, trainer.shape.unknowns.values(trainer.point.shared))


def _losses(objective: Objective, residuals: Sequence[Array], strength: float) -> dict[str, float]:
    losses: dict[str, float] = {}
    for block, residual in zip(objective.blocks, residuals, strict=True):
        assert isinstance(block, Weighted)
        for term, span in zip(block.sheet.terms, block.sheet.spans, strict=True):
            kind = "conditions" if term.kind == "links" else term.kind
            squares = float(residual[span] @ residual[span]) / (1.0 if kind == "data" else strength**2)
            losses[kind] = losses.get(kind, 0.0) + squares
    return losses


def _held_out(trainer: Trainer, windows: range) -> list[Weighted]:
    """For the history only. Its sample has a generator of its own, so that it cannot steer the training."""
    sheets = [sheet for sheet in trainer.held_out_sheets if sheet.groups[0] in windows]
    if not sheets:
        return []
    seen, weights, rng = trainer.observations, trainer.weights, np.random.default_rng(0)
    usual = {series.name: weights[span].max() for series, span in zip(seen.series, seen.spans, strict=True)}
    own = np.concatenate([np.full(len(s.values), usual.get(s.name, 0.0)) for s in trainer.held_out.series])
    own *= (seen.count / len(own)) ** 0.5
    blocks = [Weighted(sheet, own[readings_of(sheet)]) for sheet in sheets]
    return [thinned(block, np.zeros(block.sheet.rows), 4 * BATCH, rng) for block in blocks]
