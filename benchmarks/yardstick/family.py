"""What a family of problems draws: a rig, before anyone has chosen when and where to read it."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import KW_ONLY, dataclass, field
from types import SimpleNamespace
from typing import Any

import numpy as np

from ..cases.figures import Array

Rng = np.random.Generator
Values = SimpleNamespace  # the constants, the unknowns and the starts, by name


@dataclass(frozen=True)
class Rig:
    """Equations as typed, and their solution found without pdefit.

    `solve(values, *coordinates)` gives the states in `reads`, with the coordinates in the order of `domain`.
    The last coordinate is a sorted vector. Any others are columns, with a row for each sensor.
    """

    equations: str | Sequence[str]
    truth: Mapping[str, float]
    domain: Mapping[str, tuple[float, float]]
    solve: Callable[..., Array]
    _: KW_ONLY
    reads: Sequence[str] = ("u",)
    constants: Mapping[str, float] = field(default_factory=dict)
    definitions: Mapping[str, str] = field(default_factory=dict)
    conditions: Sequence[str] = ()  # always stated
    edges: Sequence[str] = ()  # conditions that enough sensors can stand in for
    starts: Mapping[str, float] = field(default_factory=dict)  # `u0` is u(t=0); they may go unstated
    signed: Sequence[str] = ()  # unknowns that could be negative
    fewest: float = 8  # readings per sensor that can show what happens
    sensors: tuple[int, int] = (1, 12)
    span: Mapping[str, tuple[float, float]] = field(default_factory=dict)  # where sensors may sit
    keys: Mapping[str, Any] = field(default_factory=dict)  # more of the problem's, or its own `domain`
    column: Mapping[str, Any] = field(default_factory=dict)  # what kind of readings they are


def between(rng: Rng, low: float, high: float) -> float:
    """Log-uniform."""
    return float(low * (high / low) ** rng.random())


def units(rng: Rng, count: int) -> list[float]:
    return [between(rng, 1e-3, 1e4) for _ in range(count)]
