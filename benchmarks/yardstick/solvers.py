"""Reference solvers that are cheap enough to difference. They share nothing with pdefit."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from scipy.integrate import odeint
from scipy.interpolate import CubicSpline
from scipy.linalg import eigh_tridiagonal

from ..cases.figures import Array


def march(
    rate: Callable[..., Sequence[float]], start: Sequence[float], t: Array, size: ArrayLike, **options: Any
) -> Array:
    """`rate(t, *states)` from t = 0, indexed [state, time]. `size` is the least that matters of a state."""
    tolerances = {"rtol": 1e-11, "atol": 1e-11 * np.asarray(size), "mxstep": 100_000}
    return odeint(lambda y, now: rate(now, *y.tolist()), start, [0, *t], **tolerances, **options)[1:].T


def react(
    diffusivity: float, source: Callable[[Array], Array], start: Callable[[Array], Array], x: Array, t: Array
) -> Array:
    """`u_t = diffusivity*u_xx + source(u)` on [0, 1] with insulated ends, by sixth-order differences."""
    nodes = np.linspace(0, 1, 241)
    stencil = diffusivity * np.array([2, -27, 270, -490, 270, -27, 2]) / 180 / nodes[1] ** 2
    mirrored = np.pad(np.arange(len(nodes)), 3, "reflect")

    def rate(u: Array, _: float) -> Array:
        return np.convolve(u[mirrored], stencil, "valid") + source(u)

    # A front is pulled by its leading edge, where the state is tiny.
    run = odeint(rate, start(nodes), [0, *t], ml=3, mu=3, rtol=1e-9, atol=1e-14, mxstep=100_000)
    return CubicSpline(nodes, run[1:].T, bc_type="clamped")(x[:, 0])


def warm(
    diffusivity: Callable[[Array], Array], mesh: Callable[[Array], Array], lag: float, x: Array, t: Array
) -> Array:
    """`u_t = diff(diffusivity(x)*u_x, x)` from zero, with 1 - exp(-t/lag) at one end and zero at the other.

    Finite volumes on the nodes `mesh` maps [0, 1] to, exact in time, with Richardson extrapolation.
    """

    def solve(cells: int) -> Array:
        points = mesh(np.linspace(0, 1, 2 * cells + 1))
        nodes, faces = points[::2], points[1::2]
        conductance, root = diffusivity(faces) / np.diff(nodes), np.sqrt(np.diff(faces))
        rates, modes = eigh_tridiagonal(
            (conductance[1:] + conductance[:-1]) / root**2, -conductance[1:-1] / (root[1:] * root[:-1])
        )
        modes /= root[:, None]
        shapes = CubicSpline(nodes, np.pad(modes, [(1, 1), (0, 0)]))(x[:, 0]) * conductance[0] * modes[0]
        end = CubicSpline(nodes, np.eye(1, cells + 1)[0])(x)
        decay, ramp, rates = np.exp(-rates[:, None] * t), np.exp(-t / lag), rates[:, None]
        return shapes @ ((1 - decay) / rates - (ramp - decay) / (rates - 1 / lag)) + end * (1 - ramp)

    return (4 * solve(300) - solve(150)) / 3


def ring(stiffness: float, damping: float, start: float, speed: float, t: Array) -> Array:
    """`u_tt = -stiffness*u - damping*u_t`, underdamped."""
    w = np.sqrt(stiffness - damping**2 / 4)
    return np.exp(-damping * t / 2) * (
        start * np.cos(w * t) + (speed + damping * start / 2) / w * np.sin(w * t)
    )
