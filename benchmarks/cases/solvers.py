"""Reference solvers. They share nothing with pdefit."""

from collections.abc import Callable, Mapping

import numpy as np
from numpy.polynomial import chebyshev
from numpy.typing import ArrayLike
from scipy.interpolate import CubicSpline

from .figures import Array


def integrate(
    rate: Callable[[float, Array], ArrayLike], start: ArrayLike, times: Array, tolerance: float = 1e-12
) -> Array:
    """The states from t = 0 on, indexed [state, time]."""
    from scipy.integrate import solve_ivp

    run = solve_ivp(rate, (0, times[-1]), start, "DOP853", times, rtol=tolerance, atol=tolerance / 100)
    if not run.success:
        raise RuntimeError(run.message)
    return run.y


class Chebyshev:
    """Collocation on [0, 1] for functions that are zero at both ends, held as their values at `inner`."""

    def __init__(self, degree: int) -> None:
        self.nodes = (1 - np.cos(np.pi * np.arange(degree + 1) / degree)) / 2
        self.inner = self.nodes[1:-1]
        self._coefficients = np.linalg.inv(chebyshev.chebvander(2 * self.nodes - 1, degree))[:, 1:-1]

    def at(self, x: Array, order: int = 0) -> Array:
        """The matrix from the inner values to a derivative at `x`."""
        return chebyshev.chebval(2 * x - 1, chebyshev.chebder(self._coefficients, order, scl=2)).T


def conduct(
    conductivity: Callable[[Array, Array], Array | float],
    start: Callable[[Array], Array],
    at: Mapping[str, Array],
    source: Callable[[Array, float], Array | float] = lambda x, t: 0.0,
    cells: int = 1000,
) -> Array:
    """`u_t = diff(k(x, u)*u_x, x) + source(x, t)` on [0, 1] with zero ends, on a grid indexed [x, t].

    Finite volumes with k taken between the nodes, so a jump in k at a node costs no order.
    """
    from scipy.integrate import odeint

    x = np.linspace(0, 1, cells + 1)
    faces = (x[1:] + x[:-1]) / 2

    def rate(inner: Array, t: float) -> Array:
        u = np.concatenate([[0], inner, [0]])
        flux = conductivity(faces, (u[1:] + u[:-1]) / 2) * np.diff(u)
        return np.diff(flux) * cells**2 + source(x[1:-1], t)

    run = odeint(rate, start(x[1:-1]), [0, *at["t"][0]], ml=1, mu=1, rtol=1e-8, atol=1e-10, mxstep=10_000)
    return np.array([np.interp(at["x"][:, 0], x, np.pad(inner, 1)) for inner in run[1:]]).T


def invert(transform: Callable[[Array], Array], t: Array, nodes: int = 20) -> Array:
    """The inverse Laplace transform of a response from rest, indexed [sensor, time], by fixed Talbot.

    Diffusion is smooth in log t, so a long record is interpolated from a short one.
    """
    later = t[t > 0]
    knots = np.geomspace(later[0] / 1.1, later[-1] * 1.1, int(16 * np.log(later[-1] / later[0])) + 8)
    angle = np.pi * np.arange(1, nodes) / nodes
    cot = 1 / np.tan(angle)
    path = 0.4 * nodes * np.append(1, angle * (cot + 1j))
    weights = 0.4 * np.exp(path) * np.append(0.5, 1 + 1j * (angle * (1 + cot**2) - cot))
    values = transform(np.ravel(path / knots[:, None])).reshape(-1, len(knots), nodes)
    response = CubicSpline(np.log(knots), (values @ weights).real / knots, axis=1)(np.log(later))
    return np.pad(response, [(0, 0), (len(t) - len(later), 0)])
