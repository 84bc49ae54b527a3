"""The rows that `where` keeps and `exclude` drops."""

import datetime as dt
import numbers
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from .._errors import InputError, excerpt
from .._problem import Data
from .._records import Mask
from .dates import is_dated, stamps
from .meanings import matches, one_column
from .table import Table, counted, listing


def select(table: Table, entry: Data, coordinates: Mapping[str, Sequence[int]]) -> tuple[Table, list[str]]:
    """The rows that remain, and a note for each rule. A rule names a header or a coordinate."""
    notes = []
    for role, rules in (("where", entry.where), ("exclude", entry.exclude)):
        for key, wanted in rules.items():
            by_coordinate = key in coordinates and not matches(key, table.headers)
            indices = coordinates[key] if by_coordinate else [one_column(key, table, role)]
            rule = (
                f"{role} {key} = {listing(wanted).join('[]') if isinstance(wanted, list | tuple) else wanted}"
            )
            if indices[0] in coordinates.get("t", ())[:1] and is_dated(table, indices[0], entry.date_format):
                chosen = _by_date(table, coordinates["t"], wanted, rule, entry.date_format)
            elif table.holds_dates(indices[0]):
                chosen = _by_date(table, indices, wanted, rule, None)
            else:
                chosen = _by_value(table, indices[0], wanted, rule)
            kept = chosen if role == "where" else ~chosen
            if not kept.any():
                values = listing(dict.fromkeys(table.columns[indices[0]][:10_000].tolist()), 8)
                raise InputError(
                    f"{table.source}: {rule} leaves no rows. The column holds {values}. Correct the rule."
                )
            notes.append(f"Left out {counted(int((~kept).sum()), 'row')} by {rule}.")
            table = table.keep(kept)
    return table, notes


def _by_value(table: Table, index: int, wanted: Any, rule: str) -> Mask:
    options = list(wanted) if isinstance(wanted, list | tuple) else [wanted]
    if all(isinstance(option, str | bool) for option in options):
        column = table.columns[index]
        cells = np.array([cell.strip() if isinstance(cell, str) else f"{cell:.15g}" for cell in column])
        texts = [str(int(o) if isinstance(o, bool) and column.dtype != object else o) for o in options]
        exact = np.isin(cells, texts)
        return exact if exact.any() else np.isin(np.char.lower(cells), np.char.lower(texts))
    if not all(isinstance(option, numbers.Real) for option in options):
        raise InputError(
            f"{table.source}: {rule} does not suit the column. Give a value, texts, or [low, high]."
        )
    low, high = _ends(options, table, rule)
    values = table.numbers(index)
    slack = 1e-12 * np.abs(values)  # 0.1 + 0.2 in a file still equals 0.3
    return (values + slack >= low) & (values - slack <= high)


def _by_date(table: Table, indices: Sequence[int], wanted: Any, rule: str, date_format: str | None) -> Mask:
    times = stamps(table, indices, date_format)
    ticks = []
    for option in wanted if isinstance(wanted, list | tuple) else [wanted]:
        try:
            text = f"1970-01-01 {option}" if str(option)[2:3] == ":" else str(option)
            moment = dt.datetime.fromisoformat(text)
        except ValueError:
            raise InputError(
                f"{table.source}: in {rule}, "
                f"{excerpt(str(option))} must be a date such as 2024-06-30T12:00:00, "
                "since the column holds dates. For a range in seconds use [domain]."
            ) from None
        ticks.append(times.tick(moment, rule))
    low, high = _ends(ticks, table, rule)
    return (times.ticks >= low) & (times.ticks <= high)


def _ends(options: Sequence[float], table: Table, rule: str) -> tuple[float, float]:
    if len(options) not in (1, 2) or options[0] > options[-1]:
        raise InputError(f"{table.source}: {rule} is not a range. Give one value, or [low, high].")
    return options[0], options[-1]
