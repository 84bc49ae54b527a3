"""Simple curves as ordinary instruments read them. The fit is never told what ails the readings."""

from collections.abc import Callable, Mapping
from dataclasses import replace
from functools import partial

import numpy as np
from scipy.signal import lfilter

from pdefit import Data, Problem

from . import rod
from .case import Case
from .figures import Array, Figure, complains, coverage, holds
from .sampling import grid, table, white

COOLING = {"k": 0.7, "Ta": 20.0}
LONG_ROD = grid(x=np.linspace(0.1, 0.9, 9), t=np.linspace(0.2, 10, 50))
NEARLY_ALL_VALID = Figure("not valid", lambda result: not result.valid, 0.05, over="mean", draws=20)


def covers(problem: Problem, truth: Mapping[str, float], *more: Figure, least: float = 0.88) -> Case:
    """The intervals hold the truth, and not by being wide."""

    def width(name: str) -> Figure:
        def error(result):
            return result.params[name].value - truth[name]

        def half(result):
            return np.ptp(result.params[name].interval or (0, np.inf)) / 2

        return Figure(f"{name} half-width/error", half, 5, over="median", unit="x", draws=20, per_rms=error)

    figures = [figure for name in truth for figure in (coverage(name, truth[name], least), width(name))]
    return Case(problem, truth, [*figures, *more], draws=200, verdict=NEARLY_ALL_VALID)


def cooling_curve(count: int) -> tuple[Array, Array]:
    t = np.linspace(0, 5, count)
    return t, 20 + 60 * np.exp(-0.7 * t)


def cooling_problem(t: Array, u: Array) -> Problem:
    return Problem("u_t = -k*(u - Ta)", unknowns=list(COOLING), data={"t": t, "u": u})


def autoregressive(draws: Array, memory: float) -> Array:
    """Stationary, with unit variance."""
    return lfilter([1], [1, -memory], np.append(draws[0], np.sqrt(1 - memory**2) * draws[1:]))


def pink(draws: Array) -> Array:
    spectrum = np.fft.rfft(draws)
    noise = np.fft.irfft(np.append(0, spectrum[1:] / np.sqrt(np.arange(1, len(spectrum)))), len(draws))
    return noise / noise.std()


# Each from the clean curve and two rows of white noise, with its count of readings.
NOISES: dict[str, tuple[Callable[[Array, Array], Array], int]] = {
    "white": (lambda _, z: 0.5 * z[0], 100),
    "walk": (lambda _, z: 0.1 * z[0] + 0.05 * np.cumsum(z[1]), 200),
    "pink": (lambda _, z: 0.5 * pink(z[0]), 500),
    "slow": (lambda _, z: 0.5 * z[0] + 0.3 * autoregressive(z[1], 0.99), 500),
    "growing": (lambda u, z: 0.05 * u * autoregressive(z[0], 0.5), 200),
}


def cooling(seed: int = 0, *, noise: str) -> Case:
    make, count = NOISES[noise]
    t, u = cooling_curve(count)
    problem = cooling_problem(t, u + make(u, white(seed, (2, count))))
    return covers(problem, COOLING, least=0.83 if noise == "walk" else 0.88)


def decay_problem(t: Array, u: Array) -> Problem:
    return Problem("u_t = -k*u", unknowns=["k"], data={"t": t, "u": u})


def proportional(seed: int = 0) -> Case:
    t = np.linspace(0, 6, 20)
    return covers(decay_problem(t, 100 * np.exp(-0.7 * t) * (1 + 0.1 * white(seed, t.shape))), {"k": 0.7})


def long_rod(readings: Array) -> Problem:
    problem = rod.rod_problem(table(LONG_ROD, u=readings), conditions=True)
    return replace(problem, domain={"x": (0, 1), "t": (0, 10)})


def shared(seed: int = 0) -> Case:
    common, *own = white(seed, (10, 50))
    return covers(long_rod(rod.series(**LONG_ROD) + 0.1 * common + 0.03 * np.array(own)), rod.TRUTH)


def rounded(seed: int = 0, end: float = 300.0) -> Case:
    """The steps lie at a random level, so that each draw has other errors."""
    t, level = np.linspace(0, end, 600), np.random.default_rng(seed).uniform(0, 0.5)
    u = np.round((20 + 5 * np.exp(-0.02 * t) + level) * 2) / 2 - level
    return covers(cooling_problem(t, u), {"k": 0.02, "Ta": 20.0})


def _names(value: float) -> Figure:
    return Figure("run named", lambda result: complains(result, f" {value:g}"), least=0.9, over="mean")


def floored(seed: int = 0) -> Case:
    t = np.linspace(0, 10, 200)
    u = np.maximum(np.exp(-0.7 * t) + 0.05 * white(seed, t.shape), 0)
    return covers(decay_problem(t, u), {"k": 0.7}, _names(0))


def saturated(seed: int = 0) -> Case:
    t = np.linspace(0, 5, 100)
    u = np.minimum(140 - 120 * np.exp(-0.7 * t) + white(seed, t.shape), 125)
    return covers(cooling_problem(t, u), {"k": 0.7, "Ta": 140.0}, _names(125))


def faulty(seed: int = 0) -> Case:
    t, u = cooling_curve(50)
    u, first = u + 0.5 * white(seed, t.shape), np.random.default_rng(seed).integers(45)
    u[first : first + 6] = -9999
    return covers(cooling_problem(t, u), COOLING, _names(-9999))


def _few(seed: int, count: int) -> Problem:
    t, u = cooling_curve(count)
    return cooling_problem(t, u + 0.5 * white(seed, t.shape))


def three_readings(seed: int = 0) -> Case:
    none = holds("no interval", lambda result: all(own.interval is None for own in result.params.values()))
    return Case(_few(seed, 3), {}, [none], verdict=holds("refused", lambda result: not result.valid))


def five_readings(seed: int = 0) -> Case:
    def inside(result):
        _, low, high = result.solution.band(t=0.0)
        return low <= 80 <= high

    return covers(_few(seed, 5), COOLING, Figure("band covered", inside, 0.99, 0.88, "mean", draws=100))


def three_rates(seed: int = 0) -> Case:
    t, draws = np.linspace(0, 5, 50), white(seed, (3, 51))
    u = 20 + 60 * np.exp(-0.7 * (1 + 0.03 * draws[:, :1]) * t) + 0.1 * draws[:, 1:]
    columns = {"t": "t", "a": "u", "b": "u", "c": "u"}
    data = Data({"t": t, **dict(zip("abc", u, strict=True))}, columns)
    return covers(cooling_problem(t, u[0]).with_data(data), {"k": 0.7})


CASES: dict[str, Callable[..., Case]] = {
    **{f"cooling-{noise}": partial(cooling, noise=noise) for noise in NOISES},
    "proportional": proportional,
    "shared-noise": shared,
    "rounded": rounded,
    "rounded-plateau": partial(rounded, end=600.0),
    "floored": floored,
    "saturated": saturated,
    "fault-values": faulty,
    "three-readings": three_readings,
    "five-readings": five_readings,
    "three-rates": three_rates,
}
