"""The numerical settings that the engine needs, held only while it runs."""

from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache

import jax
import numpy as np
from threadpoolctl import ThreadpoolController


@cache
def _libraries() -> ThreadpoolController:
    import scipy.linalg  # noqa: F401  (its BLAS must be loaded to be found)

    return ThreadpoolController()


@contextmanager
def engine_numerics() -> Iterator[None]:
    """Float64; BLAS on one thread, since its threads fight XLA's; no warnings from trial steps."""
    # Once glibc has freed one large block, it keeps freed memory instead of faulting each Jacobian in anew.
    np.empty(30_000_000, np.uint8)
    # A step passes through NumPy and LAPACK between its kernels, so a GPU would mostly wait for transfers.
    cpu = jax.default_device(jax.local_devices(backend="cpu")[0])
    with cpu, jax.enable_x64(True), np.errstate(all="ignore"), _libraries().limit(limits=1, user_api="blas"):
        yield
