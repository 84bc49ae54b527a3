"""What columns mean where `columns` does not say: read from their headers."""

import re
from collections.abc import Callable, Collection, Sequence

import numpy as np

from .._errors import InputError, excerpt
from .._problem import Column, Model
from .dates import fraction_unit
from .meanings import Meaning, check_distinct, header_numbers
from .names import (
    LENGTHS,
    SPACE_WORDS,
    TIMES,
    Place,
    fold,
    is_time_word,
    known_unit,
    split_places,
    split_unit,
)
from .table import Table, listing
from .zones import names_zone

_COUNTER = re.compile(
    r"|#|n[or°]?\.?|id|idx|index|row|record|scan|unnamed: \d+|rep(licate|eat|etition)?( ?(no\.?|#|id))?"
)


def is_counter(header: str) -> bool:
    """Whether a header names a count of rows or replicates."""
    return bool(_COUNTER.fullmatch(fold(split_unit(header)[0])))


def find_columns(
    names: Sequence[str], table: Table, taken: Collection[int], reserved: Collection[str]
) -> dict[str, list[int]]:
    """The column of each name that has one. Time may have two: the day, then the clock."""
    return {
        name: disambiguate(name, own, table)
        for name, own in candidate_columns(names, table, taken, reserved).items()
    }


def candidate_columns(
    names: Sequence[str], table: Table, taken: Collection[int], reserved: Collection[str]
) -> dict[str, list[int]]:
    """For each name, the columns whose headers come closest to it.

    A header that spells a `reserved` name exactly is never taken for another name.
    """
    parts = {
        i: split_unit(re.sub(r"\s*\\\s*\w+$", "", h)) for i, h in enumerate(table.headers) if i not in taken
    }
    space = [name for name in names if name in ("x", "y", "z", "r")]

    def is_free(i: int) -> bool:
        return parts[i][0] not in reserved

    def could_be_time(i: int) -> bool:
        return known_unit(parts[i][1]) in (None, *TIMES)  # `T (°C)` is not t

    ways: list[Callable[[str, int], bool]] = [
        lambda name, i: table.headers[i] == name,
        lambda name, i: parts[i][0] == name and (name != "t" or could_be_time(i)),
        lambda name, i: name == "t" and is_free(i) and is_time_word(parts[i][0]),
        lambda name, i: name == "t" and table.holds_dates(i),
        lambda name, i: fold(parts[i][0]) == fold(name) and is_free(i) and (name != "t" or could_be_time(i)),
        lambda name, i: space == [name] and is_free(i) and fold(parts[i][0]) in SPACE_WORDS,
    ]
    found: dict[str, list[int]] = {}
    for way in ways:
        for name in names:
            indices = [] if name in found else [i for i in parts if way(name, i)]
            if indices:
                found[name] = indices
                parts = {i: part for i, part in parts.items() if i not in indices}
    return found


def disambiguate(name: str, indices: list[int], table: Table) -> list[int]:
    """One of several columns that claim a name, if they are copies; or a day and its clock time."""
    if name == "t" and len(indices) > 1 and fraction_unit(table, indices[-1]):
        return [*disambiguate(name, indices[:-1], table), indices[-1]]
    if all(np.array_equal(table.columns[indices[0]], table.columns[i]) for i in indices[1:]):
        return indices[:1]
    if name == "t" and len(indices) == 2 and all(map(table.holds_dates, indices)):
        clocks = [
            i for i in indices if table.columns[i].dtype == object and re.match(r"\d+:", table.sample(i)[0])
        ]
        if len(clocks) == 1:
            return sorted(indices, key=clocks.count)
    if name == "t" and len(indices) == 2 and re.search("%[dj].*%[HI]|%[HI].*%[dj]", table.date_format or ""):
        return indices
    raise InputError(
        f"{table.source}: the columns {listing(map(table.describe, indices))} could each be {name}. "
        f'Name only one in [data.columns], as in "{table.label(indices[0])}" = "{name}".'
        + ' For a day and its time, give both in date_format, as in "%Y%m%d %H%M".'
        * (name == "t")
    )


