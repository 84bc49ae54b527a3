"""Kinds of equation, condition and sensor, each fitted to its closed form."""

import numpy as np
import pytest
from scipy.special import erfc

from pdefit import Data, Problem, fit
from tests.fitting import (
    KAPPA,
    TIMES,
    assert_covers,
    assert_recovers,
    decay,
    decay_problem,
    readings,
    rod,
    rod_problem,
    white,
)


def test_a_measured_input_drives_an_equation():
    t = np.linspace(0, 6, 121)
    table = {"t": t, "u": 4 * (t - 2 + 2 * np.exp(-t / 2)), "current": t}
    data = Data(table, {"u": "u", "current": {"input": "I"}})
    problem = Problem("u_t = g*I - k*u", unknowns=["g", "k"], conditions=["u(t=0) = 0"], data=data)
    assert_recovers(fit(problem), g=2, k=0.5)


def test_a_measured_input_drives_a_condition():
    def exact(x, t):
        return t + (x**2 - x) / (2 * 0.3)

    table = {"t": TIMES, "x=0.2": exact(0.2, TIMES), "x=0.5": exact(0.5, TIMES), "bath": TIMES}
    data = Data(table, {"x={x}": "u", "bath": {"input": "B"}})
    conditions = ["u(x=0) = B", "u(x=1) = B", "u(t=0) = (x^2 - x)/0.6"]
    assert_recovers(fit(rod_problem(conditions=conditions, data=data)), kappa=0.3)


def test_experiments_share_one_unknown_and_keep_their_own_of_another():
    def run(name, start, h):
        return Data({"t": TIMES, "u": 3 / h + (start - 3 / h) * np.exp(-h * TIMES)}, experiment=name)

    problem = Problem(
        "u_t = q - h*u",
        unknowns={"q": {}, "h": {"each": True}},
        constants={"start": 0},
        conditions=["u(t=0) = start"],
        experiments={"fan": {"constants": {"start": 10}}},
    )
    result = fit(problem, [run("still", 0, 0.4), run("fan", 10, 1.5)])
    assert_recovers(result, **{"q": 3, "h[still]": 0.4, "h[fan]": 1.5})
    assert result.solution["fan"](t=1.0) == pytest.approx(2 + 8 * np.exp(-1.5), rel=1e-4)


def test_a_sensor_at_an_unknown_position():
    table = {"t": TIMES, "middle": rod(0.5, TIMES), "loose": rod(0.23, TIMES)}
    data = Data(table, {"middle": "u(x=0.5)", "loose": "u(x=L)"})
    problem = rod_problem(unknowns={"kappa": {}, "L": {"min": 0, "max": 0.5}})
    assert_recovers(fit(problem, data), kappa=KAPPA, L=0.23)


def test_a_condition_at_an_unknown_position():
    x = np.linspace(0, 1, 21)
    conditions = ["u(x=0) = 0", "u(x=L) = 0"]
    problem = Problem("-u_xx = s", unknowns=["s", "L"], conditions=conditions, domain={"x": [0, 2]})
    assert_recovers(fit(problem, {"x": x, "u": x * (1.5 - x)}), s=2, L=1.5)


def test_a_sphere_with_a_sensor_at_its_centre():
    table = readings(lambda r, t: np.sinc(r) * np.exp(-0.05 * np.pi**2 * t), 0.005, r=[0, 0.3, 0.6], t=TIMES)
    problem = Problem(
        "u_t = D*(u_rr + 2*u_r/r)", unknowns=["D"], conditions=["u(r=1) = 0"], domain={"r": [0, 1]}
    )
    assert_covers(fit(problem, table), 0.02, D=0.05)


def test_a_fit_without_unknowns_smooths_the_readings():
    result = fit(Problem("u_t = -0.7*u"), readings(decay, 0.01, t=TIMES))
    assert result.valid, str(result)
    assert result.solution(t=TIMES) == pytest.approx(decay(TIMES), rel=0.01)


