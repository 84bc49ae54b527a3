"""All readings of all experiments in one flat order, and their rows of residuals."""

import itertools
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from .._notation import Call, Expr, Number, add, multiply, power, subtract
from .._readings import Run, Series
from .._records import Array
from .formula import OFFSET, READING, formula
from .sheet import Setting, Sheet, Term
from .unknowns import Unknowns


@dataclass(frozen=True)
class Observations:
    runs: Sequence[Run]

    @cached_property
    def series(self) -> list[Series]:
        return [series for run in self.runs for series in run.series]

    @cached_property
    def spans(self) -> list[slice]:
        ends = itertools.accumulate((len(series.values) for series in self.series), initial=0)
        return [slice(a, b) for a, b in itertools.pairwise(ends)]

    @property
    def count(self) -> int:
        return self.spans[-1].stop if self.spans else 0

    def sheets(self, settings: Sequence[Setting]) -> list[Sheet]:
        """A sheet for each window that has readings."""
        sheets = []
        spans = iter(self.spans)
        for run, setting in zip(self.runs, settings, strict=True):
            alike: dict[Expr, list[tuple[Series, slice]]] = {}
            for series in run.series:
                alike.setdefault(_misfit(series), []).append((series, next(spans)))
            by_window: list[list[Term]] = [[] for _ in setting.frame.windows]
            for expr, members in alike.items():
                points, readings, offsets = _pooled(members, setting.unknowns)
                along = points.get(setting.frame.coordinates[-1], np.zeros(len(readings)))
                for terms, rows in zip(by_window, setting.frame.assign(along), strict=True):
                    if len(rows):
                        at = {name: column[rows] for name, column in points.items()}
                        own = None if offsets is None else offsets[rows]
                        terms.append(Term("data", formula(expr), at, len(rows), 1.0, readings[rows], own))
            sheets += [Sheet(setting, (window,), terms) for window, terms in enumerate(by_window) if terms]
        return sheets

    def gathered(self, sheets: Sequence[Sheet], rows: Sequence[Array]) -> Array:
        """The sheets' rows in the order of the readings."""
        flat = np.zeros((self.count, *(rows[0].shape[1:] if rows else ())))
        for sheet, values in zip(sheets, rows, strict=True):
            flat[readings_of(sheet)] = values
        return flat


def readings_of(sheet: Sheet) -> np.ndarray:
    return np.concatenate([term.readings for term in sheet.terms if term.readings is not None])


def _misfit(series: Series) -> Expr:
    model = add(series.expr, OFFSET) if series.offset else series.expr
    if not series.relative:
        return subtract(model, READING)
    # log(model/reading), continued as a straight line below a small ratio, where a young fit may stray.
    ratio, least = multiply(model, power(READING, Number(-1.0))), Number(0.02)
    below = multiply(power(least, Number(-1.0)), subtract(Call("min", (ratio, least)), least))
    return add(Call("log", (Call("max", (ratio, least)),)), below)


def _pooled(
    members: list[tuple[Series, slice]], unknowns: Unknowns
) -> tuple[dict[str, Array], np.ndarray, np.ndarray | None]:
    columns = [series.coordinates | {READING.name: series.values} for series, _ in members]
    points = {
        name: np.concatenate([own[name] for own in columns])
        for name in columns[0]
        if all(name in c for c in columns)
    }
    readings = np.concatenate([np.arange(span.start, span.stop) for _, span in members])
    if not members[0][0].offset:
        return points, readings, None
    return (
        points,
        readings,
        np.concatenate([np.full(len(s.values), unknowns.offset_index[s.name]) for s, _ in members]),
    )
