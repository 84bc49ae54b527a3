"""An experiment's domain, from what is given, the readings, the conditions and the inputs."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np

from .._errors import InputError
from .._problem import Model
from .._records import Array
from .records import Series
from .sensors import fixed_places, take

Ranges = dict[str, tuple[float, float]]
Inputs = Mapping[str, tuple[Array, Array]]


def _slack(low: float, high: float) -> float:
    """Rounding must not push a sensor at 0.003 + 0.005*7 out of a domain that ends at 0.038."""
    ends = [abs(end) for end in (low, high) if math.isfinite(end)]
    return max(1e-9 * (high - low) if len(ends) == 2 else 0.0, 1e-14 * max(ends, default=0.0))


def within_inputs(given: Ranges, model: Model, inputs: Inputs) -> Ranges:
    """The ranges in which readings can be used. An end that is left open stops where an input does."""
    along = model.coordinates[-1]
    low, high = given[along]
    required = [end for end in (low, high, *model.positions(along)) if math.isfinite(end)]
    for name, (times, _) in inputs.items():
        first, last = float(times[0]), float(times[-1])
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


def crop(series: Series, ranges: Ranges) -> Series:
    """The readings inside the ranges, which may be none."""
    inside = np.ones(len(series.values), bool)
    points, position = dict(series.points), dict(series.position)
    for name, (low, high) in ranges.items():
        slack = _slack(low, high)
        inside &= all(low - slack <= place <= high + slack for place in fixed_places(series, name))
        if name in points:
            inside &= (points[name] >= low - slack) & (points[name] <= high + slack)
            points[name] = points[name].clip(low, high)
        if name in position:
            position[name] = min(max(position[name], low), high)
    return take(replace(series, points=points, position=position), inside)


def domain(given: Ranges, model: Model, series: Sequence[Series], inputs: Inputs) -> Ranges:
    ranges = {}
    for name, (low, high) in given.items():
        seen = [place for one in series for place in fixed_places(one, name)]
        seen += [end(one.points[name]) for one in series if name in one.points for end in (np.min, np.max)]
        if not seen and inputs and name == model.coordinates[-1]:
            seen = list(within_inputs(given, model, inputs)[name])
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
