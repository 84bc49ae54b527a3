"""What the tests that train have in common: closed forms, readings of them, and judging a result."""

import numpy as np
import pytest

from pdefit import Problem

ROD_CONDITIONS = ["u(t=0) = sin(pi*x)", "u(x=0) = 0", "u(x=1) = 0"]
KAPPA = 0.05
TIMES = np.linspace(0, 5, 41)


def rod(x, t, kappa=KAPPA):
    return np.sin(np.pi * x) * np.exp(-kappa * np.pi**2 * t)


def rod_problem(**keys):
    usual = {"unknowns": ["kappa"], "conditions": ROD_CONDITIONS, "domain": {"x": [0, 1], "t": [0, 5]}}
    return Problem("u_t = kappa*u_xx", **usual | keys)


def decay(t, k=0.7):
    return 2 * np.exp(-k * t)


def decay_problem(**keys):
    return Problem("u_t = -k*u", **{"unknowns": ["k"], "conditions": ["u(t=0) = 2"]} | keys)


def white(shape, seed=0):
    return np.random.default_rng(seed).standard_normal(shape)


def readings(exact, noise=0.0, **axes):
    """A long table of `exact` at every combination of the axes' points."""
    points = {name: a.ravel() for name, a in zip(axes, np.meshgrid(*axes.values()), strict=True)}
    clean = exact(**points)
    return {**points, "u": clean + noise * white(clean.shape)}


def rod_readings(noise=0.0):
    return readings(rod, noise, x=np.linspace(0.1, 0.9, 9), t=TIMES)


def failed(result):
    """The messages of the failed checks, by name."""
    return {check.name: check.message for check in result.checks if not check.passed}


def assert_recovers(result, rel=1e-3, **truth):
    assert result.valid, str(result)
    assert {name: result.params[name].value for name in truth} == pytest.approx(truth, rel=rel, abs=0)


def assert_covers(result, rel, **truth):
    """The truth is within three standard errors, and those are no more than `rel` of it."""
    assert result.valid, str(result)
    for name, value in truth.items():
        found = result.params[name]
        assert abs(found.value - value) < 3 * found.stderr < 3 * rel * abs(value), str(result)


def relative_error(found, exact):
    return np.linalg.norm(found - exact) / np.linalg.norm(exact)
