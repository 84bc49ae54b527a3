"""The singular part of a solution at a corner, or along a straight edge.

Near a corner of angle ω a solution goes as z^λ in the complex plane across it, with λ = π/ω. A smooth
network cannot follow that, but one that has z^λ among its inputs can.
"""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from .facets import Array, area_vectors, row_numbers, unit
from .region import Region

_MOST = 12  # each adds two inputs to the network
_SHORTEST = 0.05  # of the region's size: a shorter edge is a piece of a curve
_STEPS = np.geomspace(1e-3, 2, 120)  # along a cut, in sizes of the region


@dataclass(frozen=True)
class Wedge:
    """z^power, where z is zero at the tip and negative along a cut that leads away from the region.

    A power of zero stands for log|z|, about a point in a hole.
    """

    coordinates: Sequence[str]
    tip: Sequence[float]
    inward: Sequence[float]  # the gradient of z's real part
    across: Sequence[float]  # and of its imaginary part
    power: float
    # Where the cut would run into the region, as across a hole, z/(1 + z/end) stops it at z = -end.
    end: float | None

    @property
    def width(self) -> int:
        return 2 if self.power else 1

    def features(self, points: Mapping[str, Array], orders: Mapping[str, int]) -> tuple[Array, ...]:
        """The real and imaginary parts, differentiated so many times by each coordinate."""
        slopes = dict(zip(self.coordinates, np.array(self.inward) + 1j * np.array(self.across), strict=True))
        z = sum(slopes[c] * (points[c] - tip) for c, tip in zip(self.coordinates, self.tip, strict=True))
        z = np.where(abs(z) < 1e-12, 1e-12, z)
        n, whole = sum(orders.values()), round(self.power)
        if self.power:
            value = self._derivative(z, self.power, n)
        else:
            value = _falling(-1, n - 1) / z**n if n else np.log(z)
        if whole and abs(self.power - whole) < 0.2:
            # Near a whole power, the singular part is the difference from it, which tends to z^whole log z.
            gap = math.copysign(max(abs(self.power - whole), 1e-4), self.power - whole)
            value = (self._derivative(z, whole + gap, n) - self._derivative(z, whole, n)) / gap
        value *= math.prod(slopes.get(name, 0.0) ** order for name, order in orders.items())
        return (value.real, value.imag)[: self.width]

    def _derivative(self, z: np.ndarray, power: float, n: int) -> np.ndarray:
        far = 1 / (z + self.end) if self.end else 0.0
        return (z * self.end * far if self.end else z) ** power * sum(
            math.comb(n, k) * _falling(power, k) / z**k * _falling(-power, n - k) * far ** (n - k)
            for k in range(n + 1)
        )


def _falling(power: float, count: int) -> float:
    return math.prod(power - k for k in range(count))


def angles(region: Region) -> Array:
    """The interior angle at each of the region's joints."""
    first, second = unit(area_vectors(region.facets))[region.joints[1]]
    turn = np.arccos(np.clip(np.vecdot(first, second), -1, 1)) * region.sharp
    return np.pi + np.where(region.reentrant, turn, -turn)


def wedges(region: Region, powers: Array) -> tuple[Wedge, ...]:
    """The wedges of the joints whose power is finite, the most singular first."""
    chosen = np.isfinite(powers)
    if not chosen.any():
        return ()
    places, powers = region.joints[0][chosen], powers[chosen]
    inward = -unit(unit(area_vectors(region.facets))[region.joints[1][:, chosen]].sum(axis=0))
    tips, spans = places[:, 0], places[:, -1] - places[:, 0]
    along = unit(spans)
    tips = tips - np.vecdot(tips - region.facets.mean(axis=(0, 1)), along)[:, None] * along
    across = inward[:, ::-1] * [-1, 1] if len(region.coordinates) == 2 else np.cross(along, inward)
    # The joints along one straight edge share a wedge.
    lines = row_numbers(np.floor(1e3 * np.hstack([tips / region.size, inward]) + 0.37))
    lengths = np.bincount(lines, np.linalg.norm(spans, axis=1))
    found: list[Wedge] = []
    for n in sorted(np.unique(lines, return_index=True)[1], key=lambda n: powers[n].round(3)):
        if len(found) < _MOST and (not along[n].any() or lengths[lines[n]] > _SHORTEST * region.size):
            free = _free_length(region, tips[n], -inward[n], along[n])
            if free > 10 * _STEPS[0]:
                tip, *slopes = np.array([tips[n], inward[n] / region.size, across[n] / region.size]).tolist()
                end = free / 2 if math.isfinite(free) else None
                found.append(Wedge(region.coordinates, tip, slopes[0], slopes[1], float(powers[n]), end))
    return tuple(found)


def holes(region: Region) -> tuple[Wedge, ...]:
    """A logarithm about each round hole in a plate: the solution's form under a flux through the rim."""
    from scipy.sparse import coo_array
    from scipy.sparse.csgraph import connected_components

    if len(region.coordinates) != 2:
        return ()
    first, second = region.joints[1]
    count, loops = connected_components(
        coo_array((np.ones(len(first)), (first, second)), (len(region.facets),) * 2)
    )
    found = []
    for facets in (region.facets[loops == n] for n in range(count)):
        middles, vectors = facets.mean(axis=1), area_vectors(facets)
        lengths = np.linalg.norm(vectors, axis=1)
        centre = np.average(middles, axis=0, weights=lengths)
        # Every normal points towards the centre, which a rim that is far from round does not have.
        if np.all(np.vecdot(middles - centre, vectors) < 0):
            scale = 1 / math.sqrt(region.size * lengths.sum() / (2 * math.pi))
            found.append(Wedge(region.coordinates, centre.tolist(), [scale, 0.0], [0.0, scale], 0.0, None))
    return tuple(found) if len(found) <= _MOST else ()


def _free_length(region: Region, tip: Array, outward: Array, along: Array) -> float:
    """How far a cut can run from the whole line of an edge before it meets the region, in sizes of that."""
    offsets = np.linspace(-1, 1, 81 if along.any() else 1)[:, None, None] * along + _STEPS[:, None] * outward
    points = (tip + region.size * offsets).reshape(-1, len(tip))
    blocked = region.columns.inside(points).reshape(-1, len(_STEPS)).any(axis=0)
    return float(_STEPS[blocked.argmax()]) if blocked.any() else math.inf
