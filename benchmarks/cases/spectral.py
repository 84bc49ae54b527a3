"""Reference solutions by spectral methods, for the fields with much structure."""

from collections.abc import Callable

import numpy as np
from scipy import fft

from .figures import Array


def exponential_steps(
    rates: Array, rest: Callable[[Array, float], Array], start: Array, step: float, every: int, count: int
) -> Array:
    """`v_t = rates*v + rest(v, t)` by Cox and Matthews' ETDRK4: the start, and `count` later states."""
    z = step * rates[..., None] + np.exp(1j * np.pi * (np.arange(32) + 0.5) / 32)
    half, first, middle, last = (
        step * np.mean(own, axis=-1).real
        for own in (
            (np.exp(z / 2) - 1) / z,
            (-4 - z + np.exp(z) * (4 - 3 * z + z**2)) / z**3,
            (2 + z + np.exp(z) * (z - 2)) / z**3,
            (-4 - 3 * z - z**2 + np.exp(z) * (4 - z)) / z**3,
        )
    )
    decay, v, kept = np.exp(step * rates / 2), start, [start]
    for n in range(every * count):
        t = n * step
        a = decay * v + half * (at_v := rest(v, t))
        b = decay * v + half * (at_a := rest(a, t + step / 2))
        c = decay * a + half * (2 * (at_b := rest(b, t + step / 2)) - at_v)
        v = decay**2 * v + first * at_v + 2 * middle * (at_a + at_b) + last * rest(c, t + step)
        kept += [v] * ((n + 1) % every == 0)
    return np.array(kept)


def kuramoto(length: float = 32 * np.pi) -> tuple[Array, Array, Array]:
    """x, t and u [x, t] of `u_t = -u*u_x - u_xx - u_xxxx`."""
    x, k = length * np.arange(256) / 256, 2 * np.pi / length * np.arange(129)
    start = np.cos(2 * np.pi * x / length) * (1 + 0.8 * np.sin(2 * np.pi * x / length + 0.5))
    found = exponential_steps(
        k**2 - k**4, lambda v, _: -0.5j * k * fft.rfft(fft.irfft(v) ** 2), fft.rfft(start), 0.025, 40, 100
    )
    return x, np.arange(101.0), fft.irfft(found).T


def allen_cahn(count: int = 16_384) -> tuple[Array, Array, Array]:
    """x, t and u [x, t] of `u_t = 1e-4*u_xx + 5*(u - u^3)`, from x² cos(pi x)."""
    x, k = 2 * np.arange(count) / count - 1, np.pi * np.arange(count // 2 + 1)
    start = fft.rfft(x**2 * np.cos(np.pi * x))
    found = exponential_steps(
        5 - 1e-4 * k**2, lambda v, _: -5 * fft.rfft(fft.irfft(v) ** 3), start, 1e-3, 10, 100
    )
    return x[:: count // 512], np.linspace(0, 1, 101), fft.irfft(found).T[:: count // 512]


def long_heating(count: int = 96, step: float = 0.02) -> tuple[Array, Array, Array]:
    """The places along x and y, t, and u [x, y, t] of PINNacle's long heat problem."""
    x, k = np.arange(1, count) / count, np.pi * np.arange(1, count)
    shape = 5 * np.outer(np.sin(4 * np.pi * x), np.sin(2 * np.pi * x))

    def source(v: Array, t: float) -> Array:
        return fft.dstn(np.sin(fft.idstn(v, 1) ** 2) * (1 + 2 * np.sin(np.pi * t / 4)) * shape, 1)

    start = fft.dstn(np.outer(np.sin(4 * np.pi * x), np.sin(3 * np.pi * x)), 1)
    found = exponential_steps(-1e-3 * (k**2 + k[:, None] ** 2), source, start, step, round(1 / step), 100)
    return x, np.arange(101.0), np.moveaxis(fft.idstn(found, 1, axes=(1, 2)), 0, -1)


def holed_square(x: Array, y: Array) -> Array:
    """Laplace's solution with 1 on the square's edge and 0 on its four discs, by harmonic least squares."""
    centres, turns = 0.3 * np.array([1 + 1j, 1 - 1j, -1 + 1j, -1 - 1j]), 1j ** np.arange(4)
    # Each disc's images in the two near sides and their corner.
    images = np.outer(turns, [0.7 + 0.3j, 0.3 + 0.7j, 0.7 + 0.7j]).ravel()

    def basis(z: Array) -> Array:
        offsets = z[:, None] - np.r_[centres, images]
        poles = ((0.1 / offsets)[..., None] ** np.arange(1, 13)).reshape(len(z), -1)
        powers = np.hstack([poles, (z[:, None] / 0.6) ** np.arange(32)])
        return np.hstack([np.log(np.abs(offsets)), powers.real, powers.imag])

    edge = np.outer(turns, 0.5 + 1j * np.linspace(-0.5, 0.5, 300)).ravel()
    rims = (centres[:, None] + 0.1 * np.exp(2j * np.pi * np.arange(100) / 100)).ravel()
    weights = np.linalg.lstsq(
        basis(np.r_[edge, rims]), np.r_[np.ones(len(edge)), np.zeros(len(rims))], 1e-13
    )[0]
    return basis(x + 1j * y) @ weights
