"""Rows of residuals that go through the network together, with their derivatives."""

import itertools
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import Any, Literal

import numpy as np

from .._notation import (
    NOWHERE,
    THINNEST,
    Coordinate,
    Expr,
    Function,
    Parameter,
    State,
    evaluate,
    find,
)
from .._notation import terms as summands
from .._records import Array
from .context import ExperimentContext
from .formula import OFFSET, Formula, Site, follows_states, moves
from .network import jets
from .windows import feature_jet

Kind = Literal["data", "equations", "conditions", "links"]
Known = dict[Expr, Any]
# For each of a block's patches, its weights and their linear correction.
Networks = Sequence[tuple[Array, Array | None]]


@dataclass(frozen=True)
class Term:
    """One formula at a set of points."""

    kind: Kind
    formula: Formula
    points: Mapping[str, Array]
    count: int
    share: Array | float = 1.0  # of its part of the domain, that each point stands for
    readings: np.ndarray | None = None  # for data, each row's place among all readings
    offsets: np.ndarray | None = None  # for data, each row's offset in the shared vector
    text: str = ""


@dataclass
class _Slot:
    """One pass through one patch's network. It serves one site of each of the block's first few terms."""

    side: int
    sites: list[Site]
    features: list[Any] | None = None  # kept unless a position is unknown

    @cached_property
    def late(self) -> bool:
        """Whether it must wait for the states that place it."""
        return any(map(follows_states, self.sites))


