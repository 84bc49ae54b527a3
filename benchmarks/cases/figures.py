"""What is measured on a result, and how it is judged."""

from __future__ import annotations

import math
import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, Literal

import numpy as np
from numpy.typing import NDArray

if TYPE_CHECKING:
    from pdefit import Result

Array = NDArray[np.float64]


@dataclass(frozen=True)
class Figure:
    """A number measured on each draw, and the range in which its summary `over` the draws must lie."""

    name: str
    measure: Callable[[Result], Any]
    most: float = math.inf
    least: float = -math.inf
    over: Literal["worst", "median", "rms", "mean"] = "worst"
    unit: str = "%"  # "%" shows a share, "?" a yes or no; any other follows the number
    published: str = ""
    draws: int = 1  # fewer draws than this say too little to judge
    per_rms: Callable[[Result], Any] | None = None  # a second number, by whose RMS over the draws to divide

    def of(self, result: Result) -> list[float]:
        return [float(measure(result)) for measure in (self.measure, self.per_rms) if measure]

    def score(self, values: Sequence[Sequence[float]]) -> Score:
        numbers, *divisors = np.array(values).T
        numbers = numbers / np.sqrt(np.mean(np.square(divisors))) if divisors else numbers
        # The worst of a two-sided target is the value nearest to, or farthest past, either end.
        excess = np.maximum(numbers - self.most, self.least - numbers)
        summaries = {
            "worst": numbers[np.argmax(excess)],
            "median": np.median(numbers),
            "rms": np.sqrt(np.mean(numbers**2)),
            "mean": np.mean(numbers),
        }
        value = float(summaries[self.over])
        judged = len(numbers) >= self.draws and bool(self.target)
        return Score(self, value, self.least <= value <= self.most if judged else None)

    def show(self, value: float) -> str:
        if self.unit == "?":
            return "yes" if value == 1 else "no"
        if self.unit == "%" and 0 < abs(value) < 5e-5:
            return f"{value:.1e}"
        return f"{100 * value:.3g}%" if self.unit == "%" else f"{value:.4g}{self.unit}"

    @property
    def target(self) -> str:
        if self.unit == "?":
            return "yes"
        if math.isinf(self.least):
            return "" if math.isinf(self.most) else f"≤ {self.show(self.most)}"
        if math.isinf(self.most):
            return f"≥ {self.show(self.least)}"
        return f"{self.show(self.least)} to {self.show(self.most)}"


@dataclass(frozen=True)
class Score:
    figure: Figure
    value: float
    passed: bool | None  # None: no target, or too few draws

    @property
    def shown(self) -> str:
        return self.figure.show(self.value)

    def __str__(self) -> str:
        target = f" ({self.figure.target})" if self.figure.target and self.figure.unit != "?" else ""
        if target and self.passed is None:
            target = " (too few draws)"
        return f"{self.figure.name} {self.shown}{target}{'!' if self.passed is False else ''}"


def holds(name: str, test: Callable[[Result], Any]) -> Figure:
    """A statement that must be true in every draw."""
    return Figure(name, test, least=1, unit="?")


VALID = holds("valid", lambda result: result.valid)
NOT_VALID = holds("refused", lambda result: not result.valid)
# A test at a fixed level must raise a few false alarms over many noisy draws.
MOSTLY_VALID = Figure("not valid", lambda result: not result.valid, 0.03, over="mean")


def error(name: str, truth: float, most: float, **options: Any) -> Figure:
    """The relative error of an unknown constant."""
    return Figure(name, lambda result: abs(result.params[name].value / truth - 1), most, **options)


def errors(truth: Mapping[str, float], most: float = 1e-3) -> list[Figure]:
    return [error(name, value, most) for name, value in truth.items()]


def distance(truth: Mapping[str, float], result: Result) -> float:
    """Of the farthest unknown from the truth, in standard errors."""
    return max(
        abs(result.params[n].value - v) / (result.params[n].stderr or 1e-100) for n, v in truth.items()
    )


def contains(result: Result, name: str, value: float) -> bool:
    interval = result.params[name].interval
    return interval is not None and interval[0] <= value <= interval[1]


def coverage(name: str, truth: float, least: float) -> Figure:
    """The share of draws whose 95% interval holds the truth. Above 99% the intervals are too wide."""
    return Figure(
        f"{name} covered", lambda result: contains(result, name, truth), 0.99, least, "mean", draws=100
    )


def relative_l2(found: Array, exact: Array) -> float:
    return float(np.linalg.norm(found - exact) / np.linalg.norm(exact))


def field_error(at: Mapping[str, Array], exact: Callable[..., Array], most: float, **options: Any) -> Figure:
    """The relative L2 error of the one state."""
    return Figure("field", lambda result: relative_l2(result.solution(**at), exact(**at)), most, **options)


def between(name: str, least: float, most: float, unit: str, scale: float = 1.0) -> Figure:
    return Figure(name, lambda result: result.params[name].value * scale, most, least, unit=unit)


def interval_holds(name: str, value: float) -> Figure:
    return holds(f"{name} interval holds {value:g}", lambda result: contains(result, name, value))


def complains(result: Result, *patterns: str) -> bool:
    """Whether one failed check's message matches all the patterns."""
    messages = [check.message for check in result.checks if not check.passed]
    return any(all(re.search(pattern, message) for pattern in patterns) for message in messages)


def function_error(
    name: str, at: Mapping[str, Array], exact: Callable[..., Array], most: float, **options: Any
) -> Figure:
    """The relative L2 error of an unknown function."""

    def measure(result: Result) -> float:
        return relative_l2(result.functions[name](**at), exact(**at))

    return Figure(name, measure, most, over="median", **options)


BAND_COVERS = "band covers"


def band_figures(name: str, at: Mapping[str, Array], exact: Callable[..., Array]) -> list[Figure]:
    """The share of points inside the 95% band, and its mean full width over the RMS error."""

    def inside(result: Result) -> float:
        _, low, high = result.functions[name].band(**at)
        truth = exact(**at)
        return float(np.mean((low <= truth) & (truth <= high)))

    def width(result: Result) -> float:
        value, low, high = result.functions[name].band(**at)
        return float(np.mean(high - low) / np.sqrt(np.mean((value - exact(**at)) ** 2)))

    return [
        Figure(BAND_COVERS, inside, least=0.9, over="mean", draws=20),
        Figure("band/error", width, 6, over="median", unit="x"),
    ]
