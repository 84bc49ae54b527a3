"""The commands, their options and their help."""

import os
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Annotated, Any

import typer
from typer import Argument, Option

from .._errors import InputError

_ROD = 'rod.csv -e "u_t = kappa*u_xx + q" -u kappa -u q'
_SEPARATORS = {"": ",", ".csv": ",", ".txt": ",", ".dat": ",", ".tsv": "\t"}


def _examples(*lines: str) -> str:
    """The examples that end a command's help. The leading mark stops Typer from wrapping the lines."""
    return "\b\nExample:" + "".join(f"\n  pdefit {line}" for line in lines)


app = typer.Typer(
    help="Find the unknowns of a differential equation from measurements, with error bars.\n\n"
    "Exit status: 0 a valid result, 2 bad input, 3 a result that must not be trusted.",
    epilog=_examples("demo", f"fit {_ROD}"),
    no_args_is_help=True,
    add_completion=False,
    rich_markup_mode=None,  # Rich takes longer to import than all else that --help needs
    pretty_exceptions_enable=False,
    context_settings={"help_option_names": ["-h", "--help"]},
)


def command(*examples: str) -> Callable[[Callable[..., None]], Any]:
    return app.command(epilog=_examples(*examples))


Sources = Annotated[
    list[Path],
    Argument(metavar="FILE...", help="A problem file (TOML), unless -e is given; then any readings."),
]
SavedFit = Annotated[Path, Argument(metavar="DIR", help="A result saved with -o.")]
Experiment = Annotated[str | None, Option(metavar="NAME", help="Which one, if there are several.")]
ProblemFile = Annotated[Path, Argument(metavar="PROBLEM", help="A problem file (TOML).")]
DataFile = Annotated[Path | None, Option(metavar="FILE", help="Readings to use in place of the problem's.")]
Equations = Annotated[
    list[str] | None, Option("--equation", "-e", metavar="TEXT", help="An equation. Repeat for a system.")
]
Unknowns = Annotated[
    list[str] | None,
    Option("--unknown", "-u", metavar="NAME", help='An unknown: kappa, "q(x,t)", or "h?" if optional.'),
]
Conditions = Annotated[
    list[str] | None, Option("--condition", "-c", metavar="TEXT", help='A known condition: "u(x=0) = 0".')
]
Values = Annotated[
    list[str] | None, Option("--set", metavar="NAME=VALUE", help="Give a constant or an unknown its value.")
]
Directory = Annotated[
    Path | None, Option("--output", "-o", metavar="DIR", help="Save the result and its report here.")
]
Json = Annotated[bool, Option("--json", help="Print one JSON object in place of the text.")]
Seed = Annotated[int | None, Option(metavar="N", help="The same seed gives the same result.")]
MaxSeconds = Annotated[float | None, Option(metavar="S", help="Stop then, and keep the best so far.")]
SolverName = Annotated[str | None, Option(metavar="NAME", help="auto, network or classical.")]
Tolerance = Annotated[float | None, Option(metavar="ERROR", help="The relative numerical error to reach.")]
Effort = Annotated[float | None, Option(metavar="TIMES", help="A multiple of the usual allowance of work.")]
CheckpointPlace = Annotated[
    str | None, Option(metavar="FILE", help="Save progress here, and resume from it. By default inside -o.")
]


def _print_version(wanted: bool) -> None:
    if wanted:
        from importlib.metadata import version

        typer.echo(f"pdefit {version('pdefit')}")
        raise typer.Exit


@app.callback()
def _options(
    version: Annotated[bool, Option("--version", callback=_print_version, help="Print the version.")] = False,
) -> None:
    pass


@command(f"fit {_ROD}", "fit rod.toml --data run2.csv -o run2", "fit rod.toml runs/ --jobs 4 -o fits")
def fit(
    sources: Sources,
    equations: Equations = None,
    unknowns: Unknowns = None,
    conditions: Conditions = None,
    values: Values = None,
    data: Annotated[
        list[Path] | None,
        Option(metavar="FILE", help="Readings in place of the problem's. Repeat it, or name a folder."),
    ] = None,
    directory: Directory = None,
    as_json: Json = False,
    seed: Seed = None,
    holdout: Annotated[float | None, Option(metavar="SHARE", help="Keep this share out of training.")] = None,
    solver: SolverName = None,
    tolerance: Tolerance = None,
    effort: Effort = None,
    max_seconds: MaxSeconds = None,
    checkpoint: CheckpointPlace = None,
    jobs: Annotated[int, Option("--jobs", "-j", metavar="N", min=1, help="Fit this many files at once.")] = 1,
) -> None:
    """Find the unknowns from readings.

    Several data files, or a folder, are fitted one by one and give one table.
    """
    from .output import checkpoint_place, deliver
    from .problems import readings_among, stated_problem

    files = readings_among(sources, data or [], equations or [])
    many = len(files) > 1 or any(map(os.path.isdir, files))
    only = files[0] if files and not (many or equations) else None
    problem = stated_problem(
        sources[0], only, equations or [], unknowns or [], conditions or [], values or []
    )
    settings = {
        "seed": seed,
        "holdout": holdout,
        "max_seconds": max_seconds,
        "solver": solver,
        "tolerance": tolerance,
        "effort": effort,
    }
    if many:
        from .many import deliver_many

        deliver_many(problem, files, directory, as_json, jobs, checkpoint=checkpoint, **settings)
    else:
        from .._fit import fit

        place = checkpoint_place(problem, checkpoint, directory)
        deliver(partial(fit, problem), directory, as_json, checkpoint=place, **settings)


