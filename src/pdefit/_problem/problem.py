"""The Problem: what the user states, checked and parsed into a Model for each experiment."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import KW_ONLY, dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import Any, NamedTuple

from .._errors import InputError, excerpt, suggestion
from .._notation import (
    SIDE,
    Coordinate,
    Expr,
    Function,
    Number,
    Parameter,
    Scope,
    State,
    add,
    find,
    free_coordinates,
    lumped,
    multiply,
    parse,
    respelled,
    survey,
)
from .._units import Conversion, split_quantity
from .._units.measures import in_unit
from . import checking as check
from .export import plain
from .joints import laid_out
from .layout import Layout
from .materials import (
    Contact,
    contacts_of,
    filled,
    material_table,
    properties_of,
    ranges_of,
)
from .model import Model, condition, constrains, equation, plain_names
from .parts import Data, Experiment, Lookup, Settings, Unknown, constants
from .sampling import sample_points, sample_reads
from .units import Names, Working, in_working_units

_USUAL_COORDINATES = ("x", "y", "z", "r", "t")


class _Named(NamedTuple):
    """The names and the conditions of one experiment."""

    declared: Mapping[str, str]  # each name's role
    coordinates: tuple[str, ...]
    states: tuple[str, ...]
    inputs: tuple[str, ...]
    conditions: list[str]


@dataclass(frozen=True)
class Problem:
    """Equations with unknowns, and all that is known beside them. The keys are those of the problem file."""

    equations: Sequence[str]
    _: KW_ONLY
    unknowns: Any = field(default_factory=dict)  # names, or a table of Unknown
    conditions: Sequence[str] = ()
    periodic: Sequence[str] = ()
    states: Any = ()  # names or, for states of fewer coordinates, a table of those that each has
    domain: Mapping[str, Any] = field(default_factory=dict)
    region: Any = None  # a table of shapes or a mesh, for a part that is not a box
    materials: Mapping[str, Any] = field(default_factory=dict)  # each: where it is, and its values of names
    contacts: Sequence[Any] = ()  # each becomes a Contact
    constants: Mapping[str, float | str] = field(default_factory=dict)
    definitions: Mapping[str, str] = field(default_factory=dict)
    tables: Mapping[str, Any] = field(default_factory=dict)  # each becomes a Lookup
    units: Mapping[str, str] = field(default_factory=dict)  # the working ones
    derived: Mapping[str, str] = field(default_factory=dict)  # values to report beside the unknowns
    data: Any = ()  # becomes a tuple of Data
    experiments: Mapping[str, Any] = field(default_factory=dict)  # each becomes an Experiment
    simulate: Mapping[str, Any] = field(default_factory=dict)
    settings: Any = field(default_factory=Settings)

    def __post_init__(self) -> None:
        unknowns = self.unknowns
        if not isinstance(unknowns, Mapping):
            unknowns = {name: {} for name in check.texts(unknowns, "unknowns")}
        check.assign(
            self,
            **{key: check.texts(getattr(self, key), key) for key in ("equations", "conditions", "periodic")},
            states={str(name): check.texts(own, f"states.{name}") for name, own in self.states.items()}
            if isinstance(self.states, Mapping)
            else check.texts(self.states, "states"),
            unknowns={
                name: check.build(Unknown, entry, f"The unknown '{name}'") for name, entry in unknowns.items()
            },
            domain=check.domain(self.domain, "[domain]"),
            region=_region_table(self.region, bool(self.materials)),
            materials=material_table(self.materials),
            contacts=tuple(
                check.build(Contact, entry, f"[[contacts]] entry {n}")
                for n, entry in enumerate(_listed(self.contacts), 1)
            ),
            constants=constants(self.constants),
            definitions={
                name: check.text(str(entry), f"The definition '{name}'")
                for name, entry in check.table(self.definitions, "[definitions]").items()
            },
            **{
                key: {
                    name: check.text(own, f"[{key}] {name}")
                    for name, own in check.table(getattr(self, key), f"[{key}]").items()
                }
                for key in ("units", "derived")
            },
            tables={
                name: Lookup.of(entry, f"The table '{name}'")
                for name, entry in check.table(self.tables, "[tables]").items()
            },
            data=data_entries(self.data),
            experiments={
                name: check.build(Experiment, entry, f"[experiments.{name}]")
                for name, entry in check.table(self.experiments, "[experiments]").items()
            },
            simulate=check.table(self.simulate, "[simulate]"),
            settings=check.build(Settings, self.settings, "[settings]"),
        )
        check.known_keys(self.simulate, ["at", "reads"], "[simulate]")
        if not self.equations:
            raise InputError('There is no equation. Add one, as in equations = ["u_t = kappa*u_xx"].')
        for model in self.models.values():
            laid_out(model)
            self.derived_in(model, dict.fromkeys(model.coordinates, (0.0, 1.0)))
            sample_points(self.working.simulate, model.coordinates)
            for text in sample_reads(self.simulate):
                model.sensor(text)

    @cached_property
    def models(self) -> dict[str, Model]:
        """The parsed problem, for each experiment by name. Those that a column names are not yet known."""
        names = [entry.experiment for entry in self.data if not entry.by]
        if len(self.data) > 1 and None in names:
            raise InputError(
                "With several [[data]] entries, each needs an experiment name. "
                "Give one name to files of the same run, and different names to different runs."
            )
        named = [name for name in dict.fromkeys(names) if name]
        for name in self.experiments:
            if self.data and len(names) == len(self.data) and name not in named:
                raise InputError(
                    f"[experiments.{name}] has no [[data]] entry of that name.{suggestion(name, named)}"
                )
        return {name: self.model(name) for name in named or self.experiments or [""]}

    @cached_property
    def working(self) -> Working:
        return in_working_units(self, lambda: self.names)

    @cached_property
    def names(self) -> Names:
        """The names of all experiments, found without converting any number."""
        runs = dict.fromkeys([*(entry.experiment or "" for entry in self.data), *self.experiments] or [""])
        found = [self._named(run) for run in runs]
        declared = {
            name: None for own in found for name, role in own.declared.items() if role != "a coordinate"
        }
        inputs = tuple({name: None for own in found for name in own.inputs})
        return Names(declared, found[0].coordinates, found[0].states, inputs)

    def unit_of(self, name: str) -> str | None:
        """The unit in which an unknown is given and reported, if one is stated."""
        return self.unknowns[name].unit or self.units.get(name)

    def amount_of(self, name: str, value: Any) -> float:
        """A value of an unknown, which may carry a unit, in the one that it is reported in."""
        where, analysis = f"The value of '{name}'", self.working.analysis
        if (given := split_quantity(value)) and (
            unit := self.unit_of(name) or (analysis and analysis.units([name]).get(name))
        ):
            return float(in_unit(given[0], given[1], unit, where))
        return check.number(value, where)

    def derived_in(self, model: Model, domain: Mapping[str, tuple[float, float]]) -> dict[str, Expr]:
        """Each derived value's expression, in the unit in which it is reported."""
        found = {}
        for name, text in self.derived.items():
            expr = model.question(text, domain, self.derived)
            if free := free_coordinates(expr, model.coordinates):
                raise InputError(
                    f"The derived '{name}' varies along {free[0]}, but must be one number. Fix that, as in "
                    f"{model.states[0]}({free[0]}=1), or use mean(), highest() or when(). "
                    "For a curve use --read."
                )
            scale, shift = self.working.derived.get(name, Conversion())
            found[name] = multiply(Number(1 / scale), add(expr, Number(-shift)))
        return found

    def to_dict(self) -> dict[str, Any]:
        """The problem file's keys as strict JSON values, without defaults, folders or readings."""
        return dict(plain(self))

    def with_data(self, data: Any) -> "Problem":
        """The problem with other readings. A bare table keeps the column meanings of a single entry."""
        if len(self.data) == 1 and not isinstance(data, Data | list | tuple):
            return replace(self, data=replace(self.data[0], file=data))
        return replace(self, data=data if isinstance(data, Data | list | tuple) else Data(data))

    def with_values(self, values: Mapping[str, float | str]) -> "Problem":
        """The problem with unknowns or constants set: to numbers or, for functions, to expressions."""
        settable = [*self.unknowns, *self.constants, *self.definitions]
        labels = {
            f"{name}[{run}]": (name, run)
            for name, unknown in self.unknowns.items()
            for run in self.models
            if unknown.each and run and not unknown.of
        }
        numbers, definitions = dict(self.constants), dict(self.definitions)
        own = {run: dict(experiment.constants) for run, experiment in self.experiments.items()}
        for name, value in check.table(values, "values").items():
            if name in labels:
                own.setdefault(labels[name][1], {})[labels[name][0]] = _amount(name, value)
            elif name not in settable:
                raise InputError(
                    f"'{name}' is not an unknown or a constant of the problem.{suggestion(name, settable)}"
                )
            elif name in definitions or (name in self.unknowns and self.unknowns[name].of):
                # The bare number takes the unit that the function has.
                definitions[name] = f"1*({value})" if self.units and not split_quantity(value) else str(value)
            else:
                numbers[name] = _amount(name, value)
        settled = {*values, *(labels[name][0] for name in values if name in labels)}
        for label, (name, _) in labels.items():
            if name in settled and not {name, label} & set(values):
                raise InputError(f"'{label}' has no value. Set it too, or set '{name}' for all the others.")
        return replace(
            self,
            constants=numbers,
            definitions=definitions,
            units={
                **self.units,
                **{n: u for n in settled if n in self.unknowns and (u := self.unit_of(n)) and self.units},
            },
            unknowns={name: unknown for name, unknown in self.unknowns.items() if name not in settled},
            experiments={
                run: replace(self.experiments.get(run, Experiment()), constants=given)
                for run, given in own.items()
            },
        )

    def _named(self, experiment: str) -> _Named:
        own = self.experiments.get(experiment, Experiment())
        given = {**self.constants, **own.constants}
        properties = properties_of(self.materials, given)
        axes = {
            **self.domain,
            **own.domain,
            **(self.region.geometry.bounds if self.region else {}),
            **{name: None for ranges in ranges_of(self.materials).values() for name in ranges},
        }
        entries = [entry for entry in self.data if entry.by or (entry.experiment or "") == experiment]
        axes |= {name: None for entry in entries if isinstance(entry.axes, Mapping) for name in entry.axes}
        inputs = tuple(dict.fromkeys(c.input for entry in entries for c in entry.columns.values() if c.input))
        texts = replaced(self.conditions, own.conditions)
        declared = _declared(
            {
                "an unknown": self.unknowns,
                "a constant": [name for name in given if name not in properties],
                "a definition": self.definitions,
                "an input": inputs,
                "a table": self.tables,
                "a state": self.states,
                "a coordinate": axes,
                "a material's value": properties,
            }
        )
        return _Named(
            declared, *self._coordinates_and_states(declared, axes, texts, properties), inputs, texts
        )

    def model(self, experiment: str) -> Model:
        """The model of any experiment by name, in the working units."""
        working = self.working
        own = working.experiments.get(experiment, Experiment())
        domain = check.domain({**working.domain, **own.domain}, "[domain]")
        region = self.region.geometry if self.region else None
        bounds = region.bounds if region else {}
        for name in bounds:
            if name in domain or name in self.periodic:
                raise InputError(
                    f"[region] sets the extent of '{name}'. Remove it from [domain] and periodic."
                )
        given = {**working.constants, **own.constants}
        properties = properties_of(working.materials, given)
        given = {name: value for name, value in given.items() if name not in properties}
        declared, coordinates, states, inputs, texts = self._named(experiment)

        names: dict[str, Expr] = {name: self._state(name, coordinates) for name in states} | _numbers(given)
        along = Coordinate(coordinates[-1])
        if inputs and along.name != "t" and len(coordinates) > 1:
            raise InputError(f"The input '{inputs[0]}' is a function of time, but the problem has no t.")
        names |= {name: Function(name, (along,), (0,)) for name in inputs}
        unknowns = {}
        for name, unknown in self.unknowns.items():
            label = f"{name}[{experiment}]" if unknown.each and experiment else name
            unknowns[label] = unknown
            names[name] = _unknown(label, unknown, coordinates, {state: names[state] for state in states})
            if name in working.conversions:
                scale, shift = working.conversions[name]
                names[name] = add(multiply(Number(scale), names[name]), Number(shift))

        scope = Scope(
            coordinates, names, working.definitions, {}, tuple(bounds), tuple(self.tables), properties
        )
        domain, tiling = filled(
            domain, working.materials, self.region, scope, [name for name, u in unknowns.items() if u.of]
        )
        domain |= bounds
        ranges = {
            k: (a, b)
            for k, (a, b) in domain.items()
            if isinstance(a, float) and isinstance(b, float) and math.isfinite(b - a)
        }
        for name in self.periodic:
            if tiling and name in tiling.extent:
                raise InputError(
                    f"'{name}' is periodic, so no material or edge may end along it. "
                    f"Join its ends with conditions instead, as in u({name}=0) = u({name}=1)."
                )
            if name not in ranges:
                raise InputError(
                    f"The periodic coordinate '{name}' needs its range. Add {name} = [low, high] to [domain]."
                )
        moves = any(free_coordinates(end, ("t",)) for end in (tiling.ends if tiling else ()))
        scope = replace(scope, ranges=ranges, moves=moves)
        equations = tuple(equation(text, scope) for text in self.equations)
        if len(states) != len(equations):
            raise _miscount(states, self.equations, [name for name in declared if name not in states])
        for name in (*working.definitions, *properties):
            parse(name, scope)
        if region:
            from .boundaries import conditions_on

            stated = conditions_on(region, texts, scope)
        else:
            stated = [condition(text, scope) for text in texts]
        conditions = tuple(filter(constrains, stated))
        if tiling:
            fields = [name for name in states if names[name] == State(name)]
            tiling = replace(tiling, contacts=contacts_of(working.contacts, list(self.materials), fields))
        elif self.contacts or any(
            SIDE in dict(s.at) for own in (*equations, *stated) for s in find(own.expr, State)
        ):
            raise InputError("A contact or a jump() is at a joint, but there are no [materials]. Add them.")
        return Model(
            experiment,
            coordinates,
            states,
            equations,
            conditions,
            tuple(self.periodic),
            domain,
            unknowns,
            inputs,
            scope,
            region,
            Layout(tiling) if tiling else None,
            working.analysis,
        )

    def _state(self, name: str, coordinates: tuple[str, ...]) -> State:
        own = self.states.get(name, coordinates) if isinstance(self.states, Mapping) else coordinates
        check.known_keys(own, coordinates, f"states.{name}")
        return lumped(name, [other for other in coordinates if other not in own])

    def _coordinates_and_states(
        self,
        declared: Mapping[str, str],
        domain: Mapping[str, Any],
        conditions: Sequence[str],
        properties: Mapping[str, Sequence[str]],
    ) -> tuple[tuple[str, ...], tuple[str, ...]]:
        candidates = [*domain, *(name for name in _USUAL_COORDINATES if name not in declared)]
        texts = [
            *self.equations,
            *self.definitions.values(),
            *(text for own in properties.values() for text in own),
        ]
        texts = [text for text in texts if text in self.equations or not split_quantity(text)]
        if self.region:
            declared = {
                **declared,
                **{f"n_{name}": "the normal" for name in self.region.geometry.coordinates},
            }
            conditions = list(map(plain_names, conditions))
        found, _ = survey(texts, declared, candidates)
        everywhere, used = survey([*texts, *conditions], declared, [c for c in candidates if c not in found])
        # With every state already found, a new name in a condition is a typo, best reported there.
        if len(found) + len(self.states) < len(self.equations):
            found = everywhere
        order = [*_USUAL_COORDINATES[:-1], *(name for name in domain if name not in _USUAL_COORDINATES), "t"]
        coordinates = tuple(name for name in order if name in domain or name in used)
        if not coordinates:
            raise InputError(
                f"{excerpt(self.equations[0])} has no coordinate. Write a derivative such as u_t or u_xx."
            )
        if len(coordinates) - ("t" in coordinates) > 3:
            raise InputError(f"The coordinates are {', '.join(coordinates)}. The limit is three and t.")
        return coordinates, (*found, *self.states)


