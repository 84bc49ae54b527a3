"""The command that ranks candidate equations."""

from functools import partial
from pathlib import Path
from typing import Annotated

import typer
from typer import Argument, Option

from .commands import (
    Conditions,
    DataFile,
    Directory,
    Effort,
    Json,
    MaxSeconds,
    Seed,
    SolverName,
    Tolerance,
    Unknowns,
    Values,
    command,
)


@command(
    "compare plain.toml lossy.toml",
    'compare rod.csv -e "u_t = kappa*u_xx" -e "u_t = kappa*u_xx - h*u" -u kappa -u h',
)
def compare(
    sources: Annotated[
        list[Path],
        Argument(metavar="FILE...", help="Problem files (TOML). With -e, one problem file or the readings."),
    ],
    equations: Annotated[
        list[str] | None,
        Option("--equation", "-e", metavar="TEXT", help="A candidate. Join a system's equations with ';'."),
    ] = None,
    unknowns: Unknowns = None,
    conditions: Conditions = None,
    values: Values = None,
    data: DataFile = None,
    directory: Directory = None,
    as_json: Json = False,
    seed: Seed = None,
    solver: SolverName = None,
    tolerance: Tolerance = None,
    effort: Effort = None,
    max_seconds: MaxSeconds = None,
) -> None:
    """Rank several equations by their evidence on the same readings."""
    from .candidates import stated_candidates

    problems = stated_candidates(
        sources, data, equations or [], unknowns or [], conditions or [], values or []
    )
    from .._choosing.comparison import check_place
    from .._compare import compare
    from .._report import printable
    from .output import NOT_VALID, carry_out, given

    if directory:
        check_place(directory, len(problems))
    settings = {
        "seed": seed,
        "max_seconds": max_seconds,
        "solver": solver,
        "tolerance": tolerance,
        "effort": effort,
    }
    found = carry_out(partial(compare, problems, **given(settings)), directory, as_json, "Fits and reports")
    if not found.valid:
        if as_json:
            typer.echo(printable(found.verdict), err=True)
        raise typer.Exit(NOT_VALID)