@command("solve rod.toml --set kappa=0.01 --set q=1 -o solved")
def solve(
    problem: ProblemFile,
    values: Values = None,
    directory: Directory = None,
    as_json: Json = False,
    seed: Seed = None,
    solver: SolverName = None,
    tolerance: Tolerance = None,
    effort: Effort = None,
    max_seconds: MaxSeconds = None,
    checkpoint: CheckpointPlace = None,
) -> None:
    """Solve the problem forward, with the network."""
    from .._fit import solve
    from .._problem import read_problem
    from .output import checkpoint_place, deliver
    from .problems import assignments

    stated = read_problem(problem)
    work = partial(solve, stated, assignments(values or []))
    place = checkpoint_place(stated, checkpoint, directory)
    settings = {
        "seed": seed,
        "max_seconds": max_seconds,
        "solver": solver,
        "tolerance": tolerance,
        "effort": effort,
    }
    deliver(work, directory, as_json, checkpoint=place, **settings)


@command(
    "predict run2 --at points.csv > predicted.csv",
    'predict run2 --at points.csv --read "flux = -kappa*u_x" --with hotter.toml',
)
def predict(
    directory: SavedFit,
    at: Annotated[Path, Option(metavar="FILE", help="A table with a column for each coordinate.")],
    experiment: Experiment = None,
    read: Annotated[
        list[str] | None, Option(metavar="NAME=TEXT", help="An expression to add. Repeat it for more.")
    ] = None,
    changes: Annotated[
        Path | None,
        Option("--with", metavar="FILE", help="Other conditions, constants, domain or inputs (TOML)."),
    ] = None,
) -> None:
    """Print a saved result at new points, with 95% limits.

    Times past the record give a forecast.
    """
    from .._result import load_result, outcome_of
    from .._result.prediction import predict
    from .output import require_valid, show_prediction

    result = load_result(directory)
    show_prediction(predict(outcome_of(result), at, experiment, read, changes))
    require_valid(result)


@command("design rod.toml --set kappa=0.01 --set q=1 --noise 0.05 --add 2", "design run2 --add 3 -o gain.png")
def design(
    source: Annotated[
        Path, Argument(metavar="PROBLEM|DIR", help="A problem file, or a result saved with -o.")
    ],
    values: Values = None,
    noise: Annotated[float | None, Option(metavar="SD", help="The standard deviation of a reading.")] = None,
    add: Annotated[
        int, Option(metavar="N", min=0, help="Find the best places for so many more sensors.")
    ] = 0,
    experiment: Experiment = None,
    as_json: Json = False,
    file: Annotated[
        Path | None,
        Option("--output", "-o", metavar="FILE", help="Draw the gain by position: .png, .svg or .pdf."),
    ] = None,
) -> None:
    """Foresee the error bars, and place more sensors."""
    from .._design import design
    from .output import show
    from .problems import assignments

    found = design(source, assignments(values or []), noise=noise, add=add, experiment=experiment)
    if file:
        found.plot(file)
    show(found, as_json, "Figure", file)


@command("export run2 -o field.vtu")
def export(
    directory: SavedFit,
    file: Annotated[Path, Option("--output", "-o", metavar="FILE", help="A .vtu file; .pvd for a film.")],
    experiment: Experiment = None,
    bands: Annotated[bool, Option("--bands", help="Add the 95% limits.")] = False,
) -> None:
    """Write a saved result's solution for ParaView."""
    from .._result import load_result
    from .output import require_valid

    result = load_result(directory)
    result.to_vtk(file, experiment=experiment, bands=bands)
    require_valid(result)


@command("simulate rod.toml --set kappa=0.01 --set q=1 --noise 0.05 -o rod.csv")
def simulate(
    problem: ProblemFile,
    values: Values = None,
    noise: Annotated[float, Option(metavar="SD", help="The standard deviation of added noise.")] = 0.0,
    seed: Seed = None,
    file: Annotated[
        Path | None,
        Option("--output", "-o", metavar="FILE", help="A .csv or .tsv file; else standard output."),
    ] = None,
) -> None:
    """Make synthetic readings with a classical solver."""
    from .._result import write_file
    from .._simulate import simulate
    from .output import csv_text
    from .problems import assignments

    suffix = file.suffix.lower() if file else ""
    if suffix not in _SEPARATORS:
        raise InputError(
            f"simulate writes text, so it will not write {file}. End the name with .csv or .tsv."
        )
    text = csv_text(simulate(problem, assignments(values or []), noise=noise, seed=seed), _SEPARATORS[suffix])
    if file:
        write_file(file, text.encode())
    else:
        typer.echo(text, nl=False)


@command("check rod.toml", f"check {_ROD}")
def check(
    sources: Sources,
    equations: Equations = None,
    unknowns: Unknowns = None,
    conditions: Conditions = None,
    values: Values = None,
    data: DataFile = None,
) -> None:
    """Say how the problem and data are understood; fit nothing."""
    from .check import understanding
    from .problems import readings_among, stated_problem

    files = readings_among(sources, [data] if data else [], equations or [])
    if len(files) > 1 or any(map(os.path.isdir, files)):
        raise InputError("check reads one data file at a time. Name one of them.")
    only = files[0] if files and not equations else None
    problem = stated_problem(
        sources[0], only, equations or [], unknowns or [], conditions or [], values or []
    )
    typer.echo(understanding(problem))


@command("demo -o rod")
def demo(
    directory: Annotated[
        Path, Option("--output", "-o", metavar="DIR", help="Save the readings, the fit and its report here.")
    ] = Path("pdefit-demo"),
) -> None:
    """Simulate a heated rod, fit it, and write the report."""
    from .rod import demonstrate

    demonstrate(directory)
