"""Two solvers on one problem: the network fits first, and the classical one confirms or finishes."""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace

import numpy as np

from ._classical import Unsolved, Unsupported, require_one_axis
from ._errors import InputError
from ._forward import Journal, Observations, OutOfTime, stopped_by
from ._network.layout import balanced
from ._network.physics import divisible
from ._notation import Call, Coordinate, Expr, Function, find
from ._policy import POLICY
from ._problem import Settings
from ._readings import Run
from ._records import Array, Check, Field, Status
from ._shooting import Experiments, Sizes, arrange
from ._shooting.agreement import agreement, skipped
from ._statistics.limits import likeliest_levels
from ._statistics.optimum import Fit
from ._statistics.screening import Screened
from ._statistics.sensors import sensors_of
from ._training import Checkpoint, OutOfWork, first_space, fit_network

_NOT_FINITE = (
    "The equations are not finite at any start that was tried. Look for a division by zero, or a root or "
    "logarithm of a negative number, in the domain; bound the unknowns with min and max, or give a guess."
)
_UNBROKEN = (
    "The network needs a window of its own for each impulse, but this problem ties distant times together. "
    'Remove solver = "network".'
)


def screened_fit(screened: Screened, fit: Callable[[Screened], Fit]) -> tuple[Screened, Fit]:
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


def limited_fit(
    screened: Screened, fit: Callable[[Screened], Fit], settings: Settings, journal: Journal
) -> tuple[Screened, Fit]:
    """A reading past a limit is judged by the noise. Where that is not stated, a first fit must show it."""
    everything = screened.everything
    if not any(own.sides is not None and own.sigma is None for own in everything.series):
        return screened_fit(screened, fit)
    signal = sensors_of(everything.runs).signal
    screened, found = screened_fit(_blurred(screened, everything, POLICY.small_misfit * signal), fit)
    if not found.status.settled:
        return screened, found
    seen, weights = found.optimum.observations, found.optimum.prediction.weights
    screened = _blurred(
        screened, seen, likeliest_levels(found.residual(seen.uncensored), weights, seen.blurs)
    )
    return screened, _nearby(found, screened, settings, journal) or fit(screened)


def _blurred(screened: Screened, seen: Observations, levels: Array) -> Screened:
    """`levels` are the noise of the readings that were `seen`. Each sensor takes that at its limits."""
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
    from ._shooting.finish import fit_classical

    experiments = _started(_arranged(screened, settings), fit)
    with suppress(Unsolved):
        moved = fit_classical(experiments, settings, journal, [experiments.vector(fit.optimum.values)], False)
        return replace(moved, checks=fit.checks, details=fit.details, rivals=fit.rivals)
    return None


def _started(experiments: Experiments, fit: Fit) -> Experiments:
    """With the unstated starts as that fit has them."""
    if not len(experiments.starts):
        return experiments
    return arrange(experiments.observations, experiments.sizes, _fields(fit))


def _fields(fit: Fit) -> dict[str, Field]:
    """On the coordinates that both solvers use."""
    return {name: own.unmapped for name, own in fit.solutions(np.eye(len(fit.optimum.values)), 0.0).items()}


