"""Gauss-Legendre quadrature."""

from functools import cache

import numpy as np
from numpy.polynomial.legendre import leggauss

from .._records import Array


@cache
def gauss(count: int) -> tuple[Array, Array]:
    """The nodes and weights on [-1, 1]."""
    return leggauss(count)


def quadrature(edges: Array, count: int) -> tuple[Array, Array]:
    """The nodes and weights of the composite rule, with `count` in each interval between the edges."""
    nodes, weights = gauss(count)
    half = np.diff(edges)[:, None] / 2
    return (edges[:-1, None] + half * (nodes + 1)).ravel(), (half * weights).ravel()
