"""The settings of a fit, stopping one, and what it leaves behind."""

import subprocess
import sys

import numpy as np
import pytest
from scipy.optimize import brentq, minimize_scalar

from benchmarks.cases import make
from pdefit import Data, Problem, fit, load, solve
from tests.fitting import (
    KAPPA,
    TIMES,
    assert_covers,
    assert_recovers,
    decay,
    decay_problem,
    failed,
    readings,
    relative_error,
    rod,
    rod_problem,
    rod_readings,
)


@pytest.fixture(scope="module")
def noisy_rod():
    return fit(rod_problem(), rod_readings(0.01))


def test_the_same_seed_gives_the_same_result(noisy_rod):
    assert_covers(noisy_rod, 0.01, kappa=KAPPA)
    assert fit(rod_problem(), rod_readings(0.01)).params == noisy_rod.params


def test_another_seed_moves_the_estimate_by_much_less_than_its_error(noisy_rod):
    first, second = noisy_rod.params["kappa"], fit(rod_problem(), rod_readings(0.01), seed=1).params["kappa"]
    assert 0 < abs(first.value - second.value) < 0.2 * first.stderr


def test_a_saved_fit_predicts_with_bands(noisy_rod, tmp_path):
    noisy_rod.save(tmp_path)
    x, t = np.array([0.25, 0.55]), np.array([1.1, 3.3])
    table = load(tmp_path).predict({"x": x, "t": t})
    assert table.equals(noisy_rod.predict({"x": x, "t": t}))
    assert table["u"].to_numpy() == pytest.approx(rod(x, t), abs=2e-3)
    # With every condition given, the band is kappa's error carried through the closed form.
    half = 1.96 * np.pi**2 * t * rod(x, t) * noisy_rod.params["kappa"].stderr
    assert (table["u_high"] - table["u"]).to_numpy() == pytest.approx(half, rel=0.2)


def test_held_out_readings_never_reach_the_fit():
    table = readings(decay, 0.02, t=np.linspace(0, 5, 200))
    result = fit(decay_problem(), table, holdout=0.2)
    assert_covers(result, 0.01, k=0.7)
    assert result.details["holdout"]["count"] == 40
    assert result.details["holdout"]["rms"] == pytest.approx(0.02, rel=0.3)
    assert "held-out" in result.history.losses

    spoilt = fit(decay_problem(), table | {"u": table["u"] + 0.05 * result.traces[0].held_out}, holdout=0.2)
    assert spoilt.params == result.params
    assert spoilt.details["holdout"]["rms"] == pytest.approx(np.hypot(0.05, 0.02), rel=0.2)


def test_layers_set_the_network():
    result = fit(rod_problem(), rod_readings(), layers=[10, 12])
    assert_recovers(result, kappa=KAPPA)
    assert result.details["network"].endswith("2-10-12-1")


def test_adam_then_lbfgs():
    settings = {"optimizer": "adam-lbfgs", "layers": [12, 12], "adam_steps": 300, "lbfgs_steps": 700}
    assert_recovers(fit(decay_problem(), readings(decay, t=TIMES), **settings), k=0.7)


def test_max_seconds_stops_a_fit_and_marks_it():
    result = fit(rod_problem(), rod_readings(), max_seconds=1e-3)
    assert not result.valid
    assert "max_seconds" in failed(result)["converged"]
    assert np.isfinite(result.params["kappa"].value)


@pytest.mark.parametrize("share", [0.1, 0.9])
def test_ctrl_c_keeps_the_best_fit_so_far(noisy_rod, share, tmp_path):
    def interrupt(progress):
        if progress.step >= share * noisy_rod.details["steps"]:
            raise KeyboardInterrupt

    result = fit(rod_problem(), rod_readings(0.01), progress=interrupt)
    assert not result.valid
    assert "interrupted" in failed(result)["converged"]
    if share > 0.5:
        assert result.params["kappa"].value == pytest.approx(KAPPA, rel=0.02)
    result.save(tmp_path)
    assert not load(tmp_path).valid


