"""The optima of a classical fit, and the rivals of a network's, found on coarse meshes."""

from collections.abc import Callable, Sequence
from dataclasses import replace

import numpy as np

from .._classical import Unsolved
from .._classical.refine import Budget
from .._optimize.search import Found
from .._policy import POLICY
from .._problem import Settings
from .._records import Array
from .._statistics.noise import first_noise
from .._statistics.optimum import Fit
from .._statistics.priors import Priors, first_priors
from .descent import Cost
from .experiments import Experiments
from .explore import Exploration, coarse_model, misses
from .local import reading_weights
from .model import constraint_weights
from .optima import apart, ranked, rivals
from .sample import for_all, sample_of
from .survey import survey, worth_surveying


def optima_from_sample(cost: Cost, settings: Settings, report: Callable[[Found], None]) -> list[Found]:
    """The optima to which those of a few runs lead, unless the best of them misses the readings."""
    experiments = cost.model.experiments
    if (sample := sample_of(experiments)) is None:
        return []
    unknowns, sensors = sample.sizes.unknowns, sample.sensors
    guess, weights = sample.vector(unknowns.start()), reading_weights(sensors, first_noise(sensors, True))
    own = coarse_cost(sample, guess, guess, weights, first_priors(unknowns, 1 / sensors.count))

    def report_for_all(best: Found) -> None:
        report(Found(for_all(experiments, sample, best.values), best.cost))

    try:
        optima = searched_optima(own, [guess], settings, report_for_all)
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


def searched_optima(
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
    cost = coarse_cost(experiments, values, values, reading_weights(sensors, optimum.noise), priors)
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


def coarse_cost(experiments: Experiments, start: Array, usual: Array, weights: Array, priors: Priors) -> Cost:
    """The cost on coarse meshes that suit the `usual` values."""
    model, count = coarse_model(experiments, usual), experiments.sensors.count
    if experiments.count > count:
        weights = np.append(
            weights, constraint_weights(model.linearized(start, Budget(np.inf))[1][count:], start)
        )
    return Cost(model, weights, priors, np.zeros(experiments.count))
