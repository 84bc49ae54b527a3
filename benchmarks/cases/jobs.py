"""Ordinary laboratory jobs: pulses, fronts, layers, ringing and sparse oscillations, all with no guess."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import cache, partial
from typing import Any

import numpy as np

from pdefit import Data, Problem

from . import rigs
from .case import Case
from .figures import Array, Figure, contains, distance
from .sampling import grid, table, white
from .solvers import integrate

POSITIVE = {"min": 0}


@dataclass(frozen=True)
class Job:
    """`model` takes the truth's names, and gives the columns of readings at `at`."""

    keys: Mapping[str, Any]  # of the problem, which by default has a positive unknown for each true value
    truth: Mapping[str, float]
    at: Mapping[str, Array]
    reads: list[str]
    model: Callable[..., Array]
    noise: float
    seconds: float
    draws: int = 1
    starts: Mapping[str, float] | None = None  # true values that the problem leaves unstated

    def clean(self, **values: float) -> Array:
        return np.reshape(
            self.model(**{**self.truth, **(self.starts or {}), **values}), (len(self.reads), -1)
        )

    def readings(self, seed: int) -> Array:
        clean = self.clean()
        return clean + self.noise * white(seed, clean.shape)

    def exact_errors(self) -> dict[str, float]:
        """The standard errors of least squares on the exact model."""
        values = {**self.truth, **(self.starts or {})}
        slopes = [
            (self.clean(**{name: 1.0001 * value}) - self.clean(**{name: 0.9999 * value})).ravel()
            / (2e-4 * value)
            for name, value in values.items()
        ]
        errors = self.noise * np.sqrt(np.diag(np.linalg.inv(np.inner(slopes, slopes))))
        return dict(zip(values, errors.tolist(), strict=True))


def case(seed: int, build: Callable[[int], Job]) -> Case:
    """Right means valid, within 3 standard errors, and those at most 1.5 times exact least squares'."""
    job = build(seed)
    headers = {f"column {n}": text for n, text in enumerate(job.reads)}
    data = Data(
        table(job.at, **dict(zip(headers, job.readings(seed), strict=True))),
        {**{c: c for c in job.at}, **headers},
    )
    problem = Problem(**{"unknowns": dict.fromkeys(job.truth, POSITIVE), **job.keys}, data=data)
    exact = cache(job.exact_errors)

    def width(result: Any) -> float:
        return max((result.params[name].stderr or np.inf) / exact()[name] for name in job.truth)

    if job.draws == 1:
        figures = [
            Figure("error", partial(distance, job.truth), 3, unit=" SE"),
            Figure("width", width, 1.5, unit="x"),
        ]
        return Case(problem, job.truth, figures, job.seconds)
    right = Figure(
        "right",
        lambda r: r.valid and distance(job.truth, r) <= 3 and width(r) <= 1.5,
        least=0.95,
        over="mean",
    )
    return Case(problem, job.truth, [], job.seconds, job.draws, right)


def laser_flash(seed: int) -> Job:
    t = np.arange(2, 1501) / 1000
    edges = ["-alpha*T_x(x=0) = dT*L*pulse - alpha*Bi/L*T", "-T_x(x=0.002) = Bi/L*T"]
    keys = {
        "equations": "T_t = alpha*T_xx",
        "conditions": ["T(t=0) = 0", *edges],
        "constants": {"L": 0.002, "tp": 0.001},
        "definitions": {"pulse": "step(tp - t)/tp"},
    }
    return Job(
        keys, {"alpha": 4e-6, "Bi": 0.1, "dT": 2}, {"t": t}, ["T(x=0.002)"], partial(rigs.flash, t), 0.02, 3
    )


def chromatography(seed: int) -> Job:
    t = np.arange(481.0)
    keys = {
        "equations": "c_t + F*q_t + v*c_x = D*c_xx",
        "conditions": ["c(t=0) = 0", "v*c(x=0) - D*c_x = v*2*step(30 - t)", "c_x(x=0.15) = 0"],
        "constants": {"v": 1e-3, "F": 0.5},
        "definitions": {"q": "H*c/(1 + b*c)"},
    }
    return Job(
        keys, {"D": 3e-7, "H": 2, "b": 0.1}, {"t": t}, ["c(x=0.15)"], partial(rigs.column, t), 0.01, 12
    )


