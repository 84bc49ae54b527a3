"""How a coordinate reaches the network: mapped to [-1, 1] evenly or by decades, or wrapped on a circle."""

import math
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import ArrayLike

from .._records import Array


@dataclass(frozen=True)
class Axis:
    name: str
    low: float
    high: float
    periodic: bool = False
    # With a gap, the axis is even within `gap` of `origin` and logarithmic beyond.
    origin: float = 0.0
    gap: float | None = None
    waves: tuple[float, ...] = ()  # angular frequencies, each of which adds its cosine and sine as features
    # The ends of the periodic axis that it is a part of, and whose features it keeps.
    circle: tuple[float, ...] = ()

    def _stretched(self, x: ArrayLike) -> Array:
        x = np.asarray(x, float)
        return x if self.gap is None else np.arcsinh((x - self.origin) / self.gap)

    def unit(self, x: ArrayLike, order: int = 0) -> Array:
        """The coordinate mapped to [-1, 1], or a derivative of that map."""
        x = np.asarray(x, float)
        low, high = self._stretched(self.low), self._stretched(self.high)
        slope = 2 / (high - low)
        if order == 0:
            return (self._stretched(x) - low) * slope - 1
        if self.gap is None:
            return np.full(x.shape, slope if order == 1 else 0.0)
        y = (x - self.origin) / self.gap
        numerator = np.array([1.0])
        for n in range(1, order):
            slope_part = np.polymul(np.polyder(numerator), [1, 0, 1]) if n > 1 else 0.0
            numerator = np.polysub(slope_part, np.polymul([2 * n - 1, 0], numerator))
        return slope * np.polyval(numerator, y) / (1 + y**2) ** (order - 0.5) / self.gap**order

    def wrapped(self, x: Array) -> Array:
        return self.low + (x - self.low) % (self.high - self.low) if self.periodic else x

    def point(self, unit: ArrayLike) -> Array:
        """The inverse of `unit`."""
        low, high = self._stretched(self.low), self._stretched(self.high)
        s = low + (np.asarray(unit) + 1) / 2 * (high - low)
        return np.clip(s if self.gap is None else self.origin + self.gap * np.sinh(s), self.low, self.high)

    @property
    def width(self) -> int:
        """How many features it becomes."""
        return (2 if self.periodic or self.circle else 1) + 2 * len(self.waves)

    def features(self, x: Array, order: int) -> list[Array]:
        if self.circle:
            return replace(self, low=self.circle[0], high=self.circle[1], periodic=True, circle=()).features(
                x, order
            )
        phases = [(math.pi * self.unit(x), 2 * math.pi / (self.high - self.low))] if self.periodic else []
        phases += [(rate * x, rate) for rate in self.waves]
        waves = [
            rate**order * f(phase + math.pi * order / 2) for phase, rate in phases for f in (np.cos, np.sin)
        ]
        return waves if self.periodic else [self.unit(x, order), *waves]
