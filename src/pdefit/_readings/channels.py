"""One [[data]] entry to its channels: columns of readings as numbers, with their coordinates."""

from collections.abc import Mapping, Sequence
from itertools import chain
from typing import NamedTuple

import numpy as np

from .._errors import InputError
from .._problem import Column, Data, Model, Sensor
from .._records import ROUNDING, Array
from . import account
from .account import Remark
from .conversions import Unit, converted, sigma_scale
from .dates import Stamps, check_steady, fraction_unit, is_dated, stamps
from .headers import check_not_serial, disambiguate, find_columns, find_sensors
from .meanings import Meaning, matches, one_column, stated
from .names import lettered_columns, split_unit
from .repeats import without_copies
from .selection import select
from .sources import load_table
from .table import Table, numbered


class Channel(NamedTuple):
    """A column's filled cells. Where time is dated, `points["t"]` is in ticks until the origin is known."""

    header: str
    column: Column
    sensor: Sensor | None  # None for an input
    points: Mapping[str, Array]
    values: Array
    sigma: Array | None = None
    sides: Array | None = None  # as in a Series


class Source(NamedTuple):
    """All that one [[data]] entry holds."""

    name: str
    channels: tuple[Channel, ...]
    stamps: Stamps | None
    time: Column | None  # the scale and shift of dated times
    offsets: bool
    units: tuple[Unit, ...]  # of the columns that are taken as written
    titles: Mapping[str, str]  # what the headers call the coordinates and states
    notes: tuple[str, ...]


class Selected(NamedTuple):
    """The rows that `where` and `exclude` leave, and what the columns mean."""

    table: Table
    axes: dict[str, list[Meaning]]
    meanings: list[Meaning]
    notes: list[str]


def selected(entry: Data, model: Model, forward: bool) -> Selected:
    """An entry's table, cut to the selected rows, with the meaning of each column that is used."""

    def measured(names: Sequence[str]) -> list[int]:
        keys = [key for key, column in entry.columns.items() if column.reads not in model.coordinates]
        return [index for key in keys for index in matches(key, names)]

    table = load_table(entry, measured)
    axes, meanings = _interpret(table, entry, model, forward)
    indices = {name: [meaning.index for meaning in own] for name, own in axes.items()}
    table, dropped = select(table, entry, indices)
    return Selected(table, axes, meanings, dropped)


def read_source(entry: Data, model: Model, forward: bool) -> Source:
    """An entry's channels in the working units, with the notes on how they were read."""
    table, axes, meanings, dropped = selected(entry, model, forward)
    indices = {name: [meaning.index for meaning in own] for name, own in axes.items()}
    dated = "t" in axes and is_dated(table, indices["t"][0], entry.date_format)
    times = stamps(table, indices["t"], entry.date_format) if dated else None
    if times:
        check_steady(table, indices["t"][0], times)
    units: list[Unit] = []
    lettered = lettered_columns({own.index: table.headers[own.index] for own in meanings})

    def in_working_units(meaning: Meaning) -> Meaning:
        where = f"{table.describe(meaning.index)} in {table.source}"
        is_date = dated and meaning.column.reads == "t"
        header = "" if meaning.index in lettered else table.headers[meaning.index]
        meaning, written = converted(meaning, header, model, where, is_date)
        units.extend(written)
        return meaning

    axes = {name: [in_working_units(own[0]), *own[1:]] for name, own in axes.items()}
    meanings = list(map(in_working_units, meanings))
    coordinates = {
        name: times.ticks if times and name == "t" else _scaled(table, own[0]) for name, own in axes.items()
    }
    used = {meaning.index for meaning in meanings}.union(*indices.values())
    used |= {_sigma_column(own, table) for own in meanings if isinstance(own.column.sigma, str)}
    ignored = [index for index in range(len(table.headers)) if index not in used]

    channels, remarks = zip(
        *(_channel(table, meaning, model, coordinates, ignored, entry) for meaning in meanings), strict=True
    )
    notes = (
        account.on_coordinates(table, axes),
        *account.on_readings(table, meanings),
        *table.notes,
        *dropped,
        *account.on_cells(table, chain(*remarks)),
        *account.on_ignored(table, ignored, stated=bool(entry.columns)),
    )
    titles = {
        own.column.reads or "": split_unit(table.headers[own.index])[0]
        for own in (*(own[0] for name, own in axes.items() if not (dated and name == "t")), *meanings)
        if own.column.reads in (*axes, *model.states) and not own.captures and not own.column.at
    }
    time = axes["t"][0].column if dated else None
    return Source(table.source, channels, times, time, entry.offsets, tuple(units), titles, notes)


def _interpret(
    table: Table, entry: Data, model: Model, forward: bool
) -> tuple[dict[str, list[Meaning]], list[Meaning]]:
    """The columns of each coordinate, and of sensors and inputs. Headers fill what `columns` leaves open."""
    columns = {entry.reads: Column(entry.reads), **entry.columns} if entry.reads else entry.columns
    if forward:  # the sensors' columns may be just what a simulation is about to make
        columns = {
            key: column for key, column in columns.items() if column.input or matches(key, table.headers)
        }
    given = {meaning.index: meaning for meaning in stated(columns, table)}
    axes = {}
    for name in model.coordinates:
        if own := [index for index, meaning in given.items() if meaning.column.reads == name]:
            axes[name] = [given[index] for index in disambiguate(name, own, table)]
    meanings = [meaning for meaning in given.values() if meaning.column.reads not in model.coordinates]
    needed = {name for meaning in meanings for name in _needs(meaning, model, table)[1]}
    names = [name for name in model.coordinates if name not in axes and (name in needed or not meanings)]
    for name, found in find_columns(names, table, given, model.scope.names).items():
        axes[name] = [Meaning(index, Column(name)) for index in found]
        if name == "t" and not entry.date_format:
            check_not_serial(table, found[0])
    after = max((own.index + 1 for own in axes.get("t", ())), default=0)
    if after not in given and fraction_unit(table, after):
        axes["t"].append(Meaning(after, Column("t")))
    if not meanings:
        taken = {*given, *(meaning.index for own in axes.values() for meaning in own)}
        taken |= set(matches(entry.by, table.headers) if entry.by else ())
        meanings = find_sensors(table, model, taken, axes)
    return {name: axes[name] for name in model.coordinates if name in axes}, meanings


