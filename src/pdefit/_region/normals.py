"""The normals of the smooth surface that small facets stand for.

A network cannot follow a normal that jumps from facet to facet, and the part has no such jumps either.
"""

import numpy as np

from .facets import Array, area_vectors, extent, runs, unit, vertex_numbers

SMOOTH = np.cos(np.radians(25))  # facets at a larger angle meet in a true edge
_NARROW = 0.15  # of the part's size; a wider facet is a flat face, whatever its neighbours


def vertex_normals(facets: Array) -> Array:
    """[facet, vertex, axis]: the mean normal of the facets at that vertex which continue this one."""
    count = facets.shape[1]
    vectors = area_vectors(facets)
    flat, widths = unit(vectors), np.linalg.norm(vectors, axis=1)
    weighted = np.repeat(vectors, count, axis=0)
    if count == 3:
        edges = np.roll(facets, -1, axis=1) - facets
        widths = 2 * widths / np.linalg.norm(edges, axis=2).max(axis=1)
        # By angle too, so that it does not matter along which diagonal a strip was cut into triangles.
        cosines = -np.vecdot(unit(edges), unit(np.roll(edges, 1, axis=1)))
        weighted *= np.arccos(np.clip(cosines, -1, 1)).reshape(-1, 1)
    numbers = vertex_numbers(facets).ravel()
    sizes = np.bincount(numbers)
    own, entries = runs((np.cumsum(sizes) - sizes)[numbers], sizes[numbers])
    other = np.argsort(numbers, kind="stable")[entries]
    continues = np.vecdot(flat[own // count], flat[other // count]) > SMOOTH
    sums = np.zeros_like(weighted)
    np.add.at(sums, own[continues], weighted[other[continues]])
    narrow = widths < _NARROW * extent(facets)
    return np.where(narrow[:, None, None], unit(sums).reshape(facets.shape), flat[:, None])
