"""How a table's columns were understood, in a few sentences however many there are."""

from collections.abc import Iterable, Mapping, Sequence
from typing import NamedTuple

from .._problem import Column
from .meanings import Meaning
from .table import Table, counted, listing


class Remark(NamedTuple):
    """What was done with some cells of a column."""

    action: str
    cells: str
    column: int


def on_coordinates(table: Table, axes: Mapping[str, Sequence[Meaning]]) -> str:
    """A sentence with the number of rows, and one for each coordinate that names its columns."""
    sentences = [f"{counted(len(table.rows), 'row')}."]
    for name, own in axes.items():
        headers = " with ".join(table.describe(meaning.index) for meaning in own)
        sentences.append(f"{name} is {headers}{_conversion(own[0].column)}.")
    return " ".join(sentences)


def on_readings(table: Table, meanings: Iterable[Meaning]) -> list[str]:
    """A sentence for each quantity, with the columns that it is read from and their conversion."""
    alike: dict[tuple[str | None, str], list[int]] = {}
    for meaning in meanings:
        column = meaning.column
        subject = f"The input {column.input}" if column.input else column.reads
        alike.setdefault((subject, _conversion(column) + _manner(column)), []).append(meaning.index)
    return [
        f"{subject} is read from {_columns(table, indices)}{conversion}."
        for (subject, conversion), indices in alike.items()
    ]


def on_cells(table: Table, remarks: Iterable[Remark]) -> list[str]:
    """A sentence for each action, with the cells that it was taken on."""
    alike: dict[str, dict[str, list[int]]] = {}
    for action, cells, column in remarks:
        alike.setdefault(action, {}).setdefault(cells, []).append(column)
    return [
        f"{action}: {'; '.join(f'{cells} in {_columns(table, own)}' for cells, own in places.items())}."
        for action, places in alike.items()
    ]


def on_ignored(table: Table, ignored: Iterable[int], stated: bool) -> list[str]:
    """A sentence that lists the unused columns, if any. `stated` is whether the entry has `columns`."""
    filled = [i for i in ignored if table.headers[i] or table.columns[i].dtype != object or table.sample(i)]
    why = "not named in columns" if stated else "the header names nothing in the problem"
    return [f"Left out the columns {listing(map(table.describe, filled), 60)}: {why}."] if filled else []


def _columns(table: Table, indices: Sequence[int]) -> str:
    if len(indices) <= 12:
        return listing(map(table.describe, indices))
    return f"{len(indices)} columns from {table.describe(indices[0])} to {table.describe(indices[-1])}"


def _manner(column: Column) -> str:
    parts = [
        {"hold": "held until the next row", "impulses": "each row an impulse"}.get(column.between),
        column.window and f"as the mean over the {column.window:g} before each reading",
        column.noise == "counts" and "as counts",
        isinstance(column.sigma, str) and f"with standard deviations from '{column.sigma}'",
    ]
    return "".join(f", {part}" for part in parts if part)


def _conversion(column: Column) -> str:
    scale = f" times {column.scale:g}" if column.scale != 1 else ""
    return scale + (f" plus {column.shift:g}" if column.shift else "")
