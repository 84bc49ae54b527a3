"""Small problems of the kinds on which users of other libraries report failures."""

import numpy as np

from pdefit import Data, Problem

from .case import Case
from .figures import errors
from .sampling import scatter, table
from .solvers import integrate

UNIT_SQUARE = {"x": (0, 1), "t": (0, 1)}


def _quick(problem: Problem, truth: dict[str, float]) -> Case:
    return Case(problem, truth, errors(truth), seconds=10)


def arrhenius(seed: int = 0) -> Case:
    """An unknown near 1e9 times a factor near 1e-16."""
    truth, known = {"A": 7.8e8}, {"E": 111000, "R": 8.314, "T": 371}
    rate = truth["A"] * np.exp(-known["E"] / (known["R"] * known["T"]))
    t = np.linspace(0, 2000, 50)
    problem = Problem(
        "P_t = -A*exp(-E/(R*T))*P^2",
        unknowns=list(truth),
        constants=known,
        conditions=["P(t=0) = 1000"],
        data={"t": t, "P": 1000 / (1 + 1000 * rate * t)},
    )
    return _quick(problem, truth)


def small_term(seed: int = 0) -> Case:
    """One term is 400 times smaller than the others."""
    truth = {"a": 1.0, "b": 0.0025}
    problem = Problem(
        "u_t + a*u*u_x + b*u_xxx = f",
        unknowns=list(truth),
        definitions={"f": "sin(x)*cos(t) + sin(x)*cos(x)*sin(t)^2 - 0.0025*cos(x)*sin(t)"},
        domain=UNIT_SQUARE,
        data=table(scatter(seed, 1000, UNIT_SQUARE), u=lambda x, t: np.sin(x) * np.sin(t)),
    )
    return _quick(problem, truth)


def beam(seed: int = 0) -> Case:
    """Fourth order, with the unknown in a condition."""
    truth = {"C": 0.1}
    x = np.linspace(0.1, 1, 10)
    problem = Problem(
        "u_xxxx = -1",
        unknowns=list(truth),
        conditions=["u(x=0) = 0", "u_x(x=0) = C", "u_xx(x=1) = 0", "u_xxx(x=1) = 0"],
        data={"x": x, "u": -(x**4) / 24 + x**3 / 6 - x**2 / 4 + truth["C"] * x},
    )
    return _quick(problem, truth)


def diffusion_length(seed: int = 0) -> Case:
    """One unknown in a denominator and one in a flux condition."""
    current, length = 2.0, 0.5
    x = np.linspace(0, 1, 20)
    problem = Problem(
        "u_xx = u/L^2",
        unknowns={"C": {}, "L": {"min": 0}},
        conditions=["u_x(x=0) = -C/2", "u(x=1) = 0"],
        data={"x": x, "u": current / 2 * length * np.sinh((1 - x) / length) / np.cosh(1 / length)},
    )
    return _quick(problem, {"C": current, "L": length})


def klein_gordon(seed: int = 0) -> Case:
    truth = {"m": 4.0}
    frequency = np.sqrt(np.pi**2 + truth["m"])
    problem = Problem(
        "u_tt = u_xx - m*u",
        unknowns=list(truth),
        conditions=["u(x=0) = 0", "u(x=1) = 0", "u(t=0) = sin(pi*x)", "u_t(t=0) = 0"],
        domain=UNIT_SQUARE,
        data=table(scatter(seed, 50, UNIT_SQUARE), u=lambda x, t: np.sin(np.pi * x) * np.cos(frequency * t)),
    )
    return _quick(problem, truth)


def epidemic(seed: int = 0) -> Case:
    """States six decades apart, of which one is measured."""
    beta, gamma, people = 0.5, 0.33, 7_900_010
    t = np.arange(1.0, 151)
    _, infected = integrate(
        lambda _, y: [-beta * y[0] * y[1] / people, (beta * y[0] / people - gamma) * y[1]],
        [people - 10, 10],
        t,
    )
    problem = Problem(
        ["S_t = -beta*S*I/N", "I_t = beta*S*I/N - gamma*I", "R_t = gamma*I"],
        unknowns=["beta", "gamma"],
        constants={"N": people},
        conditions=["S(t=0) = N - 10", "I(t=0) = 10", "R(t=0) = 0"],
        data={"t": t, "I": infected},
    )
    return _quick(problem, {"beta": beta, "gamma": gamma})


def mean_sensor(seed: int = 0) -> Case:
    truth = {"k": 0.7}
    t = np.linspace(0.1, 5, 50)
    readings = {"t": t, "average": 1 - 0.75 * np.exp(-truth["k"] * t)}
    problem = Problem(
        "y_t = k*(1 - y)",
        unknowns=list(truth),
        conditions=["y(t=0) = x/2"],
        domain={"x": (0, 1), "t": (0, 5)},
        data=Data(readings, columns={"t": "t", "average": "mean(y, x)"}),
    )
    return _quick(problem, truth)


def accelerometer(seed: int = 0) -> Case:
    """Only the acceleration is read, and the start is not given."""
    c, k = 0.4, 4.0
    t = np.linspace(0, 10, 200)
    root = -c / 2 + 1j * np.sqrt(k - c**2 / 4)
    from_rest = 1 + 1j * root.real / root.imag
    readings = {"t": t, "acceleration": (from_rest * root**2 * np.exp(root * t)).real}
    problem = Problem(
        "u_tt + c*u_t + k*u = 0",
        unknowns=["c", "k"],
        data=Data(readings, columns={"t": "t", "acceleration": "u_tt"}),
    )
    return _quick(problem, {"c": c, "k": k})


def lorenz(seed: int = 0) -> Case:
    sigma, rho, beta = 10.0, 15.0, 8 / 3
    t = np.linspace(0, 3, 25)
    x, y, z = integrate(
        lambda _, s: [sigma * (s[1] - s[0]), s[0] * (rho - s[2]) - s[1], s[0] * s[1] - beta * s[2]],
        [-8, 7, 27],
        t,
    )
    truth = {"sigma": sigma, "rho": rho, "beta": beta}
    problem = Problem(
        ["x_t = sigma*(y - x)", "y_t = x*(rho - z) - y", "z_t = x*y - beta*z"],
        unknowns=list(truth),
        conditions=["x(t=0) = -8", "y(t=0) = 7", "z(t=0) = 27"],
        data={"t": t, "x": x, "y": y, "z": z},
    )
    return _quick(problem, truth)
