"""A problem's units: its parts with their numbers converted, and the analysis behind that."""

from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING, Any

from .._errors import InputError, suggestion
from .._units import Analysis, Conversion, Measure, Stated, Terms, measure, split_quantity
from .._units.forms import combined
from .._units.terms import Term, Tie, argument_of, named
from .parts import Experiment

if TYPE_CHECKING:
    from .problem import Problem

# For a value of the problem: the name whose unit it has, and where it stands. It gives the value to keep.
Visit = Callable[[Any, str, str], Any]


@dataclass(frozen=True)
class Names:
    """The names that any of a problem's experiments uses."""

    declared: Collection[str]
    coordinates: Sequence[str]
    states: Sequence[str]
    inputs: Sequence[str]

    @property
    def measured(self) -> tuple[str, ...]:
        return (*self.coordinates, *self.states, *self.inputs)


@dataclass(frozen=True)
class Working:
    """The parts of a problem that may carry units, in its working ones."""

    constants: Mapping[str, Any]
    definitions: Mapping[str, str]
    domain: Mapping[str, Any]
    materials: Mapping[str, Any]
    contacts: Sequence[Any]
    experiments: Mapping[str, Experiment]
    simulate: Mapping[str, Any]
    conversions: Mapping[str, Conversion] = field(default_factory=dict)  # of the unknowns
    derived: Mapping[str, Conversion] = field(default_factory=dict)  # from the unit in which each is wanted
    analysis: Analysis | None = None


def in_working_units(problem: "Problem", names: Callable[[], Names]) -> Working:
    if not problem.units:
        return _visited(problem, _unconverted)
    own = names()
    analysis = analysed(problem, own)

    def conversion(term: Term, unit: str, where: str) -> Conversion:
        found = analysis.conversion(Stated(term, measured(unit, where), where), always=True)
        assert found
        return found

    def converted(value: Any, name: str, where: str) -> Any:
        if quantity := _quantity(problem, own, value, name):
            return analysis.amount(name, *quantity, where)
        if isinstance(value, str) and name in problem.units and name not in own.measured:
            return "({}) * {!r} + {!r}".format(value, *conversion(named(name), problem.units[name], where))
        return value

    units = {name: unit for name in problem.unknowns if (unit := problem.unit_of(name))}
    derived = {name: problem.units[name] for name in problem.derived if name in problem.units}
    return replace(
        _visited(problem, converted),
        conversions={
            name: conversion(named(name), unit, f"The unknown '{name}'") for name, unit in units.items()
        },
        derived={
            name: conversion(analysis.term(problem.derived[name], guess=False), unit, f"The derived '{name}'")
            for name, unit in derived.items()
        },
        analysis=analysis,
    )


def measured(unit: str, where: str) -> Measure:
    try:
        return measure(unit)
    except InputError as error:
        raise InputError(f"{where}: {error}") from None


def _unconverted(value: Any, name: str, where: str) -> Any:
    if split_quantity(value):
        raise InputError(
            f'{where} is "{value}". For a unit, add the working ones, as in [units] x = "m". '
            "For a product, write its '*'."
        )
    return value


def _quantity(problem: "Problem", names: Names, value: Any, name: str) -> tuple[float, str] | None:
    """A value's number and unit, from its text or, for a bare constant, from [units]; else None."""
    if isinstance(value, int | float) and name in problem.units and name not in names.measured:
        return value, problem.units[name]
    return split_quantity(value)


