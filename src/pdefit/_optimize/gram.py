"""A running sum of symmetric products J Jᵀ. Only its upper triangle is sure to be filled."""

import os
from collections.abc import Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from functools import cache, partial
from itertools import combinations_with_replacement, pairwise, zip_longest
from typing import Any, Protocol

import numpy as np

from .._records import Array


@cache
def _workers(process: int) -> ThreadPoolExecutor:
    """BLAS's own threads spin while they wait, which starves XLA's. These sleep. A fork needs its own."""
    return ThreadPoolExecutor(os.cpu_count(), "pdefit")


class Gram(Protocol):
    def add(self, batches: Sequence[Any]) -> None:
        """Start adding the product of each batch [parameter, row] with its transpose."""

    def include(self, matrix: Any) -> None:
        """Add another sum's matrix."""

    def matrix(self) -> Any:
        """The sum, once it is complete."""


class HostGram:
    """By BLAS, whose symmetric product is twice as fast as XLA's general one for a small network."""

    def __init__(self, size: int) -> None:
        self._matrix = np.zeros((size, size))
        self._running: list[Future[None]] = []

    def add(self, batches: Sequence[Any]) -> None:
        earlier, self._running = self._running, []
        for tile, before in zip_longest(_tiles(len(self._matrix)), earlier):
            work = partial(_add_tile, self._matrix, tile, batches, before)
            try:
                self._running.append(_workers(os.getpid()).submit(work))
            except RuntimeError:  # pools close when the main thread ends, and a fit may outlive it
                work()

    def include(self, matrix: Array) -> None:
        self.matrix()[:] += matrix

    def matrix(self) -> Array:
        for tile in self._running:
            tile.result()
        return self._matrix


@cache
def _tiles(size: int) -> list[tuple[slice, slice]]:
    """Rows and columns on and above the diagonal, the dearest first. The size alone decides them."""
    parts = 1 if size < 200 else 2 + size // 700
    cuts = [*(8 * round(size * part / parts / 8) for part in range(parts)), size]
    places = combinations_with_replacement([slice(a, b) for a, b in pairwise(cuts)], 2)
    return sorted(places, key=lambda place: place[0] == place[1])


def _add_tile(
    matrix: Array, tile: tuple[slice, slice], batches: Sequence[Any], before: Future[None] | None
) -> None:
    rows, columns = tile
    with np.errstate(all="ignore"):
        products = (batch[rows] @ batch[columns].T for batch in map(np.asarray, batches))
        total = next(products)
        for product in products:
            total += product
        if before:
            before.result()  # one order of addition, so that results repeat
        matrix[tile] += total
