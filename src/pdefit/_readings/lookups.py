"""The entries of [tables] as pairs of columns."""

import numpy as np

from .._errors import InputError
from .._problem import Data, Lookup
from .._records import Array
from .._units import Analysis, Conversion
from .._units.terms import argument_of
from .conversions import Unit, conversion
from .meanings import one_column
from .names import split_unit
from .sources import load_table


def read_lookup(
    name: str, lookup: Lookup, units: Analysis | None, written: list[Unit]
) -> tuple[Array, Array]:
    """Rising arguments, and their values. A row with an empty cell is left out.

    The units of a column that is not converted are added to those `written`.
    """
    inline = lookup.file is None
    try:
        table = load_table(Data({"from": lookup.argument, "to": lookup.to} if inline else lookup.file))
        keys = ("from", "to") if inline else (lookup.argument, lookup.to)
        columns = []
        for text, key in zip((argument_of(name), name), keys, strict=True):
            index = one_column(key, table, "[tables]")
            own = Unit(
                text, split_unit(table.headers[index])[1], f"{table.describe(index)} in {table.source}"
            )
            scale, shift = (found := conversion(units, own)) or Conversion()
            written += [own] * bool(own.unit and not found)
            columns.append(table.numbers(index) * scale + shift)
        rows = np.column_stack(columns)
    except InputError as error:
        raise InputError(f"The table '{name}': {error}") from None
    arguments, values = np.unique(rows[~np.isnan(rows).any(axis=1)], axis=0).T
    if len(arguments) < 2:
        raise InputError(f"The table '{name}' needs two rows or more. Add them, or make it a constant.")
    if len(twice := np.flatnonzero(np.diff(arguments) == 0)):
        raise InputError(f"The table '{name}' has two values at {arguments[twice[0]]:.10g}. Keep one.")
    return arguments, values


def describe_lookup(name: str, columns: tuple[Array, Array]) -> str:
    arguments = columns[0]
    return f"The table {name} has {len(arguments):,} rows, from {arguments[0]:.10g} to {arguments[-1]:.10g}."
