"""The compared problems as pdefit states them, with their answers and the accuracy to reach."""

import json
from pathlib import Path

import numpy as np

from pdefit import Problem

from ..cases import fronts, functions, make
from ..cases.sampling import grid, table
from .problems import STATEMENTS

# The larger relative error of the constants, or the function's relative L2 error. The readings themselves
# limit the rod and the conductivity, so only the others have a finer level.
WANTED = {"rod": [1e-3], "burgers": [1e-3, 1e-4], "plume": [1e-2, 1e-3], "conductivity": [1e-2]}


def _burgers() -> Problem:
    """As the benchmark case, but from the exact solution on the same grid, so that it needs no download."""
    field = table(grid(x=np.linspace(-1, 1, 256), t=np.arange(100) / 100))
    rows = np.random.default_rng(0).choice(len(field["x"]), 2000, replace=False)
    data = table({name: column[rows] for name, column in field.items()}, u=fronts.cole_hopf)
    return Problem(fronts.BURGERS, unknowns=list(fronts.BURGERS_TRUTH), data=data)


def write(name: str, file: Path) -> None:
    case = None if name == "burgers" else make(name)
    problem, constants = (case.problem, case.truth) if case else (_burgers(), fronts.BURGERS_TRUTH)
    data = problem.data[0].file
    np.savez(
        file,
        points=np.column_stack([data[coordinate] for coordinate in STATEMENTS[name].domain]),
        readings=data["u"],
        along=functions.ALONG,
        truth=list(constants.values()) or functions._wavy(functions.ALONG),
        problem=json.dumps(problem.to_dict()),
    )
