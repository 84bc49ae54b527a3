"""A classical solution as it is returned and saved: coefficients on a dense grid of times."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from .._forward.states import count_of
from .._records import Array
from .space import EVERYWHERE, Space
from .table import Grid, Table

_CHUNK = 4096  # points read at once, which bounds the memory


@dataclass(frozen=True)
class Tabulated:
    domain: dict[str, tuple[float, float]]
    periodic: tuple[str, ...]
    axes: tuple[str, str]  # the coordinates of space and of time; either may be empty
    table: Table
    doubt: Table  # its variants are changes whose squares add up to the variance
    layers: tuple[float, ...] = EVERYWHERE  # the materials' ends
    rough: Table | None = None  # on a coarser mesh and other times, which shows the numerical error
    region = None

    @property
    def names(self) -> tuple[str, ...]:
        return tuple(self.table.space.orders)

    @property
    def directions(self) -> int:
        return self.doubt.coefficients.shape[-1] + bool(self.rough)

    def values(
        self, points: Mapping[str, Array], by: tuple[str, ...] = (), material: int | None = None
    ) -> Array:
        return self._read(self.table, points, by, material)[..., 0]

    def changes(
        self, points: Mapping[str, Array], by: tuple[str, ...] = (), material: int | None = None
    ) -> Array:
        changes = self._read(self.doubt, points, by, material)
        if not self.rough:
            return changes
        # Each refinement gains at least a factor of three.
        fine, coarse = (self._read(own, points, by, material) for own in (self.table, self.rough))
        return np.concatenate([changes, (fine - coarse) / 2], axis=-1)

    def _read(
        self, table: Table, points: Mapping[str, Array], by: tuple[str, ...], material: int | None
    ) -> Array:
        """[state, point, variant]."""
        count = count_of(points)
        x, t = (points.get(name, np.zeros(count)) for name in self.axes)
        if self.periodic:
            low, high = self.domain[self.axes[0]]
            x = low + (x - low) % (high - low)
        orders = by.count(self.axes[0]), by.count(self.axes[1])
        layer = EVERYWHERE if material is None else self.layers[material : material + 2]
        found = np.empty((len(self.names), count, table.coefficients.shape[-1]))
        for start in range(0, count, _CHUNK):
            rows = slice(start, start + _CHUNK)
            for own, name in zip(found, self.names, strict=True):
                own[rows] = table.sampler(name, x[rows], t[rows], orders, 0, layer)(table.coefficients)
        return found

    def pack(self) -> tuple[dict[str, Any], dict[str, np.ndarray]]:
        meta: dict[str, Any] = {"domain": self.domain, "periodic": self.periodic, "axes": self.axes}
        arrays: dict[str, np.ndarray] = {"layers": np.array(self.layers)}
        for key, table in (("table", self.table), ("doubt", self.doubt), ("rough", self.rough)):
            if table is None:
                continue
            meta[key] = {
                "points": table.space.points,
                "orders": table.space.orders,
                "lumped": table.space.lumped,
            }
            parts = table.space.edges, table.grid.times, table.grid.ends, table.coefficients
            arrays |= {f"{key} {part}": array for part, array in zip(_PARTS, parts, strict=True)}
        return meta, arrays

    @classmethod
    def unpack(cls, meta: Mapping[str, Any], arrays: Mapping[str, np.ndarray]) -> "Tabulated":
        def table(key: str) -> Table:
            edges, times, ends, coefficients = (arrays[f"{key} {part}"] for part in _PARTS)
            return Table(Space(edges, **meta[key]), Grid(times, ends), coefficients)

        domain = {name: tuple(ends) for name, ends in meta["domain"].items()}
        parts = (
            table("table"),
            table("doubt"),
            tuple(arrays["layers"]),
            table("rough") if "rough" in meta else None,
        )
        return cls(domain, tuple(meta["periodic"]), tuple(meta["axes"]), *parts)


_PARTS = "edges", "times", "ends", "coefficients"
