"""One problem of the yardstick: a rig, its noisy readings, and what exact least squares makes of them."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from pdefit import Data, Problem

from ..cases.figures import Array
from . import apparatus, lines, noise, odes, planes
from .design import Design, design
from .family import Rig, Values, between

FAMILIES = {f.__name__.replace("_", "-"): f for own in (odes, lines, apparatus, planes) for f in own.FAMILIES}
IDENTIFIABLE = 0.2  # the largest error of least squares, as a share of the value
REPEATS = 200

Model = Callable[[Mapping[str, float]], Array]


@dataclass(frozen=True)
class Drawn:
    family: str
    problem: Problem
    truth: Mapping[str, float]
    traits: Mapping[str, Any]  # noise, level, count, sensors, spacing, edges, bounded
    exact: Mapping[str, float]  # standard errors for white noise; only lower bounds with a PDE's edges free
    identifiable: bool  # under the true noise
    model: Model  # from the unknowns to the clean readings, indexed [state, sensor, time]
    rig: Rig
    design: Design


def family_of(index: int) -> str:
    return list(FAMILIES)[index % len(FAMILIES)]


def draw(seed: int, index: int) -> Drawn:
    """The families take turns, and each problem has its own random stream, so any one can be rerun alone."""
    rng = np.random.default_rng([seed, index])
    rig = FAMILIES[family_of(index)](rng)
    plan = design(rig, rng)
    truth = {name: float(value) for name, value in rig.truth.items()}

    def model(params: Mapping[str, float]) -> Array:
        states = rig.solve(Values(**{**rig.constants, **rig.starts, **params}), *plan.at.values())
        return np.reshape(states, (len(rig.reads), -1, np.shape(states)[-1]))

    clean = model(truth)
    level, bounded = between(rng, 0.002, 0.05), bool(rng.random() < 0.5)
    kind, sigma = noise.choose(rng, clean[..., 0].size), level * clean.std(axis=(1, 2), keepdims=True)
    noises = noise.noises(rng, kind, clean / sigma, 1 + REPEATS)
    if rig.column.get("noise") == "counts":
        kind, size = "counting", between(rng, 5, 1e4)
        sigma = np.sqrt(clean + clean**2 / size)
        noises = (rng.negative_binomial(size, size / (size + clean), noises.shape) - clean) / sigma

    gain = _gain(lambda params: model(params) / sigma, {**truth, **(rig.starts if plan.free else {})})
    gain = gain[: len(truth)]
    scatter = np.sqrt(np.mean((noises[1:].reshape(REPEATS, -1) @ gain.T) ** 2, axis=0))
    exact = {
        name: float(abs(truth[name]) * np.linalg.norm(row)) for name, row in zip(truth, gain, strict=True)
    }
    traits = {
        "noise": kind,
        "level": level,
        "count": clean.size,
        "sensors": clean[..., 0].size,
        "spacing": "even" if plan.even else "irregular",
        "edges": "free" if plan.free else "given",
        "bounded": bounded,
    }
    readings = clean + sigma * noises[0]
    problem = stated(rig, plan, readings.round() if kind == "counting" else readings, bounded)
    return Drawn(
        family_of(index), problem, truth, traits, exact, bool(scatter.max() < IDENTIFIABLE), model, rig, plan
    )


def _gain(model: Model, values: Mapping[str, float], step: float = 1e-5) -> Array:
    """The matrix from errors in the readings to relative errors of the least-squares values."""
    columns = [
        model({**values, name: value * (1 + step)}) - model({**values, name: value * (1 - step)})
        for name, value in values.items()
    ]
    return np.linalg.pinv(np.reshape(columns, (len(values), -1)).T / (2 * step), 0)


def all_conditions(rig: Rig) -> list[str]:
    starts = [f"{name.removesuffix('0')}(t=0) = {float(value)}" for name, value in rig.starts.items()]
    return [*rig.conditions, *rig.edges, *starts]


def stated(rig: Rig, plan: Design, readings: Array, bounded: bool) -> Problem:
    """The problem as its user would write it. Where no condition is stated, the readings set its extent."""
    columns = {**plan.at, **dict(zip(rig.reads, readings, strict=True))}
    domain = dict(rig.domain)
    if plan.free:
        domain = {name: (at.min(), at.max()) for name, at in plan.at.items() if name != "t"}
        if rig.conditions:
            domain["t"] = rig.domain["t"]
    table = {name: np.broadcast_to(column, readings.shape[1:]).flatten() for name, column in columns.items()}
    meanings = {
        **{name: name for name in plan.at},
        **{own: {"reads": own, **rig.column} for own in rig.reads},
    }
    return Problem(
        rig.equations,
        unknowns={name: {"min": 0} if bounded and name not in rig.signed else {} for name in rig.truth},
        conditions=rig.conditions if plan.free else all_conditions(rig),
        constants=rig.constants,
        definitions=rig.definitions,
        data=Data(table, meanings if rig.column else {}),
        **{"domain": domain, **rig.keys},
    )
