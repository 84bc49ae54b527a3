"""Excel, Parquet, NetCDF, MATLAB and NumPy files to a table."""

import warnings
import zipfile
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from .._errors import InputError
from .._problem import Data
from .grids import from_arrays, from_xarray
from .layout import Row, Sheet, lay_out
from .objects import from_frame, from_matrix
from .table import Measured, Table, check_size, listing


def read_binary(path: Path, kind: str, entry: Data, measured: Measured) -> Table:
    try:
        if zipfile.is_zipfile(path):
            with zipfile.ZipFile(path) as archive:
                check_size(str(path), size=sum(member.file_size for member in archive.infolist()))
        match kind:
            case "Excel":
                return _read_excel(path, entry.sheet)
            case "Parquet":
                return _read_parquet(path)
            case "NetCDF":
                return _read_netcdf(path, measured)
            case "MATLAB":
                return from_arrays(str(path), _read_matlab(path), measured, tuple(entry.axes))
        with path.open("rb") as file:
            arrays = np.load(file, allow_pickle=False)
            if isinstance(arrays, np.ndarray):
                return from_matrix(str(path), arrays)
            return from_arrays(str(path), arrays, measured, tuple(entry.axes))
    except InputError:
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


def _read_excel(path: Path, name: str | None) -> Table:
    import openpyxl

    with path.open("rb") as file:
        book = openpyxl.load_workbook(file, read_only=True, data_only=True)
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
    table = lay_out(Sheet(str(path), rows, list(range(1, len(rows) + 1)), "row"))
    note = [f"Read only the sheet '{title}'."] if len(book.sheetnames) > 1 else []
    return replace(table, notes=(*note, *table.notes))


def _sheet_rows(sheet: Any) -> list[Row]:
    sheet.reset_dimensions()  # the size that a sheet states is often wrong
    rows: list[Row] = [
        ["" if cell is None else str(cell) for cell in row] for row in sheet.iter_rows(values_only=True)
    ]
    return rows if any(map(any, rows)) else []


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

    check_size(str(path), cells=sum(int(np.prod(shape)) for _, shape, _ in scipy.io.whosmat(path)))
    # MATLAB stores every vector as a row or a column, which says nothing about the axis it belongs to.
    variables = scipy.io.loadmat(path, squeeze_me=True)
    return {name: values for name, values in variables.items() if not name.startswith("__")}
