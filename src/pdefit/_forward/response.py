"""Any expression of a solved experiment, and how it varies with what the fit left uncertain."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from .._errors import InputError
from .._notation import (
    MATERIAL,
    NOWHERE,
    THINNEST,
    Coordinate,
    Expr,
    Function,
    Integral,
    Parameter,
    Search,
    State,
    evaluate,
    find,
    free_coordinates,
    lacks,
    material_of,
    rewrite,
)
from .._policy import POLICY
from .._readings import Run
from .._records import ROUNDING, Array, Mask
from .._region.parts import locate
from .estimates import Estimates
from .inputs import events, interpolants
from .lookups import require_within
from .quadrature import quadrature
from .scans import PANEL_NODES, scan_points, searched
from .states import Points, States, chunks, count_of, require_inside

_STEP = 1e-4  # of an unknown's size, for a slope


class Variants(NamedTuple):
    """Solutions near the estimate, of which the first is the estimate itself."""

    mix: Array  # [direction, variant]: how far the states have changed along each
    values: Array  # [entry, variant], of the unknowns


@dataclass(frozen=True)
class Response:
    run: Run
    states: States
    estimates: Estimates
    variants: Variants | None = None

    @property
    def directions(self) -> int:
        return max(self.states.directions, self.estimates.changes.shape[1])

    def varied(self, mix: Array) -> "Response":
        """The response of the estimate, then of a linearised variant for each column of `mix`."""
        mix, own = np.pad(mix, ((0, 0), (1, 0))), self.estimates
        values = own.values[:, None] + own.changes @ mix[: own.changes.shape[1]]
        return replace(self, variants=Variants(mix, values))

    def slopes(self, expr: Expr, points: Points) -> tuple[Array, Array]:
        """The values [point], and their changes [point, direction]."""
        own = self.estimates
        shares = np.abs(own.changes / np.maximum(np.abs(own.values), POLICY.faint)[:, None]).max(
            axis=0, initial=0.0
        )
        steps = _STEP / np.maximum(np.pad(shares, (0, self.directions - len(shares))), _STEP / POLICY.slight)
        found = self.varied(np.diag(steps)).read(expr, points)
        return found[:, 0], (found[:, 1:] - found[:, :1]) / steps

    def read(self, expr: Expr, points: Points) -> Array:
        """[point, variant] at true places, with NaN outside a region or beyond a moving edge."""
        return np.vstack([self._read(expr, own) for own in chunks(points, self._numbers)])

    def on_range(self, expr: Expr, points: Points) -> Array:
        """The same for an expression and points that are already on the solver's coordinates."""
        return np.vstack([self._evaluated(expr, own, {}) for own in chunks(points, self._numbers)])

    @cached_property
    def _values(self) -> Array:
        return self.variants.values if self.variants else self.estimates.values[:, None]

    @property
    def _numbers(self) -> int:
        """How many numbers an evaluation holds for each point."""
        width = max(self._values.shape[1], self.states.directions if self.variants else 1)
        return (len(self.run.model.states) + POLICY.neighbours) * width

    @cached_property
    def _plain(self) -> "Response":
        return replace(self, variants=None) if self.variants else self

    @cached_property
    def _curves(self) -> dict[str, Any]:
        return interpolants(self.run)

    def _read(self, expr: Expr, points: Points) -> Array:
        searches: dict[Search, Expr] = {}

        def stand_in(node: Expr) -> Expr | None:
            if isinstance(node, Search):
                return searches.setdefault(node, Coordinate(f"#search {len(searches)}"))
            return None

        expr, layout = rewrite(expr, stand_in), self.run.model.layout
        found = np.full((count_of(points), self._values.shape[1]), np.nan)
        given = {name: self._searched(node, points) for node, name in searches.items()}
        free = {name: points[name] for name in free_coordinates(expr, tuple(points))}
        for rows in self._by_material(free, ~self._outside(expr, points)):
            at = {name: own[rows] for name, own in free.items()}
            mapped = layout.sensor(expr, at) if layout else expr
            found[rows] = self._evaluated(mapped, at, {name: own[rows] for name, own in given.items()})
        return found

    def _by_material(self, points: Points, inside: Mask) -> Iterator[Mask]:
        """A mask of the `inside` points for each block or shape. Layers need only one for all."""
        layout, owners = self.run.model.layout, np.zeros(len(inside), int)
        if layout and not layout.tiling.axis and set(layout.parts[0].box) <= set(points):
            owners = locate(layout.parts, points)
        return (inside & (owners == n) for n in np.unique(owners[inside]))

    def _outside(self, expr: Expr, points: Points) -> Mask:
        """The points outside a region or beyond a moving edge. One beyond a fixed end is refused."""
        model, outside = self.run.model, np.zeros(count_of(points), bool)
        axis = model.layout.tiling.axis if model.layout and model.layout.mapped else None
        for site in {state.at for state in find(expr, State)}:
            fixed = {name: place for name, place in site if name in model.coordinates}
            at = {
                **points,
                **{n: self._plain.on_range(p, points)[:, 0] for n, p in fixed.items() if p != NOWHERE},
            }
            at = {name: own for name, own in at.items() if fixed.get(name) != NOWHERE}
            for name in at.keys() - {axis, *model.periodic, *model.scope.region}:
                require_inside(name, at[name][np.isfinite(at[name])], *self.states.domain[name])
            if model.region and set(model.region.coordinates) <= set(at):
                outside |= ~model.region.contains(at)
            if axis in at and ("t" in at or "t" not in model.coordinates):
                low, high = self._ends(at)
                slack = ROUNDING * np.ptp(self.states.domain[axis])
                outside |= (at[axis] < low - slack) | (at[axis] > high + slack)
        return outside

    def _ends(self, points: Points) -> list[Array]:
        assert self.run.model.layout
        ends, times = self.run.model.layout.tiling.ends, {k: v for k, v in points.items() if k == "t"}
        return [self._plain.on_range(end, times)[:, 0] for end in (ends[0], ends[-1])]

    def extent(self, name: str) -> tuple[float, float]:
        """The range that a physical coordinate covers over all times."""
        layout, (low, high) = self.run.model.layout, self.states.domain[name]
        if layout and layout.mapped and layout.tiling.axis == name:
            times = {k: np.linspace(*v, POLICY.samples) for k, v in self.states.domain.items() if k == "t"}
            lows, highs = self._ends(times)
            low, high = np.nan_to_num([lows.min(), highs.max()], neginf=low, posinf=high).tolist()
        return low, high

    def _scan(self, node: Search | Integral, low: float, high: float, points: Points) -> Array:
        last = node.coordinate == self.run.model.coordinates[-1]
        return scan_points(node, low, high, events(self.run) if last else np.zeros(0), count_of(points))

    def _searched(self, node: Search, points: Points) -> Array:
        def reader(response: Response) -> Any:
            def along(places: Array) -> Array:
                at = {name: own.repeat(places.shape[1]) for name, own in points.items()}
                return response.read(node.body, at | {node.coordinate: places.ravel()}).reshape(
                    *places.shape, -1
                )

            return along

        places = self._scan(node, *self.extent(node.coordinate), points)
        return searched(node.kind, np.tile(places, (count_of(points), 1)), reader(self._plain), reader(self))

    def _evaluated(self, expr: Expr, points: Points, given: Mapping[Expr, Array]) -> Array:
        unknowns, count = (
            self.estimates.unknowns,
            max(map(len, [*points.values(), *given.values()]), default=1),
        )
        known: dict[Expr, Any] = {Coordinate(name): own[:, None] for name, own in points.items()} | dict(
            given
        )
        sites: dict[object, Array] = {}

        def value(node: Expr) -> Array:
            found = np.atleast_2d(evaluate(node, known, leaf))
            return np.broadcast_to(found, (count, found.shape[1]))

        def leaf(node: Expr) -> Any:
            match node:
                case Parameter(name):
                    return self._values[None, unknowns.constants[name]] * unknowns.magnitudes[name]
                case Function():
                    return self._function(node, list(map(value, node.arguments)))
                case Integral():
                    return self._integral(node, points)
                case State(name, by, at):
                    if (by, at) not in sites:
                        places = {c: value(p) for c, p in at if c != MATERIAL and p != NOWHERE}
                        sites[by, at] = self._state(node, points, places, count)
                    return sites[by, at][self.states.names.index(name)]
            assert node in (THINNEST, NOWHERE)
            return ROUNDING**2 * np.ptp(next(iter(self.states.domain.values())))

        with np.errstate(all="ignore"):
            return np.broadcast_to(value(expr), (count, self._values.shape[1]))

    def _state(self, node: State, points: Points, places: Mapping[str, Array], count: int) -> Array:
        """[state, point, variant]: every state, with the derivative and position of `node`."""
        states, material = self.states, None if lacks(node) else material_of(node.at)
        at = {**points, **{name: own[:, 0] for name, own in places.items()}}
        at = {
            name: np.clip(
                at.get(name, np.full(count, ends[0])), *((None, None) if name in states.periodic else ends)
            )
            for name, ends in states.domain.items()
        }
        found = states.values(at, node.by, material)[..., None]
        if self.variants:
            found = found + states.changes(at, node.by, material) @ self.variants.mix[: states.directions]
        for name, own in places.items():
            if own.shape[1] > 1:
                found = found + states.values(at, (*node.by, name), material)[..., None] * (own - own[:, :1])
        return found

    def _function(self, node: Function, arguments: list[Array]) -> Array:
        name, unknowns, first = node.name, self.estimates.unknowns, [own[:, 0] for own in arguments]
        if name in self.run.tables:
            require_within(self.run, name, first[0])
        if name not in unknowns.splines:
            return self._curves[name](arguments[0], node.orders[0])
        spline, own = (
            unknowns.splines[name],
            self._values[unknowns.coefficients[name]] * unknowns.magnitudes[name],
        )
        for variable, (low, high), asked in zip(spline.arguments, spline.ranges, first, strict=True):
            if (beyond := np.maximum(low - asked, asked - high)).max() > POLICY.noisy * (high - low):
                raise InputError(
                    f"The fit found '{name}' for {variable} from {low:.6g} to {high:.6g}, but this asks for "
                    f"it at {variable} = {asked[np.argmax(beyond)]:.6g}. An unknown function is never "
                    "extrapolated: stay within that range, or fit a formula with constants in its place."
                )
        found = spline.design(node.orders, first).T @ own
        for n, argument in enumerate(arguments):
            if argument.shape[1] > 1:
                raised = [order + (k == n) for k, order in enumerate(node.orders)]
                found = found + (spline.design(raised, first).T @ own[:, :1]) * (argument - argument[:, :1])
        return found

    def _integral(self, node: Integral, points: Points) -> Array:
        edges = (
            np.linspace(node.low, node.high, 4)
            if node.moving
            else self._scan(node, node.low, node.high, points)
        )
        nodes, weights = quadrature(edges, PANEL_NODES)
        sums = []
        for own in chunks(points, len(nodes) * self._values.shape[1]):
            origin = own[node.coordinate] if node.moving else np.zeros(count_of(own))
            at = {name: column.repeat(len(nodes)) for name, column in own.items()}
            body = self.on_range(node.body, at | {node.coordinate: (origin[:, None] + nodes).ravel()})
            sums.append(weights @ body.reshape(len(origin), len(nodes), -1))
        return np.vstack(sums)
