"""States as a polynomial on each element of a mesh."""

from collections.abc import Mapping, Sequence
from functools import cache

import numpy as np
from numpy.polynomial import legendre
from numpy.typing import NDArray

from .._forward.quadrature import gauss, quadrature
from .._records import Array

Index = NDArray[np.intp]
EVERYWHERE = (-np.inf, np.inf)


@cache
def _derivative(terms: int, order: int) -> Array:
    """The matrix that differentiates a Legendre series."""
    matrix = np.zeros((terms, terms))
    matrix[: max(terms - order, 1)] = legendre.legder(np.eye(terms), order)
    return matrix


@cache
def _to_series(points: int, terms: int) -> Array:
    """From the values at the Gauss points, followed by the highest Legendre terms, to a Legendre series."""
    return np.linalg.inv(np.vstack([legendre.legvander(gauss(points)[0], terms - 1), np.eye(terms)[points:]]))


class Space:
    """A state of order m has `points` + m terms per element: one per Gauss point and one per joint.

    So the equations at the Gauss points, the continuity of m - 1 derivatives and the conditions make
    a square system, whichever states and ends the conditions name (de Boor and Swartz's collocation).
    An element's first coefficients are the values at its Gauss points, so an equation gives their rates.
    """

    def __init__(
        self, edges: Array, points: int, orders: Mapping[str, int], lumped: Sequence[str] = ()
    ) -> None:
        """A `lumped` state has one value for the whole mesh."""
        self.edges = edges
        self.widths = np.diff(edges)
        self.points, self.orders, self.lumped = points, orders, lumped
        self.terms = {name: 1 if name in lumped else points + order for name, order in orders.items()}
        starts = np.cumsum(
            [0, *(1 if name in lumped else n * len(self.widths) for name, n in self.terms.items())]
        )
        self.slices = {name: slice(a, b) for name, a, b in zip(orders, starts[:-1], starts[1:], strict=True)}
        self.size = int(starts[-1])

    def quadrature(self, count: int) -> tuple[Array, Array]:
        return quadrature(self.edges, count)

    def columns(self, name: str) -> Index:
        """The indices [element, term] of a state's coefficients."""
        return np.arange(self.size)[self.slices[name]].reshape(-1, self.terms[name])

    def gauss_columns(self, name: str) -> Index:
        """[element, point]: those that hold the values at the Gauss points."""
        return self.columns(name)[:, : self.points]

    def nearest_edges(self, places: Sequence[float]) -> Index:
        return np.abs(self.edges - np.clip(places, self.edges[0], self.edges[-1])[:, None]).argmin(axis=1)

    def basis(
        self, name: str, order: int, x: Array, layer: Sequence[float] = EVERYWHERE
    ) -> tuple[Index, Array]:
        """The columns and weights, each (points, terms), that give a state's derivative at x in a layer."""
        if name in self.lumped:
            return np.full((len(x), 1), self.slices[name].start), np.ones((len(x), 1))
        first, last = self.nearest_edges(layer)
        x = np.clip(x, self.edges[first], self.edges[last])  # infinity is the mesh's far edge
        element = np.searchsorted(self.edges[1:last], x, side="right")
        return self.local_basis(
            name, order, element, 2 * (x - self.edges[element]) / self.widths[element] - 1
        )

    def local_basis(self, name: str, order: int, element: Index, local: Array) -> tuple[Index, Array]:
        terms = self.terms[name]
        weights = legendre.legvander(local, terms - 1) @ (
            _derivative(terms, order) @ _to_series(self.points, terms)
        )
        columns = self.slices[name].start + element[:, None] * terms + np.arange(terms)
        return columns, weights * (2 / self.widths[element, None]) ** order

    def project(self, name: str, values: Array) -> Array:
        """A state's coefficients from its values at `quadrature(terms)`, each [point, column]."""
        terms = self.terms[name]
        if name in self.lumped:
            return values[:1]
        matrix = legendre.legvander(gauss(terms)[0], terms - 1) @ _to_series(self.points, terms)
        found: Array = np.linalg.inv(matrix) @ values.reshape(len(self.widths), terms, -1)
        return found.reshape(values.shape)

    def tails(self, name: str, coefficients: Array) -> Array:
        """The size of each element's last two Legendre terms, the largest over the rows."""
        series = coefficients[:, self.columns(name)] @ _to_series(self.points, self.terms[name]).T
        return np.abs(series[..., -2:]).max(axis=(0, 2))
