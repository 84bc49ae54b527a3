"""The two pipelines: the inverse problem and the forward one."""

from collections.abc import Callable, Mapping
from dataclasses import asdict, replace
from functools import partial
from pathlib import Path
from typing import Any

from ._checks import assess
from ._forward import Journal, Observations
from ._forward.symmetry import images, positive_where_free, symmetries
from ._network.numerics import engine_numerics, require_lockstep
from ._problem import Problem, read_problem, require_forward
from ._readings import Readings
from ._readings.experiments import read
from ._readings.groups import by_column
from ._records import Outcome, Progress
from ._result import Result, write_file
from ._solvers import best_fit, censored_fit
from ._statistics.optimum import Fit, Optimum, Rival
from ._statistics.screening import Screened, screen
from ._training import Checkpoint

Reporter = Callable[[Progress], None] | None


def fit(
    problem: Problem | str | Path, data: Any = None, *, progress: Reporter = None, **settings: Any
) -> Result:
    """Find the problem's unknowns from readings, with intervals and a verdict.

    `data` replaces the problem's own: a path, a DataFrame, a dict of arrays, an xarray object, or one or more
    `Data`. Other keywords override its `Settings`. `progress` is called after every step.
    Of the optional unknowns, only those that the readings support are kept.
    Ctrl-C keeps the best fit so far, marked as not converged.
    """
    problem = with_settings(problem, settings)
    problem = problem if data is None else problem.with_data(data)
    journal = Journal(problem.settings.max_seconds, progress)
    return result_and_optimum(problem, read(problem), journal)[0]


def solve(
    problem: Problem | str | Path,
    values: Mapping[str, float | str] | None = None,
    *,
    progress: Reporter = None,
    **settings: Any,
) -> Result:
    """Solve the problem forward with the network. `values` sets unknowns: numbers, or a function's text."""
    problem = by_column(with_settings(problem, settings), forward=True).problem.with_values(values or {})
    journal = Journal(problem.settings.max_seconds, progress)
    readings = read(problem, forward=True)
    for run in readings.runs:
        require_forward(run.model, run.domain)
    return result_and_optimum(problem, readings, journal)[0]


def result_and_optimum(problem: Problem, readings: Readings, journal: Journal) -> tuple[Result, Optimum]:
    require_lockstep(problem.settings)
    journal.require_time_for(Observations(readings.runs).count)
    checkpoint = None
    if problem.settings.checkpoint:
        checkpoint = Checkpoint(problem, readings.runs, write_file)
        problem = with_settings(problem, {"checkpoint": None})  # a saved fit names none of the user's folders
    first = partial(_fitted, checkpoint=checkpoint)
    with engine_numerics(problem.settings):
        if any(unknown.optional for unknown in problem.unknowns.values()):
            from ._choosing.discovery import discover

            # A checkpoint belongs to one problem, and the whole fit of all terms is the long one.
            outcome, found = discover(problem, readings, journal, first, _fitted)
        else:
            found, conclude = first(problem, readings, journal)
            outcome = conclude()
    if checkpoint:
        checkpoint.finish()
        outcome = replace(outcome, checks=(*outcome.checks, *filter(None, [checkpoint.check])))
    return Result(replace(outcome, seconds=journal.seconds)), found.optimum


def _fitted(
    problem: Problem,
    readings: Readings,
    journal: Journal,
    checkpoint: Checkpoint | None = None,
    stages: int | None = None,
) -> tuple[Fit, Callable[[], Outcome]]:
    """The solver's fit, and the rest of the way to an outcome."""
    observations = Observations(readings.runs)
    changes = list(symmetries(observations))
    first = screen(positive_where_free(observations, changes).runs, problem.settings)

    def fit_to(own: Screened) -> Fit:
        return best_fit(own, problem.settings, journal, checkpoint if own is first else None, stages)

    screened, found = censored_fit(first, fit_to, problem.settings, journal)
    values = found.optimum.unknowns.values(found.optimum.values)
    found = replace(
        found, rivals=[*(Rival(own, 0.0) for own in images(observations, changes, values)), *found.rivals]
    )
    return found, partial(assess, problem, screened, found, journal, readings)


def with_settings(problem: Problem | str | Path, settings: Mapping[str, Any]) -> Problem:
    problem = problem if isinstance(problem, Problem) else read_problem(problem)
    return replace(problem, settings={**asdict(problem.settings), **settings}) if settings else problem
