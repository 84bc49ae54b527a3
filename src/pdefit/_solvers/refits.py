"""Second fits, for wild readings that the model may explain and for the noise of censored ones."""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace

import numpy as np

from .._classical import Unsolved
from .._errors import InputError
from .._forward import Journal, Observations
from .._notation import Call, Coordinate, Expr, Function, find
from .._policy import POLICY
from .._problem import Settings
from .._records import Array
from .._statistics.limits import likeliest_levels
from .._statistics.optimum import Fit
from .._statistics.screening import Screened
from .._statistics.sensors import sensors_of
from .handover import arranged, with_starts_of


def _screened_fit(screened: Screened, fit: Callable[[Screened], Fit]) -> tuple[Screened, Fit]:
    """The fit without the wild readings, unless the model has a pulse of its own that explains them."""
    found, everything = fit(screened), screened.everything
    nodes = (node for expr in everything.expressions for node in find(expr, Expr))
    pulses = (find(node, Coordinate) for node in nodes if isinstance(node, Call | Function))
    if found.status.stopped or not 0 < screened.wild.sum() < POLICY.few or not any(pulses):
        return screened, found
    optimum = found.optimum
    readings = np.concatenate([own.values - np.median(own.values) for own in everything.series])
    followed = np.abs(found.residual(everything) / readings)[screened.wild] < 1 / 2
    if optimum.loose or followed.any():
        whole = replace(screened, wild=np.zeros_like(screened.wild))
        with suppress(InputError):
            other = fit(whole)
            kept = not whole.with_wild(~other.optimum.noise.kept)[screened.wild].any()
            errors = [np.median(np.abs(own.optimum.prediction.residual)) for own in (other, found)]
            if other.status.stopped or (kept and other.status.settled and errors[0] < 2 * errors[1]):
                return whole, other
    return screened, found


def censored_fit(
    screened: Screened, fit: Callable[[Screened], Fit], settings: Settings, journal: Journal
) -> tuple[Screened, Fit]:
    """The readings as finally screened, and their fit.

    A censored reading's likelihood needs the noise. Where that is not stated, a first fit estimates it.
    """
    everything = screened.everything
    if not any(own.sides is not None and own.sigma is None for own in everything.series):
        return _screened_fit(screened, fit)
    signal = sensors_of(everything.runs).signal
    screened, found = _screened_fit(
        _with_censored_noise(screened, everything, POLICY.small_misfit * signal), fit
    )
    if not found.status.settled:
        return screened, found
    seen, weights = found.optimum.observations, found.optimum.prediction.weights
    screened = _with_censored_noise(
        screened, seen, likeliest_levels(found.residual(seen.uncensored), weights, seen.blurs)
    )
    return screened, _nearby(found, screened, settings, journal) or fit(screened)


def _with_censored_noise(screened: Screened, seen: Observations, levels: Array) -> Screened:
    """With each censored sensor's noise set to the median of `levels` [seen reading] at its limits."""
    blurs = {
        own.name: float(np.median(levels[span][own.censored]))
        for own, span in zip(seen.series, seen.spans, strict=True)
        if own.censored.any()
    }
    everything = screened.everything.with_each(lambda own: replace(own, blur=blurs.get(own.name, own.blur)))
    return replace(screened, everything=everything)


def _nearby(fit: Fit, screened: Screened, settings: Settings, journal: Journal) -> Fit | None:
    """A classical fit moved to suit a slightly different cost, with no second search."""
    if fit.solver != "classical":
        return None
    from .._shooting.finish import fit_classical

    experiments = with_starts_of(arranged(screened, settings), fit)
    with suppress(Unsolved):
        moved = fit_classical(experiments, settings, journal, [experiments.vector(fit.optimum.values)], False)
        return replace(moved, checks=fit.checks, details=fit.details, rivals=fit.rivals)
    return None
