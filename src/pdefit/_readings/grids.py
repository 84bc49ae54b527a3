"""Named arrays to a table: plain columns, or fields on a grid with their coordinate vectors."""

import datetime as dt
import math
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .._errors import InputError
from . import cf
from .cells import is_blank
from .names import SECONDS, is_time_word, known_unit, split_unit
from .table import Measured, Table, check_size, counted, listing

_MOST_POSITIONS = 100_000  # a column with more distinct values holds readings, and is slow to respell


def tabulate(source: str, arrays: Iterable[tuple[str, NDArray[Any]]], shape: tuple[int, ...]) -> Table:
    """One column for each named array, broadcast to a shape."""
    headers, columns, calendar = [], [], None
    for header, array in arrays:
        values = array.ravel()
        first = next((v for v in values if not is_blank(str(v))), None) if values.dtype == object else None
        if own := getattr(first, "calendar", None):
            calendar = str(own)
            values = cf.counted_dates(values, calendar)
        elif values.dtype.kind == "m" or isinstance(first, dt.timedelta):
            header, values = _durations(source, header, values)
        headers.append(header)
        columns.append(np.broadcast_to(_as_column(values).reshape(array.shape), shape).ravel())
    return Table(source, tuple(headers), tuple(columns), np.arange(math.prod(shape)), calendar=calendar)


def _durations(source: str, header: str, values: NDArray[Any]) -> tuple[str, NDArray[Any]]:
    """Timedeltas as numbers in the unit that their header states. Without one, it is given seconds."""
    if values.dtype == object:
        import pandas as pd

        values = pd.to_timedelta(values, errors="coerce").to_numpy()
    name, stated = split_unit(header)
    unit = stated or (known_unit(name) if is_time_word(name) else None)
    if unit and unit not in SECONDS and ":" not in unit:
        raise InputError(
            f"{source}: column '{header}' holds durations, but '{unit}' is no known unit of time. "
            f"Name one of {listing(SECONDS)} in its header."
        )
    seconds = values / np.timedelta64(1, "s")
    return header if unit or not header else f"{header} (s)", seconds / SECONDS.get(unit or "s", 1)


def _as_column(values: NDArray[Any]) -> NDArray[Any]:
    """Floats, dates or texts: the kinds that a Table holds."""
    if values.dtype == np.float32:  # so that a position of 0.1 does not become 0.10000000149
        distinct, rows = np.unique(values, return_inverse=True)
        if len(distinct) <= _MOST_POSITIONS:
            return distinct.astype(str).astype(float)[rows]
    if values.dtype.kind in "fiub":
        return values.astype(float)
    if values.dtype.kind == "M":
        return values
    texts = values.astype(str) if values.dtype.kind == "S" else values
    return np.array([str(text) for text in texts], dtype=object)


def from_arrays(source: str, arrays: Mapping[Any, Any], measured: Measured, axes: Sequence[str]) -> Table:
    given = {str(name): _array(source, name, values) for name, values in arrays.items()}
    if not given or not any(array.size for array in given.values()):
        raise InputError(f"{source} holds no readings. Give one array for each coordinate and each sensor.")
    squeezed = {name: array.squeeze() for name, array in given.items()}
    needed = _needed(list(given), measured)
    field = max(needed, key=lambda name: given[name].size)
    shape = squeezed[field].shape or (1,)
    order = _axis_order(source, given, field, axes)
    spread, notes = {}, []
    for name, array in squeezed.items():
        fitting = [axis for axis, length in enumerate(shape) if array.shape == (length,)]
        if name in order and order[name] in fitting:
            fitting = [order[name]]
        if array.shape in (shape, ()):
            spread[name] = array
        elif len(fitting) == 1:
            spread[name] = array.reshape([-1 if axis in fitting else 1 for axis in range(len(shape))])
        elif fitting and not axes:
            raise InputError(
                f"{source}: the axis order of '{field}' is ambiguous, since '{name}' fits more than one axis "
                f"of its shape {shape}. Name the axes in order in the [[data]] entry, "
                'as in axes = ["x", "t"].'
            )
        elif name in needed or name in axes:
            raise InputError(
                f"{source}: '{name}' has shape {array.shape}, "
                f"which does not fit '{field}' with shape {shape}. "
                "Give arrays of one length, or a field and one vector per axis; "
                "or pick variables with columns."
            )
        else:
            notes.append(f"Left out '{name}': its shape {array.shape} does not fit '{field}' {shape}.")
    return _flatten(source, spread, shape, notes)


def from_xarray(source: str, data: Any, measured: Measured, decode_times: bool = False) -> Table:
    """The variables on the largest measured one's grid. `decode_times` is for data opened without it."""
    dataset = data if hasattr(data, "data_vars") else data.to_dataset(name=data.name or "value")
    variables = {
        f"{name} ({unit})" if (unit := cf.unit(variable, decode_times)) else str(name): variable
        for name, variable in dataset.variables.items()
    }
    if not variables:
        raise InputError(f"{source} holds no variables. Check that it is the right file.")
    field = max((variables[name] for name in _needed(list(variables), measured)), key=lambda v: v.size)
    fitting = {name: v for name, v in variables.items() if set(v.dims) <= set(field.dims)}
    check_size(source, cells=field.size * len(fitting))
    others = listing(f"'{name}'" for name in variables if name not in fitting)
    notes = [f"Left out {others}: on other dimensions than {field.dims}."] if others else []
    arrays = {}
    for name, variable in fitting.items():
        if (invalid := cf.invalid(variable)).any():
            variable = variable.copy(data=np.where(invalid, np.nan, variable.values))
            notes.append(f"'{name}' has {counted(invalid.sum(), 'value')} unwritten or marked as not valid.")
        if decode_times and cf.counts_time(variable):
            variable = cf.as_dates(source, variable)
        arrays[name] = variable.set_dims(field.dims).values
    return _flatten(source, arrays, field.shape or (1,), notes)


def _array(source: str, name: Any, values: Any) -> NDArray[Any]:
    try:
        if np.ma.isMaskedArray(values):
            return np.ma.filled(values.astype(float), np.nan)
        return np.asarray(values)
    except (ValueError, TypeError):
        raise InputError(f"{source}: '{name}' is not a regular array. Give its rows one length.") from None


def _needed(names: list[str], measured: Measured) -> list[str]:
    return [names[index] for index in measured(names)] or names


def _axis_order(
    source: str, given: Mapping[str, NDArray[Any]], field: str, axes: Sequence[str]
) -> dict[str, int]:
    """The axes as the user names them, or as the vectors' own shapes tell: `x[:, None]` and `t[None, :]`."""
    dimensions = given[field].squeeze().ndim
    if axes:
        if len(axes) != dimensions or len(set(axes) & set(given)) != dimensions:
            raise InputError(
                f"{source}: axes must name one vector for each of the {dimensions} axes of '{field}'. "
                f"The variables are {listing(given)}."
            )
        return {name: axis for axis, name in enumerate(axes)}
    own = {
        name: int(np.argmax(array.shape))
        for name, array in given.items()
        if array.ndim == dimensions == given[field].ndim and array.squeeze().ndim == 1
    }
    return own if sorted(own.values()) == list(range(dimensions)) else {}


def _flatten(
    source: str, arrays: Mapping[str, NDArray[Any]], shape: tuple[int, ...], notes: list[str]
) -> Table:
    check_size(source, cells=math.prod(shape) * len(arrays))
    return replace(tabulate(source, arrays.items(), shape), row_word="index", notes=tuple(notes))
