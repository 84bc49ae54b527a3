"""A whole fit, or a forward solution, by the classical solver."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from .._classical import Unsolved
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
from .._statistics.priors import Priors, first_priors
from .._statistics.sensors import sensors_of
from .descent import Cost
from .experiments import Experiments, with_readings
from .explore import Exploration, coarse_model, misses
from .fields import everywhere, solutions, tabulated
from .meshes import first_meshes
from .model import Linearized, Model, constraint_weights
from .optima import apart, ranked, rivals
from .polish import Polished, polish, reading_weights
from .sample import for_all, sample_of
from .survey import survey, worth_surveying


def fit_classical(
    experiments: Experiments,
    settings: Settings,
    journal: Journal,
    starts: Sequence[Array] = (),
    search: bool = True,
) -> Fit:
    """From these starts, the user's guess and a `search`, or else from the first start alone.

    It raises Unsolved if nothing is finite.
    """
    if not experiments.observations.count:
        return _forward(experiments, settings)
    unknowns, sensors = experiments.sizes.unknowns, experiments.sensors
    noise = first_noise(sensors, settings.noise_model == "plain")
    priors = first_priors(unknowns, 1 / sensors.count)
    budget, guess = Budget(POLICY.allowance * settings.effort), experiments.vector(unknowns.start())
    given = [*starts, guess]
    latest: list[Any] = []
    found: list[Found] = []

    def report(reached: Found | Polished) -> None:
        latest[:] = [reached]
        values, cost = (
            reached if isinstance(reached, Found) else (reached.meshes.values, reached.optimum.cost)
        )
        journal.record({"data": cost}, unknowns.values(values[experiments.shared]))
        journal.report("search" if isinstance(reached, Found) else "classical solver")

    cost = _coarse_cost(experiments, given[0], guess, reading_weights(sensors, noise), priors)
    try:
        found = [Found(given[0], np.inf)]
        if search:
            found = _from_sample(cost, settings, report) or _searched(cost, given, settings, report)
        polished = polish(
            first_meshes(experiments, found[0].values, budget), noise, priors, settings, budget, report
        )
    except (KeyboardInterrupt, OutOfTime) as stop:
        if not latest:
            raise
        if isinstance(latest[0], Found):
            meshes = first_meshes(experiments, latest[0].values, budget)
            latest[0] = polish(meshes, noise, priors, settings, budget, lambda _: None, turns=1)
        polished = replace(latest[0], status=stopped_by(stop))
    optimum = polished.optimum
    misfit = optimum.lack_of_fit
    astray = misfit.unexplained or (misfit.gross and not polished.status.settled)
    fixed = optimum.regression.stderr < np.abs(optimum.values)
    relative = optimum.error_sizes(polished.error, np.flatnonzero(~fixed).tolist())[0]
    return Fit(
        "classical",
        Status.SEARCH_FAILED if astray and not polished.status.stopped else polished.status,
        optimum,
        polished.error,
        float(relative.max(initial=0.0)),
        unknowns.tolerance(settings),
        (),
        {"mesh": _mesh(polished.meshes.fine[0]), "starts": len(found)},
        partial(_residual, polished),
        partial(_solutions, polished),
        np.zeros(0),
        rivals(cost.model, found, optimum),
    )


def _from_sample(cost: Cost, settings: Settings, report: Callable[[Found], None]) -> list[Found]:
    """The optima to which those of a few runs lead, unless the best of them misses the readings."""
    experiments = cost.model.experiments
    if (sample := sample_of(experiments)) is None:
        return []
    unknowns, sensors = sample.sizes.unknowns, sample.sensors
    guess, weights = sample.vector(unknowns.start()), reading_weights(sensors, first_noise(sensors, True))
    own = _coarse_cost(sample, guess, guess, weights, first_priors(unknowns, 1 / sensors.count))

    def report_for_all(best: Found) -> None:
        report(Found(for_all(experiments, sample, best.values), best.cost))

    try:
        optima = _searched(own, [guess], settings, report_for_all)
    except Unsolved:
        return []
    starts: list[Array] = []
    for values, least in optima:
        start = for_all(experiments, sample, values)
        if least <= 2 * optima[0].cost and not any(
            np.allclose(start, other, POLICY.slight, 0) for other in starts
        ):
            starts.append(start)
    budget, ends = Budget(POLICY.searching * settings.effort), list[Found]()
    for start in starts[: POLICY.finalists]:
        moved = cost.with_fitted_starts(start, budget)
        ends.append(cost.descend(moved, budget, 2 * POLICY.few, POLICY.noticeable))
        best = min(ends, key=lambda end: end.cost)
        if np.isfinite(best.cost):
            report(best)
    return [] if misses(cost, best) else ranked(cost.model, ends, ends[0], _guessed(experiments))


def _searched(
    cost: Cost, given: Sequence[Array], settings: Settings, report: Callable[[Found], None]
) -> list[Found]:
    """The optima, with the one to report first. The last of the `given` starts is the user's guess."""
    guessed = _guessed(cost.model.experiments)
    exploration = Exploration(cost, POLICY.searching * settings.effort, report)
    ends = exploration.run(given, np.random.default_rng([settings.seed, 2]))
    best = min(ends, key=lambda own: own.cost)
    if not np.isfinite(best.cost):
        raise Unsolved("no start gives a finite solution")
    favourite = ends[len(given) - 1] if guessed else best
    if best.cost < POLICY.most:
        ends = survey(cost, ends, settings.effort)
    return ranked(cost.model, ends, favourite, guessed)


