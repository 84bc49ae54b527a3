"""States of fewer coordinates, and edges and joints that move, against closed forms."""

from dataclasses import replace

import numpy as np
import pytest
from scipy.optimize import brentq
from scipy.special import erf, erfc

import pdefit
from benchmarks.cases import make
from pdefit import InputError, Problem
from pdefit._cli.check import understanding

ONE_PHASE = Problem(
    ["u_t = alpha*u_xx", "s_t = -0.5*alpha*u_x(x=s)"],
    conditions=["u(x=0) = 1", "u(x=s) = 0", "s(t=0) = 0"],
    states={"s": ["t"]},
    domain={"x": [0, "s"], "t": [0, 4]},
    unknowns=["alpha"],
)
PACE = brentq(lambda p: p * np.exp(p**2) * erf(p) - 0.5 / np.sqrt(np.pi), 0, 2)


def two_phases(end):
    return Problem(
        ["T_t = diff(k*T_x, x)", "2*s_t = jump(k*T_x, x=s)"],
        conditions=["T(t=0) = -1", "s(t=0) = 0", "T(x=0) = 2", "T(x=s) = 0", f"T_x(x={end}) = 0"],
        states={"s": ["t"]},
        materials={"melt": {"x": [0, "s"], "k": 1}, "solid": {"x": ["s", end], "k": 4}},
    )


def table(problem, reads, values=None, **at):
    return pdefit.simulate(replace(problem, simulate={"reads": reads, "at": at}), values)


@pytest.mark.parametrize("unit", [1e-6, 1.0, 1e4])
def test_a_front_from_a_wall_in_any_unit(unit):
    found = table(ONE_PHASE, ["s", "u"], {"alpha": unit**2}, x=[0.3 * unit], t=[1, 4])
    np.testing.assert_allclose(found.s, 2 * PACE * unit * np.array([1, 2]), rtol=1e-5)
    np.testing.assert_allclose(found.u, 1 - erf(np.array([0.15, 0.075])) / erf(PACE), rtol=1e-5)


def test_neumanns_two_phases():
    def balance(p):
        return 2 * np.exp(-(p**2)) / erf(p) - 2 * np.exp(-(p**2) / 4) / erfc(p / 2) - 2 * np.sqrt(np.pi) * p

    pace, x = brentq(balance, 1e-3, 2), np.array([0.2, 1.5])
    exact = [2 - 2 * erf(x[0] / 2) / erf(pace), erfc(x[1] / 4) / erfc(pace / 2) - 1]
    problem = replace(two_phases("inf"), domain={"t": [0, 1]})
    found = pdefit.solve(problem, solver="classical", tolerance=1e-4).solution(x=x, t=1.0)
    assert [*found["T"], found["s"][0]] == pytest.approx([*exact, 2 * pace], rel=2e-4)


@pytest.mark.parametrize("solver", ["network", "classical"])
def test_a_fit_to_a_front_alone(solver, tmp_path):
    t = np.linspace(0.1, 4, 40)
    s = 2 * PACE * np.sqrt(0.3 * t) + 0.004 * np.random.default_rng(1).standard_normal(len(t))
    result = pdefit.fit(ONE_PHASE, {"t": t, "s": s}, solver=solver)
    alpha = result.params["alpha"]
    assert result.valid and abs(alpha.value - 0.3) < 3 * alpha.stderr < 0.005
    result.save(tmp_path / "fit")
    solution, depth = pdefit.load(tmp_path / "fit").solution, 2 * np.sqrt(alpha.value)
    assert solution(t=1.0) == {"s": pytest.approx(PACE * depth, rel=2e-3)}
    value, low, high = solution.band(x=[0.2, 0.6], t=1.0)["u"]
    assert value[0] == pytest.approx(1 - erf(0.2 / depth) / erf(PACE), rel=2e-3) and np.isnan(value[1])
    # On the moving range the profile never changes, so the whole band comes from the front.
    slope = 0.2 / depth * np.exp(-((0.2 / depth) ** 2)) / np.sqrt(np.pi) / erf(PACE) / alpha.value
    assert (high[0] - low[0]) == pytest.approx(slope * np.ptp(alpha.interval), rel=0.3)


@pytest.mark.parametrize("solver", ["network", "classical"])
def test_an_edge_that_moves_as_a_text_says(solver):
    conditions = ["u(t=0) = exp(-x)", "u(x=0) = exp(t)", "u_x(x=1 + t) = -exp(-1)"]
    problem = Problem("u_t = u_xx", conditions=conditions, domain={"x": [0, "1 + t"], "t": [0, 1]})
    result, x = pdefit.solve(problem, solver=solver), np.array([0.3, 1.2, 1.7])
    assert result.valid and result.solution.domain["x"] == pytest.approx((0, 2))
    np.testing.assert_allclose(result.solution(x=x, t=0.8), np.exp(0.8 - x), rtol=1e-4)


@pytest.mark.parametrize("solver", ["network", "classical"])
def test_a_stirred_tank_at_the_end_of_a_slab(solver):
    """The slowest mode has tan(p) = -p/2."""
    p = brentq(lambda p: np.tan(p) + p / 2, 1.6, 3.1)
    problem = Problem(
        ["u_t = u_xx", "0.5*c_t = -u_x(x=1)"],
        conditions=["u(t=0) = cos(p*x)", "c(t=0) = cos(p)", "u_x(x=0) = 0", "u(x=1) = c"],
        states={"c": ["t"]},
        constants={"p": p},
        domain={"t": [0, 0.5]},
    )
    result, t = pdefit.solve(problem, solver=solver), np.array([0.1, 0.4])
    assert result.valid
    np.testing.assert_allclose(result.solution(t=t)["c"], np.cos(p) * np.exp(-(p**2) * t), atol=2e-5)
    assert result.to_xarray()["c"].dims == ("t",)


def test_check_shows_what_moves():
    text = understanding(ONE_PHASE)
    assert "u, s(t)" in text and "x from 0 to s" in text and "No condition" not in text


def test_a_front_that_leaves_the_domain():
    with pytest.raises(InputError, match="a front leaves the domain"):
        table(two_phases(0.5), ["s"], t=[4.0])


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ({"equations": ["u_t = alpha*u_xx", "s_t = x"]}, "no state varies along x"),
        ({"states": ["s"]}, "states of time alone"),
        ({"states": {"s": ["y"]}}, "unknown key 'y'"),
        ({"domain": {"x": [0, 1]}}, "must be an end"),
        ({"domain": {"x": [0, "S"]}}, "'S' is not declared"),
        ({"conditions": ["s(t=0) = -1"]}, "Start a front in the domain"),
    ],
)
def test_bad_fronts_get_one_message(keys, message):
    with pytest.raises(InputError, match=message):
        replace(ONE_PHASE, **keys)


def test_a_slug_test_read_only_in_its_well():
    """Its two unknowns nearly trade places, so slopes from a coarse mesh would halve the intervals."""
    case = make("slug-test", solver="classical")
    result = case.run()
    assert not case.misses(result) and result.params["S"].stderr > 0.07 * case.truth["S"]
