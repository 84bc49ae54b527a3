"""The two solvers together, and the classical one as a fitting engine."""

import pickle
from dataclasses import replace

import numpy as np
import pytest
from scipy.optimize import curve_fit
from scipy.stats import t as student

import pdefit
from benchmarks.cases import make
from benchmarks.cases.solvers import integrate
from pdefit import Data, InputError, Problem, fit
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

NOISY_DECAY = readings(decay, 0.02, t=TIMES)
X = np.linspace(0, 1, 21)


def confirmation(result):
    (message,) = (check.message for check in result.checks if check.name == "confirmed")
    return message


@pytest.mark.parametrize("solver", ["auto", "network", "classical"])
def test_each_solver_gives_least_squares_and_says_who_did(solver):
    result = fit(decay_problem(), NOISY_DECAY, solver=solver, noise_model="plain")
    (value,), ((variance,),) = curve_fit(decay, NOISY_DECAY["t"], NOISY_DECAY["u"], [1.0])
    assert result.params["k"].value == pytest.approx(value, abs=0.05 * variance**0.5)
    assert result.params["k"].stderr == pytest.approx(variance**0.5, rel=0.02)
    assert result.solver == result.to_dict()["solver"] and solver in ("auto", result.solver)
    assert ("confirms" in confirmation(result)) == (solver != "classical")


def test_an_unstated_start_widens_the_interval_as_in_least_squares():
    result = fit(decay_problem(conditions=[]), NOISY_DECAY, solver="classical", noise_model="plain")
    values, covariance = curve_fit(lambda t, k, a: a * np.exp(-k * t), TIMES, NOISY_DECAY["u"], [1.0, 1.0])
    assert result.params["k"].value == pytest.approx(values[0], rel=1e-3)
    assert result.params["k"].stderr == pytest.approx(covariance[0, 0] ** 0.5, rel=0.01)
    value, _, high = result.solution.band(t=0)
    assert high - value == pytest.approx(
        student.ppf(0.975, len(TIMES) - 2) * covariance[1, 1] ** 0.5, rel=0.01
    )


def test_an_unstated_profile():
    problem = rod_problem(conditions=["u(x=0) = 0", "u(x=1) = 0"])
    assert_covers(fit(problem, rod_readings(0.01), solver="classical"), 0.02, kappa=KAPPA)


def test_an_unknown_function_with_a_condition_of_its_own():
    x = np.linspace(0, 1, 60)
    unknowns, conditions = {"k": {"of": ["x"], "resolution": 10}}, ["u(x=0) = 0", "u(x=1) = 1", "k(x=0) = 1"]
    problem = Problem("diff(k*u_x, x) = 0", unknowns=unknowns, conditions=conditions)
    result = fit(problem, {"x": x, "u": np.log2(1 + x) + 1e-4 * white(60)}, solver="classical")
    assert result.valid and result.functions["k"](x=X) == pytest.approx(1 + X, rel=0.02)


def test_experiments_offsets_an_input_and_held_out_readings():
    def run(name, tau, seed):
        u = tau * (np.sin(TIMES) - tau * np.cos(TIMES) + tau * np.exp(-TIMES / tau)) / (1 + tau**2)
        table = {"t": TIMES, "I": np.sin(TIMES), "u": u + 0.1 + 0.005 * white(41, seed)}
        return Data(table, {"t": "t", "I": {"input": "I"}, "u": "u"}, name, offsets=True)

    data = [run("fast", 0.5, 0), run("slow", 2.0, 1)]
    problem = Problem(
        "u_t = I - u/tau", unknowns={"tau": {"each": True}}, conditions=["u(t=0) = 0"], data=data
    )
    result = fit(problem, solver="classical", holdout=0.2)
    assert_covers(result, 0.02, **{"tau[fast]": 0.5, "tau[slow]": 2.0})
    assert result.traces[0].offset.value == pytest.approx(0.1, abs=0.01)
    assert result.details["holdout"]["rms"] == pytest.approx(0.005, rel=0.5)


