"""The points at which fields are shown."""

from collections.abc import Mapping
from typing import TYPE_CHECKING

import numpy as np

from .._records import Array, Field

if TYPE_CHECKING:
    from .._region import Region

Domain = Mapping[str, tuple[float, float]]


def region_of(field: Field) -> "Region | None":
    """The part of its domain to which a solution is confined."""
    return getattr(field, "region", None)


def region_for(function: Field, solutions: Mapping[str, Field]) -> "Region | None":
    """The solutions' region, if the function lies over it."""
    region = next(map(region_of, solutions.values()), None)
    return region if region and set(region.coordinates) <= set(function.domain) else None


def spans_decades(low: float, high: float) -> bool:
    return low > 0 and high > 1000 * low


def axis(low: float, high: float, count: int) -> Array:
    points = np.geomspace(low, high, count) if spans_decades(low, high) else np.linspace(low, high, count)
    return np.clip(points, low, high)


def grid(domain: Domain, counts: Mapping[str, int]) -> dict[str, Array]:
    """Arrays that broadcast to a grid, one axis for each of `counts`. The others sit at their middle."""
    axes = np.meshgrid(*(axis(*domain[name], n) for name, n in counts.items()), indexing="ij", sparse=True)
    middles = {name: np.asarray(axis(*ends, 3)[1]) for name, ends in domain.items()}
    return middles | dict(zip(counts, axes, strict=True))
