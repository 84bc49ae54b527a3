"""What the commands print and write, and the status they end with."""

import json
import os
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any

import typer

from .._problem import Problem
from .._report import printable, spreadsheet_cell
from .._result import Result, check_directory
from .._result.directory import REPORT
from .progress import progress_line

if TYPE_CHECKING:
    import pandas as pd

NOT_VALID = 3


def deliver(work: Callable[..., Result], directory: Path | None, as_json: bool, **settings: Any) -> None:
    """Fit or solve with the settings that were given, then save and print the result."""
    if directory:
        check_directory(directory)
    with progress_line() as progress:
        result = work(progress=progress, **given(settings))
    try:
        if directory:
            result.save(directory)
    finally:  # a full disk should not cost the numbers too
        typer.echo(json.dumps(result.to_dict(), indent=2) if as_json else _coloured(result))
    if directory and not as_json:
        typer.echo(f"\nReport: {printable(str(directory / REPORT))}")
    require_valid(result, explain=as_json)


def given(settings: Mapping[str, Any]) -> dict[str, Any]:
    return {key: value for key, value in settings.items() if value is not None}


def checkpoint_place(problem: Problem, named: str | None, directory: Path | None) -> str | None:
    """The option's, else the problem file's, else in the output directory."""
    return named or problem.settings.checkpoint or (os.path.join(directory, "") if directory else None)


def require_valid(result: Result, *, explain: bool) -> None:
    if not result.valid:
        for check in result.checks:
            if explain and not check.passed and check.level == "error":
                typer.echo(f"Not valid: {printable(check.message)}", err=True)
        raise typer.Exit(NOT_VALID)


def _coloured(result: Result) -> str:
    verdict, _, rest = str(result).partition("\n")
    return f"{typer.style(verdict, fg='green' if result.valid else 'red', bold=True)}\n{rest}"


def csv_text(table: "pd.DataFrame", separator: str = ",") -> str:
    texts = {str(name): table[name].map(spreadsheet_cell) for name in table.select_dtypes(exclude="number")}
    inert = table.assign(**texts).rename(columns=spreadsheet_cell)
    return inert.to_csv(index=False, sep=separator, lineterminator="\n")
