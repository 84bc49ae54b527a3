"""Student's t and chi-square. Importing SciPy's special functions would cost a tenth of a small fit."""

import numpy as np

from .._records import ROUNDING, TINY, Array

_LEVEL = 0.95
_NODES = 4096
_TAIL = 8  # standard deviations, beyond which a normal density has no mass in float64
_RARE = 3.09  # the normal distribution's one-sided 99.9% point
_HALVINGS = 16


def _distribution(freedom: float) -> tuple[float, Array, Array]:
    """With |t| = root tan(a), the density of a is cos(a)^(freedom - 1). The root, angles and their masses."""
    freedom = min(max(freedom, 1.0), 1 / ROUNDING)
    angles = np.linspace(0, min(np.pi / 2, _TAIL / np.sqrt(freedom)), _NODES)
    density = np.cos(angles) ** (freedom - 1)
    mass = np.cumsum(density) - (density[0] + density) / 2
    return freedom**0.5, angles, mass / mass[-1]


def student_95(freedom: float) -> float:
    """The two-sided 95% point."""
    root, angles, mass = _distribution(freedom)
    return float(root * np.tan(np.interp(_LEVEL, mass, angles)))


def mixed_variances(chances: Array, variances: Array, freedom: float) -> Array:
    """For each column of [component, column]: the one variance whose 95% interval is the mixture's."""
    (root, angles, mass), point = _distribution(freedom), student_95(freedom)
    logs = np.log(variances + TINY) / 2
    low, high = logs.min(axis=0), logs.max(axis=0)
    for _ in range(_HALVINGS):
        middle = (low + high) / 2
        inside = np.interp(np.arctan(point / root * np.exp(middle - logs)), angles, mass)
        short = np.average(inside, axis=0, weights=chances) < _LEVEL
        low, high = np.where(short, middle, low), np.where(short, high, middle)
    return np.exp(low + high)


def chi_square_limit(freedom: float) -> float:
    """The 99.9% point, by Wilson and Hilferty's cube."""
    return freedom * (1 - 2 / (9 * freedom) + _RARE * (2 / (9 * freedom)) ** 0.5) ** 3
