"""Where Jacobians and normal matrices live: with NumPy and LAPACK, or spread over a mesh of JAX devices.

All that grows with rows times parameters, or faster, stays there. Only vectors pass to and from the caller.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Protocol

import jax
import jax.numpy as jnp
import numpy as np
from jax.sharding import NamedSharding, PartitionSpec
from scipy.linalg import LinAlgError, blas, lapack

from .._records import Array
from .gram import DeviceGram, Gram, HostGram

# Rows go through the kernels in batches of few sizes, so that other data compile nothing new.
BATCH = 256
_HOST_ROOM = 250e6


class Devices(Protocol):
    @property
    def room(self) -> float:
        """Bytes for Jacobians. Those that do not fit are computed again when needed."""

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
    """XLA's kernels on the CPU, whose memory NumPy and LAPACK share."""

    room: float = _HOST_ROOM

    def width(self, rows: int, size: int) -> int:
        return BATCH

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


@dataclass(frozen=True)
class Mesh:
    """Each device takes an equal share of every block's rows, and all hold the sums and their factors."""

    devices: Sequence[Any]

    @cached_property
    def room(self) -> float:
        own = next(device for device in self.devices if device.process_index == jax.process_index())
        limit = (own.memory_stats() or {}).get("bytes_limit")
        return len(self.devices) * (limit / 4 if limit else _HOST_ROOM)

    def width(self, rows: int, size: int) -> int:
        width = BATCH * len(self.devices)
        # A kernel's own arrays come to a few times its output.
        while width < rows and 2 * width * 8 * size < self.room / 8:
            width *= 2
        return width

    def placed(self, batch: Array) -> jax.Array:
        by_rows = self._sharding(*[None] * (batch.ndim - 1), "rows")
        return jax.make_array_from_callback(batch.shape, by_rows, batch.__getitem__)

    def array(self, output: jax.Array) -> jax.Array:
        return output

    def fetched(self, output: Any) -> Array:
        return np.asarray(jax.device_put(output, self._sharding()))

    def gram(self, size: int) -> Gram:
        return DeviceGram(size, self._sharding())

    def cholesky(self, upper: jax.Array, shift: float, left: Array, right: Array) -> jax.Array:
        lower, finite = _cholesky(self._sharding(), upper, shift, left, right)
        if not finite:
            raise LinAlgError
        return lower

    def solve(self, lower: jax.Array, right: Any, transposed: bool = False) -> jax.Array:
        return jax.scipy.linalg.solve_triangular(lower, right, trans=int(transposed), lower=True)

    def _sharding(self, *axes: str | None) -> NamedSharding:
        return NamedSharding(jax.sharding.Mesh(np.array(self.devices), "rows"), PartitionSpec(*axes))


@jax.jit(static_argnums=0)
def _cholesky(everywhere: NamedSharding, upper: jax.Array, shift: float, left: Array, right: Array) -> Any:
    upper += shift * jnp.eye(len(left)) + left @ right.T
    lower = jax.lax.linalg.cholesky(upper.T, symmetrize_input=False)
    return jax.lax.with_sharding_constraint((lower, jnp.isfinite(lower[-1, -1])), everywhere)
