"""A run solved for given unknowns, by whichever solver can, and checked for what it asks of them."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from .._classical import Unsolved, Unsupported
from .._errors import InputError
from .._forward.estimates import Estimates
from .._forward.lookups import grid_of
from .._forward.motion import require_thick, thicknesses
from .._forward.response import Response
from .._forward.states import States, deviations
from .._notation import Function, Integral, State, find, free_coordinates
from .._policy import POLICY
from .._problem import Settings
from .._readings import Run
from .._records import TINY, Array


class Solved(NamedTuple):
    """The states change along the estimates' directions, and then by their numerical error."""

    states: States
    solver: str
    error: float  # relative
    # For values [entry, draw], the states with one direction for each. None if that would take long.
    redraw: Callable[[Array], States | None] | None = None


def solved(run: Run, estimates: Estimates, settings: Settings, fitted: Response | None = None) -> Solved:
    """The run's solution, expected to be about as large and as uncertain as the `fitted` one."""
    band, sizes = 0.0, {}
    if fitted:
        points = {name: own[:: POLICY.few + 1] for name, own in grid_of(fitted.run).items()}
        values, spread = fitted.states.values(points), deviations(fitted.states, points)
        band = float(np.min(spread.mean(axis=1) / (values.std(axis=1) + TINY)))
        sizes = dict(zip(fitted.states.names, np.abs(values).max(axis=1), strict=True))
    _require_learned(run, estimates, None)
    try:
        try:
            from .._shooting.scenario import solve_with

            states, error, redraw = solve_with(run, estimates, settings.effort, band, sizes)
            found = Solved(states, "classical", error, redraw)
        except Unsupported:
            from .._training.scenario import train_with

            trained, error = train_with(run, estimates, settings)
            found = Solved(trained, "network", error)
        if not found.error < POLICY.usable:
            raise Unsolved(f"the {found.solver} solver did not reach an error of {POLICY.usable:.1%}")
    except FloatingPointError as failure:
        raise InputError(
            f"These conditions could not be solved: {failure}. Check their signs and values, "
            "or shorten the time; "
            "a fit with a higher effort passes that on."
        ) from None
    _require_learned(run, estimates, found.states)
    response = Response(run, found.states, estimates)
    require_thick(run, {n: response.on_range(*own)[:, 0] for n, own in thicknesses(run).items()})
    return found


def _require_learned(run: Run, estimates: Estimates, states: States | None) -> None:
    """Refuse a table or fitted function that is read beyond its range. Those of states need `states`."""
    response = Response(run, states, estimates)  # type: ignore[arg-type]
    for relation in (*run.model.equations, *run.model.conditions):
        within = {own for node in find(relation.expr, Integral) for own in find(node, Function)}
        for call in find(relation.expr, Function):
            if call.name not in run.inputs and (states or not (find(call, State) or run.model.layout)):
                at = grid_of(run, None if call in within else relation.material)
                response.on_range(call, {name: at[name] for name in free_coordinates(call, tuple(at))})
