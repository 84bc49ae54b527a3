"""A solution as coefficients at a list of times."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise
from math import factorial

import numpy as np

from .._records import Array
from .space import EVERYWHERE, Index, Space

_STENCIL = 6
# Of the period. CasADi does not step to a time within 1e-9 of the last, and so could skip a whole impulse.
_CLOSEST = 2e-9


@dataclass(frozen=True)
class Grid:
    """The start, then the times of each stretch between two switches, up to its end."""

    times: Array
    ends: Index  # of the start and of each stretch, among the times

    @cached_property
    def _rising(self) -> Array:
        return self.times * (np.sign(self.times[-1] - self.times[0]) or 1.0)

    def weights(self, t: Array, order: int = 0) -> tuple[Index, Array]:
        """Rows and weights, each [point, node], that interpolate within a stretch, or give a derivative."""
        rising, sign = self._rising, np.sign(self.times[-1] - self.times[0]) or 1.0
        slack = 8 * np.spacing(np.abs(rising).max())
        above = np.searchsorted(rising, sign * t - slack).clip(order > 0, len(rising) - 1)
        if not order and (np.abs(rising[above] - sign * t) <= slack).all():
            return above[:, None], np.ones((len(t), 1))
        stretch = np.searchsorted(self.ends, above)
        low, high = np.append(0, self.ends + 1)[stretch], self.ends[stretch]
        rows = np.maximum(np.minimum(above - _STENCIL // 2, high + 1 - _STENCIL), low)[:, None] + np.arange(
            _STENCIL
        )
        # Only the start has too few nodes, and it needs none.
        start, rows = stretch == 0, rows.clip(0, len(rising) - 1)
        width = np.ptp(self.times[rows], axis=1, keepdims=True)
        powers = ((self.times[rows] - t[:, None]) / width)[:, None] ** np.arange(_STENCIL)[:, None]
        weights = np.linalg.solve(powers, np.eye(_STENCIL)[order]) * factorial(order) / width**order
        weights[start] = np.eye(_STENCIL)[0]
        return rows, weights


def dense_grid(stops: Array, count: float, finest: float) -> Grid:
    """About `count` even times, and more after each switch, where they start at `finest` of a stretch."""
    parts = [stops[:1]]
    for begin, end in pairwise(stops):
        length = (end - begin) / (stops[-1] - stops[0])
        even = max(min(count * max(length, 1 / 16), length / _CLOSEST), _STENCIL)
        # Geometric at first, and then even.
        bend = np.log1p(0.05 / finest)
        shares = np.linspace(0, 1, int(even * (1 + bend / 20)) + 1)[1:] * (20 + bend)
        parts.append(begin + (end - begin) * (np.logaddexp(0, shares - bend) / np.logaddexp(0, 20)))
        parts[-1][-1] = end
    return Grid(np.concatenate(parts), np.cumsum([len(part) for part in parts]) - 1)


def grid_through(stops: Array, wanted: Array) -> Grid:
    """Just the wanted times and the switches."""
    sign, slack = np.sign(stops[-1] - stops[0]), 8 * np.spacing(np.abs(stops).max())
    wanted = np.unique(sign * wanted)
    rising = sign * stops
    above = np.searchsorted(rising, wanted).clip(1, len(stops) - 1)
    apart = (wanted - rising[above - 1] > slack) & (rising[above] - wanted > slack)
    times = np.sort(np.append(rising, wanted[apart & (np.diff(wanted, prepend=-np.inf) > slack)]))
    return Grid(sign * times, np.searchsorted(times, rising))


@dataclass(frozen=True)
class Table:
    space: Space
    grid: Grid
    coefficients: Array  # [order in time, time, coefficient, variant of the unknowns]

    def sampler(
        self,
        name: str,
        x: Array,
        t: Array,
        orders: tuple[int, int] = (0, 0),
        stored: int = 0,
        layer: Sequence[float] = EVERYWHERE,
    ) -> "Sampler":
        """A function from coefficients to a state's derivative [point, variant] at x and t.

        `orders` are those in space and time. The table itself holds `stored` of those in time.
        """
        columns, basis = self.space.basis(name, orders[0], x, layer)
        rows, weights = self.grid.weights(t, orders[1] - stored)

        def sample(coefficients: Array) -> Array:
            own = coefficients[stored]
            return sum(
                np.einsum("pc,pcv->pv", basis * weights[:, n, None], own[rows[:, n, None], columns])
                for n in range(rows.shape[1])
            )  # type: ignore[return-value]

        return sample


Sampler = Callable[[Array], Array]
