"""What the optimisers minimise: a sum of squares over blocks, each of which names the groups it touches."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Protocol, runtime_checkable

import numpy as np

from .._records import Array
from .devices import HOST, Devices
from .jacobian import Jacobian


@dataclass(frozen=True)
class Point:
    """Parameters: equal groups that few blocks touch, and shared ones that any block may touch."""

    local: Array  # [group, parameter]
    shared: Array

    @property
    def flat(self) -> Array:
        return np.concatenate([self.local.ravel(), self.shared])

    def like(self, flat: Array) -> "Point":
        return Point(flat[: self.local.size].reshape(self.local.shape), flat[self.local.size :])

    def moved(self, direction: "Point", length: float = 1.0) -> "Point":
        return Point(self.local + length * direction.local, self.shared + length * direction.shared)

    def dot(self, other: "Point") -> float:
        return float(np.vdot(self.local, other.local) + self.shared @ other.shared)


@dataclass(frozen=True)
class Linear:
    """A block to first order."""

    residual: Array
    local: tuple[Jacobian, ...]  # one for each of the block's groups
    shared: Array  # [shared parameter, row]


class Block(Protocol):
    @property
    def groups(self) -> tuple[int, ...]:
        """In rising order. Work and memory stay linear while each lies near the others."""

    def residual(self, point: Point) -> Array: ...

    def linear(self, point: Point) -> Linear: ...


@runtime_checkable
class Differentiable(Block, Protocol):
    """A block that first-order methods can use."""

    def gradient(self, point: Point) -> tuple[Array, list[Array], Array]:
        """The residual, and the gradient of half its square by each group and by the shared part."""


@dataclass(frozen=True)
class Objective:
    """The blocks' squares + ridge |local|² + |penalty (shared - centre)|², for shared within its bounds."""

    blocks: Sequence[Block]
    penalty: Array  # [row, shared parameter]
    centre: Array
    low: Array
    high: Array
    ridge: float = 0.0
    devices: Devices = HOST

    def residuals(self, point: Point) -> list[Array]:
        return [block.residual(point) for block in self.blocks]

    def prior_slope(self, point: Point) -> Point:
        """The gradient of half the cost, less the blocks' part."""
        pulled = self.penalty.T @ (self.penalty @ (point.shared - self.centre))
        return Point(self.ridge * point.local, pulled)

    def cost(self, point: Point, residuals: Sequence[Array]) -> float:
        prior = self.penalty @ (point.shared - self.centre)
        total = sum(r @ r for r in (*residuals, prior)) + self.ridge * np.vdot(point.local, point.local)
        return float(total) if math.isfinite(total) else np.inf
