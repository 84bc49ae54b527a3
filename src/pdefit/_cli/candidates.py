"""The problems that `compare` is to rank, from the command line's arguments."""

import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import fields
from pathlib import Path
from typing import Any

from .._errors import InputError
from .._problem import Problem, sample_reads
from .problems import (
    assignments,
    declared_unknowns,
    naming_the_options,
    require_files,
    stated_problem,
    system,
)

_NAME = re.compile(r"[^\W\d²³][^\W²³]*")
_TABLES = (
    "unknowns",
    "constants",
    "definitions",
    "experiments",
    "materials",
    "domain",
    "derived",
    "units",
    "simulate",
)


def stated_candidates(
    sources: Sequence[Path],
    data: Path | None,
    equations: Sequence[str],
    unknowns: Sequence[str],
    conditions: Sequence[str],
    values: Sequence[str],
) -> dict[str, Problem]:
    """The problems to compare, each named by its file or, with -e, by its equation."""
    require_files(sources, equations)
    names = list(equations or map(str, sources))
    if twice := [name for name in names if names.count(name) > 1]:
        raise InputError(f"The candidate '{twice[0]}' is given twice. Leave one out.")
    given = assignments(values)
    if not equations:
        problems = [stated_problem(source, data, [], unknowns, conditions, []) for source in sources]
    elif len(sources) > 1:
        raise InputError("With -e, give one file: the readings, or a problem file with all but the equation.")
    else:
        declared = declared_unknowns(unknowns)
        shared = _shared(sources[0], data, declared, conditions, given)
        with naming_the_options():
            problems = [_candidate(text, shared) for text in equations]
        if idle := [name for name in declared if not any(name in p.unknowns for p in problems)]:
            raise InputError(f"No candidate names the unknown '{idle[0]}'. Correct it, or leave its -u out.")
    settable = [{*problem.unknowns, *problem.constants, *problem.definitions} for problem in problems]
    # A name that no candidate has goes to all of them, so that the first refuses it.
    known = set().union(*settable)
    return {
        name: problem.with_values({k: v for k, v in given.items() if k in own or k not in known})
        for name, problem, own in zip(names, problems, settable, strict=True)
    }


def _shared(
    source: Path,
    data: Path | None,
    unknowns: Mapping[str, Any],
    conditions: Sequence[str],
    given: Mapping[str, str],
) -> dict[str, Any]:
    """The keys of a problem that all the equations have in common."""
    keys: dict[str, Any] = {**{name: {} for name in _TABLES}, "contacts": ()}
    if source.suffix.lower() == ".toml":
        problem = stated_problem(source, data, [], [], conditions, [])
        keys = {field.name: getattr(problem, field.name) for field in fields(problem)}
    elif data:
        raise InputError(f"{source} is already the data. Leave --data out, or give a problem file.")
    else:
        keys |= {"data": source, "conditions": conditions}
    keys["unknowns"] = {**keys["unknowns"], **unknowns}
    taken = {*keys["unknowns"], *keys["constants"], *keys["definitions"]}
    keys["constants"] = {**keys["constants"], **{k: v for k, v in given.items() if k not in taken}}
    return keys


def _candidate(text: str, shared: Mapping[str, Any]) -> Problem:
    """The problem of one -e, with the unknowns that its equations, the conditions or the sensors name.

    Whatever needs one of the other unknowns is left out: a definition, a derived value, or a unit.
    """
    equations = system(text)
    texts = [*equations, *shared["conditions"]]
    # What the materials, their contacts and the domain's ends name.
    texts += [str(v) for own in shared["materials"].values() for v in own.values()]
    texts += [f"{own.resistance} {own.partition}" for own in shared["contacts"]]
    texts += [str(ends) for ends in shared["domain"].values()]
    texts += [condition for own in shared["experiments"].values() for condition in own.conditions]
    if not isinstance(shared["data"], Path):
        columns = [column for entry in shared["data"] for column in entry.columns.values()]
        texts += [str(part) for column in columns for part in (column.reads or "", *column.at.values())]
    named = _named(texts, shared["unknowns"], shared["definitions"])
    absent = set(shared["unknowns"]) - named

    def needs(text: str) -> set[str]:
        return _named([text], shared["unknowns"], {**shared["derived"], **shared["definitions"]})

    derived = {name: text for name, text in shared["derived"].items() if not needs(text) & absent}
    reads = [text for text in sample_reads(shared["simulate"]) if not needs(text) & absent]
    named = named.union(derived, *map(needs, [*derived.values(), *reads]))
    dropped = {*shared["unknowns"], *shared["definitions"], *shared["derived"]} - named
    own = {
        key: {name: value for name, value in shared[key].items() if name not in dropped}
        for key in ("unknowns", "definitions", "units")
    }
    own["simulate"] = {key: reads if key == "reads" else value for key, value in shared["simulate"].items()}
    return Problem(**{**shared, **own, "derived": derived, "equations": equations})


def _named(texts: Iterable[str], unknowns: Mapping[str, Any], definitions: Mapping[str, str]) -> set[str]:
    """The unknowns and definitions that the texts use, directly or through a definition."""
    named: set[str] = set()
    words = _NAME.findall(" ".join(texts))
    while words:
        word = words.pop()
        if word not in unknowns and word not in definitions:
            words += [word.rpartition("_")[0]] * ("_" in word)  # k_x may be the slope of the function k
        elif word not in named:
            named.add(word)
            words += _NAME.findall(definitions.get(word, ""))
    return named