def _visited(problem: "Problem", visit: Visit) -> Working:
    def values(own: Mapping[str, Any], kind: str) -> dict[str, Any]:
        return {name: visit(value, name, f"{kind} '{name}'") for name, value in own.items()}

    def ends(name: str, own: Any) -> Any:
        if isinstance(own, Mapping):
            return {key: value if key == "count" else ends(name, value) for key, value in own.items()}
        if isinstance(own, list | tuple):
            return type(own)(ends(name, value) if isinstance(value, str) else value for value in own)
        return visit(own, name, f"A value of {name}") if isinstance(own, str) else own

    def ranges(own: Any) -> Any:
        return {name: ends(name, value) for name, value in own.items()} if isinstance(own, Mapping) else own

    def material(own: Mapping[str, Any], where: str) -> dict[str, Any]:
        spans = {key: value for key, value in own.items() if isinstance(value, list | tuple)}
        return {
            **own,
            **ranges(spans),
            **values({k: v for k, v in own.items() if k not in ("shape", *spans)}, where),
        }

    return Working(
        values(problem.constants, "The constant"),
        {name: str(own) for name, own in values(problem.definitions, "The definition").items()},
        ranges(problem.domain),
        {name: material(own, f"In the material '{name}',") for name, own in problem.materials.items()},
        [
            replace(
                own, resistance=visit(own.resistance, _resistance(n), f"The resistance of contact {n + 1}")
            )
            for n, own in enumerate(problem.contacts)
        ],
        {
            name: replace(own, constants=values(own.constants, "The constant"), domain=ranges(own.domain))
            for name, own in problem.experiments.items()
        },
        {key: ranges(value) if key == "at" else value for key, value in problem.simulate.items()},
    )


def _resistance(contact: int) -> str:
    return f"the resistance of contact {contact + 1}"


def analysed(problem: "Problem", names: Names, headers: Sequence[tuple[str, Measure, str]] = ()) -> Analysis:
    """The dimensional analysis of a problem.

    `headers` are what columns read, in which unit, and where. Without [units] they are all that counts.
    """
    allowed = [*names.declared, *names.measured, *problem.derived]
    for name in problem.units:
        if name not in allowed:
            raise InputError(f"[units] names '{name}', which the problem lacks.{suggestion(name, allowed)}")
    numbers = {name: value for name, value in problem.constants.items() if isinstance(value, float)}
    declared = dict.fromkeys([*names.declared, *names.states, *map(argument_of, problem.tables)])
    terms, stated = Terms(declared, names.coordinates, problem.tables, numbers), []
    conditions = (text for own in problem.experiments.values() for text in own.conditions)
    for text in dict.fromkeys([*problem.equations, *problem.conditions, *conditions]):
        terms.of(text)

    def note(value: Any, name: str, where: str) -> Any:
        if quantity := _quantity(problem, names, value, name):
            stated.append(Stated(named(name), measured(quantity[1], where), where))
        elif isinstance(value, str) and name in problem.units and name not in names.measured:
            stated.append(Stated(named(name), measured(problem.units[name], where), where))
        elif isinstance(value, str):
            terms.define(name, value)
        return value

    _visited(problem, note)
    terms.ties += _across_space(problem, names, terms)
    for name in problem.unknowns if problem.units else ():
        if unit := problem.unit_of(name):
            stated.append(Stated(named(name), measured(unit, where := f"The unknown '{name}'"), where))
    for name, text in problem.derived.items():
        if name not in declared:
            declared[name] = None
            terms.define(name, text)
            if name in problem.units:
                stated.append(
                    Stated(named(name), measured(problem.units[name], where := f"[units] {name}"), where)
                )
    working = [
        Stated(named(name), measured(unit, f"[units] {name}"), f"[units] {name}")
        for name, unit in problem.units.items()
        if name in (*names.measured, *problem.tables)
    ]
    read = [Stated(named(text) if text in declared else terms.of(text), *rest) for text, *rest in headers]  # type: ignore[arg-type]
    return Analysis(terms, working, stated, names.measured, read, converts=bool(problem.units))


def _across_space(problem: "Problem", names: Names, terms: Terms) -> Iterator[Tie]:
    """The equalities of dimensions that a region, an operator such as lap() and a contact imply."""
    space = [name for name in names.coordinates if name != "t"]
    if problem.region or any(word in text for text in problem.equations for word in ("lap(", "div(")):
        yield from (Tie("; ".join(problem.equations), named(space[0]), named(other)) for other in space[1:])
    for n, contact in enumerate(problem.contacts if names.states else ()):
        state = contact.state or names.states[0]
        for flux in [own for text, own in terms.fluxes if text in problem.equations and state in own][:1]:
            # In diff(r*k*T_r, r), the flux through a unit of area is k*T_r.
            flux = {name: power for name, power in flux.items() if name not in space} | {space[0]: -1.0}
            drop = Term("the resistance times the flux", combined((1, flux), (1, {_resistance(n): 1.0})), {})
            yield Tie(f"the contact of {' and '.join(contact.between)}", named(state), drop)
