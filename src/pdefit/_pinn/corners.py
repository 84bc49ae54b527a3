"""Less weight where two faces with conditions meet.

Conditions seldom agree in a corner, as when one end of a rod is plunged into ice. No network can follow the
solution there, and its residual would outweigh all the rest, though it has next to no effect on the solution.

A region's boundary has such corners where one condition gives way to another. Where it turns inward, the
solution's slope is infinite even under one condition.
"""

import itertools
from collections.abc import Sequence
from functools import lru_cache
from typing import TYPE_CHECKING

import numpy as np

from .._notation import State, find
from .._problem import Model
from .._records import Array
from .._region import Patch, Region
from .._region.facets import refined
from .._region.wedges import Wedge, angles, wedges
from .sheet import Sheet

if TYPE_CHECKING:
    from scipy.spatial import KDTree

_REACH = 0.2  # as a share of the domain
_REGION_REACH = 0.1  # as a share of the region's size
# Of the distance. From 1 up, a point source could hide in the corner of a region at no cost to the equation;
# below 1/3, the true solution's own residual would be infinite there.
_REGION_POWERS = {"equations": 0.8, "conditions": 0.3}


def taper(model: Model, sheet: Sheet) -> Array:
    """For each row, a factor that falls to zero towards a corner."""
    axes = sheet.setting.frame.axes
    faces = [
        (axis, end)
        for axis in axes
        for end in (-1, 1)
        if any(abs(axis.unit(place) - end) < 1e-9 for place in model.positions(axis.name))
    ]
    corners = [pair for pair in itertools.combinations(faces, 2) if pair[0][0] != pair[1][0]]
    factors = np.ones(sheet.rows)
    for term, span in zip(sheet.terms, sheet.spans, strict=True):
        sites = [dict(site) for site in term.formula.sites]
        fixed = {name: getattr(place, "value", np.nan) for site in sites[:1] for name, place in site.items()}
        at = {**fixed, **term.points}
        for corner in corners:
            if any(axis.name in term.points for axis, _ in corner):
                a, b = (np.abs(axis.unit(at.get(axis.name, np.nan)) - end) / 2 for axis, end in corner)
                closeness = np.fmin(np.hypot(a, b) / _REACH, 1.0)
                factors[span] *= closeness ** (1.5 if term.kind == "equations" else 1.0)
        if (region := model.region) and set(region.coordinates) <= set(term.points):
            points, patches = region.stacked(at), tuple(c.patch for c in model.conditions if c.patch)
            singular, held = _landmarks(region, patches)
            closeness = np.fmin(singular.query(points)[0] / (_REGION_REACH * region.size), 1.0)
            factors[span] *= closeness ** _REGION_POWERS.get(term.kind, 0.0)
            for axis, end in faces:
                if axis.name not in region.coordinates:
                    a = np.abs(axis.unit(at.get(axis.name, np.nan)) - end) / 2
                    b = np.divide(
                        held.query(points, distance_upper_bound=_REACH * region.size)[0], region.size
                    )
                    closeness = np.fmin(np.hypot(a, b) / _REACH, 1.0)
                    factors[span] *= closeness ** (1.5 if term.kind == "equations" else 1.0)
    return factors


def singular_parts(models: Sequence[Model]) -> tuple[Wedge, ...]:
    """What the networks need beside the coordinates to follow a solution into the corners of a region."""
    if not (region := models[0].region):
        return ()
    angle, (first, second) = angles(region), region.joints[1]
    changes, values = np.zeros((2, len(angle)), bool)
    for condition in (condition for model in models for condition in model.conditions):
        if condition.patch:
            ends = condition.patch.mask[first] != condition.patch.mask[second]
            changes |= ends
            values |= ends & (not any(state.by for state in find(condition.expr, State)))
    # Where a given value ends, the power halves. Above 2, the equation's terms stay finite without help.
    powers = np.pi / angle / (1 + values)
    return wedges(region, np.where(region.reentrant | (changes & (powers < 2.1)), powers, np.nan))


@lru_cache(maxsize=16)
def _landmarks(region: Region, patches: tuple[Patch, ...]) -> tuple["KDTree", "KDTree"]:
    """Points along the region's singular corners and edges, and over the boundaries that have conditions."""
    from scipy.spatial import KDTree

    places, (first, second) = region.joints
    singular, held = region.reentrant.copy(), ~region.whole.mask
    for patch in patches:
        singular |= patch.mask[first] != patch.mask[second]
        held |= patch.mask
    dimension = len(region.coordinates)
    return (
        KDTree(refined(places[singular], 2e-3 * region.size).reshape(-1, dimension)),
        KDTree(refined(region.facets[held], 2e-2 * region.size).reshape(-1, dimension)),
    )
