"""Readings and equations with a plausible wrong answer: each is caught by the check that is meant for it."""

import numpy as np
import pytest
from scipy import stats

from benchmarks.cases import make
from benchmarks.cases.instruments import cooling_curve, cooling_problem
from benchmarks.cases.traps import SIDES, SQUARE
from pdefit import Data, Problem, fit, solve
from tests.fitting import TIMES, assert_covers, failed, white


def run(name, seed=0):
    case = make(name, seed)
    result = case.run()
    assert not case.misses(result), str(result)
    return result


def test_three_readings_give_no_interval_unless_their_noise_is_stated():
    assert "uses up all 3 readings" in failed(run("three-readings"))["spare_readings"]
    t, u = cooling_curve(3)
    data = Data({"t": t, "u": u + 0.5 * white(3)}, {"u": {"reads": "u", "sigma": 0.5}})
    assert_covers(fit(cooling_problem(t, u).with_data(data)), 0.4, k=0.7, Ta=20)


def test_a_band_from_five_readings_is_students():
    t, u = np.arange(5.0), np.array([1.1, 2.9, 5.2, 6.8, 9.1])
    line, result = stats.linregress(t, u), fit(Problem("u_t = v", unknowns=["v"]), {"t": t, "u": u})
    value, _, high = result.solution.band(t=0)
    assert high - value == pytest.approx(stats.t.ppf(0.975, 3) * line.intercept_stderr, rel=0.05)


@pytest.mark.parametrize(("name", "value"), [("floored", 0), ("saturated", 125), ("fault-values", -9999)])
def test_a_flat_run_is_named_and_left_out(name, value):
    result = run(name)
    assert f"reads exactly {value} " in failed(result)["flat_runs"]
    assert_covers(result, 0.06, **make(name).truth)


def test_rounding_is_no_flat_run_and_widens_the_interval():
    case = make("rounded")
    result, plain = case.run(), case.run(noise_model="plain")
    assert_covers(result, 0.1, **case.truth)
    assert "flat_runs" not in failed(result)
    assert result.params["Ta"].stderr > 2 * plain.params["Ta"].stderr


def test_sensors_with_rates_of_their_own_widen_the_interval():
    result = run("three-rates")
    assert_covers(result, 0.1, k=0.7)
    assert "Leaving out one sensor at a time moves" in failed(result)["sensor_leverage"]


def test_noise_that_sensors_share_is_named():
    assert "share part" in failed(run("shared-noise"))["independent_residuals"]


@pytest.mark.parametrize("name", ["oral-dose", "mirrored-source"])
def test_two_equal_optima_are_an_error(name):
    result = run(name)
    assert not result.valid and "chooses this answer" in failed(result)["rivals"]


def test_the_bound_that_the_message_gives_chooses():
    problem = make("mirrored-source").problem
    assert "= 0.5 chooses" in failed(fit(problem))["rivals"]
    keys = {"conditions": problem.conditions, "data": problem.data}
    assert_covers(fit(Problem(problem.equations, unknowns={"x0": {"min": 0.5}}, **keys)), 0.01, x0=0.7)


@pytest.mark.parametrize("name", ["squared", "aliased-speed-free"])
def test_a_sign_or_an_alias_is_a_warning(name):
    result = run(name)
    assert result.valid and "a change of sign or an alias" in failed(result)["rivals"]


@pytest.mark.parametrize(("name", "cause"), [("lossy-rod", "a loss of 0.03"), ("longer-rod", "shifted by")])
def test_a_missing_cause_is_named_and_the_interval_reaches_the_truth(name, cause):
    result = run(name)
    assert cause in failed(result)["suspects"]
    for unknown, value in make(name).truth.items():
        low, high = result.params[unknown].interval
        assert low < value < high


def test_a_sound_rod_has_no_suspect():
    assert not failed(run("sound-rod"))


def test_a_pulse_that_the_model_holds_is_no_spike():
    assert_covers(run("brief-pulse"), 0.05, A=20, b=0.5)


def test_a_band_does_not_collapse_to_a_constant():
    """The forcing swings by 0.5 to each side, and the band of a constant would be 0.03."""
    value, _, high = run("faint-forcing").functions["q"].band(t=np.linspace(0, 10, 50))
    assert np.median(high - value) > 0.3


def test_a_fit_that_explains_little_is_not_valid():
    table = {"t": TIMES, "u": 2 + 0.6 * np.cos(40 * TIMES)}
    result = fit(Problem("u_t = v", unknowns=["v"]), table, solver="network")
    assert not result.valid and "explains only" in failed(result)["fits_readings"]


@pytest.mark.parametrize("name", ["unstable-plate", "backward-heat", "resonant-plate"])
def test_a_solution_that_a_hidden_mode_could_rule_is_not_valid(name):
    assert "magnifies" in failed(make(name, solver="network").run(tolerance=1e-2, effort=0.1))["converged"]


def test_a_wave_is_not_taken_for_a_growing_mode():
    starts = ["u(t=0) = sin(pi*x)*sin(pi*y)", "u_t(t=0) = 0"]
    result = solve(Problem("u_tt = lap(u)", conditions=starts + SIDES, domain={**SQUARE, "t": (0, 1)}))
    assert result.valid
    assert result.solution(x=0.5, y=0.5, t=1) == pytest.approx(np.cos(2**0.5 * np.pi), abs=1e-4)


def test_a_wave_with_a_growing_mode_is_not_valid():
    starts = ["u(t=0) = sin(4*pi*x)", "u_t(t=0) = 0"]
    problem = Problem(
        "u_tt = u_xx + 150*u", conditions=starts + SIDES[:2], domain={"x": (0, 1), "t": (0, 1.5)}
    )
    assert "magnifies" in failed(solve(problem, solver="network", tolerance=1e-2))["converged"]
