"""The evidence and the search among terms, on straight lines whose fits are known in closed form."""

from dataclasses import replace

import numpy as np
import pytest
from scipy.signal import lfilter

from pdefit import Data, InputError, Problem, Unknown
from pdefit._choosing.evidence import Candidate, common_noise
from pdefit._choosing.subsets import QuadraticModel
from pdefit._choosing.terms import shortened, without
from pdefit._policy import POLICY
from pdefit._readings.experiments import read
from pdefit._statistics.sensors import sensors_of

T = np.linspace(0, 1, 300)


def white(seed, level=0.05):
    return level * np.random.default_rng(seed).normal(size=len(T))


def polynomial(values, degree):
    residual = np.polyval(np.polyfit(T, values, degree), T) - values
    return Candidate(residual, np.ones(len(T), bool), degree + 1, 0.0, np.vander(T, degree + 1))


def ruler(values, fits, sigma=None, plain=False):
    data = Data({"t": T, "u": values}, columns={"t": "t", "u": {"reads": "u", "sigma": sigma}})
    return common_noise(sensors_of(read(Problem("u_t = a", unknowns=["a"], data=data)).runs), fits, plain)


def for_a_curve(values, fits=None, **noise):
    """How far the readings favour a parabola over a line."""
    line, curve = fits or (polynomial(values, 1), polynomial(values, 2))
    judge = ruler(values, [line, curve], **noise)
    return judge.cost(line) - judge.cost(curve)


def test_a_term_is_favoured_only_where_there_is_one():
    assert for_a_curve(T + 0.3 * T**2 + white(0)) > POLICY.decisive
    assert max(for_a_curve(T + white(seed)) for seed in range(20)) < 0


def test_the_evidence_is_the_same_in_any_units():
    values = T + 0.3 * T**2 + white(0)
    assert for_a_curve(273 - 1e4 * values) == pytest.approx(for_a_curve(values))
    assert for_a_curve(1e-9 * values) == pytest.approx(for_a_curve(values))


def test_slow_noise_is_not_taken_for_a_term():
    records = [T + lfilter([0.3], [1, -0.95], white(seed)) for seed in range(20)]
    assert max(map(for_a_curve, records)) < 0
    assert sum(for_a_curve(values, plain=True) > 0 for values in records) > 5


def test_a_stated_noise_gives_chi_square_unless_it_is_too_small():
    values = T + 0.3 * T**2 + white(0)
    line, curve = polynomial(values, 1), polynomial(values, 2)
    gain = (line.residual @ line.residual - curve.residual @ curve.residual) / 0.1**2
    price = np.log1p(len(T) * values.var() / 0.1**2)
    assert for_a_curve(values, sigma=0.1) == pytest.approx(gain - price, abs=1e-3)
    assert for_a_curve(values, sigma=0.001) == pytest.approx(for_a_curve(values))


def test_a_spike_counts_for_no_candidate():
    values = T + white(0)
    line, curve = polynomial(values, 1), polynomial(values, 2)
    spike = np.arange(len(T)) == 40
    spiked = replace(line, residual=line.residual + 5 * spike), replace(curve, used=~spike)
    assert for_a_curve(values, spiked) == pytest.approx(for_a_curve(values), abs=0.5)


def test_numerical_error_is_no_evidence_but_a_small_misfit_is():
    def missing_by(*shares):
        fits = [
            Candidate(s * np.sin(9 * T), np.ones(len(T), bool), n, 0.0, np.vander(T, n))
            for n, s in enumerate(shares, 2)
        ]
        return for_a_curve(T, fits)

    assert missing_by(1e-5, 1e-9) < -POLICY.decisive
    assert missing_by(1e-3, 1e-9) > POLICY.decisive


def test_following_the_noise_with_a_free_edge_gains_nothing():
    values = T + white(0)
    line = polynomial(values, 1)
    free = replace(line, residual=line.residual * (1 - 30 / len(T)) ** 0.5, absorbed=30.0)
    assert for_a_curve(values, [line, free]) < -POLICY.decisive


def quadratic(design, values, low=-np.inf):
    """The last column is not optional."""
    columns = {name: [n] for n, name in enumerate("abc")}
    return QuadraticModel.of(
        columns, design.T @ design, np.array(values), np.full(4, low), np.full(4, np.inf)
    )


def test_each_set_of_terms_is_foreseen_exactly_even_if_they_are_collinear():
    design = np.column_stack([T, 1e6 * T**2, T + T**2, np.ones(len(T))])
    values = [1.0, 1e-6, 0.0, 2.0]
    rises = quadratic(design, values).rises
    assert len(rises) == 8
    for terms, rise in rises.items():
        kept = design[:, [*("abc".index(name) for name in terms), 3]]
        left = design @ values - kept @ np.linalg.lstsq(kept, design @ values)[0]
        assert rise == pytest.approx(left @ left, abs=1e-8)
    assert rises[frozenset("c")] < 1e-8 < rises[frozenset("a")]


def test_a_set_that_breaks_a_bound_is_not_offered():
    design = np.column_stack([T, -(T**2), T**3, np.ones(len(T))])
    rises = quadratic(design, [1.0, 0.01, 0.01, 0.0], low=0.0).rises
    assert frozenset("a") in rises
    assert frozenset("b") not in rises


def test_dropped_terms_leave_the_equation_with_the_unknowns_that_only_they_held():
    problem = Problem(
        "u_t + a*u = a*exp(-b*u) - 1e-3*c*u^-2 + (c - a)*t - a*t",
        unknowns=["a", "b", "c"],
        data={"t": T, "u": 1 + T},
    )
    reduced, _ = without(problem, ["a"])
    assert list(reduced.unknowns) == ["c"]
    assert shortened(reduced) == ["u_t = - 1e-3*c*u^-2 + (c - a)*t"]
    assert shortened(without(problem, ["a", "c"])[0]) == ["u_t = 0"]


@pytest.mark.parametrize(
    ("keys", "words"),
    [
        ({"optional": "yes"}, "optional"),
        ({"optional": True, "of": ["x"]}, "unknown constant"),
        ({"optional": True, "min": 1}, "allow zero"),
        ({"optional": True, "prior": [1, 2]}, "no prior"),
    ],
)
def test_an_optional_unknown_must_be_a_constant_that_can_be_zero(keys, words):
    with pytest.raises(InputError, match=words):
        Unknown(**keys)
