"""Unknown functions: sources, material maps, laws, a boundary history and an initial state."""

from collections.abc import Callable, Mapping
from dataclasses import replace
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np

from pdefit import Problem

from . import rod
from .case import Case
from .figures import Array, Figure, band_figures, contains, function_error
from .sampling import grid, midpoints, noisy, table, white, zero_at
from .solvers import conduct
from .verdicts import inseparable

DRAWS = 20
ALONG = midpoints(0, 1)
ENDS = zero_at("x=0", "x=1")
SENSORS = grid(x=np.linspace(0, 1, 21), t=np.linspace(0.1, 5, 50))


def _case(
    problem: Problem,
    at: Mapping[str, Array],
    exact: Callable[..., Array],
    most: float,
    *,
    clean: bool = False,
    seconds: float = 15,
    published: str = "",
) -> Case:
    """Judge the problem's one unknown function at some points. Without noise a band has nothing to cover."""
    (name,) = (name for name, unknown in problem.unknowns.items() if unknown.of)
    figures = [function_error(name, at, exact, most, published=published)]
    figures += [] if clean else band_figures(name, at, exact)
    return Case(problem, {}, figures, seconds, draws=1 if clean else DRAWS)


def _with(case: Case, *figures: Figure) -> Case:
    return replace(case, figures=[*case.figures, *figures])


def _flame(x: Array) -> Array:
    return np.exp(-((x - 0.3) ** 2) / (2 * 0.08**2))


def ramped_flame(x: Array, t: Array | float) -> Array:
    return t / 5 * _flame(x)


@cache
def _burner_readings() -> Array:
    return conduct(lambda x, u: rod.KAPPA, np.zeros_like, SENSORS, ramped_flame)


def _burner_problem(seed: int, source: str, unknowns: dict[str, Any]) -> Problem:
    return Problem(
        f"u_t = kappa*u_xx + {source}",
        unknowns=unknowns,
        constants={} if "kappa" in unknowns else {"kappa": rod.KAPPA},
        conditions=rod.CONDITIONS,
        data=table(SENSORS, u=noisy(seed, _burner_readings())),
    )


def burner(seed: int = 0) -> Case:
    problem = _burner_problem(seed, "q", {"q": {"of": ["x", "t"]}})
    return _case(problem, grid(x=midpoints(0, 1, 50), t=midpoints(0, 5, 25)), ramped_flame, 0.042)


def burner_and_kappa(seed: int = 0) -> Case:
    """A free source can stand in for any conduction."""
    problem = _burner_problem(seed, "q", {"kappa": {}, "q": {"of": ["x", "t"]}})
    return replace(inseparable(problem, "kappa", "q"), seconds=15)


def burner_shape(seed: int = 0) -> Case:
    problem = _burner_problem(seed, "q*t/5", {"kappa": {}, "q": {"of": ["x"]}})
    # A true 95% interval covers in fewer than 17 of 20 draws only one time in 60.
    covered = Figure("kappa covered", lambda r: contains(r, "kappa", rod.KAPPA), least=0.85, over="mean")
    return _with(_case(problem, {"x": ALONG}, _flame, 0.024), covered)


def _wavy(x: Array) -> Array:
    return 0.01 * (1 + 0.5 * np.sin(2 * np.pi * x))


def _layered(x: Array) -> Array:
    return np.where(x < 0.5, 0.01, 0.02)


@cache
def _wall_readings(k: Callable[[Array], Array]) -> Array:
    return conduct(lambda x, u: k(x), lambda x: np.sin(np.pi * x), SENSORS)


def _wall_problem(seed: int, k: Callable[[Array], Array]) -> Problem:
    return Problem(
        "u_t = diff(k*u_x, x)",
        unknowns={"k": {"of": ["x"]}},
        conditions=[*ENDS, "u(t=0) = sin(pi*x)"],
        data=table(SENSORS, u=noisy(seed, _wall_readings(k))),
    )


