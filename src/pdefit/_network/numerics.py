"""The devices and numerical settings that the engine needs, held only while it runs."""

from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from threading import Thread

import jax
import numpy as np
from threadpoolctl import ThreadpoolController

from .._errors import InputError
from .._optimize import BATCH, Devices, Host, Mesh
from .._policy import POLICY
from .._problem import Settings
from .kernels import gradients, jets
from .network import Network, Order


def chosen_devices(setting: str, network: Network) -> Devices:
    if setting == "all":
        return Mesh(tuple(jax.devices()))
    if setting == "auto" and network.size >= POLICY.gpu_weights and jax.default_backend() == "gpu":
        return Mesh(tuple(jax.local_devices()[:1]))
    return Host()


def require_lockstep(settings: Settings) -> None:
    """Processes that share a fit must take the same steps, so none may act on its own clock."""
    timed = [name for name in ("max_seconds", "checkpoint") if getattr(settings, name)]
    if timed and settings.devices == "all" and jax.process_count() > 1:
        raise InputError(f"A fit that several processes share cannot have '{timed[0]}'. Remove that setting.")


@cache
def _libraries() -> ThreadpoolController:
    import scipy.linalg  # noqa: F401  (its BLAS must be loaded to be found)

    return ThreadpoolController()


@contextmanager
def _float64_on_cpu() -> Iterator[None]:
    # Work reaches other devices only by way of a `Mesh`, which places its arrays itself.
    with jax.enable_x64(True), jax.default_device(jax.local_devices(backend="cpu")[0]):
        yield


@contextmanager
def engine_numerics() -> Iterator[None]:
    """Float64; BLAS on one thread, since its threads fight XLA's; no warnings from trial steps."""
    # Once glibc has freed one large block, it keeps freed memory instead of faulting each Jacobian in anew.
    np.empty(30_000_000, np.uint8)
    with _float64_on_cpu(), np.errstate(all="ignore"), _libraries().limit(limits=1, user_api="blas"):
        yield


@cache
def compile_ahead(network: Network, orders: tuple[Order, ...]) -> None:
    """Compile on another core the kernels that a fit needs after its first steps."""

    def call_each() -> None:
        weights = np.zeros(network.size)
        features, mix = (
            np.zeros((len(orders), size, BATCH)) for size in (network.sizes[0], network.sizes[-1])
        )
        with _float64_on_cpu():
            gradients(network, orders, weights, features, mix)
            jets(network, orders, weights, weights, features)

    Thread(target=call_each).start()
