"""Synthetic readings from the classical simulator."""

import math
import re
from collections.abc import Mapping
from dataclasses import dataclass, replace
from os import PathLike
from typing import TYPE_CHECKING

import numpy as np

from ._classical import Request, Unsolved, make_plan, require_one_axis
from ._errors import InputError, excerpt
from ._forward.inputs import interpolants
from ._forward.lookups import require_within, table_arguments
from ._forward.motion import require_thick, thicknesses
from ._notation import Coordinate, Expr, Number, find, parse, trailing_mean
from ._problem import (
    MAX_VALUES,
    Column,
    Model,
    Problem,
    Sensor,
    checking,
    read_problem,
    require_values,
    sample_points,
    sample_reads,
)
from ._readings import Run, Series, by_column, read
from ._records import Array

if TYPE_CHECKING:
    import pandas as pd

_AIM, _WORK = 1e-6, 15.0  # a relative error, and nominal seconds
_WORST_ERROR = 1e-3


@dataclass(frozen=True)
class _Output:
    """A column of the table. `column` says how a reader turns its numbers back into the model's."""

    header: str
    sensor: Sensor
    column: Column
    measured: bool  # only a sensor's readings get noise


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

    runs = read(_with_sampled_domain(problem), forward=True).runs
    tables, errors = [], []
    for run in runs:
        columns, error = _table(problem, run, noise, random)
        label = {by or "experiment": run.model.experiment} if len(runs) > 1 else {}
        tables.append(pd.DataFrame({**label, **columns}))
        errors.append(error)
    table = pd.concat(tables, ignore_index=True)
    table.attrs["relative_error"] = max(errors)
    return table


def _with_sampled_domain(problem: Problem) -> Problem:
    """A coordinate without a range takes the extent of the points and the conditions, as it would of data."""
    domain = dict(problem.domain)
    models = problem.models.values()
    for name, points in sample_points(problem.simulate, {c for m in models for c in m.coordinates}).items():
        places = [*points[[0, -1]], *(p for m in models for p in m.positions(name) if math.isfinite(p))]
        low, high = domain.get(name, (-math.inf, math.inf))
        if min(places) < max(places) and not any(m.layout and m.layout.tiling.axis == name for m in models):
            domain[name] = (
                min(places) if low == -math.inf else low,
                max(places) if high == math.inf else high,
            )
    return replace(problem, domain=domain)


def _table(
    problem: Problem, run: Run, noise: float, random: np.random.Generator
) -> tuple[dict[str, Array], float]:
    model = run.model
    listed = sample_points(problem.simulate, model.coordinates)
    outputs = _as_in_data(problem, run, listed) or _long(model, sample_reads(problem.simulate))
    axes = {
        name: _axis(run, name, listed.get(name), len(problem.models) > 1)
        for name in model.coordinates
        if any(name in output.sensor.free for output in outputs)
    }
    shape = tuple(map(len, axes.values()))
    if (count := math.prod(shape) * sum(output.measured for output in outputs)) > MAX_VALUES:
        raise InputError(
            f"[simulate] asks for {count:,} readings. The limit is {MAX_VALUES:,}: list fewer points."
        )

    for output in outputs:
        for name, place in output.sensor.position.items():
            _inside(run, name, np.array([place]), f"The sensor {excerpt(output.header)}")
    requests = [_request(output, axes, run) for output in outputs]
    reads = [Series("", "", "", expr, {}, points, np.zeros(0)) for expr, points in requests]
    lookups, layers = list(table_arguments(replace(run, series=tuple(reads)))), thicknesses(run)
    plan = make_plan(run, requests, curves=interpolants(run, straight=True))
    from ._classical.refine import solve_to
    from ._classical.solver import Solver

    try:
        level, error = solve_to(plan, requests, _AIM, _WORK)
    except Unsolved as failure:
        raise _failed(f"{failure}{', as where a front leaves the domain' * bool(layers)}") from None

    if lookups or layers:
        wanted = [
            *(Request(own.expr, own.points) for own in lookups),
            *(Request(*own) for own in layers.values()),
        ]
        solver = Solver(plan, wanted, level.solver.resolution)
        solver.guess = level.solver.guess
        found = [own[:, 0] for own in solver.solve(plan.values)[1]]
        for lookup, asked in zip(lookups, found, strict=False):
            require_within(run, lookup.name, asked)
        require_thick(run, dict(zip(layers, found[len(lookups) :], strict=True)))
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
            columns[output.column.sigma] = np.full(cells.size, noise / abs(output.column.scale))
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


