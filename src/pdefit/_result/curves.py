"""The fit between the readings of a sensor that has few, so that its line is not a polygon."""

from contextlib import suppress
from functools import cache, partial
from typing import TYPE_CHECKING

import numpy as np

from .._errors import InputError
from .._records import Array, Outcome, Trace
from .._report.grids import axis
from .._report.traces import Curves, along

if TYPE_CHECKING:
    from .._scenario.asking import Answer

_POINTS = 300  # about one for each pixel across a panel
_AGREEMENT = 0.01  # of the line's range: about its thickness


def fitted_curves(outcome: Outcome) -> Curves:
    from .._scenario import answer

    answers = cache(partial(answer, outcome))

    def curve(trace: Trace) -> tuple[Array, Array] | None:
        if (name := along(trace)) and len(np.unique(trace.points[name])) < _POINTS / 3:
            with suppress(InputError):  # a fit saved by 0.1.0 keeps too little
                return _curve(trace, name, answers(trace.experiment))
        return None

    return curve


def _curve(trace: Trace, name: str, answer: "Answer") -> tuple[Array, Array] | None:
    """None where the readings are not the expression's value at a point, as with means over a window."""
    run, own = answer.response.run, trace.points[name]
    dense = np.union1d(axis(own.min(), own.max(), _POINTS), own)
    fixed = {**trace.position, **{key: column[0] for key, column in trace.points.items()}}
    points = {key: np.full(len(dense), value) for key, value in fixed.items()} | {name: dense}
    values = answer.response.read(run.model.question(trace.reads, run.domain, {}), points)[:, 0]
    values = values + (trace.offset.value if trace.offset else 0.0)
    gap = np.abs(np.interp(own, dense, values) - trace.fitted).max()
    return (dense, values) if gap <= _AGREEMENT * np.ptp(values) else None
