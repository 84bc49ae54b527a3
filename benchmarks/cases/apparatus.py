"""Rigs as they are built and read: layers, fronts, heaters, doses, counts and images."""

from collections.abc import Callable, Mapping
from functools import cache, partial
from typing import Any

import numpy as np
from scipy.special import ive, kve

from pdefit import Data, Problem

from . import jobs
from .case import Case
from .closed_forms import heated_layers, heated_rod, melting, oral_doses
from .figures import Array, Figure, distance
from .instruments import covers
from .jobs import POSITIVE, Job
from .sampling import noisy
from .shapes import ring
from .solvers import integrate, invert


def right(problem: Problem, truth: Mapping[str, float], most: float, seconds: float | None = 15) -> Case:
    """Within 3 standard errors, and those at most this share of the value."""

    def width(result: Any) -> float:
        return max((result.params[name].stderr or np.inf) / value for name, value in truth.items())

    return Case(
        problem,
        truth,
        [Figure("error", partial(distance, truth), 3, unit=" SE"), Figure("width", width, most)],
        seconds,
    )


def switched(step: Callable[[Array], Array], t: Array, switches: list[float]) -> Array:
    """The response to a source that is switched on and off in turn."""
    return sum((-1) ** n * step(t - time) for n, time in enumerate(switches))


def _schedule(switches: list[float]) -> str:
    return " ".join(f"{'+-'[n % 2]} step(t - {time})" for n, time in enumerate(switches))


def wall(seed: int, joint: float | str = 0.01) -> Job:
    x, t, switches = np.array([0.005, 0.012, 0.02, 0.03]), np.arange(0, 7201, 10.0), [305, 1505, 2405, 3005]

    def model(k_foam: float, Rc: float, h: float, L: float = 0.01) -> Array:
        step = partial(
            heated_layers, x[:, None], ends=(L, 0.03), k=(45, k_foam), C=(3.8e6, 6e5), resistance=Rc, h=h
        )
        return 20 + 2000 * switched(step, t, switches)

    keys = {
        "equations": "C*T_t = diff(k*T_x, x)",
        "conditions": [
            "T(t=0) = 20",
            f"-k*T_x(x=0) = 2000*({_schedule(switches)})",
            "-k*T_x(x=0.03) = h*(T - 20)",
        ],
        "materials": {
            "steel": {"x": [0, joint], "k": 45, "C": 3.8e6},
            "foam": {"x": [joint, 0.03], "k": "k_foam", "C": 6e5},
        },
        "contacts": {"between": ["steel", "foam"], "resistance": "Rc"},
    }
    truth = {"k_foam": 0.15, "Rc": 0.01, "h": 10.0} | ({"L": 0.01} if joint == "L" else {})
    return Job(keys, truth, {"t": t}, [f"T(x={place})" for place in x], model, 0.05, 15)


def paraffin(seed: int) -> Job:
    x, t = np.array([0.003, 0.006, 0.01, 0.015, 0.025]), np.arange(30, 7201, 30.0)
    keys = {
        "equations": ["rho*c*T_t = diff(k*T_x, x)", "rho*Lf*s_t = jump(k*T_x, x=s)"],
        "conditions": ["T(t=0) = 20", "s(t=0) = 0", "T(x=0) = 60", "T(x=s) = 28", "T_x(x=0.2) = 0"],
        "states": {"s": ["t"]},
        "constants": {"rho": 800, "c": 2000},
        "materials": {"melt": {"x": [0, "s"]}, "solid": {"x": ["s", 0.2]}},
    }

    def model(k: float, Lf: float) -> Array:
        return 28 + melting(x[:, None], t, k / 1.6e6, 2000 / Lf, 32, 8)

    return Job(keys, {"k": 0.2, "Lf": 2e5}, {"t": t}, [f"T(x={place})" for place in x], model, 0.1, 15)


def heater(seed: int) -> Job:
    x, t = np.array([0.01, 0.04]), np.arange(0, 601, 2.0)
    keys = {
        "equations": ["C*T_t = k*T_xx", "M*H_t = 2e4*(1 - step(t - 301)) - G*(H - T(x=0))"],
        "conditions": ["T(t=0) = 20", "H(t=0) = 20", "-k*T_x(x=0) = G*(H - T)", "T(x=0.1) = 20"],
        "states": {"H": ["t"]},
        "constants": {"C": 3.3e6},
    }

    def model(k: float, M: float, G: float) -> Array:
        return 20 + 2e4 * switched(
            partial(heated_rod, x[:, None], length=0.1, k=k, C=3.3e6, mass=M, G=G), t, [0, 301]
        )

    return Job(
        keys, {"k": 110.0, "M": 2e4, "G": 3000.0}, {"t": t}, ["H", "T(x=0.01)", "T(x=0.04)"], model, 0.05, 15
    )