def _axis(run: Run, name: str, listed: Array | None, shared: bool) -> Array:
    """The points along a coordinate. Points `shared` by experiments may lie outside some of their domains."""
    if listed is None:
        low, high = _true_range(run, name)
        if not math.isfinite(high - low):
            raise InputError(
                f"'{name}' has no fixed end. List its points: [simulate] at = {{ {name} = [...] }}."
            )
        return np.linspace(low, high, 101 if name == run.model.coordinates[-1] else 51)
    return _inside(run, name, listed, "[simulate] at", shared)


def _true_range(run: Run, name: str) -> tuple[float, float]:
    layout = run.model.layout
    return (layout.tiling.extent if layout and layout.mapped else {}).get(name, run.domain[name])


def _inside(run: Run, name: str, listed: Array, where: str, shared: bool = False) -> Array:
    low, high = _true_range(run, name)
    places = run.model.positions(name)
    slack = 1e-9 * np.abs(listed).max()
    inside = ((listed >= low - slack) | (-math.inf in places)) & (
        (listed <= high + slack) | (math.inf in places)
    )
    if not (inside.any() if shared else inside.all()):
        raise InputError(
            f"{where} has {name} = {listed[~inside][0]:g}, outside the domain [{low:g}, {high:g}]. "
            "Remove the point or widen [domain]."
        )
    return listed[inside]


def _request(output: _Output, axes: Mapping[str, Array], run: Run) -> Request:
    sensor, window, time = output.sensor, output.column.window, run.model.coordinates[-1]
    grids = np.meshgrid(*(axes[name] for name in sensor.free), indexing="ij")
    points = {name: grid.ravel() for name, grid in zip(sensor.free, grids, strict=True)}
    count = grids[0].size if grids else 1
    points = {**{k: np.full(count, v) for k, v in sensor.position.items()}, **points}
    if window:
        _inside(run, time, points.get(time, np.zeros(1)) - window, f"The window of {excerpt(output.header)}")
    expr, layout = trailing_mean(sensor.expr, time, window) if window else sensor.expr, run.model.layout
    return Request(layout.sensor(expr, points) if layout else expr, points)


def _long(model: Model, reads: tuple[str, ...]) -> list[_Output]:
    """The coordinates, then a column for each expression or state."""
    outputs = [_Output(text, model.sensor(text), Column(text), True) for text in reads or model.states]
    free = [name for name in model.coordinates if any(name in output.sensor.free for output in outputs)]
    return [*(_Output(name, _plain(Coordinate(name)), Column(name), False) for name in free), *outputs]


def _plain(expr: Expr) -> Sensor:
    return Sensor(expr, {}, tuple(coordinate.name for coordinate in find(expr, Coordinate)))


def _as_in_data(problem: Problem, run: Run, listed: Mapping[str, Array]) -> list[_Output]:
    """The columns that the one [[data]] entry describes, so that the table can stand in for its file.

    Empty where the entry has none, or picks them in a way that names no header to write.
    """
    # The parts of one file are alike but for their experiments.
    layouts = {repr(entry.columns) for entry in problem.data}
    apart = len({entry.experiment for entry in problem.data}) == len(problem.data)
    if len(layouts) != 1 or not apart or problem.data[0].where or sample_reads(problem.simulate):
        return []
    model, outputs = run.model, []
    for header, column in problem.data[0].columns.items():
        fields = re.findall(r"\{(.*?)\}", header)
        if re.fullmatch(r"#\d+", header) or len(fields) > 1 or not set(fields) <= set(model.coordinates):
            return []
        if column.input or column.reads in model.coordinates:
            expr = parse(column.input or column.reads, model.scope).expr
            outputs.append(_Output(header, _plain(expr), column, False))
            continue
        if fields and (column.at or re.search(rf"\b{fields[0]}\s*=", column.reads)):
            return []
        at = {name: parse(str(place), model.scope).expr for name, place in column.at.items()}
        if not fields:
            outputs.append(_Output(header, model.sensor(column.reads, at), column, True))
        for name in fields:
            for place in _axis(run, name, listed.get(name), False):
                text = np.format_float_positional(place, precision=12, fractional=False, trim="-")
                sensor = model.sensor(column.reads, {name: Number(float(text))})
                outputs.append(_Output(header.replace(f"{{{name}}}", text), sensor, column, True))
    supplied = {name for output in outputs if not output.measured for name in output.sensor.free}
    sensors = [output.sensor for output in outputs if output.measured]
    return outputs if sensors and all(set(sensor.free) <= supplied for sensor in sensors) else []
