"""The values of [derived], with their intervals."""

from collections.abc import Mapping, Sequence

import numpy as np

from .._errors import InputError
from .._forward.response import Response
from .._forward.solution import Solution
from .._notation import Expr, Function, State, find
from .._policy import POLICY
from .._problem import Problem
from .._readings import Run
from .._records import Check, Estimate, Labels
from .._statistics.propagation import Propagation
from .._units import measure
from .verdict import listed


def derived_values(
    problem: Problem,
    runs: Sequence[Run],
    solutions: Mapping[str, Solution],
    params: Mapping[str, Estimate],
    labels: Labels,
    student: float | None,
) -> tuple[dict[str, Estimate], list[Check]]:
    """The derived estimates by label, and a warning if any has no value.

    `student` is the factor on the bands' variance, or None where there are no intervals.
    """
    exprs = [problem.derived_in(run.model, run.domain) for run in runs] if problem.derived else []
    unfixed, found, causes = not all(own.identifiable for own in params.values()), {}, []
    for name, text in problem.derived.items():
        unit = measure(problem.units[name]).text if name in problem.units else labels.units.get(text)
        alike = len({own[name] for own in exprs}) == 1 and not _is_local(exprs[0][name], runs[0])
        for run, own in list(zip(runs, exprs, strict=True))[: 1 if alike else None]:
            label = name if alike or len(runs) == 1 else f"{name}[{run.model.experiment}]"
            states, estimates, _ = solutions[run.model.experiment].ingredients()
            propagation = Propagation(Response(run, states, estimates), params)
            try:
                value, deviation, low, high = (float(part[0]) for part in propagation(own[name], {}))
            except InputError as error:
                value = deviation = low = high = np.nan
                causes.append(str(error))
            if not np.isfinite(value) or student is None:
                found[label] = Estimate(value, None, None, unit=unit)
            elif unfixed and not deviation < abs(value):
                found[label] = Estimate(value, None, None, False, unit)
            else:
                interval = low, np.inf if np.isnan(high) else high
                found[label] = Estimate(value, deviation / student**0.5, interval, unit=unit)
    if not (lost := [name for name, own in found.items() if not np.isfinite(own.value)]):
        return found, []
    cause = causes[0] if causes else "It never happens within the record, or lies outside the region."
    message = f"There is no value for {listed(lost[: POLICY.named])}. {cause}"
    return found, [Check("derived", "warning", False, message)]


def _is_local(expr: Expr, run: Run) -> bool:
    """Whether it differs between experiments even where its text does not."""
    return bool(find(expr, State)) or any(own.name in run.inputs for own in find(expr, Function))
