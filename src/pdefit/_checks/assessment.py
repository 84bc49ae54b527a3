"""From a solver's fit to all that a result holds."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import numpy as np

from .._forward import Journal
from .._forward.lookups import require_fronts_inside, require_within_tables
from .._policy import POLICY
from .._problem import Problem
from .._readings import Readings
from .._records import TINY, Array, Estimate, Labels, Mask, Outcome, Trace
from .._statistics.covariance import regularized
from .._statistics.identify import identify
from .._statistics.lack_of_fit import readings_check
from .._statistics.optimum import Fit, Optimum
from .._statistics.screening import Screened
from .._statistics.uncertainty import Uncertainty, correlations, estimate, functions, lopsided, uncertainty
from .._units.measures import DIFFERENCES
from . import verdict
from .derived import derived_values
from .residuals import residual_checks, set_aside_checks
from .rivals import rivals_check


def assess(problem: Problem, screened: Screened, fit: Fit, journal: Journal, readings: Readings) -> Outcome:
    optimum, settings = fit.optimum, problem.settings
    unknowns, measured = optimum.unknowns, optimum.sensors.count > 0
    checks = [*verdict.convergence(fit, settings), *fit.checks]
    details = {"status": fit.status.value, **fit.details, "steps": journal.steps, "seed": settings.seed}
    params: dict[str, Estimate] = {}
    fixed, fitted, traces, student = {}, {}, [], 1.0
    if measured:
        spread = uncertainty(optimum, fit.error, settings.noise_model == "plain", fit.status.settled)
        found, spare = identify(optimum), verdict.spare_readings(optimum)
        for name, index in unknowns.constants.items():
            if name in found.unfixed:
                params[name] = Estimate(unknowns.values(optimum.values)[name], None, None, identifiable=False)
            elif not spare.passed:
                params[name] = Estimate(unknowns.values(optimum.values)[name], None, None)
            else:
                walk = fit.status.settled and (
                    settings.intervals == "profile" or lopsided(optimum, spread, index)
                )
                params[name], fixed[name] = estimate(optimum, spread, index, walk), index
        fitted = functions(optimum, spread, found.unfixed + found.companions)
        residual = fit.residual(screened.everything.uncensored)
        traces = list(_traces(screened, optimum, spread, residual, readings.labels))
        details |= _errors(screened, optimum, residual)
        checks += [
            readings_check(optimum.lack_of_fit, lambda: verdict.worst(optimum)),
            verdict.identifiability(found, fit.status.settled and not optimum.lack_of_fit.gross),
            spare,
        ]
        if not found.unfixed:  # along a free direction the fit drifts, and its residuals with it
            checks.append(rivals_check(optimum, fit.rivals, params, spread.redundancy))
            checks += residual_checks(optimum, spread, traces)
        checks += set_aside_checks(screened, optimum, traces)
        checks += verdict.bound_checks(optimum, params)
        student, covariance = spread.student, spread.covariance
        if found.unfixed:
            covariance = regularized(covariance, POLICY.clearly * np.maximum(np.abs(optimum.values), 1.0))
        solutions = fit.solutions(student * covariance, student * spread.variance)
        details["noise_redundancy"] = spread.variance / optimum.regression.variance
    else:
        solutions = fit.solutions(np.zeros((0, 0)), 0.0)
    if fit.status.settled:
        require_within_tables(optimum.observations, fit.residual)
        require_fronts_inside(optimum.observations, fit.residual)
    runs, labels = optimum.observations.runs, readings.labels
    params = {name: replace(own, unit=labels.unit(name)) for name, own in params.items()}
    spare_readings = all(check.passed for check in checks if check.name == "spare_readings")
    derived, lost = derived_values(
        problem, runs, solutions, params, labels, student if spare_readings else None
    )
    checks += [*verdict.model_checks(runs), *lost]
    return Outcome(
        "fit" if measured else "solve",
        params,
        correlations(spread, fixed) if measured else {},
        tuple(checks),
        solutions,
        fitted,
        tuple(traces),
        journal.history(),
        journal.seconds,
        readings.understood,
        problem.to_dict(),
        details,
        fit.numerical_error,
        fit.solver,
        [{"params": dict(own.params), "excess": own.excess} for own in fit.rivals],
        derived,
        labels,
        problem.region.pack() if problem.region and "mesh" in problem.region else None,
    )


def _traces(
    screened: Screened, optimum: Optimum, spread: Uncertainty, residual: Array, labels: Labels
) -> Iterator[Trace]:
    everything, fit = screened.everything, optimum.regression
    spikes, offsets = screened.with_wild(~optimum.noise.kept), optimum.unknowns.offset_index
    levels, seen, used = np.zeros(everything.count), np.flatnonzero(screened.training), fit.used
    inflation, errors = used.sum() / max(fit.freedom, 1.0), fit.residual / np.where(used, fit.weights, 1.0)
    for stream in fit.sensors.streams:
        own = errors[stream.rows][used[stream.rows]]
        squares = (
            np.sum(own**2) / max(len(own), 1) * inflation
            if stream.sigma is None
            else np.mean(stream.sigma**2)
        )
        levels[seen[stream.rows]] = np.sqrt(squares)
    experiments = [run.model.experiment for run in everything.runs for _ in run.series]
    for series, span, experiment in zip(everything.series, everything.spans, experiments, strict=True):
        offset = estimate(optimum, spread, offsets[series.name]) if series.offset else None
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
            float(levels[span].max() or levels.max() or TINY),
            series.relative,
            offset
            and replace(
                offset, unit=(unit := labels.units.get(series.reads)) and DIFFERENCES.get(unit, unit)
            ),
        )


def _errors(screened: Screened, optimum: Optimum, residual: Array) -> dict[str, Any]:
    def rms(chosen: Mask) -> float:
        return float(np.sqrt(np.mean(residual[chosen] ** 2)))

    fit, held_out = optimum.regression, screened.held_out
    training = rms(screened.training & ~screened.with_wild(~fit.used | optimum.sensors.censored))
    details: dict[str, Any] = {
        "effective_parameters": float(fit.used.sum() - fit.freedom),
        "residual_rms": training,
    }
    if held_out.any():
        share, count = float(held_out.mean()), int(held_out.sum())
        details["holdout"] = {"share": share, "count": count, "rms": rms(held_out), "training_rms": training}
    return details
