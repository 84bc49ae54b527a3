"""A planned experiment or a finished fit as a linear model, and the sensors that would best add to it."""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from os import PathLike
from typing import Any

import numpy as np

from .._errors import InputError
from .._forward import Observations
from .._forward.estimates import Estimates
from .._forward.response import Response
from .._forward.unknowns import Unknowns
from .._network.layout import balanced
from .._notation import Expr
from .._policy import POLICY
from .._problem import Problem, Unknown, checking, declared_name, require_conditions
from .._readings import Run
from .._readings.conversions import result_units
from .._readings.groups import by_column
from .._readings.planned import Output, planned
from .._records import Array, Labels, Outcome
from .._result import Result, load, outcome_of
from .._result.prediction import chosen_name
from .._scenario import answer, solved
from .placing import Candidates, compressed, informed
from .result import Design, Gain
from .sensors import Instrument, Kind, candidate_rows, movable, places

MAX_SENSORS = 50


@dataclass(frozen=True)
class _Linear:
    """The unknowns change along directions whose covariance is `factor` times its transpose."""

    estimates: Estimates
    factor: Array
    response: Response | None  # of the experiment that is to get more sensors
    columns: np.ndarray  # where its directions lie among all
    kinds: list[Kind]
    labels: Labels


def design(
    source: Problem | Result | str | PathLike[str],
    values: Mapping[str, float | str] | None = None,
    *,
    noise: float | None = None,
    add: int = 0,
    experiment: str | None = None,
) -> Design:
    """The standard errors for the readings that a problem's [simulate] plans, or that a fit had.

    A problem needs `values` for its unknowns, and the `noise` of a reading. With `add`, the best places for
    so many more sensors, read at the same times; the standard errors then include them.
    """
    given = source if isinstance(source, Problem | Result) else load(source)
    add = checking.whole(add, "add", 0, MAX_SENSORS)
    noise = None if noise is None else checking.number(noise, "noise", positive=True)
    if isinstance(given, Problem):
        linear = _of_plan(given, checking.table(values or {}, "values"), noise, experiment, add)
        before, unfixed = _errors(linear, linear.factor)
    else:
        if values:
            raise InputError("A fit has its own values. Leave out --set, or give the problem file.")
        outcome = outcome_of(given)
        before = {name: own.stderr for name, own in outcome.params.items()}
        unfixed = [name for name, own in outcome.params.items() if not own.identifiable]
        if not add:
            return Design(
                before, unfixed, {name: own.value for name, own in given.params.items()}, outcome.labels
            )
        linear = _of_fit(outcome, noise, experiment)
    found = linear.estimates.unknowns.values(linear.estimates.values)
    found = {**{name: own.value for name, own in getattr(given, "params", {}).items()}, **found}
    if not add:
        return Design(before, unfixed, found, linear.labels)
    factor, gain = _with_sensors(linear, add)
    after, still = _errors(linear, factor)
    if isinstance(given, Result):
        # A band's directions allow for Student's t, which a standard error does not.
        first = _errors(linear, linear.factor)[0]
        ratio = np.median(
            [own / wide for n, own in before.items() if own and (wide := first.get(n))] or [1.0]
        )
        after = {name: own and own * float(ratio) for name, own in after.items()}
    unfixed = [*still, *(name for name in unfixed if name not in after)]
    return Design(before | after, unfixed, found, linear.labels, before, gain)


def _sizes(estimates: Estimates) -> Array:
    return np.maximum(np.abs(estimates.values), 1.0)


def _errors(linear: _Linear, factor: Array) -> tuple[dict[str, float | None], list[str]]:
    """The constants' standard errors, with None for one that exceeds its size; and the names of those."""
    own = linear.estimates
    stderr = np.linalg.norm(own.changes @ factor[: own.changes.shape[1]], axis=1)
    found: dict[str, Any] = {
        name: float(stderr[n] * own.unknowns.scale[n])
        if stderr[n] < _sizes(own)[n] or own.unknowns.declared[name].prior
        else None
        for name, n in own.unknowns.constants.items()
    }
    return found, [name for name, value in found.items() if value is None]


