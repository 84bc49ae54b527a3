"""A new solution that starts from a fitted one, and the two as one."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from .._errors import InputError
from .._forward.estimates import Estimates
from .._forward.response import Response
from .._forward.splines import Spline
from .._forward.states import Points, States, count_of, require_inside
from .._forward.unknowns import Unknowns
from .._notation import Coordinate, Expr, Function, Number, Parameter, State, fix, lacks, subtract
from .._policy import POLICY
from .._problem import Relation, Unknown
from .._readings import Run
from .._records import TINY, Array
from .._region import Region


@dataclass(frozen=True)
class _Profile(Spline):
    """In place of a spline's basis: a fitted state at one time, and its changes along some directions."""

    states: States
    state: State
    moment: dict[str, float]
    mix: Array  # [direction of the states, function]

    @property
    def size(self) -> int:
        return 1 + self.mix.shape[1]

    def design(self, orders: Sequence[int], arguments: Sequence[Array]) -> Array:
        at = dict(zip(self.arguments, np.broadcast_arrays(*map(np.atleast_1d, arguments)), strict=True))
        by = (
            *self.state.by,
            *(name for name, n in zip(self.arguments, orders, strict=True) for _ in range(n)),
        )
        values, changes = _taken(self.states, replace(self.state, by=by), at, self.moment)
        return np.vstack([values, (changes @ self.mix).T])


def _taken(states: States, state: State, at: Points, moment: dict[str, float]) -> tuple[Array, Array]:
    given, index = dict[str, Any]({**at, **moment}), states.names.index(state.name)
    points = {
        n: np.full(count_of(at), np.clip(given.get(n, ends[0]), *ends)) for n, ends in states.domain.items()
    }
    return states.values(points, state.by)[index], states.changes(points, state.by)[index]


def started(run: Run, fitted: Response, wanted: Sequence[State]) -> tuple[Run, Estimates, Array]:
    """The run with the `wanted` starts taken from the fit as more unknowns, their estimates, and a basis.

    The basis is [direction of the fit, direction of the estimates]: the few along which anything changes.
    """
    (*space, time), states, before = run.model.coordinates, fitted.states, fitted.estimates
    moment, rng = {time: run.domain[time][0]}, np.random.default_rng(0)
    for name in (time, *space) if wanted else ():
        try:
            ends = np.array(run.domain[name][: 1 if name == time else 2])
            require_inside(name, ends[np.isfinite(ends)], *states.domain[name])
        except InputError:
            raise InputError(
                f"The fit inferred the start of {wanted[0].name}, and only within its own domain. "
                f"Give that start as a condition, or leave the range of {name} as it was."
            ) from None
    inside = {
        name: np.interp(rng.random(POLICY.samples), (0, 1), np.clip(run.domain[name], *states.domain[name]))
        for name in space
    }
    samples = [_taken(states, state, inside, moment) for state in wanted]
    known = np.pad(before.changes, ((0, 0), (0, fitted.directions - before.changes.shape[1])))
    rows = np.vstack(
        [known, *(np.pad(own, ((0, 0), (0, known.shape[1] - own.shape[1]))) for _, own in samples)]
    )
    _, sizes, turn = np.linalg.svd(
        rows / (np.linalg.norm(rows, axis=1, keepdims=True) + TINY), full_matrices=False
    )
    turn = turn[sizes > POLICY.faint].T

    declared, magnitudes = dict(before.unknowns.declared), dict(before.unknowns.magnitudes)
    splines = dict(before.unknowns.splines)
    parts, conditions = {}, []
    for state, (values, changes) in zip(wanted, samples, strict=True):
        name, axes = f"#start {state.name} {len(state.by)}", [own for own in space if own not in lacks(state)]
        size, changes = float(np.abs(values).max()) or 1.0, changes @ turn[: changes.shape[1]]
        declared[name], magnitudes[name] = Unknown(guess=size, of=axes), 1.0 if axes else size
        value: Expr = Parameter(name)
        parts[name] = values[:1] / size, changes[:1] / size
        if axes:
            # Each function is as large as the state, so that rounding does not swamp a slope by it.
            gain = size / (np.abs(changes).max(initial=0.0) + TINY)
            anywhere = ((-np.inf, np.inf),) * len(axes)
            splines[name] = _Profile(
                tuple(axes), anywhere, (), states, state, moment, gain * turn[: states.directions]
            )
            unit = np.eye(splines[name].size)
            value, parts[name] = (
                Function(name, tuple(map(Coordinate, axes)), (0,) * len(axes)),
                (unit[0], unit[:, 1:] / gain),
            )
        at = {time: Number(moment[time])}
        start = Relation(f"the start of {name}", subtract(fix(state, at), value), tuple(axes), (at,))
        materials = len(run.model.layout.parts) if run.model.layout and axes else 1
        conditions += [replace(start, material=n, counted=not n) for n in range(materials)]
    unknowns = Unknowns(declared, magnitudes, {}, splines)
    found = Estimates(unknowns, np.zeros(len(unknowns.scale)), np.zeros((len(unknowns.scale), turn.shape[1])))
    for names, own in [
        (before.unknowns.declared, (before.values, known @ turn)),
        *(([n], own) for n, own in parts.items()),
    ]:
        entries = unknowns.among(names)[1]
        found.values[entries], found.changes[entries] = own
    model = replace(run.model, conditions=(*run.model.conditions, *conditions), unknowns=declared)
    return replace(run, model=model), found, turn


@dataclass(frozen=True)
class Continued:
    """The new states or, up to a time, the fitted ones. Each mix is [their own direction, direction]."""

    after: States
    after_mix: Array
    before: States
    before_mix: Array
    time: str
    switch: float

    @property
    def domain(self) -> dict[str, tuple[float, float]]:
        own, start = self.after.domain, self.before.domain[self.time][0]
        return own | {self.time: (start, own[self.time][1])} if np.isfinite(self.switch) else own

    @property
    def names(self) -> tuple[str, ...]:
        return self.after.names

    @property
    def periodic(self) -> tuple[str, ...]:
        return self.after.periodic

    @property
    def region(self) -> Region | None:
        return self.after.region

    @property
    def directions(self) -> int:
        return self.after_mix.shape[1]

    def values(self, points: Points, by: tuple[str, ...] = (), material: int | None = None) -> Array:
        found = np.empty((len(self.names), count_of(points)))
        for states, _, rows in self._parts(points):
            found[:, rows] = states.values({name: own[rows] for name, own in points.items()}, by, material)
        return found

    def changes(self, points: Points, by: tuple[str, ...] = (), material: int | None = None) -> Array:
        found = np.empty((len(self.names), count_of(points), self.directions))
        for states, mix, rows in self._parts(points):
            found[:, rows] = (
                states.changes({name: own[rows] for name, own in points.items()}, by, material) @ mix
            )
        return found

    def _parts(self, points: Points) -> list[tuple[States, Array, np.ndarray]]:
        early = points[self.time] <= self.switch
        parts = (self.before, self.before_mix, early), (self.after, self.after_mix, ~early)
        return [own for own in parts if own[2].any()]
