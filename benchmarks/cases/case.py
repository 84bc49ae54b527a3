"""A problem with a known answer."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import pdefit

from .figures import VALID, Figure, Score


@dataclass(frozen=True)
class Case:
    problem: pdefit.Problem  # without data, it is solved forward
    truth: Mapping[str, float]
    figures: Sequence[Figure]
    seconds: float | None = None  # the target for a whole process on two cores
    draws: int = 1  # how many seeds the targets are stated for
    verdict: Figure = VALID

    @property
    def all_figures(self) -> tuple[Figure, ...]:
        return (*self.figures, self.verdict)

    def run(self, **settings: Any) -> pdefit.Result:
        return (pdefit.fit if self.problem.data else pdefit.solve)(self.problem, **settings)

    def measure(self, result: pdefit.Result) -> list[list[float]]:
        return [figure.of(result) for figure in self.all_figures]

    def score(self, *draws: Sequence[Sequence[float]]) -> list[Score]:
        """Each figure against its target, from what `measure` gave for one or more seeds."""
        columns = zip(*draws, strict=True)
        return [figure.score(values) for figure, values in zip(self.all_figures, columns, strict=True)]

    def misses(self, result: pdefit.Result) -> list[str]:
        """The targets that one result misses, for a test to assert that there are none."""
        return [str(score) for score in self.score(self.measure(result)) if score.passed is False]