def slug_test(seed: int) -> Job:
    """The solution of Cooper, Bredehoeft and Papadopulos."""
    t, radius = np.geomspace(1, 600, 60), 0.076
    keys = {
        "equations": ["S*h_t = T*(h_rr + h_r/r)", "rw*H_t = 2*T*h_r(r=rw)"],
        "conditions": ["h(t=0) = 0", "H(t=0) = 0.56", "h(r=rw) = H", "h(r=inf) = 0"],
        "states": {"H": ["t"]},
        "constants": {"rw": radius},
    }

    def model(T: float, S: float) -> Array:
        def transform(s: Array) -> Array:
            q = np.sqrt(s * S / T)
            return 0.56 / (s + 2 * T * q / radius * kve(1, q * radius) / kve(0, q * radius))

        return invert(transform, t)

    return Job(keys, {"T": 5e-4, "S": 1e-3}, {"t": t}, ["H"], model, 0.002, 15)


def battery(seed: int) -> Job:
    """Pulses of current through a particle, read through its open-circuit curve."""
    t, switches, radius = np.arange(5, 9600, 10.0), [0, 600, 2400, 3000, 4800, 5400, 7200, 7800], 5e-6
    c = np.linspace(0.3, 1, 141)

    def volts(c: Array) -> Array:
        return 4.2 - 0.8 * c - 0.05 * np.tanh((c - 0.55) / 0.06)

    keys = {
        "equations": "c_t = D*(c_rr + 2*c_r/r)",
        "conditions": ["c(t=0) = 0.35", "D*c_r(r=R) = I/7.2*R/3"],
        "domain": {"r": [0, radius]},
        "constants": {"R": radius},
        "definitions": {"I": f"1e-3*({_schedule(switches)})"},
        "tables": {"ocv": {"from": c, "to": volts(c)}},
    }

    def model(D: float, R0: float) -> Array:
        def transform(s: Array) -> Array:
            m = np.sqrt(s / D)
            return 1e-3 / 7.2 * radius / 3 / (s * D * m) * ive(0.5, m * radius) / ive(1.5, m * radius)

        current = switched(lambda since: 1e-3 * (since > 0), t, switches)
        return volts(0.35 + switched(partial(invert, transform), t, switches)) - R0 * current

    return Job(keys, {"D": 1e-14, "R0": 20.0}, {"t": t}, ["ocv(c(r=R)) - R0*I"], model, 2e-4, 15)


def plate_layers(seed: int = 0) -> Case:
    conditions = ["T(y=0) = 293.15", "k*T_y(y=1) = 200", "T_x(x=0) = 0", "T_x(x=1) = 0"]
    materials = {"glass": {"y": [0, 0.5], "k": 1.38}, "copper": {"y": [0.5, 1], "k": 400}}
    rise = 100 / 1.38 + 100 / 400
    top = Figure("top", lambda result: abs((result.solution(x=0.5, y=1) - 293.15) / rise - 1), 1e-5)
    return Case(Problem("div(k*grad(T)) = 0", conditions=conditions, materials=materials), {}, [top], 15)


@cache
def _plate_with_disc() -> Callable[[Array], Array]:
    """A spot on the disc is heated, and the plate's edges are held."""
    import skfem
    from skfem.helpers import dot, grad

    around, rings = 256, 16
    outer = ring(around, 24, 0.015, (0.06, 0.04))[0]
    inner = np.hstack([outer[:, :around] * share for share in np.arange(1, rings) / rings])
    points = np.hstack([inner, outer, np.zeros((2, 1))])
    a = np.arange(around)
    fan = [a, (a + 1) % around, np.full(around, points.shape[1] - 1)]
    basis = skfem.Basis(
        skfem.MeshTri(points, np.hstack([ring(around, 23 + rings, 1, (2, 2))[1], fan])), skfem.ElementTriP2()
    )
    in_disc = (np.hypot(*points[:, basis.mesh.t].mean(axis=1)) < 0.015)[:, None]
    matrix = skfem.BilinearForm(lambda u, v, _: np.where(in_disc, 200, 2) * dot(grad(u), grad(v))).assemble(
        basis
    )
    load = skfem.LinearForm(lambda v, w: 3e7 * np.exp(-(w.x[0] ** 2 + w.x[1] ** 2) / 0.003**2) * v).assemble(
        basis
    )
    rise = skfem.solve(*skfem.condense(matrix, load, D=basis.get_dofs()))
    return lambda at: basis.probes(at) @ rise


