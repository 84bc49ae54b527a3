"""A part of the plane or of space, known by its boundary."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np
from numpy.typing import ArrayLike

from .._errors import InputError
from .columns import Columns
from .facets import ROUNDING, Array, Indices, Mask, area_vectors, cut, extent, ridges, unit, vertex_numbers
from .normals import SMOOTH, vertex_normals
from .sequence import kronecker

Limits = Mapping[str, tuple[float, float]]

_MARGIN = 2e-3  # of the size: a sensor on the surface has rounded coordinates, and a mesh cuts curves short
_LEAST_FILL = 2e-3  # of the box around the region


@dataclass(frozen=True, eq=False)
class Region:
    coordinates: tuple[str, ...]
    facets: Array = field(repr=False)  # [facet, vertex, axis], in the order that turns their normals outward
    boundaries: Mapping[str, Mask] = field(default_factory=dict, repr=False)

    @classmethod
    def enclosed_by(cls, facets: Array, coordinates: Sequence[str], named: Mapping[str, Mask]) -> "Region":
        """The region inside facets that face either way. Degenerate facets and empty names are dropped."""
        kept = np.diff(np.sort(vertex_numbers(facets), axis=1), axis=1).all(axis=1)
        places, numbers = ridges(facets[kept])
        loose = places[np.bincount(numbers)[numbers] % 2 == 1]
        if len(loose):
            raise InputError(
                f"The mesh does not close: {len(loose):,} of its edges have a face on one side only, as at "
                f"{spell(coordinates, loose[0].mean(axis=0))}. Fill the gap, or export the part as a solid."
            )
        kept &= area_vectors(facets).any(axis=1)
        facets = facets[kept]
        middles, step = facets.mean(axis=1), 0.01 * ROUNDING * extent(facets) * unit(area_vectors(facets))
        columns = Columns(facets, 0.0)
        inward = columns.inside(middles + step)
        if (buried := np.flatnonzero(inward)[columns.inside((middles - step)[inward])]).size:
            raise InputError(
                "The mesh's bodies touch without sharing their nodes, "
                f"as at {spell(coordinates, middles[buried[0]])}. "
                "Join them before meshing, as with Gmsh's BooleanFragments."
            )
        facets[inward] = facets[inward, ::-1]
        region = cls(tuple(coordinates), facets, {n: m[kept] for n, m in named.items() if m[kept].any()})
        if not region.fill > _LEAST_FILL:
            raise InputError(
                f"The region fills only {100 * region.fill:.1g}% of the box around it. "
                "Turn it to lie along the axes, or state a thin part in two dimensions."
            )
        return region

    @cached_property
    def bounds(self) -> dict[str, tuple[float, float]]:
        axes = zip(self.coordinates, self.facets.T, strict=True)
        return {name: (float(along.min()), float(along.max())) for name, along in axes}

    @property
    def spans(self) -> str:
        return ", ".join(f"{name} from {low:g} to {high:g}" for name, (low, high) in self.bounds.items())

    @cached_property
    def size(self) -> float:
        return extent(self.facets)

    @cached_property
    def fill(self) -> float:
        """Its share of the box around it, by the divergence theorem."""
        volume = np.vecdot(self.facets[:, 0] - self.facets[0, 0], area_vectors(self.facets)).sum()
        return float(volume / len(self.coordinates) / np.prod(np.diff(list(self.bounds.values()))))

    @cached_property
    def whole(self) -> "Patch":
        return Patch(self, np.ones(len(self.facets), bool))

    @cached_property
    def normals(self) -> Array:
        return vertex_normals(self.facets)

    @cached_property
    def columns(self) -> Columns:
        return Columns(self.facets, _MARGIN * self.size)

    def stacked(self, at: Mapping[str, ArrayLike]) -> Array:
        """[..., axis] from arrays by coordinate."""
        return np.stack(np.broadcast_arrays(*(np.asarray(at[name], float) for name in self.coordinates)), -1)

    def contains(self, at: Mapping[str, ArrayLike]) -> Mask:
        """Whether each point is inside, or on the boundary as nearly as a position is usually written."""
        points = self.stacked(at)
        flat = points.reshape(-1, len(self.coordinates))
        inside = self.columns.inside(flat)
        inside[~inside] = self.columns.near(flat[~inside])
        return inside.reshape(points.shape[:-1])

    def lying_in(self, limits: Limits) -> Mask:
        """The facets that lie wholly within ranges of the coordinates."""
        chosen, slack = np.ones(len(self.facets), bool), ROUNDING * self.size
        for name, (low, high) in limits.items():
            along = self.facets[..., self.coordinates.index(name)]
            chosen &= ((low - slack <= along) & (along <= high + slack)).all(axis=1)
        return chosen

    def naming(self, name: str, limits: Limits, among: Mask) -> "Region":
        """A copy with one more boundary: what of `among` is within the limits, cut off exactly there."""
        facets, parents = self.facets, np.arange(len(self.facets))
        for coordinate, ends in limits.items():
            for level in filter(np.isfinite, ends if ends[0] < ends[1] else ()):
                facets, own = cut(facets, self.coordinates.index(coordinate), level)
                parents = parents[own]
        finer = replace(self, facets=facets)
        boundaries = {other: mask[parents] for other, mask in self.boundaries.items()}
        return replace(finer, boundaries=boundaries | {name: finer.lying_in(limits) & among[parents]})

    @cached_property
    def joints(self) -> tuple[Array, Indices]:
        """The points or segments at which two facets meet, and those two."""
        places, numbers = ridges(self.facets)
        order = np.argsort(numbers, kind="stable")
        shared = np.flatnonzero(np.diff(numbers[order]) == 0)
        return places[order[shared]], np.stack([order[shared], order[shared + 1]]) // len(self.coordinates)

    @cached_property
    def sharp(self) -> Mask:
        """The joints that are corners or edges."""
        first, second = unit(area_vectors(self.facets))[self.joints[1]]
        return np.vecdot(first, second) <= SMOOTH

    @cached_property
    def reentrant(self) -> Mask:
        """The sharp joints that point into the region."""
        places, (first, second) = self.joints
        onward = self.facets[second].mean(axis=1) - places[:, 0]
        return self.sharp & (np.vecdot(area_vectors(self.facets[first]), onward) > 0)

    def sample(self, count: int, more: int, rng: "np.random.Generator") -> tuple[Array, Array]:
        """Even points inside [point, axis], each with `more` numbers from 0 to 1 for other coordinates."""
        low, high = np.array(list(self.bounds.values())).T
        tries = int(1.1 * count / self.fill) + 32
        while True:
            cube = kronecker(tries, len(low) + more, rng).T
            points = low + (high - low) * cube[:, : len(low)]
            kept = np.flatnonzero(self.columns.inside(points))[:count]
            if len(kept) == count:
                return points[kept], cube[kept, len(low) :]
            tries *= 2


@dataclass(frozen=True, eq=False)
class Patch:
    """A part of a region's boundary."""

    region: Region
    mask: Mask = field(repr=False)

    @cached_property
    def _totals(self) -> Array:
        return np.cumsum(np.linalg.norm(area_vectors(self.region.facets), axis=1) * self.mask)

    @property
    def measure(self) -> float:
        """Its length or area."""
        return float(self._totals[-1])

    def sample(self, count: int, more: int, rng: "np.random.Generator") -> tuple[Array, Array, Array]:
        """Even points on it, their outward normals, and `more` numbers from 0 to 1 for each."""
        across = len(self.region.coordinates) - 1
        cube = kronecker(count, across + more, rng)
        along = cube[0] * self.measure
        facets = np.searchsorted(self._totals, along, side="right")
        s = (self._totals[facets] - along) / np.diff(self._totals, prepend=0.0)[facets]
        shares = [s, 1 - s] if across == 1 else [1 - s**0.5, s**0.5 * cube[1], s**0.5 * (1 - cube[1])]
        points, normals = (
            np.einsum("vp,pva->pa", shares, at_vertices[facets])
            for at_vertices in (self.region.facets, self.region.normals)
        )
        return points, unit(normals), cube[across:].T

    def describe(self) -> str:
        """The patch in words: the fewest boundary names that cover it, and a point on what they do not."""
        left, names = self.mask.copy(), []
        sizes = np.linalg.norm(area_vectors(self.region.facets), axis=1)
        for name, mask in sorted(self.region.boundaries.items(), key=lambda item: -sizes @ item[1]):
            if left[mask].all():
                left &= ~mask
                names.append(name)
        if left.any():
            place = self.region.facets[left][left.sum() // 2].mean(axis=0)
            names.append(f"the boundary around {spell(self.region.coordinates, place)}")
        return ", ".join(names)


def spell(coordinates: Sequence[str], point: Array) -> str:
    return ", ".join(f"{name} = {value:.4g}" for name, value in zip(coordinates, point, strict=True))
