"""The sines that a problem holds, which its solution is likely to hold too."""

from collections.abc import Sequence

import numpy as np

from .._notation import Call, Number, differentiate, find
from .._policy import POLICY
from .._readings import Run
from .axes import Axis


def wavenumbers(runs: Sequence[Run], axis: Axis) -> tuple[float, ...]:
    """Of the sines and cosines along an axis that turn too often for a plain network."""
    # Windows cope with time, or with a lone coordinate, at little cost unless each holds a large network.
    if len(runs[0].model.coordinates) <= 1 + (axis.name == "t"):
        return ()
    calls = {call for run in runs for expr in run.expressions for call in find(expr, Call)}
    slopes = (differentiate(call.arguments[0], axis.name) for call in calls if call.name in ("sin", "cos"))
    rates = {abs(slope.value) for slope in slopes if isinstance(slope, Number)}
    least = POLICY.most * POLICY.window_turns * np.pi / (axis.high - axis.low)
    return tuple(sorted(rate for rate in rates if rate > least)[-POLICY.most_waves :])
