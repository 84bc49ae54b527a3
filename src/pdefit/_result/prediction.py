"""A table of points, with every state and unknown function that they suffice for."""

from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

import numpy as np

from .._errors import InputError, excerpt, suggestion
from .._problem import Data
from .._readings import read_points
from .._readings.sources import load_table
from .._records import Field, Mask, Outcome
from .._report.grids import coordinates_of, region_for, region_of
from .datasets import quantities

if TYPE_CHECKING:
    import pandas as pd


def predict(outcome: Outcome, at: Any, experiment: str | None) -> "pd.DataFrame":
    import pandas as pd

    solutions, functions = outcome.solutions, outcome.functions
    fields = [*solutions.values(), *functions.values()]
    points = read_points(at, [name for field in fields for name in field.domain])
    everywhere = np.ones(len(next(iter(points.values()))), bool)
    given: dict[str, Any] = dict(points)

    def is_covered(field: Field) -> bool:
        return any(set(own) <= set(points) for own in coordinates_of(field).values())

    wanted: list[tuple[Field, Mask]] = []
    if experiment is not None:
        wanted.append((_solution(solutions, experiment), everywhere))
    elif len(solutions) == 1:
        wanted += [(solution, everywhere) for solution in solutions.values()]
    elif any(map(is_covered, solutions.values())):
        labels = _experiment_column(at, solutions)
        given = {"experiment": labels} | given
        wanted += [(_solution(solutions, name), labels == name) for name in dict.fromkeys(labels)]
    wanted += [(function, everywhere) for function in functions.values()]

    found: dict[str, np.ndarray] = {}
    for field, rows in wanted:
        if is_covered(field):
            if (region := region_for(field, solutions)) and set(region.coordinates) <= set(points):
                rows = rows & region.contains(points)
            own = {key: points[key][rows] for key in field.domain if key in points}
            for name, values in quantities(field, own, with_bands=True).items():
                found.setdefault(name, np.full(rows.size, np.nan))[rows] = values
    if not found:
        needs = dict.fromkeys(f"{', '.join(f.names)} needs {', '.join(f.domain)}" for f in fields)
        raise InputError(
            f"The points give only {', '.join(points)}, but {'; '.join(needs)}. Add the missing column."
        )
    if (region := region_of(fields[0])) and all(np.isnan(values).all() for values in found.values()):
        raise InputError(
            f"All the points are outside the region, which has {region.spans}. Check their units."
        )
    # A law k(u) takes a column u, which the predicted u would otherwise replace.
    return pd.DataFrame({f"{name}_given" if name in found else name: v for name, v in given.items()} | found)


def chosen_solution(solutions: Mapping[str, Field], experiment: str | None) -> Field:
    if experiment is None and len(solutions) > 1:
        raise InputError(f"The fit has several experiments ({', '.join(solutions)}). Name one of them.")
    return _solution(solutions, next(iter(solutions)) if experiment is None else experiment)


def _solution(solutions: Mapping[str, Field], name: str) -> Field:
    if name not in solutions:
        known = ", ".join(solutions)
        advice = (
            f"Its experiments are: {known}." if known else "It has one, with no name: leave the name out."
        )
        raise InputError(f"The fit has no experiment {excerpt(name)}.{suggestion(name, solutions)} {advice}")
    return solutions[name]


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
