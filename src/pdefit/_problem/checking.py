"""Checks of single values, each with a message that names the key."""

import dataclasses
import datetime
import math
import numbers
import re
from collections.abc import Collection, Mapping
from typing import Any, TypeVar

from .._errors import InputError, excerpt, suggestion
from .._notation import parse_number

Part = TypeVar("Part")
Edge = float | datetime.datetime | str  # a text is left for the names of a model to settle


def refuse(where: str, value: Any, wanted: str) -> InputError:
    return InputError(f"{where} is {excerpt(str(value))}, but must be {wanted}.")


def assign(part: object, **values: Any) -> None:
    """Store the checked form of a frozen dataclass's fields."""
    for name, value in values.items():
        object.__setattr__(part, name, value)


def known_keys(keys: Collection[str], allowed: Collection[str], where: str) -> None:
    for key in keys:
        if key not in allowed:
            hint = suggestion(str(key), allowed)
            raise InputError(f"{where} has an unknown key '{key}'.{hint} The keys are: {', '.join(allowed)}.")


def build(kind: type[Part], value: Any, where: str) -> Part:
    """A dataclass from itself or from a table of its fields."""
    if isinstance(value, kind):
        return value
    entries = table(value, where)
    known_keys(entries, [field.name for field in dataclasses.fields(kind)], where)  # type: ignore[arg-type]
    try:
        return kind(**entries)
    except InputError as error:
        raise InputError(f"{where}: {error}") from None


def table(value: Any, where: str) -> dict[str, Any]:
    if not isinstance(value, Mapping):
        raise refuse(where, value, "a table of keys and values")
    return {str(key): entry for key, entry in value.items()}


def number(value: Any, where: str, *, finite: bool = True, positive: bool = False) -> float:
    """A number, or a text such as `2*pi` that works out to one."""
    if isinstance(value, str):
        try:
            value = float(value) if value in ("inf", "+inf", "-inf") else parse_number(value)
        except InputError:
            raise refuse(where, value, "a number") from None
    if isinstance(value, int) and value.bit_length() > 1000:
        raise InputError(f"{where} is too large. Use a number below 1e300.")
    if isinstance(value, bool) or not isinstance(value, numbers.Real) or math.isnan(value):
        raise refuse(where, value, "a number")
    if finite and math.isinf(value):
        raise refuse(where, value, "finite")
    if positive and float(value) <= 0:
        raise refuse(where, value, "above zero")
    return float(value)


def whole(value: Any, where: str, low: int, high: int) -> int:
    if isinstance(value, bool) or not isinstance(value, numbers.Integral) or not low <= int(value) <= high:
        raise refuse(where, value, _unquoted(f"a whole number from {low:,} to {high:,}", value))
    return int(value)


def flag(value: Any, where: str) -> bool:
    if not isinstance(value, bool):
        raise refuse(where, value, _unquoted("true or false", value))
    return value


def _unquoted(wanted: str, value: Any) -> str:
    return f"{wanted}, without quotes" if isinstance(value, str) else wanted


def choice(value: Any, where: str, *options: str) -> str:
    if not isinstance(value, str) or value not in options:
        raise refuse(where, value, " or ".join(f'"{option}"' for option in options))
    return str(value)


def text(value: Any, where: str) -> str:
    if not isinstance(value, str) or not value.strip():
        raise refuse(where, value, "a text in quotes")
    return value


def texts(value: Any, where: str) -> tuple[str, ...]:
    entries = [value] if isinstance(value, str) else value
    if not isinstance(entries, list | tuple):
        raise refuse(where, value, "a list of texts in quotes")
    return tuple(text(entry, f"An entry of {where}") for entry in entries)


def pair(value: Any, where: str, wanted: str) -> tuple[Any, Any]:
    if isinstance(value, str | Mapping) or not isinstance(value, Collection) or len(value) != 2:
        raise refuse(where, value, wanted)
    first, second = value
    return first, second


def domain(value: Any, where: str) -> dict[str, tuple[Edge, Edge]]:
    ranges = {}
    for name, ends in table(value, where).items():
        low, high = (
            _edge(end, f"An end of {where} {name}") for end in pair(ends, f"{where} {name}", "[low, high]")
        )
        if isinstance(low, float) and isinstance(high, float) and not low < high:
            raise refuse(f"{where} {name}", ends, "[low, high] with low below high")
        ranges[name] = (low, high)
    return ranges


def _edge(value: Any, where: str) -> Edge:
    if isinstance(value, datetime.date) or (isinstance(value, str) and value[4:5] == value[7:8] == "-"):
        try:
            return datetime.datetime.fromisoformat(str(value))
        except ValueError:
            raise refuse(where, value, "a number or a date such as 2024-06-30T12:00:00") from None
    try:
        return number(value, where, finite=False)
    except InputError:
        if isinstance(value, str) and re.search(r"(?<![\w.])(?!inf\b)[^\W\d]", value):
            return value
        raise