def disc_in_plate(seed: int = 0) -> Case:
    rng = np.random.default_rng(seed)
    inside = np.linspace(0.001, 0.014, 15) * np.exp(2j * np.pi * rng.random(15))
    points = np.hstack([[inside.real, inside.imag], rng.uniform(-1, 1, (2, 15)) * [[0.058], [0.038]]])
    problem = Problem(
        "div(k*grad(T)) + q = 0",
        unknowns={"k_plate": POSITIVE, "k_disc": POSITIVE},
        conditions="T(boundary) = 0",
        region={
            "plate": {"x": [-0.06, 0.06], "y": [-0.04, 0.04]},
            "disc": {"centre": [0, 0], "radius": 0.015},
        },
        materials={
            "matrix": {"shape": "plate - disc", "k": "k_plate", "q": 0},
            "insert": {"shape": "disc", "k": "k_disc", "q": "3e7*exp(-(x^2 + y^2)/0.003^2)"},
        },
        data={"x": points[0], "y": points[1], "T": noisy(seed, _plate_with_disc()(points), 0.005)},
    )
    return right(problem, {"k_plate": 2.0, "k_disc": 200.0}, 0.25, 60)


def subjects(seed: int = 0, count: int = 12) -> Case:
    rng, t = (
        np.random.default_rng(seed),
        np.array([0.5, 1, 2, 4, 8, 12, 14, 24, 26, 36, 38, 48, 54, 60, 72, 84]),
    )
    clean = np.array(
        [2.5 * oral_doses(t, [0, 12, 24, 36], 1.2, ke) for ke in rng.lognormal(np.log(0.2), 0.3, count)]
    )
    readings = np.maximum(clean * rng.lognormal(0, 0.12, clean.shape), 0.01)
    columns = {"t": "t", "C": {"reads": "C", "noise": "relative", "limits": [0.01, np.inf]}}
    table = {"ID": np.repeat(np.arange(count), len(t)), "t": np.tile(t, count), "C": readings.ravel()}
    problem = Problem(
        ["A_t = 100*(delta(t - 12) + delta(t - 24) + delta(t - 36)) - ka*A", "C_t = ka*A/V - CL/V*C"],
        conditions=["A(t=0) = 100", "C(t=0) = 0"],
        unknowns={"ka": POSITIVE, "V": POSITIVE, "CL": {**POSITIVE, "each": True}},
        data=Data(table, columns, by="ID"),
    )
    return right(problem, {"ka": 1.2, "V": 40.0}, 0.1, 15 if count < 100 else 60)


def weekly_cases(seed: int = 0) -> Case:
    truth, N, days = {"beta": 0.36, "I0": 20.0, "rho": 0.3}, 5e5, np.arange(0, 211, 7.0)

    def rate(_: float, y: Array) -> list[float]:
        infections = 0.36 * y[0] * y[2] / N
        return [-infections, infections - y[1] / 3, y[1] / 3 - y[2] / 5, y[1] / 3]

    mean = 0.3 * np.diff(integrate(rate, [N, 20, 20, 0], days)[3])
    cases = np.random.default_rng(seed).negative_binomial(20, 20 / (20 + mean))
    problem = Problem(
        ["S_t = -beta*S*I/N", "E_t = beta*S*I/N - E/3", "I_t = E/3 - I/5"],
        conditions=["S(t=0) = N", "E(t=0) = I0", "I(t=0) = I0"],
        constants={"N": N},
        unknowns={"beta": POSITIVE, "I0": POSITIVE, "rho": {"min": 0, "max": 1}},
        data=Data(
            {"t": days[1:], "cases": cases},
            {"t": "t", "cases": {"reads": "7*rho*E/3", "window": 7, "noise": "counts"}},
        ),
    )
    return covers(problem, truth)


def bleached_spot(seed: int = 0, frames: int = 100, side: int = 64) -> Case:
    """The camera counts photons. The spot's place, width and depth change with the seed."""
    rng, axes = np.random.default_rng(seed), {"t": 5 / frames, "y": 16 / side, "x": 16 / side}
    x, y = (np.arange(side) * axes["x"] - rng.uniform(6, 10) for _ in range(2))
    squares, width, depth = x**2 + y[:, None] ** 2, rng.uniform(1.5, 3) ** 2, rng.uniform(0.5, 0.8)
    stack = np.empty((frames, side, side), np.uint16)
    for frame, spread in zip(stack, width + 4 * 1.5 * axes["t"] * np.arange(frames), strict=True):
        frame[:] = rng.poisson(200 * (1 - depth * width / spread * np.exp(-squares / spread)))
    problem = Problem("u_t = D*lap(u)", unknowns={"D": POSITIVE}, data=Data(stack, axes=axes, reads="u"))
    return right(problem, {"D": 1.5}, 0.03, 30 if side <= 64 else None)


JOBS = {
    "wall": wall,
    "wall-joint": partial(wall, joint="L"),
    "paraffin": paraffin,
    "heater": heater,
    "slug-test": slug_test,
    "battery": battery,
}
CASES: dict[str, Callable[..., Case]] = {
    **{name: partial(jobs.case, build=job) for name, job in JOBS.items()},
    "plate-layers": plate_layers,
    "disc-in-plate": disc_in_plate,
    "subjects": subjects,
    "subjects-200": partial(subjects, count=200),
    "weekly-cases": weekly_cases,
    "bleached-spot": bleached_spot,
    "bleached-spot-100m": partial(bleached_spot, frames=380, side=512),
}
