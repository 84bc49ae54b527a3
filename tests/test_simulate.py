"""The table that `simulate` returns."""

import numpy as np
import pandas as pd
import pytest

from pdefit import Data, InputError, Problem, simulate
from pdefit._readings.experiments import read

TRUTH = {"kappa": 0.1}


def decay(**keys):
    """A rod whose solution is `mode`."""
    defaults = {
        "unknowns": ["kappa"],
        "conditions": ["u(x=0) = 0", "u(x=1) = 0", "u(t=0) = sin(pi*x)"],
        "domain": {"x": (0, 1), "t": (0, 1)},
    }
    return Problem("u_t = kappa*u_xx", **defaults | keys)


def mode(x, t, kappa=0.1):
    return np.asarray(np.sin(np.pi * x) * np.exp(-kappa * np.pi**2 * t))


def close(expected):
    return pytest.approx(expected, abs=1e-6)


def assert_reads_back(problem, count):
    series = read(problem).runs[0].series
    assert sum(len(s.values) for s in series) == count
    for s in series:
        assert s.values == close(mode(**s.position, **s.points))


def test_default_is_every_state_on_a_regular_grid():
    table = simulate(decay(), TRUTH)
    assert list(table) == ["x", "t", "u"]
    assert (table.x.nunique(), table.t.nunique(), len(table)) == (51, 101, 5151)
    assert table.u.to_numpy() == close(mode(table.x, table.t))
    assert_reads_back(decay(data=table), 5151)


def test_lists_ranges_and_single_numbers():
    table = simulate(decay(simulate={"at": {"x": "1/4", "t": {"from": 0, "to": 1, "count": 3}}}), TRUTH)
    assert table[["x", "t"]].to_numpy().tolist() == [[0.25, 0], [0.25, 0.5], [0.25, 1]]
    assert table.u.to_numpy() == close(mode(0.25, table.t))


def test_points_give_a_missing_range():
    table = simulate(decay(domain={}, simulate={"at": {"x": [0.5], "t": [2, 3]}}), TRUTH)
    assert table.u.to_numpy() == close(mode(0.5, table.t))


def test_sensors_read_any_expression():
    reads = ["u_x(x=0)", "mean(u, x)", "2*u_t(x=0.5)", "u(x=0.5) - u(x=1/6)", "u(x=1)"]
    table = simulate(decay(simulate={"reads": reads}), TRUTH)
    assert list(table) == ["t", *reads]
    for text, factor in zip(reads, [np.pi, 2 / np.pi, -0.2 * np.pi**2, 0.5, 0], strict=True):
        assert table[text].to_numpy() == pytest.approx(factor * mode(0.5, table.t), abs=1e-5)


def test_a_reading_is_never_repeated():
    section = {"at": {"x": [0.2, 0.5], "t": [0.5, 1]}, "reads": ["u", "mean(u, x)", "integral(u, t)"]}
    table = simulate(decay(simulate=section), TRUTH)
    assert table.count().tolist() == [4, 4, 4, 2, 2]
    x = np.array([0.2, 0.5])
    assert table["integral(u, t)"].dropna().to_numpy() == close((mode(x, 0) - mode(x, 1)) / (0.1 * np.pi**2))


def test_noise_has_its_size_and_follows_the_seed():
    noisy = simulate(decay(), TRUTH, noise=0.05, seed=3)
    assert np.std(noisy.u - mode(noisy.x, noisy.t)) == pytest.approx(0.05, rel=0.03)
    pd.testing.assert_frame_equal(noisy, simulate(decay(settings={"seed": 3}), TRUTH, noise=0.05))
    assert not noisy.u.equals(simulate(decay(), TRUTH, noise=0.05).u)


def test_an_unknown_function_takes_an_expression():
    problem = Problem(
        "u_xx = -q", unknowns={"q": {"of": ["x"]}}, conditions=["u(x=0) = 0", "u(x=1) = 0", "q(x=0) = 0"]
    )
    table = simulate(problem, {"q": "pi^2*sin(pi*x)"})
    assert table.u.to_numpy() == close(mode(table.x, 0))


