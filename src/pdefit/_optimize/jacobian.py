"""A block's derivatives by one group of parameters."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from .._records import Array
from .devices import HOST, Devices
from .gram import Gram, awaited, summed


@dataclass(frozen=True)
class Recomputed:
    """Batches that would not fit in memory together."""

    makers: Sequence[Callable[[], Any]]

    def __iter__(self) -> Iterator[Any]:
        return (make() for make in self.makers)


@dataclass(frozen=True)
class Jacobian:
    """Equal batches [parameter, row], padded with zero rows.

    The batches stop early if the block's last rows do not depend on the group.
    """

    batches: Iterable[Any]
    rows: int
    devices: Devices = HOST
    # For derivatives that are the same at every point: a list, at first empty, that keeps their product.
    lasting: Gram | None = None

    def dense(self) -> Array:
        return np.hstack([self.devices.fetched(batch) for batch in self.batches])[:, : self.rows]

    def pull(self, rows: Array, batches: Iterable[Any] | None = None) -> Array:
        """[row, ...] to [parameter, ...]."""
        total, start = 0.0, 0
        for batch in self.batches if batches is None else batches:
            width = batch.shape[1]
            own = rows[start : start + width]
            if len(own) < width:
                own = np.concatenate([own, np.zeros((width - len(own), *own.shape[1:]))])
            total, start = total + self.devices.array(batch) @ own, start + width
        return self.devices.fetched(total)

    def push(self, parameters: Array) -> Array:
        """[parameter, ...] to [row, ...]."""
        devices, rows, start = self.devices, np.zeros((self.rows, *parameters.shape[1:])), 0
        for batch in self.batches:
            width = batch.shape[1]
            pushed = devices.fetched(parameters.T @ devices.array(batch)).T
            rows[start : start + width], start = pushed[: self.rows - start], start + width
        return rows

    def gram_and_pull(self, total: Gram, rows: Array) -> tuple[Gram, Array]:
        """total + J Jᵀ, left running, and `pull(rows)`, in one pass over the batches."""
        gram = total if self.lasting is None else []

        def multiplied() -> Iterator[Any]:
            nonlocal gram
            for batch in self.batches:
                gram = self.devices.add_gram(list(map(awaited, gram)), [batch])
                yield batch

        if self.lasting:
            pulled = self.pull(rows)
        elif isinstance(self.batches, Recomputed):
            pulled = self.pull(rows, multiplied())
        else:
            gram, pulled = self.devices.add_gram(gram, list(self.batches)), self.pull(rows)
        if self.lasting is None:
            return gram, pulled
        self.lasting[:] = self.lasting or map(awaited, gram)
        return summed(total, self.lasting), pulled
