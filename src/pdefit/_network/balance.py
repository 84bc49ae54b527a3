"""Magnitudes of states, unknowns and lengths, from the readings and the balance of terms.

The logarithm of a term's size is linear in the logarithms of the sizes sought. Terms that are added should be
alike in size, and a function's argument near one. The least-squares answer follows any change of units.
"""

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from .._forward.estimates import Estimates
from .._forward.observations import Observations
from .._notation import (
    WHERE,
    Call,
    Coordinate,
    Expr,
    Function,
    Integral,
    Number,
    Parameter,
    Power,
    Product,
    State,
    Sum,
    add,
    evaluate,
    find,
    material_of,
    multiply,
    plain_state,
    terms,
)
from .._policy import POLICY
from .._problem import given_value
from .._readings import Run
from .._records import Array
from .axes import Axis

_Key = tuple[str, ...]
_Size = dict[_Key, float]  # coefficients of the logarithms sought; () holds the constant


@dataclass(frozen=True)
class Extent:
    """What is known of an experiment's coordinates."""

    axes: Mapping[str, Axis]
    samples: Mapping[str, Array]  # in a region, of its boundary
    inside: Sequence[Mapping[str, Array]]  # the same within each material
    lengths: Mapping[str, float | None]  # over which a state may change by its spread; None if unknown
    inputs: Mapping[str, Callable[[Array, int], Array]]
    held: Estimates | None = None  # functions that an earlier fit found


@dataclass(frozen=True)
class Magnitudes:
    unknowns: dict[str, float]
    centres: list[dict[str, float]]  # for each experiment, by state
    spreads: list[dict[str, float]]
    lengths: list[dict[str, float]]


def magnitudes(runs: Sequence[Run], extents: Sequence[Extent]) -> Magnitudes:
    unknowns = Observations(runs).declared
    found, parts = _balanced(runs, extents, [], {})
    floors = {key: least for part in parts for key, least in part.floors.items() if found[key] < least / 2}
    # Where that shrinks a state below the values given to it, some term is negligible, as is the viscosity
    # of a fast flow. Then only the larger terms are balanced.
    held = [(POLICY.firm_hint, {key: 1.0, (): -np.log(least)}) for key, least in floors.items()]
    for count in range(POLICY.passes + 1 if floors else 0):
        found, _ = _balanced(runs, extents, [*held], found if count else {})
    return Magnitudes(
        {name: found["unknown", name] for name in unknowns},
        [part.centres for part in parts],
        [{s: found["spread", run.model.experiment, s] for s in run.model.states} for run in runs],
        [
            {
                c: length or found.get(("length", run.model.experiment, c), 1.0)
                for c, length in e.lengths.items()
            }
            for run, e in zip(runs, extents, strict=True)
        ],
    )


def _balanced(
    runs: Sequence[Run],
    extents: Sequence[Extent],
    rows: list[tuple[float, _Size]],
    earlier: Mapping[_Key, float],
) -> tuple[dict[_Key, float], list["_Balance"]]:
    parts = [_Balance(run, extent, rows, earlier) for run, extent in zip(runs, extents, strict=True)]
    for name, unknown in Observations(runs).declared.items():
        stated = unknown.guess or (unknown.prior and np.hypot(*unknown.prior))
        bounds = [abs(bound) for bound in (unknown.min, unknown.max) if 0 < abs(bound) < np.inf]
        rows.append((POLICY.faint_hint, {("unknown", name): 1.0}))
        if stated:
            rows.append((2.0, {("unknown", name): 1.0, (): -np.log(abs(stated))}))
        elif bounds:
            rows.append((POLICY.weak_hint, {("unknown", name): 1.0, (): -float(np.mean(np.log(bounds)))}))
    keys = list(dict.fromkeys(key for _, size in rows for key in size if key))
    matrix = np.array([[weight * size.get(key, 0.0) for key in [(), *keys]] for weight, size in rows])
    sizes = np.exp(np.linalg.lstsq(matrix[:, 1:], -matrix[:, 0])[0])
    return dict(zip(keys, sizes.tolist(), strict=True)), parts


def _combined(*parts: tuple[float, _Size]) -> _Size:
    total: _Size = {}
    for factor, size in parts:
        for key, value in size.items():
            total[key] = total.get(key, 0.0) + factor * value
    return total


def _size_of(values: Array | float) -> _Size | None:
    values = np.abs(np.atleast_1d(values))
    values = values[np.isfinite(values)]
    if not values.any():
        return None
    return {(): float(np.log(values.max()) + np.log(np.mean((values / values.max()) ** 2)) / 2)}