def best_fit(
    screened: Screened,
    settings: Settings,
    journal: Journal,
    checkpoint: Checkpoint | None = None,
    stages: int | None = None,
) -> Fit:
    """A fit of a limited number of `stages` is the network's alone."""

    def by_network(brief: bool) -> Fit | None:
        with suppress(FloatingPointError, OutOfWork):
            return fit_network(screened, settings, journal, checkpoint, stages, brief)
        return None

    if not all(map(_can_break, screened.everything.runs)):
        if settings.solver == "network":
            raise InputError(_UNBROKEN)
        settings = replace(settings, solver="classical")
    try:
        experiments = _arranged(screened, settings)
    except Unsupported as beyond:
        if settings.solver == "classical":
            raise
        return _checked(by_network(brief=False), skipped(beyond.reason[0].lower() + beyond.reason[1:]))
    if settings.solver == "classical":
        return _checked(_finished(experiments, settings, journal, []), skipped('solver is "classical"'))
    alone, classical = settings.solver == "network" or stages is not None, None
    patient = alone or experiments.dear or settings.optimizer == "adam-lbfgs"
    for brief in (False,) if patient else (True, False):
        network = by_network(brief)
        experiments, checks, stands = _confirmed(network, experiments, settings, brief)
        starts = [experiments.vector(network.optimum.values)] if network else []
        if network and (alone or stands) and stages is None:
            network, rival = _surveyed(network, experiments, settings)
            starts, stands = (starts, stands) if rival is None else ([rival], False)
        if alone or stands or (network and network.status.stopped):
            return _checked(network, *checks)
        try:
            if classical is None or (network and network.optimum.convincing):
                classical = _finished(experiments, settings, journal, starts)
        except (KeyboardInterrupt, OutOfTime) as stop:
            if network is None:
                raise
            return _checked(replace(network, status=stopped_by(stop)), *checks)
        if classical and (classical.status.stopped or _settles(classical, network)):
            return _checked(classical, agreement(classical, network))
    follows = network and not network.optimum.lack_of_fit.gross
    if classical is None or (network and network.status.settled and follows):
        return _checked(network, *checks)
    return _checked(classical, agreement(classical, network))


def _can_break(run: Run) -> bool:
    """One smooth network would not notice an impulse at all."""
    return all(own.between != "impulses" for own in run.inputs.values()) or divisible(run)


def _arranged(screened: Screened, settings: Settings) -> Experiments:
    observations = screened.everything.subset(screened.training)
    require_one_axis(observations.runs[0].model)
    space = first_space(observations.runs, settings)
    states = [dict(zip(f.states, zip(f.centre, f.spread, strict=True), strict=True)) for f in space.frames]
    lengths = {axis.name: 2 * axis.gap for axis in space.frames[0].axes if axis.gap}
    return arrange(observations, Sizes(space.unknowns, states, balanced, lengths))


def _confirmed(
    network: Fit | None, experiments: Experiments, settings: Settings, brief: bool
) -> tuple[Experiments, tuple[Check, ...], bool]:
    """The experiments with the network's starts, the checks, and whether the network's numbers stand."""
    if network is None or not network.status.settled:
        return experiments, (skipped("the network did not settle"),), False
    from ._shooting.confirm import confirm

    optimum = network.optimum
    fields, experiments = _fields(network), _started(experiments, network)
    checks, improvable = confirm(network, experiments, next(iter(fields.values())), settings.effort)
    sure = optimum.convincing and network.status is Status.CONVERGED
    sure &= not (optimum.noise.spikes.any() and optimum.loose)
    # Where the classical solver has no search to offer, any fit that follows the readings will do.
    sure |= experiments.dear and not optimum.lack_of_fit.suspect
    return experiments, checks, sure and not (brief if improvable is None else improvable)


def _surveyed(network: Fit, experiments: Experiments, settings: Settings) -> tuple[Fit, Array | None]:
    if network.status.settled and not network.optimum.lack_of_fit.gross and network.optimum.sensors.count:
        from ._shooting.finish import surveyed

        with suppress(Unsolved):
            return surveyed(network, experiments, settings.effort)
    return network, None


def _finished(
    experiments: Experiments, settings: Settings, journal: Journal, starts: list[Array]
) -> Fit | None:
    from ._shooting.finish import fit_classical

    try:
        return fit_classical(experiments, settings, journal, starts)
    except Unsolved:
        return None


def _settles(classical: Fit, network: Fit | None) -> bool:
    """A network may follow the readings better by bending the equation, but not many times better."""
    optimum = classical.optimum
    outdone = (
        network and network.status.settled and POLICY.clearly * network.optimum.data_rms < optimum.data_rms
    )
    return (
        classical.status.settled
        and not optimum.lack_of_fit.gross
        and not (outdone and optimum.data_rms > POLICY.large_misfit)
    )


def _checked(fit: Fit | None, *checks: Check) -> Fit:
    if fit is None:
        raise InputError(_NOT_FINITE)
    return replace(fit, checks=(*fit.checks, *checks))
