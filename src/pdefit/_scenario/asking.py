"""From a saved fit and a question to the solution that answers it."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from .._errors import InputError, excerpt
from .._forward.response import Response, Variants
from .._forward.states import is_forecast
from .._notation import Integral, State, find, fixed_at
from .._problem import Changes, Model, Problem, free_edges, unstated_starts
from .._problem.problem import replaced
from .._readings import Run
from .._records import Array, Outcome
from .restoring import changed_inputs, restored_problem, restored_ranges, restored_run
from .solving import solved
from .starts import Continued, started


class Answer(NamedTuple):
    problem: Problem
    response: Response
    solver: str  # which gave the states
    error: float | None = None  # of a new solution, relative
    # For variants to first order, the same ones solved for in full.
    resolver: Callable[[Response], Response | None] | None = None


def answer(
    outcome: Outcome, experiment: str, changes: Changes | None = None, until: float = -np.inf
) -> Answer:
    """The fitted solution, or a new one if there are `changes` or the last time, `until`, is a forecast."""
    solution: Any = outcome.solutions[experiment]
    states, estimates, setup = solution.ingredients()
    problem = restored_problem(outcome, experiment, setup, Changes())
    model = fitted_model = problem.model(experiment)
    run = restored_run(model, dict(setup.domain), setup, setup.inputs)
    fitted = Response(run, states, estimates.declared_as(run.model.unknowns))
    time = model.coordinates[-1]
    begin, end = setup.domain[time]
    if not changes and not is_forecast(setup.domain, model.periodic, until):
        return Answer(problem, fitted, outcome.solver)

    inputs, ranges = setup.inputs, dict(setup.domain)
    if changes:
        problem = restored_problem(outcome, experiment, setup, changes)
        model = problem.model(experiment)
        inputs, ranges = (
            changed_inputs(outcome, model, setup, changes),
            restored_ranges(model, fitted_model, setup),
        )
        _require_replacing(changes, fitted)
        begin, end = ranges[time]
        if time not in changes.domain and np.isfinite(until):
            end = min([end, *(own.span[1] for own in inputs.values())])
    if time == "t" or len(ranges) == 1:
        ranges[time] = begin, end if time in model.periodic else max(end, until)
    whole = run = restored_run(model, ranges, setup, inputs)
    wanted = unstated_starts(run.model)
    # An inferred start is best known at the record's end, and a chaotic solution only there.
    if (
        not changes
        and (wanted or (len(ranges) == 1 and outcome.solver == "network"))
        and _is_memoryless(model)
    ):
        later = replace(model, conditions=tuple(own for own in model.conditions if time in own.free))
        run = restored_run(later, ranges | {time: (end, until)}, setup, inputs)
        wanted = unstated_starts(run.model)
    fitted = replace(fitted, estimates=fitted.estimates.declared_as(run.model.unknowns))
    run, inner, turn = started(_on_states(run), fitted, wanted)
    if edges := free_edges(run.model, run.domain):
        when = "under other conditions" if changes else f"past {time} = {end:g}"
        raise InputError(
            f"No condition is given for {'; '.join(edges)}. "
            "What the fit inferred from the readings is not known "
            f"{when}. Give each condition with --with (from Python, changes)."
        )
    found = solved(run, inner, problem.settings, fitted)
    extra, count = found.states.directions - turn.shape[1], len(turn)
    mix = np.block([[turn.T, np.zeros((turn.shape[1], extra))], [np.zeros((extra, count)), np.eye(extra)]])
    joined = Continued(
        found.states, mix, states, np.eye(states.directions, count + extra), time, -np.inf if changes else end
    )

    def resolver(varied: Response) -> Response | None:
        assert varied.variants
        draws, values = varied.variants.mix[:, 1:], varied.variants.values
        own: Array = inner.values[:, None] + inner.changes @ turn.T @ draws[:count]
        own[inner.unknowns.among(fitted.estimates.unknowns.declared)[1]] = values[:, 1:]
        if not (again := found.redraw and found.redraw(own)):
            return None
        unit = np.eye(draws.shape[1])
        drawn = replace(joined, after=again, after_mix=unit, before_mix=draws[: states.directions])
        return replace(varied, states=drawn, variants=Variants(np.pad(unit, ((0, 0), (1, 0))), values))

    return Answer(problem, Response(whole, joined, fitted.estimates), found.solver, found.error, resolver)


def _is_memoryless(model: Model) -> bool:
    """Whether the future follows from the present alone."""
    time = model.coordinates[-1]
    exprs = [own.expr for own in (*model.equations, *model.conditions) if time in own.free]
    integrals = (own for expr in exprs for own in find(expr, Integral))
    return not any(fixed_at(expr, time) for expr in exprs) and all(
        own.coordinate != time for own in integrals
    )


def _on_states(run: Run) -> Run:
    """Without the conditions that only pinned an unknown."""
    conditions = tuple(own for own in run.model.conditions if find(own.expr, State))
    return replace(run, model=replace(run.model, conditions=conditions))


def _require_replacing(changes: Changes, fitted: Response) -> None:
    """A condition that replaces none must be one that the fit lacked."""
    run = fitted.run
    texts = list(dict.fromkeys(own.text for own in run.model.conditions if own.counted))
    added = [text for text in changes.conditions if len(replaced(texts, [text])) > len(texts)]
    if added and not free_edges(run.model, run.domain):
        raise InputError(
            f"The condition {excerpt(added[0])} replaces none, and the problem has all that it needs. "
            "Begin it "
            f"with the same term as the one to replace: {', '.join(excerpt(text) for text in texts)}."
        )
