"""Problems with a plausible wrong answer: a second optimum, a missing term, or an unstable mode."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial

import numpy as np

from pdefit import Problem

from . import rod
from .case import Case
from .figures import (
    NOT_VALID,
    Array,
    Figure,
    band_figures,
    complains,
    contains,
    error,
    holds,
    relative_l2,
)
from .instruments import LONG_ROD, NEARLY_ALL_VALID, covers, long_rod
from .sampling import grid, midpoints, table, white, zero_at

ANY_VERDICT = Figure("valid", lambda result: result.valid, over="mean")


def _both(name: str, *values: float) -> list[Figure]:
    def listed(result):
        found = [result.params[name].value, *(rival["params"][name] for rival in result.rivals)]
        return all(np.isclose(found, value, rtol=0.2).any() for value in values)

    return [holds("both listed", listed), holds("bound given", lambda result: complains(result, "min|max"))]


def oral_dose(seed: int = 0) -> Case:
    """Absorption and elimination can change places."""
    t = np.array([0.25, 0.5, 1, 1.5, 2, 3, 4, 6, 8, 10, 12, 16, 24])
    c = 100 / 30 * 1.2 / (1.2 - 0.15) * (np.exp(-0.15 * t) - np.exp(-1.2 * t))
    problem = Problem(
        ["A_t = -ka*A", "C_t = ka*A/V - ke*C"],
        unknowns=["ka", "ke", "V"],
        conditions=["A(t=0) = 100", "C(t=0) = 0"],
        data={"t": t, "C": c + 0.03 * white(seed, t.shape)},
    )
    return Case(problem, {}, _both("ka", 1.2, 0.15), draws=20, verdict=NOT_VALID)


def mirrored_source(seed: int = 0) -> Case:
    t, k, x = np.linspace(0.05, 2, 40), np.pi * np.arange(1, 80)[:, None], midpoints(0, 1, 400)
    source = 2 * np.mean(np.sin(k * x) * np.exp(-((x - 0.7) ** 2) / 0.01), axis=1, keepdims=True)
    u = np.sum(source * np.sin(k / 2) * -np.expm1(-0.1 * k**2 * t) / (0.1 * k**2), axis=0)
    problem = Problem(
        "u_t = 0.1*u_xx + exp(-(x - x0)^2/0.01)",
        unknowns=["x0"],
        conditions=zero_at("x=0", "x=1", "t=0"),
        data={"t": t, "x": 0.5 + 0 * t, "u": u + 0.002 * white(seed, t.shape)},
    )
    return Case(problem, {}, _both("x0", 0.7, 0.3), draws=20, verdict=NOT_VALID)


def _warns_of(name: str, value: float) -> Figure:
    def warned(result):
        listed = any(np.isclose(rival["params"][name], value, rtol=0.05) for rival in result.rivals)
        return listed and any(check.name == "rivals" and not check.passed for check in result.checks)

    return holds(f"warns of {value:g}", warned)


def squared(seed: int = 0) -> Case:
    t = np.linspace(0, 5, 60)
    u = np.cos(2 * t) + 0.02 * white(seed, t.shape)
    problem = Problem("u_tt = -w^2*u", unknowns=["w"], data={"t": t, "u": u})
    return Case(problem, {"w": 2.0}, [error("w", 2.0, 0.01), _warns_of("w", -2.0)], draws=20)


def aliased_speed(seed: int = 0, *, start: bool = True) -> Case:
    """Between snapshots, a faster wave would go once more round the ring."""
    at = grid(x=np.linspace(0, 1, 40, endpoint=False), t=[0, 0.4, 0.8, 1.2])
    u = np.exp(np.sin(2 * np.pi * (at["x"] - 1.8 * at["t"])))
    problem = Problem(
        "u_t + c*u_x = 0",
        unknowns={"c": {"min": 0}},
        conditions=["u(t=0) = exp(sin(2*pi*x))"] * start,
        domain={"x": (0, 1)},
        periodic=["x"],
        data=table(at, u=u + 0.02 * white(seed, u.shape)),
    )
    return Case(problem, {"c": 1.8}, [error("c", 1.8, 0.01), _warns_of("c", 4.3)], draws=5)


def _suspects(result, word: str = "") -> bool:
    return any(c.name == "suspects" and not c.passed and word in c.message for c in result.checks)


def _flawed_rod(seed: int, clean: Array, word: str) -> Case:
    def handled(result):
        held = all(contains(result, name, value) for name, value in rod.TRUTH.items())
        return _suspects(result, word) and (held or not result.valid)

    figure = Figure("named and allowed for", handled, least=0.85, over="mean", draws=20)
    problem = long_rod(clean + rod.NOISE * white(seed, clean.shape))
    return Case(problem, rod.TRUTH, [figure], draws=20, verdict=ANY_VERDICT)


def lossy_rod(seed: int = 0) -> Case:
    return _flawed_rod(seed, rod.series(**LONG_ROD, loss=0.03), "loss")


def longer_rod(seed: int = 0) -> Case:
    """Its zeros lie 2% beyond each stated end."""
    clean = 1.04**2 * rod.series((LONG_ROD["x"] + 0.02) / 1.04, LONG_ROD["t"] / 1.04**2)
    return _flawed_rod(seed, clean, "edge")


def sound_rod(seed: int = 0) -> Case:
    clean = rod.series(**LONG_ROD)
    alarm = Figure("suspects speaks", _suspects, 0.05, over="mean", draws=20)
    return covers(long_rod(clean + rod.NOISE * white(seed, clean.shape)), rod.TRUTH, alarm)


def brief_pulse(seed: int = 0) -> Case:
    from scipy.special import erfc

    t = np.linspace(0, 20, 101)
    pulse = 20 * 0.05 * np.sqrt(np.pi) / 2 * np.exp(0.25**2 - 10 * (t - 10)) * erfc(0.25 - (t - 10) / 0.05)
    problem = Problem(
        "u_t = b + A*exp(-((t - 10)/0.05)^2) - 10*u",
        unknowns=["A", "b"],
        data={"t": t, "u": 0.05 + pulse + 0.005 * white(seed, t.shape)},
    )
    kept = holds("pulse kept", lambda result: not result.traces[0].spikes[50:53].any())
    return Case(problem, {}, [kept, error("A", 20, 0.05)], draws=20, verdict=NEARLY_ALL_VALID)


def faint_forcing(seed: int = 0) -> Case:
    """The readings barely show that the forcing varies, so the band must not rule that out."""
    t = np.linspace(0, 10, 41)
    u = 1 + 0.5 * (np.sin(4 * t) - 4 * np.cos(4 * t) + 4 * np.exp(-t)) / 17
    data = {"t": t, "u": u + 0.1 * white(seed, t.shape)}
    problem = Problem("u_t = q - u", unknowns={"q": {"of": ["t"]}}, data=data)
    inside, _ = band_figures("q", {"t": midpoints(0, 10)}, lambda t: 1 + 0.5 * np.sin(4 * t))
    return Case(problem, {}, [replace(inside, least=0.8, draws=20)], draws=50, verdict=ANY_VERDICT)


def _bounded(problem: Problem, at: dict[str, Array], exact: Array) -> Case:
    def honest(result):
        return not result.valid or relative_l2(result.solution(**at), exact) < 10 * result.numerical_error

    return Case(problem, {}, [holds("within its error, or refused", honest)], verdict=ANY_VERDICT)


SQUARE = {"x": (0, 1), "y": (0, 1)}
SIDES = zero_at("x=0", "x=1", "y=0", "y=1")


def unstable_plate(seed: int = 0) -> Case:
    """A mode that starts ten thousand times too small to see ends as the largest."""
    start = "u(t=0) = sin(2*pi*x)*sin(2*pi*y) + 1e-4*sin(pi*x)*sin(pi*y)"
    problem = Problem("u_t = 0.2*lap(u) + 14*u", conditions=[start, *SIDES], domain={**SQUARE, "t": (0, 1)})
    at = grid(**dict.fromkeys("xyt", midpoints(0, 1, 12)))
    exact = sum(
        size * np.sin(k * at["x"]) * np.sin(k * at["y"]) * np.exp((14 - 0.4 * k**2) * at["t"])
        for size, k in [(1, 2 * np.pi), (1e-4, np.pi)]
    )
    return _bounded(problem, at, exact)


def backward_heat(seed: int = 0) -> Case:
    start = "u(t=0) = sin(pi*x) + 1e-4*sin(4*pi*x)"
    domain = {"x": (0, 1), "t": (0, 1)}
    problem = Problem("u_t = -0.06*u_xx", conditions=[start, *SIDES[:2]], domain=domain)
    at = grid(**dict.fromkeys("xt", midpoints(0, 1, 30)))
    exact = sum(
        size * np.sin(k * at["x"]) * np.exp(0.06 * k**2 * at["t"])
        for size, k in [(1, np.pi), (1e-4, 4 * np.pi)]
    )
    return _bounded(problem, at, exact)


def resonant_plate(seed: int = 0) -> Case:
    """Any multiple of a mode solves it."""
    return Case(Problem("lap(u) + 2*pi^2*u = 0", conditions=SIDES, domain=SQUARE), {}, [], verdict=NOT_VALID)


CASES: dict[str, Callable[..., Case]] = {
    "oral-dose": oral_dose,
    "mirrored-source": mirrored_source,
    "squared": squared,
    "aliased-speed": aliased_speed,
    "aliased-speed-free": partial(aliased_speed, start=False),
    "lossy-rod": lossy_rod,
    "longer-rod": longer_rod,
    "sound-rod": sound_rod,
    "brief-pulse": brief_pulse,
    "faint-forcing": faint_forcing,
    "unstable-plate": unstable_plate,
    "backward-heat": backward_heat,
    "resonant-plate": resonant_plate,
}
