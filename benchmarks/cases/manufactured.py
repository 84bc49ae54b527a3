"""Random equations, each with a source made so that a random smooth field solves it.

Derivatives are exact and taken here, not by pdefit, so a fault in its calculus cannot cancel out.
"""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from math import prod

import numpy as np

from pdefit import Problem

from .figures import Array
from .sampling import grid, scatter, table

Domain = Mapping[str, tuple[float, float]]
Drawn = tuple[Problem, dict[str, float]]

# Terms that are nearly proportional would leave their coefficients unidentifiable.
WORST_CONDITION_NUMBER = 10
_NAME = re.compile(r"\b[uw](?:_[a-z]+)?\b")


def magnitude(rng: np.random.Generator) -> float:
    """A size from twelve decades."""
    return 10 ** rng.uniform(-6, 6)


def sign(rng: np.random.Generator) -> float:
    return float(rng.choice([-1, 1]))


def sample_points(rng: np.random.Generator, domain: Domain) -> dict[str, Array]:
    """Scattered points or, half of the time in two coordinates, a few sensors read regularly."""
    if len(domain) == 2 and "t" in domain and rng.random() < 0.5:
        counts = rng.integers(8, 16), rng.integers(30, 60)
        return table(grid(**{c: np.linspace(*domain[c], n) for c, n in zip(domain, counts, strict=True)}))
    count = {1: 40, 2: 300, 3: 800}[len(domain)]
    return scatter(int(rng.integers(2**32)), int(count * rng.uniform(1, 2)), domain)


@dataclass(frozen=True)
class Waves:
    """A baseline plus modes, each a product over the coordinates of Im(weight*exp(rate*(c - origin)))."""

    baseline: float
    origins: Mapping[str, float]
    modes: Sequence[Mapping[str, tuple[complex, complex]]]  # weight and rate

    @classmethod
    def draw(cls, rng: np.random.Generator, domain: Domain, level: float) -> "Waves":
        """`level` is the baseline, in units of the amplitude."""
        size = magnitude(rng)
        modes = [
            {
                c: (
                    (share * size) ** (1 / len(domain)) * complex(np.exp(2j * np.pi * rng.random())),
                    complex(rng.uniform(-1.5, 0), rng.uniform(*radians)) / (high - low),
                )
                for c, (low, high) in domain.items()
            }
            for share, radians in ((1, (1, 3.5)), (0.5, (4, 7)))
        ]
        return cls(level * size, {c: low for c, (low, _) in domain.items()}, modes)

    def derivative(self, by: str) -> "Waves":
        modes = [{c: (w * rate ** by.count(c), rate) for c, (w, rate) in mode.items()} for mode in self.modes]
        return Waves(0.0 if by else self.baseline, self.origins, modes)

    def __call__(self, at: Mapping[str, Array]) -> Array:
        return self.baseline + sum(
            prod((w * np.exp(rate * (at[c] - self.origins[c]))).imag for c, (w, rate) in mode.items())
            for mode in self.modes
        )

    def __str__(self) -> str:
        def factor(c: str, weight: complex, rate: complex) -> str:
            s = f"({c} - ({self.origins[c]}))"
            return f"{abs(weight)}*exp({rate.real}*{s})*sin({rate.imag}*{s} + ({np.angle(weight)}))"

        modes = ("*".join(factor(c, *wave) for c, wave in mode.items()) for mode in self.modes)
        return f"({self.baseline} + {' + '.join(modes)})"


@dataclass(frozen=True)
class Balance:
    """`lead` plus unknown multiples of terms. A term starts with its sign in the equation: +, - or ±.

    Terms are sums of products and quotients of u, w, their derivatives and the coordinates.
    """

    lead: str
    terms: Mapping[str, str]


def _named(name: str, fields: Mapping[str, Waves]) -> Waves:
    state, _, by = name.partition("_")
    return fields[state].derivative(by)


def _values(term: str, fields: Mapping[str, Waves], at: Mapping[str, Array]) -> Array:
    def factor(operator: str, name: str) -> Array:
        value = at[name] if name in at else _named(name, fields)(at)
        return 1 / value if operator == "/" else value

    return sum(prod(factor(*f) for f in re.findall(r"([*/]?)(\w+)", part)) for part in term.split(" + "))


def _manufacture(
    rng: np.random.Generator, balance: Balance, fields: Mapping[str, Waves], at: Mapping[str, Array]
) -> tuple[str, str, dict[str, float], float]:
    """The left side, its source, coefficients that make every term matter, and their condition number."""
    lead = np.linalg.norm(_values(balance.lead, fields, at))
    left, source, truth, columns = balance.lead, balance.lead, {}, []
    for name, signed in balance.terms.items():
        operator, term = signed[0].replace("±", "+"), signed[1:]
        column = _values(term, fields, at)
        size = np.linalg.norm(column)
        truth[name] = float(10 ** rng.uniform(-1, 0.5) * lead / size) * (sign(rng) if "±" in signed else 1)
        left += f" {operator} {name}*({term})"
        source += f" {operator} ({truth[name]})*({term})"
        columns.append(column / size)
    source = _NAME.sub(lambda name: str(_named(name[0], fields)), source)
    return left, source, truth, float(np.linalg.cond(np.transpose(columns)))


