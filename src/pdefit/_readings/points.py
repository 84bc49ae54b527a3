"""The points at which to predict."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from .._errors import InputError
from .._problem import Data
from .._records import Array
from .._units.measures import in_unit
from .headers import find_columns
from .names import split_unit
from .sources import load_table
from .table import listing


def read_points(
    source: Any, names: Sequence[str], units: Mapping[str, str] | None = None
) -> dict[str, Array]:
    """The columns of a table that match some of `names`, as finite floats.

    `source` is a path or anything else that `Data` takes, and is read as tolerantly. The result is keyed
    by the matched names in the order of `names`, and keeps the order of the rows. Names without a column
    are absent; it is an InputError if all are, or if a cell is empty, a date or not a number.
    A column whose header states another unit is converted to those of `units`.
    """
    names = list(dict.fromkeys(names))
    table = load_table(Data(source))
    found = find_columns(names, table, (), names)
    if not found:
        raise table.error(f"no column is named {listing(names)}. Put these names in its first line.")
    points = {}
    for name in sorted(found, key=names.index):
        index = found[name][0]
        if table.holds_dates(index):
            raise InputError(
                f"{table.source}: column {table.describe(index)} holds dates. "
                "Give seconds from the first timestamp of the fit, which its report states."
            )
        points[name], given = table.numbers(index), split_unit(table.headers[index])[1]
        if given and units and name in units and given != units[name]:
            points[name] = in_unit(
                points[name], given, units[name], f"{table.describe(index)} in {table.source}"
            )
        if len(empty := np.flatnonzero(np.isnan(points[name]))):
            raise InputError(
                f"{table.place(empty[0], index)}: the cell has no value. Fill it or remove the row."
            )
    return points