def test_a_profile_interval_is_where_the_likelihood_falls_off():
    t = np.linspace(0.5, 5, 10)
    table = readings(decay, 0.3, t=t)

    def chi_square(k):
        return np.sum((decay(t, k) - table["u"]) ** 2) / 0.3**2

    best = minimize_scalar(chi_square, (0.5, 1)).x
    limits = [brentq(lambda k: chi_square(k) - chi_square(best) - 3.84, best, far) for far in (0, 5)]
    data = Data(table, {"u": {"reads": "u", "sigma": 0.3}})
    result = fit(decay_problem(), data, intervals="profile", noise_model="plain")
    assert_recovers(result, rel=0.01, k=best)
    assert result.params["k"].interval == pytest.approx(limits, rel=0.02)


def test_global_settings_are_left_alone():
    script = """
import jax, matplotlib, numpy as np

def settings():
    style = {key: dict.get(matplotlib.rcParams, key) for key in matplotlib.rcParams}
    stream = np.random.get_state()[1].tolist()
    return dict(jax.config.values), style, np.geterr(), np.get_printoptions(), stream

import optax  # it adds settings of its own to JAX's
before = settings()
import pdefit

t = np.linspace(0, 5, 41)
result = pdefit.fit(pdefit.Problem("u_t = -k*u", unknowns=["k"]), {"t": t, "u": np.exp(-t)})
result.solution.band(t=1), result.report()
assert abs(result.params["k"].value - 1) < 1e-3
assert settings() == before and jax.numpy.ones(1).dtype == "float32"
"""
    subprocess.run([sys.executable, "-c", script], check=True)


def test_a_finer_tolerance_is_met_and_the_error_is_reported():
    rough, fine = (make("rod-exact").run(tolerance=own) for own in (1e-2, 1e-5))
    assert fine.numerical_error < 1e-5 < rough.numerical_error < 1e-2
    for result in (rough, fine):
        assert abs(result.params["kappa"].value / 0.01 - 1) < result.numerical_error


def test_the_classical_solver_meets_a_tolerance_in_a_forward_solution():
    x = np.linspace(0, 1, 21)[:, None]
    result = solve(rod_problem(), {"kappa": KAPPA}, solver="classical", tolerance=1e-6)
    assert result.valid and result.numerical_error < 1e-6
    assert relative_error(result.solution(x=x, t=TIMES), rod(x, TIMES)) < 1e-6


def test_a_tolerance_beyond_the_effort_is_not_valid():
    result = fit(rod_problem(), rod_readings(), solver="network", tolerance=1e-12, effort=0.02)
    assert "Raise effort" in failed(result)["converged"]


def test_a_usable_error_above_the_default_tolerance_is_a_warning():
    result = solve(rod_problem(), {"kappa": KAPPA}, solver="network", layers=[6], effort=0.02)
    assert result.valid and "above the tolerance" in failed(result)["tolerance"]
    assert relative_error(result.solution(x=0.5, t=TIMES), rod(0.5, TIMES)) < 3 * result.numerical_error


def test_a_fit_does_not_depend_on_what_a_coordinate_is_called():
    def well(name):
        r = np.geomspace(0.01, 1, 30)
        conditions = [f"u({name}=1) = 0", f"u_{name}({name}=0.01) = 100*Q"]
        problem = Problem(f"u_{name}{name} + u_{name}/{name} = 0", unknowns=["Q"], conditions=conditions)
        return fit(problem, {name: r, "u": 2 * np.log(r)}, solver="network")

    first, second = well("r"), well("x")
    assert first.params == second.params and first.params["Q"].value == pytest.approx(2, rel=1e-3)


def test_reading_a_result_takes_no_step(tmp_path):
    steps = []
    result = fit(rod_problem(), rod_readings(), solver="network", progress=steps.append)
    assert len(steps) == len(result.history.seconds) and result.history.seconds[-1] <= result.seconds
    assert relative_error(result.solution(x=0.5, t=TIMES), rod(0.5, TIMES)) < 1e-4
    result.save(tmp_path)
    assert len(steps) == len(result.history.seconds)