@dataclass(frozen=True)
class Family:
    coordinates: str
    equations: Sequence[Balance]  # for u, then w
    edge: Mapping[str, str] = field(default_factory=dict)  # terms beside u_x in a condition at the far end
    positive: bool = False

    def __call__(self, rng: np.random.Generator) -> Drawn:
        while True:
            drawn, condition_number = self._draw(rng)
            if condition_number < WORST_CONDITION_NUMBER:
                return drawn

    def _domain(self, rng: np.random.Generator) -> Domain:
        length, domain = magnitude(rng), {}
        for c in self.coordinates:
            span = magnitude(rng) if c == "t" else length * rng.uniform(0.5, 1.5)
            start = rng.uniform(0.1, 1) if c == "r" else float(rng.choice([0, rng.uniform(-3, 3)]))
            domain[c] = (start * span, (start + 1) * span)
        return domain

    def _draw(self, rng: np.random.Generator) -> tuple[Drawn, float]:
        domain = self._domain(rng)
        at = sample_points(rng, domain)
        # One field in five rides on a large baseline, as temperatures in kelvin do.
        level = rng.uniform(2, 4) if self.positive else rng.uniform(-1, 1) * (50 if rng.random() < 0.2 else 1)
        fields = {state: Waves.draw(rng, domain, level) for state in "uw"[: len(self.equations)]}

        equations, conditions, sources, truth, worst = [], [], {}, {}, 0.0
        for state, balance in zip(fields, self.equations, strict=True):
            left, sources[f"f{state}"], values, number = _manufacture(rng, balance, fields, at)
            equations.append(f"{left} = f{state}")
            truth, worst = truth | values, max(worst, number)
        places = [(c, end) for c, ends in domain.items() for end in ends[: 1 if c == "t" else 2]]
        if self.edge:
            far = domain["x"][1]
            places.remove(("x", far))
            on_edge = {**at, "x": np.full_like(at["x"], far)}
            left, sources["g"], values, _ = _manufacture(rng, Balance("u_x", self.edge), fields, on_edge)
            conditions.append(f"{left.replace('u_x', f'u_x(x={far})', 1)} = g")
            truth |= values
        if rng.random() < 0.5:
            conditions += [f"{s}({c}={end}) = {waves}" for s, waves in fields.items() for c, end in places]

        data = table(at, **{state: waves(at) for state, waves in fields.items()})
        problem = Problem(
            equations,
            unknowns=list(truth),
            conditions=conditions,
            definitions=sources,
            domain=domain,
            data=data,
        )
        return (problem, truth), worst


FAMILIES = {
    "oscillator": Family("t", [Balance("u_tt", {"c": "+u_t", "k": "+u"})]),
    "duffing": Family("t", [Balance("u_tt", {"c": "+u_t", "k": "+u", "b": "±u*u*u"})]),
    "predator-prey": Family(
        "t",
        [Balance("u_t", {"a": "-u", "b": "+u*w"}), Balance("w_t", {"c": "+w", "d": "-u*w"})],
        positive=True,
    ),
    "steady-transport": Family("x", [Balance("u_xx", {"v": "±u_x", "k": "-u"})]),
    "beam": Family("x", [Balance("u_xxxx", {"p": "±u_xx", "k": "+u"})]),
    "transport": Family("xt", [Balance("u_t", {"D": "-u_xx", "v": "±u_x", "k": "±u"})]),
    "porous": Family("xt", [Balance("u_t", {"D": "-u*u_xx + u_x*u_x"})], positive=True),
    "telegraph": Family("xt", [Balance("u_tt", {"a": "-u_xx", "c": "+u_t"})]),
    "long-wave": Family("xt", [Balance("u_t", {"a": "±u*u_x", "b": "-u_xxt"})]),
    "radial": Family("rt", [Balance("u_t", {"kappa": "-u_rr + u_r/r", "h": "+u"})]),
    "robin": Family("xt", [Balance("u_t", {"kappa": "-u_xx"})], edge={"h": "+u"}),
    "reaction-pair": Family(
        "xt",
        [Balance("u_t", {"D": "-u_xx", "k": "+u*w"}), Balance("w_t", {"E": "-w_xx", "c": "±u"})],
        positive=True,
    ),
    "anisotropic": Family("xy", [Balance("u_xx", {"a": "+u_yy", "k": "-u"})]),
    "plate": Family("xyt", [Balance("u_t", {"kappa": "-u_xx + u_yy", "v": "±u_y"})]),
}
