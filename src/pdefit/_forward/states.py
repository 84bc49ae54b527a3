"""One experiment's states, as either solver holds them."""

from collections.abc import Collection, Iterator, Mapping
from typing import Any, Protocol

import numpy as np

from .._errors import InputError
from .._records import ROUNDING, Array
from .._region import Region

MOST_NUMBERS = 4_000_000  # in the changes or variants that are held at once

Points = Mapping[str, Array]


class States(Protocol):
    """The states on the solver's own coordinates, in which no end moves."""

    @property
    def domain(self) -> dict[str, tuple[float, float]]: ...

    @property
    def names(self) -> tuple[str, ...]: ...

    @property
    def periodic(self) -> tuple[str, ...]: ...

    @property
    def region(self) -> Region | None: ...

    @property
    def directions(self) -> int: ...

    def values(self, points: Points, by: tuple[str, ...] = (), material: int | None = None) -> Array:
        """[state, point], differentiated `by` coordinates. By default a point's place gives its material."""

    def changes(self, points: Points, by: tuple[str, ...] = (), material: int | None = None) -> Array:
        """[state, point, direction]: changes of `values` whose squares add up to their variance."""


class SavedStates(States, Protocol):
    def pack(self) -> tuple[dict[str, Any], dict[str, np.ndarray]]:
        """JSON values and arrays, from which `unpack` of its class builds it again."""


def count_of(points: Points) -> int:
    """The number of points, which is one where there is no coordinate."""
    return max(map(len, points.values()), default=1)


def chunks(points: Points, numbers: int) -> Iterator[dict[str, Array]]:
    """The points in one or more parts, each small enough to hold so many `numbers` for each point."""
    size = max(MOST_NUMBERS // max(numbers, 1), 1)
    for first in range(0, max(count_of(points), 1), size):
        yield {name: own[first : first + size] for name, own in points.items()}


def deviations(states: States, points: Points) -> Array:
    """[state, point]: the standard deviation of the values."""
    parts = chunks(points, len(states.names) * states.directions)
    return np.hstack([np.linalg.norm(states.changes(own), axis=-1) for own in parts])


def require_inside(name: str, places: Array, low: float, high: float) -> None:
    outside = np.abs(places - np.clip(places, low, high)) > ROUNDING * (high - low) / 2
    if outside.any():
        raise InputError(
            f"{name} = {places[outside][0]:g} is outside the solution's domain, "
            f"{low:g} to {high:g}. To reach it, widen [domain] and run again."
        )


def is_forecast(domain: Mapping[str, tuple[float, float]], periodic: Collection[str], until: float) -> bool:
    """Whether `until` lies past the end of time, or of an ODE's only coordinate."""
    *space, time = domain
    begin, end = domain[time]
    return (time == "t" or not space) and time not in periodic and until > end + ROUNDING * (end - begin) / 2
