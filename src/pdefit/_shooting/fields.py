"""The states over their whole domain, with bands, from the meshes of a finished fit."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np

from .._classical.solver import Solver, sensitivities
from .._classical.space import Space
from .._classical.table import Grid, Table
from .._classical.tabulated import Tabulated
from .._forward.solution import Solution
from .._policy import POLICY
from .._readings import Run
from .._records import TINY, Array
from .._statistics.covariance import directions
from .model import along

_MOST_NUMBERS = 5e5  # in a saved table


def dense_table(solver: Solver, values: Array, aim: float) -> tuple[Solver, Table]:
    """On a grid of times so dense that half of it would meet ten times the aim."""
    times = max(solver.resolution.times, POLICY.samples // 4)
    while True:
        dense = Solver(solver.plan, [], replace(solver.resolution, times=times), dense=True)
        dense.guess = solver.guess
        table = dense.solve(values)[0]
        table = replace(table, coefficients=table.coefficients[:1])
        miss = _interpolation_error(table) if solver.plan.time else 0.0
        room = _MOST_NUMBERS * solver.plan.copies / table.coefficients.size
        if miss < aim / POLICY.slight or room < 2:
            return dense, table
        times = int(times * min(room, 2 if miss < POLICY.faint else POLICY.clearly**2))


def _interpolation_error(table: Table) -> float:
    grid, rows = table.grid, np.arange(len(table.grid.times))
    # Every other time is left out, except in a stretch that would then be too short.
    stretch = np.searchsorted(grid.ends, rows)
    kept = ((grid.ends[stretch] - rows) % 2 == 0) | (np.diff(grid.ends, prepend=0)[stretch] < POLICY.few)
    nodes, weights = Grid(grid.times[kept], np.cumsum(kept)[grid.ends] - 1).weights(grid.times[~kept])
    values = table.coefficients[0, :, :, 0]
    misses = np.einsum("pn,pnc->pc", weights, values[kept][nodes]) - values[~kept]
    # By the time that each stands for, since the first moments after a jump never settle.
    shares = np.abs(np.gradient(grid.times))[~kept] / np.ptp(grid.times)
    columns = [table.space.gauss_columns(name).ravel() for name in table.space.slices]
    return max(
        float(np.sqrt(shares @ np.mean(misses[:, own] ** 2, axis=1)) / (values[:, own].std() + TINY))
        for own in columns
    )


def solutions(
    runs: Sequence[Run],
    fine: Solver,
    coarse: Solver,
    values: Array,
    entries: np.ndarray,
    covariance: Array,
    error: float,
    aim: float,
) -> Iterator[Solution]:
    """One for each of a plan's runs. If they depend on no `entries` of the unknowns, bands show `error`."""
    dense, whole = dense_table(fine, values, aim)
    plan, unit = fine.plan, np.eye(len(values))
    factors = [directions(covariance[np.ix_(own, own)], POLICY.draws) for own in entries]
    # A lone run may have far more unknowns than its band has directions.
    moves = (
        along(entries, np.abs(values) + POLICY.faint) if len(runs) > 1 else unit[:, entries[0]] @ factors[0]
    )
    changes = _changes(coarse, dense.resolution.times, values, moves) if moves.size else None
    ranges = {plan.space: fine.space.edges[[0, -1]], plan.time: np.sort(plan.period)}
    for n, (run, own, factor) in enumerate(zip(runs, entries, factors, strict=True)):
        table, doubt = whole, changes or _level(whole, error)
        if len(runs) > 1:
            table, doubt, ranges[plan.time] = (
                _copy(whole, n),
                _copy(doubt, n),
                np.array(run.domain[plan.time]),
            )
            mix = (factor / (np.abs(values[own, None]) + POLICY.faint)).astype(np.float32)
            doubt = replace(doubt, coefficients=doubt.coefficients @ mix) if changes else doubt
        domain = {name: (float(low), float(high)) for name, (low, high) in ranges.items() if name}
        states = Tabulated(domain, (plan.space,) * plan.periodic, (plan.space, plan.time), table, doubt)
        yield Solution.of(run, states, plan.unknowns, values, unit[:, own] @ factor)


def _changes(coarse: Solver, times: int, values: Array, moves: Array) -> Table:
    """Of the states, to first order along each move [unknown, move]."""
    rough = Solver(coarse.plan, [], replace(coarse.resolution, times=times), dense=True)
    rough.guess = coarse.guess
    # Each is solved for at the size of the unknowns themselves.
    lengths = np.abs(moves / np.maximum(np.abs(values), POLICY.faint)[:, None]).max(axis=0) + TINY
    parts = []
    for own in np.array_split(range(len(lengths)), -(-len(lengths) // POLICY.neighbours)):
        table = rough.solve(values, moves[:, own] / lengths[own])[0]
        parts.append((sensitivities(table.coefficients[:1]) * lengths[own]).astype(np.float32))
    return replace(table, coefficients=np.concatenate(parts, axis=-1))


def _level(table: Table, error: float) -> Table:
    level = np.zeros((1, 1, table.space.size, 1))
    for name in table.space.slices:
        columns = table.space.gauss_columns(name)
        level[0, 0, columns] = error * table.coefficients[0][:, columns].std()
    return replace(table, coefficients=np.broadcast_to(level, table.coefficients.shape).astype(np.float32))


def _copy(table: Table, n: int) -> Table:
    columns = [own.start + n for own in table.space.slices.values()]
    return Table(Space(np.arange(2.0), 1, table.space.orders), table.grid, table.coefficients[:, :, columns])
