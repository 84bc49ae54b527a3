"""The tanh network, which carries its derivatives through the layers in one forward pass.

A jet is an array with its derivatives. Points run along the last axis of every array, so that loops vectorise
over them and the Jacobian comes out weights-by-rows. The same source runs on NumPy and, compiled, on JAX.
"""

import itertools
import math
import operator
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cache, cached_property, reduce
from typing import Any

import numpy as np

from .._policy import POLICY
from .._records import Array

Tensor = Any  # an array of NumPy or of JAX
Order = tuple[int, ...]  # how many times each coordinate is differentiated by
# Stacked only at a kernel's ends: slicing a stack in every layer makes XLA's loops up to six times slower.
Jet = dict[Order, Tensor]


@cache
def lower_orders(order: Order) -> tuple[Order, ...]:
    return tuple(itertools.product(*(range(n + 1) for n in order)))


def closure(orders: Iterable[Order]) -> tuple[Order, ...]:
    """The orders and all that the chain rule needs for them, lowest first."""
    return tuple(sorted({low for order in orders for low in lower_orders(order)}, key=lambda o: (sum(o), o)))


@cache
def _less(order: Order, low: Order) -> Order:
    return tuple(map(operator.sub, order, low))


def _total(parts: Iterable[Tensor]) -> Tensor:
    return reduce(operator.add, parts)


def _leibniz(a: Tensor, b: Tensor, order: Order, low: Order) -> Tensor:
    """One summand of a product's derivative."""
    times = math.prod(map(math.comb, order, low))
    return a * b if times == 1 else times * a * b


def _product(a: Jet, b: Jet, order: Order) -> Tensor:
    return _total(_leibniz(a[low], b[_less(order, low)], order, low) for low in lower_orders(order))


def _tanh(z: Tensor) -> Tensor:
    if not isinstance(z, np.ndarray):
        return z.__array_namespace__().tanh(z)
    # NumPy's own takes twice as long.
    found = np.exp(np.minimum(2 * z, 700.0))
    found += 1
    return np.subtract(1, np.divide(2, found, out=found), out=found)


class _Slopes(dict[Order, Tensor]):
    """The jet of s = 1 - h², each part worked out when it is first needed."""

    def __init__(self, h: Jet) -> None:
        self._h = h

    def __missing__(self, order: Order) -> Tensor:
        h, pairs = self._h, [(low, _less(order, low)) for low in lower_orders(order)]
        terms = (
            -(1 + (a < b)) * math.prod(map(math.comb, order, a)) * h[a] * h[b] for a, b in pairs if a <= b
        )
        self[order] = _total(terms) if any(order) else 1 - h[order] * h[order]
        return self[order]


def _chained(h: Jet, s: Jet, z: Jet) -> Jet:
    """The rest of the jet of a function h of z, from h' = s z'. Its slope s needs only h's lower orders."""
    for order in list(z)[1:]:
        axis = next(i for i, n in enumerate(order) if n)
        rest = tuple(n - (i == axis) for i, n in enumerate(order))
        h[order] = _total(_leibniz(s[low], z[_less(order, low)], rest, low) for low in lower_orders(rest))
    return h


def _tanh_jet(z: Jet) -> tuple[Jet, Jet]:
    """tanh z and its slope."""
    zero = next(iter(z))
    h = {zero: _tanh(z[zero])}
    return _chained(h, s := _Slopes(h), z), s


def _exp_jet(z: Jet, marked: Array) -> tuple[Jet, Jet]:
    """An exponential of the `marked` rows and the others as they are, and the slope of that."""
    zero, rate = next(iter(z)), POLICY.log_range * marked
    e = {zero: z[zero].__array_namespace__().exp(z[zero] * rate)}
    _chained(e, e, {order: part * rate for order, part in z.items()})
    h = {order: e[order] * marked + z[order] * (1 - marked) for order in z}
    return h, {order: e[order] * rate + (order == zero) * (1 - marked) for order in z}


def _before(mix: Jet, s: Jet) -> Jet:
    """Weights on the jet of z that do to first order what `mix` does on that of h(z), from δh = s δz."""
    return {
        low: _total(
            _leibniz(mix[order], s[_less(order, low)], order, low)
            for order in mix
            if _less(order, low) in mix
        )
        for low in mix
    }


