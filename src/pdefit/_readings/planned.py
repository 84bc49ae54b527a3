"""The readings that [simulate] plans."""

import math
import re
from collections.abc import Mapping
from dataclasses import dataclass, replace

import numpy as np

from .._errors import InputError, excerpt
from .._notation import Coordinate, Expr, Number, find, parse, trailing_mean
from .._problem import MAX_VALUES, Column, Model, Problem, Sensor, sample_points, sample_reads
from .._records import Array
from .conversions import converted
from .experiments import read
from .meanings import Meaning
from .names import split_places, split_unit
from .records import Run


@dataclass(frozen=True)
class Output:
    """A column of the table. `column` says how a reader turns its numbers back into the model's."""

    header: str
    sensor: Sensor
    column: Column
    measured: bool  # only a sensor's readings get noise


@dataclass(frozen=True)
class Planned:
    run: Run
    outputs: list[Output]
    axes: dict[str, Array]  # every combination is read
    requests: list[tuple[Expr, dict[str, Array]]]  # for each output: what it reads, and at which true points


def planned(problem: Problem) -> list[Planned]:
    """The planned readings of each experiment. Entries with `by` must already be split."""
    return [_planned(problem, run) for run in read(_with_sampled_domain(problem), forward=True).runs]


def _planned(problem: Problem, run: Run) -> Planned:
    model = run.model
    listed = sample_points(problem.working.simulate, model.coordinates)
    outputs = _as_in_data(problem, run, listed) or _long(model, sample_reads(problem.simulate))
    axes = {
        name: _axis(run, name, listed.get(name), len(problem.models) > 1)
        for name in model.coordinates
        if any(name in output.sensor.free for output in outputs)
    }
    if (
        count := math.prod(map(len, axes.values())) * sum(output.measured for output in outputs)
    ) > MAX_VALUES:
        raise InputError(
            f"[simulate] asks for {count:,} readings. The limit is {MAX_VALUES:,}: list fewer points."
        )

    for output in outputs:
        for name, place in output.sensor.position.items():
            _inside(run, name, np.array([place]), f"The sensor {excerpt(output.header)}")
    return Planned(run, outputs, axes, [_request(output, axes, run) for output in outputs])


def _with_sampled_domain(problem: Problem) -> Problem:
    """The problem with each open range closed at the outermost point or condition, as data would close it."""
    domain = dict(problem.working.domain)
    models = problem.models.values()
    for name, points in sample_points(
        problem.working.simulate, {c for m in models for c in m.coordinates}
    ).items():
        places = [*points[[0, -1]], *(p for m in models for p in m.positions(name) if math.isfinite(p))]
        low, high = domain.get(name, (-math.inf, math.inf))
        if min(places) < max(places) and not any(m.layout and m.layout.tiling.axis == name for m in models):
            domain[name] = (
                min(places) if low == -math.inf else low,
                max(places) if high == math.inf else high,
            )
    return replace(problem, domain=domain)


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


def _request(output: Output, axes: Mapping[str, Array], run: Run) -> tuple[Expr, dict[str, Array]]:
    sensor, window, time = output.sensor, output.column.window, run.model.coordinates[-1]
    grids = np.meshgrid(*(axes[name] for name in sensor.free), indexing="ij")
    points = {name: grid.ravel() for name, grid in zip(sensor.free, grids, strict=True)}
    count = grids[0].size if grids else 1
    points = {**{k: np.full(count, v) for k, v in sensor.position.items()}, **points}
    if window:
        _inside(run, time, points.get(time, np.zeros(1)) - window, f"The window of {excerpt(output.header)}")
    return trailing_mean(sensor.expr, time, window) if window else sensor.expr, points


def _long(model: Model, reads: tuple[str, ...]) -> list[Output]:
    """The coordinates, then a column for each expression or state."""
    outputs = [Output(text, model.sensor(text), Column(text), True) for text in reads or model.states]
    free = [name for name in model.coordinates if any(name in output.sensor.free for output in outputs)]
    return [*(Output(name, _plain(Coordinate(name)), Column(name), False) for name in free), *outputs]


def _plain(expr: Expr) -> Sensor:
    return Sensor(expr, {}, tuple(coordinate.name for coordinate in find(expr, Coordinate)))


def _as_in_data(problem: Problem, run: Run, listed: Mapping[str, Array]) -> list[Output]:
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
        # The table is written in the units that its headers state.
        places = split_places(split_unit(example := re.sub(r"\{.*?\}", "1.5", header))[0])[1]
        captured = Meaning(
            0, column, dict.fromkeys(fields, 1.0), {n: own.unit for n in fields for own in places[:1]}
        )
        meaning = converted(captured, example, model, excerpt(header), False)[0]
        column, reads = meaning.column, meaning.column.reads or ""
        if column.input or column.reads in model.coordinates:
            expr = parse(column.input or reads, model.scope).expr
            outputs.append(Output(header, _plain(expr), column, False))
            continue
        if fields and (column.at or re.search(rf"\b{fields[0]}\s*=", reads)):
            return []
        if not fields:
            outputs.append(Output(header, Meaning(0, column).sensor(model, excerpt(header)), column, True))
        for name in fields:
            for place in _axis(run, name, listed.get(name), False):
                text = np.format_float_positional(
                    place / meaning.captures[name], precision=12, fractional=False, trim="-"
                )
                sensor = model.sensor(reads, {name: Number(float(text) * meaning.captures[name])})
                outputs.append(Output(header.replace(f"{{{name}}}", text), sensor, column, True))
    supplied = {name for output in outputs if not output.measured for name in output.sensor.free}
    sensors = [output.sensor for output in outputs if output.measured]
    return outputs if sensors and all(set(sensor.free) <= supplied for sensor in sensors) else []
