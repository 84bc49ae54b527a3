"""What the blocks of one experiment have in common."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial

import numpy as np

from .._forward.unknowns import Unknowns
from .._notation import (
    Expr,
    Function,
    Parameter,
    State,
    evaluate,
    material_of,
)
from .._optimize import Devices
from .._policy import POLICY
from .._problem import Layout
from .._records import TINY, Array
from .axes import Axis
from .formula import NEXT, Site
from .network import Network, Order
from .windows import Frame


@dataclass(frozen=True)
class ExperimentContext:
    frame: Frame
    first_group: int
    network: Network
    orders: tuple[Order, ...]
    unknowns: Unknowns
    inputs: Mapping[str, Callable[[Array, int], Array]]
    devices: Devices
    layout: Layout | None = None
    held: Array | None = None  # the unknowns, where the optimiser has none

    def values(self, shared: Array) -> Array:
        """In the user's units."""
        return (shared if self.held is None else self.held) * self.unknowns.scale

    def patch_of(self, site: Site, home: int) -> int:
        """In which a site lies, for rows of the `home` patch."""
        frame, named = self.frame, material_of(site)
        for name, _ in site:
            home = frame.next_to(home, name.removeprefix(NEXT)) if name.startswith(NEXT) else home
        return home if named is None else home - home % frame.materials + named

    @cached_property
    def thinnest(self) -> float:
        frame = self.frame

        def leaf(node: Expr) -> float:
            if isinstance(node, State):
                return sum(own[frame.states.index(node.name)] for own in (frame.centre, frame.spread))
            return self.typical(node, self.unknowns.start(), [replace(a, low=a.high) for a in frame.axes])

        widths = self.layout.unknown_widths.values() if self.layout else ()
        return POLICY.thinnest * max((float(abs(evaluate(own, {}, leaf))) for own in widths), default=0.0)

    def typical(self, node: Expr, shared: Array, axes: Sequence[Axis]) -> float:
        """A leaf's value in the middle of those axes."""
        unknowns, middles = self.unknowns, {axis.name: (axis.low + axis.high) / 2 for axis in axes}
        match node:
            case Parameter(name):
                return float(self.values(shared)[unknowns.constants[name]])
            case State(name):
                return self.frame.centre[self.frame.states.index(name)]
            case Function(name, (argument,), (order,)) if name in self.inputs:
                return float(
                    self.inputs[name](
                        evaluate(argument, {}, partial(self.typical, shared=shared, axes=axes)), order
                    )
                )
            case Function(name):
                return float(self.values(shared)[unknowns.coefficients[name]].mean())
        return middles.get(getattr(node, "name", ""), 0.0)

    def steepness(self, shared: Array) -> dict[str, Array]:
        """By state and material: the share of its spread that it may change by, across that material.

        A good conductor is nearly level, and a slight slope in it carries the whole flux.
        """
        found = {}
        for name, conductivities in self.layout.conductivities.items() if self.layout else ():
            assert self.layout
            resistances = []
            for own, axes, part in zip(conductivities, self.frame.boxes, self.layout.parts, strict=True):
                length = min(
                    1 / float(a.unit(np.clip(a.origin, a.low, a.high), 1)) for a in axes if a.name in part.box
                )
                resistances.append(
                    length / abs(evaluate(own, {}, partial(self.typical, shared=shared, axes=axes)) + TINY)
                )
            shares = np.nan_to_num(np.array(resistances) / max(resistances), nan=1.0)
            found[name] = np.clip(shares, POLICY.least_steepness, 1.0)
        return found

    @cached_property
    def places(self) -> dict[tuple[str, tuple[str, ...]], tuple[int, int]]:
        """Where a state's derivative lies in a jet."""
        names = self.frame.coordinates
        return {
            (state, tuple(sorted(name for name, n in zip(names, order, strict=True) for _ in range(n)))): (
                k,
                index,
            )
            for k, order in enumerate(self.orders)
            for index, state in enumerate(self.frame.states)
        }
