"""A saved fit of each format must always open, and give the numbers that it gave then. Never make one anew.

Format 1 is `u_t = kappa*u_xx + q`, with `q` a function of x, fitted to noisy readings of
sin(pi x) (1 - exp(-t/2)). Format 2 is a classical fit of a heated rod, with units, an input
and a derived value.
"""

import math
from pathlib import Path

import pytest

from pdefit import InputError, load

SAVED = Path(__file__).parent / "saved-format-1"
PREDICTED = {
    "x": [0.25, 0.5],
    "t": [1.0, 4.0],
    "u": [0.27965079, 0.86390647],
    "u_low": [0.27808413, 0.86227450],
    "u_high": [0.28121746, 0.86553844],
    "q": [0.36167261, 0.49857130],
    "q_low": [0.35653993, 0.49424806],
    "q_high": [0.36680528, 0.50289455],
}


def test_it_keeps_its_estimates():
    result = load(SAVED)
    assert result.valid
    assert result.params["kappa"].value == pytest.approx(0.05096884)
    assert result.params["kappa"].interval == pytest.approx((0.05047145, 0.05146623))


def test_it_predicts_with_bands():
    table = load(SAVED).predict({"x": PREDICTED["x"], "t": PREDICTED["t"]})
    assert table.to_dict("list") == {name: pytest.approx(column) for name, column in PREDICTED.items()}


def test_a_new_question_needs_a_new_fit():
    for keys in (
        {"read": ["2*u"]},
        {"changes": {"constants": {"kappa": 1}}},
        {"at": {"x": [0.5], "t": [9.0]}},
    ):
        with pytest.raises(InputError, match=r"saved by pdefit 0\.1\.0.* Fit it again"):
            load(SAVED).predict(**{"at": {"x": [0.5], "t": [1.0]}} | keys)


def test_format_2_keeps_its_solution_and_answers_new_questions():
    result = load(SAVED.with_name("saved-format-2"))
    assert (result.solver, load(SAVED).solver) == ("classical", "network")
    assert (result.params["kappa"].value, result.params["kappa"].unit) == (
        pytest.approx(499.848566),
        "cm^2/s",
    )
    assert result.derived["warm_at"].interval == pytest.approx((1.37555966, 1.38079340))
    table = result.predict({"x": [0.25, 0.5], "t": [1.0, 4.0]})
    assert table["u"].tolist() == pytest.approx([21.11630973, 23.49058224])
    assert table["u_high"].tolist() == pytest.approx([21.11742057, 23.50103406])
    rate = 499.848566e-4 * math.pi**2
    later = result.predict({"x": [0.5], "t": [8.0]})["u"][0]
    assert later == pytest.approx(20 + 2 * (1 - math.exp(-8 * rate)) / rate, abs=1e-3)


def test_it_still_makes_a_report():
    assert "0.05097" in load(SAVED).report()
