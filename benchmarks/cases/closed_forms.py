"""Layers, fronts, tanks and doses, solved without pdefit."""

from collections.abc import Sequence

import numpy as np
from scipy.optimize import brentq
from scipy.special import erf, erfc, erfcx

from .figures import Array
from .solvers import invert

Pair = Sequence[float]


def heated_layers(x: Array, t: Array, ends: Pair, k: Pair, C: Pair, resistance: float, h: float) -> Array:
    """The rise [sensor, time] of two layers under a unit flux at x = 0. `h` cools the far face."""
    joint, whole = ends

    def transform(s: Array) -> Array:
        a, b = (np.sqrt(s * C[n] / k[n]) for n in (0, 1))
        # Each layer holds a wave that dies away and its echo from the layer's far side.
        back = (k[1] * b - h) / (k[1] * b + h)
        echo = back * np.exp(-2 * b * (whole - joint))
        impedance = resistance + (1 + echo) / (1 - echo) / (k[1] * b)
        front = (impedance * k[0] * a - 1) / (impedance * k[0] * a + 1)
        size = 1 / (s * k[0] * a * (1 - front * np.exp(-2 * a * joint)))
        flux = size * k[0] * a * np.exp(-a * joint) * (1 - front)
        near, far = np.minimum(x, joint), np.maximum(x, joint)
        first = size * (np.exp(-a * near) + front * np.exp(a * (near - 2 * joint)))
        shape = np.exp(b * (joint - far)) + back * np.exp(b * (far + joint - 2 * whole))
        return np.where(x < joint, first, flux / (k[1] * b * (1 - echo)) * shape)

    return invert(transform, t)


def melting_pace(hot: float, cold: float = 0.0) -> float:
    """λ in Neumann's s = 2λ sqrt(αt), from each phase's Stefan number. Both have one diffusivity."""
    return brentq(
        lambda p: hot * np.exp(-(p**2)) / erf(p) - cold / erfcx(p) - np.sqrt(np.pi) * p, 1e-9, 5, xtol=1e-15
    )


def melting(x: Array, t: Array, alpha: float, capacity: float, above: float, below: float) -> Array:
    """Less the melting point, with a wall `above` it and a solid `below`. `capacity` is over latent heat."""
    pace, depth = melting_pace(capacity * above, capacity * below), x / (2 * np.sqrt(alpha * t) + 1e-300)
    return np.where(
        depth < pace, above * (1 - erf(depth) / erf(pace)), below * (erfc(depth) / erfc(pace) - 1)
    )


def heated_rod(x: Array, t: Array, length: float, k: float, C: float, mass: float, G: float) -> Array:
    """The rise of a heater of unit power, and then that of sensors on the rod that it warms through `G`."""

    def transform(s: Array) -> Array:
        m = np.sqrt(s * C / k)
        echo = np.exp(-2 * m * length)
        impedance = (1 - echo) / (1 + echo) / (k * m)  # the far end is held
        heater = 1 / s / (mass * s + 1 / (1 / G + impedance))
        shape = (np.exp(-m * x) - np.exp(m * (x - 2 * length))) / (1 - echo)
        return np.vstack([heater, heater * impedance / (1 / G + impedance) * shape])

    return invert(transform, t)


def oral_doses(t: Array, times: Pair, ka: float, ke: float) -> Array:
    """The amount in the blood after a unit dose at each of the times."""
    since = np.clip(np.subtract.outer(t, times), 0, None)
    return np.sum(ka / (ka - ke) * (np.exp(-ke * since) - np.exp(-ka * since)), axis=-1)
