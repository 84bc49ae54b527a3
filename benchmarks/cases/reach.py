"""Fields with much structure, and published records, for the network alone."""

from collections.abc import Callable
from dataclasses import replace
from functools import cache, partial
from typing import Any

import numpy as np

from pdefit import Problem

from . import fields, fronts, spectral
from .case import Case
from .figures import Array, Figure, distance, errors, field_error, relative_l2
from .sampling import grid, noisy, scatter, table, zero_at

SQUARE = {"x": (0, 1), "y": (0, 1)}
EDGES = zero_at("x=0", "x=1", "y=0", "y=1")
# The horizontal speed up the middle of the cavity, by Reynolds number: Ghia, Ghia and Shin (1982), Table I,
# from public transcriptions that agree with each other.
GHIA_HEIGHTS = np.array([7, 8, 9, 13, 22, 36, 58, 64, 79, 94, 109, 122, 123, 124, 125])
GHIA = {
    400: [-0.08186, -0.09266, -0.10338, -0.14612, -0.24299, -0.32726, -0.17119, -0.11477, 0.02135, 0.16256,
          0.29093, 0.55892, 0.61756, 0.68439, 0.75837],
    1000: [-0.18109, -0.20196, -0.22220, -0.29730, -0.38289, -0.27805, -0.10648, -0.06080, 0.05702, 0.18719,
           0.33304, 0.46604, 0.51117, 0.57492, 0.65928],
}  # fmt: skip


def _with(case: Case, **settings: Any) -> Case:
    return replace(case, problem=replace(case.problem, settings=settings))


def kuramoto(seed: int = 0, noise: float = 0.0) -> Case:
    x, t, u = spectral.kuramoto()
    truth = dict.fromkeys("abc", -1.0)
    data = table(grid(x=x, t=t), u=noisy(seed, u, noise))
    figures = [Figure("error", partial(distance, truth), 3, unit=" SE")] if noise else errors(truth, 1e-4)
    return Case(
        Problem("u_t = a*u*u_x + b*u_xx + c*u_xxxx", unknowns=list(truth), data=data), truth, figures, 30
    )


def many_scales(seed: int = 0) -> Case:
    def exact(x: Array, y: Array, t: Array) -> Array:
        return np.sin(20 * np.pi * x) * np.sin(np.pi * y) * np.exp(-(1 + 1 / 25**2) * t)

    problem = Problem(
        "u_t = u_xx/(500*pi)^2 + u_yy/pi^2",
        conditions=[*EDGES, "u(t=0) = sin(20*pi*x)*sin(pi*y)"],
        domain={**SQUARE, "t": (0, 5)},
        settings={"tolerance": 1e-3},
    )
    return Case(
        problem, {}, [field_error(scatter(1, 5000, problem.domain), exact, 1e-3, published="1.7%")], 60
    )


def long_heating(seed: int = 0) -> Case:
    def error(result: Any) -> float:
        x, t, u = spectral.long_heating()
        return relative_l2(result.solution(**grid(x=x[::3], y=x[::3], t=t[::2])), u[::3, ::3, ::2])

    problem = Problem(
        "u_t = 0.001*lap(u) + 5*sin(u^2)*(1 + 2*sin(pi*t/4))*sin(4*pi*x)*sin(2*pi*y)",
        conditions=[*EDGES, "u(t=0) = sin(4*pi*x)*sin(3*pi*y)"],
        domain={**SQUARE, "t": (0, 100)},
        settings={"tolerance": 0.05, "effort": 10},
    )
    return Case(problem, {}, [Figure("field", error, 0.05, published="99.9%")], 600)


def cavity(seed: int = 0, reynolds: int = 400, seconds: float = 60) -> Case:
    def error(result: Any) -> float:
        return relative_l2(result.solution(x=0.5, y=GHIA_HEIGHTS / 128)["u"], np.array(GHIA[reynolds]))

    walls = [f"{name}({side}) = 0" for name in "uv" for side in ("x=0", "x=1", "y=0")]
    problem = Problem(
        ["u*u_x + v*u_y + p_x = lap(u)/Re", "u*v_x + v*v_y + p_y = lap(v)/Re", "u_x + v_y = 0"],
        conditions=[*walls, "u(y=1) = 1 - cosh(50*(x - 0.5))/cosh(25)", "v(y=1) = 0", "p(x=0, y=0) = 0"],
        constants={"Re": reynolds},
        domain=SQUARE,
        settings={"tolerance": 0.02, "effort": seconds / 60},
    )
    return Case(problem, {}, [Figure("centre line", error, 0.02)], seconds)


def burgers_record(seed: int = 0) -> Case:
    at = grid(x=np.linspace(-1, 1, 256), t=np.linspace(0, 1, 101))
    case = _with(fronts.burgers_forward(seed), tolerance=1e-8, effort=4)
    return replace(case, figures=[field_error(at, fronts.cole_hopf, 1e-8, published="1.6e-08")], seconds=180)


def allen_cahn_record(seed: int = 0) -> Case:
    def error(result: Any) -> float:
        x, t, u = spectral.allen_cahn()
        return relative_l2(result.solution(**grid(x=x, t=t)), u)

    problem = Problem(
        "u_t = 1e-4*u_xx + 5*(u - u^3)",
        conditions=["u(t=0) = x^2*cos(pi*x)"],
        periodic=["x"],
        domain={"x": (-1, 1), "t": (0, 1)},
        settings={"tolerance": 5e-7, "effort": 4},
    )
    return Case(problem, {}, [Figure("field", error, 5e-7, published="9.4e-07")], 180)


def quick_plume(seed: int = 0) -> Case:
    return replace(fields.plume(seed), figures=errors(fields.PLUME, 5e-4), seconds=6)


@cache
def _between_discs() -> dict[str, Array]:
    at = scatter(1, 3000, {"x": (-0.5, 0.5), "y": (-0.5, 0.5)})
    outside = np.hypot(np.abs(at["x"]) - 0.3, np.abs(at["y"]) - 0.3) > 0.1
    return {name: own[outside] for name, own in at.items()}


def four_discs(seed: int = 0) -> Case:
    centres = {"a": (0.3, 0.3), "b": (-0.3, 0.3), "c": (0.3, -0.3), "d": (-0.3, -0.3)}
    shapes = {name: {"centre": own, "radius": 0.1} for name, own in centres.items()}
    problem = Problem(
        "lap(u) = 0",
        conditions=["u(a, b, c, d) = 0", "u(rest) = 1"],
        region={"plate": {"x": (-0.5, 0.5), "y": (-0.5, 0.5)}, **shapes, "shape": "plate - a - b - c - d"},
        settings={"tolerance": 1e-4},
    )
    return Case(problem, {}, [field_error(_between_discs(), spectral.holed_square, 1e-4)], 10)


CASES: dict[str, Callable[..., Case]] = {
    "kuramoto": kuramoto,
    "kuramoto-noisy": partial(kuramoto, noise=0.05),
    "many-scales": many_scales,
    "long-heating": long_heating,
    "cavity-400": cavity,
    "cavity-1000": partial(cavity, reynolds=1000, seconds=300),
    "burgers-record": burgers_record,
    "allen-cahn-record": allen_cahn_record,
    "quick-plume": quick_plume,
    "four-discs": four_discs,
}