class _Balance:
    """Adds one experiment's rows: pairs of a weight and a log-ratio that should be zero."""

    def __init__(
        self, run: Run, extent: Extent, rows: list[tuple[float, _Size]], earlier: Mapping[_Key, float]
    ) -> None:
        self._earlier = earlier  # the sizes that a balance found before
        self.model, self.tables, self.extent, self.rows = run.model, run.tables, extent, rows
        self.measured: dict[str, Array] = {}
        self.centres: dict[str, float] = {}
        self.floors: dict[_Key, float] = {}
        self._sizes: dict[tuple[Expr, int, bool], _Size | None] = {}
        self._material, self._within = 0, False  # where the relation at hand holds
        for state in self.model.states:
            self._locate(state, run)
        for relation in (*self.model.equations, *self.model.conditions):
            self._material, self._within = relation.material, not relation.patch
            self.size(relation.expr, 1.0 if relation in self.model.equations else 0.5)
        for series in {series.expr: series for series in run.series}.values():
            if not plain_state(series.expr):
                values = np.concatenate([s.values for s in run.series if s.expr == series.expr])
                # A calibration curve has a level of its own, and only its changes are the states'.
                changes = add(*map(self._by_slope, terms(series.expr)))
                values = values - values.mean() * (changes != series.expr)
                self.alike(2.0, [self.size(changes, 0.5), _size_of(values)])

    def _by_slope(self, term: Expr) -> Expr:
        if isinstance(term, Function) and term.name in self.tables and not any(term.orders):
            arguments, values = self.tables[term.name]
            return multiply(Number(float(np.ptp(values) / np.ptp(arguments))), term.arguments[0])
        return term

    def _locate(self, state: str, run: Run) -> None:
        """A state's centre and spread, from its readings or else from the values that conditions give it."""
        spread: _Size = {("spread", self.model.experiment, state): 1.0}
        self.rows.append((POLICY.faint_hint, spread))
        read = [s.values for s in run.series if plain_state(s.expr) == state]
        given = [v for c in self.model.conditions if (v := self._given(c.expr, state)) is not None]
        values = np.concatenate(read or given or [np.zeros(1)])
        self.centres[state] = centre = float(values.mean())
        varying = _size_of(values - centre) if np.ptp(values) else None
        if read:
            self.measured[state] = np.random.default_rng(0).choice(values, POLICY.samples)
        elif varying:
            self.floors |= dict.fromkeys(spread, float(np.exp(varying[()])))
        self.alike(
            (POLICY.firm_hint if read else 2.0) if varying else POLICY.weak_hint,
            [spread, varying or _size_of(centre)],
        )

    def _given(self, expr: Expr, state: str) -> Array | None:
        given = given_value(expr)
        if not given or given[0].name != state or not self.is_known(given[1]):
            return None
        return np.nan_to_num(np.broadcast_to(self.value(given[1]), POLICY.samples))

    def alike(self, weight: float, sizes: Sequence[_Size | None]) -> _Size | None:
        present = [size for size in sizes if size is not None]
        if not present:
            return None
        shares = list(zip(self._importance(present), present, strict=True))
        mean = _combined(*((share / sum(own for own, _ in shares), size) for share, size in shares))
        self.rows.extend(
            (weight * share**0.5, _combined((1, size), (-1, mean)))
            for share, size in shares[len(present) == 1 :]
        )
        return mean

    def _importance(self, sizes: Sequence[_Size]) -> list[float]:
        """Less than one for a term that was far below the two largest, and has no unknown to size."""
        if not self._earlier or len(sizes) < POLICY.clearly:
            return [1.0] * len(sizes)
        found = [sum(v * np.log(self._earlier.get(key, math.e)) for key, v in size.items()) for size in sizes]
        shares = np.clip(POLICY.clearly * np.exp(found - np.sort(found)[-2]), POLICY.faint, 1.0)
        sizing = [any("unknown" in key for key in size) for size in sizes]
        return np.where(sizing, 1.0, shares).tolist()

    def is_known(self, expr: Expr) -> bool:
        return (
            all(state.name in self.measured and not state.by for state in find(expr, State))
            and all(own.name in self.extent.inputs or self.extent.held for own in find(expr, Function))
            and not any(isinstance(node, Parameter | Integral) for node in find(expr, Expr))
        )

    def value(self, expr: Expr) -> Array:
        def leaf(node: Expr) -> Array:
            match node:
                case Coordinate(name):
                    inside = self.extent.inside[self._material] if self._within else {}
                    return inside.get(name, self.extent.samples.get(name, np.ones(POLICY.samples)))
                case Function(name, (argument,), (order,)) if name in self.extent.inputs:
                    return self.extent.inputs[name](self.value(argument), order)
                case Function(name, arguments, orders) if held := self.extent.held:
                    return held.function(name, orders, np.broadcast_arrays(*map(self.value, arguments)))
            assert isinstance(node, State)
            return self.measured[node.name]

        return evaluate(expr, {}, leaf)

    def length(self, coordinate: str, at: Expr | None = None, material: int | None = None) -> _Size:
        known, axis = self.extent.lengths[coordinate], self.extent.axes[coordinate]
        if known and self.model.layout:
            box = self.model.layout.parts[self._material if material is None else material].box
            known *= (
                float(np.ptp(axis.unit(np.clip(box.get(coordinate, (-np.inf, np.inf)), axis.low, axis.high))))
                / 2
            )
        if known and isinstance(at, Number):
            known *= float(
                axis.unit(axis.point(0.0), 1) / axis.unit(np.clip(at.value, axis.low, axis.high), 1)
            )
        return {(): np.log(known)} if known else {("length", self.model.experiment, coordinate): 1.0}

    def size(self, expr: Expr, weight: float) -> _Size | None:
        """None for what is zero."""
        if (key := (expr, self._material, self._within)) not in self._sizes:
            self._sizes[key] = _size_of(self.value(expr)) if self.is_known(expr) else self._size(expr, weight)
        return self._sizes[key]

    def _size(self, expr: Expr, weight: float) -> _Size | None:
        match expr:
            case Parameter(name):
                return {("unknown", name): 1.0}
            case State(name, by, at):
                for coordinate, position in at:
                    if find(position, Parameter):
                        self.alike(
                            POLICY.firm_hint,
                            [self.size(position, weight), self.size(Coordinate(coordinate), weight)],
                        )
                spread: _Size = {("spread", self.model.experiment, name): 1.0}
                return _combined(
                    (1, spread),
                    *(
                        (-1, self.length(coordinate, dict(at).get(coordinate), material_of(at)))
                        for coordinate in by
                    ),
                )
            case Function(name, (argument,), (order,)) if name in self.tables:
                arguments, values = self.tables[name]
                self.alike(weight, [self.size(argument, weight), _size_of(arguments - arguments.mean())])
                return _size_of(values if not order else np.ptp(values) / np.ptp(arguments) ** order)
            case Function(name, arguments, orders):
                sizes = [self._argument(argument) for argument in arguments]
                return _combined(
                    (1, {("unknown", name): 1.0}), *((-n, s) for n, s in zip(orders, sizes, strict=True))
                )
            case Integral(body, _, low, high):
                return self.size(Product((Number(high - low), body)), weight)
            case Sum(operands):
                return self.alike(weight, [self.size(part, weight) for part in self._gathered(operands, add)])
            case Product(operands):
                factors = [
                    self.size(part, weight) for part in self._gathered(operands, lambda *f: Product(f))
                ]
                return None if None in factors else _combined(*((1, size) for size in factors if size))
            case Power(base, Number(exponent)):
                size = self.size(base, weight)
                return None if size is None else _combined((exponent, size))
            case Power(base, exponent):
                self.alike(1.0, [self.size(exponent, weight), {}])
                return self.size(base, weight)
            case Call("sqrt", (argument,)):
                return self.size(Power(argument, Number(0.5)), weight)
            case Call("abs" | "min" | "max", arguments):
                return self.alike(weight, [self.size(argument, weight) for argument in arguments])
            case Call(name, (_, *choices)) if name == WHERE:
                return self.alike(0.0, [self.size(choice, weight) for choice in choices])
            case Call(name, (argument,)):
                self.alike(0.0 if name == "step" else 1.0, [self.size(argument, weight), {}])
        return {}

    def _argument(self, argument: Expr) -> _Size:
        if isinstance(argument, State):
            return {("spread", self.model.experiment, argument.name): 1.0}
        return self.length(argument.name) if isinstance(argument, Coordinate) else {}

    def _gathered(self, operands: Sequence[Expr], join: Callable[..., Expr]) -> list[Expr]:
        """The known operands joined into one, since `u - 300` is far smaller than either of its terms."""
        known = [operand for operand in operands if self.is_known(operand)]
        return [
            *([join(*known)] if known else []),
            *(operand for operand in operands if operand not in known),
        ]
