"""The states that a network must keep positive, and so gives as exponentials."""

from collections.abc import Sequence

import numpy as np

from .._notation import ZERO, Number, Parameter, Power, State, find, plain_state, rewrite
from .._policy import POLICY
from .._problem import given_value
from .._readings import Run


def positive_states(runs: Sequence[Run], spreads: Sequence[dict[str, float]]) -> tuple[str, ...]:
    """Those that cannot pass zero, and that start far below their range or have an unknown power.

    Beside a state that is not read, and so is arbitrary at first, an exponential runs away.
    """
    if any(
        {plain_state(own.expr) for own in run.series} < set(run.model.states) and run.series for run in runs
    ):
        return ()
    return tuple(
        name
        for name in runs[0].model.states
        if all(
            _keeps_sign(run, name) and _needs_it(run, name, own[name])
            for run, own in zip(runs, spreads, strict=True)
        )
    )


def _keeps_sign(run: Run, name: str) -> bool:
    """Whether zero solves its own equation, which must be an ordinary one of the first order."""
    states = {own.expr: [s for s in find(own.expr, State) if s.name == name] for own in run.model.equations}
    own = [expr for expr, found in states.items() if any(state.by for state in found)]
    if len(run.model.coordinates) > 1 or len(own) != 1 or any(len(s.by) > 1 or s.at for s in states[own[0]]):
        return False
    return rewrite(own[0], lambda node: ZERO if node in states[own[0]] else None) == ZERO


def _needs_it(run: Run, name: str, spread: float) -> bool:
    given = [
        found[1] for own in run.model.conditions if (found := given_value(own.expr)) and found[0].name == name
    ]
    starts = [own.value for own in given if isinstance(own, Number)]
    read = np.concatenate([starts, *(own.values for own in run.series if plain_state(own.expr) == name)])
    powers = [own for equation in run.model.equations for own in find(equation.expr, Power)]
    raised = any(State(name) in find(own.base, State) and find(own.exponent, Parameter) for own in powers)
    if starts:
        return 0 < starts[0] < (np.inf if raised else POLICY.faint * spread)
    return raised and read.sum() > 0
