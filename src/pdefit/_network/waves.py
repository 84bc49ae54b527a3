"""The sines in space that a problem holds, which its solution is likely to hold too."""

from collections.abc import Sequence

import numpy as np

from .._notation import Call, Number, differentiate, find
from .._policy import POLICY
from .._readings import Run
from .axes import Axis


def wavenumbers(runs: Sequence[Run], axis: Axis) -> tuple[float, ...]:
    """Of the sines and cosines along an axis of space that turn too often for a plain network."""
    calls = {call for run in runs for expr in run.expressions for call in find(expr, Call)}
    slopes = (differentiate(call.arguments[0], axis.name) for call in calls if call.name in ("sin", "cos"))
    rates = {abs(slope.value) for slope in slopes if isinstance(slope, Number) and axis.name != "t"}
    fast = (
        rate for rate in rates if rate * (axis.high - axis.low) > POLICY.window_turns * np.pi * POLICY.most
    )
    return tuple(sorted(fast)[-POLICY.most_waves :])
