"""Counts, limits, stated noises, windows and named experiments, against likelihoods that SciPy maximises."""

import numpy as np
import pandas as pd
import pytest
from scipy import stats
from scipy.optimize import minimize

from pdefit import Data, InputError, Problem, fit, simulate
from pdefit._readings.experiments import read
from tests.fitting import TIMES, assert_covers, assert_recovers, decay, decay_problem, failed, white

SOLVERS = pytest.mark.parametrize("solver", ["network", "classical"])


def likeliest(log_likelihood, *start):
    return minimize(lambda p: -np.sum(log_likelihood(*p)), start, method="Nelder-Mead", tol=1e-9).x


def assert_near(found, value, share=0.15):
    assert abs(found.value - value) < share * found.stderr


def series(columns, meanings, **keys):
    return read(decay_problem(data=Data(columns, meanings, **keys))).runs[0].series[0]


@SOLVERS
def test_each_reading_may_state_its_own_noise(solver):
    sd = np.where(np.arange(41) % 2, 0.2, 0.004)
    u = decay(TIMES) + sd * white(41, 1)
    data = Data(
        {"t": TIMES, "mV": 1e3 * u, "sd": 1e3 * sd}, {"mV": {"reads": "u", "sigma": "sd", "scale": 1e-3}}
    )
    result = fit(decay_problem(), data, solver=solver)
    assert result.valid and not failed(result)
    assert_near(result.params["k"], *likeliest(lambda k: stats.norm.logpdf(u, decay(TIMES, k), sd), 0.7))
    assert result.params["k"].stderr == pytest.approx(1 / np.linalg.norm(TIMES * decay(TIMES) / sd), rel=0.05)


@SOLVERS
@pytest.mark.parametrize("sigma", [0.2, None])
def test_a_reading_below_a_limit_says_only_that(solver, sigma):
    t = np.linspace(0, 5, 200)
    u = decay(t) + 0.2 * white(200, 1)
    below = u < 0.5

    def tobit(k, sd=0.2):
        noise = stats.norm(decay(t, k), sd)
        return np.where(below, noise.logcdf(0.5), noise.logpdf(u))

    cells = np.where(below, "<0.5", u.astype(str))
    result = fit(
        decay_problem(), Data({"t": t, "u": cells}, {"u": {"reads": "u", "sigma": sigma}}), solver=solver
    )
    assert result.valid and "flat_runs" not in failed(result)
    k = likeliest(tobit, *(0.7, 0.2)[: 2 - bool(sigma)])[0]
    assert_near(result.params["k"], k, 0.25)
    curvature = -np.diff([tobit(k + step).sum() for step in (-1e-3, 0, 1e-3)], 2)[0] / 1e-6
    assert result.params["k"].stderr == pytest.approx(curvature**-0.5, rel=0.2)
    assert result.traces[0].fitted == pytest.approx(decay(t, result.params["k"].value), abs=1e-3)


def test_limits_mean_what_such_cells_mean():
    t = [0, 1, 2, 3]
    typed = series({"t": t, "u": ["> 125", "7,5", "≤0,1", "<= 0,1"]}, {})
    stated = series({"t": t, "u": [130, 7.5, 0.1, 0.0]}, {"u": {"reads": "u", "limits": [0.1, 125]}})
    for own in (typed, stated):
        assert list(own.values) == [125, 7.5, 0.1, 0.1] and list(own.sides) == [1, 0, -1, -1]
    turned = series({"t": t, "u": ["1", "2", "3", ">4"]}, {"u": {"reads": "u", "scale": -1}})
    assert (turned.values[-1], turned.sides[-1]) == (-4, -1)


def counted(counts, **settings):
    problem = Problem("u_t = -k*u", unknowns=["k"], conditions=["u(t=0) = 300"])
    return fit(
        problem, Data({"t": 2 * TIMES, "n": counts}, {"n": {"reads": "u", "noise": "counts"}}), **settings
    )