def conductivity(seed: int = 0) -> Case:
    return _case(_wall_problem(seed, _wavy), {"x": ALONG}, _wavy, 0.006)


def layers(seed: int = 0) -> Case:
    def mean_error(side: str, x: Array) -> Figure:
        def measure(result: Any) -> float:
            return abs(result.functions["k"](x=x).mean() / _layered(x).mean() - 1)

        return Figure(f"{side} layer", measure, 0.013, over="median")

    case = _case(_wall_problem(seed, _layered), {"x": ALONG}, _layered, np.inf)
    return _with(case, mean_error("left", midpoints(0.1, 0.4)), mean_error("right", midpoints(0.6, 0.9)))


def steady_law(seed: int = 0, *, clean: bool = False) -> Case:
    x = np.linspace(0.01, 0.99, 99)
    u = np.sin(np.pi * x)
    problem = Problem(
        "-b*u_xx + u = f",
        unknowns={"b": {"of": ["u"]}},
        definitions={"s": "sin(pi*x)", "f": "pi^2*s*(1 + s^2)/(1 + 2*s^2) + s"},
        conditions=ENDS,
        data={"x": x, "u": u if clean else noisy(seed, u)},
    )
    most = 0.001 if clean else 0.037
    return _case(problem, {"u": ALONG}, lambda u: (1 + u**2) / (1 + 2 * u**2), most, clean=clean)


def _peaked(u: Array) -> Array:
    return 0.02 * np.exp(-20 * (u - 0.5) ** 2) + 0.002


@cache
def _spreading_readings() -> dict[str, Array]:
    at = {"x": SENSORS["x"], "t": SENSORS["t"] / 5}
    u = conduct(lambda x, u: _peaked(u), lambda x: np.exp(-50 * (x - 0.5) ** 2) - np.exp(-12.5), at)
    return table(at, u=u)


def diffusion_law(seed: int = 0) -> Case:
    readings = _spreading_readings()
    problem = Problem(
        "u_t = diff(k*u_x, x)",
        unknowns={"k": {"of": ["u"]}},
        conditions=[*ENDS, "u(t=0) = exp(-50*(x - 0.5)^2) - exp(-12.5)"],
        data={**readings, "u": noisy(seed, readings["u"])},
    )
    return _case(problem, {"u": ALONG}, _peaked, 0.009)


def _ramp_response(x: Array, t: Array) -> Array:
    """The temperature of an insulated slab into which the flux max(t, 0) enters at x = 0."""
    k, t = np.pi * np.arange(1, 401)[:, None, None], np.maximum(t, 0)
    modes = np.cos(k * x) * np.expm1(-(k**2) * t) / k**4
    return t**2 / 2 + t * (1 / 3 - x + x**2 / 2) + 2 * modes.sum(axis=0)


def boundary_flux(seed: int = 0) -> Case:
    at = grid(x=[0.25, 0.5], t=np.linspace(0.01, 1, 100))
    bends = {0.1: 1 / 0.3, 0.4: -2 / 0.3, 0.7: 1 / 0.3}
    u = sum(bend * _ramp_response(at["x"], at["t"] - corner) for corner, bend in bends.items())
    problem = Problem(
        "u_t = u_xx",
        unknowns={"g": {"of": ["t"]}},
        conditions=["u(t=0) = 0", "u_x(x=0) = -g", "u_x(x=1) = 0"],
        data=table(at, u=noisy(seed, u)),
    )

    def widening(result: Any) -> float:
        """The last instant's flux has not reached a sensor yet."""
        _, low, high = result.functions["g"].band(t=np.linspace(0, 1, 101))
        return (high - low)[-1] / np.median(high - low)

    case = _case(problem, {"t": ALONG}, lambda t: np.interp(t, list(bends), [0, 1, 0]), 0.03)
    return _with(case, Figure("band widens at the end", widening, least=1.5, over="median", unit="x"))


