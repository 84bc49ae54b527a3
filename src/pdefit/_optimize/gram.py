"""The symmetric product J Jᵀ, kept as the tiles on and above its diagonal. An empty list stands for zero."""

import os
from collections.abc import Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from functools import cache, partial
from itertools import combinations_with_replacement, pairwise, zip_longest
from typing import Any

import jax
import numpy as np

from .._records import Array

Gram = list[Any]

# BLAS's own threads spin while they wait, which starves XLA's. These sleep.
_WORKERS = ThreadPoolExecutor(os.cpu_count(), "pdefit")


@cache
def tiles(size: int) -> list[tuple[slice, slice]]:
    """Each tile's rows and columns, the dearest first. The size alone decides, so that results repeat."""
    parts = 1 if size < 200 else 2 + size // 700
    cuts = [*(8 * round(size * part / parts / 8) for part in range(parts)), size]
    places = combinations_with_replacement([slice(a, b) for a, b in pairwise(cuts)], 2)
    return sorted(places, key=lambda place: place[0] == place[1])


def add_in_threads(total: Gram, batches: Sequence[Any]) -> Gram:
    """`total` plus the products of batches [parameter, row], as a future for each tile.

    BLAS has a symmetric product, which XLA lacks. At a few hundred parameters it is twice as fast.
    """
    places = zip_longest(total, tiles(len(batches[0])))
    return [_WORKERS.submit(_tile, before, batches, *place) for before, place in places]


def _tile(before: Any, batches: Sequence[Any], rows: slice, columns: slice) -> Array:
    first, *others = batches
    with np.errstate(all="ignore"):
        tile = np.asarray(first)[rows] @ np.asarray(first)[columns].T
        for batch in map(np.asarray, others):
            tile += batch[rows] @ batch[columns].T
        if before is not None:
            tile += awaited(before)
    return tile


def awaited(tile: Any) -> Any:
    return tile.result() if isinstance(tile, Future) else tile


@partial(jax.jit, donate_argnums=0)
def add_on_devices(total: Gram, batch: jax.Array) -> Gram:
    """`total` plus the product of one batch. It takes the place of `total` in memory."""
    return summed(total, [batch[rows] @ batch[columns].T for rows, columns in tiles(len(batch))])


def summed(first: Gram, second: Gram) -> Gram:
    """A new sum, so that adding to it in place spares both."""
    return [awaited(a) + b for a, b in zip_longest(first, second, fillvalue=0.0)]


def trace(gram: Gram, size: int) -> float:
    places = zip(gram, tiles(size), strict=False)
    return sum(float(tile.trace()) for tile, (rows, columns) in places if rows == columns)
