"""The units that headers state: converted to the working ones, or else kept to name the results by."""

import math
import re
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from typing import NamedTuple

from .._errors import InputError
from .._problem import Column, Model, Problem
from .._problem.units import analysed, measured
from .._records import Labels
from .._units import Analysis, Conversion, Measure, Stated, measure, pretty, symbol
from .._units.terms import argument_of, named
from .meanings import Meaning
from .names import known_unit, split_unit
from .table import listing


class Unit(NamedTuple):
    """The unit that a header states, with what it is the unit of."""

    text: str  # a coordinate, an input, or what the column reads
    unit: str
    where: str

    @property
    def quantity(self) -> str:
        return _quantity(self.text)


def _quantity(text: str) -> str:
    """`T` for `T(x=0.1)`."""
    plain = re.fullmatch(r"\s*(\w+)\s*\([^()]*\)\s*", text)
    return plain[1] if plain and "=" in text else text.strip()


def conversion(units: Analysis | None, own: Unit, always: bool = False) -> Conversion | None:
    """The scale and shift to the working unit, or None if the numbers are to be taken as written."""
    if not (units and own.unit):
        return None
    term = named(own.text) if own.text in units.terms.names else units.term(own.text, guess=False)
    if not always and units.dimensions(term.unit) is None:
        return None
    try:
        given = measure(own.unit)
    except InputError as error:
        raise InputError(
            f'{own.where}: {error} If the header means something else, give the column a unit = "...".'
        ) from None
    return units.conversion(Stated(term._replace(text=own.quantity), given, own.where), always)


def column_unit(column: Column, header: str, model: Model, where: str, dated: bool = False) -> Unit:
    """The unit that a column is written in: empty if none is stated, or if the user scales or shifts it."""
    text, is_axis = column.input or column.reads or "", column.reads in model.coordinates
    unit = "s" if dated else column.unit or split_unit(header)[1] * (column.reads != header)
    # Elsewhere letter case is forgiven, but these are molar, siemens and henry.
    if not (is_axis or column.unit) and unit and (letter := re.search(r"[(\[/]\s*([MSH])\W*$", header)):
        unit = letter[1] if len(unit) == 1 else unit
    if column.scale != 1 or (column.shift and not is_axis) or column.noise == "counts":
        unit = ""
    return Unit(f"{text}*{model.coordinates[-1]}" if column.between == "impulses" else text, unit, where)


def converted(
    meaning: Meaning, header: str, model: Model, where: str, dated: bool
) -> tuple[Meaning, list[Unit]]:
    """The meaning with its scale and positions in the working units, and the units left unconverted."""
    column, captures, kept = meaning.column, dict(meaning.captures), []
    for own in (Unit(name, unit, where) for name, unit in meaning.units.items() if name in model.coordinates):
        if found := conversion(model.units, own):
            captures[own.text] = float(f"{captures[own.text] * found.scale:.15g}")
        else:
            kept.append(own)
    own = column_unit(column, header, model, where, dated)
    if found := conversion(model.units, own, always=bool(column.input)):
        column = replace(column, scale=found.scale, shift=column.shift + found.shift)
        assert model.units
        if model.units.dimensions(model.units.term(own.text, guess=False).unit) is None:
            kept.append(
                own._replace(unit=model.units.coherent_unit(measured(own.unit, where).dimensions) or "")
            )
    else:
        kept.append(own)
    return replace(meaning, column=column, captures=captures), [own for own in kept if own.unit]


def sigma_scale(column: Column, header: str, sigma_header: str) -> float:
    """The factor from a column of standard deviations to the scaled readings, or to a share of them."""
    relative = column.noise == "relative"
    scale, theirs = (1.0, "1") if relative else (abs(column.scale), column.unit or split_unit(header)[1])
    ours = split_unit(sigma_header)[1]
    if not (
        ours
        and theirs
        and ours != theirs
        and (given := _known(ours, True))
        and (wanted := _known(theirs, True))
    ):
        return scale
    if given.dimensions != wanted.dimensions:
        need = "a share or a percentage, since its noise is relative" if relative else f"in {theirs} too"
        raise InputError(f"The standard deviations '{sigma_header}' of '{header}' must be {need}.")
    return scale * math.exp(given.logarithm - wanted.logarithm)


def require_one_unit(units: Sequence[Unit]) -> None:
    first: dict[str, Unit] = {}
    for unit in units:
        if known_unit(unit.unit) and (other := first.setdefault(unit.quantity, unit)).unit != unit.unit:
            raise InputError(
                f"The headers mix units: {unit.quantity} is in {other.unit} for {other.where}, "
                f"but in {unit.unit} "
                f"for {unit.where}. Name the unit to work in under [units], or convert in [data.columns] "
                "with scale, shift or at."
            )


def result_units(problem: Problem, written: Sequence[Unit], asked: Sequence[str]) -> dict[str, str]:
    """The unit of each name and of each expression `asked`, where the problem settles it."""
    own = {name: unit for name in problem.unknowns if (unit := problem.unit_of(name))}
    stated = {name: measured(unit, f"The unknown '{name}'").text for name, unit in own.items()}
    headers = [
        (own.text, known, own.where) for own in written if (known := _known(own.unit, bool(problem.units)))
    ]
    if not (headers or problem.units):
        return stated
    try:
        analysis = analysed(problem, problem.names, headers) if headers else problem.working.analysis
        assert analysis
        names = [*problem.names.measured, *problem.unknowns, *map(argument_of, problem.tables)]
        found = dict(analysis.units(names))
        found |= {text: unit for text in asked if (unit := analysis.unit(analysis.term(text)))}
    except InputError:
        if problem.units:
            raise
        # Without [units] nothing is refused: the equation may be written for numbers that have none.
        own = {_quantity(text): unit.text for text, unit, _ in headers}
        return {text: own[key] for text in (*own, *asked) if (key := _quantity(text)) in own} | stated
    for name, unit in stated.items() if not problem.units else ():
        if name in found and not measure(unit).equals(measure(found[name])):
            raise InputError(
                f"The headers put '{name}' in {pretty(found[name])}, and not in {pretty(unit)}. "
                "To have it converted, add the working units under [units]."
            )
    return found | stated


def _known(unit: str, converts: bool) -> Measure | None:
    with suppress(InputError):
        return measure(unit) if converts else symbol(unit)
    return None


def labels(
    problem: Problem, written: Sequence[Unit], reads: Sequence[str], titles: Mapping[str, str]
) -> tuple[Labels, list[str]]:
    """The units and titles for the report, and the sentence, if any, that states those units."""
    units = result_units(problem, written, [*dict.fromkeys(reads), *problem.derived.values()])
    if problem.units:
        spelled = listing(
            (
                f"{name} in {pretty(units[name]) or 'no unit'}"
                for name in problem.names.measured
                if name in units
            ),
            60,
        )
        return Labels(units, titles), [f"The working units are: {spelled}."]
    spelled = listing(dict.fromkeys(f"{unit.quantity} in {unit.unit}" for unit in written), 60)
    sentence = f"Numbers are taken as written, so the results are in these units too: {spelled}."
    return Labels(units, titles), [sentence] * bool(spelled)