def initial_profile(seed: int = 0) -> Case:
    def exact(x: Array, t: Array | float = 0.0) -> Array:
        decay = np.exp(-rod.KAPPA * np.pi**2 * t)
        return np.sin(np.pi * x) * decay + 0.5 * np.sin(3 * np.pi * x) * decay**9

    at = grid(x=np.linspace(0.1, 0.9, 9), t=np.linspace(0.05, 5, 100))
    problem = Problem(
        "u_t = kappa*u_xx",
        unknowns={"start": {"of": ["x"]}},
        constants={"kappa": rod.KAPPA},
        conditions=[*ENDS, "u(t=0) = start"],
        data=table(at, u=noisy(seed, exact(**at))),
    )
    return _case(problem, {"x": ALONG}, exact, 0.012)


def potential(seed: int, text: str, exact: Callable[[Array], Array]) -> Case:
    x = np.linspace(-1, 1, 200)
    problem = Problem(
        "-u_xx + q*u = f",
        unknowns={"q": {"of": ["x"]}},
        definitions={"f": f"(pi^2 + {text})*sin(pi*x)"},
        conditions=zero_at("x=-1", "x=1"),
        data={"x": x, "u": np.sin(np.pi * x)},
    )
    return _case(problem, {"x": midpoints(-1, 1, 400)}, exact, 0.01, clean=True)


def wavy_potential(seed: int, wavenumber: int) -> Case:
    return potential(seed, f"sin({wavenumber}*x)", lambda x: np.sin(wavenumber * x))


def _dome(x: Array, y: Array) -> Array:
    return np.sin(np.pi * x) * np.sin(np.pi * y)


def poisson_map(seed: int = 0) -> Case:
    """PINNacle's inverse Poisson problem, with the source derived afresh: its code has a sign error there."""
    at = grid(x=np.linspace(0, 1, 50), y=np.linspace(0, 1, 50))
    problem = Problem(
        "-div(a*grad(u)) = f",
        unknowns={"a": {"of": ["x", "y"]}},
        definitions={
            "w": "1 + x^2 + y^2 + (x - 1)^2 + (y - 1)^2",
            "f": "2*pi^2*sin(pi*x)*sin(pi*y)/w"
            " + pi*((4*x - 2)*cos(pi*x)*sin(pi*y) + (4*y - 2)*sin(pi*x)*cos(pi*y))/w^2",
        },
        conditions=[f"a({c}={end}) = 1/(2 + {s}^2 + ({s} - 1)^2)" for c, s in ("xy", "yx") for end in (0, 1)],
        domain={"x": (0, 1), "y": (0, 1)},
        data=table(at, u=_dome(**at) + 0.1 * white(seed, (50, 50))),
    )

    def exact(x: Array, y: Array) -> Array:
        return 1 / (1 + x**2 + y**2 + (x - 1) ** 2 + (y - 1) ** 2)

    return _case(problem, at, exact, 0.011, seconds=30, published="about 2% at best")


def heat_map(seed: int, data: Path) -> Case:
    """PINNacle's inverse heat problem, on its own sample points."""
    x, y, t = np.loadtxt(data / "pinnacle" / "heatinv_points.dat").T
    problem = Problem(
        "u_t - div(a*grad(u)) = f",
        unknowns={"a": {"of": ["x", "y"]}},
        definitions={
            "S": "sin(pi*x)*sin(pi*y)",
            "f": "exp(-t)*(2*pi^2*S*(2 + S) - S - pi^2*((cos(pi*x)*sin(pi*y))^2 + (sin(pi*x)*cos(pi*y))^2))",
        },
        conditions=[f"a({c}={end}) = 2" for c in "xy" for end in (-1, 1)],
        domain={"x": (-1, 1), "y": (-1, 1), "t": (0, 1)},
        data={"x": x, "y": y, "t": t, "u": np.exp(-t) * _dome(x, y) + 0.1 * white(seed, t.shape)},
    )
    at = grid(x=np.linspace(-1, 1, 50), y=np.linspace(-1, 1, 50))
    return _case(problem, at, lambda x, y: 2 + _dome(x, y), 0.031, seconds=60, published="a plain PINN fails")
