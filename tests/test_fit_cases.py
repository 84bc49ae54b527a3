"""The quick benchmark cases meet their targets."""

import pytest

from benchmarks import cases

QUICK = [
    *("rod", "rod-exact", "rod-units", "rod-forward", "rod-sparse"),
    *cases.GROUPS["equations"],
    *cases.GROUPS["verdicts"],
    *("steady-law-clean", "potential-square", "potential-sin5"),
]


@pytest.mark.parametrize("name", QUICK)
def test_case(name):
    case = cases.make(name)
    assert not case.misses(case.run())
