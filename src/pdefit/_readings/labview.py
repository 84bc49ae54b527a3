"""A LabVIEW measurement file to a table, through lvm_read."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import numpy as np

from .._errors import InputError
from .._records import Array
from .grids import tabulate
from .table import Table

MARK = "LabVIEW Measurement"
_X = "X_Value"


def read_labview(source: str, text: str) -> Table:
    from lvm_read import read_str  # its `read` would load a pickle that lies beside the file

    found = read_str(text)
    segments = [found[n] for n in range(found["Segments"]) if len(found[n]["data"])]
    if not segments:
        raise InputError(f"{source} has a header but no readings. Check that it was saved completely.")
    along = "time (s)" if segments[0].get("X_Dimension", ["Time"])[0] == "Time" else _X
    blocks: list[dict[str, Array]] = []
    for segment in segments:
        own = list(_blocks(segment))
        # A segment whose own times begin again is placed by its clock.
        restarts = blocks and own[0][_X][0] <= blocks[0][_X][0]
        delay = _clock(segment) - _clock(segments[0]) if restarts else 0.0
        blocks += [block | {_X: block[_X] + delay} for block in own]
    columns = {
        along if name == _X else name: np.concatenate([own.get(name, np.nan * own[_X]) for own in blocks])
        for name in dict.fromkeys(name for block in blocks for name in block)
    }
    return tabulate(source, columns.items(), columns[along].shape)


def _blocks(segment: Mapping[str, Any]) -> Iterator[dict[str, Array]]:
    """The channels that share their times, with those."""
    names, rows = [name for name in segment["Channel names"] if name != "Comment"], segment["data"]
    blocks: dict[bytes, dict[str, Array]] = {}
    times, channel = None, 0
    for index, name in enumerate(names):
        if name == _X:
            times = rows[:, index]
            continue
        # With a column of times for each channel, the header's entries stand above those.
        place = index - 1 if names.count(_X) > 1 else channel
        start, step, unit = (_entry(segment, key, place) for key in ("X0", "Delta_X", "Y_Unit_Label"))
        own = start + step * np.arange(len(rows)) if times is None else times
        header = f"{name} ({unit})" if unit else name
        blocks.setdefault(own.tobytes(), {_X: own})[
            f"{header} {channel + 1}" if names.count(name) > 1 else header
        ] = rows[:, index]
        channel += 1
    return iter(blocks.values())


def _entry(segment: Mapping[str, Sequence[Any]], key: str, place: int) -> Any:
    return segment[key][place] if place < len(segment.get(key, ())) else None


def _clock(segment: Mapping[str, Any]) -> float:
    """In seconds since 1970."""
    day, clock = segment["Date"][0].replace("/", "-"), segment["Time"][0].replace(",", ".")
    return float(np.datetime64(f"{day}T{clock[:15]}", "us").astype(np.int64)) / 1e6
