"""A round of training: some optimiser steps on one sample of rows."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from functools import partial
from itertools import islice

import numpy as np

from .._network.blocks import Parametrization, WeightedBlock
from .._network.numerics import compile_ahead
from .._network.thinning import thinned
from .._optimize import BATCH, Host, Objective, Point, Step, levenberg_marquardt
from .._policy import POLICY
from .._records import Array
from .monitor import Monitor, require_allowance
from .rows import collocation, data_rows, free_weights, nominal_seconds, objective_of, physics_rows, pooled
from .state import State


def train_round(
    state: State,
    monitor: Monitor,
    physics_weight: float,
    steps: int | None = None,
    *,
    hold: bool = False,
    lead: bool = False,
    borrow: bool = False,
) -> State:
    """Without a `physics_weight`, train on the readings alone. `hold` fixes the unknowns.

    A long record is trained a chunk of windows at a time, so that a hard one holds back only its neighbours
    and memory stays small. With `lead`, only the first chunk is trained. With `borrow`, each window starts
    from the likeliest of those before it.
    """
    state = _compiled_if_worth_it(state)
    rng, state, steps = state.generator(), replace(state, draws=state.draws + 1), steps or POLICY.round_steps
    size = 1 if state.apart else POLICY.chunk if state.chunked else state.space.patches
    lead &= not state.apart
    firsts = range(0, size if lead else state.space.patches, size)
    data = _by_chunk(data_rows(state), size)
    physics = _by_chunk(physics_rows(state, rng) if physics_weight else [], size)
    free, began, ends = free_weights(state, rng), state, []
    # The networks would follow the noise of a small sample. At first the misfit is not known.
    noisy = np.clip(np.nan_to_num(state.data_rms, posinf=0.0) / POLICY.slight, 1, POLICY.redundancy)
    most = BATCH * max(int(POLICY.most * noisy * state.points / BATCH), 1)
    held = began.point.shared if hold or not physics_weight else None
    costs: list[float] = []  # at which the chunks of earlier waves ended

    def chunk(
        start: State, first: int, rng: np.random.Generator
    ) -> tuple[Iterable[Step], Objective, Parametrization]:
        weights, rows = start.point.local[first : first + size].copy(), data.pop(first, [])
        if borrow and first:
            weights = _borrowed(start.point, rows, range(first, first + len(weights)), trained, rng)
        own = Parametrization(weights, free, held=held, first=first)
        point, plain = Point(weights, start.point.shared), Parametrization(first=first)
        readings = [
            thinned(block, replace(block, parametrization=plain).residual(point), most, rng) for block in rows
        ]
        chosen = collocation(start, pooled(physics.pop(first, []), point, plain), rng)
        objective = objective_of(start, readings, chosen, physics_weight, own)
        taken = levenberg_marquardt(objective, own.origin(began.point.shared), POLICY.clearly * began.damping)
        patient = start.chunked and not (lead or start.apart)
        taken = _while_gaining(taken, usual) if patient else islice(taken, steps)
        return (list(taken) if len(firsts) > 1 else taken), objective, own

    # Those of one wave learn nothing from each other, so that the number of cores changes no result.
    for wave in (firsts[n : n + POLICY.few] for n in range(0, len(firsts), POLICY.few)):
        trained, usual = max(wave[0], size), float(np.median(costs or [np.inf]))
        generators = rng.spawn(len(wave)) if len(firsts) > 1 else [rng]
        for taken, objective, own in state.space.devices.mapped(partial(chunk, state), wave, generators):
            state = follow(state, monitor, taken, objective, own, physics_weight)
            costs += [step.cost for step in taken[-1:]] if isinstance(taken, list) else []
            ends.append((state.point.shared - began.point.shared, state.damping, state.data_rms))
    if len(ends) > 1:
        moves, dampings, rms = map(np.array, zip(*ends, strict=True))
        # The median of the chunks' estimates, of those chunks that depend on each unknown.
        shared = began.point.shared + np.ma.filled(np.ma.median(np.ma.masked_equal(moves, 0.0), axis=0), 0.0)
        damping, data_rms = float(np.median(dampings)), float(np.sqrt(np.mean(rms**2)))
        state = replace(state, point=Point(state.point.local, shared), damping=damping, data_rms=data_rms)
    return state


def _compiled_if_worth_it(state: State) -> State:
    """A fit that has done as much work as compiling takes will likely do as much again."""
    if (
        not state.space.compiled
        and state.work + POLICY.window_seconds * state.space.patches > POLICY.compiling
    ):
        state = replace(state, space=replace(state.space, compiled=True))
    if state.space.devices != Host():
        compile_ahead(state.space.network, state.space.contexts[0].orders)
    return state


def _while_gaining(steps: Iterable[Step], usual: float) -> Iterator[Step]:
    """Each chunk takes the steps that it needs, or the hardest would set the work for all.

    One that is far from the `usual` cost at which others ended is given longer to get past a stall.
    """
    costs: list[float] = []
    for step in islice(steps, POLICY.clearly * POLICY.round_steps):
        yield step
        costs.append(step.cost)
        patience = 2 if step.cost < 2 * usual else POLICY.patience + 1
        if len(costs) >= patience and step.cost > POLICY.most * costs[-1 - patience :][0]:
            break


def _borrowed(
    point: Point, data: Sequence[WeightedBlock], windows: range, trained: int, rng: np.random.Generator
) -> Array:
    """Of the last networks before `trained`, that which best suits each window's readings is a good start."""
    lenders = point.local[max(trained - 2 * POLICY.few, 0) : trained]
    weights = np.tile(lenders[-1], (len(windows), 1))
    for block in data:
        sample = thinned(block, np.zeros(block.unweighted.rows), BATCH, rng)
        alone = replace(sample, parametrization=Parametrization(first=block.groups[0]))
        misses = [np.linalg.norm(alone.residual(Point(lender[None], point.shared))) for lender in lenders]
        weights[block.groups[0] - windows.start] = lenders[np.argmin(np.nan_to_num(misses, nan=np.inf))]
    return weights


