"""The network alone on fields with much structure, and on states that span decades."""

import os
from dataclasses import replace

import numpy as np
import pytest

import pdefit
from benchmarks.cases import make
from benchmarks.cases.sampling import grid, table
from pdefit import Problem
from pdefit._network.blocks import WeightedBlock
from pdefit._network.physics import physics_blocks
from pdefit._network.solution import Trained
from pdefit._network.space import reframed
from pdefit._optimize import Point
from pdefit._readings.experiments import read
from pdefit._training.adapt import _around_front
from pdefit._training.sizing import first_space


def space_of(problem):
    return first_space(read(problem, forward=not problem.data).runs, problem.settings)


def reopened(result, folder):
    result.save(folder / "fit")
    return pdefit.load(folder / "fit")


def test_a_fast_wave_in_the_start_is_followed(tmp_path):
    edges = ["u(x=0) = 0", "u(x=1) = 0", "u(t=0) = sin(30*pi*x) + sin(pi*x)"]
    problem = Problem("u_t = u_xx/(30*pi)^2", conditions=edges, domain={"x": (0, 1), "t": (0, 1)})
    result, x = pdefit.solve(problem, solver="network", tolerance=1e-3), np.linspace(0, 1, 301)
    exact = np.sin(30 * np.pi * x) * np.exp(-0.8) + np.sin(np.pi * x) * np.exp(-0.8 / 900)
    assert result.valid and reopened(result, tmp_path).solution(x=x, t=0.8) == pytest.approx(exact, abs=1e-3)


def test_a_dense_field_is_fitted_in_tiles_on_any_number_of_cores(tmp_path, monkeypatch):
    def waves(x, t):
        return sum(np.sin(k * (x - 0.7 * t) + k) * np.exp(-0.02 * k**2 * t) for k in (1.3, 3.1))

    data = table(grid(x=np.linspace(0, 22, 220), t=np.linspace(0, 1, 24)), u=waves)
    problem = Problem("u_t + v*u_x = D*u_xx", unknowns=["v", "D"], data=data)
    result = pdefit.fit(problem, tolerance=1e-3)
    assert result.valid and "patches" in result.details["network"]
    assert [own.value for own in result.params.values()] == pytest.approx([0.7, 0.02], rel=1e-3)
    x = np.linspace(0, 22, 77)
    assert reopened(result, tmp_path).solution(x=x, t=0.41) == pytest.approx(waves(x, 0.41), abs=1e-3)
    monkeypatch.setattr(os, "cpu_count", lambda: 1)
    assert pdefit.fit(problem, tolerance=1e-3).params == result.params


@pytest.mark.parametrize("edges", [{"periodic": ["x"]}, {"conditions": ["u(x=0) = 0", "u(x=2) = 0"]}])
def test_tiles_keep_the_function_and_are_linked_on_every_side(edges):
    keys = {**edges, "conditions": ["u(t=0) = sin(pi*x)", *edges.get("conditions", ())]}
    space, rng = (
        space_of(Problem("u_t = u_xx", domain={"x": (0, 2), "t": (0, 1)}, **keys)),
        np.random.default_rng(0),
    )
    point = Point(space.random_weights(rng), np.zeros(0))
    tiled, moved = reframed(space, point, [replace(space.frames[0], splits=((0.5, 0.9),), cuts=(0.4,))])
    at = {"x": rng.uniform(0, 2, 50), "t": rng.uniform(0, 1, 50)}
    before, after = (
        Trained(own.frames[0], own.network, p.local, 0 * p.local, p.local[:, None]).values(at, ("x",))
        for own, p in ((space, point), (tiled, moved))
    )
    assert after == pytest.approx(before, abs=1e-12)
    links = [b for b in physics_blocks(tiled.runs[0].model, tiled.contexts[0], 64, rng) if len(b.groups) > 1]
    seams = {(0, 2), (3, 5)} if "periodic" in edges else set()
    assert {b.groups for b in links} == {(0, 1), (1, 2), (3, 4), (4, 5), (0, 3), (1, 4), (2, 5)} | seams
    assert max(np.abs(WeightedBlock(b, np.ones(1)).residual(moved)).max() for b in links) < 1e-12


def test_a_front_gets_a_tile_of_its_own_and_a_smooth_field_none():
    space = space_of(make("burgers-forward").problem)
    frame, network = space.frames[0], space.network

    def tiled(steepness):
        weights = np.zeros((1, network.size))
        first, *later = network.layers(weights[0])
        first[:2] = [[steepness, 0, -0.4 * steepness], [0, 0.5, 0]]
        for layer in later:
            layer[0, :2] = 1
        return _around_front(
            space.runs[0], Trained(frame, network, weights, 0 * weights, weights[:, None]), frame.axes
        )

    ((low, high),) = tiled(40.0).splits
    assert -0.3 < low < 0.4 < high + 0.05 < 0.6 and tiled(0.5) is None


def test_a_negligible_viscosity_does_not_shrink_the_scales_of_a_flow():
    frame = space_of(make("cavity-1000").problem).frames[0]
    spreads = dict(zip(frame.states, frame.spread, strict=True))
    assert 0.2 < spreads["v"] < 0.5 and spreads["p"] == pytest.approx(spreads["u"] ** 2, rel=0.5)


def test_a_start_of_a_ten_millionth_of_the_range_is_met(tmp_path):
    case = make("logistic", solver="network")
    result = case.run()
    assert result.solver == "network" and not case.misses(result)
    assert reopened(result, tmp_path).solution(t=[0, 1]) == pytest.approx([100, 100 * np.e], rel=0.01)


def test_a_state_may_have_an_unknown_power():
    t = np.linspace(0, 8, 30)
    data = {"t": t, "y": (1 + 0.6 * 0.9 * t) ** (-1 / 0.6)}
    problem = Problem("y_t = -k*y^n", unknowns=["k", "n"], conditions=["y(t=0) = 1"], data=data)
    result = pdefit.fit(problem, solver="network")
    assert result.valid and [own.value for own in result.params.values()] == pytest.approx(
        [0.9, 1.6], rel=1e-3
    )


@pytest.mark.parametrize("equation", ["u_tt = u", "u_t = u - 1"])
def test_a_state_that_can_pass_zero_is_not_kept_positive(equation):
    t, starts = np.linspace(0, 3, 20), ["u(t=0) = 1e-6", "u_t(t=0) = 1"][: equation.count("t")]
    problem = Problem(
        equation.replace("= ", "= k*"), unknowns=["k"], conditions=starts, data={"t": t, "u": np.sin(t)}
    )
    assert not space_of(problem).frames[0].positive
