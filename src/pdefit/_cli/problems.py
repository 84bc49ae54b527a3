"""A problem from the command line's arguments."""

import os
import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import Any

from .._errors import InputError, excerpt
from .._problem import Problem, read_problem


def assignments(texts: Sequence[str]) -> dict[str, str]:
    values = {}
    for text in texts:
        name, _, value = (part.strip() for part in text.partition("="))
        if not name or not value:
            raise InputError(f"--set {excerpt(text)} is not NAME=VALUE. Write it as --set kappa=0.01.")
        values[name] = value
    return values


def system(text: str) -> list[str]:
    """The equations of one -e, which `;` separates."""
    return [part.strip() for part in text.split(";") if part.strip()]


def require_files(sources: Sequence[Path], equations: Sequence[str]) -> None:
    """Refuse words that the shell has passed as files, though they were meant for an option."""
    names = set(re.findall(r"\w+", " ".join(equations)))
    for word in (str(source) for source in sources if equations and not os.path.exists(source)):
        if word == "=":
            raise InputError('The equation was split at its spaces. Quote it: -e "u_t = kappa*u_xx".')
        if word in names:
            raise InputError(
                f"There is no file '{word}'. If it is an unknown, give it its own -u: -u {word}."
            )


def readings_among(sources: Sequence[Path], data: Sequence[Path], equations: Sequence[str]) -> list[Path]:
    """The readings among a command's files: all but the problem file, which comes first."""
    require_files(sources, equations)
    files = [*(sources if equations else sources[1:]), *data]
    if not equations and (misplaced := [path for path in files if path.suffix.lower() == ".toml"]):
        raise InputError(
            f"{misplaced[0]} stands where readings belong. Give one problem file, and give it first."
        )
    return files


def stated_problem(
    source: Path,
    data: Path | None,
    equations: Sequence[str],
    unknowns: Sequence[str],
    conditions: Sequence[str],
    values: Sequence[str],
) -> Problem:
    """The problem from a problem file or, where equations are given, from a data file."""
    given = assignments(values)
    if equations:
        if data or source.suffix.lower() == ".toml":
            raise InputError(
                "With -e, the file is the data. Give either a problem file, or DATA -e EQUATION."
            )
        declared = declared_unknowns(unknowns)
        constants = {name: value for name, value in given.items() if name not in declared}
        stated = [equation for text in equations for equation in system(text)]
        with naming_the_options():
            problem = Problem(
                stated, unknowns=declared, conditions=conditions, constants=constants, data=source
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


def declared_unknowns(texts: Sequence[str]) -> dict[str, dict[str, Any]]:
    """The [unknowns] table from the -u options, each of which may list several with commas."""
    parts = [part for text in texts for part in re.split(r",(?![^()]*\))", text)]
    return dict(_unknown(part) for part in parts if part.strip())


def _unknown(text: str) -> tuple[str, dict[str, Any]]:
    """`kappa`, or `q(x,t)` for a function; `h?` is optional."""
    if "=" in text:
        raise InputError(
            f"-u {excerpt(text)} has a value, but an unknown needs none. Give its name alone, or fix it "
            "with --set. A guess or bounds go in a problem file's [unknowns]."
        )
    if text.rstrip().endswith("?"):
        name, keys = _unknown(text.rstrip("? "))
        return name, {**keys, "optional": True}
    if call := re.fullmatch(r"\s*(\w+)\s*\((.*)\)\s*", text):
        return call[1], {"of": [argument.strip() for argument in call[2].split(",")]}
    return text.strip(), {}


@contextmanager
def naming_the_options() -> Iterator[None]:
    """Add -u and --set to the remedy for an undeclared name, which speaks only of a problem file."""
    try:
        yield
    except InputError as error:
        if "is not declared" not in str(error):
            raise
        raise InputError(f"{error} With -e, that is -u NAME or --set NAME=VALUE.") from None
