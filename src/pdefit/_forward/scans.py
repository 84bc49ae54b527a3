"""Along one coordinate: the points to integrate over, the extremes, and the first crossing."""

from collections.abc import Callable
from typing import Any

import numpy as np

from .._notation import Expr, Integral, Search, find
from .._records import Array

Along = Callable[[Array], Array]  # places [point, place] to values [point, place, variant]

_SAMPLES = 100_000  # of all points and nested scans together
_FEWEST, _MOST = 16, 16_384  # along one coordinate; the most follow some hundreds of cycles
_ZOOM, _ZOOMS = 17, 5  # each narrows a bracket eightfold or more
_NEAR = np.geomspace(1e-8, 1, 40)  # of the range, to each side of a crossing
PANEL_NODES = 3  # of Gauss's rule, between two points of a scan


def _depth(node: Expr) -> int:
    inner = (own for own in find(node.children[0], Expr) if isinstance(own, Search | Integral))
    return 1 + max(map(_depth, inner), default=0)


def scan_points(node: Search | Integral, low: float, high: float, events: Array, points: int) -> Array:
    """Even points over the range, and more just after the start and each event, where change is fast."""
    count = np.clip((_SAMPLES / points) ** (1 / _depth(node)), _FEWEST, _MOST)
    count = int(count / (PANEL_NODES if isinstance(node, Integral) else 1))
    starts = np.append(low, events[(low < events) & (events < high)])
    after = starts[:, None] + (high - low) * np.geomspace(1e-6, 1, max(count // 4 // len(starts), 4))
    return np.unique(np.clip([*np.linspace(low, high, count), *starts, *after.ravel()], low, high))


def searched(kind: str, places: Array, plain: Along, varied: Along) -> Array:
    """[point, variant]: the highest value, the lowest or the first zero, from a scan of rising `places`.

    Only the estimate, `plain`, is searched. Its variants are read near the place found.
    """
    rows, span = np.arange(len(places)), (places[:, :1], places[:, -1:])
    for _ in range(_ZOOMS):
        values = plain(places)
        if kind == "when":
            best = _crossing(values)[0][:, 0]
        else:
            best = np.nan_to_num(values[..., 0] * (1 if kind == "highest" else -1), nan=-np.inf).argmax(
                axis=1
            )
        found = places[rows, best][:, None]
        low, high = (
            places[rows, np.clip(best + side, 0, places.shape[1] - 1)] for side in (-1, kind != "when")
        )
        places = np.linspace(low, high, _ZOOM, axis=1)
    if kind != "when":
        # To first order, an extreme's own move does not change its value.
        return varied(found)[:, 0]
    places = np.clip(found + (span[1] - span[0]) * np.r_[-_NEAR[::-1], 0, _NEAR], *span)
    after, crosses = _crossing(values := varied(places))
    before = np.maximum(after - 1, 0)
    a, b = (np.take_along_axis(values, own[:, None], axis=1)[:, 0] for own in (before, after))
    low, high = (np.take_along_axis(places, own, axis=1) for own in (before, after))
    with np.errstate(all="ignore"):
        return np.where(crosses, low + (high - low) * np.nan_to_num(a / (a - b), nan=1.0), np.nan)


def _crossing(values: Array) -> tuple[np.ndarray, Any]:
    """[point, variant]: the first place at which the sign has changed, and whether there is one."""
    first = np.take_along_axis(values, np.isfinite(values).argmax(axis=1)[:, None], axis=1)
    crossed = values * np.sign(first) <= 0
    return crossed.argmax(axis=1), crossed.any(axis=1)
