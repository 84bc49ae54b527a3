"""The forward problem against closed forms."""

import numpy as np
import pytest
from scipy.special import erfc

from pdefit import InputError, Problem, solve
from tests.fitting import KAPPA, TIMES, relative_error, rod, rod_problem

X = np.linspace(0, 1, 21)


def assert_solves(result, exact, within=1e-5, **at):
    assert result.valid, str(result)
    assert relative_error(result.solution(**at), exact(**at)) < within


def test_the_rod():
    assert_solves(solve(rod_problem(), {"kappa": KAPPA}), rod, x=X[:, None], t=TIMES)


@pytest.mark.parametrize("end", [0, 1])
@pytest.mark.parametrize(
    "condition", ["u(x={0}) = exp({0})", "u_x(x={0}) = exp({0})", "u_x(x={0}) + 3*u = 4*exp({0})"]
)
def test_each_kind_of_condition_at_each_end(condition, end):
    problem = Problem("u_xx = u", conditions=[condition.format(end), f"u(x={1 - end}) = exp({1 - end})"])
    assert_solves(solve(problem), lambda x: np.exp(x), x=X)


def test_a_system():
    problem = Problem(["u_t = v", "v_t = -u"], conditions=["u(t=0) = 0", "v(t=0) = 1"], domain={"t": [0, 5]})
    states = solve(problem).solution(t=TIMES)
    assert states["u"] == pytest.approx(np.sin(TIMES), abs=1e-5)
    assert states["v"] == pytest.approx(np.cos(TIMES), abs=1e-5)


def test_a_periodic_wave():
    problem = Problem(
        "u_t + u_x = 0",
        conditions=["u(t=0) = sin(2*pi*x)"],
        periodic=["x"],
        domain={"x": [0, 1], "t": [0, 1]},
    )
    assert_solves(solve(problem), lambda x, t: np.sin(2 * np.pi * (x - t)), x=X[:, None], t=X)


def test_a_steady_far_field():
    problem = Problem("u_xx = u", conditions=["u(x=0) = 1", "u(x=inf) = 0"])
    assert_solves(solve(problem), lambda x: np.exp(-x), x=X)


def test_a_far_field_in_time():
    def exact(x, t):
        s = x / (2 * np.sqrt(t))
        return t * ((1 + 2 * s**2) * erfc(s) - 2 * s * np.exp(-(s**2)) / np.sqrt(np.pi))

    conditions = ["u(t=0) = 0", "u(x=0) = t", "u(x=inf) = 0"]
    problem = Problem("u_t = u_xx", conditions=conditions, domain={"t": [0, 1]})
    assert_solves(solve(problem), exact, 1e-3, x=X[:, None], t=X[1:])


def test_an_integral_condition():
    problem = Problem("u_xx = 2", conditions=["u_x(x=0) = 0", "mean(u, x) = 0"], domain={"x": [0, 1]})
    assert_solves(solve(problem), lambda x: x**2 - 1 / 3, x=X)


def test_an_expression_for_an_unknown_function():
    problem = Problem("-u_xx = q", unknowns={"q": {"of": ["x"]}}, conditions=["u(x=0) = 0", "u(x=1) = 0"])
    assert_solves(solve(problem, {"q": "pi^2*sin(pi*x)"}), lambda x: np.sin(np.pi * x), x=X)


def test_a_missing_condition_is_never_assumed():
    with pytest.raises(InputError, match="condition"):
        solve(rod_problem(conditions=["u(t=0) = sin(pi*x)", "u(x=0) = 0"]), {"kappa": KAPPA})


def test_twenty_periods_are_marched_window_by_window():
    conditions = ["u(t=0) = 1", "u_t(t=0) = 0"]
    result = solve(Problem("u_tt + u = 0", conditions=conditions, domain={"t": (0, 126)}))
    t = np.linspace(0, 126, 500)
    assert result.valid
    assert result.solution(t=t) == pytest.approx(np.cos(t), abs=1e-4)


def test_a_forcing_of_twelve_periods_is_followed():
    w = 2 * np.pi
    result = solve(Problem("u_t = -u + cos(2*pi*t)", conditions=["u(t=0) = 0"], domain={"t": [0, 12]}))
    t = np.linspace(0, 12, 601)
    exact = (np.cos(w * t) + w * np.sin(w * t) - np.exp(-t)) / (1 + w**2)
    assert result.valid and relative_error(result.solution(t=t), exact) < 1e-4