def _needs(meaning: Meaning, model: Model, table: Table) -> tuple[Sensor | None, tuple[str, ...]]:
    """A column's sensor, and the coordinates that each of its rows must supply."""
    if meaning.column.input:
        return None, model.coordinates[-1:]
    sensor = meaning.sensor(model, f"{table.source}, column {table.describe(meaning.index)}")
    return sensor, sensor.free


def _scaled(table: Table, meaning: Meaning) -> Array:
    return table.numbers(meaning.index) * meaning.column.scale + meaning.column.shift


def _channel(
    table: Table,
    meaning: Meaning,
    model: Model,
    coordinates: Mapping[str, Array],
    ignored: list[int],
    entry: Data,
) -> tuple[Channel, list[Remark]]:
    sensor, free = _needs(meaning, model, table)
    label = table.label(meaning.index)
    values, sides = (
        _bounded(table, meaning) if sensor else (_scaled(table, meaning), np.zeros(len(table.rows)))
    )
    remarks = []
    kept = np.ones(len(values), bool)

    def drop(rows: np.ndarray, why: str) -> None:
        if (rows := rows & kept).any():
            cells = numbered(table.row_word, table.rows[rows])
            remarks.append(Remark(f"Left out {why}", cells, meaning.index))
            kept[rows] = False

    drop(np.isnan(values), "cells with no value")
    for name in free:
        if name not in coordinates:
            fixed = (
                f', or a fixed one, as in "{label}" = "{model.states[0]}({name}=0.1)"' if name != "t" else ""
            )
            raise table.error(
                f"column {table.describe(meaning.index)} needs {name}, but no column gives it. "
                f'In [data.columns] name its column, as in "#1" = "{name}"{fixed}.'
            )
        drop(np.isnan(coordinates[name]), f"readings with no {name}")
    if meaning.column.noise == "relative":
        drop(values == 0, "zeros, which relative noise cannot weigh")
        other_sign = np.flatnonzero(kept & (np.sign(values) != np.sign(values[kept].sum())))
        if len(other_sign):
            raise InputError(
                f"{table.place(other_sign[0], meaning.index)}: relative noise needs readings of one sign. "
                'Drop these rows with exclude, or remove noise = "relative".'
            )
    if meaning.column.noise == "counts":
        wrong = kept & ((values < 0) | (values != np.round(values)) | (sides != 0))
        _require(~wrong, table, meaning.index, "a count must be a whole number, zero or above")
    rows = np.flatnonzero(kept)
    points = {name: coordinates[name] for name in free}
    if sensor:
        others = {name: column for name, column in coordinates.items() if name not in free}
        rows, repeats = without_copies(table, meaning.index, rows, points, values, others, ignored, entry)
        remarks += repeats
    points = {name: column[rows] for name, column in points.items()}
    if len(limited := rows[sides[rows] != 0]):
        cells = numbered(table.row_word, table.rows[limited])
        remarks.append(Remark("Taken only as at or past a limit", cells, meaning.index))
    sigma = _sigma(table, meaning, rows, sides) if sensor else None
    own = sides[rows] if len(limited) else None
    return Channel(label, meaning.column, sensor, points, values[rows], sigma, own), remarks


def _bounded(table: Table, meaning: Meaning) -> tuple[Array, Array]:
    """The readings, with those past a limit put at it, and their sides."""
    column, (numbers, sides) = meaning.column, table.bounded(meaning.index)
    values, sides = numbers * column.scale + column.shift, sides * np.sign(column.scale)
    if column.limits:
        low, high = column.limits
        slack = ROUNDING**2 * np.abs(values)  # which scaling may cost
        sides = np.select([sides != 0, values - slack <= low, values + slack >= high], [sides, -1, 1], 0.0)
        values = values.clip(low, high)
    return values, sides


def _sigma_column(meaning: Meaning, table: Table) -> int:
    return one_column(str(meaning.column.sigma), table, "sigma")


def _sigma(table: Table, meaning: Meaning, rows: np.ndarray, sides: Array) -> Array | None:
    column = meaning.column
    if not isinstance(column.sigma, str):
        return None if column.sigma is None else np.full(len(rows), column.sigma)
    index = _sigma_column(meaning, table)
    sigma = table.numbers(index) * sigma_scale(column, table.headers[meaning.index], table.headers[index])
    # A reading below a limit often has none stated, and is as noisy as the finest that has.
    sigma[np.isnan(sigma) & (sides != 0)] = np.min(sigma, where=sigma > 0, initial=np.inf)
    usable = ((sigma > 0) & np.isfinite(sigma)) | ~np.isin(np.arange(len(sigma)), rows)
    _require(usable, table, index, "each reading needs a standard deviation above zero")
    return sigma[rows]


def _require(met: np.ndarray, table: Table, index: int, rule: str) -> None:
    if not met.all():
        raise InputError(
            f"{table.place(int(np.argmin(met)), index)}: {rule}. Correct it, or exclude the row."
        )
