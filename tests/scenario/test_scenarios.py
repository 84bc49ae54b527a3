"""Forecasts and other scenarios of a saved fit, against closed forms."""

import io

import meshio
import numpy as np
import pandas as pd
import pytest

import pdefit
from benchmarks.cases.closed_forms import heated_layers
from pdefit import Data, InputError, Problem
from tests.console import command
from tests.fitting import ROD_CONDITIONS, decay, readings, rod, rod_problem, rod_readings, white


def saved(result, folder):
    assert result.valid, str(result)
    result.save(folder)
    return pdefit.load(folder)


def assert_band(table, name, exact, widest):
    """Within three standard deviations, and the band no wider than that."""
    width = table[f"{name}_high"] - table[f"{name}_low"]
    assert np.all(np.abs(table[name] - exact) < 0.77 * width) and np.all(width < widest), (table, exact)


@pytest.fixture(scope="module")
def cooled(tmp_path_factory):
    folder = tmp_path_factory.mktemp("cooled")
    problem = rod_problem(conditions=["u(t=0) = A*sin(pi*x)", *ROD_CONDITIONS[1:]], constants={"A": 1})
    return folder, saved(pdefit.fit(problem, rod_readings(0.02)), folder)


def test_a_forecast_has_the_band_of_its_unknown(cooled):
    _, result = cooled
    kappa, t = result.params["kappa"], np.array([2.0, 6.0, 9.0])
    table = result.predict({"x": [0.3] * 3, "t": t})
    assert table["u"][0] == pytest.approx(result.solution(x=0.3, t=2), rel=1e-12)
    for end, value in zip(("u_high", "u_low"), kappa.interval, strict=True):
        assert table[end][1:].tolist() == pytest.approx(rod(0.3, t[1:], value), rel=2e-3)
    assert table.attrs["solver"] == "classical"


def test_the_command_takes_changes_from_a_file(cooled, tmp_path):
    (tmp_path / "with.toml").write_text(
        'conditions = ["u(t=0.0) = A*sin(n*pi*x)"]\n[constants]\nA = 3\nn = 2\n'
    )
    (tmp_path / "at.csv").write_text("x,t\n0.25,1\n0.7,2\n")
    line = (
        f"pdefit predict {cooled[0]} --at {tmp_path}/at.csv --with {tmp_path}/with.toml --read 'rate = u_t'"
    )
    table = pd.read_csv(io.StringIO(command(line)))
    exact = 3 * rod(2 * table["x"], 4 * table["t"])
    assert_band(table, "u", exact, 0.03)
    assert_band(table, "rate", -0.2 * np.pi**2 * exact, 0.03)


def test_an_unknown_may_be_set(cooled):
    table = cooled[1].predict({"x": [0.5], "t": [1.0]}, changes={"constants": {"kappa": 0.1}})
    assert table.loc[0, ["u_low", "u_high"]].tolist() == pytest.approx([rod(0.5, 1, 0.1)] * 2, rel=1e-3)


@pytest.mark.parametrize(
    ("keys", "phrase"),
    [
        ({"changes": {"conditions": ["u_x(x=0) = 0"]}}, "replaces none"),
        ({"changes": {"constants": {"kapa": 1}}}, "Did you mean 'kappa'"),
        ({"changes": {"equations": ["u_t = 1"]}}, "unknown key 'equations'"),
        ({"changes": {"domain": {"x": [0, 2]}}}, "No condition is given for u at x = 2"),
        ({"changes": {"constants": {"kappa": -1}}}, "could not be solved"),
        ({"read": {"u": "2*u"}}, "already names a column"),
        ({"read": {"far": "u(x=3)"}}, "x = 3 is outside"),
    ],
)
def test_a_bad_question_is_refused(cooled, keys, phrase):
    with pytest.raises(InputError, match=phrase):
        cooled[1].predict({"x": [0.5], "t": [1.0]}, **keys)


def test_an_inferred_edge_is_not_extrapolated_but_can_be_given(tmp_path):
    result = saved(pdefit.fit(rod_problem(conditions=[]), rod_readings(0.005)), tmp_path)
    at = {"x": [0.5], "t": [7.0]}
    with pytest.raises(InputError, match=r"u at x = 0; u at x = 1\. .* not known past t = 5"):
        result.predict(at)
    assert_band(result.predict(at, changes={"conditions": ROD_CONDITIONS[1:]}), "u", rod(0.5, 7), 0.02)


@pytest.mark.parametrize("solver", ["network", "classical"])
def test_an_inferred_start_is_carried_on(solver, tmp_path):
    result = saved(
        pdefit.fit(rod_problem(conditions=ROD_CONDITIONS[1:]), rod_readings(0.01), solver=solver), tmp_path
    )
    assert_band(
        result.predict({"x": [0.5, 0.2], "t": [5.01, 8.0]}),
        "u",
        rod(np.array([0.5, 0.2]), np.array([5.01, 8])),
        0.005,
    )

    t = np.linspace(0, 10, 80)
    data = {"t": t, "u": np.cos(2 * t + 1) + 0.01 * white(80)}
    swing = pdefit.fit(Problem("u_tt = -k*u", unknowns=["k"]), data, solver=solver)
    assert_band(swing.predict({"t": [11.0, 25.0]}), "u", np.cos([23, 51]), 0.05)


def test_a_wide_forecast_is_drawn_and_stays_positive():
    problem = Problem("u_t = -k*u", unknowns={"k": {"min": 0}}, conditions=["u(t=0) = 2"])
    result = pdefit.fit(problem, readings(decay, 0.1, t=np.linspace(0, 1, 12)))
    low, high = result.params["k"].interval
    table = result.predict({"t": [12.0]})
    assert table.loc[0, ["u_low", "u_high"]].tolist() == pytest.approx(
        [decay(12, high), decay(12, low)], rel=0.15
    )


