"""Two solvers on one problem: the network fits first, and the classical one confirms or finishes."""

from contextlib import suppress
from dataclasses import replace

import numpy as np

from .._classical import Unsolved, Unsupported, require_one_axis
from .._errors import InputError
from .._forward import Journal, OutOfTime, stopped_by
from .._network.layout import balanced
from .._network.physics import divisible
from .._policy import POLICY
from .._problem import Settings
from .._readings import Run
from .._records import Array, Check, Field, Status
from .._shooting import Experiments, Sizes, arrange
from .._shooting.agreement import agreement, skipped
from .._statistics.optimum import Fit
from .._statistics.screening import Screened
from .._training import Checkpoint, OutOfWork, first_space, fit_network

_NOT_FINITE = (
    "The equations are not finite at any start that was tried. Look for a division by zero, or a root or "
    "logarithm of a negative number, in the domain; bound the unknowns with min and max, or give a guess."
)
_UNBROKEN = (
    "The network needs a window of its own for each impulse, but this problem ties distant times together. "
    'Remove solver = "network".'
)


def with_starts_of(experiments: Experiments, fit: Fit) -> Experiments:
    """The experiments with their unstated starts taken from that fit."""
    if not len(experiments.starts):
        return experiments
    return arrange(experiments.observations, experiments.sizes, _fields(fit))


def _fields(fit: Fit) -> dict[str, Field]:
    """Each experiment's solution, on the coordinates that both solvers use."""
    return {name: own.unmapped for name, own in fit.solutions(np.eye(len(fit.optimum.values)), 0.0).items()}


def best_fit(
    screened: Screened,
    settings: Settings,
    journal: Journal,
    checkpoint: Checkpoint | None = None,
    stages: int | None = None,
) -> Fit:
    """The fit of whichever solver's numbers stand. With a limit on the `stages`, it is the network's."""

    def by_network(brief: bool) -> Fit | None:
        with suppress(FloatingPointError, OutOfWork):
            return fit_network(screened, settings, journal, checkpoint, stages, brief)
        return None

    if not all(map(_can_break, screened.everything.runs)):
        if settings.solver == "network":
            raise InputError(_UNBROKEN)
        settings = replace(settings, solver="classical")
    try:
        experiments = arranged(screened, settings)
    except Unsupported as beyond:
        if settings.solver == "classical":
            raise
        return _checked(by_network(brief=False), skipped(beyond.reason[0].lower() + beyond.reason[1:]))
    if settings.solver == "classical":
        return _checked(_finished(experiments, settings, journal, []), skipped('solver is "classical"'))
    alone, classical = settings.solver == "network" or stages is not None, None
    patient = alone or experiments.costly or settings.optimizer == "adam-lbfgs"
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
    """Whether the network can start a window at each impulse, which one smooth network would miss."""
    return all(own.between != "impulses" for own in run.inputs.values()) or divisible(run)


def arranged(screened: Screened, settings: Settings) -> Experiments:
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
    from .._shooting.confirm import confirm

    optimum = network.optimum
    fields, experiments = _fields(network), with_starts_of(experiments, network)
    checks, improvable = confirm(network, experiments, next(iter(fields.values())), settings.effort)
    sure = optimum.convincing and network.status is Status.CONVERGED
    sure &= not (optimum.noise.spikes.any() and optimum.loose)
    # Where the classical solver has no search to offer, any fit that follows the readings will do.
    sure |= experiments.costly and not optimum.lack_of_fit.suspect
    return experiments, checks, sure and not (brief if improvable is None else improvable)


def _surveyed(network: Fit, experiments: Experiments, settings: Settings) -> tuple[Fit, Array | None]:
    if network.status.settled and not network.optimum.lack_of_fit.gross and network.optimum.sensors.count:
        from .._shooting.search import surveyed

        with suppress(Unsolved):
            return surveyed(network, experiments, settings.effort)
    return network, None


def _finished(
    experiments: Experiments, settings: Settings, journal: Journal, starts: list[Array]
) -> Fit | None:
    from .._shooting.finish import fit_classical

    try:
        return fit_classical(experiments, settings, journal, starts)
    except Unsolved:
        return None


def _settles(classical: Fit, network: Fit | None) -> bool:
    """Whether the classical fit is final.

    A network may follow the readings better by bending the equation, but not many times better.
    """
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
