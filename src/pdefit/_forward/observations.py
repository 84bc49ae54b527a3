"""All readings of all experiments, in one flat order."""

import itertools
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from .._notation import Call, Expr, Parameter, find
from .._problem import Unknown
from .._readings import Run, Series
from .._records import Array, Mask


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

    @property
    def declared(self) -> dict[str, Unknown]:
        return {name: own for run in self.runs for name, own in run.model.unknowns.items()}

    @cached_property
    def expressions(self) -> list[Expr]:
        return list(dict.fromkeys(expr for run in self.runs for expr in run.expressions))

    @cached_property
    def holding(self) -> dict[str, list[Expr]]:
        """For each unknown constant, the expressions that hold it."""
        found: dict[str, list[Expr]] = {}
        for expr in self.expressions:
            for parameter in find(expr, Parameter):
                found.setdefault(parameter.name, []).append(expr)
        return found

    @property
    def frequencies(self) -> set[str]:
        """The unknowns inside a sine or a cosine."""
        waves = [
            call for expr in self.expressions for call in find(expr, Call) if call.name in ("sin", "cos")
        ]
        return {parameter.name for call in waves for parameter in find(call, Parameter)}

    @cached_property
    def blurs(self) -> Array:
        """Each reading's `signed_blur`."""
        return np.concatenate([[], *(series.signed_blur for series in self.series)])

    @property
    def uncensored(self) -> "Observations":
        """The observations with each limit taken as a plain reading."""
        return self.with_each(lambda own: own if own.sides is None else replace(own, sides=None))

    def same_as(self, other: "Observations") -> bool:
        return list(map(id, self.series)) == list(map(id, other.series))

    def with_each(self, change: Callable[[Series], Series]) -> "Observations":
        return Observations([replace(run, series=tuple(map(change, run.series))) for run in self.runs])

    def subset(self, chosen: Mask) -> "Observations":
        if chosen.all():
            return self
        spans = iter(self.spans)
        series = [
            [s.subset(rows) for s in run.series if (rows := chosen[next(spans)]).any()] for run in self.runs
        ]
        return Observations(
            [replace(run, series=tuple(own)) for run, own in zip(self.runs, series, strict=True)]
        )