def test_a_wall_under_another_schedule(tmp_path):
    x, t = np.array([0.005, 0.02]), np.arange(20.0, 3001, 20)

    def rise(t):
        return heated_layers(x[:, None], t, (0.01, 0.03), (45, 0.15), (3.8e6, 6e5), 0.01, 10.0)

    noisy = 20 + 2000 * rise(t) + 0.05 * white((2, len(t)))
    problem = Problem(
        "C*T_t = diff(k*T_x, x)",
        conditions=["T(t=0) = 20", "-k*T_x(x=0) = q", "-k*T_x(x=0.03) = h*(T - 20)"],
        unknowns={"k_foam": {"min": 0}, "h": {"min": 0}},
        materials={
            "steel": {"x": [0, 0.01], "k": 45, "C": 3.8e6},
            "foam": {"x": [0.01, 0.03], "k": "k_foam", "C": 6e5},
        },
        contacts={"between": ["steel", "foam"], "resistance": 0.01},
        derived={"peak": "highest(-k*T_x(x=0.03), t)", "end": "h*(T(x=0.03, t=3000) - 20)"},
        data=[
            Data({"t": t, "T(x=0.005)": noisy[0], "T(x=0.02)": noisy[1]}, experiment="a"),
            Data({"t": [0.0, 3000.0], "heater": [2000.0] * 2}, {"heater": {"input": "q"}}, "a"),
        ],
    )
    result = saved(pdefit.fit(problem, solver="classical"), tmp_path)
    assert result.derived["peak"].value == pytest.approx(result.derived["end"].value, rel=1e-6)
    at = {"x": x, "t": [4000.0] * 2}
    with pytest.raises(InputError, match="The input 'q' is measured from t = 0 to 3000"):
        result.predict(at)
    schedule = {"file": {"t": [0.0, 1000.0, 1000.0, 5000.0], "heater": [500.0, 500.0, 0.0, 0.0]}}
    table = result.predict(
        at, changes={"data": [schedule]}, read={"flux": "-k*T_x", "joint": "jump(k*T_x, x=0.01)"}
    )
    assert_band(table, "T", 20 + 500 * (rise(np.array([4000.0])) - rise(np.array([3000.0])))[:, 0], 0.05)
    assert table["joint"].tolist() == pytest.approx([0, 0], abs=1e-3) and table["flux"][0] < table["flux"][1]


def test_a_fitted_function_serves_only_within_its_range(tmp_path):
    def heated(x, t):
        return np.sin(np.pi * x) * (1 - np.exp(-0.05 * np.pi**2 * t)) / (0.05 * np.pi**2)

    data = readings(heated, 0.01, x=np.linspace(0, 1, 11), t=np.linspace(0, 3, 20))
    keys = {"conditions": ["u(t=0) = 0", *ROD_CONDITIONS[1:]], "derived": {"total": "integral(q, x)"}}
    result = saved(
        pdefit.fit(Problem("u_t = 0.05*u_xx + q", unknowns={"q": {"of": ["x"]}}, **keys), data), tmp_path
    )
    total = result.derived["total"]
    assert abs(total.value - 2 / np.pi) < 3 * total.stderr < 0.02
    assert_band(
        result.predict({"x": [0.3, 0.5], "t": [6.0, 6.0]}), "u", heated(np.array([0.3, 0.5]), 6), 0.02
    )

    t = np.linspace(0, 2, 60)
    law = Problem("u_t = -f", unknowns={"f": {"of": ["u"]}}, conditions=["u(t=0) = 2"])
    with pytest.raises(InputError, match=r"found 'f' for u from 0\.3\d* to 2\.1.* never extrapolated"):
        pdefit.fit(law, {"t": t, "u": decay(t) + 0.005 * white(60)}).predict({"t": [5.0]})


def test_a_plate_from_a_mesh_is_solved_anew_by_the_network(tmp_path):
    mesh = tmp_path / "plate.vtu"
    meshio.Mesh(np.array([(0, 0, 0), (1, 0, 0), (1, 1, 0), (0, 1, 0)], float), [("quad", [range(4)])]).write(
        mesh
    )
    x, y = np.random.default_rng(0).random((2, 60))
    problem = Problem(
        "k*lap(T) + Q = 0",
        conditions=["T(x=0) = 0", "T(x=1) = 0", "T_n(rest) = 0"],
        constants={"Q": 8},
        unknowns={"k": {"min": 0}},
        region={"mesh": mesh},
    )
    data = {"x": x, "y": y, "T": 2 * x * (1 - x) + 0.01 * white(60)}
    result = saved(pdefit.fit(problem, data, layers=[8, 8]), tmp_path / "fit")
    mesh.unlink()
    changes = {"constants": {"Q": 16}, "conditions": ["T(x=1) = 1"]}
    table = result.predict({"x": [0.5, 2.0], "y": [0.3, 0.3]}, changes=changes)
    low, high = result.params["k"].interval
    assert table.attrs["solver"] == "network" and np.isnan(table["T"][1])
    assert table.loc[0, ["T_low", "T_high"]].tolist() == pytest.approx(
        [0.5 + 2 / high, 0.5 + 2 / low], abs=1e-3
    )
    gain = pdefit.design(result, add=1)
    assert gain.sensors[0]["x"] == pytest.approx(0.5, abs=0.04) and gain.plot().axes
