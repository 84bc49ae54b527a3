"""Derived values and expressions of a fit, against closed forms."""

from dataclasses import replace

import numpy as np
import pytest

import pdefit
from benchmarks.cases.closed_forms import melting_pace
from pdefit import Data, InputError, Problem
from tests.fitting import KAPPA, decay, decay_problem, failed, readings, rod, rod_problem, rod_readings, white

DERIVED = {
    "twice": "2*kappa",
    "half_time": "when(u(x=0.5) = 0.5)",
    "middle": "when(u(t=1) = 0.5, x)",
    "peak": "highest(u(t=2), x)",
    "least": "lowest(highest(u, x), t)",
    "content": "integral(u(t=2), x)",
    "lost": "integral(kappa*u_x(x=0), t)",
    "again": "2*half_time",
}


def exact(kappa):
    rate = kappa * np.pi**2
    return {
        "twice": 2 * kappa,
        "half_time": np.log(2) / rate,
        "middle": np.arcsin(0.5 * np.exp(rate)) / np.pi,
        "peak": np.exp(-2 * rate),
        "least": np.exp(-5 * rate),
        "content": 2 / np.pi * np.exp(-2 * rate),
        "lost": (1 - np.exp(-5 * rate)) / np.pi,
        "again": 2 * np.log(2) / rate,
    }


@pytest.mark.parametrize("solver", ["network", "classical"])
def test_values_and_errors_follow_the_closed_form(solver, tmp_path):
    pdefit.fit(rod_problem(derived=DERIVED), rod_readings(0.02), solver=solver).save(tmp_path)
    result = pdefit.load(tmp_path)
    kappa = result.params["kappa"]
    values, moved = exact(kappa.value), exact(kappa.value + kappa.stderr)
    for name, found in result.derived.items():
        assert found.value == pytest.approx(values[name], abs=0.4 * found.stderr), name
        assert found.stderr == pytest.approx(abs(moved[name] - values[name]), rel=0.3), name
    assert result.derived["twice"].interval == pytest.approx(2 * np.array(kappa.interval), rel=1e-5)
    assert set(result.to_dict()["derived"]) == set(DERIVED)
    assert all("half_time" in text for text in (str(result), result.report(), result._repr_html_()))

    x = np.array([0.0, 0.2, 0.9])
    table = result.predict({"x": x, "t": [1.0] * 3}, read=["flux = -kappa*u_x", "u - u(x=0.5)"])
    flux = -KAPPA * np.pi * np.cos(np.pi * x) * rod(0.5, 1)
    assert np.all(np.abs(table["flux"] - flux) < table["flux_high"] - table["flux_low"])
    assert table["flux"].tolist() == pytest.approx(flux, rel=0.02)
    assert table["u - u(x=0.5)"].tolist() == pytest.approx(rod(x, 1) - rod(0.5, 1), abs=0.005)


def test_an_unknown_with_a_prior_adds_its_doubt():
    problem = decay_problem(unknowns={"k": {}, "V": {"prior": [3, 0.03]}}, derived={"flow": "k*V"})
    result = pdefit.fit(problem, readings(decay, 0.02, t=np.linspace(0, 4, 40)))
    k, flow = result.params["k"], result.derived["flow"]
    assert result.valid and flow.stderr == pytest.approx(np.hypot(3 * k.stderr, 0.03 * k.value), rel=0.03)


def test_a_poorly_fixed_value_has_a_lopsided_interval():
    problem = decay_problem(unknowns={"k": {"min": 0}}, derived={"tau": "1/k", "tiny": "exp(-20*k)"})
    result = pdefit.fit(problem, readings(decay, 0.5, t=np.linspace(0, 3, 25)))
    low, high = result.params["k"].interval
    assert high > 1.4 * low
    assert result.derived["tau"].interval == pytest.approx((1 / high, 1 / low), rel=0.02)
    assert np.log(result.derived["tiny"].interval) == pytest.approx((-20 * high, -20 * low), rel=0.05)


