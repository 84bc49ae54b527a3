"""The pieces of a boundary, as an array [facet, vertex, axis]: segments in a plane, triangles in space."""

import itertools

import numpy as np
from numpy.typing import NDArray

Array = NDArray[np.float64]
Mask = NDArray[np.bool_]
Indices = NDArray[np.intp]

ROUNDING = 1e-6  # of a part's size; STL files hold single precision


def extent(facets: Array) -> float:
    """The longest side of the box around them."""
    return float(np.ptp(facets, axis=(0, 1)).max())


def area_vectors(facets: Array) -> Array:
    """A vector for each facet: normal to it, and as long as the facet is large."""
    edges = facets[:, 1:] - facets[:, :1]
    if facets.shape[1] == 2:
        return edges[:, 0, ::-1] * [1.0, -1.0]
    return np.cross(edges[:, 0], edges[:, 1]) / 2


def unit(vectors: Array) -> Array:
    return vectors / np.maximum(np.linalg.norm(vectors, axis=-1, keepdims=True), 1e-300)


def row_numbers(rows: np.ndarray) -> Indices:
    """A number for each row, which equal rows share."""
    order = np.lexsort(rows.T)
    numbers = np.zeros(len(rows), np.intp)
    numbers[order[1:]] = np.cumsum(np.diff(rows[order], axis=0).any(axis=1))
    return numbers


def vertex_numbers(facets: Array) -> Indices:
    """[facet, vertex]: a number that vertices at one place share."""
    points = facets.reshape(-1, facets.shape[-1])
    # The shift keeps round numbers away from the edges between cells.
    cells = np.floor((points - points.min(axis=0)) / (0.1 * ROUNDING * extent(facets)) + 0.37)
    return row_numbers(cells).reshape(facets.shape[:2])


def ridges(facets: Array) -> tuple[Array, Indices]:
    """Each facet's ends or edges, in a row, with a number that those of neighbours share."""
    count = facets.shape[1]
    own = list(itertools.combinations(range(count), count - 1))
    numbers = np.sort(vertex_numbers(facets)[:, own].reshape(-1, count - 1), axis=1)
    return facets[:, own].reshape(-1, count - 1, count), row_numbers(numbers)


def runs(starts: Indices, lengths: Indices) -> tuple[Indices, Indices]:
    """The ranges written out in a row: the range that each entry is from, and the entry."""
    source = np.repeat(np.arange(len(starts)), lengths)
    return source, np.arange(len(source)) + (starts - np.cumsum(lengths) + lengths)[source]


def _split(facets: Array, chosen: Mask, i: int, j: int, share: Array | float) -> tuple[Array, Indices]:
    """The chosen facets cut in two on their edge from vertex i to j, and each facet's parent."""
    first, second = facets[chosen], facets[chosen]
    first[:, i] = second[:, j] = first[:, i] + np.reshape(share, (-1, 1)) * (first[:, j] - first[:, i])
    parents = np.concatenate([np.flatnonzero(mask) for mask in (~chosen, chosen, chosen)])
    return np.concatenate([facets[~chosen], first, second]), parents


def cut(facets: Array, axis: int, level: float) -> tuple[Array, Indices]:
    """The same surface with no facet across a plane, and each facet's parent."""
    parents, slack = np.arange(len(facets)), ROUNDING * extent(facets)
    for i, j in itertools.combinations(range(facets.shape[1]), 2):
        a, b = facets[:, i, axis] - level, facets[:, j, axis] - level
        across = (a * b < 0) & (np.minimum(abs(a), abs(b)) > slack)
        facets, own = _split(facets, across, i, j, a[across] / (a - b)[across])
        parents = parents[own]
    return facets, parents


def refined(simplices: Array, longest: float) -> Array:
    """The same points, segments or triangles, halved until no edge is longer than `longest`."""
    pairs = list(itertools.combinations(range(simplices.shape[1]), 2))
    count = -1
    while len(simplices) > count:
        count = len(simplices)
        for n, (i, j) in enumerate(pairs):
            lengths = np.array([np.linalg.norm(simplices[:, a] - simplices[:, b], axis=1) for a, b in pairs])
            simplices, _ = _split(
                simplices, (lengths.argmax(axis=0) == n) & (lengths[n] > longest), i, j, 0.5
            )
    return simplices


def distances(points: Array, facets: Array) -> Array:
    """The distance from each point to the facet in the same row."""
    normals = unit(area_vectors(facets))
    nearest, above = np.full(len(points), np.inf), np.full(len(points), facets.shape[1] == 3)
    for start, end in zip(facets.swapaxes(0, 1), np.roll(facets, -1, axis=1).swapaxes(0, 1), strict=True):
        edge, offset = end - start, points - start
        share = np.clip(np.vecdot(offset, edge) / np.vecdot(edge, edge), 0, 1)
        nearest = np.minimum(nearest, np.linalg.norm(offset - share[:, None] * edge, axis=1))
        if facets.shape[1] == 3:
            above &= np.vecdot(np.cross(edge, offset), normals) >= 0
    return np.where(above, abs(np.vecdot(points - facets[:, 0], normals)), nearest)
