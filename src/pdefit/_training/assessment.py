"""From where training ended to all that a result holds."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from .._inference.misfit import readings_check, worst_place
from .._problem import Problem
from .._records import Array, Estimate, Outcome, Trace
from . import fields, verdict
from .identify import identify
from .polished import Polished
from .screening import Screened
from .settling import Ending
from .uncertainty import Uncertainty, estimate, uncertainty


def assess(problem: Problem, screened: Screened, ending: Ending, understood: tuple[str, ...]) -> Outcome:
    polished, journal, settings = ending.polished, ending.trainer.journal, problem.settings
    history = journal.close()
    equation, defect = verdict.fresh_points(polished)
    checks = [verdict.convergence(ending), equation]
    shape, unknowns, fit = polished.shape, polished.shape.unknowns, polished.regression
    sizes = "-".join(map(str, shape.network.sizes))
    details: dict[str, Any] = {
        "network": sizes if shape.windows == 1 else f"{shape.windows} windows of {sizes}",
        "steps": journal.steps,
        "equation_residual": min(defect, 1e300),
        "seed": settings.seed,
    }
    params: dict[str, Estimate] = {}
    correlations: dict[str, dict[str, float]] = {}
    functions, traces, doubt = {}, [], None
    if fit.sensors.count:
        misfit = polished.miss
        doubt = uncertainty(ending, misfit, plain=settings.noise_model == "plain")
        found = identify(polished)
        for name, index in unknowns.constants.items():
            if name in found.unfixed:
                params[name] = Estimate(
                    unknowns.values(polished.point.shared)[name], None, None, identifiable=False
                )
            else:
                walk = not ending.trouble and (
                    settings.intervals == "profile" or _lopsided(polished, doubt, index)
                )
                params[name] = estimate(polished, doubt, index, walk)
        correlations = _correlations(
            doubt, {n: i for n, i in unknowns.constants.items() if n not in found.unfixed}
        )
        functions = fields.functions(polished, doubt, found.unfixed + found.companions)
        residual = _residual(screened, polished)
        traces = list(_traces(screened, polished, doubt, residual))
        details["effective_parameters"] = float(fit.used.sum() - fit.freedom)
        details |= _errors(screened, polished, residual)
        seen = ending.trainer.observations
        weighted = [fit.residual[span] for span in seen.spans]
        checks += [readings_check(misfit, seen.series, weighted), verdict.identifiability(found)]
        if not found.unfixed:  # along a free direction the fit drifts, and its residuals with it
            checks += verdict.noise_checks(
                polished, doubt, traces, lambda: worst_place(seen.series, weighted)
            )
        checks += verdict.bound_checks(polished, params)
    else:
        details["last_change"] = ending.field_change
    checks += verdict.model_checks(polished)
    if not ending.trouble:
        checks += verdict.classical_check(polished)
    return Outcome(
        "fit" if fit.sensors.count else "solve",
        params,
        correlations,
        tuple(checks),
        fields.solutions(ending, doubt),
        functions,
        tuple(traces),
        history,
        journal.seconds,
        understood,
        problem.to_dict(),
        details,
    )


def _lopsided(polished: Polished, doubt: Uncertainty, index: int) -> bool:
    """Whether an unknown is so poorly fixed that a parabola may not describe its likelihood."""
    stderr = np.sqrt(doubt.spread.covariance[index, index]) / doubt.widening[index]
    return bool(stderr > 0.05 * max(abs(polished.point.shared[index]), 0.05) and polished.shape.windows <= 20)


def _correlations(doubt: Uncertainty, indices: dict[str, int]) -> dict[str, dict[str, float]]:
    covariance = doubt.spread.covariance
    stderr = np.sqrt(np.diag(covariance))
    return {
        a: {b: float(np.clip(covariance[i, j] / stderr[i] / stderr[j], -1, 1)) for b, j in indices.items()}
        for a, i in indices.items()
    }


def _residual(screened: Screened, polished: Polished) -> Array:
    """Model less reading, for the readings that training did not see too."""
    if screened.training.all():
        return polished.residual
    return polished.residual_of(screened.everything, screened.everything.sheets(polished.shape.settings))


def _spikes(screened: Screened, polished: Polished) -> np.ndarray:
    spikes = screened.wild.copy()
    spikes[screened.training] = polished.noise.spikes
    return spikes


def _traces(screened: Screened, polished: Polished, doubt: Uncertainty, residual: Array) -> Iterator[Trace]:
    everything, fit = screened.everything, polished.regression
    spikes, offsets = _spikes(screened, polished), polished.shape.unknowns.offset_index
    levels = np.zeros(everything.count)
    seen = np.flatnonzero(screened.training)
    for stream in fit.sensors.streams:
        own = polished.residual[stream.rows][fit.used[stream.rows]]
        levels[seen[stream.rows]] = stream.sigma or np.sqrt(
            np.mean(own**2) * fit.used.sum() / max(fit.freedom, 1.0)
        )
    experiments = [run.model.experiment for run in everything.runs for _ in run.series]
    for series, span, experiment in zip(everything.series, everything.spans, experiments, strict=True):
        yield Trace(
            series.name,
            experiment,
            series.reads,
            series.position,
            series.points,
            series.values,
            series.values * np.exp(residual[span]) if series.relative else series.values + residual[span],
            screened.held_out[span],
            spikes[span],
            float(levels[span].max() or levels.max() or 1e-300),
            series.relative,
            estimate(polished, doubt, offsets[series.name]) if series.offset else None,
        )


def _errors(screened: Screened, polished: Polished, residual: Array) -> dict[str, Any]:
    def rms(chosen: np.ndarray) -> float:
        return float(np.sqrt(np.mean(residual[chosen] ** 2)))

    training, held_out = rms(screened.training & ~_spikes(screened, polished)), screened.held_out
    if not held_out.any():
        return {"residual_rms": training}
    summary = {
        "share": float(held_out.mean()),
        "count": int(held_out.sum()),
        "rms": rms(held_out),
        "training_rms": training,
    }
    return {"residual_rms": training, "holdout": summary}
