"""`pdefit fit` over several data files."""

from collections.abc import Sequence
from concurrent.futures import ProcessPoolExecutor
from contextlib import nullcontext
from itertools import count
from multiprocessing import get_context
from pathlib import Path
from typing import Any

import typer

from .._batch import fit_many, named_sources
from .._errors import InputError
from .._problem import Problem
from .._report import printable
from .._result.batch import TABLE, Entry, verdict
from .output import NOT_VALID, given, show


def deliver_many(
    problem: Problem, files: Sequence[Path], directory: Path | None, as_json: bool, jobs: int, **settings: Any
) -> None:
    sources, done = named_sources(files), count(1)

    def announce(name: str, entry: Entry) -> None:
        typer.echo(f"{next(done)} of {len(sources)}   {printable(name)}   {verdict(entry)}", err=True)

    workers = min(jobs, len(sources))
    # A fork would copy JAX's threads in whatever state they are in.
    with ProcessPoolExecutor(workers, get_context("spawn")) if workers > 1 else nullcontext() as pool:
        batch = fit_many(
            problem, sources, executor=pool, directory=directory, finished=announce, **given(settings)
        )
    if not batch.results:
        name, reason = next(iter(batch.errors.items()))
        raise InputError(f"No file could be fitted. The first is {name}: {reason.removeprefix(f'{name}: ')}")
    show(batch, as_json, "Table", directory and directory / TABLE)
    if not batch.valid:
        raise typer.Exit(NOT_VALID)
