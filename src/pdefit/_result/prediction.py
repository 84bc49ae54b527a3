"""A table of points, with every state, unknown function and expression that they suffice for."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

import numpy as np

from .._errors import InputError, excerpt, suggestion
from .._forward.states import is_forecast
from .._problem import Changes, Data, checking
from .._readings.points import read_points
from .._readings.sources import load_table
from .._records import Array, Field, Mask, Outcome
from .._report.grids import coordinates_of, region_for, region_of
from .datasets import SUFFIXES, quantities

if TYPE_CHECKING:
    import pandas as pd


@dataclass
class Prediction:
    columns: dict[str, np.ndarray] = field(default_factory=dict)
    units: dict[str, str] = field(default_factory=dict)
    # Of a new solution: which solver gave it, and its relative numerical error.
    solved: dict[str, Any] = field(default_factory=dict)

    def frame(self) -> "pd.DataFrame":
        import pandas as pd

        table = pd.DataFrame(self.columns)
        table.attrs.update(self.solved, units=self.units)
        return table


def predict(
    outcome: Outcome, at: Any, experiment: str | None, read: Any = None, changes: Any = None
) -> Prediction:
    solutions, functions, labels = outcome.solutions, outcome.functions, outcome.labels
    reads, changed = _reads(read), None if changes is None else Changes.of(changes)
    fields = [*solutions.values(), *functions.values()]
    names = [name for field in fields for name in field.domain]
    _refuse_clashes(reads, fields)
    points = read_points(at, names, labels.units if "units" in outcome.problem else None)
    everywhere = np.ones(len(next(iter(points.values()))), bool)
    given: dict[str, Any] = dict(points)
    if experiment is not None or len(solutions) == 1:
        wanted = {chosen_name(solutions, experiment): everywhere}
    elif reads or any(_covered(own, points) for own in solutions.values()):
        given = {"experiment": (column := _experiment_column(at, solutions))} | given
        wanted = {name: column == name for name in dict.fromkeys(column)}
    else:
        wanted = {}
    found = Prediction()

    def add(rows: Mask, columns: Mapping[str, Array]) -> None:
        for name, values in columns.items():
            found.columns.setdefault(name, np.full(rows.size, np.nan))[rows] = values

    for name, rows in wanted.items():
        solution = chosen_solution(solutions, name)
        own = {key: points[key][rows] for key in solution.domain if key in points}
        until = own.get(list(solution.domain)[-1], np.zeros(0)).max(initial=-np.inf)
        anew = bool(changed) or is_forecast(solution.domain, outcome.problem.get("periodic", ()), until)
        if not anew and _covered(solution, points):
            add(rows, quantities(solution, own, with_bands=True))
        if anew or reads:
            from .._scenario import answer, read_columns

            asked = answer(outcome, name, changed, until)
            columns, units = read_columns(
                outcome, asked, _covered(solution, points) if anew else (), reads, own
            )
            add(
                rows,
                {
                    key + end: part
                    for key, band in columns.items()
                    for end, part in zip(SUFFIXES, band, strict=True)
                },
            )
            found.units |= units
            if asked.error is not None:
                error = max(asked.error, found.solved.get("numerical_error", 0.0))
                found.solved = {"solver": asked.solver, "numerical_error": error}
    for name, function in functions.items():
        if _covered(function, points) and not (changed and name in changed.constants):
            rows, region = everywhere, region_for(function, solutions)
            rows = region.contains(points) if region else rows
            add(
                rows,
                quantities(function, {key: points[key][rows] for key in function.domain}, with_bands=True),
            )
    if not found.columns:
        needs = dict.fromkeys(f"{', '.join(f.names)} needs {', '.join(f.domain)}" for f in fields)
        raise InputError(
            f"The points give only {', '.join(points)}, but {'; '.join(needs)}. Add the missing column."
        )
    if (region := region_of(fields[0])) and all(np.isnan(values).all() for values in found.columns.values()):
        raise InputError(
            f"All the points are outside the region, which has {region.spans}. Check their units."
        )
    shown = [*points, *(name for own in fields for name in own.names if name in found.columns)]
    found.units = {name: unit for name in shown if (unit := labels.unit(name))} | found.units
    # A law k(u) takes a column u, which the predicted u would otherwise replace.
    found.columns = {f"{n}_given" if n in found.columns else n: v for n, v in given.items()} | found.columns
    return found


def _reads(read: Any) -> dict[str, str]:
    """The expressions to read by name, from a table or from texts such as `flux = -k*T_x`."""
    if isinstance(read, Mapping):
        return {str(name): checking.text(text, f"read {name}") for name, text in read.items()}
    parts = [(text, *text.partition("=")[::2]) for text in checking.texts(read or (), "read")]
    pairs = [
        (name, rest) if name.strip().isidentifier() and rest else (text, text) for text, name, rest in parts
    ]
    found: dict[str, str] = {}
    for name, text in ((name.strip(), text.strip()) for name, text in pairs):
        if found.setdefault(name, text) != text:
            raise InputError(f"'{name}' names two expressions to read. Give each its own name.")
    return found


def _refuse_clashes(reads: Collection[str], fields: Sequence[Field]) -> None:
    """Refuse a name whose column, or that of one of its limits, would replace another column."""
    taken = {"experiment", *(name for own in fields for name in own.domain)}
    taken |= {name + end for own in fields for name in own.names for end in SUFFIXES}
    for name in reads:
        columns = {name + end for end in SUFFIXES}
        if clashes := columns & taken:
            raise InputError(f"'{min(clashes)}' already names a column. Give what is read another name.")
        taken |= columns


def _covered(field: Field, points: Mapping[str, Array]) -> Sequence[str]:
    return [name for name, own in coordinates_of(field).items() if set(own) <= set(points)]


def chosen_solution(solutions: Mapping[str, Field], experiment: str | None) -> Field:
    return solutions[chosen_name(solutions, experiment)]


def chosen_name(solutions: Collection[str], experiment: str | None) -> str:
    if experiment is None and len(solutions) > 1:
        raise InputError(f"The fit has several experiments ({', '.join(solutions)}). Name one of them.")
    name = next(iter(solutions)) if experiment is None else str(experiment)
    if name not in solutions:
        known = ", ".join(solutions)
        advice = (
            f"Its experiments are: {known}." if known else "It has one, with no name: leave the name out."
        )
        raise InputError(f"The fit has no experiment {excerpt(name)}.{suggestion(name, solutions)} {advice}")
    return name


def _experiment_column(at: Any, solutions: Mapping[str, Field]) -> np.ndarray:
    table = load_table(Data(at))
    for header, cells in zip(table.headers, table.columns, strict=True):
        if header.strip().casefold() == "experiment":
            # Names such as "1" arrive as numbers.
            return np.array([f"{c:.15g}" if isinstance(c, float) else str(c).strip() for c in cells], object)
    raise InputError(
        f"The fit has several experiments ({', '.join(solutions)}). "
        "Name one with --experiment, or add a column 'experiment' to the points."
    )
