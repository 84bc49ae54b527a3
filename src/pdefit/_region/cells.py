"""Triangles or tetrahedra that fill a region, on which to show a field."""

import numpy as np
from scipy.spatial import Delaunay, KDTree

from .facets import Array, Indices, refined, row_numbers
from .region import Region


def filling(region: Region, count: int) -> tuple[Array, Indices]:
    """Points, about `count` along the longest side, and the cells between them."""
    step, dimension = region.size / count, len(region.coordinates)
    # Of points that crowd together the first is kept, so that corners and edges stay sharp.
    edges = region.joints[0][region.sharp]
    outline = [edges, refined(edges, step / 2), refined(region.facets, step)]
    skin = np.concatenate([part.reshape(-1, dimension) for part in outline])
    skin = skin[np.unique(row_numbers(np.floor(skin / (step / 2))), return_index=True)[1]]

    axes = [np.arange(low + step / 2, high, step) for low, high in region.bounds.values()]
    inner = np.stack(np.meshgrid(*axes), axis=-1).reshape(-1, dimension)
    inner = inner[region.columns.inside(inner) & (KDTree(skin).query(inner)[0] > 0.7 * step)]
    points = np.concatenate([skin, inner])
    # Points in one plane are ties that make Qhull twenty times slower, so it is given shaken copies.
    shaken = (points - points.mean(axis=0)) / step + np.random.default_rng(0).normal(0, 1e-5, points.shape)
    cells = Delaunay(shaken).simplices.astype(np.intp)
    volumes = np.linalg.det((points[cells[:, 1:]] - points[cells[:, :1]]) / step)
    cells[volumes < 0, :2] = cells[volumes < 0, 1::-1]
    return points, cells[(abs(volumes) > 1e-6) & region.columns.inside(points[cells].mean(axis=1))]
