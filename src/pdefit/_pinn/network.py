"""The tanh network, which carries its derivatives through the layers in one forward pass.

A jet is the stack of an array and its derivatives, in the order of `Network.orders`. Points run along the
last axis of every array, so that XLA vectorises over them and the Jacobian comes out weights-by-rows.
"""

import itertools
import math
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import cached_property, partial, reduce

import jax
import jax.numpy as jnp
import numpy as np

from .._records import Array

Order = tuple[int, ...]  # how many times each coordinate is differentiated by

# Points go through the kernels in batches of one size, so that other data compile nothing new.
BATCH = 256


def lower_orders(order: Order) -> Iterator[Order]:
    return itertools.product(*(range(n + 1) for n in order))


def closure(orders: Iterable[Order]) -> tuple[Order, ...]:
    """The orders and all that the chain rule needs for them, lowest first."""
    return tuple(sorted({low for order in orders for low in lower_orders(order)}, key=lambda o: (sum(o), o)))


def _leibniz(a: dict[Order, jax.Array], b: dict[Order, jax.Array], order: Order, shift: Order) -> jax.Array:
    """The derivative of that order of a times b, where b is first differentiated by `shift`."""
    parts = [
        math.prod(map(math.comb, order, low))
        * a[low]
        * b[tuple(n - m + s for n, m, s in zip(order, low, shift, strict=True))]
        for low in lower_orders(order)
    ]
    return sum(parts[1:], parts[0])


def _tanh_jet(z: jax.Array, orders: tuple[Order, ...]) -> jax.Array:
    """tanh of a jet, from h' = s z' and s = 1 - h²."""
    zero = orders[0]
    dz = dict(zip(orders, z, strict=True))
    h = {zero: jnp.tanh(z[0])}
    s = {zero: 1 - h[zero] ** 2}
    for order in orders[1:]:
        axis = next(i for i, n in enumerate(order) if n)
        step = tuple(int(i == axis) for i in range(len(order)))
        h[order] = _leibniz(s, dz, tuple(n - e for n, e in zip(order, step, strict=True)), step)
        s[order] = -_leibniz(h, h, order, zero)
    return jnp.stack(list(h.values()))


@dataclass(frozen=True)
class Network:
    """Layer sizes from the features to the states. The weights are one flat array, held elsewhere."""

    sizes: tuple[int, ...]

    @cached_property
    def shapes(self) -> list[tuple[int, int]]:
        """Each layer's matrix, whose last column is its bias."""
        return [(outputs, inputs + 1) for inputs, outputs in itertools.pairwise(self.sizes)]

    @cached_property
    def size(self) -> int:
        return sum(map(math.prod, self.shapes))

    def layers(self, weights: Array | jax.Array) -> list:
        ends = list(itertools.accumulate(map(math.prod, self.shapes), initial=0))
        return [
            weights[a:b].reshape(s) for (a, b), s in zip(itertools.pairwise(ends), self.shapes, strict=True)
        ]

    def initial(self, rng: np.random.Generator, sharpness: Array) -> Array:
        """Weights whose first layer has the given slope along each feature, with kinks inside the domain."""
        layers = [rng.normal(size=shape) / math.sqrt(shape[1]) for shape in self.shapes]
        first = layers[0]
        first[:, :-1] = rng.normal(size=first[:, :-1].shape) * sharpness / math.sqrt(len(sharpness))
        first[:, -1] = np.sum(first[:, :-1] * rng.uniform(-1, 1, first[:, :-1].shape), axis=1)
        layers[-1] *= 0.1
        return np.concatenate([layer.ravel() for layer in layers])

    def widened(self, weights: Array, wider: "Network", fresh: Array) -> Array:
        """The same function on a wider network: new neurons start as in `fresh`, and feed only each other."""
        fresh = fresh.copy()
        for old, new in zip(self.layers(weights), wider.layers(fresh), strict=True):
            rows, columns = old.shape
            new[:rows] = 0
            new[:rows, : columns - 1], new[:rows, -1] = old[:, :-1], old[:, -1]
        return fresh

    def forward(
        self, weights: jax.Array, features: jax.Array, orders: tuple[Order, ...], nudges: list | None = None
    ) -> tuple[jax.Array, list[jax.Array]]:
        """The outputs' jet [order, state, point], and the jet that enters each layer."""
        h = features
        entering = []
        for index, layer in enumerate(self.layers(weights)):
            entering.append(h)
            z = jnp.stack([layer[:, :-1] @ part + (0 if k else layer[:, -1:]) for k, part in enumerate(h)])
            if nudges is not None:
                z += nudges[index]
            h = _tanh_jet(z, orders) if index < len(self.shapes) - 1 else z
        return h, entering


@partial(jax.jit, static_argnums=(0, 1))
def jets(
    network: Network,
    orders: tuple[Order, ...],
    weights: jax.Array,
    correction: jax.Array | None,
    features: jax.Array,
) -> jax.Array:
    """The outputs' jet, plus its first-order change along `correction`."""
    if correction is None:
        return network.forward(weights, features, orders)[0]
    value, change = jax.jvp(lambda w: network.forward(w, features, orders)[0], (weights,), (correction,))
    return value + change


@partial(jax.jit, static_argnums=(0, 1))
def gradients(
    network: Network, orders: tuple[Order, ...], weights: jax.Array, features: jax.Array, mix: jax.Array
) -> jax.Array:
    """For each point, the gradient by the weights of sum(mix * jet): [weight, point]."""
    count = features.shape[-1]
    nudges = [jnp.zeros((len(orders), size, count)) for size in network.sizes[1:]]
    _, pull, entering = jax.vjp(partial(network.forward, weights, features, orders), nudges, has_aux=True)
    parts = []
    for z, h in zip(pull(mix)[0], entering, strict=True):
        # Written out, the sum over orders fuses into one loop; as a batched product it is far slower.
        h = jnp.concatenate([h, jnp.zeros((len(orders), 1, count)).at[0].set(1)], axis=1)
        outer = reduce(jnp.add, [z[k][:, None] * h[k][None] for k in range(len(orders))])
        parts.append(outer.reshape(-1, count))
    return jnp.concatenate(parts)


@partial(jax.jit, static_argnums=(0, 1))
def total_gradient(
    network: Network, orders: tuple[Order, ...], weights: jax.Array, features: jax.Array, mix: jax.Array
) -> jax.Array:
    """The sum of `gradients` over the points, at a fraction of the cost."""
    return jax.grad(lambda w: jnp.sum(mix * network.forward(w, features, orders)[0]))(weights)
