"""A solid part, with a field painted on its surface."""

from typing import Any

import numpy as np
from matplotlib.cm import ScalarMappable
from matplotlib.colors import Normalize
from mpl_toolkits.mplot3d.art3d import Poly3DCollection  # type: ignore[import-untyped]

from ..._records import Array, Labels
from ..._region import Region
from ..._region.facets import area_vectors, refined, unit
from ..escaping import figure_label
from .canvas import COLOURS, PANEL, Picture, blank, limits, named

_VIEWS = ((28, -55), (-28, 125))  # elevation and azimuth: from two opposite corners


def skin(region: Region) -> Array:
    """Triangles small enough to take one colour each."""
    return refined(region.facets, region.size / 30)


def painted(
    state: str, when: str, labels: Labels, region: Region, triangles: Array, values: Array
) -> Picture:
    title = state + when
    figure = blank((2 * PANEL[0], 1.15 * PANEL[1]), f"{title} on the surface of the part, from two sides")
    scale = ScalarMappable(Normalize(*limits(values)), COLOURS)
    normals = unit(area_vectors(triangles))
    for n, (elevation, azimuth) in enumerate(_VIEWS, 1):
        ax: Any = figure.add_subplot(1, len(_VIEWS), n, projection="3d", proj_type="ortho")
        up, round_ = np.radians([elevation, azimuth])
        towards = np.array([np.cos(up) * np.cos(round_), np.cos(up) * np.sin(round_), np.sin(up)])
        facing = normals @ towards
        colours = scale.to_rgba(values)
        colours[:, :3] *= 0.65 + 0.35 * abs(facing)[:, None]  # faces of one colour would merge
        seen = facing > 0
        ax.add_collection3d(
            Poly3DCollection(triangles[seen], facecolors=colours[seen], antialiased=False, rasterized=True)
        )
        for letter, (name, ends) in zip("xyz", region.bounds.items(), strict=True):
            ax.set(**{f"{letter}label": named(labels, name), f"{letter}lim": ends})
        ax.set_box_aspect(np.ptp(triangles, axis=(0, 1)), zoom=0.9)
        ax.view_init(elevation, azimuth)
        ax.tick_params(labelsize=8)
        ax.locator_params(nbins=4)
    figure.colorbar(scale, ax=figure.axes, shrink=0.8, pad=0.08, label=named(labels, state))
    figure.suptitle(figure_label(title), fontsize=11)
    return figure
