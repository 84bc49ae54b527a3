"""Synthetic readings from the classical simulator."""

from collections.abc import Mapping
from dataclasses import replace
from os import PathLike
from typing import TYPE_CHECKING

import numpy as np

from ._classical import Request, Unsolved, make_plan, require_one_axis
from ._errors import InputError
from ._forward.lookups import require_within, table_arguments
from ._forward.motion import require_thick, thicknesses
from ._problem import (
    Column,
    Problem,
    checking,
    read_problem,
    require_values,
)
from ._readings import Series
from ._readings.conversions import sigma_scale
from ._readings.groups import by_column
from ._readings.planned import Planned, planned
from ._records import Array

if TYPE_CHECKING:
    import pandas as pd

_AIM, _WORK = 1e-6, 15.0  # a relative error, and nominal seconds
_WORST_ERROR = 1e-3


def simulate(
    problem: Problem | str | PathLike[str],
    values: Mapping[str, float | str] | None = None,
    *,
    noise: float = 0.0,
    seed: int | None = None,
) -> "pd.DataFrame":
    """Readings of a problem whose unknowns have the given values, as a table that `fit` reads back.

    `noise` is the standard deviation of Gaussian noise, drawn from `seed` or the problem's own.
    The table's `attrs["relative_error"]` is the simulator's estimate of its error before noise.
    """
    import pandas as pd

    problem = problem if isinstance(problem, Problem) else read_problem(problem)
    noise = checking.number(noise, "noise")
    if noise < 0:
        raise checking.refuse("noise", noise, "a standard deviation, zero or above")
    settings = problem.settings if seed is None else replace(problem.settings, seed=seed)
    random = np.random.default_rng(settings.seed)
    by, problem = next((entry.by for entry in problem.data), None), by_column(problem, forward=True).problem
    problem = problem.with_values(checking.table(values or {}, "values"))
    for model in problem.models.values():
        require_one_axis(model)
        require_values(model)

    plans, tables, errors = planned(problem), [], []
    for own in plans:
        columns, error = _table(own, noise, random)
        label = {by or "experiment": own.run.model.experiment} if len(plans) > 1 else {}
        tables.append(pd.DataFrame({**label, **columns}))
        errors.append(error)
    table = pd.concat(tables, ignore_index=True)
    table.attrs["relative_error"] = max(errors)
    return table


def _table(readings: Planned, noise: float, random: np.random.Generator) -> tuple[dict[str, Array], float]:
    run, outputs, axes, layout = readings.run, readings.outputs, readings.axes, readings.run.model.layout
    requests = [Request(layout.sensor(expr, at) if layout else expr, at) for expr, at in readings.requests]
    shape = tuple(map(len, axes.values()))
    reads = [Series("", "", "", expr, {}, points, np.zeros(0)) for expr, points in requests]
    lookups, layers = list(table_arguments(replace(run, series=tuple(reads)))), thicknesses(run)
    plan = make_plan(run.planned, requests)
    from ._classical.refine import solve_to
    from ._classical.solver import Solver

    probes = [
        *(Request(own.expr, own.points) for own in lookups),
        *(Request(*own) for own in layers.values()),
    ]
    try:
        level, error = solve_to(plan, requests, _AIM, _WORK)
        if probes:
            solver = Solver(plan, probes, level.solver.resolution)
            solver.guess = level.solver.guess
            found = [own[:, 0] for own in solver.solve(plan.values)[1]]
            for lookup, asked in zip(lookups, found, strict=False):
                require_within(run, lookup.name, asked)
            require_thick(run, dict(zip(layers, found[len(lookups) :], strict=True)))
    except Unsolved as failure:
        raise _failed(f"{failure}{', as where a front leaves the domain' * bool(layers)}") from None
    if error > _WORST_ERROR:
        raise _failed(f"its finest solutions still differ by {error:.2%}")

    columns = {}
    for output, clean in zip(outputs, level.values, strict=True):
        numbers = _as_read(output.column, clean, noise, random) if output.measured else clean
        numbers = (numbers - output.column.shift) / output.column.scale
        own = numbers.reshape(
            [n if name in output.sensor.free else 1 for name, n in zip(axes, shape, strict=True)]
        )
        # A reading repeated down the table would count many times over in a fit.
        cells = np.full(shape, np.nan)
        cells[tuple(map(slice, own.shape)) if output.measured else ...] = own
        columns[output.header] = cells.ravel()
        if isinstance(output.column.sigma, str):
            scale = sigma_scale(output.column, output.header, output.column.sigma)
            columns[output.column.sigma] = np.full(cells.size, noise / scale)
    return columns, error


def _as_read(column: Column, clean: Array, noise: float, random: np.random.Generator) -> Array:
    if column.noise == "counts":
        return random.poisson(np.maximum(clean, 0.0)).astype(float)
    return np.clip(clean + noise * random.standard_normal(len(clean)), *(column.limits or (-np.inf, np.inf)))


def _failed(how: str) -> InputError:
    return InputError(
        f"The simulation failed: {how}. Check the signs and values, and that the conditions fix one "
        "solution that is finite and neither jumps nor is chaotic; or shorten the domain."
    )
