"""A whole fit, or a forward solution, by the classical solver."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial

import numpy as np

from .._classical.refine import Budget, Level, solve_to
from .._classical.solver import Solver
from .._forward import Journal, Observations, OutOfTime, stopped_by
from .._forward.solution import Solution
from .._optimize.search import Found
from .._policy import POLICY
from .._problem import Settings
from .._records import Array, Status
from .._statistics.noise import first_noise
from .._statistics.optimum import Fit, Optimum
from .._statistics.priors import first_priors
from .._statistics.sensors import sensors_of
from .experiments import Experiments, with_readings
from .fields import everywhere, solutions, tabulated_forward
from .local import LocalFit, local_fit, reading_weights
from .meshes import first_meshes
from .model import Linearized, Model
from .optima import rivals
from .search import coarse_cost, optima_from_sample, searched_optima


def fit_classical(
    experiments: Experiments,
    settings: Settings,
    journal: Journal,
    starts: Sequence[Array] = (),
    search: bool = True,
) -> Fit:
    """The fit from these starts, the user's guess and a `search`, or else from the first start alone.

    It raises Unsolved if nothing is finite.
    """
    if not experiments.observations.count:
        return _forward(experiments, settings)
    unknowns, sensors = experiments.sizes.unknowns, experiments.sensors
    noise = first_noise(sensors, settings.noise_model == "plain")
    priors = first_priors(unknowns, 1 / sensors.count)
    budget, guess = Budget(POLICY.allowance * settings.effort), experiments.vector(unknowns.start())
    given = [*starts, guess]
    latest: list[Found | LocalFit] = []

    def report(reached: Found | LocalFit) -> None:
        latest[:] = [reached]
        values, cost = (
            reached if isinstance(reached, Found) else (reached.meshes.values, reached.optimum.cost)
        )
        journal.record({"data": cost}, unknowns.values(values[experiments.shared]))
        journal.report("search" if isinstance(reached, Found) else "classical solver")

    cost = coarse_cost(experiments, given[0], guess, reading_weights(sensors, noise), priors)
    found = [Found(given[0], np.inf)]
    try:
        if search:
            found = optima_from_sample(cost, settings, report) or searched_optima(
                cost, given, settings, report
            )
        fitted = local_fit(
            first_meshes(experiments, found[0].values, budget), noise, priors, settings, budget, report
        )
    except (KeyboardInterrupt, OutOfTime) as stop:
        if not latest:
            raise
        if isinstance(last := latest[0], Found):
            meshes = first_meshes(experiments, last.values, budget)
            last = local_fit(meshes, noise, priors, settings, budget, lambda _: None, turns=1)
        fitted = replace(last, status=stopped_by(stop))
    optimum = fitted.optimum
    misfit = optimum.lack_of_fit
    astray = misfit.unexplained or (misfit.gross and not fitted.status.settled)
    fixed = optimum.regression.stderr < np.abs(optimum.values)
    relative = optimum.error_sizes(fitted.error, np.flatnonzero(~fixed).tolist())[0]
    return Fit(
        "classical",
        Status.SEARCH_FAILED if astray and not fitted.status.stopped else fitted.status,
        optimum,
        fitted.error,
        float(relative.max(initial=0.0)),
        unknowns.tolerance(settings),
        (),
        {"mesh": _mesh(fitted.meshes.fine[0]), "starts": len(found)},
        partial(_residual, fitted),
        partial(_solutions, fitted),
        np.zeros(0),
        rivals(cost.model, found, optimum),
    )


def _mesh(level: Level) -> str:
    solver = level.solver
    in_space = f"{len(solver.space.widths)} {'elements' if solver.space.points > 1 else 'cells'}"
    return in_space if solver.plan.space else f"steps to {solver.resolution.tolerance:.0e}"


def _residual(fitted: LocalFit, observations: Observations) -> Array:
    meshes = fitted.meshes
    if observations.same_as(meshes.experiments.observations):
        return fitted.optimum.prediction.residual
    return _solved_again(meshes.experiments, meshes.fine, meshes.values, observations)


def _solved_again(
    experiments: Experiments, levels: Sequence[Level], values: Array, observations: Observations
) -> Array:
    experiments = with_readings(experiments, observations)
    solvers = [
        [Solver(level.solver.plan, requests, level.solver.resolution)]
        for level, requests in zip(levels, experiments.requests, strict=True)
    ]
    for level, (solver,) in zip(levels, solvers, strict=True):
        solver.guess = level.solver.guess
    return Model(experiments, solvers).residual(values, Budget(np.inf))[: observations.count]


def _solutions(fitted: LocalFit, covariance: Array, variance: float) -> dict[str, Solution]:
    meshes, linear = fitted.meshes, fitted.linearized
    experiments, unit = meshes.experiments, np.eye(len(meshes.values))
    following = unit[:, experiments.shared] + unit[:, experiments.starts] @ linear.response[:, :-1]
    whole = following @ covariance @ following.T
    whole[np.ix_(experiments.starts, experiments.starts)] += variance * linear.start_inverse
    aim = max(POLICY.field_tolerance, POLICY.noticeable * fitted.optimum.data_rms)
    found: dict[int, Solution] = {}
    for members, level, coarse, entries in zip(
        experiments.members, meshes.fine, linear.model.solvers, linear.model.entries, strict=True
    ):
        runs = [experiments.observations.runs[n] for n in members]
        found |= dict(
            zip(
                members,
                solutions(runs, level.solver, coarse[0], meshes.values, entries, whole, aim),
                strict=True,
            )
        )
    return {run.model.experiment: found[n] for n, run in enumerate(experiments.observations.runs)}


def _forward(experiments: Experiments, settings: Settings) -> Fit:
    unknowns, sensors, nothing = experiments.whole, sensors_of([]), np.zeros(0)
    tolerance, levels = unknowns.tolerance(settings), []
    for run, plan in zip(experiments.observations.runs, experiments.plans, strict=True):
        levels.append(
            solve_to(plan, everywhere(run, plan), tolerance, POLICY.allowance / 2 * settings.effort)
        )
    error = max(error for _, error in levels)
    usable = error < (settings.tolerance or POLICY.usable)
    model = Model(experiments, [])
    linear = Linearized(model, nothing, nothing, np.zeros((0, 0)), nothing, 0.0, nothing, nothing)
    parts = first_noise(sensors, True), first_priors(unknowns, 1.0), linear, nothing, linear.prediction()
    fields, still = {}, np.zeros((0, 0))
    for run, (level, own) in zip(experiments.observations.runs, levels, strict=True):
        states = tabulated_forward(level.solver, tolerance, own)
        fields[run.model.experiment] = Solution.of(run, states, unknowns, nothing, still)
    return Fit(
        "classical",
        Status.CONVERGED if error <= tolerance else Status.ACCEPTABLE if usable else Status.OUT_OF_WORK,
        Optimum(experiments.observations, sensors, *parts),
        nothing,
        error,
        tolerance,
        (),
        {"mesh": _mesh(levels[0][0])},
        partial(_solved_again, experiments, [level for level, _ in levels], nothing),
        lambda *_: fields,
        nothing,
    )
