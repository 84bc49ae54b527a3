"""What each column of a table means, as `columns` says."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from .._errors import InputError, excerpt, suggestion
from .._notation import Coordinate, Expr, Function, Number, State, find, parse
from .._problem import Column, Model, Sensor
from .._units import split_quantity
from .cells import BadCell, to_numbers
from .names import NUMBER, fold, split_places, split_unit
from .table import Table, listing

_CAPTURE = re.compile(r"\{(\w+)\}|\*")


@dataclass(frozen=True)
class Meaning:
    index: int
    column: Column
    captures: Mapping[str, float] = field(default_factory=dict)  # the numbers in its header, by name
    units: Mapping[str, str] = field(default_factory=dict)  # of the coordinates among them

    def sensor(self, model: Model, place: str) -> Sensor:
        """The column's sensor. Captures are usable by name, and those that name a coordinate place it."""
        numbers: dict[str, Expr] = {name: Number(value) for name, value in self.captures.items()}
        scope = replace(model.scope, names={**model.scope.names, **numbers})
        at = {name: number for name, number in numbers.items() if name in model.coordinates}
        try:
            for name, where in self.column.at.items():
                if name not in model.coordinates:
                    raise InputError(f"at names '{name}'. Use a coordinate: {listing(model.coordinates)}.")
                if model.units and (given := split_quantity(where)):
                    where = model.units.amount(name, *given, f"at.{name}")
                at[name] = parse(where, scope).expr if isinstance(where, str) else Number(where)
                if any(find(at[name], kind) for kind in (State, Function, Coordinate)):
                    raise InputError(
                        f"at.{name} is {excerpt(str(where))}. "
                        "Make it of numbers, constants, unknown constants and the pattern's {names}."
                    )
            return replace(model, scope=scope).sensor(self.column.reads or "", at)
        except InputError as error:
            raise InputError(f"{place}: {error}") from None


def matches(key: str, headers: Sequence[str]) -> dict[int, dict[str, str]]:
    """The columns that a key names, each with the texts it captures. The strictest way that matches wins."""
    key = key.strip()
    if key not in headers and re.fullmatch(r"#\d{1,9}", key):
        return {int(key[1:]) - 1: {}} if 1 <= int(key[1:]) <= len(headers) else {}
    if key in headers:
        return {index: {} for index, header in enumerate(headers) if header == key}
    parts = [split_unit(header) for header in headers]
    name, unit = split_unit(key)
    for flags in (re.NOFLAG, re.IGNORECASE):
        for wanted, texts in (
            (key, headers),
            (key, [part[0] for part in parts]),
            (name, [part[0] if unit and fold(part[1]) == fold(unit) else "" for part in parts]),
        ):
            pattern = re.compile(_pattern(wanted), flags)
            found = {
                i: m.groupdict() for i, text in enumerate(texts) if text and (m := pattern.fullmatch(text))
            }
            if found:
                return found
    return {}


def _pattern(key: str) -> str:
    names = [name for name in _CAPTURE.findall(key) if name]
    if len(set(names)) < len(names) or not all(name.isidentifier() for name in names) or key.count("*") > 3:
        raise InputError(
            f"The pattern {excerpt(key)} is not valid. Use each {{name}} once, and at most three *."
        )
    pieces = _CAPTURE.split(key.replace("μ", "µ"))
    literals = [r"\s*".join(map(re.escape, piece.split(" "))).replace("µ", "[µμ]") for piece in pieces[::2]]
    holes = [f"(?P<{name}>{NUMBER})" if name else ".*?" for name in pieces[1::2]]
    return "".join(literal + hole for literal, hole in zip(literals, [*holes, ""], strict=True))


def one_column(key: str, table: Table, role: str) -> int:
    found = list(matches(key, table.headers))
    if not found:
        raise _unmatched(key, table, role)
    if len(found) > 1:
        raise _repeated(key, found, table)
    return found[0]


def stated(columns: Mapping[str, Column], table: Table) -> list[Meaning]:
    """The meanings that `columns` gives. A column named on its own is exempt from the patterns."""
    named: dict[int, tuple[str, Meaning]] = {}
    for key in sorted(columns, key=lambda key: _is_pattern(key, table)):
        if _is_pattern(key, table):
            meanings = _by_pattern(key, columns[key], table)
        else:
            meanings = [Meaning(one_column(key, table, "columns"), columns[key])]
        for meaning in meanings:
            earlier, _ = named.setdefault(meaning.index, (key, meaning))
            if earlier != key and _is_pattern(earlier, table) == _is_pattern(key, table):
                raise InputError(
                    f"{table.source}: '{earlier}' and '{key}' both name column "
                    f"{table.describe(meaning.index)}. "
                    "Keep one, or make the patterns narrower."
                )
    return [named[index][1] for index in sorted(named)]


def header_numbers(texts: Sequence[str], indices: Sequence[int], table: Table) -> list[float]:
    """The numbers written in some headers. Read together, they settle each other's decimal mark."""
    commas = any("," in text for text in texts)
    nearby = ["."] if not commas else [table.decimal] if table.decimal else []
    try:
        return list(map(float, to_numbers(np.array(texts, dtype=object), nearby)))
    except BadCell as bad:
        raise InputError(
            f"{table.source}: the header {table.describe(indices[bad.row])} {bad.cause}"
        ) from None


def check_distinct(indices: Sequence[int], table: Table) -> None:
    """Refuse any of these columns that shares its header with another."""
    for index in indices:
        if table.label(index) != table.headers[index]:
            header = table.headers[index]
            raise _repeated(header, [i for i, other in enumerate(table.headers) if other == header], table)


def _is_pattern(key: str, table: Table) -> bool:
    return bool(_CAPTURE.search(key)) and key not in table.headers


def _by_pattern(key: str, column: Column, table: Table) -> list[Meaning]:
    found = matches(key, table.headers)
    if not found:
        raise _unmatched(key, table, "columns")
    indices = list(found)
    check_distinct(indices, table)
    numbers = {
        name: header_numbers([texts[name] for texts in found.values()], indices, table)
        for name in found[indices[0]]
    }
    meanings = []
    for n, index in enumerate(indices):
        places = split_places(split_unit(table.headers[index])[0])[1]
        units = {
            name: place.unit
            for name, text in found[index].items()
            for place in places
            if place.number == text and name not in column.at and "=" not in (column.reads or "")
        }
        meanings.append(Meaning(index, column, {name: values[n] for name, values in numbers.items()}, units))
    return meanings


def _unmatched(key: str, table: Table, role: str) -> InputError:
    hint = suggestion(key, table.headers)
    return table.error(
        f'no column matches {excerpt(key)} in {role}.{hint} Use a header, or "#N" for the Nth column.'
    )


def _repeated(key: str, indices: Sequence[int], table: Table) -> InputError:
    keys = listing(f'"#{index + 1}"' for index in indices)
    return InputError(
        f"{table.source}: {len(indices)} columns are named {excerpt(key)}, so the name is ambiguous. "
        f"Give each its meaning by number in [data.columns]: {keys}."
    )
