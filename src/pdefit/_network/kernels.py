"""The network's passes, compiled by JAX."""

from functools import partial

import jax

from . import network as passes
from .network import Network, Order

jets = jax.jit(passes.jets, static_argnums=(0, 1))
gradients = jax.jit(passes.gradients, static_argnums=(0, 1))


@partial(jax.jit, static_argnums=(0, 1))
def total_gradient(
    network: Network, orders: tuple[Order, ...], weights: jax.Array, features: jax.Array, mix: jax.Array
) -> jax.Array:
    """The sum of `gradients` over the points, at a fraction of the cost."""
    return jax.grad(lambda w: (mix * network.forward(w, features, orders)[0]).sum())(weights)