def test_a_sensor_with_an_unknown_gain():
    data = Data({"t": TIMES, "volts": 2500 * rod(0.3, TIMES)}, {"volts": "gain*u(x=0.3)"})
    assert_recovers(fit(rod_problem(unknowns=["kappa", "gain"]), data), kappa=KAPPA, gain=2500)


def test_one_thermometer_on_a_heated_rod():
    k = np.pi * np.arange(1, 400, 2)[:, None]
    u = np.sum(-400 * np.sin(0.1 * k) * np.expm1(-0.01 * k**2 * TIMES) / k**3, axis=0)
    problem = Problem(
        "u_t = kappa*u_xx + q",
        unknowns={"kappa": {"min": 0}, "q": {}},
        conditions=["u(t=0) = 0", "u(x=0) = 0", "u(x=1) = 0"],
    )
    assert_covers(fit(problem, {"t": TIMES, "x=0.1": u + 0.05 * white(41)}), 0.15, kappa=0.01, q=1)


def test_a_flux_sensor():
    data = Data({"t": TIMES, "flux": KAPPA * np.pi * rod(0.5, TIMES)}, {"flux": "kappa*u_x(x=0)"})
    assert_recovers(fit(rod_problem(), data), kappa=KAPPA)


def test_a_periodic_wave():
    def exact(x, t):
        return np.sin(x - 1.3 * t) * np.exp(-0.1 * t)

    problem = Problem("u_t + v*u_x = D*u_xx", unknowns=["v", "D"], periodic=["x"], domain={"x": [0, "2*pi"]})
    result = fit(problem, readings(exact, x=[0.5, 1.7, 3, 4.4, 5.5], t=TIMES))
    assert_recovers(result, v=1.3, D=0.1)
    assert result.solution(x=[0, 2 * np.pi, 7], t=2) == pytest.approx(exact(np.r_[0, 0, 7], 2), abs=2e-3)


def test_a_far_field():
    table = readings(lambda x, t: erfc(x / np.sqrt(4 * 0.2 * t)), x=[0.2, 0.5, 1], t=TIMES[1:])
    problem = Problem("u_t = D*u_xx", unknowns=["D"], conditions=["u(t=0) = 0", "u(x=0) = 1", "u(x=inf) = 0"])
    assert_recovers(fit(problem, table), D=0.2)


def test_a_robin_condition():
    x = np.linspace(0.1, 0.9, 9)
    problem = Problem(
        "u_xx = m^2*u",
        unknowns={"m": {"min": 0}, "h": {}},
        conditions=["u_x(x=0) = 0", "-u_x(x=1) = h*(u - 1)"],
    )
    u = 3 * np.cosh(2 * x) / (2 * np.sinh(2) + 3 * np.cosh(2))
    assert_recovers(fit(problem, {"x": x, "u": u}), m=2, h=3)


def test_a_point_condition_sets_the_level_of_a_state():
    x, y = np.random.default_rng(0).random((2, 60))
    problem = Problem(
        "lap(u) = s", unknowns=["s"], conditions=["u(x=0, y=0) = 5"], domain={"x": [0, 1], "y": [0, 1]}
    )
    result = fit(problem, {"x": x, "y": y, "u_x": 2 * x + y, "u_y": x + y})
    assert_recovers(result, s=3)
    assert result.solution(x=0.5, y=0.5) == pytest.approx(5.625, rel=1e-3)


def test_an_integral_in_an_equation():
    table = readings(lambda x, t: np.exp(-0.2 * t) + (x - 1) * np.exp(-0.8 * t), x=[0.2, 0.9, 1.7], t=TIMES)
    problem = Problem(
        "u_t = a*integral(u, x) - b*u", unknowns=["a", "b"], conditions=["u(t=0) = x"], domain={"x": [0, 2]}
    )
    assert_recovers(fit(problem, table), a=0.3, b=0.8)


