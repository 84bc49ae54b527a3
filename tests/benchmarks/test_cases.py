"""The quick benchmark cases meet their targets."""

import pytest

from benchmarks import cases

QUICK = [
    *("rod", "rod-exact", "rod-units", "rod-forward", "rod-sparse"),
    *cases.GROUPS["equations"],
    *cases.GROUPS["verdicts"],
    *("steady-law-clean", "potential-square", "potential-sin5"),
]


QUICK_JOBS = ["laser-flash", "drum", "tracer-one-depth", "two-layers", "logistic"]
QUICK_JOBS += ["sparse-oscillator", "noisy-oscillator", "predator-prey"]


@pytest.mark.parametrize("name", QUICK)
def test_case_by_the_network(name):
    case = cases.make(name, solver="network")
    assert not case.misses(case.run())


@pytest.mark.parametrize(
    "name", [*QUICK_JOBS, *cases.GROUPS["verdicts"], "rod-forward", "beam", "lorenz", "mean-sensor"]
)
def test_case_by_both_solvers(name):
    case = cases.make(name)
    assert not case.misses(case.run())