def check_not_serial(table: Table, index: int) -> None:
    """Refuse a spreadsheet's serial dates: days since 1900, which would pass for seconds."""
    name, unit = split_unit(table.headers[index])
    if (
        (not unit or names_zone(unit))
        and re.search("date|stamp", fold(name))
        and not table.holds_dates(index)
    ):
        days = table.numbers(index)
        if not ((days < 25_000) | (days > 75_000)).any() and np.isfinite(days).any():
            key = table.label(index)
            raise InputError(
                f"{table.source}: column {table.describe(index)} is ambiguous: its numbers look like a "
                "spreadsheet's dates, in days. "
                f'In [data.columns] write "{key}" = "t" to take them as they are, '
                f'or "{key}" = {{ reads = "t", scale = 86400 }} for seconds.'
            )


def find_sensors(table: Table, model: Model, taken: Collection[int], given: Collection[str]) -> list[Meaning]:
    """The columns of readings. `given` are the coordinates that have columns of their own."""
    rest = [i for i in range(len(table.headers)) if i not in taken]
    open_coordinates = [name for name in model.coordinates if name not in given]
    meanings = _placed(table, model, rest, open_coordinates) if open_coordinates else []
    placed = {meaning.index for meaning in meanings}
    expressions = {
        i: text for i in rest if i not in placed and (text := _expression(table.headers[i], model))
    }
    check_distinct([*placed, *expressions], table)
    meanings += [Meaning(i, Column(text)) for i, text in expressions.items()]
    if not placed:
        named = find_columns(model.states, table, {*taken, *expressions}, model.scope.names)
        meanings += [Meaning(indices[0], Column(state)) for state, indices in named.items()]
    _check_none_misspelled(table, [i for i in rest if i not in placed and i not in expressions], model)
    if meanings:
        return sorted(meanings, key=lambda meaning: meaning.index)
    values = [i for i in rest if table.holds_numbers(i) and not is_counter(table.headers[i])]
    varying = [i for i in values if (table.columns[i] != table.columns[i][0]).any()] or values
    if len(varying) == 1 and len(model.states) == 1:
        return [Meaning(varying[0], Column(model.states[0]))]
    key = table.label(varying[-1]) if varying else "#2"
    at = next((f"({name}=0.1)" for name in open_coordinates if name != "t"), "")
    raise table.error(
        f"cannot tell which columns hold readings of {listing(model.states)}. Name them so in the header, "
        f'or say what each reads in [data.columns], as in "{key}" = "{model.states[0]}{at}".'
    )


def _expression(header: str, model: Model) -> str | None:
    """The header, if it is in the problem's notation and more than a state's name: `u_tt`, `mean(y, x)`."""
    name, unit = split_unit(header)
    for text in (name,) if known_unit(unit) else (header, name):
        if text not in model.states:
            try:
                model.sensor(text)
            except InputError:
                continue
            return text
    return None


def _check_none_misspelled(table: Table, ignored: list[int], model: Model) -> None:
    for index in ignored:
        label, places = split_places(split_unit(table.headers[index])[0])
        names = re.findall(r"(\w+)\s*=", table.headers[index])
        if not places and not label and any(fold(name) in map(fold, model.coordinates) for name in names):
            raise InputError(
                f"{table.source}: the position in the header {table.describe(index)} cannot be read. "
                f"Write it as in {model.coordinates[0]}=0.25, or give it in [data.columns]."
            )


def _placed(table: Table, model: Model, rest: list[int], open_coordinates: list[str]) -> list[Meaning]:
    """The columns of a wide table, whose headers give their positions."""
    families: dict[str, dict[int, list[Place]]] = {}
    for index in rest:
        label, places = split_places(split_unit(table.headers[index])[0])
        if places and (coordinate := _spelled(label, model.coordinates)) and not places[0].coordinate:
            label, places = "", [places[0]._replace(coordinate=coordinate)]
        state = _spelled(label, model.states)
        # A header such as `u_x(x=0)` is in the notation itself, and left to the parser.
        if places and (state or not label or not _expression(table.headers[index], model)):
            families.setdefault(state or re.sub(r"\d", "", fold(label)), {})[index] = places
    families = {label: family for label, family in families.items() if are_positions(label, family, table)}
    reads = {label: label for label in families if label in model.states}
    fields = [name for name in model.states if not model.lumped.get(name, set()) & set(open_coordinates)]
    if "" in families and len(fields) == 1:
        reads[""] = fields[0]
    if families and not reads:
        if len(families) > 1 or len(fields) != 1:
            examples = listing(table.describe(next(iter(family))) for family in families.values())
            raise InputError(
                f"{table.source}: cannot tell which state ({listing(model.states)}) columns such as "
                f"{examples} read. "
                "Say it in [data.columns] with a pattern, "
                f'as in "T{{{open_coordinates[0]}}}m" = "{model.states[0]}".'
            )
        reads = dict.fromkeys(families, fields[0])
    return [
        m
        for label, state in reads.items()
        for m in _family(state, families[label], table, model, open_coordinates)
    ]


