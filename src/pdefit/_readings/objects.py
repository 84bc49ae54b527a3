"""Python objects to a table: frames, arrays and xarray data."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from .._errors import InputError
from .._problem import Data
from .grids import from_arrays, from_xarray, tabulate
from .table import Measured, Table, check_size


def from_object(entry: Data, measured: Measured) -> Table:
    source = entry.file
    suffix = f" of {entry.experiment}" if entry.experiment else ""
    if isinstance(entry.axes, Mapping) and source is not None:
        from .images import from_images

        return from_images(f"The array{suffix}", np.asanyarray(source), entry)
    # Told by their attributes, since importing pandas or xarray to ask takes longer than a small fit.
    if hasattr(source, "dims") and hasattr(source, "coords"):
        return from_xarray(f"The xarray data{suffix}", source, measured)
    if hasattr(source, "iloc"):
        return from_frame(f"The DataFrame{suffix}", source.to_frame() if source.ndim == 1 else source)
    if isinstance(source, Mapping):
        return from_arrays(f"The arrays{suffix}", source, measured, tuple(entry.axes))
    if isinstance(source, np.ndarray):
        return from_matrix(f"The array{suffix}", source)
    if source is None:
        raise InputError(
            f'The [[data]] entry{suffix} has no file. Add file = "readings.csv", or pass the data.'
        )
    raise InputError(
        f"The data{suffix} are a {type(source).__name__}. Give a path, a DataFrame, "
        "a dict of arrays or xarray data."
    )


def from_frame(source: str, frame: Any) -> Table:
    check_size(source, cells=frame.size)
    if any(frame.index.names) or frame.index.dtype.kind in "fMm":
        frame = frame.reset_index(names=[name or "" for name in frame.index.names], allow_duplicates=True)
    headers = (" ".join(map(str, name)) if isinstance(name, tuple) else str(name) for name in frame.columns)
    columns = (column.to_numpy() for _, column in frame.items())
    return tabulate(source, zip(map(str.strip, headers), columns, strict=True), (len(frame),))


def from_matrix(source: str, matrix: np.ndarray) -> Table:
    if matrix.dtype.names:
        return from_arrays(source, {name: matrix[name] for name in matrix.dtype.names}, lambda names: [], ())
    if matrix.ndim != 2:
        raise InputError(
            f"{source} has shape {matrix.shape}. Give one row per reading, or a dict of named arrays."
        )
    check_size(source, cells=matrix.size)
    return tabulate(source, (("", column) for column in matrix.T), (len(matrix),))
