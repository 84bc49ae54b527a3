"""A problem from the command line's arguments, and how it was understood."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from .._errors import InputError, excerpt
from .._problem import Problem, Unknown, free_edges, read_problem
from .._readings import Run, read
from .._report import listing


def assignments(texts: Sequence[str]) -> dict[str, str]:
    values = {}
    for text in texts:
        name, _, value = (part.strip() for part in text.partition("="))
        if not name or not value:
            raise InputError(f"--set {excerpt(text)} is not NAME=VALUE. Write it as --set kappa=0.01.")
        values[name] = value
    return values


def stated_problem(
    source: Path,
    data: Path | None,
    equations: Sequence[str],
    unknowns: Sequence[str],
    conditions: Sequence[str],
    values: Sequence[str],
) -> Problem:
    """From a problem file or, where equations are given, from a data file."""
    given = assignments(values)
    if equations:
        if data or source.suffix.lower() == ".toml":
            raise InputError(
                "With -e, the file is the data. Give either a problem file, or DATA -e EQUATION."
            )
        declared = dict(map(_unknown, unknowns))
        constants = {name: value for name, value in given.items() if name not in declared}
        problem = Problem(
            equations, unknowns=declared, conditions=conditions, constants=constants, data=source
        )
        given = {name: value for name, value in given.items() if name in declared}
    else:
        if unknowns:
            raise InputError("-u goes with -e. Add the equation with -e, or use a problem file's [unknowns].")
        problem = _problem_file(source)
        problem = replace(problem, conditions=(*problem.conditions, *conditions)) if conditions else problem
        problem = problem.with_data(data) if data else problem
    return problem.with_values(given) if given else problem


def _problem_file(path: Path) -> Problem:
    try:
        return read_problem(path)
    except InputError:
        if path.suffix.lower() in ("", ".toml") or not path.is_file():
            raise
        raise InputError(
            f'{path} is not a problem file. If it holds the readings, add -e "u_t = kappa*u_xx" -u kappa, '
            "with your own equation and unknowns."
        ) from None


def _unknown(text: str) -> tuple[str, dict[str, Any]]:
    """`kappa`, or `q(x,t)` for a function; `h?` is optional."""
    if text.rstrip().endswith("?"):
        name, keys = _unknown(text.rstrip("? "))
        return name, {**keys, "optional": True}
    if call := re.fullmatch(r"\s*(\w+)\s*\((.*)\)\s*", text):
        return call[1], {"of": [argument.strip() for argument in call[2].split(",")]}
    return text.strip(), {}


def understanding(problem: Problem) -> str:
    has_data = any(entry.file is not None for entry in problem.data)
    readings = read(problem, forward=not has_data)
    sections = [list(_rows(run)) for run in readings.runs]
    sentences = readings.understood if has_data else ("None given; `fit` needs [[data]] or --data.",)
    return listing([*(row for rows in sections for row in rows), *(("Data", text) for text in sentences)])


def _rows(run: Run) -> Iterator[tuple[str, str]]:
    model = run.model
    if model.experiment:
        yield "Experiment", model.experiment
    yield from (("Equations", equation.text) for equation in model.equations)
    yield "States", ", ".join(model.states)
    yield "Coordinates", ", ".join(model.coordinates)
    for name, (low, high) in run.domain.items():
        yield "Domain", f"{name} from {low:g} to {high:g}{', periodic' if name in model.periodic else ''}"
    if model.region:
        yield "Boundaries", ", ".join(["boundary", *model.region.boundaries])
    for text in [_unknown_text(name, unknown) for name, unknown in model.unknowns.items()] or ["none"]:
        yield "Unknowns", text
    if model.inputs:
        yield "Inputs", ", ".join(model.inputs)
    for text in [condition.text for condition in model.conditions] or ["none"]:
        yield "Conditions", text
    if edges := free_edges(model, run.domain):
        yield "Edges", f"No condition is given for {'; '.join(edges)}. `fit` infers these from the readings."


def _unknown_text(name: str, unknown: Unknown) -> str:
    usual = Unknown()
    parts = [f"{name}({', '.join(unknown.of)})" if unknown.of else name]
    parts += [
        f"{key} {value:g}"
        for key in ("guess", "min", "max")
        if (value := getattr(unknown, key)) != getattr(usual, key)
    ]
    parts += ["optional"] * unknown.optional
    if unknown.prior:
        parts.append("prior {:g} ± {:g}".format(*unknown.prior))
    return ", ".join(parts)
