"""The third pipeline: several equations fitted to the same readings, and ranked."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from ._choosing.comparison import Comparison, RankedCandidate
from ._choosing.evidence import Candidate, CommonNoise, common_noise
from ._errors import InputError
from ._fit import Reporter, result_and_optimum, with_settings
from ._forward import Journal
from ._problem import Problem
from ._readings import Readings
from ._readings.experiments import read
from ._records import Status
from ._result import Result
from ._statistics.optimum import Optimum
from ._statistics.sensors import sensors_of

Source = Problem | str | Path


def compare(
    candidates: Sequence[Source] | Mapping[str, Source],
    data: Any = None,
    *,
    progress: Reporter = None,
    **settings: Any,
) -> Comparison:
    """Fit each candidate to the same readings, and rank them by evidence.

    `candidates` are problems or problem files, in a list or by name. The other arguments are those of `fit`,
    and apply to each.
    """
    problems, readings = {}, {}
    for name, source in _named(candidates).items():
        problem = with_settings(source, settings)
        with _blaming(name):
            problems[name] = problem if data is None else problem.with_data(data)
            readings[name] = read(problems[name])
    orders = _matched(problems, readings)
    results, fits = list[Result](), list[Candidate]()
    for (name, problem), order in zip(problems.items(), orders, strict=True):
        with _blaming(name):
            journal = Journal(problem.settings.max_seconds, _labelled(progress, len(results) + 1))
            result, optimum = result_and_optimum(problem, readings[name], journal)
        if result.details["status"] == Status.INTERRUPTED:
            raise KeyboardInterrupt
        results.append(result)
        fits.append(Candidate.of(optimum).among(_rows(result, optimum, order)))

    plain = all(problem.settings.noise_model == "plain" for problem in problems.values())
    noise = common_noise(sensors_of(next(iter(readings.values())).runs), fits, plain)
    costs = np.array([noise.cost(own) for own in fits])
    logs = (costs.min() - costs) / 2
    chances = np.exp(np.maximum(logs, -700))
    ranking = []
    for n, (name, problem) in enumerate(problems.items()):
        equations = tuple(results[n].details.get("terms", {}).get("equations", problem.equations))
        evidence = float(logs[n]), float(chances[n] / chances.sum())
        ranking.append(RankedCandidate(name, n + 1, equations, results[n], *evidence))
    ranking.sort(key=lambda candidate: -candidate.log_evidence)
    return Comparison(tuple(ranking), tuple(_notes(noise, fits)))


def _named(candidates: Sequence[Source] | Mapping[str, Source]) -> dict[str, Source]:
    if isinstance(candidates, Mapping):
        named = {str(name): source for name, source in candidates.items()}
    else:
        sources = [] if isinstance(candidates, Problem | str | Path) else list(candidates)
        names = ["; ".join(s.equations) if isinstance(s, Problem) else str(s) for s in sources]
        named = {
            f"{name} (#{n})" if names.count(name) > 1 else name: source
            for n, (name, source) in enumerate(zip(names, sources, strict=True), 1)
        }
    if len(named) < 2:
        raise InputError("A comparison needs two candidates or more. Give several problems, or several -e.")
    return named


@contextmanager
def _blaming(name: str) -> Iterator[None]:
    try:
        yield
    except InputError as error:
        raise InputError(f"The candidate '{name}': {error}") from None


def _labelled(progress: Reporter, number: int) -> Reporter:
    if progress is None:
        return None
    return lambda now: progress(replace(now, stage=f"candidate {number}, {now.stage}"))


def _matched(problems: Mapping[str, Problem], readings: Mapping[str, Readings]) -> list[list[int]]:
    """Each candidate's series in the order of the first's. What a sensor reads, or where, may differ."""
    series = {name: [s for run in own.runs for s in run.series] for name, own in readings.items()}
    keys = {
        name: [(s.values.tobytes(), np.asarray(s.sigma, float).tobytes(), s.relative, s.counts) for s in own]
        for name, own in series.items()
    }
    first, orders = next(iter(problems)), []
    ranks = np.argsort(sorted(range(len(keys[first])), key=keys[first].__getitem__))
    for name, own in keys.items():
        if sorted(own) != sorted(keys[first]):
            counts = [sum(len(s.values) for s in series[which]) for which in (first, name)]
            how = "their values, sigma or noise differ" if len(set(counts)) == 1 else "{:,} against {:,}"
            raise InputError(
                f"'{first}' and '{name}' do not have the same readings ({how.format(*counts)}), so their "
                "evidence cannot be compared. Give both the same data, columns and [domain]."
            )
        if _held_out(problems[name]) != _held_out(problems[first]):
            raise InputError(
                f"'{first}' and '{name}' hold out different readings. Give both the same holdout and seed."
            )
        order = sorted(range(len(own)), key=own.__getitem__)
        orders.append([order[rank] for rank in ranks])
    return orders


def _held_out(problem: Problem) -> tuple[float, int] | None:
    settings = problem.settings
    return (settings.holdout, settings.seed) if settings.holdout else None


def _rows(result: Result, optimum: Optimum, order: Sequence[int]) -> np.ndarray:
    """For each reading in that order of the series, its row in the fit, or -1."""
    seen = dict(
        zip((own.name for own in optimum.observations.series), optimum.observations.spans, strict=True)
    )
    parts = []
    for trace in (result.traces[n] for n in order):
        rows, used = np.full(len(trace.values), -1), ~(trace.held_out | trace.spikes)
        if span := seen.get(trace.name):
            rows[used] = span.start + np.flatnonzero(optimum.regression.used[span])
        parts.append(rows)
    return np.concatenate(parts)


def _notes(noise: CommonNoise, fits: Sequence[Candidate]) -> Iterator[str]:
    if noise.exact:
        yield (
            "The readings are followed to within numerical error. Among the candidates that do so, "
            "only the number of unknowns counts."
        )
    if noise.redundancy > 1.5:
        yield (
            f"Residuals are correlated, so {noise.redundancy:.1f} readings count as one. "
            "The noise may be slow, or every candidate may lack something."
        )
    if apart := int(np.sum(np.ptp([own.used.astype(int) for own in fits], axis=0))):
        yield f"Readings that were a spike to only some candidates count for none: {apart:,} in all."