RICHARDS = {
    "equations": "theta_t = diff(K*(h_z - 1), z)",
    "conditions": ["h(t=0) = -200", "K*(1 - h_z(z=0)) = 0.5", "h_z(z=50) = 0"],
    "definitions": {
        "m": "1 - 1/n",
        "Se": "(1 + (alpha*abs(h))^n)^(-m)",
        "theta": "0.078 + 0.352*Se",
        "K": "Ks*sqrt(Se)*(1 - (1 - Se^(1/m))^m)^2",
    },
    "unknowns": {"Ks": POSITIVE, "alpha": POSITIVE, "n": {"min": 1.05, "max": 4}},
}


def infiltration(seed: int) -> Job:
    z, t = np.array([5.0, 10, 20, 30]), np.linspace(0, 24, 97)
    truth = {"Ks": 1.04, "alpha": 0.036, "n": 1.56}
    return Job(RICHARDS, truth, grid(z=z, t=t), ["theta"], partial(rigs.soil, z, t), 0.005, 20)


def cantilever(seed: int) -> Job:
    t, edges = np.arange(1620) / 1000, ["w(x=0) = 0", "w_x(x=0) = 0", "w_xx(x=0.3) = 0", "w_xxx(x=0.3) = 0"]
    keys = {
        "equations": "m*w_tt + c*w_t + EI*w_xxxx = 0",
        "conditions": ["w(t=0) = 0.005*x^2*(3*L - x)/(2*L^3)", "w_t(t=0) = 0", *edges],
        "constants": {"m": 0.314, "L": 0.3},
    }
    return Job(keys, {"EI": 2.8, "c": 0.6}, {"t": t}, ["w(x=0.25)"], partial(rigs.cantilever, t), 2e-5, 15)


def drum(seed: int) -> Job:
    t = np.arange(1570) / 1e4
    keys = {
        "equations": "w_tt + g*w_t = c^2*(w_rr + w_r/r)",
        "conditions": ["w(t=0) = 0.001*(1 - r^2/0.01)", "w_t(t=0) = 0", "w(r=0.1) = 0"],
        "domain": {"r": [0, 0.1]},
    }
    return Job(keys, {"c": 50, "g": 20}, {"t": t}, ["w(r=0.02)"], partial(rigs.drum, t), 2e-5, 15)


def tracer(seed: int, depths: tuple[float, ...] = (11, 17, 23)) -> Job:
    x = np.repeat(depths, 35).astype(float)
    at = {"x": x, "t": x / 2.45 * np.tile(np.linspace(0.6, 1.5, 35), len(depths))}
    keys = {
        "equations": "c_t = D*c_xx - v*c_x",
        "conditions": ["c(t=0) = 0", "v*c(x=0) - D*c_x(x=0) = v", "c_x(x=inf) = 0"],
        "unknowns": ["v", "D"],
    }
    return Job(keys, {"v": 2.45, "D": 0.154}, at, ["c"], partial(rigs.tracer, **at), 0.005, 8)


def two_regions(seed: int) -> Job:
    t = np.concatenate([np.linspace(0.5, 1.8, 15), np.linspace(2, 3.4, 5), np.linspace(3.6, 6, 16)])
    keys = {
        "equations": ["beta*c_t = D/(37.5*30)*c_xx - c_x - omega*(c - m)", "(1 - beta)*m_t = omega*(c - m)"],
        "conditions": ["c(t=0) = 0", "m(t=0) = 0", "c(x=0) = 1 - step(t - 3.102)", "c_x(x=2) = 0"],
        "unknowns": {"D": POSITIVE, "beta": {"min": 0, "max": 1}, "omega": POSITIVE},
    }
    truth = {"D": 15.5, "beta": 0.82, "omega": 0.87}
    return Job(keys, truth, {"t": t}, ["c(x=1)"], partial(rigs.two_regions, t), 0.008, 8)


