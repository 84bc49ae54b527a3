"""The devices that JAX compiles for: the host, or a mesh of any."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cache, cached_property, partial
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jax.sharding import NamedSharding, PartitionSpec
from scipy.linalg import LinAlgError

from .._records import Array
from .devices import BATCH, HOST_ROOM, Host, T
from .gram import Gram


@contextmanager
def float64_on_cpu() -> Iterator[None]:
    # Work reaches other devices only by way of a `Mesh`, which places its arrays itself.
    with jax.enable_x64(True), jax.default_device(_cpu()):
        yield


@cache
def _cpu() -> Any:
    return jax.local_devices(backend="cpu")[0]


@cache
def _jitted(function: Callable[..., Any]) -> Callable[..., Any]:
    return float64_on_cpu()(jax.jit(function, static_argnums=(0, 1)))


@dataclass(frozen=True)
class CompiledHost(Host):
    """XLA's kernels on the CPU, whose memory NumPy and LAPACK share."""

    def kernel(self, function: Callable[..., Any]) -> Callable[..., Any]:
        return _jitted(function)

    def width(self, rows: int, size: int) -> int:
        return BATCH


@dataclass(frozen=True)
class Mesh:
    """Each device takes an equal share of every block's rows, and all hold the sums and their factors."""

    devices: Sequence[Any]

    @cached_property
    def room(self) -> float:
        own = next(device for device in self.devices if device.process_index == jax.process_index())
        limit = (own.memory_stats() or {}).get("bytes_limit")
        return len(self.devices) * (limit / 4 if limit else HOST_ROOM)

    def kernel(self, function: Callable[..., Any]) -> Callable[..., Any]:
        return _jitted(function)

    def mapped(self, function: Callable[..., T], *items: Sequence[Any]) -> Iterator[T]:
        return map(function, *items)  # processes must reach each shared call in one order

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


class DeviceGram:
    """By XLA, where the batches are."""

    def __init__(self, size: int, everywhere: jax.sharding.Sharding) -> None:
        self._matrix = jnp.zeros((size, size), device=everywhere)

    def add(self, batches: Sequence[jax.Array]) -> None:
        for batch in batches:
            self._matrix = _with_product(self._matrix, batch)

    def include(self, matrix: jax.Array) -> None:
        self._matrix += matrix

    def matrix(self) -> jax.Array:
        return self._matrix.block_until_ready()


@partial(jax.jit, donate_argnums=0)
def _with_product(total: jax.Array, batch: jax.Array) -> jax.Array:
    return total + batch @ batch.T
