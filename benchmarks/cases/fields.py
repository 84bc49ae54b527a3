"""Larger problems: more dimensions, a hidden pressure, a density from samples."""

from collections.abc import Callable
from functools import cache
from typing import Any

import numpy as np

from pdefit import Problem

from .case import Case
from .figures import Array, Figure, errors, relative_l2
from .sampling import grid, scatter, table, zero_at
from .solvers import Chebyshev, integrate

PLUME = {"vx": 2.0, "D": 0.1}
PLUME_TIMES = np.linspace(0.01, 1, 100)


@cache
def _plume_snapshots(degree: int = 28) -> tuple[Chebyshev, Array]:
    basis = Chebyshev(degree)
    slope, spread = basis.at(basis.inner, 1), PLUME["D"] * basis.at(basis.inner, 2)
    along_x = spread - PLUME["vx"] * slope
    bump = np.exp(-((basis.inner - 0.5) ** 2) / 0.02)
    source = 10 * np.outer(bump, bump)

    def rate(t: float, flat: Array) -> Array:
        u = flat.reshape(source.shape)
        return (along_x @ u + u @ (spread - 3 * np.cos(3 * np.pi * t) * slope).T + source).ravel()

    return basis, integrate(rate, np.zeros(source.size), PLUME_TIMES, 1e-7).reshape(*source.shape, -1)


def plume(seed: int = 0) -> Case:
    """A central source in a swinging wind, read at 20 random places at each of 100 times."""
    basis, snapshots = _plume_snapshots()
    square = {"x": (0, 1), "y": (0, 1)}
    at = scatter(seed, 2000, square)
    when = np.arange(2000) % len(PLUME_TIMES)
    u = np.einsum("ni,ijn,nj->n", basis.at(at["x"]), snapshots[:, :, when], basis.at(at["y"]))
    problem = Problem(
        "u_t + vx*u_x + 3*cos(3*pi*t)*u_y = D*lap(u) + 10*exp(-((x - 0.5)^2 + (y - 0.5)^2)/0.02)",
        unknowns=list(PLUME),
        conditions=zero_at("t=0", "x=0", "x=1", "y=0", "y=1"),
        domain={**square, "t": (0, 1)},
        data=table(at, t=PLUME_TIMES[when], u=u),
    )
    return Case(problem, PLUME, errors(PLUME, 0.01), seconds=60)


def _flow(seed: int, nu: float, domain: dict[str, Any], exact: Callable[..., tuple[Array, ...]]) -> Case:
    """Navier-Stokes from velocities alone. `exact` gives u, v and p."""
    at = scatter(seed, 2000, domain)
    u, v, _ = exact(**at)
    u_t, v_t = ("u_t + ", "v_t + ") if "t" in domain else ("", "")
    problem = Problem(
        [f"{u_t}u*u_x + v*u_y = -p_x + nu*lap(u)", f"{v_t}u*v_x + v*v_y = -p_y + nu*lap(v)", "u_x + v_y = 0"],
        unknowns=["nu"],
        domain=domain,
        data=table(at, u=u, v=v),
    )
    mesh = grid(**{name: np.linspace(*ends, 21) for name, ends in domain.items()})

    def pressure_error(result: Any) -> float:
        pair = result.solution.values(**mesh)["p"], exact(**mesh)[2]
        return relative_l2(*(p - p.mean(axis=(0, 1)) for p in pair))

    truth = {"nu": nu}
    return Case(problem, truth, [*errors(truth), Figure("pressure", pressure_error, 1e-3)], seconds=60)


def taylor_green(seed: int = 0) -> Case:
    nu = 0.1

    def exact(x: Array, y: Array, t: Array) -> tuple[Array, ...]:
        decay = np.exp(-2 * nu * t)
        p = -(np.cos(2 * x) + np.cos(2 * y)) / 4 * decay**2
        return np.cos(x) * np.sin(y) * decay, -np.sin(x) * np.cos(y) * decay, p

    return _flow(seed, nu, {"x": (0, 2 * np.pi), "y": (0, 2 * np.pi), "t": (0, 2)}, exact)


def kovasznay(seed: int = 0) -> Case:
    reynolds = 40
    rate = reynolds / 2 - np.sqrt(reynolds**2 / 4 + 4 * np.pi**2)

    def exact(x: Array, y: Array) -> tuple[Array, ...]:
        wake, angle = np.exp(rate * x), 2 * np.pi * y
        return 1 - wake * np.cos(angle), rate / (2 * np.pi) * wake * np.sin(angle), (1 - wake**2) / 2

    return _flow(seed, 1 / reynolds, {"x": (-0.5, 1), "y": (-0.5, 1.5)}, exact)


def heat_3d(seed: int = 0) -> Case:
    """Two modes of a cooling cube, with no conditions given."""
    truth = {"kappa": 0.05}
    domain = dict.fromkeys("xyzt", (0, 1))

    def exact(x: Array, y: Array, z: Array, t: Array) -> Array:
        decay = np.exp(-3 * np.pi**2 * truth["kappa"] * t)
        along_x = np.sin(np.pi * x) * decay + 0.5 * np.sin(2 * np.pi * x) * decay**2
        return along_x * np.sin(np.pi * y) * np.sin(np.pi * z)

    data = table(scatter(seed, 2000, domain), u=exact)
    problem = Problem("u_t = kappa*lap(u)", unknowns=list(truth), domain=domain, data=data)
    return Case(problem, truth, errors(truth, 0.01), seconds=60)


def fokker_planck(seed: int = 0) -> Case:
    """An Ornstein-Uhlenbeck process from histograms of the same 50,000 paths, long before equilibrium."""
    theta, spread, step = 1.0, 0.5, 0.1
    rng = np.random.default_rng(seed)
    paths, edges = rng.normal(2, 0.3, 50_000), np.linspace(-1.5, 4, 56)
    keep = np.exp(-theta * step)
    densities = []
    for _ in range(5):
        paths = rng.normal(keep * paths, np.sqrt(spread / theta * (1 - keep**2)))
        densities.append(np.histogram(paths, edges)[0] / (paths.size * np.diff(edges)))
    at = grid(t=step * np.arange(1, 6), x=(edges[1:] + edges[:-1]) / 2)
    truth = {"theta": theta, "D": spread}
    problem = Problem(
        "p_t = diff(theta*x*p, x) + D*p_xx", unknowns=list(truth), data=table(at, p=np.array(densities))
    )

    def distance(name: str) -> Figure:
        def measure(result: Any) -> float:
            estimate = result.params[name]
            return abs(estimate.value - truth[name]) / (estimate.stderr or np.nan)

        return Figure(name, measure, 3, unit=" SE")

    return Case(problem, truth, [distance(name) for name in truth], seconds=60)