def _spelled(text: str, names: Sequence[str]) -> str | None:
    """The name that a text spells. Letter case makes no difference, but an exact match wins."""
    alike = [name for name in names if fold(name) == fold(text)]
    return text if text in names else alike[0] if len(alike) == 1 and text != "T" else None


def are_positions(label: str, family: dict[int, list[Place]], table: Table) -> bool:
    """Whether the numbers in these headers are positions. Those of `T1, T2, T3` only count the sensors."""
    places = [place for own in family.values() for place in own]
    if any(place.unit or "=" in table.headers[i] for i, own in family.items() for place in own):
        return True
    if not all(place.number.lstrip("-").isdigit() for place in places):
        return True
    numbers = [int(place.number) for place in places]
    counting = numbers[0] in (0, 1) and numbers == list(range(numbers[0], numbers[0] + len(numbers)))
    return not label and not counting


def _family(
    state: str, family: dict[int, list[Place]], table: Table, model: Model, open_coordinates: list[str]
) -> list[Meaning]:
    flat = [(index, place) for index, places in family.items() for place in places]
    numbers = header_numbers([place.number for _, place in flat], [index for index, _ in flat], table)
    captures: dict[int, dict[str, float]] = {index: {} for index in family}
    units: dict[int, dict[str, str]] = {index: {} for index in family}
    united = {place.coordinate for _, place in flat if place.unit}
    for (index, place), number in zip(flat, numbers, strict=True):
        where = f"{table.source}: the header {table.describe(index)}"
        if re.search(r"[^\W\d_]-\.?\d", table.headers[index]) and number < 0:
            raise InputError(
                f"{where} is ambiguous: its '-' may be a minus sign or a hyphen. "
                f'Give a pattern in [data.columns], as in "T-{{{open_coordinates[0]}}}m" = "{state}".'
            )
        if number and not place.unit and place.coordinate in united:
            raise InputError(f"{where} has no unit, though others do. Write the same unit in all headers.")
        coordinate = _coordinate(place, where, model, open_coordinates)
        captures[index][coordinate], units[index][coordinate] = number, place.unit
    return [Meaning(index, Column(state), captures[index], units[index]) for index in family]


def _coordinate(place: Place, where: str, model: Model, open_coordinates: list[str]) -> str:
    space = [name for name in model.coordinates if name != "t"]
    if (
        is_time_word(place.coordinate)
        or place.coordinate == "T"
        or (not place.coordinate and place.unit in TIMES)
    ):
        options = [name for name in model.coordinates if name == "t"]
    elif fold(place.coordinate) in SPACE_WORDS or (not place.coordinate and place.unit in LENGTHS):
        options = [name for name in space if name in open_coordinates]
    elif place.coordinate:
        options = [
            name for name in model.coordinates if name == _spelled(place.coordinate, model.coordinates)
        ]
    else:
        options = open_coordinates
    if len(options) == 1:
        return options[0]
    cause = (
        f"names {excerpt(place.coordinate)}, "
        f"which is not a coordinate of the problem ({listing(model.coordinates)})"
        if place.coordinate
        else f"does not say which coordinate ({listing(model.coordinates)}) its number is"
    )
    raise InputError(
        f'{where} {cause}. Say it in [data.columns], as in "#1" = "{model.coordinates[-1]}" '
        f'and "*{{{model.coordinates[0]}}}*" = "{model.states[0]}".'
    )
