"""Excel, Parquet, NetCDF, MATLAB and NumPy files to a table."""

import datetime as dt
import warnings
import zipfile
from collections import Counter
from collections.abc import Iterator, Mapping
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from .._errors import InputError
from .._problem import Data
from .cells import is_value
from .grids import from_arrays, from_xarray
from .layout import Row, Sheet, lay_out
from .objects import from_frame, from_matrix
from .table import Measured, Table, check_size, listing, reading


def read_binary(path: Path, kind: str, entry: Data, measured: Measured) -> Table:
    with reading(path, kind):
        if zipfile.is_zipfile(path):
            with zipfile.ZipFile(path) as archive:
                check_size(str(path), size=sum(member.file_size for member in archive.infolist()))
        match kind:
            case "Excel":
                return _read_excel(path, entry.sheet, entry.header)
            case "Parquet":
                return _read_parquet(path)
            case "NetCDF":
                return _read_netcdf(path, measured)
            case "MATLAB":
                return _from_variables(path, _read_matlab(path), entry, measured)
        with path.open("rb") as file:
            arrays = np.load(file, allow_pickle=False)
            if isinstance(arrays, np.ndarray):
                return from_matrix(str(path), arrays)
            return _from_variables(path, arrays, entry, measured)


def _from_variables(path: Path, arrays: Mapping[str, Any], entry: Data, measured: Measured) -> Table:
    """Named arrays as a table. A lone matrix is one without a header."""
    if len(arrays) == 1 and np.ndim(matrix := next(iter(arrays.values()))) == 2:
        return from_matrix(str(path), matrix)
    return from_arrays(str(path), arrays, measured, tuple(entry.axes))


def _read_excel(path: Path, name: str | None, header: int | None) -> Table:
    import openpyxl

    with path.open("rb") as file:
        # Only the reader that is slow and large knows of merged cells.
        archive = zipfile.ZipFile(file)
        merged = any(b"mergeCell " in archive.read(own) for own in archive.namelist() if "worksheets/" in own)
        book = openpyxl.load_workbook(file, read_only=not merged, data_only=True)
        sheets = {
            sheet.title: rows
            for sheet in book.worksheets
            if name in (None, sheet.title) and (rows := _sheet_rows(sheet))
        }
    if name and name not in book.sheetnames:
        raise InputError(f"{path} has no sheet '{name}'. Its sheets are {listing(book.sheetnames)}.")
    tables = [title for title, rows in sheets.items() if sum(sum(map(bool, row)) > 1 for row in rows) > 2]
    if len(tables) > 1:
        raise InputError(
            f'{path} has tables in the sheets {listing(tables)}. Pick one in [[data]]: sheet = "{tables[0]}".'
        )
    title = next(iter(tables or sheets), "")
    rows = sheets.get(title, [])
    table = lay_out(Sheet(str(path), rows, list(range(1, len(rows) + 1)), "row"), header)
    note = [f"Read only the sheet '{title}'."] if len(book.sheetnames) > 1 else []
    return replace(table, notes=(*note, *table.notes))


def _sheet_rows(sheet: Any) -> list[Row]:
    if sheet.parent.read_only:
        sheet.reset_dimensions()  # the size that a sheet states is often wrong
    else:
        check_size(f"The sheet '{sheet.title}'", cells=sheet.max_row * sheet.max_column)
    rows = [list(map(_text, row)) for row in sheet.iter_rows(values_only=True)]
    spans = [] if sheet.parent.read_only else list(sheet.merged_cells.ranges)
    tiered = {span.min_row for span in spans if span.max_col > span.min_col}
    for span in spans:
        # A label holds for each row of readings that it spans, and for the lower tier of a header.
        for row in rows[span.min_row : span.max_row]:
            if span.min_row in tiered or any(map(is_value, row)):
                row[span.min_col - 1] = rows[span.min_row - 1][span.min_col - 1]
    return [*rows] if any(map(any, rows)) else []


def _text(cell: Any) -> str:
    if isinstance(cell, dt.timedelta) and cell >= dt.timedelta():
        minutes, seconds = divmod(cell, dt.timedelta(minutes=1))
        return f"{minutes // 60}:{minutes % 60:02}:{seconds.total_seconds():09.6f}"
    return "" if cell is None else str(cell)


def _read_parquet(path: Path) -> Table:
    import pyarrow.parquet

    size = pyarrow.parquet.read_metadata(path)
    check_size(str(path), cells=size.num_rows * size.num_columns)
    return from_frame(str(path), pyarrow.parquet.read_table(path).to_pandas())


def _read_netcdf(path: Path, measured: Measured) -> Table:
    import netCDF4  # noqa: F401  (asked for by name, so that its absence gets the install command)
    import xarray

    # xarray warns of valid files, such as those with two kinds of missing value, or dates after 2262.
    with (
        warnings.catch_warnings(action="ignore", category=xarray.SerializationWarning),
        xarray.open_dataset(path, engine="netcdf4", decode_times=False, decode_timedelta=False) as dataset,
    ):
        return from_xarray(str(path), dataset, measured, decode_times=True)


def _read_matlab(path: Path) -> dict[str, Any]:
    import scipy.io

    # MATLAB stores every vector as a row or a column, which says nothing about the axis it belongs to.
    listed: Any = scipy.io.whosmat
    load: Any = partial(scipy.io.loadmat, simplify_cells=True)
    if scipy.io.matlab.matfile_version(str(path))[0] == 2:  # -v7.3, which is HDF5
        from pymatreader import read_mat as load
        from pymatreader import whosmat as listed

    check_size(str(path), cells=sum(int(np.prod(shape)) for _, shape, _ in listed(path)))
    fields = dict(_fields({name: own for name, own in load(path).items() if not name.startswith("__")}))
    counts = Counter(names[-1] for names in fields)
    return {names[-1] if counts[names[-1]] == 1 else ".".join(names): own for names, own in fields.items()}


def _fields(struct: Mapping[str, Any], *above: str) -> Iterator[tuple[tuple[str, ...], Any]]:
    """The arrays within structs, by their names from the outside in."""
    for name, value in struct.items():
        if isinstance(value, list) and value and all(isinstance(own, dict) for own in value):
            value = {key: [own[key] for own in value] for key in value[0]}
        yield from _fields(value, *above, name) if isinstance(value, dict) else [((*above, name), value)]
