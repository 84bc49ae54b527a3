"""The names of a prediction's columns and experiments."""

import numpy as np
import pytest

import pdefit
from pdefit import Data, InputError, Problem


@pytest.fixture(scope="module")
def result():
    t = np.linspace(0, 2, 30)
    u = np.exp(-t) + 0.002 * np.random.default_rng(0).standard_normal(t.size)
    decay = Problem("u_t = -k*u", unknowns=["k"], conditions=["u(t=0) = 1"])
    return pdefit.fit(decay, Data({"t": t, "u": u}, experiment="1"), solver="classical")


@pytest.mark.parametrize(
    ("read", "message"),
    [
        ({"u_low": "5*u"}, "'u_low' already names a column"),
        ({"a": "u", "a_high": "5*u"}, "'a_high' already names a column"),
        ({"a_low": "u", "a": "5*u"}, "'a_low' already names a column"),
        (["a = u", "a = 5*u"], "'a' names two expressions"),
    ],
)
def test_no_column_replaces_another(result, read, message):
    with pytest.raises(InputError, match=message):
        result.predict({"t": [1.0]}, read=read)


def test_a_number_may_name_an_experiment(result):
    assert result.predict({"t": [1.0]}, experiment=1).u[0] == pytest.approx(np.exp(-1), abs=2e-3)
    with pytest.raises(InputError, match="no experiment '2'"):
        result.predict({"t": [1.0]}, experiment=2)
