"""What is asked after a fit: derived values, forecasts, other schedules, and where to measure next."""

import itertools
from collections.abc import Callable
from dataclasses import replace
from functools import cache
from typing import Any

import numpy as np

import pdefit
from pdefit import Data

from . import apparatus, functions, jobs, rod
from .case import Case
from .closed_forms import heated_layers
from .figures import MOSTLY_VALID, Array, Figure
from .sampling import grid
from .solvers import conduct, integrate

DRAWS = 50


def _covered(name: str, share: Callable[[Any], float]) -> Figure:
    return Figure(f"{name} covered", share, least=0.88, over="mean", draws=DRAWS)


def _derived(name: str, truth: float) -> Figure:
    return _covered(name, lambda r: r.derived[name].interval[0] <= truth <= r.derived[name].interval[1])


def _band(name: str, at: dict[str, Array], truth: Array, **asked: Any) -> Figure:
    """The share of the true curve that lies in the band."""
    points = dict(zip(at, map(np.ravel, np.broadcast_arrays(*at.values())), strict=True))

    def share(result: Any) -> float:
        table = result.predict(points, **asked)
        return float(
            np.mean((table[f"{name}_low"] <= truth.ravel()) & (truth.ravel() <= table[f"{name}_high"]))
        )

    return _covered(f"{name} band", share)


def _asking(problem: pdefit.Problem, *figures: Figure) -> Case:
    return Case(problem, {}, figures, draws=DRAWS, verdict=MOSTLY_VALID)


def conductivity(seed: int = 0) -> Case:
    """From a flash's diffusivity and a density that was measured apart."""
    case = jobs.case(seed, jobs.laser_flash)
    density = np.random.default_rng([seed, 1]).normal(7900, 20)
    unknowns = {**case.problem.unknowns, "rho": {"prior": [density, 20]}}
    problem = replace(case.problem, unknowns=unknowns, derived={"k": "alpha*rho*500"})
    return _asking(problem, _derived("k", case.truth["alpha"] * 7900 * 500))


def _rise(x: Array, t: Array) -> Array:
    return heated_layers(x[:, None], t, (0.01, 0.03), (45, 0.15), (3.8e6, 6e5), 0.01, 10.0)


def wall_schedule(seed: int = 0) -> Case:
    t, switches = np.arange(1.0, 7201), [305, 1505, 2405, 3005]
    near, far = 2000 * apparatus.switched(lambda own: _rise(np.array([0.005, 0.03]), own), t, switches)
    derived = {"t60": "when(T(x=0.005) = 60)", "peak": "highest(-k*T_x(x=0.03), t)"}
    at = grid(x=[0.0, 0.015, 0.03], t=np.linspace(600, 9000, 15))
    other = 20 + 700 * apparatus.switched(lambda own: _rise(at["x"][:, 0], own), at["t"][0], [100, 5000])
    schedule = Data(
        {"t": [0.0, 100.0, 5000.0], "q": [0.0, 700.0, 0.0]}, {"q": {"input": "q", "between": "hold"}}
    )
    return _asking(
        replace(jobs.case(seed, apparatus.wall).problem, derived=derived),
        _derived("t60", float(np.interp(40, near[400:1500], t[400:1500]))),
        _derived("peak", 10 * float(far.max())),
        _band("T", at, other, changes={"conditions": ["-k*T_x(x=0) = q"], "data": [schedule]}),
    )


def four_more_weeks(seed: int = 0) -> Case:
    """From the counts up to the peak."""

    def rate(_: float, y: Array) -> list[float]:
        infections = 0.36 * y[0] * y[2] / 5e5
        return [-infections, infections - y[1] / 3, y[1] / 3 - y[2] / 5]

    days = np.arange(105.0, 127, 7)
    truth, problem = integrate(rate, [5e5, 20, 20], days), apparatus.weekly_cases(seed).problem
    return _asking(
        replace(problem, domain={"t": [0, 98]}),
        _band("I", {"t": days}, truth[2]),
        _band("cases", {"t": days}, 0.7 * truth[1], read={"cases": "7*rho*E/3"}),
    )


@cache
def _longer_burn() -> tuple[dict[str, Array], Array]:
    at = grid(x=np.linspace(0.05, 0.95, 19), t=np.linspace(6, 10, 5))
    return at, conduct(lambda x, u: rod.KAPPA, np.zeros_like, at, functions.ramped_flame)


def longer_burn(seed: int = 0) -> Case:
    return _asking(functions.burner_shape(seed).problem, _band("u", *_longer_burn()))


def _exact_errors(x: Array) -> Array:
    """The relative errors of kappa and q by least squares, since u is q/kappa times a function of kappa*t."""
    t = rod.SENSORS["t"][:1]
    u, rate = (
        rod.series(x[:, None], t),
        (rod.series(x[:, None], 1.0001 * t) - rod.series(x[:, None], 0.9999 * t)) / 2e-4,
    )
    rows = np.array([(rate - u).ravel(), u.ravel()]) / rod.NOISE
    return np.sqrt(np.diag(np.linalg.inv(rows @ rows.T)))


@cache
def _foreseen(add: int) -> pdefit.Design:
    at = {name: np.unique(own) for name, own in rod.SENSORS.items()}
    problem = replace(rod.rod_problem((), conditions=True), simulate={"at": at})
    return pdefit.design(problem, rod.TRUTH, noise=rod.NOISE, add=add)


@cache
def _over_the_best() -> float:
    """The error of kappa with the three sensors chosen, over that with the best three of 26 places."""
    given = rod.SENSORS["x"][:, 0]
    triples = itertools.combinations_with_replacement(np.linspace(0, 0.5, 26), 3)
    best = min(_exact_errors(np.r_[given, own])[0] for own in triples)
    return float(_exact_errors(np.r_[given, [own["x"] for own in _foreseen(3).sensors]])[0] / best)


def foreseen_errors(seed: int = 0) -> Case:
    def scatter(name: str) -> Figure:
        def ratio(result: Any) -> float:
            return (result.params[name].value - rod.TRUTH[name]) / _foreseen(0).stderr[name]

        return Figure(f"{name} scatter over foreseen", ratio, 1.1, 0.9, "rms", "x", draws=200)

    placed = Figure("three more over the best", lambda _: _over_the_best(), 1.05, unit="x")
    return replace(rod.sensors(seed), figures=[*map(scatter, rod.TRUTH), placed])


CASES: dict[str, Callable[..., Case]] = {
    "flash-conductivity": conductivity,
    "wall-schedule": wall_schedule,
    "four-more-weeks": four_more_weeks,
    "longer-burn": longer_burn,
    "foreseen-errors": foreseen_errors,
}
