"""Problems on which a fit must refuse to answer, and say why."""

from dataclasses import replace

import numpy as np

from pdefit import Data, Problem

from . import rod
from .case import Case
from .equations import arrhenius
from .figures import NOT_VALID, Array, complains, errors, holds
from .sampling import grid, table, white, zero_at

WAVE = {"a": 1.5, "c": -3.0}
POINTS = grid(x=np.linspace(0.1, 0.9, 9), t=np.linspace(0, 1, 40))


def inseparable(problem: Problem, *names: str) -> Case:
    """The data fix only a combination of the named unknowns."""
    constants = [name for name in names if not problem.unknowns[name].of]
    figures = [
        holds("unidentifiable", lambda result: not any(result.params[n].identifiable for n in constants)),
        holds("named together", lambda result: complains(result, *(rf"\b{name}\b" for name in names))),
    ]
    return Case(problem, {}, figures, verdict=NOT_VALID)


def arrhenius_both(seed: int = 0) -> Case:
    """One temperature cannot separate the prefactor from the activation energy."""
    problem = arrhenius(seed).problem
    constants = {name: value for name, value in problem.constants.items() if name != "E"}
    return inseparable(replace(problem, unknowns=["A", "E"], constants=constants), "A", "E")


def _wave(*amplitudes: float) -> Problem:
    def exact(x: Array, t: Array) -> Array:
        modes = [(amplitude, n * np.pi) for n, amplitude in enumerate(amplitudes, 1)]
        return sum(b * np.sin(k * x) * np.cos(np.sqrt(WAVE["a"] * k**2 - WAVE["c"]) * t) for b, k in modes)

    data = table(POINTS, u=exact)
    return Problem("u_tt = a*u_xx + c*u", unknowns=list(WAVE), conditions=zero_at("x=0", "x=1"), data=data)


def wave_one_mode(seed: int = 0) -> Case:
    return inseparable(_wave(1), *WAVE)


def wave_two_modes(seed: int = 0) -> Case:
    return Case(_wave(1, 0.5), WAVE, errors(WAVE))


def heat_ratio(seed: int = 0) -> Case:
    """Without a known flux, temperatures fix only k/rho."""
    problem = Problem(
        "rho*u_t = k*u_xx",
        unknowns=["rho", "k"],
        conditions=[*zero_at("x=0", "x=1"), "u(t=0) = sin(pi*x)"],
        data=table(POINTS, u=lambda x, t: np.sin(np.pi * x) * np.exp(-0.2 * np.pi**2 * t)),
    )
    return inseparable(problem, "rho", "k")


def missing_loss(seed: int = 0) -> Case:
    """The rod loses heat that the equation leaves out."""
    clean = rod.series(**rod.SENSORS, loss=0.1)
    readings = table(rod.SENSORS, u=clean + rod.NOISE * white(seed, clean.shape))
    data = Data(readings, {"x": "x", "t": "t", "u": {"reads": "u", "sigma": rod.NOISE}})
    figure = holds("says where", lambda result: complains(result, r"\b[xt] ?(=|from|between) ?-?\d"))
    return Case(rod.rod_problem(data, conditions=True), {}, [figure], verdict=NOT_VALID)
