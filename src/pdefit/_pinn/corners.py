"""Less weight where two faces with conditions meet.

Conditions seldom agree in a corner, as when one end of a rod is plunged into ice. No network can follow the
solution there, and its residual would outweigh all the rest, though it has next to no effect on the solution.
"""

import itertools

import numpy as np

from .._problem import Model
from .._records import Array
from .sheet import Sheet

_REACH = 0.2  # as a share of the domain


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
    return factors