@dataclass(frozen=True)
class Network:
    """Layer sizes from the features to the states. The weights are one flat array, held elsewhere."""

    sizes: tuple[int, ...]
    positive: tuple[bool, ...] = ()  # by output, if any: whether it is the exponential of the last layer's

    @cached_property
    def shapes(self) -> list[tuple[int, int]]:
        """Each layer's matrix, whose last column is its bias."""
        return [(outputs, inputs + 1) for inputs, outputs in itertools.pairwise(self.sizes)]

    @cached_property
    def size(self) -> int:
        return sum(map(math.prod, self.shapes))

    def layers(self, weights: Tensor) -> list:
        ends = list(itertools.accumulate(map(math.prod, self.shapes), initial=0))
        return [
            weights[a:b].reshape(*s, *weights.shape[1:])
            for (a, b), s in zip(itertools.pairwise(ends), self.shapes, strict=True)
        ]

    def initial(self, rng: "np.random.Generator", sharpness: Array) -> Array:
        """Weights whose first layer has the given slope along each feature, with kinks inside the domain."""
        layers = [rng.normal(size=shape) / math.sqrt(shape[1]) for shape in self.shapes]
        first = layers[0]
        first[:, :-1] = rng.normal(size=first[:, :-1].shape) * sharpness / math.sqrt(len(sharpness))
        first[:, -1] = np.sum(first[:, :-1] * rng.uniform(-1, 1, first[:, :-1].shape), axis=1)
        layers[-1] *= POLICY.first_output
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
        self, weights: Tensor, features: Tensor, orders: tuple[Order, ...]
    ) -> tuple[Tensor, list[Jet], list[Jet]]:
        """The outputs' jet [order, state, point], the jet into each layer, and each activation's slope."""
        entering, slopes = [dict(zip(orders, features, strict=True))], []
        *hidden, last = self.layers(weights)
        for layer in hidden:
            h, s = _tanh_jet(_affine(layer, entering[-1]))
            entering.append(h)
            slopes.append(s)
        outputs = _affine(last, entering[-1])
        if any(self.positive):
            outputs, s = _exp_jet(outputs, np.array(self.positive, float)[:, None])
            slopes.append(s)
        return _stacked(outputs), entering, slopes


def _stacked(jet: Jet) -> Tensor:
    parts = list(jet.values())
    return parts[0].__array_namespace__().stack(parts)


def _affine(layer: Tensor, h: Jet) -> Jet:
    matrix, bias = layer[:, :-1], layer[:, -1:]
    return {order: matrix @ part if any(order) else matrix @ part + bias for order, part in h.items()}


def jets(
    network: Network,
    orders: tuple[Order, ...],
    weights: Tensor,
    correction: Tensor | None,
    features: Tensor,
) -> Tensor:
    """The outputs' jet, plus its first-order change along `correction`."""
    outputs, entering, slopes = network.forward(weights, features, orders)
    if correction is None:
        return outputs
    # Written out, since tracing `jax.jvp` takes a quarter as long as a small fit.
    layers, changes = network.layers(weights), network.layers(correction)
    dz = _affine(changes[0], entering[0])
    for layer, change, h, s in zip(layers[1:], changes[1:], entering[1:], slopes, strict=False):
        matrix, own = layer[:, :-1], _affine(change, h)
        dz = {order: matrix @ _product(s, dz, order) + own[order] for order in orders}
    if any(network.positive):
        dz = {order: _product(slopes[-1], dz, order) for order in orders}
    return outputs + _stacked(dz)


def gradients(
    network: Network, orders: tuple[Order, ...], weights: Tensor, features: Tensor, mix: Tensor
) -> Tensor:
    """For each point, the gradient by the weights of sum(mix * jet): [weight, point]."""
    _, entering, slopes = network.forward(weights, features, orders)
    z, factors = dict(zip(orders, mix, strict=True)), []
    if any(network.positive):
        z = _before(z, slopes.pop())
    for layer in reversed(network.layers(weights)):
        factors.append((z, entering.pop()))
        if slopes:
            back = layer[:, :-1].T
            z = _before({order: back @ part for order, part in z.items()}, slopes.pop())
    return _outer_products(factors[::-1], network)


def _outer_products(factors: list[tuple[Jet, Jet]], network: Network) -> Tensor:
    """[weight, point]: for each layer, the sum over the orders of its pull times what enters it, or one."""
    zero, first = next(iter(factors[0][0].items()))
    count = first.shape[-1]
    if isinstance(first, np.ndarray):
        found = np.empty((network.size, count))
        for (z, h), own in zip(factors, network.layers(found), strict=True):
            np.einsum("oap,obp->abp", _stacked(z), _stacked(h), out=own[:, :-1])
            own[:, -1] = z[zero]
        return found
    xp, parts = first.__array_namespace__(), []
    for z, h in factors:
        h = {order: xp.vstack([part, np.full(count, float(order == zero))]) for order, part in h.items()}
        # Written out, the sum fuses into one loop; as a batched product XLA is far slower.
        parts.append(_total(z[order][:, None] * h[order][None] for order in z).reshape(-1, count))
    return xp.concat(parts)


def total_gradient(
    network: Network, orders: tuple[Order, ...], weights: Tensor, features: Tensor, mix: Tensor
) -> Tensor:
    """The sum of `gradients` over the points, at a fraction of the cost. It needs JAX."""
    import jax

    return jax.grad(lambda w: (mix * network.forward(w, features, orders)[0]).sum())(weights)