def test_experiments_are_labelled_and_take_their_own_values():
    problem = decay(unknowns={"kappa": {"each": True}}, experiments={"slow": {}, "fast": {}})
    table = simulate(problem, {"kappa[slow]": 0.1, "kappa[fast]": 0.3})
    assert list(table) == ["experiment", "x", "t", "u"]
    kappa = table.experiment.map({"slow": 0.1, "fast": 0.3}).astype(float)
    assert table.u.to_numpy() == close(mode(table.x, table.t, kappa))


def test_the_data_file_need_not_exist_yet(tmp_path):
    path = tmp_path / "decay.toml"
    path.write_text(
        """
        equations = ["u_t = kappa*u_xx"]
        conditions = ["u(x=0) = 0", "u(x=1) = 0", "u(t=0) = sin(pi*x)"]
        unknowns = ["kappa"]
        domain = { x = [0, 1], t = [0, 1] }
        [[data]]
        file = "made.csv"
        """
    )
    table = simulate(path, TRUTH)
    assert table.u.to_numpy() == close(mode(table.x, table.t))


def test_the_table_takes_the_columns_of_the_data_entry(tmp_path):
    columns = {
        "time/min": {"reads": "t", "scale": 60},
        "middle": {"reads": "u", "at": {"x": 0.5}, "shift": -273.0},
        "T{x}m": "u",
    }
    problem = decay(data=Data(tmp_path / "made.csv", columns), simulate={"at": {"x": [0.1, 0.25]}})
    table = simulate(problem, TRUTH)
    assert list(table) == ["time/min", "middle", "T0.1m", "T0.25m"]
    assert table["middle"].to_numpy() == close(273 + mode(0.5, 60 * table["time/min"]))
    table.to_csv(tmp_path / "made.csv", index=False)
    assert_reads_back(problem, 303)


def test_a_pattern_whose_number_is_converted_leaves_the_table_long():
    data = Data("later.csv", {"time": "t", "T{x}cm": "u(x=x/100)"})
    assert list(simulate(decay(data=data), TRUTH)) == ["x", "t", "u"]


def test_a_measured_input_drives_the_simulation():
    logged = {"time": [0.0, 1.0, 2.0], "amps": [0.0, 2.0, 2.0]}
    problem = Problem(
        "u_t = I",
        conditions=["u(t=0) = 0"],
        domain={"t": (0, 2)},
        data=Data(logged, {"time": "t", "amps": {"input": "I"}}),
        simulate={"at": {"t": [1, 2]}},
    )
    assert simulate(problem).u.to_numpy() == close([1, 3])


@pytest.mark.parametrize(
    ("section", "message"),
    [
        ({"at": {"xx": [1]}}, "unknown key 'xx'. Did you mean 'x'"),
        ({"at": {"x": []}}, "at.x is .* a number, a list"),
        ({"at": {"x": [0.1, "far"]}}, "at.x is 'far'"),
        ({"at": {"x": [1.5]}}, r"1.5, outside the domain \[0, 1\]"),
        ({"at": {"t": {"from": 0, "to": 1}}}, "lacks 'count'"),
        ({"at": {"t": {"from": 1, "to": 0, "count": 5}}}, "at.t.to .* above from"),
        ({"at": {"t": {"from": 0, "to": 1, "count": 100_000}}}, "5,100,000 readings. The limit is 2,000,000"),
        ({"at": [0.1]}, "must be a table"),
        ({"reads": ["uu"]}, "Did you mean 'u'"),
        ({"reads": ["u(x=2)"]}, r"2, outside the domain \[0, 1\]"),
    ],
)
def test_bad_sections(section, message):
    with pytest.raises(InputError, match=message):
        simulate(decay(simulate=section), TRUTH)


@pytest.mark.parametrize(
    ("values", "options", "message"),
    [
        (None, {}, "No value is set for kappa.*--set NAME=VALUE"),
        ({"kapa": 1}, {}, "Did you mean 'kappa'"),
        ({"kappa": "fast"}, {}, "must be a number"),
        (TRUTH, {"noise": -1}, "zero or above"),
        (TRUTH, {"seed": -1}, "seed .* whole number"),
    ],
)
def test_bad_arguments(values, options, message):
    with pytest.raises(InputError, match=message):
        simulate(decay(), values, **options)