def surveyed(fit: Fit, experiments: Experiments, effort: float) -> tuple[Fit, Array | None]:
    """A network's fit with its rivals, and the values of one that is better or plainer, if any."""
    optimum, sensors = fit.optimum, experiments.sensors
    if not worth_surveying(experiments):
        return fit, None
    values = experiments.vector(optimum.values)
    priors = replace(optimum.priors, variance=optimum.priors.variance / optimum.energy)
    cost = _coarse_cost(experiments, values, values, reading_weights(sensors, optimum.noise), priors)
    own = Found(values, cost(values, Budget(np.inf)))
    # A coarse mesh that loses the fit itself says nothing of others.
    if not own.cost < POLICY.slight + 2 * optimum.data_rms**2:
        return fit, None
    found = ranked(cost.model, survey(cost, [own], effort), own, _guessed(experiments))
    ours = next((each for each in found if not apart(each, own, optimum)), own)
    others = rivals(cost.model, [ours, *found], optimum)
    return replace(fit, rivals=others), None if ours is found[0] else found[0].values


def _guessed(experiments: Experiments) -> bool:
    return any(unknown.guess is not None for unknown in experiments.sizes.unknowns.declared.values())


def _coarse_cost(
    experiments: Experiments, start: Array, usual: Array, weights: Array, priors: Priors
) -> Cost:
    """On meshes that suit the `usual` values."""
    model, count = coarse_model(experiments, usual), experiments.sensors.count
    if experiments.count > count:
        weights = np.append(
            weights, constraint_weights(model.linearized(start, Budget(np.inf))[1][count:], start)
        )
    return Cost(model, weights, priors, np.zeros(experiments.count))


def _mesh(level: Level) -> str:
    solver = level.solver
    in_space = f"{len(solver.space.widths)} {'elements' if solver.space.points > 1 else 'cells'}"
    return in_space if solver.plan.space else f"steps to {solver.resolution.tolerance:.0e}"


def _residual(polished: Polished, observations: Observations) -> Array:
    meshes = polished.meshes
    if observations.same_as(meshes.experiments.observations):
        return polished.optimum.prediction.residual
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


def _solutions(polished: Polished, covariance: Array, variance: float) -> dict[str, Solution]:
    meshes, linear = polished.meshes, polished.linearized
    experiments, unit = meshes.experiments, np.eye(len(meshes.values))
    following = unit[:, experiments.shared] + unit[:, experiments.starts] @ linear.response[:, :-1]
    whole = following @ covariance @ following.T
    whole[np.ix_(experiments.starts, experiments.starts)] += variance * linear.start_inverse
    aim = max(POLICY.field_tolerance, POLICY.noticeable * polished.optimum.data_rms)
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
        states = tabulated(level.solver, nothing, tolerance, error=own)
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
