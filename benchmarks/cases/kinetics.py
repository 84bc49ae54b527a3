"""Published regression problems and kinetic models, with known optima."""

import re
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

import pdefit
from pdefit import Problem
from pdefit._notation import Coordinate, Parameter, State, evaluate
from pdefit._readings.experiments import read

from .case import Case
from .figures import Figure, holds

# NIST's curves, each as the ODE that it solves.
CURVES = {
    "BoxBOD": ("y_t = b2*(b1 - y)", "y(t=0) = 0"),
    "Misra1a": ("y_t = b2*(b1 - y)", "y(t=0) = 0"),
    "Misra1c": ("y_t = b1*b2*(1 - y/b1)^3", "y(t=0) = 0"),
    "Rat43": ("y_t = (b3/b4)*y*(1 - (y/b1)^b4)", "y(t=0) = b1/(1 + exp(b2))^(1/b4)"),
}
OPTIMA = {"boehm": 47.98, "sneyd": 134.77, "crauste": 19.67}  # chi-square at the published values


def certified(seed: int, data: Path, curve: str) -> Case:
    text = (data / "nist" / f"{curve}.dat").read_text()
    known = {
        name: (float(value), float(error))
        for name, value, error in re.findall(r"(b\d) = +\S+ +\S+ +(\S+) +(\S+)", text)
    }
    y, t = np.loadtxt(text.rsplit("Data:", 1)[1].splitlines()[1:]).T
    equation, start = CURVES[curve]
    problem = Problem(
        equation,
        unknowns=list(known),
        conditions=[start],
        data={"t": t, "y": y},
        settings={"noise_model": "plain"},
    )

    def distance(result: Any) -> float:
        return max(abs(result.params[name].value - value) / error for name, (value, error) in known.items())

    def width(result: Any) -> float:
        return max(abs((result.params[name].stderr or 0) / error - 1) for name, (_, error) in known.items())

    return Case(
        problem, {}, [Figure("error", distance, 0.05, unit=" SE"), Figure("standard errors", width, 0.02)], 3
    )


def chi_square(problem: Problem, values: dict[str, float]) -> float:
    """By SciPy's LSODA. Of pdefit it uses only the parsed equations, each `rate - right side`."""
    from scipy.integrate import odeint

    total, given = 0.0, {Parameter(name): value for name, value in values.items()}
    for run in read(problem).runs:
        model = run.model
        states = [State(name) for name in model.states]
        still = {State(name, ("t",)): 0.0 for name in model.states}

        def rate(
            y: Any, t: float, model: Any = model, states: Any = states, still: Any = still
        ) -> list[float]:
            known = {**given, **still, **dict(zip(states, y, strict=True)), Coordinate("t"): t}
            return [-evaluate(equation.expr, known) for equation in model.equations]

        start = [-evaluate(condition.expr, {}, lambda _: 0.0) for condition in model.conditions]
        times = np.unique(np.concatenate([[0], *(series.coordinates["t"] for series in run.series)]))
        path = odeint(rate, start, times, rtol=1e-9, atol=1e-12, mxstep=100_000)
        for series in run.series:
            known = dict(zip(states, path[np.searchsorted(times, series.coordinates["t"])].T, strict=True))
            total += np.sum((evaluate(series.expr, known) - series.values) ** 2 / series.sigma**2)
    return float(total)


def published(seed: int, data: Path, model: str) -> Case:
    """Some of each model's unknowns are truly not fixed, so the result is not valid, and must say why."""
    problem = pdefit.load(data / "petab" / model / "problem.toml")

    def misfit(result: Any) -> float:
        return chi_square(problem, {name: found.value for name, found in result.params.items()})

    def only_unfixed(result: Any) -> bool:
        return {c.name for c in result.checks if c.level == "error" and not c.passed} <= {"identifiable"}

    figure = Figure("chi-square", misfit, OPTIMA[model] + 3.84, unit="", published=str(OPTIMA[model]))
    return Case(problem, {}, [figure], 60, verdict=holds("converged", only_unfixed))


CASES = {
    **{name.lower(): partial(certified, curve=name) for name in CURVES},
    **{name: partial(published, model=name) for name in OPTIMA},
}
