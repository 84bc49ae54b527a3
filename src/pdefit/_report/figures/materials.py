"""The joints between materials, and their names, on a curve or a map."""

from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np
from matplotlib.axes import Axes
from scipy.ndimage import distance_transform_edt

from ..._records import Array
from ..escaping import figure_label
from .canvas import GREY


class Materials(NamedTuple):
    names: tuple[str, ...]
    numbers: np.ndarray  # at each point of the grid


def materials_at(solution: Any, at: Mapping[str, Array]) -> Materials | None:
    names = getattr(solution, "materials", ())
    return Materials(names, solution.material(**at)) if len(names) > 1 else None


def mark_materials(ax: Axes, at: Mapping[str, Array], found: Materials | None, named: bool = True) -> None:
    if found is None:
        return
    x, *rest = (points.ravel() for points in list(at.values())[: found.numbers.ndim])
    box = {"facecolor": "w", "alpha": 0.7, "lw": 0, "pad": 1.5}
    for n, name in enumerate(found.names):
        if not (inside := found.numbers == n).any() or inside.all():
            continue
        # Each name stands where its material is widest.
        place = np.unravel_index(
            np.argmax(distance_transform_edt(np.pad(inside, 1))), np.add(inside.shape, 2)
        )
        style: dict[str, Any] = {"ha": "center", "va": "center", "fontsize": 9, "bbox": box}
        if rest:
            others = np.ma.masked_where(found.numbers < 0, inside.astype(float))
            ax.contour(x, rest[0], others.T, [0.5], colors="w", linewidths=0.9)
            height = rest[0][place[1] - 1]
        else:
            ax.axvspan(x[inside].min(), x[inside].max(), color=GREY, alpha=0.12 * (n % 2), lw=0)
            height, style["transform"] = 0.95, ax.get_xaxis_transform()
        if named:
            ax.text(x[place[0] - 1], height, figure_label(name, 20), **style)
