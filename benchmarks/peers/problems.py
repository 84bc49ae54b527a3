"""The problems as a peer is told them, in NumPy alone and without their answers.

Every peer varies one vector that starts at zero: the logarithms of the constants over their guesses, or a
short Chebyshev series for the function. pdefit is given no guess and no series.
"""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

TERMS = 8  # of the series, chosen in the peers' favour


@dataclass(frozen=True)
class Statement:
    """`xp` is a peer's array library, and `u` maps "", "x", "xx", ... to the state and its derivatives."""

    domain: Mapping[str, tuple[float, float]]  # time last; the state is zero on every edge in space
    guess: tuple[float, ...]  # empty for the function
    rate: Callable[..., Any]  # (xp, u, unknowns, **coordinates) -> u_t
    start: Callable[..., Any]  # (xp, *space) -> u at t = 0
    conditions_stated: bool  # to pdefit; otherwise only peers on a grid are told them, which need them

    @property
    def size(self) -> int:
        return len(self.guess) or TERMS

    @property
    def extent(self) -> tuple[np.ndarray, np.ndarray]:
        low, high = np.array(list(self.domain.values()), float).T
        return low, high

    def unknowns(self, xp: Any, vector: Any) -> Any:
        return [guess * xp.exp(vector[n]) for n, guess in enumerate(self.guess)] or vector

    def constrained(self, xp: Any, at: list[Any], free: Any) -> Any:
        """A network's output made to meet the conditions exactly, on the unit interval or square."""
        *space, t = at
        for x in space:
            free = 4 * x * (1 - x) * free
        return self.start(xp, *space) + t / self.domain["t"][1] * free


def conductivity(series: Any, x: Any) -> tuple[Any, Any]:
    """k and its slope."""
    s = 2 * x - 1
    values, slopes = [1 + 0 * s, s], [0 * s, 2 + 0 * s]
    for _ in range(TERMS - 2):
        slopes.append(4 * values[-1] + 2 * s * slopes[-1] - slopes[-2])
        values.append(2 * s * values[-1] - values[-2])
    k, slope = (sum(series[n] * term for n, term in enumerate(terms)) for terms in (values, slopes))
    return 0.02 * (1 + k), 0.02 * slope


def _wall(xp: Any, u: Any, series: Any, x: Any, t: Any) -> Any:
    k, slope = conductivity(series, x)
    return k * u("xx") + slope * u("x")


def _plume(xp: Any, u: Any, unknowns: Any, x: Any, y: Any, t: Any) -> Any:
    vx, spread = unknowns
    source = 10 * xp.exp(-((x - 0.5) ** 2 + (y - 0.5) ** 2) / 0.02)
    return spread * (u("xx") + u("yy")) - vx * u("x") - 3 * xp.cos(3 * np.pi * t) * u("y") + source


STATEMENTS = {
    "rod": Statement(
        {"x": (0, 1), "t": (0, 5)},
        (0.1, 0.5),
        lambda xp, u, p, x, t: p[0] * u("xx") + p[1],
        lambda xp, x: 0 * x,
        conditions_stated=False,
    ),
    "burgers": Statement(
        {"x": (-1, 1), "t": (0, 1)},
        (0.5, 0.01),
        lambda xp, u, p, x, t: p[1] * u("xx") - p[0] * u("") * u("x"),
        lambda xp, x: -xp.sin(np.pi * x),
        conditions_stated=False,
    ),
    "plume": Statement(
        {"x": (0, 1), "y": (0, 1), "t": (0, 1)},
        (1.0, 0.2),
        _plume,
        lambda xp, x, y: 0 * x * y,
        conditions_stated=True,
    ),
    "conductivity": Statement(
        {"x": (0, 1), "t": (0, 5)}, (), _wall, lambda xp, x: xp.sin(np.pi * x), conditions_stated=True
    ),
}
