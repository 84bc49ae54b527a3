"""Any source of readings to a table."""

import os
import re
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

from .._errors import InputError, suggestion
from .._problem import Data
from .table import MAX_COLUMNS, Measured, Table, check_size

_FORMATS = {
    **dict.fromkeys((".xlsx", ".xlsm"), "Excel"),
    **dict.fromkeys((".parquet", ".pq"), "Parquet"),
    **dict.fromkeys((".nc", ".nc4", ".cdf", ".netcdf"), "NetCDF"),
    **dict.fromkeys((".npz", ".npy"), "NumPy"),
    ".mat": "MATLAB",
}
_IMAGES = (".tif", ".tiff")
_TEXTS = (".csv", ".tsv", ".txt", ".dat", ".lvm")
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
        paths = [
            p
            for p in folder.iterdir()
            if p.suffix.lower() in (*_TEXTS, *_IMAGES, *_FORMATS) and not p.is_dir()
        ]
    except OSError as error:
        raise InputError(f"Cannot read {folder}: {error.strerror}. Check its permissions.") from None
    # Excel's lock files start with ~$.
    shown = sorted(path for path in paths if not path.name.startswith((".", "~$")))
    return sorted(shown, key=lambda path: re.sub(r"\d+", lambda n: n[0].zfill(20), path.name.casefold()))


def load_table(entry: Data, measured: Measured = lambda names: []) -> Table:
    # Each kind of source loads its own reader, since start-up is a large part of a small fit.
    if isinstance(entry.file, Table):
        return entry.file
    if is_path(entry.file):
        table = _from_file(Path(entry.file), entry, measured)
    else:
        from .objects import from_object

        table = from_object(entry, measured)
    if not len(table.rows):
        raise InputError(f"{table.source} has no rows. Check that it holds the readings.")
    if len(table.headers) > MAX_COLUMNS > len(table.rows):
        from .transposing import transposed

        table = transposed(table)
    if len(table.headers) > MAX_COLUMNS:
        raise InputError(
            f"{table.source} has over {MAX_COLUMNS:,} columns, the limit. Save it as a long table."
        )
    return replace(table, decimal=entry.decimal, missing=entry.missing, date_format=entry.date_format)


def _from_file(path: Path, entry: Data, measured: Measured) -> Table:
    suffix = path.suffix.lower()
    try:
        if not path.is_file():
            hint = suggestion(path.name, (p.name for p in path.parent.glob("*") if p != path))
            state = "is not a file" if path.exists() else "does not exist"
            raise InputError(f"The data file {path} {state}.{hint} Check the path.")
        if not path.stat().st_size:
            raise InputError(f"{path} is empty. Check that it is the right file, and that it was saved.")
        if isinstance(entry.axes, Mapping) or suffix in _IMAGES:
            from .images import read_images

            return read_images(path, entry)
        check_size(str(path), size=path.stat().st_size)
        if suffix in _REFUSED:
            raise InputError(f"{path} {_REFUSED[suffix]}")
        if suffix in _FORMATS:
            from .binary import read_binary

            return read_binary(path, _FORMATS[suffix], entry, measured)
        from .text import read_text

        return read_text(path, entry.header)
    except OSError as error:
        raise InputError(
            f"Cannot read {path}: {error.strerror}. Check the path and its permissions."
        ) from None
