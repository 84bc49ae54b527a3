"""What the optimisers minimise: a sum of squares over blocks, each of which names the groups it touches."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any, Protocol, runtime_checkable

import jax
import numpy as np

from .._records import Array


@dataclass(frozen=True)
class Point:
    """Parameters: equal groups that few blocks touch, and shared ones that any block may touch."""

    local: Array  # [group, parameter]
    shared: Array

    def moved(self, direction: "Point", length: float = 1.0) -> "Point":
        return Point(self.local + length * direction.local, self.shared + length * direction.shared)

    def dot(self, other: "Point") -> float:
        return float(np.vdot(self.local, other.local) + self.shared @ other.shared)


@partial(jax.jit, donate_argnums=0)
def _add_gram(total: jax.Array, batch: jax.Array) -> jax.Array:
    return total + batch @ batch.T


@dataclass(frozen=True)
class Jacobian:
    """A block's derivatives by one group, as equal batches [parameter, row] padded with zero rows.

    The batches stop early if the block's last rows do not depend on the group.
    """

    batches: Sequence[Any]
    rows: int

    def dense(self) -> Array:
        return np.concatenate([piece for piece, _ in self._pieces()], axis=1)

    def _pieces(self) -> list[tuple[Array, slice]]:
        width = self.batches[0].shape[1]
        return [
            (np.asarray(batch)[:, : self.rows - n * width], slice(n * width, min((n + 1) * width, self.rows)))
            for n, batch in enumerate(self.batches)
        ]

    def add_gram(self, total: Any) -> jax.Array:
        """total + J Jᵀ, left running on the device."""
        for batch in self.batches:
            total = _add_gram(total, batch)
        return total

    def pull(self, rows: Array) -> Array:
        """[row, ...] to [parameter, ...]."""
        return np.sum([piece @ rows[span] for piece, span in self._pieces()], axis=0)

    def push(self, parameters: Array) -> Array:
        """[parameter, ...] to [row, ...]."""
        rows = np.zeros((self.rows, *parameters.shape[1:]))
        for piece, span in self._pieces():
            rows[span] = piece.T @ parameters
        return rows


@dataclass(frozen=True)
class Linear:
    """A block to first order."""

    residual: Array
    local: tuple[Jacobian, ...]  # one for each of the block's groups
    shared: Array  # [shared parameter, row]


class Block(Protocol):
    @property
    def groups(self) -> tuple[int, ...]:
        """No group, one, or two neighbours in rising order."""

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
    tilt: Array | float = 0.0  # takes 2 tilt·shared from the cost, which moves the optimum

    def residuals(self, point: Point) -> list[Array]:
        return [block.residual(point) for block in self.blocks]

    def cost(self, point: Point, residuals: Sequence[Array]) -> float:
        prior = self.penalty @ (point.shared - self.centre)
        total = sum(float(r @ r) for r in (*residuals, prior)) + self.ridge * float(np.sum(point.local**2))
        total -= 2 * float(np.sum(self.tilt * point.shared))
        return total if np.isfinite(total) else np.inf
