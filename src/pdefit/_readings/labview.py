"""A LabVIEW measurement file to a table, through lvm_read."""

import re
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import numpy as np

from .._errors import InputError
from .._records import Array
from .grids import tabulate
from .table import Table

MARK = "LabVIEW Measurement"
_X = "X_Value"
_HEADER_KEY = re.compile(r"(?!NaN|Inf)[A-Za-z]")  # such as Notes, which stands above a segment's Channels
_SPECIAL = re.compile(r"\*{3}Start_Special\*{3}.*?\*{3}End_Special\*{3}[^\n]*", re.DOTALL)


def read_labview(source: str, text: str) -> Table:
    from lvm_read import read_str  # its `read` would load a pickle that lies beside the file

    found = read_str(_as_saved(text))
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


def _as_saved(text: str) -> str:
    """The text without the empty lines and padding that an editor or a spreadsheet adds.

    lvm_read takes every empty line for the start of a segment, and drops the readings below it.
    """
    separator = "," if re.search("^Separator,", text, re.MULTILINE) else "\t"
    head, *lines = _SPECIAL.sub("", text).rstrip(f"\n {separator}").split("\n")
    if separator != "," and "\nDecimal_Separator" not in text:  # early versions do not state it
        lines.insert(0, "Decimal_Separator\t,")
    kept, in_rows, gap = [head], False, f"{separator}nan"
    for line in lines:
        filled = line.rstrip(f" {separator}")
        key, _, rest = filled.partition(separator)
        if key == "Channels":
            # Its length tells lvm_read how many columns to keep, and each channel may have its own times.
            while kept[-1] == gap:
                kept.pop()
            kept += ["", filled + separator * 2 * int(rest.partition(separator)[0])]
        elif in_rows and _HEADER_KEY.match(key):
            continue
        elif filled:
            kept.append(filled)
        elif in_rows and separator in line:  # a row without values still takes a step of Delta_X
            kept.append(gap)
        in_rows = key == _X or (in_rows and key != "Channels")
    return "\n".join(kept) + "\n"


def _blocks(segment: Mapping[str, Any]) -> Iterator[dict[str, Array]]:
    """Columns by header, with X_Value among them, for each set of channels that share their times."""
    names, rows = [name for name in segment["Channel names"] if name != "Comment"], segment["data"]
    blocks: dict[bytes, dict[str, Array]] = {}
    times, channel = None, 0
    for index, name in enumerate(names[: rows.shape[1]]):
        if name == _X:
            times = rows[:, index]
            continue
        # With a column of times for each channel, the header's entries stand above those.
        place = index - 1 if names.count(_X) > 1 else channel
        start, step, unit = (_entry(segment, key, place) for key in ("X0", "Delta_X", "Y_Unit_Label"))
        own = start + step * np.arange(len(rows)) if times is None else times
        header = f"{name} ({unit})" if unit else name
        if names.count(name) > 1:
            header = f"{header} {channel + 1}"
        blocks.setdefault(own.tobytes(), {_X: own})[header] = rows[:, index]
        channel += 1
    return iter(blocks.values())


def _entry(segment: Mapping[str, Sequence[Any]], key: str, place: int) -> Any:
    return segment[key][place] if place < len(segment.get(key, ())) else None


def _clock(segment: Mapping[str, Any]) -> float:
    """When a segment began, in seconds since 1970."""
    day, clock = segment["Date"][0].replace("/", "-"), segment["Time"][0].replace(",", ".")
    return float(np.datetime64(f"{day}T{clock[:15]}", "us").astype(np.int64)) / 1e6
