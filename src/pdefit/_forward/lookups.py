"""Whether a solution stays within the range of each table, and each front within the domain."""

from collections.abc import Callable, Iterator
from dataclasses import replace

import numpy as np

from .._errors import InputError
from .._notation import Expr, Function, Integral, find, free_coordinates
from .._policy import POLICY
from .._readings import Run, Series
from .._records import Array
from .._region.parts import locate
from .motion import require_thick, thicknesses
from .observations import Observations
from .states import count_of


def require_within_tables(observations: Observations, residual: Callable[[Observations], Array]) -> None:
    """Refuse a solution beyond a table's range. `residual` gives model less reading, for any readings."""
    for run, values in _probed(observations, table_arguments, residual):
        for series, asked in zip(run.series, values, strict=True):
            require_within(run, series.name, asked)


def require_fronts_inside(observations: Observations, residual: Callable[[Observations], Array]) -> None:
    """Refuse a solution in which the two ends of a layer cross."""

    def probes(run: Run) -> Iterator[Series]:
        return (_zeros("", *request) for request in thicknesses(run).values())

    for run, values in _probed(observations, probes, residual):
        require_thick(run, dict(zip(thicknesses(run), values, strict=True)))


def _probed(
    observations: Observations,
    probes: Callable[[Run], Iterator[Series]],
    residual: Callable[[Observations], Array],
) -> Iterator[tuple[Run, list[Array]]]:
    """Each run with `probes`, readings of zero, in place of its own; and the model's values at each."""
    asked = Observations([replace(run, series=tuple(probes(run))) for run in observations.runs])
    if asked.count:
        values, spans = residual(asked), iter(asked.spans)
        for run in asked.runs:
            yield run, [values[next(spans)] for _ in run.series]


def require_within(run: Run, name: str, asked: Array) -> None:
    """Refuse arguments beyond a table's range, with some slack for the solver's own error."""
    low, high = run.tables[name][0][[0, -1]]
    beyond = np.maximum(low - asked, asked - high)
    if beyond.max() > POLICY.noisy * (high - low):
        raise InputError(
            f"The table '{name}' runs from {low:.6g} to {high:.6g}, but the solution asks for it at "
            f"{asked[np.argmax(beyond)]:.6g}. A table is never extrapolated: add rows, or check the units."
        )


def table_arguments(run: Run) -> Iterator[Series]:
    """Readings of zero, under each table's name, of its argument wherever it is called."""
    relations = (*run.model.equations, *run.model.conditions)
    users = [(own.expr, grid_of(run, own.material)) for own in relations if run.tables]
    for expr, points in (*users, *((own.expr, own.coordinates) for own in run.series if run.tables)):
        within = {own for node in find(expr, Integral) for own in find(node, Function)}
        for call in (own for own in find(expr, Function) if own.name in run.tables):
            at = grid_of(run) if call in within else points
            yield _zeros(
                call.name, call.arguments[0], {name: at[name] for name in free_coordinates(call, tuple(at))}
            )


def _zeros(name: str, expr: Expr, points: dict[str, Array]) -> Series:
    return Series(name, name, name, expr, {}, points, np.zeros(count_of(points)))


def grid_of(run: Run, material: int | None = None) -> dict[str, Array]:
    """Grid points over the domain or one material. The start is left out: a solver may overshoot there."""
    names = run.model.coordinates
    count = round((POLICY.neighbours * POLICY.samples) ** (1 / len(names)))
    ends = np.nan_to_num([run.domain[name] for name in names], posinf=1.0, neginf=-1.0)
    axes = [
        np.linspace(low, high, count)[int(name == "t") :]
        for name, (low, high) in zip(names, ends, strict=True)
    ]
    points = {name: own.ravel() for name, own in zip(names, np.meshgrid(*axes), strict=True)}
    inside = run.model.region.contains(points) if run.model.region else np.ones(len(points[names[0]]), bool)
    if run.model.layout and material is not None:
        inside &= locate(run.model.layout.parts, points) == material
    return {name: own[inside] for name, own in points.items()}
