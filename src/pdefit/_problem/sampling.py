"""The [simulate] section: where, and what, `simulate` reads."""

import numbers
from collections.abc import Collection, Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .._errors import InputError
from . import checking as check

MAX_VALUES = 2_000_000


def sample_points(
    simulate: Mapping[str, Any], coordinates: Collection[str]
) -> dict[str, NDArray[np.float64]]:
    """The values that `at` lists for each coordinate, in increasing order."""
    at = check.table(simulate.get("at", {}), "[simulate] at")
    check.known_keys(at, coordinates, "[simulate] at")
    return {name: np.unique(_values(entry, f"[simulate] at.{name}")) for name, entry in at.items()}


def sample_reads(simulate: Mapping[str, Any]) -> tuple[str, ...]:
    return tuple(dict.fromkeys(check.texts(simulate.get("reads", ()), "[simulate] reads")))


def _values(entry: Any, where: str) -> Any:
    if isinstance(entry, Mapping):
        keys = ("from", "to", "count")
        check.known_keys(entry, keys, where)
        if absent := [key for key in keys if key not in entry]:
            raise InputError(
                f"{where} lacks '{absent[0]}'. Write a range as {{ from = 0, to = 5, count = 51 }}."
            )
        low, high = check.number(entry["from"], f"{where}.from"), check.number(entry["to"], f"{where}.to")
        if not low < high:
            raise check.refuse(f"{where}.to", entry["to"], f"above from ({low:g})")
        return np.linspace(low, high, check.whole(entry["count"], f"{where}.count", 2, MAX_VALUES))
    if isinstance(entry, str | numbers.Real):
        return [check.number(entry, where)]
    if not isinstance(entry, Collection) or not len(entry):
        raise check.refuse(where, entry, "a number, a list of numbers, or { from = 0, to = 5, count = 51 }")
    return [check.number(value, f"An entry of {where}") for value in entry]