def _by_chunk(blocks: Sequence[WeightedBlock], size: int) -> dict[int, list[WeightedBlock]]:
    """By the first window of their chunk. The links between chunks are left out."""
    chunks: dict[int, list[WeightedBlock]] = {}
    for block in blocks:
        if block.groups[0] // size == block.groups[-1] // size:
            chunks.setdefault(block.groups[0] // size * size, []).append(block)
    return chunks


def follow(
    state: State,
    monitor: Monitor,
    steps: Iterable[Step],
    objective: Objective,
    parametrization: Parametrization,
    physics_weight: float,
) -> State:
    """The state after an optimiser's steps, each of which the monitor sees."""
    assert parametrization.base is not None
    windows = range(parametrization.first, parametrization.first + len(parametrization.base))
    work, held_out = nominal_seconds(state, objective, len(windows)), monitor.held_out(state, windows)
    stage = (
        "equation" if state.task.forward else "equation and readings" if physics_weight else "readings alone"
    )
    require_allowance(state, work)
    for step in steps:
        weights = state.point.local.copy()
        weights[windows.start : windows.stop] = parametrization.network(step.point.local, slice(None))[0]
        point = Point(weights, parametrization.shared(step.point))
        losses = _losses(objective, step.residuals, physics_weight)
        if held_out:
            losses["held-out"] = sum(float(np.sum(block.residual(point) ** 2)) for block in held_out)
        losses = {name: total / len(windows) for name, total in losses.items()}
        damping, data_rms = min(step.damping, 1.0) or state.damping, float(np.sqrt(losses.get("data", 0.0)))
        state = replace(state, point=point, damping=damping, work=state.work + work, data_rms=data_rms)
        monitor.see(state, stage, losses, point.shared)
    return state


def _losses(objective: Objective, residuals: Sequence[Array], physics_weight: float) -> dict[str, float]:
    losses: dict[str, float] = {}
    for block, residual in zip(objective.blocks, residuals, strict=True):
        assert isinstance(block, WeightedBlock)
        for term, span in zip(block.unweighted.terms, block.unweighted.spans, strict=True):
            kind = "conditions" if term.kind == "links" else term.kind
            squares = float(residual[span] @ residual[span]) / (1.0 if kind == "data" else physics_weight**2)
            losses[kind] = losses.get(kind, 0.0) + squares
    return losses
