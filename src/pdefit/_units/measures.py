"""A unit's text as numbers."""

import math
import re
from dataclasses import dataclass
from functools import cache
from typing import Any

from .._errors import InputError, excerpt
from .forms import Form

_LONGEST = 100
_QUANTITY = re.compile(r"\s*([-+−]?(?:\d+\.?\d*|\.\d+)(?:[eE][-+]?\d+)?+)(\s*(?:[^\W\d]|[°%]).*|\s+1\s*/.*)")
_EXPONENT = r"(?:\^|\*\*)\s*(?:-?\d{1,2}(?:\.\d+)?|\(-?\d{1,2}(?:/\d)?\))(?!\s*(?:\^|\*\*))"
_RAISED = str.maketrans("⁻⁰¹²³⁴⁵⁶⁷⁸⁹−", "-0123456789-")
# The units of most headers, which so need no pint to name a result, with their spelling there.
_PLAIN = "nm mm cm dm m km ft ns ms s min h d week K V mV A mA W Pa hPa kPa bar"
_COMMON = {name: name for name in _PLAIN.split()}
_COMMON |= {"μm": "µm", "μs": "µs", "in": "inch", "yr": "year", "°C": "degC", "°F": "degF", "%": "percent"}
# Where pint's own symbol is obscure, or is a sign that it does not read back.
_SYMBOLS = {"degree_Celsius": "degC", "degree_Fahrenheit": "degF", "delta_degree_Celsius": "K"}
_SYMBOLS |= {
    "delta_degree_Fahrenheit": "delta_degF",
    **{name: name for name in ("inch", "year", "percent", "ohm")},
}
DIFFERENCES = {"degC": "K", "degF": "delta_degF"}
TEMPERATURE = "[temperature]"


@dataclass(frozen=True)
class Measure:
    text: str  # as pint reads it
    atoms: Form  # the exponent of each simple unit, with a difference for a temperature
    dimensions: Form
    logarithm: float = 0.0  # of its size in SI
    zero: float = 0.0  # of a scale of temperature, in kelvin

    def equals(self, other: "Measure") -> bool:
        return self.dimensions == other.dimensions and abs(self.logarithm - other.logarithm) < 1e-9

    @property
    def is_difference(self) -> bool:
        return self.text.startswith("delta_")


def split_quantity(value: object) -> tuple[float, str] | None:
    """The number and the unit of a text such as `2 mm`, which is no expression."""
    found = isinstance(value, str) and _QUANTITY.fullmatch(value)
    return (float(found[1].replace("−", "-")), found[2].strip()) if found else None


@cache
def _registry() -> Any:
    import pint

    return pint.UnitRegistry()


def _respelled(text: str) -> str:
    """The text as pint reads it, from spellings such as m2, m³, s-1, kg·m and deg C."""
    text = re.sub(r"(?:°|º|\bdeg\s*)([CF])\b", r"deg\1", text.strip()).replace("Δ", "delta_")
    text = re.sub(r"(?<=[^\W\d⁰¹²³⁴-⁹]|\))([-−⁻]?[\d⁰¹²³⁴-⁹]+)(?![^\W\d])", r"^\1", text).translate(_RAISED)
    return re.sub(r"\s*[·⋅]\s*|(?<=[^\W\d])\.(?=[^\W\d])", "*", text).replace("%", "percent")


@cache
def measure(text: str) -> Measure:
    """A unit's dimensions and size, through pint. Raises InputError if the text is no unit."""
    spelled, refusal = (
        _respelled(text[:_LONGEST]),
        f"{excerpt(text)} is not a unit. Write one as mm, W/m/K or degC.",
    )
    # Pint works out any arithmetic, and a tower of powers would never end.
    if len(text) > _LONGEST or re.search(
        r"\^|\*\*|[2-9]|\d\d", re.sub(rf"{_EXPONENT}|[^\W\d]\w*", "", spelled)
    ):
        raise InputError(refusal)
    registry = _registry()
    try:
        unit = registry.parse_units(spelled)
        zero, one = (registry.Quantity(value, unit).to_base_units().magnitude for value in (0.0, 1.0))
        size = math.log(one - zero)
    except Exception:  # it raises whatever its tokenizer meets
        raise InputError(refusal) from None
    dimensions = {name: float(power) for name, power in unit.dimensionality.items()}
    if zero and dimensions != {TEMPERATURE: 1}:
        raise InputError(f"{excerpt(text)} is a logarithmic unit, which no factor converts. Leave it out.")
    atoms: dict[str, float] = {}
    for name, power in registry.Quantity(1, unit).unit_items():
        short = _SYMBOLS.get(name) or registry.get_symbol(name)
        short = short[:-1] + "L" if name.endswith("liter") else short
        atoms[DIFFERENCES.get(short, short)] = float(power)
    return Measure(spelled or "dimensionless", atoms, dimensions, size, zero)


def in_unit(values: Any, given: str, wanted: str, where: str) -> Any:
    source, target = measure(given), measure(wanted)
    if source.dimensions != target.dimensions:
        raise InputError(f"{where} is in {given}, which cannot be converted to {wanted}. Correct that unit.")
    shift = 0.0 if source.is_difference or target.is_difference else source.zero - target.zero
    scale = float(f"{math.exp(source.logarithm - target.logarithm):.14g}")
    return values * scale + shift / math.exp(target.logarithm)


def symbol(text: str) -> Measure:
    """A Measure in which each simple unit is a dimension of its own, for numbers taken as written."""
    if text in _COMMON:
        spelled, atoms = _COMMON[text], {DIFFERENCES.get(_COMMON[text], _COMMON[text]): 1.0}
    else:
        spelled, atoms = measure(text).text, dict(measure(text).atoms)
    return Measure(spelled, atoms, {f"[{name}]": power for name, power in atoms.items()})