def test_a_sensor_at_an_unknown_place():
    table = {"t": TIMES, "u": rod(0.2, TIMES) + 0.002 * white(41)}
    data = Data(table, {"t": "t", "u": "u(x=L)"})
    problem = rod_problem(unknowns={"kappa": {}, "L": {"max": 0.5}}, data=data)
    assert_covers(fit(problem, solver="classical"), 0.01, kappa=KAPPA, L=0.2)


def test_a_classical_fit_is_saved_whole_and_predicts_with_bands(tmp_path):
    result = fit(rod_problem(), rod_readings(0.01), solver="classical")
    result.save(tmp_path)
    at = {"x": [0.25, 0.5], "t": [0.33, 4.1]}
    for again in (pdefit.load(tmp_path), pickle.loads(pickle.dumps(result))):
        assert again.solver == "classical" and again.predict(at).equals(result.predict(at))
    table, kappa = result.predict(at), result.params["kappa"]
    assert table["u"].to_numpy() == pytest.approx(rod(table["x"], table["t"], kappa.value), abs=1e-4)
    half = 1.96 * kappa.stderr * np.pi**2 * table["t"] * table["u"]
    assert (table["u_high"] - table["u"]).to_numpy() == pytest.approx(half, rel=0.01)
    with pytest.raises(InputError, match="outside the solution's domain"):
        result.solution(x=2, t=1)


def test_free_edges_are_beyond_the_classical_solver_and_the_check_says_so():
    problem = rod_problem(conditions=[], domain={}, data=rod_readings(0.01))
    assert confirmation(fit(problem)).startswith("Skipped: no condition is given for u at x = 0.1")
    with pytest.raises(InputError, match=r"No condition is given for u at x = 0\.1"):
        fit(problem, solver="classical")


def test_a_network_that_loses_a_small_start_is_not_confirmed_and_is_finished():
    # With a source, zero is no solution, so the network does not take the state as an exponential.
    keys = {"equations": "u_t = r*u*(1 - u/K) + 1e-6", "conditions": ["u(t=0) = 1"], "constants": {"K": 1e9}}
    problem = replace(make("logistic").problem, unknowns=["r"], **keys)
    alone = fit(problem, solver="network", effort=0.1)
    assert not alone.valid and "would move the estimates" in failed(alone)["confirmed"]
    assert "differs by" in failed(alone)["cross_check"]
    result = fit(problem)
    assert result.solver == "classical" and result.params["r"].value == pytest.approx(1.285, abs=0.005)


def test_a_start_that_is_not_finite_is_only_a_bad_start():
    t = np.linspace(0, 3, 30)
    problem = Problem(
        "u_t = -k*sqrt(u - c)", unknowns={"k": {}, "c": {"guess": 5}}, conditions=["u(t=0) = 2"]
    )
    assert_recovers(fit(problem, {"t": t, "u": 1 + (1 - 0.25 * t) ** 2}), k=0.5, c=1)


@pytest.mark.parametrize("guess", [None, 10])
def test_an_alias_is_reported_only_if_it_was_guessed(guess):
    t = np.arange(0, 20, 0.5)
    unknowns = {"w": {"guess": guess and 4 * np.pi - 2}}
    problem = Problem("u_tt = -w^2*u", unknowns=unknowns, conditions=["u(t=0) = 1", "u_t(t=0) = 0"])
    result = fit(problem, {"t": t, "u": np.cos(2 * t) + 0.02 * white(40)}, solver="classical")
    assert_covers(result, 1e-3, w=4 * np.pi - 2 if guess else 2)
    excesses = [rival["excess"] for rival in result.to_dict()["rivals"]]
    assert excesses and excesses == sorted(excesses)


def test_a_model_that_misses_is_not_said_to_lack_information():
    problem = Problem("u_t = -a*b*u", unknowns=["a", "b"], conditions=["u(t=0) = 2"])
    t = np.linspace(0, 5, 200)
    result = fit(problem, {"t": t, "u": 2 * np.cos(3 * t) + 0.01 * white(200)}, solver="classical")
    assert "fits_readings" in failed(result) and "cannot separate" not in str(result)
    result = fit(problem, NOISY_DECAY, solver="classical")
    assert "cannot separate a and b. They do fix a*b = 0.7" in failed(result)["identifiable"]