def _of_plan(
    problem: Problem, values: Mapping[str, Any], noise: float | None, experiment: str | None, add: int
) -> _Linear:
    problem = by_column(problem, forward=True).problem
    sought = {name for name, own in problem.unknowns.items() if not own.of}
    constants = {name: value for name, value in values.items() if declared_name(name) in sought}
    problem = problem.with_values({name: value for name, value in values.items() if name not in constants})
    if functions := [name for name in problem.unknowns if name not in sought]:
        raise InputError(f"No value is set for the function {functions[0]}. Give its formula, with --set.")
    plans = planned(problem)
    runs = [own.run for own in plans]
    declared = Observations(runs).declared
    given = {label: _value(problem, label, constants) for label in declared}
    checking.known_keys(constants, [*declared, *sought], "--set")
    estimates = _vague(runs, declared, given)
    chosen = chosen_name([run.model.experiment for run in runs], experiment) if add else None
    unit, rows, kinds, response, columns = np.eye(len(given)), [], [], None, np.zeros(0, int)
    for plan in plans:
        run = plan.run.planned
        require_conditions(run.model, run.domain)
        unknowns, entries = estimates.unknowns.among(run.model.unknowns)
        own = Estimates(unknowns, estimates.values[entries], estimates.changes[np.ix_(entries, entries)])
        found = Response(run, solved(run, own, problem.settings).states, own)
        offsets = any(
            entry.offsets for entry in problem.data if (entry.experiment or "") == run.model.experiment
        )
        for output, (expr, points) in zip(plan.outputs, plan.requests, strict=True):
            if output.measured:
                read, changes = found.slopes(expr, points)
                instrument = _instrument(output, noise, float(np.nanstd(read)) * offsets)
                # The readings of one place share an offset.
                shape = -1, len(plan.axes["t"]) if "t" in output.sensor.free else 1
                weighted = instrument.rows(
                    read.reshape(shape), changes[:, : len(entries)].reshape(*shape, len(entries))
                )
                rows.append(compressed(weighted.reshape(-1, len(entries))) @ unit[entries])
                if run.model.experiment == chosen:
                    response, columns = found, entries
                    kinds.append(
                        Kind(output.column.reads or "", expr, instrument, np.unique(points.get("t", 0.0)))
                    )
    labels = Labels(result_units(problem, [], []))
    return _Linear(estimates, informed(unit, np.vstack(rows)), response, columns, kinds, labels)


def _value(problem: Problem, label: str, values: Mapping[str, Any]) -> float:
    """The value given for an unknown, or else the mean of its prior."""
    name = declared_name(label)
    prior = problem.unknowns[name].prior
    if (value := values.get(label, values.get(name, prior and prior[0]))) is None:
        raise InputError(
            f"No value is set for {label}. Give the one that you expect, as in --set {name}=1 "
            f"(from Python, values={{'{name}': 1}})."
        )
    return problem.amount_of(name, value)


def _vague(runs: Sequence[Run], declared: Mapping[str, Unknown], given: Mapping[str, float]) -> Estimates:
    """The given values, with each one's prior as its uncertainty, or else far more than its size."""
    if not declared:
        raise InputError("The problem has no unknown constant whose error could be foreseen. Add one.")
    sizes = dict(given)
    if not all(given.values()):
        guessed = {
            name: replace(own, guess=given[name] or None, min=-np.inf, max=np.inf)
            for name, own in declared.items()
        }
        runs = [replace(run, model=replace(run.model, unknowns=guessed)) for run in runs]
        sizes = balanced(runs, float(np.ptp(list(runs[0].domain.values())[-1]))) | {
            n: v for n, v in given.items() if v
        }
    unknowns = Unknowns(declared, {name: abs(size) for name, size in sizes.items()}, {}, {})
    spreads = {
        n: own.prior[1] if own.prior else abs(sizes[n]) / POLICY.noticeable for n, own in declared.items()
    }
    values, changes = (unknowns.vector(own, 0.0) / unknowns.scale for own in (given, spreads))
    return Estimates(unknowns, values, np.diag(changes))


