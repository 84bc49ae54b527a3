"""The solutions and unknown functions that a fit hands over, with what their bands need."""

from collections.abc import Callable
from dataclasses import replace
from functools import cache, partial

import numpy as np

from .._inference.noise import CLEAN
from .._inference.smoothness import local_evidence
from .._optimize import Point
from .._pinn.functions import FittedFunction
from .._pinn.places import scatter
from .._pinn.solution import Solution, Trained
from .._records import Array
from .polish import polish
from .polished import Polished
from .rounds import ROUND, train_round
from .settling import Ending
from .trainer import Trainer
from .uncertainty import Uncertainty, directions

_FINE = 8e-6  # the misfit of exact readings at which the field is finished
_FINISHING_WORK = 6.0  # nominal seconds


def solutions(ending: Ending, doubt: Uncertainty | None) -> dict[str, Solution]:
    """On exact readings the unknowns settle long before the field does, so it is finished when first used."""
    polished = ending.polished
    unfinished = _FINE < polished.misfit < CLEAN and not ending.trouble
    unfinished &= (
        ending.trainer.settings.optimizer != "adam-lbfgs" and not ending.trainer.settings.max_seconds
    )
    trained: Callable[[], list[Trained]]
    if unfinished:
        trained = cache(lambda: _trained(_finished(ending.trainer, polished), ending, doubt))
    else:
        trained = partial(list, _trained(polished, ending, doubt))

    def solution(index: int) -> Solution:
        return Solution(polished.shape.frames[index], lambda: trained()[index])

    return {run.model.experiment: solution(index) for index, run in enumerate(polished.shape.runs)}


def _finished(trainer: Trainer, polished: Polished) -> Polished:
    """Train on with the unknowns held, under an equation just strong enough to bridge the readings."""
    # Any one of the processes that shared the fit may ask for its field, so this one works alone.
    alone = replace(trainer.shape, hardware="auto") if trainer.shape.hardware == "all" else trainer.shape
    trainer.adopt(alone, Point(trainer.point.local, polished.point.shared))
    trainer.plenty, limit, strength = 8, trainer.work + _FINISHING_WORK, min(polished.strength / 30, 0.2)
    trainer.density, trainer.slipped = max(trainer.density, 1.3), True
    best = polished
    while best.misfit > _FINE and trainer.work < limit:
        for _ in range(5):
            train_round(trainer, strength / 5, ROUND, hold=True)
        latest = polish(trainer, strength, 2, adapt=False)
        stalled = latest.misfit > 0.85 * best.misfit
        best = min(best, latest, key=lambda candidate: candidate.misfit)
        if stalled:
            break
    return best


def _trained(polished: Polished, ending: Ending, doubt: Uncertainty | None) -> list[Trained]:
    experiments = range(len(polished.shape.runs))
    if doubt is None:
        # A forward solution is uncertain by about its last change, spread as its residual would spread it.
        unit = polished.trained(0, polished.tangent.wander)
        points = scatter(unit.frame.axes, 256, np.random.default_rng(0), unit.frame.region)
        share = np.sqrt(np.mean(unit.deviations(points) ** 2, axis=1)) / np.maximum(
            unit.values(points).std(axis=1), 1e-300
        )
        return [
            polished.trained(n, polished.tangent.wander * ending.field_change / share.max())
            for n in experiments
        ]
    correlation = doubt.spread.correlation
    noise = np.sqrt(polished.regression.variance * min((1 + correlation) / (1 - correlation), 100.0))
    followed = polished.tangent.response @ directions(
        doubt.spread.covariance, polished.tangent.wander.shape[-1]
    )
    together = np.concatenate([followed, noise * polished.tangent.wander], axis=-1)
    return [polished.trained(n, together) for n in experiments]


def functions(polished: Polished, doubt: Uncertainty, unfixed: list[str]) -> dict[str, FittedFunction]:
    unknowns, fit = polished.shape.unknowns, polished.regression
    fitted = {}
    for name, span in unknowns.coefficients.items():
        unknown, spline, scale = unknowns.declared[name], unknowns.splines[name], unknowns.magnitudes[name]
        coefficients: Array = polished.point.shared[span]
        information = polished.tangent.information[span, span] / fit.variance
        fitted[name] = FittedFunction(
            name,
            spline,
            scale * coefficients,
            scale * directions(doubt.spread.covariance[span, span]).T,
            local_evidence(spline.centres, information, float(np.sqrt(np.mean(coefficients**2)))),
            np.array([unknown.min, unknown.max]),
            name not in unfixed,
        )
    return fitted
