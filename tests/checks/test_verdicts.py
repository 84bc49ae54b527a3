"""Each check fails when it should, and says why."""

import numpy as np
import pytest

from pdefit import Data, Problem, fit, solve
from tests.fitting import (
    KAPPA,
    TIMES,
    assert_covers,
    assert_recovers,
    decay,
    decay_problem,
    failed,
    readings,
    rod,
    rod_problem,
    rod_readings,
    white,
)


def test_an_estimate_at_a_bound_is_a_warning():
    result = fit(decay_problem(unknowns={"k": {"max": 0.69}}), readings(decay, 0.02, t=TIMES))
    assert_recovers(result, rel=1e-6, k=0.69)
    assert "max = 0.69" in failed(result)["bounds"]
    low, high = result.params["k"].interval
    assert low < high <= 0.69


def test_a_bound_that_keeps_the_model_from_the_readings_is_an_error():
    result = fit(decay_problem(unknowns={"k": {"min": 2}}), readings(decay, 0.002, t=TIMES))
    assert not result.valid
    assert {"bounds", "fits_readings"} <= set(failed(result))


def test_a_sum_is_fixed_and_its_terms_are_not():
    result = fit(Problem("u_t = -(a + b)*u", unknowns=["a", "b"]), readings(decay, t=TIMES))
    assert not result.valid
    assert "cannot separate a and b. They do fix" in failed(result)["identifiable"]
    assert result.params["a"].stderr is None and result.params["b"].interval is None
    assert result.params["a"].value + result.params["b"].value == pytest.approx(0.7, rel=1e-3)


def test_a_prior_supplies_what_the_readings_lack():
    problem = Problem("u_t = -(a + b)*u", unknowns={"a": {}, "b": {"prior": [0.2, 0.05]}})
    result = fit(problem, readings(decay, 0.002, t=TIMES))
    assert_recovers(result, rel=0.01, a=0.5, b=0.2)
    assert result.params["a"].stderr == pytest.approx(0.05, rel=0.02)


def test_the_wrong_equation_is_refused():
    table = readings(lambda t: decay(t) * np.cos(3 * t), 0.01, t=TIMES)
    result = fit(decay_problem(), table)
    assert not result.valid
    assert "t from" in failed(result)["fits_readings"]


def test_a_spike_is_set_aside_and_listed():
    table = readings(decay, 0.01, t=TIMES)
    table["u"][16] += 0.5
    result = fit(decay_problem(), table)
    assert_covers(result, 0.005, k=0.7)
    assert "t = 2" in failed(result)["spikes"]
    assert list(np.flatnonzero(result.traces[0].spikes)) == [16]


def four_sensors():
    return {f"x={x}": rod(x, TIMES) + 0.005 * white(41, n) for n, x in enumerate([0.2, 0.4, 0.6, 0.8])}


def test_a_loggers_fault_value_does_not_set_the_scales():
    table = four_sensors()
    table["x=0.4"][20] = 7.0
    clean = fit(
        rod_problem(), {"t": TIMES, **table, "x=0.4": np.where(table["x=0.4"] > 5, np.nan, table["x=0.4"])}
    )
    result = fit(rod_problem(), {"t": TIMES, **table})
    assert_covers(result, 0.01, kappa=KAPPA)
    assert result.params == clean.params
    assert "x=0.4" in failed(result)["spikes"]


def test_constant_readings_fix_a_rate_at_zero():
    result = fit(decay_problem(), {"t": TIMES, "u": np.full(41, 2.0)})
    assert result.valid and result.params["k"].value == pytest.approx(0, abs=1e-6)


def test_a_biased_sensor_is_named():
    table = four_sensors()
    table["x=0.6"] += 0.02
    result = fit(rod_problem(), {"t": TIMES, **table})
    assert_covers(result, 0.05, kappa=KAPPA)
    assert "x=0.6" in failed(result)["sensor_bias"]


def test_slow_noise_widens_the_interval():
    t = np.linspace(0, 5, 400)
    slow = np.convolve(white(460), 0.9 ** np.arange(61), "valid") * 0.02 * np.sqrt(1 - 0.9**2)
    table = {"t": t, "u": decay(t) + slow}
    result, plain = (fit(decay_problem(), table, noise_model=model) for model in ("auto", "plain"))
    assert_covers(result, 0.03, k=0.7)
    assert "independent_residuals" in failed(result)
    widening = result.params["k"].stderr / plain.params["k"].stderr
    assert widening == pytest.approx(np.sqrt(1.9 / 0.1), rel=0.4)


def test_edges_without_conditions_are_reported():
    result = fit(rod_problem(conditions=[], domain={}), rod_readings())
    assert_recovers(result, kappa=KAPPA)
    assert any(check.name == "inferred_edges" for check in result.checks)


def test_a_level_that_nothing_sets_is_a_warning():
    result = fit(Problem("u_tt = -g", unknowns=["g"]), Data({"t": TIMES, "u_t": 3 - 9.81 * TIMES}))
    assert_recovers(result, g=9.81)
    assert "level is arbitrary" in failed(result)["hidden_states"]


def test_a_solution_that_blows_up_leaves_the_equation_unmet():
    problem = Problem("u_t = u^2", conditions=["u(t=0) = 1"], domain={"t": [0, 2]})
    # No solution exists, so this holds wherever it stops; left alone it spends all the work allowed.
    assert "equation" in failed(solve(problem, max_seconds=2))


def test_a_minor_product_read_a_few_times_does_not_void_the_fit():
    """Its smooth readings miss by most of their own small range, but by no more than the others' noise."""
    t = np.linspace(0.5, 4, 8)
    a, noise = 100 * np.exp(-t / 2), 0.6 * white((3, 8))
    data = {"t": t, "a": a + noise[0], "b": 0.6 * (100 - a) + noise[1], "c": 0.38 * (100 - a) + noise[2]}
    problem = Problem(
        ["a_t = -k*a", "b_t = 0.6*k*a", "c_t = 0.38*k*a", "d_t = 0.02*k*a"],
        unknowns=["k"],
        conditions=["a(t=0) = 100", "b(t=0) = 0", "c(t=0) = 0", "d(t=0) = 0"],
    )
    assert_covers(fit(problem, data | {"d": 0.028 * (100 - a)}, noise_model="plain"), 0.02, k=0.5)
