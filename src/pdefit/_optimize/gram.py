"""The symmetric product J Jᵀ, kept as the tiles on and above its diagonal.

XLA has no symmetric product. Six tiles of nine take a quarter less time, and a third less memory.
"""

from functools import cache, partial
from itertools import combinations_with_replacement, pairwise
from typing import Any

import jax
import numpy as np

Gram = list[Any]


@cache
def tiles(size: int) -> list[tuple[slice, slice]]:
    """Each tile's rows and columns."""
    cuts = [0, *(8 * round(size * third / 24) for third in (1, 2) if size > 200), size]
    return list(combinations_with_replacement([slice(a, b) for a, b in pairwise(cuts)], 2))


def zero_gram(size: int) -> Gram:
    return [np.zeros((rows.stop - rows.start, columns.stop - columns.start)) for rows, columns in tiles(size)]


@partial(jax.jit, donate_argnums=0)
def add_gram(total: Gram, batch: jax.Array) -> Gram:
    """`total` plus the product of a batch [parameter, row]. It takes the place of `total` in memory."""
    places = zip(total, tiles(len(batch)), strict=True)
    return [tile + batch[rows] @ batch[columns].T for tile, (rows, columns) in places]


def trace(gram: Gram, size: int) -> float:
    places = zip(gram, tiles(size), strict=True)
    return sum(float(tile.trace()) for tile, (rows, columns) in places if rows == columns)
