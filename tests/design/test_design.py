"""Foreseen standard errors and added sensors, against least squares on a closed form."""

import itertools
import json
from dataclasses import replace

import numpy as np
import pytest

import pdefit
from pdefit import Data, InputError, Problem
from tests.console import EXAMPLES, command
from tests.fitting import KAPPA, ROD_CONDITIONS, TIMES, readings, rod, rod_problem

PLACES, NOISE = [0.05, 0.1], 0.02


def slopes(x):
    """[reading, unknown] of A*rod, by kappa and A, over the noise."""
    u = rod(np.array(x)[:, None], TIMES)
    return np.column_stack([(-(np.pi**2) * TIMES * u).ravel(), u.ravel()]) / NOISE


def errors(x):
    return np.sqrt(np.diag(np.linalg.inv(slopes(x).T @ slopes(x))))


def planned(**keys):
    conditions = ["u(t=0) = A*sin(pi*x)", *ROD_CONDITIONS[1:]]
    usual = {
        "unknowns": ["kappa", "A"],
        "conditions": conditions,
        "simulate": {"at": {"x": PLACES, "t": TIMES}},
    }
    return rod_problem(**usual | keys)


def test_a_plan_has_the_errors_of_least_squares():
    found = pdefit.design(planned(), {"kappa": KAPPA, "A": 1}, noise=NOISE)
    assert list(found["stderr"].values()) == pytest.approx(errors(PLACES), rel=1e-3)
    assert not found.unfixed and "sensors" not in found


def test_added_sensors_are_the_best_of_all_pairs(tmp_path):
    found = pdefit.design(planned(), {"kappa": KAPPA, "A": 1}, noise=NOISE, add=2)
    best = min(errors([*PLACES, *pair])[0] for pair in itertools.combinations(np.linspace(0, 1, 21), 2))
    assert list(found.stderr.values()) == pytest.approx(
        errors([*PLACES, *(own["x"] for own in found.sensors)]), rel=1e-3
    )
    assert found.stderr["kappa"] <= best
    found.plot(tmp_path / "gain.svg")
    assert "<svg" in (tmp_path / "gain.svg").read_text()


def test_a_fit_foresees_what_a_refit_with_more_sensors_gives():
    def fit(x):
        return pdefit.fit(
            rod_problem(conditions=[]), readings(rod, 0.005, x=np.sort(x), t=TIMES), noise_model="plain"
        )

    first = fit([0.1, 0.2, 0.8, 0.9])
    assert pdefit.design(first).stderr == {"kappa": first.params["kappa"].stderr}
    found = pdefit.design(first, add=2)
    again = fit([0.1, 0.2, 0.8, 0.9, *(own["x"] for own in found.sensors)]).params["kappa"].stderr
    assert (
        found.stderr["kappa"] == pytest.approx(again, rel=0.25) and again < 0.6 * first.params["kappa"].stderr
    )


def test_what_cannot_be_fixed_is_named_and_a_prior_fixes_it():
    problem = replace(planned(), equations="C*u_t = k*u_xx", unknowns=["k", "C", "A"])
    found = pdefit.design(problem, {"k": 0.1, "C": 2, "A": 1}, noise=NOISE, add=1)
    assert found.unfixed == ["k", "C"] and found.stderr["k"] is None and "would not fix k, C" in str(found)
    known = replace(problem, unknowns={"k": {}, "C": {"prior": [2, 0.1]}, "A": {}})
    found = pdefit.design(known, {"k": 0.1, "A": 1}, noise=NOISE)
    assert found.stderr["k"] == pytest.approx(0.1 * np.hypot(0.05, errors(PLACES)[0] / KAPPA), rel=0.01)


def test_a_sensor_elsewhere_fixes_what_a_fit_could_not():
    conditions = ["u(t=0) = sin(pi*x) + B*sin(2*pi*x)", *ROD_CONDITIONS[1:]]
    problem = rod_problem(unknowns=["kappa", "B"], conditions=conditions)
    result = pdefit.fit(problem, readings(rod, NOISE, x=np.array([0.5]), t=TIMES), solver="classical")
    found = pdefit.design(result, add=1)
    assert pdefit.design(result).unfixed == ["B"] and not found.unfixed
    assert abs(found.sensors[0]["x"] - 0.5) == pytest.approx(0.25, abs=0.1)


def test_counts_offsets_and_experiments_are_allowed_for():
    t = np.linspace(0, 3, 20)
    keys = {
        "unknowns": ["k"],
        "conditions": ["u(t=0) = u0"],
        "constants": {"u0": 100},
        "simulate": {"at": {"t": t}},
    }
    u = 100 * np.exp(-t)
    counted = Problem(
        "u_t = -k*u", data=Data(None, {"t": "t", "n": {"reads": "u", "noise": "counts"}}), **keys
    )
    assert pdefit.design(counted, {"k": 1}).stderr["k"] == pytest.approx(np.sum(t**2 * u) ** -0.5, rel=1e-3)
    shifted = Problem("u_t = -k*u", data=Data(offsets=True), **keys)
    assert pdefit.design(shifted, {"k": 1}, noise=1).stderr["k"] == pytest.approx(
        1 / np.std(t * u) / 20**0.5, rel=1e-3
    )
    twice = Problem("u_t = -k*u", experiments={"a": {}, "b": {"constants": {"u0": 200}}}, **keys)
    assert pdefit.design(twice, {"k": 1}, noise=1).stderr["k"] == pytest.approx(
        1 / np.linalg.norm(t * u) / 5**0.5, rel=1e-3
    )
    with pytest.raises(InputError, match="no coordinate of space"):
        pdefit.design(shifted, {"k": 1}, noise=1, add=1)


def test_the_command():
    line = f"pdefit design {EXAMPLES}/rod.toml --set kappa=0.01 --set q=1"
    found = json.loads(command(f"{line} --noise 0.05 --add 3 --json"))
    assert found["stderr_before"]["kappa"] == pytest.approx(0.0117 * 0.01, rel=0.01)
    assert [list(own) for own in found["sensors"]] == [["x"]] * 3
    command(line, status=2)


@pytest.mark.parametrize(
    ("keys", "values", "phrase"),
    [
        ({}, {"A": 1}, "No value is set for kappa"),
        ({"conditions": []}, {"kappa": 1, "A": 1}, "A condition is missing"),
    ],
)
def test_a_plan_that_cannot_be_solved_is_refused(keys, values, phrase):
    with pytest.raises(InputError, match=phrase):
        pdefit.design(planned(**keys), values, noise=NOISE)
