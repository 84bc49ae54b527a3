"""Impulses, held inputs and tables, against closed forms, by both solvers."""

import numpy as np
import pytest

from pdefit import Data, InputError, Problem, fit, simulate, solve
from pdefit._forward.inputs import interpolants
from pdefit._readings.experiments import read
from tests.fitting import assert_covers, assert_recovers, white

T = np.linspace(0, 5, 51)
SOLVERS = pytest.mark.parametrize("solver", ["network", "classical"])
SPAN = {"conditions": ["u(t=0) = 0"], "domain": {"t": [0, 5]}}


def dosed(t, doses, k=0.7):
    """A reading at the very time of a dose comes before it."""
    return sum(size * np.exp(-k * (t - time)) * (t > time) for time, size in doses.items())


def schedule(between, times, values):
    return Data({"t": times, "I": values}, {"I": {"input": "I", "between": between}}, experiment="a")


@SOLVERS
def test_impulses_are_solved_exactly(solver):
    problem = Problem("u_t = 2*delta(t) + delta(2*t - 4) - 0.7*u", **SPAN)
    result = solve(problem, solver=solver)
    assert result.valid
    assert result.solution(t=T) == pytest.approx(dosed(T, {0: 2, 2: 0.5}), abs=2e-5)


@SOLVERS
def test_the_size_of_an_impulse_is_fitted(solver):
    problem = Problem("u_t = A*delta(t - 1) - k*u", unknowns=["A", "k"], **SPAN)
    assert_recovers(fit(problem, {"t": T, "u": dosed(T, {1: 300})}, solver=solver), A=300, k=0.7)


def test_a_kick_changes_the_rate_of_an_oscillator():
    conditions = ["u(t=0) = 0", "u_t(t=0) = 0"]
    table = simulate(Problem("2*u_tt + 8*u = delta(t - 1)", conditions=conditions, domain={"t": [0, 5]}))
    assert table["u"].to_numpy() == pytest.approx(
        np.sin(2 * (table["t"] - 1)) / 4 * (table["t"] > 1), abs=1e-5
    )


def test_a_flash_on_one_face_gives_parkers_curve():
    conditions = ["u(t=0) = 0", "-u_x(x=0) = delta(t)", "u_x(x=1) = 0"]
    t, n = np.linspace(0.02, 0.6, 30), np.arange(1, 50)[:, None]
    wanted = {"at": {"t": list(t)}, "reads": ["u(x=1)"]}
    table = simulate(Problem("u_t = u_xx", conditions=conditions, simulate=wanted))
    exact = 1 + 2 * np.sum((-1.0) ** n * np.exp(-((n * np.pi) ** 2) * t), axis=0)
    assert table["u(x=1)"].to_numpy() == pytest.approx(exact, abs=1e-5)


def test_each_row_of_an_input_may_be_a_dose():
    problem = Problem("u_t = I - 0.7*u", data=schedule("impulses", [3, 1, 3], [0.5, 2, 0.25]), **SPAN)
    assert solve(problem, solver="classical").solution(t=T) == pytest.approx(
        dosed(T, {1: 2, 3: 0.75}), abs=1e-5
    )


@SOLVERS
@pytest.mark.parametrize(
    "rows", [("hold", [0, 1, 3], [0, 2, 0]), ("smooth", [0, 1, 1, 3, 3, 5], [0, 0, 2, 2, 0, 0])]
)
def test_an_input_steps_exactly(solver, rows):
    result = solve(Problem("u_t = I - u", data=schedule(*rows), **SPAN), solver=solver)
    exact = 2 * (np.exp(-np.maximum(T - 3, 0)) - np.exp(-np.maximum(T - 1, 0)))
    assert result.valid and result.solution(t=T) == pytest.approx(exact, abs=2e-5)


def test_a_ramp_may_end_in_a_step():
    problem = Problem("u_t = I", data=schedule("smooth", [0, 0, 2, 2, 5], [9, 0, 2, -1, -1]), **SPAN)
    exact = np.minimum(T, 2) ** 2 / 2 - np.maximum(T - 2, 0)
    assert solve(problem, solver="classical").solution(t=T) == pytest.approx(exact, abs=1e-5)


def test_an_impulse_is_not_missed_where_the_network_cannot_break():
    problem = Problem("u_t = A*delta(t - 1) - 0.7*u", unknowns=["A"], **SPAN)
    t = np.arange(0.5, 5.1, 0.5)
    means = np.diff(3 / 0.7 * -np.expm1(-0.7 * np.maximum(np.append(0, t) - 1, 0))) / 0.5
    data = Data({"t": t, "u": means}, {"u": {"reads": "u", "window": 0.5}})
    assert_recovers(fit(problem, data), A=3)
    with pytest.raises(InputError, match="window of its own"):
        fit(problem, data, solver="network")


