"""Readings whose equation is to be chosen: between two rods, or from a list of ten terms."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from pdefit import Problem

from . import rod
from .figures import Array
from .sampling import grid, noisy, table, white
from .solvers import integrate

LOSS = 0.05  # it takes about a tenth of the heat by the end
READINGS, NOISE = 2000, 0.1
# Each term's constant, with the power of u and the order of the derivative in x that it multiplies.
TERMS = {
    "c_1": (0, 0),
    "c_u": (1, 0),
    "c_uu": (2, 0),
    "c_uuu": (3, 0),
    "c_ux": (0, 1),
    "c_uux": (1, 1),
    "c_uuux": (2, 1),
    "c_uxx": (0, 2),
    "c_uuxx": (1, 2),
    "c_uxxx": (0, 3),
}


def rods(seed: int, loss: float) -> dict[str, Problem]:
    """The two candidates, on the rod's eight noisy sensors."""
    clean = rod.series(**rod.SENSORS, loss=loss)
    plain = rod.rod_problem(table(rod.SENSORS, u=clean + rod.NOISE * white(seed, clean.shape)))
    lossy = Problem(f"{rod.EQUATION} - h*u", unknowns=[*rod.TRUTH, "h"], data=plain.data)
    return {"plain": plain, "loss": lossy}


@dataclass(frozen=True)
class Hidden:
    """An equation to discover, and its solution on a grid indexed [x, t]."""

    truth: Mapping[str, float]
    at: Mapping[str, Array]
    solve: Callable[[Mapping[str, Array]], Array]

    @cached_property
    def field(self) -> Array:
        return self.solve(self.at)

    def noisy_field(self, seed: int) -> Array:
        return noisy(seed, self.field, NOISE)

    def problem(self, seed: int) -> Problem:
        """All ten terms, some of the grid's readings, and no conditions."""
        rows = np.random.default_rng(seed).choice(self.field.size, READINGS, replace=False)
        readings = {name: column[rows] for name, column in table(self.at, u=self.noisy_field(seed)).items()}
        terms = [
            "*".join([name, *["u"] * power, *["u_" + "x" * order] * (order > 0)])
            for name, (power, order) in TERMS.items()
        ]
        unknowns = {name: {"optional": True} for name in TERMS}
        return Problem("u_t = " + " + ".join(terms), unknowns=unknowns, data=readings)


def _steepening_hump(at: Mapping[str, Array]) -> Array:
    """Burgers' equation with a viscosity of 0.1, by Fourier collocation."""
    x, t = at["x"][:, 0], at["t"][0]
    k = 2 * np.pi * np.fft.rfftfreq(len(x), x[1] - x[0])

    def rate(_: float, u: Array) -> Array:
        return np.fft.irfft(-0.5j * k * np.fft.rfft(u**2) - 0.1 * k**2 * np.fft.rfft(u))

    return integrate(rate, np.exp(-((x + 2) ** 2)), t, 1e-9)


def _two_solitons(at: Mapping[str, Array]) -> Array:
    """Hirota's closed form, 2 (log f)_xx, for two solitons. One alone would also solve u_t = -c*u_x."""
    k = np.array([1.4, 0.8])
    fast, slow = (
        np.exp(n * (at["x"] - start) - n**3 * at["t"]) for n, start in zip(k, (-8, -3), strict=True)
    )
    parts = [(0.0, 1.0), (k[0], fast), (k[1], slow), (k.sum(), (np.diff(k) / k.sum()) ** 2 * fast * slow)]
    f, f_x, f_xx = (sum(n**order * part for n, part in parts) for order in range(3))
    return 2 * (f_xx / f - (f_x / f) ** 2)


def _two_colonies(at: Mapping[str, Array]) -> Array:
    """Fisher-KPP: they grow, spread and merge. Finite differences, between insulated ends."""
    x, t = at["x"][:, 0], at["t"][0]
    fine = np.linspace(x[0], x[-1], 2 * len(x) - 1)

    def rate(_: float, u: Array) -> Array:
        return 0.1 * np.diff(np.pad(u, 1, "reflect"), 2) / (fine[1] - fine[0]) ** 2 + u * (1 - u)

    start = 0.8 * np.exp(-((fine + 2) ** 2) / 0.5) + 0.2 * np.exp(-((fine - 2) ** 2))
    return integrate(rate, start, t, 1e-7)[::2]


HIDDEN = {
    "burgers": Hidden(
        {"c_uux": -1.0, "c_uxx": 0.1},
        grid(x=np.linspace(-8, 8, 256, endpoint=False), t=np.linspace(0, 10, 101)),
        _steepening_hump,
    ),
    "kdv": Hidden(
        {"c_uux": -6.0, "c_uxxx": -1.0},
        grid(x=np.linspace(-14, 14, 256), t=np.linspace(0, 8, 101)),
        _two_solitons,
    ),
    "fisher-kpp": Hidden(
        {"c_u": 1.0, "c_uu": -1.0, "c_uxx": 0.1},
        grid(x=np.linspace(-6, 6, 256), t=np.linspace(0, 6, 101)),
        _two_colonies,
    ),
}
