"""Points that fill a cube evenly."""

import numpy as np

from .facets import Array


def kronecker(count: int, dimensions: int, rng: "np.random.Generator") -> Array:
    """[axis, point] in the unit cube, from a random start. Any run of the points is as even as the whole."""
    root = 2.0
    for _ in range(30):
        root = (1 + root) ** (1 / (dimensions + 1))
    axes = [(rng.random() + np.arange(count) / root**index) % 1 for index in range(1, dimensions + 1)]
    return np.reshape(axes, (dimensions, count))
