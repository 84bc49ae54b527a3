"""Unknown functions: bounded, pinned, shared, saved."""

import numpy as np
import pytest

from pdefit import Data, Problem, fit, load
from tests.fitting import TIMES, assert_recovers, readings, relative_error

X = np.linspace(0, 1, 41)


@pytest.fixture(scope="module")
def forced():
    """A tank filled at the rate 1 + sin(t), and read to t = 5 of a domain that runs to 8."""
    problem = Problem(
        "u_t = q", unknowns={"q": {"of": ["t"]}}, conditions=["u(t=0) = 0"], domain={"t": [0, 8]}
    )
    return fit(problem, readings(lambda t: t + 1 - np.cos(t), 0.02, t=np.linspace(0, 5, 101)))


def test_a_band_covers_the_truth(forced):
    assert forced.valid, str(forced)
    value, low, high = forced.functions["q"].band(t=TIMES)
    exact = 1 + np.sin(TIMES)
    assert relative_error(value, exact) < 0.03
    assert np.mean((low < exact) & (exact < high)) > 0.8


def test_a_band_widens_where_the_data_say_nothing(forced):
    _, low, high = forced.functions["q"].band(t=[2.5, 7.5])
    assert high[1] - low[1] > 10 * (high[0] - low[0])
    assert list(forced.functions["q"].informed(t=[2.5, 7.5])) == [True, False]


def test_a_saved_function_keeps_its_band(forced, tmp_path):
    forced.save(tmp_path)
    table = load(tmp_path).predict({"t": TIMES})
    assert np.array_equal(table[["q", "q_low", "q_high"]].T, forced.functions["q"].band(t=TIMES))


def test_a_bounded_function_keeps_to_its_bound():
    t = np.linspace(0, 2, 101)
    problem = Problem("u_t = q", unknowns={"q": {"of": ["t"], "min": 0}}, conditions=["u(t=0) = 0"])
    result = fit(problem, readings(lambda t: np.maximum(t - 1, 0) ** 3, 0.005, t=t))
    assert result.valid, str(result)
    value, low, _ = result.functions["q"].band(t=t)
    assert value.min() >= 0 and low.min() >= 0
    assert relative_error(value, 3 * np.maximum(t - 1, 0) ** 2) < 0.05


def test_a_condition_pins_a_function():
    """Steady conduction fixes the conductivity only up to a factor, which the condition gives."""
    problem = Problem(
        "diff(a*u_x, x) = 0",
        unknowns={"a": {"of": ["x"]}},
        conditions=["u(x=0) = 0", "u(x=1) = log(2)", "a(x=0) = 2"],
    )
    result = fit(problem, {"x": X, "u": np.log1p(X)})
    assert result.valid, str(result)
    assert result.functions["a"](x=X) == pytest.approx(2 + 2 * X, rel=5e-3)


def test_experiments_share_a_law():
    """Each run covers only a part of the range of u."""
    runs = [Data({"t": X, "u": start / (1 + start * X)}, experiment=f"from {start}") for start in (1, 3)]
    result = fit(Problem("u_t = -rate", unknowns={"rate": {"of": ["u"]}}), runs)
    assert result.valid, str(result)
    u = np.linspace(0.55, 2.8, 20)
    assert result.functions["rate"](u=u) == pytest.approx(u**2, rel=0.01)


def test_a_constant_beside_a_function():
    table = readings(lambda x, t: (1 + np.sin(3 * x)) / 0.8 * (1 - np.exp(-0.8 * t)), x=X[::2], t=TIMES[::2])
    problem = Problem(
        "u_t = q - h*u",
        unknowns={"h": {}, "q": {"of": ["x"]}},
        conditions=["u(t=0) = 0"],
        domain={"x": [0, 1]},
    )
    result = fit(problem, table)
    assert_recovers(result, h=0.8)
    assert relative_error(result.functions["q"](x=X), 1 + np.sin(3 * X)) < 0.005
