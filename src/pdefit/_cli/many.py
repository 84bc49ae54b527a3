"""`pdefit fit` over several data files."""

import signal
from collections.abc import Sequence
from concurrent.futures import ProcessPoolExecutor
from contextlib import nullcontext
from itertools import count
from multiprocessing import get_context
from pathlib import Path
from threading import Event
from typing import Any

import typer

from .._batch import fit_each, named_sources
from .._errors import InputError
from .._fit import with_settings
from .._problem import Problem
from .._report import printable
from .._result.batch import Entry, verdict
from .interrupts import interruptible
from .output import NOT_VALID, given, show

_STOP: list[Any] = []  # in each process, the event that Ctrl-C sets


def _share(stop: Any) -> None:
    _STOP[:] = [stop]


def _stopped() -> bool:
    return bool(_STOP[0].is_set())


class _Pool(ProcessPoolExecutor):
    """A pool whose workers start with Ctrl-C ignored, which a terminal sends to them too."""

    def submit(self, *arguments: Any, **keywords: Any) -> Any:
        handler = signal.signal(signal.SIGINT, signal.SIG_IGN)
        try:
            return super().submit(*arguments, **keywords)
        finally:
            signal.signal(signal.SIGINT, handler)


def deliver_many(
    problem: Problem, files: Sequence[Path], directory: Path | None, as_json: bool, jobs: int, **settings: Any
) -> None:
    sources, done = named_sources(files), count(1)

    def announce(name: str, entry: Entry) -> None:
        typer.echo(f"{next(done)} of {len(sources)}   {printable(name)}   {verdict(entry)}", err=True)

    # A fork would copy JAX's threads in whatever state they are in.
    workers, context = min(jobs, len(sources)), get_context("spawn")
    _share(stop := context.Event() if workers > 1 else Event())
    pool = _Pool(workers, context, _share, (stop,)) if workers > 1 else None
    with interruptible(stop.set) as arm, pool or nullcontext():
        arm()
        batch = fit_each(
            with_settings(problem, given(settings)), sources, pool, directory, announce, _stopped
        )
    if not batch.results:
        name, reason = next(iter(batch.errors.items()))
        raise InputError(f"No file could be fitted. The first is {name}: {reason.removeprefix(f'{name}: ')}")
    show(batch, as_json, "Table", batch.table_file)
    if not batch.valid:
        raise typer.Exit(NOT_VALID)
