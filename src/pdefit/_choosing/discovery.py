"""Keep the optional terms that the readings support: fit them all, predict the best set, and refit it."""

import logging
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from .._checks import listed
from .._errors import InputError
from .._forward import Journal
from .._policy import POLICY
from .._problem import Problem, declared_name
from .._readings import Readings
from .._records import Check, Outcome, Status
from .._statistics.optimum import Fit, Optimum
from .evidence import Candidate, CommonNoise, common_noise
from .subsets import QuadraticModel, Terms
from .terms import require_removable, shortened, without

# Judging a fit of many idle terms takes longer than training it, so only the chosen fit is concluded.
Fitter = Callable[..., tuple[Fit, Callable[[], Outcome]]]
# To rank sets of terms, the fit of all of them need only follow the readings. On Fisher-KPP, settling the
# idle terms as well takes up to twenty times the work, and changes no choice.
_ROUGH_STAGES = 4
_MOST_REFITS = 4
_MOST_RIVALS = 3
_FOLLOWED = 1.1  # the residual over the noise, up to which a rough fit of all terms can rank their subsets

_log = logging.getLogger("pdefit")


@dataclass(frozen=True)
class _Trial:
    problem: Problem
    fit: Fit
    conclude: Callable[[], Outcome]
    candidate: Candidate
    quadratic: QuadraticModel

    def predicted_costs(self, noise: CommonNoise) -> dict[Terms, float]:
        """The cost of each set of this fit's optional terms."""
        squares, columns = noise.squares(self.candidate), self.quadratic.columns
        rest = noise.cost(self.candidate) - noise.deviance(squares)
        return {
            terms: rest
            + noise.deviance(squares * (1 + rise))
            - noise.penalty * sum(len(own) for name, own in columns.items() if name not in terms)
            for terms, rise in self.quadratic.rises.items()
        }


def discover(
    problem: Problem, readings: Readings, journal: Journal, whole: Fitter, brief: Fitter
) -> tuple[Outcome, Fit]:
    """The outcome and the fit of the best set of terms.

    `whole` trains the problem with all its terms to the end, and `brief` does every other fit.
    """
    optional = [name for name, unknown in problem.unknowns.items() if unknown.optional]
    require_removable(problem, optional)
    everything, plain = frozenset(optional), problem.settings.noise_model == "plain"
    limit = journal.max_seconds

    def attempt(fitter: Fitter, own: Problem, readings: Readings) -> _Trial:
        record = Journal(limit and max(limit - journal.seconds, 1e-9), journal.progress)
        fit, conclude = fitter(own, readings, record)
        return _Trial(own, fit, conclude, Candidate.of(fit.optimum), _quadratic_model(fit.optimum))

    latest = attempt(partial(brief, stages=_ROUGH_STAGES), problem, readings)
    rough, sensors = latest.fit.status is Status.STAGE_LIMIT, latest.fit.optimum.sensors
    trials, impossible = {everything: latest}, set[Terms]()
    while True:
        survey = trials[everything]
        noise = common_noise(sensors, [trial.candidate for trial in trials.values()], plain)
        costs = {terms: noise.cost(trial.candidate) for terms, trial in trials.items()}
        kept = min(costs, key=costs.__getitem__)
        _log.debug("terms %s cost %.1f", sorted(latest.quadratic.columns), noise.cost(latest.candidate))
        foreseen = survey.predicted_costs(noise)
        # The survey's costs are only good to a few units. The best fit knows its own subsets better.
        predicted = {terms: cost + POLICY.decisive for terms, cost in foreseen.items()}
        predicted |= trials[kept].predicted_costs(noise)
        promising = [t for t in predicted if predicted[t] < costs[kept] and t not in {*trials, *impossible}]
        done = not promising or len(trials) > _MOST_REFITS
        if latest.fit.status.stopped:
            break
        if rough and (survey.fit.optimum.lack_of_fit.ratio > _FOLLOWED or (done and kept == everything)):
            rough = False
            trials[everything] = latest = attempt(whole, problem, readings)
            continue
        if done:
            break
        terms = min(promising, key=predicted.__getitem__)
        try:
            reduced = without(problem, [name for name in optional if name not in terms])
            trials[terms] = latest = attempt(brief, *reduced)
        except InputError:  # nothing is left of an equation or of a sensor
            impossible.add(terms)

    gaps = {t: cost - foreseen.get(kept, costs[kept]) for t, cost in foreseen.items() if t not in impossible}
    gaps |= {terms: cost - costs[kept] for terms, cost in costs.items()}
    rivals = sorted((t for t in gaps if gaps[t] < POLICY.decisive and t != kept), key=gaps.__getitem__)
    outcome = _annotated(trials[kept], optional, rivals[:_MOST_RIVALS])
    checks = _search_checks(survey.fit.status, latest.fit.status, unfinished=bool(promising))
    return replace(outcome, checks=(*outcome.checks, *checks)), trials[kept].fit


def _quadratic_model(optimum: Optimum) -> QuadraticModel:
    unknowns, fit = optimum.unknowns, optimum.regression
    columns: dict[str, list[int]] = {}
    for label, index in unknowns.constants.items():
        if unknowns.declared[label].optional:
            columns.setdefault(declared_name(label), []).append(index)
    curvature = np.nan_to_num((fit.information + fit.prior) / max(float(fit.residual @ fit.residual), 1e-100))
    return QuadraticModel.of(columns, curvature, optimum.values, unknowns.low, unknowns.high)


def _annotated(trial: _Trial, optional: Sequence[str], rivals: Sequence[Terms]) -> Outcome:
    kept = [name for name in optional if name in trial.problem.unknowns]
    dropped = [name for name in optional if name not in kept]
    equations = shortened(trial.problem)
    message = f"Kept {listed(kept) or 'no optional term'}: {'; '.join(equations)}."
    if dropped:
        message += f" The readings do not call for {listed(dropped)}: set to zero."
    checks = [Check("terms", "warning", True, message)]
    if rivals:
        changes = "; or ".join(_change(kept, dropped, rival) for rival in rivals)
        message = (
            f"The readings fit about as well {changes}. "
            "To decide, add readings, or an experiment that starts or is driven differently."
        )
        checks.append(Check("rival_terms", "warning", False, message))
    found: Mapping[str, object] = {
        "kept": kept,
        "dropped": dropped,
        "equations": equations,
        "rivals": [[name for name in optional if name in rival] for rival in rivals],
    }
    outcome = trial.conclude()
    return replace(outcome, checks=(*outcome.checks, *checks), details={**outcome.details, "terms": found})


def _change(kept: Sequence[str], dropped: Sequence[str], rival: Terms) -> str:
    added, removed = listed([n for n in dropped if n in rival]), listed([n for n in kept if n not in rival])
    if added and removed:
        return f"with {added} in place of {removed}"
    return f"with {added} too" if added else f"without {removed}"


def _search_checks(survey: Status, latest: Status, unfinished: bool) -> Iterator[Check]:
    if latest.stopped:
        message = "The search among the optional terms was stopped before its end. Run it again for longer."
        yield Check("term_search", "error", False, message)
    elif unfinished or not (survey.settled or survey is Status.STAGE_LIMIT):
        cause = (
            "Other sets of terms still looked promising"
            if unfinished
            else "The fit of all terms did not settle"
        )
        message = f"{cause}, so a better set may exist. Offer fewer terms, or try another seed."
        yield Check("term_search", "warning", False, message)