class ResidualBlock:
    """Terms whose points lie in the `home` patch, and that reach other patches alike or not at all."""

    def __init__(self, context: ExperimentContext, home: int, terms: Sequence[Term]) -> None:
        self.context, self.home = context, home
        self._patches = sorted({context.patch_of(s, home) for t in terms for s in t.formula.sites}) or [home]
        self.groups = tuple(context.first_group + patch for patch in self._patches)
        self.terms = sorted(terms, key=lambda term: -len(term.formula.sites))
        ends = list(itertools.accumulate((term.count for term in self.terms), initial=0))
        self.spans = [slice(a, b) for a, b in itertools.pairwise(ends)]
        self.rows = ends[-1]
        plain = not any(s.by for term in terms for states in term.formula.sites.values() for s in states)
        self.orders = context.orders[:1] if plain else context.orders
        self._width = context.devices.width(self.rows, context.network.size)
        self._slots = []
        for side, patch in enumerate(self._patches):
            own = [[s for s in t.formula.sites if context.patch_of(s, home) == patch] for t in self.terms]
            self._slots += [_Slot(side, [s[n] for s in own if n < len(s)]) for n in range(len(own[0]))]
        lengths: Known = {THINNEST: context.thinnest, NOWHERE: -np.inf}
        self._columns = [lengths | {Coordinate(n): c for n, c in t.points.items()} for t in self.terms]
        self._designs: dict[tuple[int, Function], Array] = {}

    def evaluated(self, networks: Networks, shared: Array) -> list[Known]:
        """Each term's table of node values."""
        context, frame = self.context, self.context.frame
        values = context.values(shared)
        tables = [
            columns | self._unknowns(term, values)
            for term, columns in zip(self.terms, self._columns, strict=True)
        ]
        kernel = partial(context.devices.kernel(jets), context.network, self.orders)

        def started(slot: _Slot) -> list[Any]:
            return [kernel(*networks[slot.side], x) for x in self._features(slot, tables)]

        running = [None if slot.late else started(slot) for slot in self._slots]
        for slot, batches in sorted(zip(self._slots, running, strict=True), key=lambda own: own[0].late):
            jet = np.concatenate(list(map(context.devices.fetched, batches or started(slot))), axis=-1)
            for term, site, span, table in zip(self.terms, slot.sites, self.spans, tables, strict=False):
                for state in term.formula.sites[site]:
                    order, index = context.places[state.name, state.by]
                    centre = 0.0 if state.by else frame.levels[index]
                    table[state] = centre + frame.spread[index] * jet[order, index, span]
                    if frame.positive and frame.positive[index]:
                        table[replace(state, by=())] = frame.spread[index] * jet[0, index, span]
        for n, (term, table) in enumerate(zip(self.terms, tables, strict=True)):
            evaluate(term.formula.expr, table, partial(self._function, n, table, values))
        return tables

    def forget(self) -> None:
        """Free what was kept to make the next evaluation quick."""
        self._designs.clear()
        for slot in self._slots:
            slot.features = None

    def residual(self, tables: list[Known]) -> Array:
        residual = np.empty(self.rows)
        for term, span, table in zip(self.terms, self.spans, tables, strict=True):
            residual[span] = table[term.formula.expr]
        return residual

    def by_weights(
        self,
        kernel: Callable[..., Any],
        networks: Networks,
        shared: Array,
        tables: list[Known],
        weight: Array,
    ) -> list[list[list[Callable[[], Any]]]]:
        """[window][batch]: calls of `kernel` that add up to the derivatives of the weighted rows."""
        context = self.context
        partials = self._evaluators(shared, tables)
        local: list[list[list[Callable[[], Any]]]] = [[] for _ in self.groups]
        for slot in self._slots:
            mix = np.zeros(
                (len(self.orders), len(context.frame.states), self.spans[len(slot.sites) - 1].stop)
            )
            for term, site, span, value in zip(self.terms, slot.sites, self.spans, partials, strict=False):
                for state in term.formula.sites[site]:
                    if state in term.formula.by_state:
                        order, index = context.places[state.name, state.by]
                        slope = value(term.formula.by_state[state]) * context.frame.spread[index]
                        mix[order, index, span] = slope * weight[span]
            batches, run = (
                local[slot.side],
                partial(context.devices.kernel(kernel), context.network, self.orders),
            )
            for n, (x, part) in enumerate(zip(self._features(slot, tables), self._batched(mix), strict=True)):
                if n == len(batches):
                    batches.append([])
                batches[n].append(partial(run, networks[slot.side][0], x, part))
        return local

    def by_shared(self, shared: Array, tables: list[Known], weight: Array) -> Array:
        """The weighted rows' derivatives: [shared parameter, row]."""
        unknowns = self.context.unknowns
        slopes = np.zeros((len(shared), self.rows))
        evaluators = self._evaluators(shared, tables)
        for n, (term, span, value) in enumerate(zip(self.terms, self.spans, evaluators, strict=True)):
            for unknown, slope in term.formula.by_unknown.items():
                if isinstance(unknown, Parameter):
                    index = unknowns.constants[unknown.name]
                    slopes[index, span] = value(slope) * weight[span] * unknowns.scale[index]
                elif not isinstance(unknown, Function):
                    rows = np.arange(span.start, span.stop)
                    slopes[term.offsets, rows] = value(slope) * weight[span] * unknowns.scale[term.offsets]
                elif unknown.name in unknowns.splines:
                    factor = value(slope) * weight[span] * unknowns.magnitudes[unknown.name]
                    slopes[unknowns.coefficients[unknown.name], span] += (
                        self._design(n, unknown, value) * factor
                    )
        return slopes

    def by_states(
        self, shared: Array, tables: list[Known]
    ) -> list[dict[State, tuple[Any, dict[str, Array]]]]:
        """For each term: its derivative by each state, and where that state is taken."""
        return [
            {
                state: (value(slope), self._position(term, state.at, table))
                for state, slope in term.formula.by_state.items()
            }
            for term, table, value in zip(self.terms, tables, self._evaluators(shared, tables), strict=True)
        ]

    def norms(self, shared: Array, tables: list[Known]) -> Array:
        """How large each residual would be if the states were wrong by their whole spread.

        A positive state's is its own size there.

        Dividing by this makes rows comparable in any units, and at any place on a logarithmic axis.
        """
        frame, unknowns = self.context.frame, self.context.unknowns
        norms, steepness = np.zeros(self.rows), self.context.steepness(shared)
        parts = self.terms, self.spans, self.by_states(shared, tables), self._evaluators(shared, tables)
        for term, span, slopes, value in zip(*parts, strict=True):
            for state, (by_state, position) in slopes.items():
                size: Any = frame.spread[index := frame.states.index(state.name)]
                if frame.positive and frame.positive[index]:
                    size = np.abs(value(replace(state, by=())))
                patch = self.context.patch_of(state.at, self.home)
                for axis, order in zip(frame.patches[patch], frame.order(state.by), strict=True):
                    size = size * axis.unit(position[axis.name], 1) ** order
                if state.name in steepness and set(state.by) - {"t"}:
                    size = size * steepness[state.name][patch % frame.materials]
                norms[span] += np.abs(by_state * size)
            for unknown, slope in term.formula.by_unknown.items():
                if not term.formula.by_state and isinstance(unknown, Parameter | Function):
                    norms[span] += np.abs(value(slope) * unknowns.magnitudes.get(unknown.name, 0.0))
        return np.where(np.isfinite(norms) & (norms > 0), norms, np.inf)

    def magnitudes(self, tables: list[Known]) -> Array:
        """The largest summand of each residual."""
        largest = np.zeros(self.rows)
        for term, span, table in zip(self.terms, self.spans, tables, strict=True):
            for summand in summands(term.formula.expr):
                largest[span] = np.maximum(largest[span], np.abs(evaluate(summand, table)))
        return largest

    def _evaluators(self, shared: Array, tables: list[Known]) -> list[Callable[[Expr], Any]]:
        values = self.context.values(shared)
        return [
            partial(evaluate, known=table, leaf=partial(self._function, n, table, values))
            for n, table in enumerate(tables)
        ]

    def _unknowns(self, term: Term, values: Array) -> Known:
        table: Known = {
            unknown: values[self.context.unknowns.constants[unknown.name]]
            for unknown in term.formula.by_unknown
            if isinstance(unknown, Parameter)
        }
        if term.offsets is not None:
            table[OFFSET] = values[term.offsets]
        return table

    def _position(self, term: Term, site: Site, table: Known) -> dict[str, Array]:
        """Where a site's rows lie. Infinity stands for the edge."""
        axes = self.context.frame.patches[self.context.patch_of(site, self.home)]

        def given(node: Function) -> Array:
            return self.context.inputs[node.name](evaluate(node.arguments[0], table, given), node.orders[0])

        fixed = {name: evaluate(where, table, given) for name, where in site}
        return {
            axis.name: np.full(term.count, np.clip(fixed[axis.name], axis.low, axis.high))
            if axis.name in fixed
            else term.points[axis.name]
            for axis in axes
        }

    def _batched(self, array: Array) -> list[Any]:
        return list(map(self.context.devices.placed, _in_batches(array, self._width)))

    def _features(self, slot: _Slot, tables: list[Known]) -> list[Any]:
        if slot.features is not None:
            return slot.features
        axes = self.context.frame.patches[self._patches[slot.side]]
        places = [self._position(*each) for each in zip(self.terms, slot.sites, tables, strict=False)]
        points = {axis.name: np.concatenate([place[axis.name] for place in places]) for axis in axes}
        features = self._batched(feature_jet(axes, self.orders, points, self.context.frame.wedges))
        if not any(map(moves, slot.sites)):
            slot.features = features
        return features

    def _function(self, n: int, table: Known, values: Array, node: Function) -> Array:
        value = partial(evaluate, known=table, leaf=partial(self._function, n, table, values))
        unknowns = self.context.unknowns
        if node.name in unknowns.splines:
            return values[unknowns.coefficients[node.name]] @ self._design(n, node, value)
        return self.context.inputs[node.name](value(node.arguments[0]), node.orders[0])

    def _design(self, n: int, node: Function, value: Callable[[Expr], Any]) -> Array:
        design = self._designs.get((n, node))
        if design is None:
            design = self.context.unknowns.splines[node.name].design(
                node.orders, list(map(value, node.arguments))
            )
            if not find(node, State) and not find(node, Parameter):
                self._designs[n, node] = design
        return design


def _in_batches(array: Array, width: int) -> Array:
    """[..., point] as [batch, ..., width], padded with zeros."""
    *lead, count = array.shape
    padded = np.zeros((-(-count // width), *lead, width))
    for n, batch in enumerate(padded):
        part = array[..., n * width : (n + 1) * width]
        batch[..., : part.shape[-1]] = part
    return padded


def blocks_of(context: ExperimentContext, home: int, terms: Iterable[Term]) -> list[ResidualBlock]:
    """As few as can hold them."""
    alike: dict[object, list[Term]] = {}
    for term in terms:
        patches = sorted(context.patch_of(site, home) for site in term.formula.sites)
        alike.setdefault(tuple(patches) if set(patches) - {home} else None, []).append(term)
    return [ResidualBlock(context, home, own) for own in alike.values()]