def test_a_flat_line_through_scatter_is_a_failed_search():
    problem = Problem("u_t = -k*u", unknowns=["k"], conditions=["u(t=0) = 2"])
    result = fit(problem, {"t": TIMES, "u": 2 + 0.6 * np.cos(40 * TIMES)}, effort=0.1)
    assert "The search failed" in failed(result)["converged"] and "cannot separate" not in str(result)


def test_the_time_limit_ends_a_search():
    result = fit(make("predator-prey").problem, solver="classical", max_seconds=1e-6)
    assert not result.valid and result.details["status"] == "out_of_time"


@pytest.mark.parametrize(("times", "replicates"), [([1.0], 16), ([1.0, 2.0], 8), ([1.0, 2.0, 3.0], 1100)])
def test_replicates_at_too_few_times_for_a_spectrum(times, replicates):
    data = Data(readings(decay, 0.02, t=np.repeat(times, replicates)), {"u": {"reads": "u", "sigma": 0.02}})
    assert_covers(fit(decay_problem(), data, solver="classical", noise_model="plain"), 0.02, k=0.7)


def eight_runs(values):
    return [Data({"t": TIMES, "u": values(n)}, experiment=f"run{n}") for n in range(8)]


def test_the_search_through_a_sample_of_runs_reports_progress_and_stops_in_time():
    data, steps = eight_runs(lambda n: decay(TIMES) + 0.02 * white(41, n)), []
    result = fit(decay_problem(), data, solver="classical", max_seconds=1e-6, progress=steps.append)
    assert [step.stage for step in steps] == ["search"] and result.details["status"] == "out_of_time"
    assert result.params["k"].value == pytest.approx(0.7, rel=0.02)


def test_many_runs_that_are_met_exactly():
    problem = Problem("u_t = k*(2 - u)", unknowns=["k"], conditions=["u(t=0) = 2"])
    result = fit(problem, eight_runs(lambda _: np.full(41, 2.0)), solver="classical")
    assert result.details["residual_rms"] == 0 and "do not fix k" in failed(result)["identifiable"]


def test_the_solvers_agree_on_a_field_that_settles_early_in_the_record():
    t, modes = np.geomspace(1e-3, 30, 14), np.pi * (np.arange(2000) + 0.5)
    drained = 1 - (2 / modes**2 * np.exp(-np.outer(t, modes**2))).sum(axis=1)
    data = Data({"t": t, "s": drained + 0.003 * white(14)}, columns={"t": "t", "s": "1 - mean(u, x)"})
    conditions = ["u(t=0) = 1", "u(x=0) = 0", "u_x(x=1) = 0"]
    result = fit(
        Problem("u_t = c*u_xx", unknowns=["c"], conditions=conditions, domain={"x": [0, 1]}, data=data)
    )
    assert_covers(result, 0.02, c=1)
    assert "agrees to" in next(check.message for check in result.checks if check.name == "cross_check")


def test_the_network_keeps_the_equation_firm_against_few_noisy_readings():
    def rate(_, y):
        return [-1.7 * y[0] * y[1] / 763, 1.7 * y[0] * y[1] / 763 - 0.45 * y[1]]

    t = np.arange(1.0, 15)
    problem = Problem(
        ["S_t = -beta*S*I/763", "I_t = beta*S*I/763 - gamma*I"],
        unknowns=["beta", "gamma"],
        conditions=["S(t=0) = 762", "I(t=0) = 1"],
        data={"t": t, "I": integrate(rate, [762, 1], np.r_[0, t])[1, 1:] + 20 * white(14, 2)},
    )
    network, classical = (fit(problem, solver=own, noise_model="plain") for own in ("network", "classical"))
    assert_recovers(network, 0.005, **{name: own.value for name, own in classical.params.items()})
