"""Where each material lies, and the surfaces at which it ends."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np

from .._errors import InputError
from .facets import ROUNDING, Array, Indices, Mask
from .region import Patch, Region, spell

_PROBES = 4096  # on a surface; a contact smaller than one of them is missed
_NUDGE = 10 * ROUNDING  # of the size: just off a surface


@dataclass(frozen=True, eq=False)
class Part:
    """A box along the coordinates that it names or, within that box, a region."""

    name: str = ""
    box: Mapping[str, tuple[float, float]] = field(default_factory=dict)
    region: Region | None = None


def locate(parts: Sequence[Part], at: Mapping[str, Array]) -> Indices:
    """The part that holds each point. A joint between boxes belongs to the upper one."""
    found = np.zeros(len(next(iter(at.values()))), np.intp)
    regions = [part.region for part in parts if part.region]
    if regions:
        points = regions[0].stacked(at)
        outside = np.ones(len(points), bool)
        for n, region in enumerate(regions):
            found[inside := region.columns.inside(points)] = n
            outside &= ~inside
        rest = np.flatnonzero(outside)
        for n, region in enumerate(regions):
            found[rest[region.columns.near(points[rest])]] = n
        return found
    for n, part in enumerate(parts[1:], 1):
        inside = np.ones(len(found), bool)
        for name, (low, high) in part.box.items():
            first, last = min(own.box[name][0] for own in parts), max(own.box[name][1] for own in parts)
            inside &= ((low <= at[name]) | (low == first)) & ((at[name] < high) | (high == last))
        found[inside] = n
    return found


@dataclass(frozen=True, eq=False)
class Side(Patch):
    """What of a patch has another region just inside it or, `outward`, just outside."""

    other: Region = field(repr=False)
    outward: bool

    def _touching(self, points: Array, normals: Array) -> Mask:
        step = _NUDGE * self.region.size * (1 if self.outward else -1)
        return self.other.columns.inside(points + step * normals)

    @cached_property
    def share(self) -> float:
        return float(self._touching(*self._whole.sample(_PROBES, 0, np.random.default_rng(0))[:2]).mean())

    @cached_property
    def _whole(self) -> Patch:
        return Patch(self.region, self.mask)

    @property
    def measure(self) -> float:
        return self.share * self._whole.measure

    def sample(self, count: int, more: int, rng: "np.random.Generator") -> tuple[Array, Array, Array]:
        tries = int(1.1 * count / self.share) + 32
        while True:
            points, normals, others = self._whole.sample(tries, more, rng)
            kept = np.flatnonzero(self._touching(points, normals))[:count]
            if len(kept) == count:
                return points[kept], normals[kept], others[kept]
            tries *= 2


def require_tiling(whole: Region, parts: Sequence[Part]) -> None:
    """Refuse parts that leave a gap or overlap. Points just off each surface show even a sliver."""
    regions = [part.region for part in parts if part.region]
    probes = []
    for region in (whole, *regions):
        points, normals, _ = region.whole.sample(_PROBES, 0, np.random.default_rng(0))
        probes += [points + sign * _NUDGE * whole.size * normals for sign in (-1, 1)]
    points = np.concatenate(probes)
    points = points[whole.columns.inside(points)]
    inside = np.array([region.columns.inside(points) for region in regions])
    # Near a sharp corner, a nudge may land on another surface.
    for wrong in (inside.sum(axis=0) > 1, ~inside.any(axis=0)):
        if wrong.sum() > 2:
            n = np.flatnonzero(wrong)[wrong.sum() // 2]
            names = [part.name for part, own in zip(parts, inside[:, n], strict=True) if own]
            raise untiled(names, spell(whole.coordinates, points[n]))


def untiled(names: Sequence[str], place: str) -> InputError:
    """The error for a gap or an overlap. `names` are the materials at that place: none, or too many."""
    if not names:
        return InputError(f"The materials leave a gap at {place}. Each must start where another ends.")
    return InputError(
        f"The materials '{names[0]}' and '{names[1]}' overlap at {place}. Let one end where the other "
        'starts; a shape is cut from another as in shape = "plate - disc".'
    )


def pack_parts(parts: Sequence[Part]) -> tuple[list[dict[str, Any]], dict[str, np.ndarray]]:
    meta = [{"name": p.name, "box": p.box, "region": p.region and p.region.coordinates} for p in parts]
    return meta, {f"part {n}": part.region.facets for n, part in enumerate(parts) if part.region}


def unpack_parts(meta: Sequence[Mapping[str, Any]], arrays: Mapping[str, np.ndarray]) -> tuple[Part, ...]:
    return tuple(
        Part(
            own["name"],
            {name: tuple(ends) for name, ends in own["box"].items()},
            own["region"] and Region(tuple(own["region"]), arrays[f"part {n}"]),
        )
        for n, own in enumerate(meta)
    )