def _amount(name: str, value: float | str) -> float | str:
    return value if split_quantity(value) else check.number(value, f"The value of '{name}'")


def declared_name(label: str) -> str:
    """`h` for `h[run1]`."""
    return label.partition("[")[0]


def _region_table(entries: Any, with_materials: bool) -> Any:
    if entries is None:
        return None
    from .region import RegionTable

    return entries if isinstance(entries, RegionTable) else RegionTable(entries, with_materials)


def _listed(entries: Any) -> Sequence[Any]:
    return entries if isinstance(entries, list | tuple) else [entries]


def data_entries(data: Any) -> tuple[Data, ...]:
    return tuple(
        check.build(Data, entry, f"[[data]] entry {n}") if _describes_data(entry) else Data(entry)
        for n, entry in enumerate(_listed(data), 1)
    )


def _describes_data(entry: Any) -> bool:
    """Whether this is a [[data]] entry, as opposed to the readings themselves in a dict of arrays."""
    return isinstance(entry, Data) or (
        isinstance(entry, dict)
        and any(isinstance(value, str | Path | dict) or key == "file" for key, value in entry.items())
    )


def _declared(names_by_role: Mapping[str, Any]) -> dict[str, str]:
    roles: dict[str, str] = {}
    for role, names in names_by_role.items():
        for name in names:
            if not isinstance(name, str) or not name.isidentifier() or name == "inf":
                raise InputError(f"'{name}' cannot name {role}. Use a letter, then letters, digits and '_'.")
            if name in roles:
                raise InputError(f"'{name}' is both {roles[name]} and {role}. Keep one.")
            roles[name] = role
    return roles