@pytest.mark.parametrize(
    ("equation", "message"),
    [
        ("u_t = delta(t - a)", "known time"),
        ("u_t = delta(t^2 - 1)", "known time"),
        ("u_t = a*delta(t - u)", "known time"),
        ("u_t = a*diff(delta(t - 1), t)", "lose its jumps"),
    ],
)
def test_an_impulse_needs_a_known_time(equation, message):
    with pytest.raises(InputError, match=message):
        fit(Problem(equation, unknowns=["a"]), {"t": T, "u": T})


def test_a_state_or_a_constant_may_still_be_called_delta():
    assert Problem("delta_t = 1/delta").models[""].states == ("delta",)
    table = simulate(Problem("u_t = delta", constants={"delta": 2}, **SPAN))
    assert table["u"].to_numpy() == pytest.approx(2 * table["t"])


GRID = np.linspace(0, 2.5, 26)
SQUARES = {"f": {"from": GRID, "to": GRID**2}}


@SOLVERS
def test_a_table_in_an_equation_and_in_a_sensor(solver):
    problem = Problem("u_t = -k*f(u)", unknowns=["k"], conditions=["u(t=0) = 2"], tables=SQUARES)
    data = Data({"t": T, "v": (2 / (1 + 1.4 * T)) ** 2 + 0.002 * white(51, 1)}, {"v": "f(u)"})
    assert_covers(fit(problem, data, solver=solver), 0.002, k=0.7)


def test_a_table_is_read_beside_its_problem_file(tmp_path):
    (tmp_path / "law.csv").write_text("A title\nu;rate (1/s)\n2;1,0\n0;0,0\n\n1;0,5\n")
    (tmp_path / "p.toml").write_text(
        'equations = ["u_t = -f(u)"]\nconditions = ["u(t=0) = 2"]\ndomain = { t = [0, 5] }\n'
        'tables = { f = { file = "law.csv", from = "u", to = "rate" } }'
    )
    result = solve(tmp_path / "p.toml", solver="classical")
    assert result.solution(t=T) == pytest.approx(2 * np.exp(-T / 2), abs=1e-5)
    assert str(tmp_path) not in result.report()


@pytest.mark.parametrize("seed", range(20))
def test_a_table_is_monotone_where_its_rows_are(seed):
    rng = np.random.default_rng(seed)
    x, y = np.cumsum(
        rng.exponential(size=(2, 12)) ** 3 * [[1], [-1]] * (rng.random((2, 12)) < [[1], [0.7]]), axis=1
    )
    problem = Problem("u_t = f(u)", tables={"f": {"from": x, "to": y}}, **SPAN)
    curve = interpolants(read(problem, forward=True).runs[0])["f"]
    assert curve(x) == pytest.approx(y)
    assert np.diff(curve(np.linspace(x[0], x[-1], 5000))).max() < 1e-9


@pytest.mark.parametrize(
    "run",
    [simulate, solve, lambda own: solve(own, solver="classical"), lambda own: fit(own, {"t": T, "u": T})],
)
def test_a_table_is_never_extrapolated(run):
    problem = Problem("u_t = f(u)", tables={"f": {"from": [0, 2], "to": [1, 1]}}, **SPAN)
    with pytest.raises(InputError, match="runs from 0 to 2, but the solution asks for it at"):
        run(problem)


@pytest.mark.parametrize(
    ("table", "message"),
    [
        ({"from": [1, 1, 2], "to": [1, 2, 3]}, "two values at 1"),
        ({"from": [1], "to": [1]}, "two rows"),
        ({"from": [1, 2], "to": [1, 2, 3]}, "The table 'f'"),
        ({"from": "c", "to": "U"}, "needs a file"),
    ],
)
def test_a_bad_table_is_refused(table, message):
    with pytest.raises(InputError, match=message):
        simulate(Problem("u_t = f(u)", tables={"f": table}, **SPAN))


def test_a_dense_table_keeps_its_impulses():
    problem = Problem("u_t = delta(t - 1) - 40*u", conditions=["u(t=0) = 1"], domain={"t": [0, 5]})
    result = solve(problem, solver="classical", tolerance=1e-8)
    assert result.solution(t=1.01) == pytest.approx(np.exp(-0.4), rel=1e-5)