@SOLVERS
def test_counts_with_many_zeros_give_poissons_estimate(solver):
    counts = np.random.default_rng(3).poisson(150 * decay(2 * TIMES))
    result = counted(counts, solver=solver)
    assert result.valid and not result.traces[0].spikes.any() and np.sum(counts == 0) > 3
    best = likeliest(lambda k: stats.poisson.logpmf(counts, 150 * decay(2 * TIMES, k)), 0.7)
    assert_near(result.params["k"], *best, 0.3)
    information = np.sum((2 * TIMES) ** 2 * 150 * decay(2 * TIMES))
    assert result.params["k"].stderr == pytest.approx(information**-0.5, rel=0.3)


def test_counts_that_scatter_more_give_the_negative_binomials():
    means = 150 * decay(2 * TIMES)
    counts = np.random.default_rng(1).negative_binomial(5, 5 / (5 + means))
    result = counted(counts)
    best = likeliest(lambda k, n: stats.nbinom.logpmf(counts, n, n / (n + 150 * decay(2 * TIMES, k))), 0.7, 5)
    assert_near(result.params["k"], best[0], 0.3)
    information = np.sum((2 * TIMES) ** 2 * means / (1 + means / 5))
    assert result.params["k"].stderr == pytest.approx(information**-0.5, rel=0.3)


@SOLVERS
def test_a_reading_may_be_the_mean_over_a_window(solver):
    t = np.arange(1.5, 6, 0.25)
    data = Data({"t": t, "u": (decay(t - 1.5) - decay(t)) / 0.7 / 1.5}, {"u": {"reads": "u", "window": 1.5}})
    assert_recovers(fit(decay_problem(), data, solver=solver), rel=2e-4, k=0.7)


def test_a_simulation_reads_as_the_columns_say():
    columns = {"t": "t", "mean": {"reads": "u", "window": 1}, "n": {"reads": "1e4*u", "noise": "counts"}}
    table = simulate(decay_problem(data=Data("a.csv", columns), simulate={"at": {"t": [1, 2]}}), {"k": 0.7})
    assert table["mean"].to_numpy() == pytest.approx((decay(table["t"] - 1) - decay(table["t"])) / 0.7)
    assert np.all(table["n"] % 1 == 0) and table["n"].to_numpy() == pytest.approx(
        1e4 * decay(table["t"]), 0.05
    )


@pytest.mark.parametrize(
    ("meaning", "cells", "message"),
    [
        ({"noise": "counts"}, [3, -1, 2], "a count must be a whole number"),
        ({"noise": "counts"}, [3, 1.5, 2], "a count must be a whole number"),
        ({"noise": "counts", "scale": 2}, [3, 1, 2], "take no sigma"),
        ({"sigma": "sd"}, [3, 1, 2], "index 2, column 'sd': each reading needs"),
        ({"sigma": "error"}, [3, 1, 2], "no column matches 'error'"),
        ({"limits": [2, 1]}, [3, 1, 2], "low below high"),
        ({"window": 0}, [3, 1, 2], "above zero"),
        ({"between": "hold"}, [3, 1, 2], "belongs to an input"),
        ({}, ["3", "<LOQ", "2"], "is not a number"),
    ],
)
def test_bad_readings_are_refused(meaning, cells, message):
    with pytest.raises(InputError, match=message):
        series({"t": [0, 1, 2], "u": cells, "sd": [1, 1, 0]}, {"u": {"reads": "u", **meaning}})


def subjects(rates):
    t = np.linspace(0.5, 4, 8)
    rows = [
        (name, *row)
        for n, (name, k) in enumerate(rates.items())
        for row in zip(t, decay(t, k) + 0.01 * white(8, n), strict=True)
    ]
    return pd.DataFrame(rows, columns=["ID", "t", "u"])