def _numbers(given: Mapping[str, float | str]) -> dict[str, Expr]:
    scope = Scope(
        names={name: Number(value) for name, value in given.items() if not isinstance(value, str)},
        definitions={name: value for name, value in given.items() if isinstance(value, str)},
    )
    return {name: parse(name, scope).expr for name in given}


def _unknown(label: str, unknown: Unknown, coordinates: tuple[str, ...], states: Mapping[str, Expr]) -> Expr:
    if not unknown.of:
        return Parameter(label)
    for name in unknown.of:
        if name not in (*coordinates, *states) or unknown.of.count(name) > 1:
            raise InputError(
                f"'{label}' cannot be a function of '{name}'. "
                f"Name each once, from: {', '.join((*coordinates, *states))}. Or add it to [domain]."
            )
    arguments = tuple(Coordinate(name) if name in coordinates else states[name] for name in unknown.of)
    return Function(label, arguments, (0,) * len(arguments))


def _miscount(states: tuple[str, ...], equations: Sequence[str], declared: list[str]) -> InputError:
    counts = f"{len(equations)} equation(s) for {len(states)} state(s) ({', '.join(states) or 'none'})"
    if len(states) < len(equations):
        return InputError(
            f"There are {counts}. Declare a state that is never differentiated with states = [...]."
        )
    hints = "".join(
        dict.fromkeys(suggestion(name, [*declared, *states[:i]]) for i, name in enumerate(states))
    )
    return InputError(
        f"In {excerpt('; '.join(equations))} there are {counts}. A name that is differentiated is a state: "
        f"correct or declare the extra name, or add its equation.{hints}"
    )


def replaced(conditions: Sequence[str], others: Sequence[str]) -> list[str]:
    """The `conditions` and the `others`, less each condition that starts with the same term as an other."""
    subjects = set(map(_subject, others))
    return [*(text for text in conditions if _subject(text) not in subjects), *others]


def _subject(text: str) -> str:
    """A condition's leading term up to its position, `k(u)*u_x(x=0)`, in one spelling.

    A term that names a boundary, as `k(u)*u_n(left)` does, runs to the next `+`, `-` or `=`.
    """
    tokens, depth, has_position = respelled(text).split(), 0, False
    for n, token in enumerate(tokens):
        if not depth and (has_position or (token in ("+", "-", "=") and ")" in tokens[:n])):
            return " ".join(tokens[:n])
        depth += (token == "(") - (token == ")")
        has_position |= token == "=" and depth > 0
    return " ".join(tokens)