def _instrument(output: Output, noise: float | None, offset: float) -> Instrument:
    column = output.column
    stated = 1.0 if column.noise == "counts" else column.sigma if isinstance(column.sigma, float) else noise
    if stated is None:
        raise InputError(
            "The noise is not known. Give the standard deviation of a reading, as in --noise 0.05."
        )
    return Instrument(stated, column.noise, column.limits, offset)


def _of_fit(outcome: Outcome, noise: float | None, experiment: str | None) -> _Linear:
    name = chosen_name(outcome.solutions, experiment)
    found, kinds = answer(outcome, name), []
    response, traces = found.response, [own for own in outcome.traces if own.experiment == name]
    if not traces or not len(response.estimates.values):
        raise InputError("This result has no readings or no unknowns, so no sensor would add to it.")
    model = response.run.model
    exprs: dict[str, Expr] = {}
    for text in {own.reads for own in traces}:
        with suppress(InputError):  # it may use the numbers in its header
            exprs[text] = model.sensor(text).expr
    for expr in dict.fromkeys(exprs[own.reads] for own in traces if own.reads in exprs):
        alike = [own for own in traces if exprs.get(own.reads) == expr]
        usual = sorted(alike, key=lambda own: own.values.size)[len(alike) // 2]
        level = noise or float(np.median([own.noise for own in alike]))
        # Readings that are correlated in time count for fewer.
        level *= np.sqrt(max(outcome.details.get("noise_redundancy", 1.0), 1.0))
        instrument = Instrument(
            level, "relative" if usual.relative else "absolute", None, usual.values.std() * bool(usual.offset)
        )
        kinds.append(
            Kind(
                usual.reads,
                expr,
                instrument,
                np.unique(usual.points.get("t", [usual.position.get("t", 0.0)])),
            )
        )
    count = response.directions
    return _Linear(response.estimates, np.eye(count), response, np.arange(count), kinds, outcome.labels)


def _with_sensors(linear: _Linear, count: int) -> tuple[Array, Gain]:
    response, own = linear.response, linear.estimates
    assert response
    grid, kinds = places(response), movable(linear.kinds, response)
    if not kinds:
        model = response.run.model
        state = next(name for name in model.states if name not in model.lumped)
        if not linear.kinds:
            raise InputError(
                "No reading says what a new sensor would read. Give the problem file, with [simulate]."
            )
        kinds = [replace(linear.kinds[0], reads=state, expr=model.state(state))]
    parts, masks = zip(*(candidate_rows(response, kind, grid) for kind in kinds), strict=True)
    height, inside, total = max(part.shape[1] for part in parts), np.concatenate(masks), len(linear.factor)
    rows = np.zeros((len(inside), height, total))
    for block, part in zip(np.split(rows, len(parts)), parts, strict=True):
        block[:, : part.shape[1], linear.columns] = part[..., : len(linear.columns)]
    # Each unknown counts by its relative error, and a function as much as one constant.
    sizes = np.maximum(
        np.abs(own.values),
        np.linalg.norm(own.changes @ linear.factor[: own.changes.shape[1]], axis=1).clip(max=1.0),
    )
    for span in own.unknowns.coefficients.values():
        sizes[span] = np.linalg.norm(own.values[span])
    goal = np.pad(own.changes / sizes[:, None], ((0, 0), (0, total - own.changes.shape[1])))
    candidates = Candidates(rows[inside], goal)
    chosen = np.flatnonzero(inside)[candidates.best(linear.factor, count)]
    gains = np.full(len(inside), np.nan)
    gains[inside] = 1 - np.sqrt(candidates.costs(linear.factor) / np.sum((goal @ linear.factor) ** 2))
    size, names = (
        len(inside) // len(kinds),
        [kind.reads.partition("(")[0] if "=" in kind.reads else kind.reads for kind in kinds],
    )
    sensors = [
        {name: float(axis.flat[n % size]) for name, axis in grid.items()}
        | (
            {"reads": names[n // size]}
            if len(kinds) > 1 or not any(kinds[0] is own for own in linear.kinds)
            else {}
        )
        for n in sorted(chosen)
    ]
    shares = dict(zip(names, gains.reshape(len(kinds), *next(iter(grid.values())).shape), strict=True))
    return informed(linear.factor, rows[chosen].reshape(-1, total)), Gain(sensors, grid, shares)
