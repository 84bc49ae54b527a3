"""A heated rod with a known answer."""

from functools import partial
from pathlib import Path

import typer

from .._fit import fit
from .._problem import Problem
from .._result import check_directory, write_file
from .._simulate import simulate
from .output import csv_text, deliver

EQUATION = "u_t = kappa*u_xx + q"
TRUTH = {"kappa": 0.01, "q": 1.0}
NOISE = 0.01


def demonstrate(directory: Path) -> None:
    check_directory(directory)
    rod = Problem(
        EQUATION,
        constants=TRUTH,
        conditions=["u(t=0) = sin(pi*x)", "u(x=0) = 0", "u(x=1) = 0"],
        domain={"x": [0, 1], "t": [0, 5]},
        simulate={"at": {"x": [n / 20 for n in range(21)], "t": {"from": 0, "to": 5, "count": 101}}},
    )
    table = simulate(rod, noise=NOISE).pivot(index="t", columns="x", values="u").round(4)
    readings = table.rename(columns="x={:.2f}m".format).rename_axis(index="Time (s)").reset_index()
    if not (copy := directory / "rod.csv").exists():
        write_file(copy, csv_text(readings).encode())
    truth = " and ".join(f"{name} = {value:g}" for name, value in TRUTH.items())
    typer.echo(f"Simulated a rod, {EQUATION}, with {truth} and noise of {NOISE:g}.")
    typer.echo("The fit sees the readings and the equation, and nothing else.\n")
    deliver(partial(fit, Problem(EQUATION, unknowns=list(TRUTH)), readings), directory, as_json=False)
