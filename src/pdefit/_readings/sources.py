"""Any source of readings to a table."""

import os
import re
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from .._errors import InputError, suggestion
from .._problem import Data
from .grids import Measured, as_column, from_arrays, from_xarray
from .layout import Sheet, lay_out
from .table import MAX_COLUMNS, Table, check_size, listing
from .text import read_text

_FORMATS = {
    **dict.fromkeys((".xlsx", ".xlsm"), "Excel"),
    **dict.fromkeys((".parquet", ".pq"), "Parquet"),
    **dict.fromkeys((".nc", ".nc4", ".cdf", ".netcdf"), "NetCDF"),
    **dict.fromkeys((".npz", ".npy"), "NumPy"),
    ".mat": "MATLAB",
}
_TEXTS = (".csv", ".tsv", ".txt", ".dat")
_REFUSED = {
    **dict.fromkeys(
        (".pkl", ".pickle"), "is a pickle, which can run code and is never loaded. Save it as CSV or .npz."
    ),
    **dict.fromkeys(
        (".xls", ".ods", ".numbers"), "is in a format that is not read. Save it as .xlsx or CSV."
    ),
    **dict.fromkeys((".gz", ".zip", ".bz2", ".xz"), "is an archive. Unpack it and name the table inside."),
}


def is_path(source: Any) -> bool:
    return isinstance(source, str | os.PathLike)


def data_files(folder: Path) -> list[Path]:
    """Those of a folder's files that are named as tables are, with run2 before run10."""
    try:
        paths = [p for p in folder.iterdir() if p.suffix.lower() in (*_TEXTS, *_FORMATS) and not p.is_dir()]
    except OSError as error:
        raise InputError(f"Cannot read {folder}: {error.strerror}. Check its permissions.") from None
    # Excel's lock files start with ~$.
    shown = sorted(path for path in paths if not path.name.startswith((".", "~$")))
    return sorted(shown, key=lambda path: re.sub(r"\d+", lambda n: n[0].zfill(20), path.name.casefold()))


def load_table(entry: Data, measured: Measured = lambda names: []) -> Table:
    table = (
        _from_file(Path(entry.file), entry, measured)
        if is_path(entry.file)
        else _from_object(entry, measured)
    )
    if not len(table.rows):
        raise InputError(f"{table.source} has no rows. Check that it holds the readings.")
    if len(table.headers) > MAX_COLUMNS:
        raise InputError(
            f"{table.source} has over {MAX_COLUMNS:,} columns, the limit. Save it as a long table."
        )
    return replace(table, decimal=entry.decimal, missing=entry.missing)


def _from_object(entry: Data, measured: Measured) -> Table:
    source = entry.file
    suffix = f" of {entry.experiment}" if entry.experiment else ""
    # Told by their attributes, since importing pandas or xarray to ask takes longer than a small fit.
    if hasattr(source, "dims") and hasattr(source, "coords"):
        return from_xarray(f"The xarray data{suffix}", source, measured)
    if hasattr(source, "iloc"):
        return _from_frame(f"The DataFrame{suffix}", source.to_frame() if source.ndim == 1 else source)
    if isinstance(source, Mapping):
        return from_arrays(f"The arrays{suffix}", source, measured, entry.axes)
    if isinstance(source, np.ndarray):
        return _from_matrix(f"The array{suffix}", source)
    if source is None:
        raise InputError(
            f'The [[data]] entry{suffix} has no file. Add file = "readings.csv", or pass the data.'
        )
    raise InputError(
        f"The data{suffix} are a {type(source).__name__}. Give a path, a DataFrame, "
        "a dict of arrays or xarray data."
    )


def _from_file(path: Path, entry: Data, measured: Measured) -> Table:
    suffix = path.suffix.lower()
    try:
        if not path.is_file():
            hint = suggestion(path.name, (p.name for p in path.parent.glob("*") if p != path))
            state = "is not a file" if path.exists() else "does not exist"
            raise InputError(f"The data file {path} {state}.{hint} Check the path.")
        if not path.stat().st_size:
            raise InputError(f"{path} is empty. Check that it is the right file, and that it was saved.")
        check_size(str(path), size=path.stat().st_size)
        if suffix in _REFUSED:
            raise InputError(f"{path} {_REFUSED[suffix]}")
        return (
            _from_binary(path, _FORMATS[suffix], entry, measured) if suffix in _FORMATS else read_text(path)
        )
    except OSError as error:
        raise InputError(
            f"Cannot read {path}: {error.strerror}. Check the path and its permissions."
        ) from None


def _from_binary(path: Path, kind: str, entry: Data, measured: Measured) -> Table:
    import zipfile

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
                return from_arrays(str(path), _read_matlab(path), measured, entry.axes)
        with path.open("rb") as file:
            arrays = np.load(file, allow_pickle=False)
            if isinstance(arrays, np.ndarray):
                return _from_matrix(str(path), arrays)
            return from_arrays(str(path), arrays, measured, entry.axes)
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


def _sheet_rows(sheet: Any) -> list[list[str]]:
    sheet.reset_dimensions()  # the size that a sheet states is often wrong
    rows = [["" if cell is None else str(cell) for cell in row] for row in sheet.iter_rows(values_only=True)]
    return rows if any(map(any, rows)) else []


def _read_parquet(path: Path) -> Table:
    import pyarrow.parquet

    size = pyarrow.parquet.read_metadata(path)
    check_size(str(path), cells=size.num_rows * size.num_columns)
    return _from_frame(str(path), pyarrow.parquet.read_table(path).to_pandas())


def _read_netcdf(path: Path, measured: Measured) -> Table:
    import netCDF4  # noqa: F401  (asked for by name, so that its absence gets the install command)
    import xarray

    with xarray.open_dataset(path, engine="netcdf4", decode_timedelta=False) as dataset:
        return from_xarray(str(path), dataset, measured)


def _read_matlab(path: Path) -> dict[str, Any]:
    import scipy.io

    check_size(str(path), cells=sum(int(np.prod(shape)) for _, shape, _ in scipy.io.whosmat(path)))
    # MATLAB stores every vector as a row or a column, which says nothing about the axis it belongs to.
    variables = scipy.io.loadmat(path, squeeze_me=True)
    return {name: values for name, values in variables.items() if not name.startswith("__")}


def _from_frame(source: str, frame: Any) -> Table:
    check_size(source, cells=frame.size)
    if any(frame.index.names) or frame.index.dtype.kind in "fMm":
        frame = frame.reset_index(names=[name or "" for name in frame.index.names], allow_duplicates=True)
    headers = (" ".join(map(str, name)) if isinstance(name, tuple) else str(name) for name in frame.columns)
    columns = (as_column(column.to_numpy()) for _, column in frame.items())
    return Table(source, tuple(name.strip() for name in headers), tuple(columns), np.arange(len(frame)))


def _from_matrix(source: str, matrix: np.ndarray) -> Table:
    if matrix.dtype.names:
        return from_arrays(source, {name: matrix[name] for name in matrix.dtype.names}, lambda names: [], ())
    if matrix.ndim != 2:
        raise InputError(
            f"{source} has shape {matrix.shape}. Give one row per reading, or a dict of named arrays."
        )
    check_size(source, cells=matrix.size)
    return Table(source, ("",) * matrix.shape[1], tuple(map(as_column, matrix.T)), np.arange(len(matrix)))
