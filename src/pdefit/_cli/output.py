"""What the commands print and write, and the status they end with."""

import csv
import io
import json
import os
from collections.abc import Callable, Mapping
from functools import partial
from pathlib import Path
from threading import Event
from typing import TYPE_CHECKING, Any, TypeVar

import numpy as np
import typer

from .._problem import Problem
from .._records import Progress
from .._report import failed, printable, spreadsheet_cell
from .._result import Result, check_directory
from .._result.directory import REPORT
from .._units import pretty
from .interrupts import interruptible
from .progress import progress_line

if TYPE_CHECKING:
    from .._choosing.comparison import Comparison
    from .._design import Design
    from .._result.batch import Batch
    from .._result.prediction import Prediction

NOT_VALID = 3

Found = TypeVar("Found", Result, "Comparison")


def deliver(work: Callable[..., Result], directory: Path | None, as_json: bool, **settings: Any) -> None:
    """Fit or solve with the settings that were given, then save and print the result."""
    if directory:
        check_directory(directory)
    require_valid(
        carry_out(partial(work, **given(settings)), directory, as_json, "Report", REPORT), explain=as_json
    )


def carry_out(
    work: Callable[..., Found], directory: Path | None, as_json: bool, label: str, file: str = ""
) -> Found:
    """Run it with a line of progress, then save and print what it found."""
    stop = Event()
    with interruptible(stop.set) as arm:
        with progress_line() as line:

            def progress(step: Progress) -> None:
                arm()
                line(step)
                if stop.is_set():
                    raise KeyboardInterrupt

            found = work(progress=progress)
        try:
            if directory:
                found.save(directory)
        except BaseException:  # a full disk should not cost the numbers too
            show(found, as_json)
            raise
        show(found, as_json, label, directory and directory / file)
    return found


def show(
    found: "Result | Comparison | Batch | Design", as_json: bool, label: str = "", saved: Path | None = None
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
    """Where to checkpoint: as the option says, else as the problem file does, else the output directory."""
    return named or problem.settings.checkpoint or (os.path.join(directory, "") if directory else None)


def require_valid(result: Result, *, explain: bool = True) -> None:
    if not result.valid:
        for message in failed(result.checks, "error") if explain else ():
            typer.echo(f"Not valid: {printable(message)}", err=True)
        raise typer.Exit(NOT_VALID)


def _coloured(result: Result) -> str:
    verdict, _, rest = str(result).partition("\n")
    return f"{typer.style(verdict, fg='green' if result.valid else 'red', bold=True)}\n{rest}"


def show_prediction(found: "Prediction") -> None:
    """The table alone goes to standard output."""
    typer.echo(csv_text(found.columns), nl=False)
    if units := [f"{name} in {pretty(unit)}" for name, unit in found.units.items() if pretty(unit)]:
        typer.echo(printable(f"Units: {', '.join(units)}."), err=True)
    if found.solved:
        by = "network" if found.solved["solver"] == "network" else "classical solver"
        typer.echo(f"Solved anew by the {by}, to {found.solved['numerical_error']:.1g}.", err=True)


def csv_text(columns: Any, separator: str = ",") -> str:
    """A table or a dict as CSV, written without pandas, whose import takes as long as `predict` runs."""

    def cells(column: np.ndarray) -> list[Any]:
        if column.dtype == object:
            return [spreadsheet_cell(str(cell)) for cell in column]
        return np.where(np.isnan(column), None, column).tolist()  # type: ignore[call-overload]

    writer = csv.writer(text := io.StringIO(), delimiter=separator, lineterminator="\n")
    writer.writerow(map(spreadsheet_cell, columns))
    writer.writerows(zip(*(cells(np.asarray(own)) for _, own in columns.items()), strict=True))
    return text.getvalue()
