"""A unit's text from its dimensions and size, and how it is shown."""

import re
from collections.abc import Iterable, Sequence
from itertools import combinations

import numpy as np

from .forms import Form
from .measures import Measure, measure

_SI = ("m", "s", "kg", "K", "mol", "A", "W", "J", "N", "Pa", "V", "ohm")
_MOST_ATOMS, _MOST_CANDIDATES = 4, 20
_SIGNS = {"degC": "°C", "degF": "°F", "delta_degC": "K", "delta_degF": "°F", "percent": "%", "ohm": "Ω"}
_RAISED = str.maketrans("-0123456789", "⁻⁰¹²³⁴⁵⁶⁷⁸⁹")


def product(atoms: Form) -> str:
    def powers(sign: int) -> list[str]:
        own = {name: round(sign * power, 9) for name, power in atoms.items() if sign * power > 0}
        return [name if power == 1 else f"{name}^{power:.10g}" for name, power in own.items()]

    return "/".join(["*".join(powers(1)) or "1", *powers(-1)]) if atoms else "dimensionless"


def simplest(
    dimensions: Form, logarithm: float, working: Iterable[Measure], others: Iterable[Measure]
) -> str | None:
    """The shortest unit of those dimensions and that size: of working units alone, if they suffice."""
    first, second = (
        list(dict.fromkeys(name for own in each for name in own.atoms)) for each in (working, others)
    )
    wider = list(dict.fromkeys([*first, *second[: _MOST_CANDIDATES - len(_SI)], *_SI]))
    atoms = _fewest(dimensions, logarithm, first)
    atoms = _fewest(dimensions, logarithm, wider) if atoms is None else atoms
    return None if atoms is None else product(atoms)


def _fewest(dimensions: Form, logarithm: float, names: Sequence[str]) -> Form | None:
    if not dimensions and not logarithm:
        return {}
    keys = list({**dimensions, **{key: 0 for name in names for key in measure(name).dimensions}})
    wanted = np.array([*(dimensions.get(key, 0.0) for key in keys), logarithm])
    table = np.array(
        [[*(measure(n).dimensions.get(key, 0.0) for key in keys), measure(n).logarithm] for n in names]
    )
    best: tuple[float, Form | None] = np.inf, None
    for count in range(1, min(_MOST_ATOMS, len(names)) + 1):
        sets = np.array(list(combinations(range(len(names)), count)))
        powers = np.round(wanted @ np.linalg.pinv(table[sets]), 9)
        exact = np.abs(np.einsum("sa,sak->sk", powers, table[sets]) - wanted).max(axis=1) < 1e-7
        for own, exponents in zip(sets[exact], powers[exact], strict=True):
            # Of two that are as short, the one whose units were named first.
            length = (
                np.abs(exponents).sum() + np.ceil(exponents % 1).sum() + own.sum() / len(names) / _MOST_ATOMS
            )
            if length < best[0]:
                best = length, {names[n]: float(power) for n, power in zip(own, exponents, strict=True)}
    return best[1]


def pretty(unit: str | None) -> str:
    """`W/m^2/K` as `W/(m²·K)`. Empty where there is none."""
    if not unit or unit == "dimensionless":
        return ""
    text = re.sub(r"\^(-?\d+)(?![\d.])", lambda power: power[1].translate(_RAISED), unit.replace("**", "^"))
    top, *below = (
        re.sub(r"[^\W\d⁰¹²³⁴-⁹]+", lambda word: _SIGNS.get(word[0], word[0]), text)
        .replace("*", "·")
        .split("/")
    )
    return f"{top}/({'·'.join(below)})" if len(below) > 1 and "(" not in unit else "/".join([top, *below])
