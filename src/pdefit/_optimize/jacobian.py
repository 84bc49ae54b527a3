"""A block's derivatives by one group of parameters."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from .._records import Array
from .devices import HOST, Devices
from .gram import Gram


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

    batches: Sequence[Any] | Recomputed
    rows: int
    devices: Devices = HOST
    # For derivatives that are the same at every point: a list, at first empty, that keeps their product.
    lasting: list[Any] | None = None

    def dense(self) -> Array:
        padded = np.hstack([self.devices.fetched(batch) for batch in self.batches])
        return padded[:, : self.rows].copy()  # a view would keep the padding, which is most of a link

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

    def add_and_pull(self, total: Gram, rows: Array, size: int) -> Array:
        """Start adding J Jᵀ to `total`, and give `pull(rows)`, in one pass over the batches."""
        if self.lasting is None:
            return self.pull(rows, self._adding_to(total))
        if self.lasting:
            pulled = self.pull(rows)
        else:
            own = self.devices.gram(size)
            pulled = self.pull(rows, self._adding_to(own))
            self.lasting.append(own.matrix())
        total.include(self.lasting[0])
        return pulled

    def _adding_to(self, gram: Gram) -> Iterator[Any]:
        if isinstance(self.batches, Recomputed):
            for batch in self.batches:
                gram.matrix()  # or waiting batches would fill the memory
                gram.add([batch])
                yield batch
        else:
            gram.add(self.batches)
            yield from self.batches
