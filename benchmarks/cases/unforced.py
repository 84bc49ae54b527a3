"""Random equations with closed-form solutions. No source term hints at their scales."""

import numpy as np

from pdefit import Problem

from .figures import Array
from .manufactured import Drawn, magnitude, sample_points, sign
from .sampling import table


def logistic(rng: np.random.Generator) -> Drawn:
    duration, capacity, start = magnitude(rng), magnitude(rng), 10 ** rng.uniform(-3, -1)
    truth = {"rate": rng.uniform(7, 14) / duration, "K": capacity}
    at = sample_points(rng, {"t": (0, duration)})
    u = capacity / (1 + (1 / start - 1) * np.exp(-truth["rate"] * at["t"]))
    return Problem("u_t = rate*u*(1 - u/K)", unknowns=list(truth), data=table(at, u=u)), truth


def decay_chain(rng: np.random.Generator) -> Drawn:
    """Only the daughter is read. The parent's known start tells the two rates apart."""
    duration, start = magnitude(rng), magnitude(rng)
    k1, k2 = map(float, rng.permutation([rng.uniform(1, 3), rng.uniform(5, 15)]) / duration)
    at = sample_points(rng, {"t": (0, duration)})
    daughter = start * k1 / (k2 - k1) * (np.exp(-k1 * at["t"]) - np.exp(-k2 * at["t"]))
    problem = Problem(
        ["A_t = -k1*A", "B_t = k1*A - k2*B"],
        unknowns=["k1", "k2"],
        conditions=[f"A(t=0) = {start}", "B(t=0) = 0"],
        data=table(at, B=daughter),
    )
    return problem, {"k1": k1, "k2": k2}


def fin(rng: np.random.Generator) -> Drawn:
    """An unknown flux enters at one end; the other is insulated."""
    length, height = magnitude(rng), sign(rng) * magnitude(rng)
    decay = rng.uniform(1, 5) / length
    at = sample_points(rng, {"x": (0, length)})
    u = height * np.cosh(decay * (length - at["x"])) / np.sinh(decay * length)
    truth = {"m": decay**2, "g": height * decay}
    conditions = ["u_x(x=0) = -g", f"u_x(x={length}) = 0"]
    return Problem("u_xx = m*u", unknowns=list(truth), conditions=conditions, data=table(at, u=u)), truth


def _travelling(rng: np.random.Generator) -> tuple[dict[str, Array], Array, float, float]:
    """Points, their distance in widths from a front that crosses the middle, its width and its speed."""
    length, duration = magnitude(rng), magnitude(rng)
    width, speed = length * rng.uniform(0.08, 0.2), sign(rng) * rng.uniform(0.2, 0.5) * length / duration
    at = sample_points(rng, {"x": (0, length), "t": (0, duration)})
    return at, (at["x"] - length / 2 - speed * (at["t"] - duration / 2)) / width, width, speed


def shock(rng: np.random.Generator) -> Drawn:
    at, s, width, speed = _travelling(rng)
    a, jump = sign(rng) * magnitude(rng), abs(speed) * rng.uniform(0.5, 2)
    truth = {"a": a, "nu": jump * width / 2}
    data = table(at, u=(speed - jump * np.tanh(s)) / a)
    return Problem("u_t + a*u*u_x = nu*u_xx", unknowns=list(truth), data=data), truth


def soliton(rng: np.random.Generator) -> Drawn:
    at, s, width, speed = _travelling(rng)
    height = sign(rng) * magnitude(rng)
    truth = {"a": 3 * speed / height, "b": speed * width**2 / 4}
    data = table(at, u=height / np.cosh(s) ** 2)
    return Problem("u_t + a*u*u_x + b*u_xxx = 0", unknowns=list(truth), data=data), truth


def plucked_string(rng: np.random.Generator) -> Drawn:
    """Two modes, because one would fix only a combination of the unknowns."""
    length, duration, height = magnitude(rng), magnitude(rng), magnitude(rng)
    lowest, a = np.pi / length, (rng.uniform(0.7, 1.5) * length / duration) ** 2
    c = sign(rng) * rng.uniform(0.2, 0.8) * a * lowest**2
    at = sample_points(rng, {"x": (0, length), "t": (0, duration)})
    u = sum(
        height / n * np.sin(n * lowest * at["x"]) * np.cos(np.sqrt(a * (n * lowest) ** 2 - c) * at["t"])
        for n in (1, 2)
    )
    conditions = ["u(x=0) = 0", f"u(x={length}) = 0", "u_t(t=0) = 0"]
    problem = Problem("u_tt = a*u_xx + c*u", unknowns=["a", "c"], conditions=conditions, data=table(at, u=u))
    return problem, {"a": a, "c": c}


FAMILIES = {
    "logistic": logistic,
    "decay-chain": decay_chain,
    "fin": fin,
    "shock": shock,
    "soliton": soliton,
    "string": plucked_string,
}
