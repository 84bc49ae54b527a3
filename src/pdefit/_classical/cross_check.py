"""The simulator's answer for fitted unknowns, cheap enough to run after every fit."""

import warnings
from collections.abc import Mapping

import numpy as np

from .._notation import State
from .._readings.records import Run
from .._records import Array
from .plan import Given, Request, make_plan
from .refine import Accuracy, solve_to

_QUICK = Accuracy(aim=3e-4, work=4.5e5, earliest=1e-2)
_USEFUL = 3e-3


def cross_check(
    run: Run, params: Mapping[str, float], functions: Mapping[str, Given], points: Mapping[str, Array]
) -> tuple[dict[str, Array], float] | None:
    """Each state at the points, and an estimate of the RMS error over the values' spread.

    None where the simulator cannot run the problem within its limit on work.
    """
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")
            arrays = np.broadcast_arrays(*(np.asarray(points[name], float) for name in run.model.coordinates))
            flat = {name: array.ravel() for name, array in zip(run.model.coordinates, arrays, strict=True)}
            requests = [Request(State(name), flat) for name in run.model.states]
            values, error = solve_to(make_plan(run, requests, params, functions), requests, _QUICK)
    except Exception:  # a second opinion that fails, in whatever way, must not cost the user the fit
        return None
    if not error <= _USEFUL:
        return None
    return {name: v.reshape(arrays[0].shape) for name, v in zip(run.model.states, values, strict=True)}, error
