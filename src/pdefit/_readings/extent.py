"""An experiment's domain, from what is given, the readings, the conditions and the inputs."""

import math
from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace

import numpy as np

from .._errors import InputError
from .._notation import Number, State, find
from .._problem import Model, laid_out
from .records import Input, Series
from .sensors import fixed_places, reach_back, spell

Ranges = dict[str, tuple[float, float]]
Inputs = Mapping[str, Input]


def _slack(low: float, high: float) -> float:
    """The tolerance at a range's ends, so that 0.003 + 0.005*7 is inside one that ends at 0.038."""
    ends = [abs(end) for end in (low, high) if math.isfinite(end)]
    return max(1e-9 * (high - low) if len(ends) == 2 else 0.0, 1e-14 * max(ends, default=0.0))


def within_inputs(given: Ranges, model: Model, inputs: Inputs) -> Ranges:
    """The ranges in which readings can be used. An end that is left open stops where an input does."""
    along = model.coordinates[-1]
    low, high = given[along]
    required = [end for end in (low, high, *model.positions(along)) if math.isfinite(end)]
    for name, own in inputs.items():
        first, last = own.span
        slack = _slack(first, last)
        for end in required:
            if not first - slack <= end <= last + slack:
                raise InputError(
                    f"The input '{name}' is measured from {along} = {first:.10g} to {last:.10g}, "
                    "but the domain or a "
                    f"condition reaches {along} = {end:.10g}. An input is never extrapolated: "
                    "add its value there, or move that end."
                )
        low = low if math.isfinite(given[along][0]) else max(low, first)
        high = high if math.isfinite(given[along][1]) else min(high, last)
    return {**given, along: (low, high)}


def crop(series: Series, ranges: Ranges, checked: Collection[str] = ()) -> Series:
    """The readings inside the ranges, which may be none. Along the `checked` coordinates all are kept."""
    inside = np.ones(len(series.values), bool)
    points, position = dict(series.points), dict(series.position)
    for name, (low, high) in ranges.items():
        slack = math.inf if name in checked else _slack(low, high)
        inside &= all(low - slack <= place <= high + slack for place in fixed_places(series, name))
        if back := reach_back(series, name):
            inside &= series.coordinates[name] - back >= low - slack
        if name in points:
            inside &= (points[name] >= low - slack) & (points[name] <= high + slack)
            points[name] = points[name].clip(low, high)
        if name in position:
            position[name] = min(max(position[name], low), high)
    return replace(series, points=points, position=position).subset(inside)


def require_inside(series: Sequence[Series], model: Model) -> None:
    """Refuse a sensor outside the region. That is a mistake, where a reading outside [domain] is a choice."""
    if not (region := model.region):
        return
    for one in series:
        for site in {state.at for state in find(one.expr, State)}:
            at = one.coordinates | {
                name: np.full(len(one.values), place.value if isinstance(place, Number) else np.nan)
                for name, place in site
            }
            # A position that is itself an unknown cannot be checked.
            if not all(name in at and np.isfinite(at[name]).all() for name in region.coordinates):
                continue
            places = np.unique(region.stacked(at), axis=0)
            outside = places[~region.contains(dict(zip(region.coordinates, places.T, strict=True)))]
            if len(outside):
                first = spell(dict(zip(region.coordinates, outside[0], strict=True)))
                more = f", as are {len(outside) - 1:,} more of its positions" if len(outside) > 1 else ""
                raise InputError(
                    f"The sensor '{one.name}' at {first} is outside the region{more}. "
                    f"The region has {region.spans}. Check the position and its units, or drop those "
                    "readings with exclude."
                )


def in_materials(
    model: Model, series: Sequence[Series], given: Ranges, earlier: Sequence[float] = ()
) -> tuple[Model, list[Series], Ranges]:
    """The model, its readings and its ranges on the coordinates of the solvers.

    `earlier` is the reach of readings that are no longer at hand.
    """
    assert model.layout
    axis = model.layout.tiling.axis
    seen = [
        float(end(s.coordinates[axis])) for s in series if axis in s.coordinates for end in (np.min, np.max)
    ]
    seen += [float(s.values.max()) for s in series if s.expr in model.layout.tiling.ends]
    seen += earlier
    model = laid_out(model, seen)
    layout = model.layout
    assert layout
    placed = []
    for one in series:
        try:
            placed.append(replace(one, expr=layout.sensor(one.expr, one.coordinates)))
        except InputError as error:
            raise InputError(f"The sensor '{one.name}': {error}") from None
    if layout.mapped:
        finite = [place for place in layout.reference if math.isfinite(place)]
        span = float(np.ptp([*finite, *seen])) or 1.0
        low, high = np.nan_to_num(layout.reference, neginf=finite[0] - span, posinf=finite[-1] + span)[
            [0, -1]
        ]
        given = {**given, axis: (float(low), float(high))}
    return model, placed, given


def spelled(
    model: Model, domain: Mapping[str, tuple[float, float]], digits: int = 10
) -> dict[str, tuple[str, str]]:
    """The ends of each range as text, with the user's own expressions for the ends of layers."""
    ranges = {name: (f"{low:.{digits}g}", f"{high:.{digits}g}") for name, (low, high) in domain.items()}
    if model.layout and model.layout.mapped:
        tiling = model.layout.tiling
        ranges[tiling.axis] = tiling.texts[0], tiling.texts[-1]
    return ranges


def domain(given: Ranges, model: Model, series: Sequence[Series], inputs: Inputs) -> Ranges:
    """The given ranges, with open ends closed at the outermost reading, condition or input."""
    ranges = {}
    for name, (low, high) in given.items():
        seen = [place for one in series for place in fixed_places(one, name)]
        seen += [end(one.points[name]) for one in series if name in one.points for end in (np.min, np.max)]
        seen += [one.coordinates[name].min() - back for one in series if (back := reach_back(one, name))]
        if not seen and inputs and name == model.coordinates[-1]:
            rows = np.concatenate([own.times for own in inputs.values()])
            seen = list(np.clip(rows, *within_inputs(given, model, inputs)[name]))
        conditions = model.positions(name)
        seen += [end for end in (low, high, *conditions) if math.isfinite(end)]
        start = low if math.isfinite(low) else float(min(seen, default=math.inf))
        stop = high if math.isfinite(high) else float(max(seen, default=-math.inf))
        if not start < stop:
            start = -math.inf if -math.inf in conditions and math.isinf(low) else start
            stop = math.inf if math.inf in conditions and math.isinf(high) else stop
        if not start < stop:
            cause = (
                f"all readings and conditions are at {name} = {seen[0]:.10g}"
                if seen
                else "nothing gives its range"
            )
            place = f" in {model.experiment}" if model.experiment else ""
            raise InputError(f"'{name}' has no extent{place}: {cause}. Add {name} = [low, high] to [domain].")
        ranges[name] = (start, stop)
    return ranges
