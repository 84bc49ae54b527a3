"""Shocks, solitons and phase fronts, on the data of Raissi, Perdikaris and Karniadakis (2019)."""

from functools import cache
from pathlib import Path

import numpy as np

from pdefit import Problem

from .case import Case
from .figures import MOSTLY_VALID, Array, coverage, error, field_error
from .sampling import grid, noisy, table

BURGERS = "u_t + a*u*u_x = nu*u_xx"
BURGERS_TRUTH = {"a": 1.0, "nu": 0.01 / np.pi}
BURGERS_CONDITIONS = ("u(t=0) = -sin(pi*x)", "u(x=-1) = 0", "u(x=1) = 0")


@cache
def _field(data: Path, name: str, time: str, state: str) -> dict[str, Array]:
    from scipy.io import loadmat

    stored = loadmat(data / "raissi" / name)
    return table(grid(x=stored["x"].ravel(), t=stored[time].ravel()), u=stored[state])


def _pick(seed: int, field: dict[str, Array], count: int, *times: float) -> dict[str, Array]:
    """`count` random readings of the field, or that many at each of some times."""
    rng = np.random.default_rng(seed)
    pools = [np.flatnonzero(np.isclose(field["t"], t)) for t in times] or [np.arange(field["t"].size)]
    rows = np.concatenate([rng.choice(pool, count, replace=False) for pool in pools])
    return {name: column[rows] for name, column in field.items()}


def _burgers_readings(seed: int, data: Path) -> dict[str, Array]:
    return _pick(seed, _field(data, "burgers_shock.mat", "t", "usol"), 2000)


def burgers(seed: int, data: Path) -> Case:
    problem = Problem(BURGERS, unknowns=list(BURGERS_TRUTH), data=_burgers_readings(seed, data))
    figures = [
        error("a", BURGERS_TRUTH["a"], 1e-4, over="median", published="0.096%"),
        error("nu", BURGERS_TRUTH["nu"], 2e-4, over="median", published="0.47%"),
    ]
    return Case(problem, BURGERS_TRUTH, figures, seconds=15, draws=10)


def burgers_noisy(seed: int, data: Path) -> Case:
    readings = _burgers_readings(seed, data)
    readings["u"] = noisy(seed, readings["u"])
    problem = Problem(BURGERS, unknowns=list(BURGERS_TRUTH), conditions=BURGERS_CONDITIONS, data=readings)
    figures = [
        error(name, BURGERS_TRUTH[name], 1.2 * limit, over="rms", draws=20, published=f"limit {limit:.3%}")
        for name, limit in {"a": 4.7e-4, "nu": 4.3e-3}.items()
    ]
    figures += [coverage(name, value, 0.88) for name, value in BURGERS_TRUTH.items()]
    return Case(problem, BURGERS_TRUTH, figures, seconds=15, draws=50, verdict=MOSTLY_VALID)


def kdv(seed: int, data: Path) -> Case:
    """Two snapshots, with nothing read between them."""
    truth = {"a": 1.0, "b": 0.0025}
    problem = Problem(
        "u_t + a*u*u_x + b*u_xxx = 0",
        unknowns=list(truth),
        periodic=["x"],
        domain={"x": (-1, 1)},
        data=_pick(seed, _field(data, "KdV.mat", "tt", "uu"), 200, 0.2, 0.8),
    )
    figures = [error("a", truth["a"], 4e-5), error("b", truth["b"], 4e-5, published="0.008%")]
    return Case(problem, truth, figures, seconds=60)


def allen_cahn(seed: int, data: Path) -> Case:
    truth = {"D": 1e-4, "k": 5.0}
    problem = Problem(
        "u_t = D*u_xx + k*(u - u^3)",
        unknowns=list(truth),
        periodic=["x"],
        domain={"x": (-1, 1)},
        data=_pick(seed, _field(data, "AC.mat", "tt", "uu"), 2000),
    )
    return Case(problem, truth, [error("D", truth["D"], 0.01), error("k", truth["k"], 5e-4)], seconds=60)


def cole_hopf(x: Array, t: Array) -> Array:
    """Burgers' exact solution. The trapezoid rule converges geometrically on its Gaussian integrals."""
    nu = BURGERS_TRUTH["nu"]
    top = bottom = np.zeros_like(x)
    for s in np.linspace(-12, 12, 241):
        angle = np.pi * (x - np.sqrt(4 * nu * t) * s)
        weight = np.exp(-np.cos(angle) / (2 * np.pi * nu) - s**2)
        top, bottom = top - np.sin(angle) * weight, bottom + weight
    return top / bottom


def burgers_forward(seed: int = 0) -> Case:
    problem = Problem(BURGERS, constants=BURGERS_TRUTH, conditions=BURGERS_CONDITIONS, domain={"t": (0, 1)})
    at = grid(x=np.linspace(-1, 1, 256), t=np.linspace(0, 1, 101))
    figure = field_error(at, cole_hopf, 1e-5, published="about 0.2% with Adam and L-BFGS")
    return Case(problem, {}, [figure], seconds=60)
