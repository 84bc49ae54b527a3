"""A table with a column for each moment of a long record, transposed to have a row for each."""

import re
from dataclasses import replace

import numpy as np

from .cells import is_value
from .names import is_time_word, split_unit
from .table import Table


def transposed(table: Table) -> Table:
    """The transpose if the headers are absent or are one coordinate's values, and otherwise the table."""
    corner, *top = table.headers
    named = re.match(r"(\w+) ?= ?", top[0])
    top = [header.removeprefix(named[0]) for header in top] if named else top
    if len({column.dtype for column in table.columns}) > 1 or (any(top) and not all(map(is_value, top))):
        return table
    cells = np.array(table.columns)
    if not any(top):
        headers, columns = [""] * len(table.rows), list(cells.T)
    else:
        side, _, along = (part.strip() for part in corner.partition("\\"))
        name, unit = split_unit(side)
        if name == "t" or is_time_word(name):  # the corner names the header's own row
            name, unit, along = "", "", side
        labels = [f"{name}={cell}{unit}" if name else str(cell) for cell in cells[0]]
        headers = [named[1] if named else along or "t", *labels]
        columns = [np.array(top, object), *cells[1:].T]
    rows = np.arange(len(columns[0])) + 1 + any(top)
    notes = (*table.notes, "The table is transposed: each row was read as a column.")
    return replace(
        table, headers=tuple(headers), columns=tuple(columns), rows=rows, row_word="cell", notes=notes
    )
