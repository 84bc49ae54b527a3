"""The parameters that all windows share: unknown constants, sensor offsets and functions' coefficients."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from .._policy import POLICY
from .._problem import Settings, Unknown
from .._records import Array
from .splines import Spline


@dataclass(frozen=True)
class Unknowns:
    """The layout of the shared vector. Each entry times its `scale` is a value in the user's units."""

    declared: Mapping[str, Unknown]
    magnitudes: Mapping[str, float]  # of constants and functions
    offsets: Mapping[str, float]  # sensor name -> the spread of its readings
    splines: Mapping[str, Spline]

    @cached_property
    def constants(self) -> dict[str, int]:
        names = (name for name in self.declared if name not in self.splines)
        return {name: index for index, name in enumerate(names)}

    @cached_property
    def offset_index(self) -> dict[str, int]:
        return {name: index for index, name in enumerate(self.offsets, len(self.constants))}

    @cached_property
    def coefficients(self) -> dict[str, slice]:
        spans, start = {}, len(self.constants) + len(self.offsets)
        for name, spline in self.splines.items():
            spans[name] = slice(start, start + spline.size)
            start += spline.size
        return spans

    def among(self, names: Collection[str]) -> tuple["Unknowns", np.ndarray]:
        """The layout of these names alone, and the indices of their entries in this one."""
        own = [name for name in names if name in self.declared]
        splines = {name: self.splines[name] for name in own if name in self.splines}
        entries = [self.constants[name] for name in own if name not in splines]
        entries += [n for name in splines for n in range(len(self.scale))[self.coefficients[name]]]
        declared, magnitudes = {n: self.declared[n] for n in own}, {n: self.magnitudes[n] for n in own}
        return Unknowns(declared, magnitudes, {}, splines), np.array(entries, int)

    def vector(self, by_name: Mapping[str, float], offsets: float | list[float]) -> Array:
        """One number per entry, from one per unknown."""
        return np.concatenate(
            [
                [by_name[name] for name in self.constants],
                np.broadcast_to(offsets, len(self.offsets)),
                *(np.full(spline.size, by_name[name]) for name, spline in self.splines.items()),
            ]
        )

    @cached_property
    def scale(self) -> Array:
        return self.vector(self.magnitudes, list(self.offsets.values()))

    @cached_property
    def low(self) -> Array:
        return (
            self.vector({name: unknown.min for name, unknown in self.declared.items()}, -np.inf) / self.scale
        )

    @cached_property
    def high(self) -> Array:
        return (
            self.vector({name: unknown.max for name, unknown in self.declared.items()}, np.inf) / self.scale
        )

    def tolerance(self, settings: Settings) -> float:
        """The relative numerical error at which to stop."""
        usual = POLICY.tolerance if self.constants else POLICY.field_tolerance
        return settings.tolerance or (POLICY.function_tolerance if self.splines else usual)

    def values(self, shared: Array) -> dict[str, float]:
        return {name: float(shared[index] * self.scale[index]) for name, index in self.constants.items()}

    def start(self) -> Array:
        """The user's guess or prior or else the magnitude, moved inside the bounds."""
        return (
            self.vector({name: _start(u, self.magnitudes[name]) for name, u in self.declared.items()}, 0.0)
            / self.scale
        )


NO_UNKNOWNS = Unknowns({}, {}, {}, {})


def _start(unknown: Unknown, magnitude: float) -> float:
    stated = unknown.guess if unknown.guess is not None else unknown.prior and unknown.prior[0]
    for value in (stated, magnitude, -magnitude):
        if value is not None and unknown.min < value < unknown.max:
            return value
    inset = min(magnitude, (unknown.max - unknown.min) / 2)
    return unknown.min + inset if unknown.min >= -magnitude else unknown.max - inset
