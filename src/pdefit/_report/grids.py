"""The points at which fields are shown."""

from collections.abc import Collection, Mapping
from typing import TYPE_CHECKING

import numpy as np

from .._records import Array, Field

if TYPE_CHECKING:
    from .._region import Region

Domain = Mapping[str, tuple[float, float]]


def region_of(field: Field) -> "Region | None":
    """The part of its domain to which a solution is confined."""
    return getattr(field, "region", None)


def coordinates_of(field: Field) -> Mapping[str, tuple[str, ...]]:
    """By name, since a state may have fewer than its solution."""
    return getattr(field, "coordinates", dict.fromkeys(field.names, tuple(field.domain)))


def region_for(function: Field, solutions: Mapping[str, Field]) -> "Region | None":
    """The solutions' region, if the function lies over it."""
    region = next(map(region_of, solutions.values()), None)
    return region if region and set(region.coordinates) <= set(function.domain) else None


def spans_decades(low: float, high: float) -> bool:
    return low > 0 and high > 1000 * low


def true_aspect(plane: Domain) -> float | None:
    """Height over width, if both are lengths and the plane would not be a sliver."""
    width, height = (high - low for low, high in plane.values())
    return height / width if set(plane) <= {"x", "y", "z"} and 0.25 < width / height < 4 else None


def axis(low: float, high: float, count: int) -> Array:
    points = np.geomspace(low, high, count) if spans_decades(low, high) else np.linspace(low, high, count)
    return np.clip(points, low, high)


def grid(domain: Domain, counts: Mapping[str, int], linear: Collection[str] = ()) -> dict[str, Array]:
    """Arrays that broadcast to a grid, one axis for each of `counts`. The others sit at their middle.

    The `linear` coordinates are evenly spaced whatever their range, as a shape's must be to keep its form.
    """

    def points(name: str, count: int) -> Array:
        return np.linspace(*domain[name], count) if name in linear else axis(*domain[name], count)

    axes = np.meshgrid(*(points(name, n) for name, n in counts.items()), indexing="ij", sparse=True)
    middles = {name: np.asarray(points(name, 3)[1]) for name in domain}
    return middles | dict(zip(counts, axes, strict=True))
