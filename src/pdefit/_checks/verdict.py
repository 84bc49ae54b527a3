"""The checks on a finished fit, each in plain words with what to do next."""

from collections.abc import Iterator, Sequence

from .._notation import State, find
from .._policy import POLICY
from .._problem import Settings, free_edges
from .._readings import Run
from .._records import ROUNDING, Check, Estimate, Status
from .._statistics.identify import Identified
from .._statistics.lack_of_fit import worst_place
from .._statistics.optimum import Fit, Optimum

_SO_FAR = "this is the best fit so far. Run it again for longer."
_TROUBLE = {
    Status.OUT_OF_WORK: "The {moving} still moving when the work allowed ran out. {remedy}",
    Status.STUCK: "It was stuck. Check the equation, or give guesses or bounds.",
    Status.SEARCH_FAILED: "The search failed: no start led to an optimum that follows the readings. {remedy}",
    Status.FAR_EDGE: "The result still depends on how far away the edge at infinity is put.",
    Status.UNSTABLE: (
        "The problem magnifies the slightest residual until it could rule the solution: it has a mode that "
        "grows fast or resonates, or no single solution. Check the signs, or shorten the domain."
    ),
    Status.STAGE_LIMIT: "It was stopped after the stages asked for.",
    Status.INTERRUPTED: f"It was interrupted; {_SO_FAR}",
    Status.OUT_OF_TIME: f"It reached max_seconds; {_SO_FAR}",
}


def listed(names: Sequence[str]) -> str:
    return " and ".join(filter(None, [", ".join(names[:-1]), *names[-1:]]))


def convergence(fit: Fit, settings: Settings) -> Iterator[Check]:
    unknowns, descent = len(fit.optimum.values) > 0, settings.optimizer == "adam-lbfgs"
    more = "Raise adam_steps or lbfgs_steps" if descent else "Raise effort"
    if not fit.status.settled:
        remedy = f"{more}, check the equation and its units, shorten the domain, or give guesses or bounds."
        trouble = _TROUBLE[fit.status].format(
            moving="estimates were" if unknowns else "solution was", remedy=remedy
        )
        yield Check("converged", "error", False, f"Not converged. {trouble}")
        return
    yield Check(
        "converged", "error", True, f"The {'estimates have' if unknowns else 'solution has'} settled."
    )
    if fit.status is Status.ACCEPTABLE:
        message = (
            f"It stopped at a numerical error of {fit.numerical_error:.1e}, above the "
            f"tolerance of {fit.tolerance:g}. The {'intervals' if unknowns else 'bands'} allow for it. "
            f"{more} for more digits."
        )
        yield Check("tolerance", "warning", False, message)


def worst(optimum: Optimum) -> str:
    """A sentence on where the fit is furthest from the readings."""
    seen = optimum.observations
    return worst_place(seen.series, [optimum.prediction.weighted[span] for span in seen.spans])


def identifiability(found: Identified, at_optimum: bool) -> Check:
    """The check `identifiable`. It is skipped away from a good optimum, where a flat cost says nothing."""
    if not at_optimum:
        return Check(
            "identifiable", "error", True, "Skipped: no optimum that follows the readings was found."
        )
    if not found.unfixed:
        return Check("identifiable", "error", True, "The readings fix every unknown.")
    if found.companions:
        message = f"Only a prior separates {listed(found.unfixed)} from {listed(found.companions)}."
    elif len(found.unfixed) > 1:
        message = f"The readings cannot separate {listed(found.unfixed)}."
    else:
        message = f"The readings do not fix {found.unfixed[0]}."
    if found.combinations:
        message += f" They do fix {listed(found.combinations)}."
    remedy = (
        " Make one a constant, give it a prior, or add a condition or an experiment that tells them apart."
    )
    lone = " Make it a constant, give it a prior, or add readings that depend on it."
    plan = " `pdefit design` tells whether more sensors, or another experiment, would do."
    return Check(
        "identifiable",
        "error",
        False,
        message + (remedy if len(found.unfixed + found.companions) > 1 else lone) + plan,
    )


def spare_readings(optimum: Optimum) -> Check:
    fit = optimum.regression
    if fit.stated or fit.freedom > 1 / 2:
        return Check("spare_readings", "error", True, "The noise is stated, or readings are left to show it.")
    message = (
        f"The fit uses up all {fit.used.sum()} readings, so none is left to show the noise, and there are no "
        "intervals. State the noise as sigma, give a condition, or add readings."
    )
    return Check("spare_readings", "error", False, message)


def bound_checks(optimum: Optimum, params: dict[str, Estimate]) -> Iterator[Check]:
    for name, found in params.items():
        unknown = optimum.unknowns.declared[name]
        near = max(POLICY.slight * (found.stderr or 0.0), ROUNDING * abs(found.value))
        for side, bound in (("min", unknown.min), ("max", unknown.max)):
            if abs(found.value - bound) <= near:
                message = f"{name} is at its bound, {side} = {bound:g}. Widen it if the value may lie beyond."
                yield Check("bounds", "warning", False, message)


def model_checks(runs: Sequence[Run]) -> Iterator[Check]:
    if edges := list(dict.fromkeys(edge for run in runs for edge in free_edges(run.model, run.domain))):
        message = f"No condition was given for {'; '.join(edges)}: inferred from the readings."
        yield Check("inferred_edges", "warning", True, message)
    exprs = [r.expr for run in runs for r in (*run.model.equations, *run.model.conditions)]
    anchored = {
        s.name
        for e in (*exprs, *(s.expr for run in runs for s in run.series))
        for s in find(e, State)
        if not s.by
    }
    if loose := [state for state in runs[0].model.states if state not in anchored]:
        message = (
            f"Only derivatives of {listed(loose)} matter here, so its level is arbitrary. "
            "The unknowns are unaffected. To fix the level, add a condition at one point."
        )
        yield Check("hidden_states", "warning", False, message)
