"""Reference solvers. They share nothing with pdefit."""

from collections.abc import Callable

import numpy as np
from numpy.polynomial import chebyshev
from numpy.typing import ArrayLike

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
