"""Where Jacobians and normal matrices live: with NumPy and LAPACK, or spread over a mesh of JAX devices.

All that grows with rows times parameters, or faster, stays there. Only vectors pass to and from the caller.
"""

import os
from collections.abc import Callable, Iterator, Sequence
from contextvars import copy_context
from dataclasses import dataclass
from typing import Any, Protocol, TypeVar

import numpy as np
from scipy.linalg import LinAlgError, blas, lapack

from .._records import Array
from .gram import Gram, HostGram

# Rows go through the kernels in batches of few sizes, so that other data compile nothing new.
BATCH = 256
HOST_ROOM = 250e6

T = TypeVar("T")


class Devices(Protocol):
    @property
    def room(self) -> float:
        """Bytes for Jacobians. Those that do not fit are computed again when needed."""

    def kernel(self, function: Callable[..., Any]) -> Callable[..., Any]:
        """A function of arrays made to run here. Its first two arguments are no arrays."""

    def mapped(self, function: Callable[..., T], *items: Sequence[Any]) -> Iterator[T]:
        """As `map`, for calls that are independent of each other."""

    def width(self, rows: int, size: int) -> int:
        """Rows in each batch of a block with `size` parameters in a group."""

    def placed(self, batch: Array) -> Any:
        """A kernel's input [..., row]."""

    def array(self, output: Any) -> Any:
        """A kernel's output, ready for arithmetic where it is."""

    def fetched(self, output: Any) -> Array: ...

    def gram(self, size: int) -> Gram:
        """An empty sum."""

    def cholesky(self, upper: Any, shift: float, left: Array, right: Array) -> Any:
        """The lower factor of upper + shift I + left rightᵀ, or LinAlgError. `upper` may be overwritten."""

    def solve(self, lower: Any, right: Any, transposed: bool = False) -> Any: ...


@dataclass(frozen=True)
class Host:
    """NumPy and LAPACK, with nothing to compile."""

    room: float = HOST_ROOM

    def kernel(self, function: Callable[..., Any]) -> Callable[..., Any]:
        return function

    def mapped(self, function: Callable[..., T], *items: Sequence[Any]) -> Iterator[T]:
        if len(items[0]) < 2:
            yield from map(function, *items)
            return
        context = copy_context()  # which holds NumPy's handling of errors
        from multiprocessing.pool import ThreadPool  # which, unlike an executor, outlives the main thread

        with ThreadPool(os.cpu_count()) as pool:
            yield from pool.imap(lambda own: context.copy().run(function, *own), zip(*items, strict=True))

    def width(self, rows: int, size: int) -> int:
        """Equal batches, wide enough that Python's own time is small."""
        return -(-rows // -(-rows // (4 * BATCH)))

    def placed(self, batch: Array) -> Any:
        return batch

    def array(self, output: Any) -> Array:
        return np.asarray(output)

    fetched = array

    def gram(self, size: int) -> Gram:
        return HostGram(size)

    def cholesky(self, upper: Array, shift: float, left: Array, right: Array) -> Array:
        upper.reshape(-1)[:: len(upper) + 1] += shift
        if left.size:
            blas.dgemm(1.0, left.T, right.T, 1.0, upper.T, trans_a=1, overwrite_c=1)
        lower, failed = lapack.dpotrf(upper.T, lower=True, overwrite_a=True, clean=False)
        if failed or not np.isfinite(lower[-1, -1]):
            raise LinAlgError
        return lower

    def solve(self, lower: Array, right: Array, transposed: bool = False) -> Array:
        return lapack.dtrtrs(lower, right, lower=True, trans=int(transposed))[0]


HOST = Host()