def two_layers(seed: int) -> Job:
    x, t = np.arange(1, 10) / 10, np.linspace(0.2, 20, 100)
    keys = {
        "equations": "T_t = diff(k*T_x, x)",
        "conditions": ["T(t=0) = 0", "T(x=0) = 0", "T(x=1) = 1"],
        "definitions": {"k": "a1 + (a2 - a1)*(1 + tanh((x - 0.5)/0.001))/2"},
    }
    return Job(keys, {"a1": 1.14, "a2": 0.01}, grid(x=x, t=t), ["T"], partial(rigs.two_layers, x, t), 5e-4, 8)


def _oscillator(t: Array, k: float, start: float, speed: float, c: float = 0.0) -> Array:
    w = np.sqrt(k - c**2 / 4 + 0j)
    return (np.exp(-c * t / 2) * (start * np.cos(w * t) + (speed + c * start / 2) / w * np.sin(w * t))).real


def sparse_oscillator(seed: int) -> Job:
    t = np.sort(np.random.default_rng(seed).uniform(0, 20, 25))
    starts = {"start": np.cos(1), "speed": -3 * np.sin(1)}
    keys = {"equations": "u_tt = -k*u", "unknowns": ["k"]}
    return Job(keys, {"k": 9}, {"t": t}, ["u"], partial(_oscillator, t), 0.05, 5, 20, starts)


def noisy_oscillator(seed: int) -> Job:
    t, keys = np.linspace(0, 20, 100), {"equations": "u_tt = -k*u - c*u_t", "unknowns": ["k", "c"]}
    starts = {"start": 1.0, "speed": -0.15}
    return Job(keys, {"k": 16, "c": 0.3}, {"t": t}, ["u"], partial(_oscillator, t), 0.2, 5, 20, starts)


def predator_prey(seed: int) -> Job:
    t, truth = np.linspace(0, 30, 16), {"a": 1, "b": 0.5, "c": 0.3, "d": 0.9}

    def model(a: float, b: float, c: float, d: float, u: float, v: float) -> Array:
        return integrate(
            lambda _, y: [a * y[0] - b * y[0] * y[1], c * y[0] * y[1] - d * y[1]], [u, v], t, 1e-9
        )

    keys = {"equations": ["u_t = a*u - b*u*v", "v_t = c*u*v - d*v"], "unknowns": list(truth)}
    return Job(keys, truth, {"t": t}, ["u", "v"], model, 0.1, 5, 20, {"u": 6, "v": 1})


def logistic(seed: int) -> Job:
    t = np.linspace(0, 24, 25)
    keys = {"equations": "u_t = r*u*(1 - u/K)", "conditions": ["u(t=0) = 100"], "unknowns": ["r", "K"]}
    return Job(
        keys,
        {"r": 1, "K": 1e9},
        {"t": t},
        ["u"],
        lambda r, K: K / (1 + (K / 100 - 1) * np.exp(-r * t)),
        1e7,
        3,
    )


def daily_wave(seed: int) -> Case:
    """Read every 7 hours, with no condition given. Only the network can run it."""
    at, depth = grid(z=[0, 0.05, 0.1, 0.2], t=np.arange(0, 10, 7 / 24)), np.sqrt(0.04 / np.pi)
    clean = 15 + 5 * np.exp(-at["z"] / depth) * np.sin(2 * np.pi * at["t"] - at["z"] / depth)
    problem = Problem(
        "u_t = kappa*u_zz", unknowns=["kappa"], data=table(at, u=clean + 0.05 * white(seed, clean.shape))
    )
    holds = Figure(
        "valid, with the truth", lambda r: r.valid and contains(r, "kappa", 0.04), least=0.85, over="mean"
    )
    return Case(problem, {"kappa": 0.04}, [], 5, 20, holds)


JOBS: dict[str, Callable[[int], Job]] = {
    "laser-flash": laser_flash,
    "chromatography": chromatography,
    "infiltration": infiltration,
    "cantilever": cantilever,
    "drum": drum,
    "tracer-one-depth": partial(tracer, depths=(11,)),
    "tracer": tracer,
    "two-regions": two_regions,
    "two-layers": two_layers,
    "sparse-oscillator": sparse_oscillator,
    "noisy-oscillator": noisy_oscillator,
    "predator-prey": predator_prey,
    "logistic": logistic,
}
