"""The devices and numerical settings that the engine needs, held only while it runs."""

import os
import sys
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from functools import cache
from threading import Thread

import numpy as np

from .._errors import InputError
from .._optimize import BATCH, Devices, Host
from .._problem import Settings
from .blas import ONE_THREAD
from .network import Network, Order, gradients, jets

_INHERITED: list[bool] = []  # for each fork that led to this process, whether JAX was loaded before it
if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=lambda: _INHERITED.append("jax" in sys.modules))


def _no_jax() -> str | None:
    """Why JAX cannot run on the CPU here, if it cannot."""
    if any(_INHERITED):
        return 'this process was forked after JAX was loaded. Start it with get_context("spawn")'
    if "cpu" not in (platforms := os.environ.get("JAX_PLATFORMS") or "cpu"):
        return f"JAX_PLATFORMS is {platforms}. Add ',cpu' to it"
    return None


def chosen_devices(setting: str, compiled: bool) -> Devices:
    if setting != "all" and (not compiled or _no_jax()):
        return Host()
    import jax

    from .._optimize.compiled import CompiledHost, Mesh

    return Mesh(tuple(jax.devices())) if setting == "all" else CompiledHost()


def require_lockstep(settings: Settings) -> None:
    """Processes that share a fit must take the same steps, so none may act on its own clock."""
    timed = [name for name in ("max_seconds", "checkpoint") if getattr(settings, name)]
    if timed and settings.devices == "all":
        import jax

        if jax.process_count() > 1:
            raise InputError(
                f"A fit that several processes share cannot have '{timed[0]}'. Remove that setting."
            )


@contextmanager
def engine_numerics(settings: Settings) -> Iterator[None]:
    """BLAS on one thread; no warnings from trial steps; float64."""
    # Once glibc has freed one large block, it keeps freed memory instead of faulting each Jacobian in anew.
    np.empty(30_000_000, np.uint8)
    with np.errstate(all="ignore"), ONE_THREAD, ExitStack() as stack:
        if settings.devices == "all" or settings.optimizer == "adam-lbfgs":
            if reason := _no_jax():
                raise InputError(f"These settings need JAX, but {reason}.")
            from .._optimize.compiled import float64_on_cpu

            stack.enter_context(float64_on_cpu())
        yield


@cache
def compile_ahead(network: Network, orders: tuple[Order, ...]) -> None:
    """Compile on another core the kernels that a fit needs after its next steps."""
    from .._optimize.compiled import CompiledHost

    def call_each() -> None:
        weights, kernel = np.zeros(network.size), CompiledHost().kernel
        features, mix = (
            np.zeros((len(orders), size, BATCH)) for size in (network.sizes[0], network.sizes[-1])
        )
        kernel(gradients)(network, orders, weights, features, mix)
        kernel(jets)(network, orders, weights, weights, features)

    Thread(target=call_each).start()
