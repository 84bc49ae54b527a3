"""A solution by either solver, to evaluate anywhere in its domain."""

from collections.abc import Callable, Collection, Mapping, Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from .._errors import InputError
from .._readings import Run
from .._records import NORMAL_95, Array, Band, Mask
from .._region import Part, Region
from .._region.parts import locate, pack_parts, unpack_parts
from .arguments import flat_points
from .estimates import Estimates, Setup
from .motion import Motion, motion_of
from .states import SavedStates, chunks, count_of, deviations, require_inside
from .unknowns import Unknowns


class Solution:
    """The states as functions of the coordinates. Call it as `solution(x=..., t=...)`.

    A call returns an array or, where there are several states, a dict of arrays by name.
    Points outside a region, or beyond a moving edge, give NaN. States of fewer coordinates may be asked
    for with those alone.
    """

    def __init__(
        self,
        states: SavedStates,
        lacking: Mapping[str, Collection[str]] | None = None,
        parts: Sequence[Part] = (),
        motion: Motion | None = None,
        kept: tuple[Estimates, Setup] | None = None,
    ) -> None:
        self._states, self._lacking, self._parts, self._motion = states, lacking or {}, parts, motion
        self._kept = kept

    @classmethod
    def of(
        cls, run: Run, states: SavedStates, unknowns: Unknowns, values: Array, directions: Array
    ) -> "Solution":
        """`directions` [unknown, direction] are the first of those along which the states change."""
        lacking = {name: sorted(own) for name, own in run.model.lumped.items()}
        parts = run.model.layout.parts if run.model.layout else ()
        kept = Estimates.of(run, unknowns, values, directions), Setup.of(run)
        return cls(states, lacking, parts, motion_of(run, states, unknowns, values, directions), kept)

    def ingredients(self) -> tuple[SavedStates, Estimates, Setup]:
        """The states, estimates and setup from which expressions, forecasts and scenarios are computed."""
        if not self._kept:
            raise InputError(
                "This fit was saved by pdefit 0.1.0, which kept too little for expressions, forecasts, "
                "scenarios or a design. Fit it again, and ask the new result."
            )
        return self._states, *self._kept

    @property
    def domain(self) -> dict[str, tuple[float, float]]:
        domain, motion = self._states.domain, self._motion
        return {**domain, motion.axis: motion.extent(domain[motion.axis])} if motion else domain

    @property
    def unmapped(self) -> "Solution":
        """The solution on the solver's coordinates, in which no end moves."""
        return Solution(self._states, self._lacking, self._parts)

    @property
    def coordinates(self) -> dict[str, tuple[str, ...]]:
        """The coordinates that each state depends on."""
        return {n: tuple(c for c in self.domain if c not in self._lacking.get(n, ())) for n in self.names}

    @property
    def materials(self) -> tuple[str, ...]:
        return tuple(part.name for part in self._parts if part.name)

    def material(self, /, **at: ArrayLike) -> np.ndarray:
        """Each point's place in `materials`, or -1 where there is none."""
        points, shape = flat_points(at, self.domain)
        found = locate(self._parts, self._motion.mapped(points) if self._motion else points)
        return np.where(self._outside(points) | (not self.materials), -1, found).reshape(shape)

    def _outside(self, points: Mapping[str, Array]) -> Mask:
        if self._motion:
            return self._motion.outside(points)
        return ~self.region.contains(points) if self.region else np.zeros(count_of(points), bool)

    @property
    def names(self) -> tuple[str, ...]:
        return self._states.names

    @property
    def region(self) -> "Region | None":
        return self._states.region

    def __call__(self, /, **at: ArrayLike) -> Any:
        return self._unwrapped(self.values(**at))

    def band(self, /, **at: ArrayLike) -> Any:
        """Like a call, with the 95% limits: (value, low, high)."""
        return self._unwrapped(self.bands(**at))

    def values(self, /, **at: ArrayLike) -> dict[str, Array]:
        return self._by_name(self._values, at)

    def bands(self, /, **at: ArrayLike) -> dict[str, Band]:
        sizes = self._by_name(self._deviations, at)
        return {
            name: Band(value, value - NORMAL_95 * sizes[name], value + NORMAL_95 * sizes[name])
            for name, value in self.values(**at).items()
        }

    def _values(self, points: dict[str, Array]) -> Array:
        return self._states.values(self._motion.mapped(points) if self._motion else points)

    def _deviations(self, points: dict[str, Array]) -> Array:
        if not self._motion:
            return deviations(self._states, points)
        parts = chunks(points, len(self.names) * self._states.directions)
        return np.hstack([self._motion.deviations(self._states, own) for own in parts])

    def _unwrapped(self, by_name: Mapping[str, Any]) -> Any:
        return by_name[self.names[0]] if len(self.names) == 1 else by_name

    def _by_name(
        self, compute: Callable[[dict[str, Array]], Array], at: Mapping[str, ArrayLike]
    ) -> dict[str, Array]:
        names = [name for name, own in self.coordinates.items() if set(own) <= set(at)]
        lows = {name: low for name, (low, _) in self.domain.items() if names}
        points, shape = flat_points({**lows, **at}, self.domain)
        region = self.region
        for name, ends in self.domain.items():
            if name not in (*self._states.periodic, *(region.coordinates if region else ())):
                require_inside(name, points[name], *ends)
        rows = compute(points)
        rows[np.ix_(np.isin(self.names, list(self._lacking), invert=True), self._outside(points))] = np.nan
        return {name: row.reshape(shape) for name, row in zip(self.names, rows, strict=True) if name in names}

    def __repr__(self) -> str:
        return f"Solution({', '.join(self.names)} of {', '.join(self.domain)})"

    def pack(self) -> tuple[dict[str, Any], dict[str, np.ndarray]]:
        meta, arrays = self._states.pack()
        parts, facets = pack_parts(self._parts)
        motion, tracks = self._motion.pack() if self._motion else (None, {})
        if self._kept:
            (meta["estimates"], estimates), (meta["setup"], setup) = (
                self._kept[0].pack(),
                self._kept[1].pack(),
            )
            arrays |= estimates | setup
        return meta | {"lumped": self._lacking, "parts": parts, "motion": motion}, arrays | facets | tracks

    @classmethod
    def unpack(
        cls, states: SavedStates, meta: Mapping[str, Any], arrays: Mapping[str, np.ndarray]
    ) -> "Solution":
        motion = meta.get("motion") and Motion.unpack(meta["motion"], arrays)
        kept = meta.get("setup") and (
            Estimates.unpack(meta["estimates"], arrays),
            Setup.unpack(meta["setup"], arrays),
        )
        return cls(states, meta.get("lumped"), unpack_parts(meta.get("parts", ()), arrays), motion, kept)
