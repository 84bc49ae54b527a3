"""The experiments that a column names."""

from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

import numpy as np

from .._errors import InputError
from .._problem import Data, Model, Problem
from .cells import is_blank
from .channels import selected
from .meanings import one_column
from .sources import is_path
from .table import Table, counted, listing

MAX_EXPERIMENTS = 5000


class Grouped(NamedTuple):
    problem: Problem  # with a [[data]] entry for each experiment
    columns: dict[str, str]  # for each such experiment, the column that named it
    notes: list[str]


def by_column(problem: Problem, forward: bool = False) -> Grouped:
    """The problem with each `by` entry split into one per experiment.

    In a `forward` problem, a file that does not exist yet leaves the names to [experiments].
    """
    if not any(entry.by for entry in problem.data):
        return Grouped(problem, {}, [])
    model, notes = next(iter(problem.models.values())), []
    parts: list[tuple[Data, dict[str, Table | None]]] = []
    for entry in (own for own in problem.data if own.by):
        if forward and (entry.file is None or (is_path(entry.file) and not Path(entry.file).exists())):
            parts.append((entry, {}))
        else:
            found, own = _split(entry, model, forward)
            parts.append((entry, dict(found)))
            notes += own
    columns = {name: entry.by or "" for entry, tables in parts for name in tables}
    entries = [entry for entry in problem.data if not entry.by]
    for entry, tables in parts:
        if not tables:
            entries += [
                replace(entry, by=None, experiment=name or None) for name in columns or problem.models
            ]
            continue
        rest, some = replace(entry, by=None, where={}, exclude={}), next(iter(tables.values()))
        # A subject with no row in a file of doses has had none.
        if some and all(own.between == "impulses" for own in entry.columns.values() if own.input):
            tables = dict.fromkeys(columns if _gives_input(entry) else (), some.keep(some.rows < 0)) | tables
        if _gives_input(entry) and (lacking := [name for name in columns if name not in tables]):
            raise InputError(
                f"{some and some.source} gives an input, but has no rows for {listing(lacking)}."
            )
        entries += [replace(rest, file=table, experiment=name) for name, table in tables.items()]
    return Grouped(replace(problem, data=entries), columns, notes)


def _gives_input(entry: Data) -> bool:
    return any(column.input for column in entry.columns.values())


def _split(entry: Data, model: Model, forward: bool) -> tuple[dict[str, Table], list[str]]:
    """A table for each experiment, in the order of their first rows, and notes for the report."""
    table, _, _, dropped = selected(entry, model, forward)
    index = one_column(entry.by or "", table, "by")
    cells, owners = np.unique(table.columns[index], return_inverse=True)
    texts = np.array([f"{cell:.15g}" if isinstance(cell, float) else str(cell).strip() for cell in cells])
    names, first, owners = np.unique(texts[owners], return_index=True, return_inverse=True)
    if len(names) > MAX_EXPERIMENTS:
        raise InputError(
            f"{table.source}: column {table.describe(index)} names {len(names):,} experiments, and the limit "
            f"is {MAX_EXPERIMENTS:,}. Check that it is the right column."
        )
    for name, row in zip(names, first, strict=True):
        if is_blank(name):
            raise InputError(f"{table.place(row, index)}: the row names no experiment. Fill the cell.")
    groups = np.split(np.argsort(owners, kind="stable"), np.cumsum(np.bincount(owners))[:-1])
    parts, source = table.parts(groups), Path(table.source).name
    tables = {
        str(names[n]): replace(parts[n], source=f"{table.source} [{names[n]}]", notes=())
        for n in np.argsort(first)
    }
    count = f"{counted(len(table.rows), 'row')} in {counted(len(tables), 'experiment')}"
    notes = f"{count}, named by {table.describe(index)}: {listing(tables)}.", *table.notes, *dropped
    return tables, [f"{source}: {note}" for note in notes]
