"""Weighted residual blocks: the blocks that the optimisers see."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property, partial, reduce
from itertools import chain
from operator import add
from typing import Any

import numpy as np

from .._optimize import Jacobian, Linear, Point, Recomputed
from .._records import BYTES, Array
from .network import gradients, total_gradient
from .residuals import Known, Networks, ResidualBlock


@dataclass(frozen=True)
class Parametrization:
    """What an optimiser's local parameters stand for. By default they are the weights themselves.

    With a `base` they are changes to those weights, or to the `free` ones among them. A `tangent` change acts
    to first order only: the network is then linear in it, and a linear equation is solved in one step.
    """

    base: Array | None = None
    free: np.ndarray | None = None
    tangent: bool = False
    held: Array | None = None  # the shared parameters, if the optimiser is not to see them
    first: int = 0  # the window of the optimiser's first group

    def shared(self, point: Point) -> Array:
        return point.shared if self.held is None else self.held

    def origin(self, shared: Array) -> Point:
        """The point that stands for the `base` itself."""
        assert self.base is not None
        local = np.zeros((len(self.base), self.base.shape[1] if self.free is None else len(self.free)))
        return Point(local, shared if self.held is None else np.zeros(0))

    def spread(self, change: Array) -> Array:
        """A change of the free weights [..., free] as one of all weights."""
        if self.base is None or self.free is None:
            return change
        whole = np.zeros((*change.shape[:-1], self.base.shape[-1]))
        whole[..., self.free] = change
        return whole

    def network(self, local: Array, group: int | slice) -> tuple[Array, Array | None]:
        """The weights and their linear correction."""
        change = self.spread(local[group])
        if self.base is None:
            return change, None
        return (self.base[group], change) if self.tangent else (self.base[group] + change, None)


@dataclass(frozen=True)
class WeightedBlock:
    unweighted: ResidualBlock
    weight: Array
    parametrization: Parametrization = Parametrization()
    _last: list[Any] = field(default_factory=list, init=False, repr=False)
    _gram: list[Any] = field(default_factory=list, init=False, repr=False)

    @cached_property
    def groups(self) -> tuple[int, ...]:
        return tuple(group - self.parametrization.first for group in self.unweighted.groups)

    def evaluated(self, point: Point) -> tuple[Networks, list[Known]]:
        # An optimiser asks for the derivatives at the point whose residuals it has just accepted.
        if not self._last or self._last[0] is not point:
            networks = [self.parametrization.network(point.local, group) for group in self.groups]
            self._last[:] = (
                point,
                networks,
                self.unweighted.evaluated(networks, self.parametrization.shared(point)),
            )
        return self._last[1], self._last[2]

    def forget(self) -> None:
        """Free what was kept to make the next evaluation quick."""
        self._last.clear()
        self._gram.clear()
        self.unweighted.forget()

    def residual(self, point: Point) -> Array:
        return self.unweighted.residual(self.evaluated(point)[1]) * self.weight

    def linear(self, point: Point) -> Linear:
        block = self.unweighted
        networks, tables = self.evaluated(point)
        local = block.by_weights(gradients, networks, self.parametrization.shared(point), tables, self.weight)
        return Linear(
            block.residual(tables) * self.weight,
            tuple(map(self._jacobian, local)),
            block.by_shared(point.shared, tables, self.weight)
            if len(point.shared)
            else np.zeros((0, block.rows)),
        )

    def gradient(self, point: Point) -> tuple[Array, list[Array], Array]:
        networks, tables = self.evaluated(point)
        residual = self.unweighted.residual(tables) * self.weight
        local = self.unweighted.by_weights(
            total_gradient, networks, point.shared, tables, self.weight * residual
        )
        shared = self.unweighted.by_shared(point.shared, tables, self.weight) @ residual
        fetched = self.unweighted.context.devices.fetched
        return residual, [fetched(self._sum([*chain(*batches)])) for batches in local], shared

    def _jacobian(self, batches: Sequence[Sequence[Callable[[], Any]]]) -> Jacobian:
        block = self.unweighted
        devices, size = block.context.devices, block.context.network.size
        makers = Recomputed([partial(self._sum, calls, self.parametrization.free) for calls in batches])
        # Kept for every window of a long record, the product would double the memory for little gain.
        lasting = (
            self.parametrization.tangent
            and len(block.groups) == 1
            and block.rows > 2 * size
            and BYTES * size**2 * len(block.context.frame.patches) < devices.room
            and all(t.formula.linear for t in block.terms)
        )
        fits = BYTES * size * block.rows < devices.room
        return Jacobian(
            list(makers) if fits else makers, block.rows, devices, self._gram if lasting else None
        )

    def _sum(self, calls: Sequence[Callable[[], Any]], free: np.ndarray | None = None) -> Any:
        if len(calls) == 1 and free is None:
            return calls[0]()  # still running
        total = reduce(add, map(self.unweighted.context.devices.array, [call() for call in calls]))
        return total if free is None else total[free]


@dataclass(frozen=True)
class OnlyShared:
    """A block whose networks stay as they are."""

    block: WeightedBlock
    local: Array
    groups: tuple[int, ...] = ()

    def residual(self, point: Point) -> Array:
        return self.block.residual(Point(self.local, point.shared))

    def linear(self, point: Point) -> Linear:
        block, weight = self.block.unweighted, self.block.weight
        _, tables = self.block.evaluated(Point(self.local, point.shared))
        return Linear(block.residual(tables) * weight, (), block.by_shared(point.shared, tables, weight))


@dataclass(frozen=True)
class Following:
    """A link between two windows, of which the optimiser sees only the later."""

    link: WeightedBlock
    groups: tuple[int, ...] = (0,)

    def _both(self, point: Point) -> Point:
        return Point(np.vstack([0 * point.local, point.local]), point.shared)

    def residual(self, point: Point) -> Array:
        return self.link.residual(self._both(point))

    def linear(self, point: Point) -> Linear:
        linear = self.link.linear(self._both(point))
        return replace(linear, local=linear.local[1:])