def test_a_column_names_the_experiments():
    frame = subjects({7: 0.3, 10: 0.6, 2: 0.9, 5: 9.0}).sort_values("t", kind="stable")
    problem = decay_problem(unknowns={"k": {"each": True}})
    result = fit(problem, Data(frame, by="ID", exclude={"ID": 5}))
    assert list(result.solutions) == ["7", "10", "2"]
    assert_covers(result, 0.02, **{"k[7]": 0.3, "k[10]": 0.6, "k[2]": 0.9})


def test_a_file_of_doses_is_split_alike_and_may_lack_a_subject():
    doses = Data(
        {"ID": ["a"], "t": [1.0], "mg": [5.0]}, {"mg": {"input": "D", "between": "impulses"}}, by="ID"
    )
    problem = Problem(
        "u_t = D - k*u", unknowns=["k"], data=[Data(subjects({"a": 1, "b": 1}), by="ID"), doses]
    )
    assert [list(run.inputs["D"].values) for run in read(problem).runs] == [[5], []]


def test_a_simulation_writes_the_column_that_names_its_experiments():
    own = {name: {"conditions": [f"u(t=0) = {start}"]} for name, start in (("a", 2), ("b", 4))}
    problem = decay_problem(experiments=own, domain={"t": [0, 2]}, data=Data("new.csv", by="ID"))
    table = simulate(problem, {"k": 0.7})
    assert list(table.groupby("ID")["u"].max()) == pytest.approx([2, 4])
    assert_recovers(fit(problem, table), k=0.7)


def test_a_row_without_an_experiment_is_refused():
    with pytest.raises(InputError, match="names no experiment"):
        fit(decay_problem(), Data(subjects({"a": 1, " ": 1}), by="ID"))


@pytest.mark.parametrize("solver", ["auto", "classical"])
def test_many_runs_each_get_their_own_rate_and_band(solver):
    rates, runs = np.geomspace(0.3, 3, 9), np.arange(9).repeat(20)
    t = np.tile(np.linspace(0.1, 3, 20), 9) * (1 + runs / 10)
    table = {"ID": runs, "t": t, "u": 2 * np.exp(-rates[runs] * t) + 0.005 * white(len(t))}
    problem = Problem(
        "u_t = -k*u", conditions="u(t=0) = 2", unknowns={"k": {"each": True}}, data=Data(table, by="ID")
    )
    result = fit(problem, solver=solver)
    assert_covers(result, 0.01, **{f"k[{n}]": k for n, k in enumerate(rates)})
    k, solution = result.params["k[5]"], result.solutions["5"]
    value, low, high = solution.band(t=1.0)
    assert solution.domain["t"] == pytest.approx((0, 4.5))
    assert value == pytest.approx(2 * np.exp(-k.value), rel=1e-4)
    assert high - low == pytest.approx(value * np.ptp(k.interval), rel=0.1)


def test_a_file_whose_rows_nearly_all_lie_below_the_limit(tmp_path):
    rows = ["ID,t,u", "a,1,0.5", *(f"a,{t},<0.01" for t in range(2, 100))]
    (tmp_path / "a.csv").write_text("\n".join(rows) + "\n")
    (series,) = read(Problem("u_t = -u", data=Data(tmp_path / "a.csv", by="ID"))).runs[0].series
    assert series.values[:2].tolist() == [0.5, 0.01] and series.censored.sum() == 98


def test_replicates_with_white_noise_have_the_error_of_least_squares():
    t = np.repeat(np.linspace(0.5, 3, 8), 20)
    table = {"t": t, "u": decay(t) + 0.02 * white(len(t))}
    result = fit(decay_problem(), table, solver="classical")
    assert not failed(result)
    assert result.params["k"].stderr == pytest.approx(0.02 / np.linalg.norm(t * decay(t)), rel=0.1)
    backwards = {name: column[::-1] for name, column in table.items()}
    assert fit(decay_problem(), backwards, solver="classical").params == result.params