def test_a_state_that_nobody_measured():
    problem = Problem(
        ["A_t = -k1*A", "B_t = k1*A - k2*B"], unknowns=["k1", "k2"], conditions=["A(t=0) = 1", "B(t=0) = 0"]
    )
    result = fit(
        problem, {"t": TIMES, "B": 1.2 / (0.4 - 1.2) * (np.exp(-1.2 * TIMES) - np.exp(-0.4 * TIMES))}
    )
    assert_recovers(result, k1=1.2, k2=0.4)
    assert result.solution(t=1.0)["A"] == pytest.approx(np.exp(-1.2), rel=1e-3)


def test_offsets():
    offsets = {0.2: 0.1, 0.5: -0.2, 0.7: 0.05}
    table = {f"x={x}": rod(x, TIMES) + b + 0.003 * white(41, n) for n, (x, b) in enumerate(offsets.items())}
    result = fit(rod_problem(), Data({"t": TIMES, **table}, offsets=True))
    assert_covers(result, 0.01, kappa=KAPPA)
    assert [trace.offset.value for trace in result.traces] == pytest.approx(list(offsets.values()), abs=0.004)


def test_relative_noise_gives_the_regression_of_the_logarithm():
    t = np.linspace(0.2, 12, 60)
    u = decay(t) * np.exp(0.05 * white(60))
    result = fit(decay_problem(), Data({"t": t, "u": u}, {"u": {"reads": "u", "noise": "relative"}}))
    assert_recovers(result, rel=2e-4, k=-t @ np.log(u / 2) / (t @ t))
    assert result.params["k"].stderr == pytest.approx(0.05 / np.linalg.norm(t), rel=0.3)


def test_a_stated_sigma_sets_the_standard_error():
    data = Data(readings(decay, 0.02, t=TIMES), {"u": {"reads": "u", "sigma": 0.02}})
    result = fit(decay_problem(), data)
    assert_covers(result, 0.01, k=0.7)
    assert result.params["k"].stderr == pytest.approx(0.02 / np.linalg.norm(TIMES * decay(TIMES)), rel=0.05)


def test_a_prior_is_weighed_against_the_readings():
    """The model is linear in the unknown, so the posterior has a closed form."""
    table = readings(lambda t: 2 * t, 0.5, t=TIMES)
    problem = Problem("u_t = v", unknowns={"v": {"prior": [1.9, 0.03]}}, conditions=["u(t=0) = 0"])
    result = fit(problem, Data(table, {"u": {"reads": "u", "sigma": 0.5}}), noise_model="plain")
    precision = TIMES @ TIMES / 0.5**2 + 1 / 0.03**2
    assert_recovers(result, v=(TIMES @ table["u"] / 0.5**2 + 1.9 / 0.03**2) / precision)
    assert result.params["v"].stderr == pytest.approx(precision**-0.5, rel=0.05)


def test_a_driving_frequency_is_found_without_a_guess():
    t = np.linspace(0, 10, 200)
    u = (0.5 * np.sin(3 * t) - 3 * np.cos(3 * t) + 3 * np.exp(-0.5 * t)) / 9.25
    problem = Problem("u_t = -k*u + sin(w*t)", unknowns=["k", "w"], conditions=["u(t=0) = 0"])
    result = fit(problem, {"t": t, "u": u})
    assert result.valid
    assert [result.params[name].value for name in "kw"] == pytest.approx([0.5, 3], rel=1e-4)


def test_a_long_record_with_a_drifting_level_is_followed_in_every_window():
    def wave(x, t, period):
        rate = 2 * np.pi / period
        return np.exp(1j * rate * t - np.sqrt(1j * rate / 0.5) * x).real

    def exact(x, t):
        return wave(x, t, 1.0) + 3 * wave(x, t, 47.0)

    table = readings(exact, 0.01, x=np.linspace(0, 0.8, 5), t=np.arange(0, 40, 1 / 16))
    result = fit(Problem("u_t = kappa*u_xx", unknowns=["kappa"]), table)
    assert_covers(result, 0.005, kappa=0.5)
    x, t = table["x"], table["t"]
    assert np.abs(result.solution(x=x, t=t) - exact(x, t)).max() < 0.04
