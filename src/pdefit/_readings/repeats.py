"""Readings at one and the same point: replicates, copies, or a sign that a column was wrongly ignored."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .._errors import InputError
from .._problem import Data
from .._records import Array
from .account import Remark
from .headers import is_counter
from .meanings import one_column
from .table import Table, counted

Indices = NDArray[np.intp]


def group(keys: Sequence[NDArray[Any]], count: int) -> tuple[Indices, Indices]:
    """The order that sorts rows by their keys, the last first, and the group of each sorted row."""
    order = np.lexsort(keys) if keys else np.arange(count)
    starts = np.zeros(count, bool)
    for key in keys:
        ordered = key[order]
        starts[1:] |= ordered[1:] != ordered[:-1]
    return order, np.cumsum(starts)


def without_copies(
    table: Table,
    index: int,
    rows: Indices,
    points: Mapping[str, Array],
    values: Array,
    unused_coordinates: Mapping[str, Array],
    ignored: Sequence[int],
    entry: Data,
) -> tuple[Indices, list[Remark]]:
    """The rows of a column that are readings in their own right, and a note on the repeats among them."""
    order, groups = group([p[rows] for p in points.values()], len(rows))
    again = np.flatnonzero(np.diff(groups) == 0)
    if not len(again):
        return rows, []
    earlier, later = rows[order[again]], rows[order[again + 1]]

    def refuse(name: str, differs: NDArray[np.bool_], remedy: str) -> InputError:
        first, second = (table.rows[side[differs][0]] for side in (earlier, later))
        return InputError(
            f"{table.source}: {table.row_word}s {first} and {second} repeat a point of "
            f"{table.describe(index)}, "
            f"and only the ignored column {name} tells them apart. {remedy}"
        )

    for name, column in unused_coordinates.items():
        if (differs := column[earlier] != column[later]).any():
            if (values[earlier] == values[later]).all():
                remark = Remark(f"Left out copies for each {name}", counted(len(again), "cell"), index)
                return np.setdiff1d(rows, later), [remark]
            raise refuse(
                f"of {name}", differs, f"Let it read a state at every {name}, or pick rows with where."
            )

    replicates = [one_column(key, table, "replicates") for key in entry.replicates]
    for other in ignored:
        if other in replicates or is_counter(table.headers[other]):
            continue
        cells = table.columns[other]
        labels = np.unique(cells.astype(str) if cells.dtype == object else cells, return_inverse=True)[1]
        differs = labels[earlier] != labels[later]
        if _is_factor(labels[rows], differs, groups, again):
            key, value = table.label(other), cells[earlier[differs][0]]
            shown = f"{value:g}" if isinstance(value, float) else f'"{value}"'
            raise refuse(
                table.describe(other),
                differs,
                f'Pick one value with where = {{ "{key}" = {shown} }}, '
                "in one [[data]] entry per experiment; or make it a coordinate; "
                f'or, if these are repeats of one measurement, add replicates = ["{key}"].',
            )
    return rows, [Remark("Kept repeats of a point as replicates", counted(len(again), "reading"), index)]


def _is_factor(labels: Indices, differs: NDArray[np.bool_], groups: Indices, again: Indices) -> bool:
    """Whether a column labels sets of rows. A measurement differs between repeats too, but rarely recurs."""
    if 2 * len(np.unique(groups[again[differs]])) <= len(np.unique(groups[again])):
        return False
    levels = len(np.unique(labels))
    few = levels <= 2 * np.bincount(groups).max()
    return bool(
        2 * levels <= len(labels) and (few or (4 * len(again) > len(labels) and 4 * levels <= len(labels)))
    )
