"""A region drawn with discs, rectangles and polygons."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property, partial, reduce
from itertools import groupby
from typing import Any

import numpy as np

from .._errors import InputError
from .extra import package
from .facets import ROUNDING, Array, Mask, distances, extent
from .region import Region

_CHORDS = 4096  # of a circle, which they follow to 3e-7 of its radius
_RECTANGLE = ("bottom", "right", "top", "left")


@dataclass(frozen=True, eq=False)
class Figure:
    """One closed outline. A disc has no sides of its own."""

    corners: Array
    sides: tuple[str, ...] = ()

    @cached_property
    def polygon(self) -> Any:
        return package("shapely").Polygon(self.corners)


@dataclass(frozen=True)
class Joined:
    parts: Sequence[tuple["Figure | Joined", bool]]  # from left to right, each with whether it is taken away


def disc(centre: Sequence[float], radius: float) -> Figure:
    angles = 2 * np.pi * np.arange(_CHORDS) / _CHORDS
    return Figure(np.array(centre) + radius * np.stack([np.cos(angles), np.sin(angles)], axis=1))


def rectangle(across: Sequence[float], up: Sequence[float]) -> Figure:
    return Figure(np.array([(across[i], up[j]) for i, j in ((0, 0), (1, 0), (1, 1), (0, 1))]), _RECTANGLE)


def polygon(corners: Sequence[Sequence[float]]) -> Figure:
    points = np.array(corners)
    points = points[(points != np.roll(points, -1, axis=0)).any(axis=1)]
    figure = Figure(points, tuple(str(n + 1) for n in range(len(points))))
    if len(points) < 3 or not figure.polygon.is_valid:
        raise InputError("its outline crosses itself or has no area. List its corners in order around it.")
    return figure


def drawn(
    shapes: Sequence[Figure | Joined], figures: Mapping[str, Figure], coordinates: Sequence[str]
) -> Region:
    """The region that is the intersection of the shapes, with boundaries named after the figures."""
    shapely = package("shapely")
    size = max(float(np.ptp(figure.corners, axis=0).max()) for figure in figures.values())
    # Without a grid, sides at 0.1 + 0.2 and at 0.3 would leave a sliver between them.
    grid = 10.0 ** (np.floor(np.log10(size)) - 10)

    def area(part: Figure | Joined) -> Any:
        if isinstance(part, Figure):
            return part.polygon
        (first, _), *rest = part.parts
        total = area(first)
        # Holes are cut all at once, since each cut goes over the whole outline so far.
        for cut, alike in groupby(rest, key=lambda item: item[1]):
            areas = [area(own) for own, _ in alike]
            together = shapely.union_all(areas, grid_size=grid) if len(areas) > 1 else areas[0]
            total = (shapely.difference if cut else shapely.union)(total, together, grid_size=grid)
        return total

    common = reduce(partial(shapely.intersection, grid_size=grid), map(area, shapes))
    rings = [shapely.get_coordinates(ring) for ring in shapely.get_rings(shapely.get_parts(common))]
    if not rings:
        raise InputError("Nothing is left of the shape. Check the sizes, and what is taken away from what.")
    facets = np.concatenate([np.stack([ring[:-1], ring[1:]], axis=1) for ring in rings])
    return Region.enclosed_by(facets, coordinates, _names(facets, figures))


def _names(facets: Array, figures: Mapping[str, Figure]) -> dict[str, Mask]:
    middles, slack = facets.mean(axis=1), ROUNDING * extent(facets)
    lone_rectangle = sum(figure.sides == _RECTANGLE for figure in figures.values()) == 1
    whole: dict[str, Mask] = {}
    sides: dict[str, Mask] = {}
    for name, figure in figures.items():
        corners = figure.corners
        if not figure.sides:
            centre = corners.mean(axis=0)
            radius = np.linalg.norm(corners[0] - centre)
            # Both ends and the middle, since a straight side may touch the circle with any one of them.
            points = np.concatenate([facets, middles[:, None]], axis=1)
            whole[name] = (abs(np.linalg.norm(points - centre, axis=2) - radius) < ROUNDING * radius).all(
                axis=1
            )
            continue
        whole[name] = np.zeros(len(facets), bool)
        prefixes = [""] * (lone_rectangle and figure.sides == _RECTANGLE) + [f"{name}_"]
        for side, *ends in zip(figure.sides, corners, np.roll(corners, -1, axis=0), strict=True):
            on = distances(middles, np.broadcast_to(ends, facets.shape)) < slack
            whole[name] |= on
            sides |= {prefix + side: on for prefix in prefixes}
    return whole | {name: mask for name, mask in sides.items() if name not in whole}
