"""The network's derivatives, the rows' Jacobians and the scales, against independent calculations."""

from dataclasses import replace

import jax
import numpy as np
import pytest
from scipy import stats

from pdefit import Data, Problem, Settings
from pdefit._network.axes import Axis
from pdefit._network.blocks import WeightedBlock
from pdefit._network.network import Network, closure, gradients, jets
from pdefit._network.numerics import engine_numerics
from pdefit._network.physics import physics_blocks
from pdefit._network.solution import Trained
from pdefit._network.space import reframed, widened
from pdefit._network.windows import feature_jet
from pdefit._optimize import Point
from pdefit._optimize.compiled import float64_on_cpu
from pdefit._policy import POLICY
from pdefit._readings.experiments import read
from pdefit._statistics.student import student_95
from pdefit._training.sizing import first_space


@pytest.fixture(autouse=True)
def numerics():
    with engine_numerics(Settings()), float64_on_cpu():
        yield


def space_of(problem):
    return first_space(read(problem).runs, problem.settings)


def rod(length=1.0, duration=1.0, gain=1.0, **keys):
    x, t = (a.ravel() for a in np.meshgrid(np.linspace(0, 1, 6), np.linspace(0, 1, 15)))
    data = {"x": length * x, "t": duration * t, "u": 300 + gain * np.sin(3 * x) * np.exp(-t)}
    return Problem("u_t = kappa*u_xx + q", unknowns=["kappa", "q"], data=data, **keys)


def test_jets_match_nested_differentiation_on_logarithmic_and_periodic_axes():
    axes = (Axis("x", 0.1, 50.0, gap=0.1), Axis("t", 0.0, 3.0, periodic=True))
    network, orders = Network((3, 5, 4, 1)), closure([(4, 0), (1, 2)])
    weights = network.initial(np.random.default_rng(0), np.ones(3))

    def plain(x, t):
        xp = jax.numpy
        unit = 2 * (xp.arcsinh(x / 0.1) - np.arcsinh(1)) / (np.arcsinh(500) - np.arcsinh(1)) - 1
        h = xp.stack([unit, xp.cos(np.pi * (2 * t / 3 - 1)), xp.sin(np.pi * (2 * t / 3 - 1))])
        for n, layer in enumerate(network.layers(weights)):
            h = layer[:, :-1] @ (xp.tanh(h) if n else h) + layer[:, -1]
        return h[0]

    ours = jets(
        network,
        orders,
        weights,
        None,
        feature_jet(axes, orders, {"x": np.array([0.7]), "t": np.array([1.1])}),
    )
    for order in [(4, 0), (1, 2), (0, 0)]:
        derivative = plain
        for axis in [0] * order[0] + [1] * order[1]:
            derivative = jax.jacfwd(derivative, axis)
        assert ours[orders.index(order), 0, 0] == pytest.approx(
            float(jax.jit(derivative)(0.7, 1.1)), rel=1e-9
        )


def test_a_positive_output_has_the_jet_of_an_exponential():
    plain, orders = Network((1, 4, 2)), closure([(2,)])
    weights = plain.initial(np.random.default_rng(0), np.ones(1))
    features = feature_jet((Axis("t", 0.0, 3.0),), orders, {"t": np.array([0.4, 2.0])})
    before, after = (
        jets(own, orders, weights, None, features) for own in (plain, Network((1, 4, 2), (True, False)))
    )
    z, slope, bend = POLICY.log_range * before[:, 0]
    assert after[:, 0] == pytest.approx(np.exp(z) * np.array([1 + 0 * z, slope, bend + slope**2]))
    assert after[:, 1] == pytest.approx(before[:, 1])


@pytest.mark.parametrize("positive", [(), (False, True)])
def test_the_written_out_kernels_match_automatic_differentiation(positive):
    network, orders, rng = (
        Network((2, 5, 4, 2), positive),
        closure([(3, 0), (1, 2)]),
        np.random.default_rng(0),
    )
    weights, correction = rng.normal(size=(2, network.size)) / 2
    features, mix = rng.normal(size=(2, len(orders), 2, 3))

    def forward(w):
        return network.forward(w, features, orders)[0]

    value, slopes = jax.jit(forward)(weights), np.asarray(jax.jit(jax.jacfwd(forward))(weights))
    corrected = jets(network, orders, weights, correction, features)
    assert np.asarray(corrected) == pytest.approx(np.asarray(value) + slopes @ correction, rel=1e-10)
    by_weight = np.asarray(gradients(network, orders, weights, features, mix))
    assert by_weight == pytest.approx(np.einsum("osp,ospw->wp", mix, slopes), rel=1e-9, abs=1e-12)


@pytest.mark.parametrize("windows", [1, 2])
def test_jacobians_match_finite_differences(windows):
    t = np.linspace(0, 1, 9)
    columns = {"t": "t", "a": "g*u(x=p)", "b": "mean(u, x)", "c": {"reads": "u(x=0.8)", "noise": "relative"}}
    problem = Problem(
        "rho*u_t = diff(k*u_x, x)*g",
        unknowns={"rho": {}, "g": {}, "p": {"guess": 0.3}, "k": {"of": ["u"], "resolution": 4}},
        conditions=["u_x(x=0) = g*u", "k(u=2) = 1"],
        domain={"x": (0, 1)},
        data=Data({"t": t, "a": 2 + t, "b": 3 - t, "c": 2 + t**2}, columns, offsets=True),
        settings={"layers": [4], "windows": windows, "points": 32},
    )
    space, rng = space_of(problem), np.random.default_rng(0)
    point = Point(
        space.random_weights(rng),
        space.unknowns.start() * rng.uniform(0.9, 1.1, len(space.unknowns.scale)),
    )
    direction = Point(rng.normal(size=point.local.shape), rng.normal(size=point.shared.shape))
    for rows in space.data_blocks + physics_blocks(space.runs[0].model, space.contexts[0], 32, rng):
        block = WeightedBlock(rows, rng.uniform(0.5, 2, rows.rows))
        linear = block.linear(point)
        pushed = direction.shared @ linear.shared
        pushed += sum(j.push(direction.local[g]) for g, j in zip(block.groups, linear.local, strict=True))
        ahead, behind = (block.residual(point.moved(direction, h)) for h in (1e-6, -1e-6))
        assert pushed == pytest.approx((ahead - behind) / 2e-6, rel=1e-5, abs=1e-7)


def test_widening_and_splitting_keep_the_function():
    space, rng = space_of(rod()), np.random.default_rng(0)
    point = Point(space.random_weights(rng, 2.0), space.unknowns.start())
    at = {"x": rng.random(50), "t": rng.random(50)}

    def values(space, point):
        return Trained(space.frames[0], space.network, point.local, 0 * point.local, np.zeros(0)).values(at)

    other = replace(space.frames[0], cuts=(0.2, 0.7))
    changed = widened(*reframed(space, point, [other]), (15, 14, 13), rng)
    assert values(*changed) == pytest.approx(values(space, point), abs=1e-11)


def test_the_unknowns_magnitudes_follow_the_units():
    plain, other = (space_of(p).unknowns.magnitudes for p in (rod(), rod(1e-4, 1e6, 50.0)))
    assert other["kappa"] / plain["kappa"] == pytest.approx(1e-8 / 1e6, rel=1e-3)
    assert other["q"] / plain["q"] == pytest.approx(50 / 1e6, rel=1e-3)


@pytest.mark.parametrize("freedom", [1, 2, 3, 4, 7.5, 30, np.inf])
def test_students_t(freedom):
    assert student_95(freedom) == pytest.approx(stats.t.ppf(0.975, freedom), rel=1e-3)
