"""The basis of an unknown function: a tensor product of cubic B-splines."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.polynomial.polynomial import polyder, polyval

from .._records import Array

_DEGREE = 3
# [power, function]: the four that are not zero on an interval
_PIECES = np.array([[1, 4, 1, 0], [-3, 0, 3, 0], [3, -6, 3, 0], [-1, 3, -3, 1]]) / 6


@dataclass(frozen=True)
class Spline:
    arguments: tuple[str, ...]
    ranges: tuple[tuple[float, float], ...]
    intervals: tuple[int, ...]

    @classmethod
    def unpack(cls, meta: Mapping[str, Any]) -> "Spline":
        return cls(tuple(meta["arguments"]), tuple(map(tuple, meta["ranges"])), tuple(meta["intervals"]))

    @property
    def size(self) -> int:
        return math.prod(count + _DEGREE for count in self.intervals)

    @property
    def centres(self) -> list[Array]:
        """Where each argument's basis functions peak, with its range taken as [0, 1]."""
        return [(np.arange(count + _DEGREE) - 1) / count for count in self.intervals]

    def design(self, orders: Sequence[int], arguments: Sequence[Array]) -> Array:
        """A derivative of each basis function: [coefficient, point]. Beyond a range the function is level."""
        design = np.ones((1, 1))
        for count, (low, high), order, x in zip(self.intervals, self.ranges, orders, arguments, strict=True):
            share = (np.atleast_1d(x) - low) / (high - low)
            factor = _basis(count, np.clip(share, 0, 1), order) / (high - low) ** order
            if order:
                factor = factor * (np.abs(share - 0.5) < 0.5 + 1e-9)
            product = design[:, None] * factor
            design = product.reshape(-1, product.shape[-1])
        return design


def _basis(count: int, share: Array, order: int) -> Array:
    """[function, point] on `count` equal intervals of [0, 1]. SciPy's takes longer to import than a fit."""
    interval = np.minimum(np.nan_to_num(share * count).astype(int), count - 1)
    pieces = polyval(share * count - interval, polyder(_PIECES, order, count))
    basis = np.zeros((count + _DEGREE, len(share)))
    basis[interval + np.arange(_DEGREE + 1)[:, None], np.arange(len(share))] = pieces
    return basis
