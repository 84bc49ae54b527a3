"""What the commands print and write, and the status they end with."""

import json
import os
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any

import typer

from .._problem import Problem
from .._report import failed, printable, spreadsheet_cell
from .._result import Result, check_directory
from .._result.directory import REPORT
from .progress import progress_line

if TYPE_CHECKING:
    import pandas as pd

    from .._choosing.comparison import Comparison
    from .._result.batch import Batch

NOT_VALID = 3


def deliver(work: Callable[..., Result], directory: Path | None, as_json: bool, **settings: Any) -> None:
    """Fit or solve with the settings that were given, then save and print the result."""
    if directory:
        check_directory(directory)
    with progress_line() as progress:
        result = work(progress=progress, **given(settings))
    save_and_show(result, directory, as_json, "Report", REPORT)
    require_valid(result, explain=as_json)


def save_and_show(
    found: "Result | Comparison", directory: Path | None, as_json: bool, label: str, file: str = ""
) -> None:
    try:
        if directory:
            found.save(directory)
    except BaseException:  # a full disk, or Ctrl-C, should not cost the numbers too
        show(found, as_json)
        raise
    show(found, as_json, label, directory and directory / file)


def show(
    found: "Result | Comparison | Batch", as_json: bool, label: str = "", saved: Path | None = None
) -> None:
    """The JSON alone, or the text and where to find what was saved."""
    if as_json:
        typer.echo(json.dumps(found.to_dict(), indent=2))
        return
    typer.echo(_coloured(found) if isinstance(found, Result) else str(found))
    if saved:
        typer.echo(f"\n{label}: {printable(str(saved))}")


def given(settings: Mapping[str, Any]) -> dict[str, Any]:
    return {key: value for key, value in settings.items() if value is not None}


def checkpoint_place(problem: Problem, named: str | None, directory: Path | None) -> str | None:
    """The option's, else the problem file's, else in the output directory."""
    return named or problem.settings.checkpoint or (os.path.join(directory, "") if directory else None)


def require_valid(result: Result, *, explain: bool = True) -> None:
    if not result.valid:
        for message in failed(result.checks, "error") if explain else ():
            typer.echo(f"Not valid: {printable(message)}", err=True)
        raise typer.Exit(NOT_VALID)


def _coloured(result: Result) -> str:
    verdict, _, rest = str(result).partition("\n")
    return f"{typer.style(verdict, fg='green' if result.valid else 'red', bold=True)}\n{rest}"


def csv_text(table: "pd.DataFrame", separator: str = ",") -> str:
    texts = {str(name): table[name].map(spreadsheet_cell) for name in table.select_dtypes(exclude="number")}
    inert = table.assign(**texts).rename(columns=spreadsheet_cell)
    return inert.to_csv(index=False, sep=separator, lineterminator="\n")
