"""The one shape that every source of readings is brought into."""

import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import pairwise
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .._errors import InputError, excerpt
from .._records import Array, Mask
from .cells import BadCell, decimal_marks, is_blank, is_date, is_number, plain, subsample, to_numbers

Measured = Callable[[Sequence[str]], list[int]]  # which of these names the problem reads as measurements

MAX_BYTES = 200_000_000
MAX_CELLS = 10_000_000  # as text, these take about 1 GB while they are read
MAX_COLUMNS = 10_000
_BOUND = re.compile(r"^[ \t]*([<>≤≥])=?(?=[ \t]*[-+−.,\d])", re.MULTILINE)


@dataclass(frozen=True)
class Table:
    """Columns of equal length. Each holds floats, datetime64 or, as objects, texts not yet converted."""

    source: str
    headers: tuple[str, ...]  # empty for a column without a name
    columns: tuple[NDArray[Any], ...]
    rows: NDArray[Any]  # each row's number, as the user would count it
    row_word: str = "row"
    notes: tuple[str, ...] = ()  # what was left out on the way
    decimal: str | None = None
    missing: Sequence[float | str] = ()
    date_format: str | None = None
    titles: tuple[str, ...] = ()  # the lines above the readings, but for the header
    calendar: str | None = None  # in which datetime64 columns count from 1970, where they came from cftime
    marks_nearby: frozenset[str] = frozenset()  # the decimal marks of the table that this is a part of

    def label(self, index: int) -> str:
        """The key that names this column in `columns`."""
        header = self.headers[index]
        return header if header and header not in self._repeated else f"#{index + 1}"

    def describe(self, index: int) -> str:
        label, header = self.label(index), self.headers[index]
        return f"{label} {excerpt(header, 40)}" if header and header != label else excerpt(label, 40)

    def place(self, row: int, index: int) -> str:
        return f"{self.source}, {self.row_word} {self.rows[row]}, column {self.describe(index)}"

    def error(self, cause: str) -> InputError:
        """A failure to find the right columns, with what was found instead."""
        found = listing(map(self.describe, range(len(self.headers))))
        return InputError(" ".join([f"{self.source}: {cause} Its columns are {found}.", *self.notes]))

    def keep(self, rows: Mask) -> "Table":
        return replace(self, columns=tuple(column[rows] for column in self.columns), rows=self.rows[rows])

    def sample(self, index: int) -> list[str]:
        """A few filled cells from all over a column of texts."""
        return subsample(
            [cell.strip() for cell in subsample(self.columns[index], 2000) if not is_blank(cell)], 25
        )

    def holds_dates(self, index: int) -> bool:
        if self.columns[index].dtype != object:
            return self.columns[index].dtype.kind == "M"
        cells = self.sample(index)
        return 2 * sum(map(is_date, cells)) > len(cells)

    def holds_numbers(self, index: int) -> bool:
        if self.columns[index].dtype != object:
            return self.columns[index].dtype.kind == "f"
        return any(map(is_number, self.sample(index)))

    def numbers(self, index: int) -> Array:
        """A column as floats, with NaN where it has no value."""
        try:
            return to_numbers(self.columns[index], self._marks, self.decimal, self.missing)
        except BadCell as bad:
            raise self.refuse(index, bad) from None

    def bounded(self, index: int) -> tuple[Array, Array]:
        """A column as floats, and for each cell -1 if it is written like `<0.1`, 1 for `>125`, and else 0."""
        cells, sides = self.columns[index], np.zeros(len(self.rows))
        if cells.dtype != object or not _BOUND.search("\n".join(cells)):
            return self.numbers(index), sides
        cells = cells.copy()
        for row, cell in enumerate(cells):
            if (bound := _BOUND.match(cell)) and cell.strip() not in self.missing:
                cells[row], sides[row] = cell[bound.end() :], -1 if bound[1] in "<≤" else 1
        columns = (*self.columns[:index], cells, *self.columns[index + 1 :])
        return replace(self, columns=columns).numbers(index), sides

    def parts(self, groups: Iterable[NDArray[Any]]) -> list["Table"]:
        """A table for each group of rows. Each keeps the decimal marks, which a few rows might not prove."""
        return [replace(self.keep(rows), marks_nearby=frozenset(self._marks)) for rows in groups]

    def refuse(self, index: int, bad: BadCell) -> InputError:
        cell = excerpt(str(self.columns[index][bad.row]).strip(), 40)
        return InputError(f"{self.place(bad.row, index)}: {cell} {bad.cause}")

    @cached_property
    def _repeated(self) -> set[str]:
        ordered = sorted(self.headers)
        return {header for header, following in pairwise(ordered) if header == following}

    @cached_property
    def _marks(self) -> set[str]:
        texts = ["\n".join(column) for column in self.columns if column.dtype == object]
        return set(decimal_marks(plain("\n".join(texts)))) | self.marks_nearby


def check_size(source: str, cells: int = 0, size: int = 0) -> None:
    if cells > MAX_CELLS or size > MAX_BYTES:
        raise InputError(
            f"{source} is past the limit of {MAX_CELLS:,} cells or {MAX_BYTES // 10**6} MB for one table. "
            "Keep only the columns and the period that you need, or average the readings in time."
        )


@contextmanager
def reading(path: Path, kind: str) -> Iterator[None]:
    """Turn the failure of a format's own library into a message."""
    try:
        yield
    except (InputError, MemoryError):
        raise
    except ImportError as error:
        raise InputError(
            f"{path}: reading {kind} files needs {error.name}. Install it with: pip install 'pdefit[formats]'"
        ) from None
    except Exception as error:  # these libraries raise a dozen kinds of error on a damaged file
        cause = str(error).partition("\n")[0].partition(". ")[0]
        raise InputError(
            f"{path} cannot be read as a {kind} file ({cause}). Save it again, or as CSV."
        ) from None


def listing(items: Iterable[object], limit: int = 12) -> str:
    texts = [str(item) for item in items]
    return ", ".join(texts[:limit]) + (f" and {len(texts) - limit:,} more" if len(texts) > limit else "")


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def numbered(word: str, numbers: Sequence[int] | NDArray[Any]) -> str:
    """`lines 3, 8`, for a note."""
    return f"{word}{'' if len(numbers) == 1 else 's'} {listing(numbers, 8)}"
