"""What a table's headers suggest before there is an equation to read them by."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from .._errors import InputError
from .._problem import Data
from .headers import are_positions, candidate_columns, disambiguate, is_counter
from .meanings import matches
from .names import TIMES, Place, fold, is_time_word, split_places, split_unit
from .sources import load_table
from .table import Table

_COORDINATES = ("x", "y", "z", "r", "t")
_QUANTITY = re.compile(r"[^\W\d_](_[xyzrt]+)?")  # a state or its derivative


@dataclass(frozen=True)
class Survey:
    rows: int
    coordinates: tuple[str, ...]
    columns: dict[str, str]  # as [data.columns] takes them
    unclear: tuple[str, ...]  # the keys of the other columns of numbers
    first_stamp: str | None  # where times are dates


def survey(path: Path) -> Survey:
    table = load_table(Data(path))
    axes = _axes(table, _COORDINATES)
    if not _numbers(table, axes):  # in `t,x,y` the positions are what was measured
        axes = _axes(table, ("t",) if "t" in axes else ("x",))
    rest = _numbers(table, axes)
    columns = {table.label(index): name for name, indices in axes.items() for index in indices}
    coordinates, used = set(axes), set()
    for pattern, reads, indices in _families(table, rest, axes):
        columns[pattern] = reads
        coordinates.update(re.findall(r"\{(\w)\}", pattern))
        used.update(indices)
    if not used:
        for index in rest:
            name = split_unit(table.headers[index])[0]
            if _QUANTITY.fullmatch(name) or len(rest) == 1:
                columns[table.label(index)] = name if _QUANTITY.fullmatch(name) else "u"
                used.add(index)
    dated = [i for i in axes.get("t", ()) if table.holds_dates(i) and table.columns[i].dtype == object]
    return Survey(
        len(table.rows),
        tuple(name for name in _COORDINATES if name in coordinates),
        columns,
        tuple(table.label(index) for index in rest if index not in used),
        " ".join(table.sample(index)[0] for index in dated) or None,
    )


def _axes(table: Table, names: tuple[str, ...]) -> dict[str, list[int]]:
    """The columns of the coordinates. Of several that claim one, the first."""
    axes: dict[str, list[int]] = {}
    for name in sorted(names, key=lambda name: name == "x"):  # x last, since it also stands for "depth"
        taken = {index for own in axes.values() for index in own}
        # T and R are usually a temperature and the recovered, and no coordinates.
        own = candidate_columns([name], table, taken, reserved=("T", "R")).get(name)
        if own and (name in ("x", "t") or fold(split_unit(table.headers[own[0]])[0]) == name):
            try:
                axes[name] = disambiguate(name, own[:2], table)
            except InputError:
                axes[name] = own[:1]
    return dict(sorted(axes.items(), key=lambda item: item[1]))


def _numbers(table: Table, axes: dict[str, list[int]]) -> list[int]:
    taken = {index for indices in axes.values() for index in indices}
    return [
        index
        for index, header in enumerate(table.headers)
        if index not in taken and table.holds_numbers(index) and not (header and is_counter(header))
    ]


def _families(
    table: Table, rest: list[int], axes: dict[str, list[int]]
) -> Iterator[tuple[str, str, list[int]]]:
    """Patterns for the headers that hold a position, with what they read. Only one label is taken for u."""
    families: dict[tuple[str, str], dict[int, list[Place]]] = {}
    for index in rest:
        header = table.headers[index]
        label, places = split_places(split_unit(header)[0])
        # The dash of `T-0.1m` may be a sign or a hyphen, and is left to the user.
        if places and table.label(index) == header and not re.search(r"[^\W\d_]-\.?\d|[{}*]", header):
            families.setdefault((label, _pattern(header, label, places, axes)), {})[index] = places
    families = {key: own for key, own in families.items() if are_positions(key[0], own, table)}
    first = next((label for label, _ in families if not _is_derivative(label)), None)
    for (label, pattern), own in families.items():
        names = re.findall(r"\{(\w)\}", pattern)
        distinct = len({*names, *axes}) == len(names) + len(axes)
        wanted = label == first or _is_derivative(label)
        if distinct and wanted and set(matches(pattern, table.headers)) == set(own):
            yield pattern, label if _is_derivative(label) else "u", list(own)


def _is_derivative(label: str) -> bool:
    return bool(re.fullmatch(r"u_[xyzrt]+", label))


def _pattern(header: str, label: str, places: list[Place], axes: dict[str, list[int]]) -> str:
    pattern, rest = "", header
    for place in places:
        word = fold(place.coordinate or label)
        timed = is_time_word(word) or place.unit in TIMES
        name = "t" if timed else word if word in _COORDINATES and (place.coordinate or word != "t") else ""
        before, _, rest = rest.partition(place.number)
        pattern += f"{before}{{{name or ('t' if 'x' in axes and 't' not in axes else 'x')}}}"
    return pattern + rest
