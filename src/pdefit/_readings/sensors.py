"""Channels to Series, one for each sensor."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace

import numpy as np

from .._errors import InputError
from .._notation import Integral, Number, State, find, fixed_at, trailing_mean
from .channels import Channel
from .records import Series
from .repeats import group
from .table import counted

# A sensor gets its own noise level, which a few readings cannot fix. Random draws from a grid revisit
# many positions a few times each, and are better taken as one scattered set.
_MAX_SENSORS = 200
_MAX_SENSORS_PER_READING = 5
_MIN_READINGS = 3


def as_series(channels: Iterable[Channel], offsets: bool, time: str, instrument: str = "") -> list[Series]:
    """One unsorted Series for each column. Profiles at several times become one long column."""
    series: list[Series] = []
    profiles: dict[object, list[Series]] = {}
    for channel in channels:
        if channel.sensor and len(channel.values):
            column, expr = channel.column, channel.sensor.expr
            if column.window and (
                time not in (*channel.points, *channel.sensor.position) or fixed_at(expr, time)
            ):
                raise InputError(
                    f"Column '{channel.header}' has a window, so its readings need their own {time}."
                )
            one = Series(
                channel.header,
                channel.header,
                column.reads or "",
                trailing_mean(expr, time, column.window) if column.window else expr,
                channel.sensor.position,
                channel.points,
                channel.values,
                channel.sigma,
                column.noise == "relative",
                offsets,
                column.noise == "counts",
                channel.sides,
                instrument=instrument,
            )
            if list(one.position) == ["t"] and one.points:
                profiles.setdefault((one.expr, one.reads, one.sigma is None, column.noise), []).append(one)
            else:
                series.append(one)
    return series + [_stacked(alike) if len(alike) > 1 else alike[0] for alike in profiles.values()]


def _stacked(profiles: Sequence[Series]) -> Series:
    first = profiles[0]
    points = {name: np.concatenate([one.points[name] for one in profiles]) for name in first.points}
    points["t"] = np.concatenate([np.full(len(one.values), one.position["t"]) for one in profiles])
    values = np.concatenate([one.values for one in profiles])
    column = f"{first.column} to {profiles[-1].column}"
    stacked = replace(first, name=first.reads, column=column, position={}, points=points, values=values)
    if first.sigma is not None:
        stacked = replace(
            stacked, sigma=np.concatenate([one.sigma for one in profiles if one.sigma is not None])
        )
    sides = np.concatenate([0 * one.values if one.sides is None else one.sides for one in profiles])
    return replace(stacked, sides=sides if sides.any() else None)


def by_position(series: Series) -> list[Series]:
    """The readings in order, as one Series for each position if they revisit a few."""
    # The values break ties, so that the order of a file's rows never matters.
    series = series.subset(np.lexsort([series.values, *series.points.values()]))
    space = [name for name in series.points if name != "t"]
    if not space or "t" not in series.points:
        return [series]
    order, places = group([series.points[name] for name in reversed(space)], len(series.values))
    count = int(places[-1]) + 1
    each = len(order) / count
    few = each >= _MIN_READINGS and (
        series.offset or count <= min(_MAX_SENSORS, _MAX_SENSORS_PER_READING * each)
    )
    if count > 1 and not few:
        return [series]
    split = []
    for rows in np.split(order, np.flatnonzero(np.diff(places)) + 1):
        position = {name: float(series.points[name][rows[0]]) for name in space}
        own, name = series.subset(rows), f"{series.name} at {spell(position)}"
        split.append(
            replace(own, name=name, position={**series.position, **position}, points={"t": own.points["t"]})
        )
    return split


def fixed_places(series: Series, coordinate: str) -> list[float]:
    """Where along a coordinate the sensor is fixed: at two places if it reads `u(x=0) - u(x=1)`."""
    own = [series.position[coordinate]] if coordinate in series.position else []
    return own + [place.value for place in fixed_at(series.expr, coordinate) if isinstance(place, Number)]


def reach_back(series: Series, coordinate: str) -> float:
    """How long before each reading its window begins."""
    windows = (own for own in find(series.expr, Integral) if own.moving and own.coordinate == coordinate)
    return max((-own.low for own in windows), default=0.0)


def spell(position: Mapping[str, float]) -> str:
    return ", ".join(f"{name}={value:.10g}" for name, value in position.items())


def describe(series: Sequence[Series]) -> list[str]:
    """Every sensor's position, in a sentence for each kind of sensor."""
    alike: dict[tuple[str, tuple[str, ...]], list[Series]] = {}
    for one in series:
        subject = (
            one.expr.name if isinstance(one.expr, State) and one.expr == State(one.expr.name) else one.reads
        )
        alike.setdefault((subject, tuple(one.position)), []).append(one)
    notes = []
    for (subject, names), sensors in alike.items():
        note = f"{counted(sum(len(one.values) for one in sensors), 'reading')} of {subject}"
        if names:
            form = "{}" if len(names) == 1 else "({})"
            places = (form.format(", ".join(f"{v:.10g}" for v in one.position.values())) for one in sensors)
            note += f" at {form.format(', '.join(names))} = {', '.join(places)}"
        if len(sensors[0].points) > 1:
            note += f", scattered over {', '.join(sensors[0].points)} and taken as one sensor"
        notes.append(f"{note}.")
    return notes
