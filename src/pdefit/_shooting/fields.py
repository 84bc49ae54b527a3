"""The states over their whole domain, with bands, from the meshes of a finished fit."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np

from .._classical import Plan, Request
from .._classical.solver import Solver, sensitivities
from .._classical.space import Space
from .._classical.table import Grid, Table
from .._classical.tabulated import Tabulated
from .._forward.solution import Solution
from .._policy import POLICY
from .._readings import Run
from .._records import TINY, Array
from .._statistics.covariance import band_directions
from .model import along


def everywhere(run: Run, plan: Plan) -> list[Request]:
    """Each state on a grid, by which the error of a whole field is judged."""
    x, t = np.meshgrid(np.linspace(*plan.extent, 4 * POLICY.few), np.linspace(*plan.period, 17)[1:])
    points = {name: own.ravel() for name, own in ((plan.space, x), (plan.time, t)) if name}
    return [Request(run.model.state(name), points) for name in plan.states]


def dense_table(solver: Solver, values: Array, aim: float) -> tuple[Solver, Table]:
    """A solver and its table, at times so dense that every other one would meet ten times the `aim`."""
    times = max(solver.resolution.times, POLICY.samples // 4)
    while True:
        dense = Solver(solver.plan, [], replace(solver.resolution, times=times), dense=True)
        dense.guess = solver.guess
        table = dense.solve(values)[0]
        table = replace(table, coefficients=table.coefficients[:1])
        miss = _interpolation_error(table) if solver.plan.time else 0.0
        room = POLICY.saved_numbers * solver.plan.copies / table.coefficients.size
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


def tabulated(fine: Solver, values: Array, aim: float, coarse: Solver, moves: Array) -> Tabulated:
    """The states, with their changes along each move [unknown, move] and from the `coarse` solution."""
    dense, table = dense_table(fine, values, aim)
    return _states(fine, table, *_changes(coarse, int(POLICY.level * dense.resolution.times), values, moves))


def tabulated_forward(fine: Solver, aim: float, error: float) -> Tabulated:
    """The states of a problem without unknowns, with a band of that relative `error`."""
    table = dense_table(fine, np.zeros(0), aim)[1]
    return _states(fine, table, _level(table, error), None)


def _states(fine: Solver, table: Table, changes: Table, coarse: Table | None) -> Tabulated:
    plan = fine.plan
    ranges = {plan.space: fine.space.edges[[0, -1]], plan.time: np.sort(plan.period)}
    domain = {name: (float(low), float(high)) for name, (low, high) in ranges.items() if name}
    return Tabulated(
        domain, (plan.space,) * plan.periodic, (plan.space, plan.time), table, changes, plan.layers, coarse
    )


def solutions(
    runs: Sequence[Run],
    fine: Solver,
    coarse: Solver,
    values: Array,
    entries: np.ndarray,
    covariance: Array,
    aim: float,
) -> Iterator[Solution]:
    """The solution of each of a plan's runs, which depend on these `entries` [run, direction]."""
    unknowns, sizes = fine.plan.unknowns, np.abs(values) + POLICY.faint

    def moves(run: Run, own: np.ndarray) -> Array:
        named = np.union1d(own, unknowns.among(run.model.unknowns)[1])
        return band_directions(covariance, named, len(unknowns.constants))

    if len(runs) == 1:
        own = moves(runs[0], entries[0])
        yield Solution.of(runs[0], tabulated(fine, values, aim, coarse, own), unknowns, values, own)
        return
    whole = tabulated(fine, values, aim, coarse, along(entries, sizes))
    for n, (run, indices) in enumerate(zip(runs, entries, strict=True)):
        own, changes = moves(run, indices), _copy(whole.doubt, n)
        mix = (own[indices] / sizes[indices, None]).astype(np.float32)
        changes = replace(changes, coefficients=changes.coefficients @ mix)
        rough = whole.rough and _copy(whole.rough, n)
        states = replace(
            whole, domain=dict(run.domain), table=_copy(whole.table, n), doubt=changes, rough=rough
        )
        yield Solution.of(run, states, unknowns, values, own)


def _changes(coarse: Solver, times: int, values: Array, moves: Array) -> tuple[Table, Table]:
    """Tables of the states' first-order changes along each move [unknown, move], and of the states."""
    rough = Solver(coarse.plan, [], replace(coarse.resolution, times=times), dense=True)
    rough.guess = coarse.guess
    # Each is solved for at the size of the unknowns themselves.
    lengths = (
        np.abs(moves / np.maximum(np.abs(values), POLICY.faint)[:, None]).max(axis=0, initial=0.0) + TINY
    )
    parts = []
    for own in np.array_split(np.arange(len(lengths)), max(-(-len(lengths) // POLICY.neighbours), 1)):
        table = rough.solve(values, moves[:, own] / lengths[own] if len(own) else None)[0]
        parts.append((sensitivities(table.coefficients[:1]) * lengths[own]).astype(np.float32))
    plain = replace(table, coefficients=table.coefficients[:1, ..., :1].copy())
    return replace(table, coefficients=np.concatenate(parts, axis=-1)), plain


def _level(table: Table, error: float) -> Table:
    level = np.zeros((1, 1, table.space.size, 1))
    for name in table.space.slices:
        columns = table.space.gauss_columns(name)
        level[0, 0, columns] = error * table.coefficients[0][:, columns].std()
    return replace(table, coefficients=np.broadcast_to(level, table.coefficients.shape).astype(np.float32))


def _copy(table: Table, n: int) -> Table:
    columns = [own.start + n for own in table.space.slices.values()]
    return Table(Space(np.arange(2.0), 1, table.space.orders), table.grid, table.coefficients[:, :, columns])