def test_only_a_fixed_combination_of_unfixed_unknowns_has_an_interval():
    data = readings(decay, 0.02, t=np.linspace(0, 4, 40))
    keys = {"conditions": ["u(t=0) = 2"], "derived": {"rate": "h/C", "double": "2*h"}}
    result = pdefit.fit(Problem("C*u_t = -h*u", unknowns={"h": {"min": 0}, "C": {"min": 0}}, **keys), data)
    assert "pdefit design" in failed(result)["identifiable"] and not result.derived["double"].identifiable
    rate, alone = result.derived["rate"], pdefit.fit(decay_problem(), data).params["k"]
    assert abs(rate.value - alone.value) < 0.9 * alone.stderr < rate.stderr < 3 * alone.stderr


def test_each_experiment_has_its_own_value_and_a_missing_one_is_a_warning():
    t = np.linspace(0, 2, 30)
    data = [
        Data({"t": t, "u": decay(t, k) + 0.001 * white(30)}, experiment=name)
        for name, k in (("a", 1.0), ("b", 0.1))
    ]
    derived = {"half": "when(u = 1)", "tau": "1/k", "fixed": "2*pi"}
    result = pdefit.fit(decay_problem(unknowns={"k": {"each": True}}, derived=derived, data=data))
    found = {name: own.value for name, own in result.derived.items()}
    expected = {"half[a]": np.log(2), "half[b]": np.nan, "tau[a]": 1, "tau[b]": 10, "fixed": 2 * np.pi}
    assert found == pytest.approx(expected, rel=0.01, nan_ok=True)
    assert result.valid and "half[b]" in failed(result)["derived"]
    assert result.to_dict()["derived"]["half[b]"]["value"] is None


def test_a_front_and_the_flux_behind_it():
    t, pace = np.linspace(0.1, 4, 30), melting_pace(0.5)
    problem = Problem(
        ["u_t = alpha*u_xx", "s_t = -0.5*alpha*u_x(x=s)"],
        conditions=["u(x=0) = 1", "u(x=s) = 0", "s(t=0) = 0"],
        states={"s": ["t"]},
        domain={"x": [0, "s"]},
        unknowns=["alpha"],
        derived={"arrival": "when(s = 1)"},
    )
    result = pdefit.fit(problem, {"t": t, "s": 2 * pace * np.sqrt(t) + 0.002 * white(30)}, solver="classical")
    arrival = result.derived["arrival"]
    assert abs(arrival.value - 1 / (2 * pace) ** 2) < 3 * arrival.stderr < 0.01
    table = result.predict({"x": [0.5, 3.0, 2.5], "t": [4.0, 4.0, 9.0]}, read={"edge": "-0.5*alpha*u_x(x=s)"})
    assert table["edge"].tolist() == pytest.approx(pace / np.sqrt([4, 4, 9]), rel=0.005)
    assert table["s"][2] == pytest.approx(6 * pace, rel=0.002) and table["u"].isna().tolist() == [
        False,
        True,
        False,
    ]


@pytest.mark.parametrize(
    ("text", "phrase"),
    [
        ("u(x=0.5)", "varies along t"),
        ("highest(u)", "wrong arguments"),
        ("when(u(x=0.5))", "wrong arguments"),
        ("highest(kappa, t)", "does not vary"),
        ("diff(highest(u, t), x)", "cannot be differentiated"),
        ("kapa", "Did you mean 'kappa'"),
    ],
)
def test_a_bad_derived_value_is_refused_before_the_fit(text, phrase):
    with pytest.raises(InputError, match=phrase):
        rod_problem(derived={"value": text})


def test_searches_cannot_be_fitted():
    with pytest.raises(InputError, match=r"belongs in \[derived\]"):
        replace(rod_problem(), conditions=["highest(u, x) = 1"])
