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
from .._policy import POLICY
from .._problem import Model, Relation
from .._records import ROUNDING, Array
from .._region import Patch, Region
from .._region.facets import refined
from .._region.wedges import Wedge, angles, holes, wedges
from .residuals import ResidualBlock

if TYPE_CHECKING:
    from scipy.spatial import KDTree


def taper(model: Model, block: ResidualBlock) -> Array:
    """For each row, a factor that falls to zero towards a corner."""
    frame = block.context.frame
    axes = frame.boxes[block.home % frame.materials]
    faces = [
        (axis, end)
        for axis in axes
        for end in (-1, 1)
        if any(abs(axis.unit(place) - end) < ROUNDING for place in model.positions(axis.name))
    ]
    corners = [pair for pair in itertools.combinations(faces, 2) if pair[0][0] != pair[1][0]]
    factors = np.ones(block.rows)
    for term, span in zip(block.terms, block.spans, strict=True):
        sites = [dict(site) for site in term.formula.sites]
        fixed = {name: getattr(place, "value", np.nan) for site in sites[:1] for name, place in site.items()}
        at = {**fixed, **term.points}
        for corner in corners:
            if any(axis.name in term.points for axis, _ in corner):
                a, b = (np.abs(axis.unit(at.get(axis.name, np.nan)) - end) / 2 for axis, end in corner)
                factors[span] *= _falling(np.hypot(a, b), term.kind)
        if (region := model.region) and set(region.coordinates) <= set(term.points):
            points, patches = region.stacked(at), tuple(c.patch for c in _on_boundary(model) if c.patch)
            singular, held = _landmarks(region, patches)
            closeness = np.fmin(singular.query(points)[0] / (POLICY.corner_reach / 2 * region.size), 1.0)
            factors[span] *= closeness ** (
                0.0 if term.kind == "links" else POLICY.wedge_powers[term.kind != "equations"]
            )
            for axis, end in faces:
                if axis.name not in region.coordinates:
                    a = np.abs(axis.unit(at.get(axis.name, np.nan)) - end) / 2
                    b = np.divide(
                        held.query(points, distance_upper_bound=POLICY.corner_reach * region.size)[0],
                        region.size,
                    )
                    factors[span] *= _falling(np.hypot(a, b), term.kind)
    return factors


def _on_boundary(model: Model) -> list[Relation]:
    return [own for own in model.conditions if own.patch and own.counted]


def _falling(distance: Array, kind: str) -> Array:
    return np.fmin(distance / POLICY.corner_reach, 1.0) ** (
        POLICY.corner_power if kind == "equations" else 1.0
    )


def singular_parts(models: Sequence[Model]) -> tuple[Wedge, ...]:
    """What the networks need beside the coordinates to follow a solution into the corners of a region."""
    if not (region := models[0].region):
        return ()
    angle, (first, second) = angles(region), region.joints[1]
    changes, values = np.zeros((2, len(angle)), bool)
    for condition in (condition for model in models for condition in _on_boundary(model)):
        if condition.patch:
            ends = condition.patch.mask[first] != condition.patch.mask[second]
            changes |= ends
            values |= ends & (not any(state.by for state in find(condition.expr, State)))
    # Where a given value ends, the power halves. Above 2, the equation's terms stay finite without help.
    powers = np.pi / angle / (1 + values)
    singular = region.reentrant | (changes & (np.round(powers, 1) <= 2))
    return (*wedges(region, np.where(singular, powers, np.nan)), *holes(region))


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
        KDTree(refined(places[singular], POLICY.detail**2 * region.size).reshape(-1, dimension)),
        KDTree(refined(region.facets[held], POLICY.detail * region.size).reshape(-1, dimension)),
    )
