"""The command that starts a problem file."""

import shlex
from pathlib import Path
from typing import Annotated

import typer
from typer import Argument, Option

from .commands import command


@command("init rod.csv")
def init(
    data: Annotated[Path, Argument(metavar="DATA", help="The readings.")],
    file: Annotated[
        Path | None,
        Option("--output", "-o", metavar="FILE", help="Where to write; else beside DATA, ending in .toml."),
    ] = None,
) -> None:
    """Write a commented problem file from a data file's headers."""
    from .._report import printable
    from .starter import write_starter

    target = file or data.parent / f"{data.stem}.toml"
    write_starter(data, target)
    check = shlex.join(["pdefit", "check", str(target)])
    typer.echo(printable(f"Wrote {target}. Fill in its equations and unknowns, then run: {check}"))
