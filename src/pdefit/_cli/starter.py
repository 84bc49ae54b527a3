"""A commented problem file to start from, written for one data file."""

import os
from collections.abc import Iterator
from pathlib import Path

from .._errors import InputError
from .._readings.survey import Survey, survey
from .._result.files import writing

_MOST_UNCLEAR = 50


def write_starter(data: Path, target: Path) -> None:
    if target.suffix.lower() != ".toml":
        raise InputError(f"A problem file is TOML, so init will not write {target}. End the name with .toml.")
    found = survey(data)
    relative = Path(os.path.relpath(data.absolute(), target.absolute().parent.resolve())).as_posix()
    try:
        content = "".join(f"{line}\n" for line in _lines(found, relative)).encode()
    except UnicodeEncodeError:
        raise InputError(f"The path {data} is not valid Unicode. Rename the file.") from None
    with writing(target):
        target.parent.mkdir(parents=True, exist_ok=True)
        try:
            with open(target, "xb") as file:
                file.write(content)
        except FileExistsError:
            raise InputError(f"{target} exists, and is left as it is. Name another file with -o.") from None


def quoted(text: str) -> str:
    """A TOML string on one line, and so safe in a comment too."""
    escaped = text.replace("\\", "\\\\").replace('"', '\\"')
    hidden = {c: f"\\U{ord(c):08X}" for c in escaped if not c.isprintable() and not "\ud800" <= c <= "\udfff"}
    return f'"{escaped.translate(str.maketrans(hidden))}"'


def _lines(found: Survey, file: str) -> Iterator[str]:
    coordinates = found.coordinates or ("t",)
    states = list(dict.fromkeys(text[0] for text in found.columns.values() if text not in coordinates))
    state = states[0] if states else "u"

    yield "# Fill in the equations and the unknowns, and look over the columns at the end."
    yield "# Then `pdefit check` on this file shows how it is understood, and `pdefit fit` fits it."
    yield ""
    measured = ", ".join(states) or "functions"
    yield f"# One for each state. The columns give {measured} of {', '.join(coordinates)}."
    yield f'# For example: equations = ["{_example(state, coordinates)}"]'
    yield "equations = []"
    yield ""
    yield "# Only what you know. An edge without a condition is inferred from the readings."
    yield f'# For example: conditions = ["{state}({coordinates[-1]}=0) = 0"]'
    yield "conditions = []"
    yield ""
    yield "[unknowns]"
    yield "# k = { min = 0 }  # a constant; guess, min, max and prior = [mean, sd] are optional"
    yield "# q = {}"
    yield f'# g = {{ of = ["{coordinates[0]}"] }}  # a function'
    yield ""
    yield "[constants]"
    yield "# T_air = 20.5"
    yield ""
    yield "[domain]  # a coordinate left out takes the extent of the readings and the conditions"
    yield from (f"# {name} = [0, 1]" for name in coordinates)
    yield ""
    yield "[[data]]"
    yield f"file = {quoted(file)}  # {found.rows:,} rows"
    yield "# offsets = true  # fit a constant offset for each sensor"
    if found.first_stamp:
        yield f"# Timestamps such as {quoted(found.first_stamp)} become seconds from the earliest."
        yield '# date_format = "%d/%m/%Y %H:%M"  # needed only if day and month could be swapped'
    yield ""
    yield "# A header or a pattern, then its meaning. Numbers stay in the file's units. To convert them,"
    yield '# write { reads = "t", scale = 60 } in place of "t".'
    yield "[data.columns]"
    yield from (f"{quoted(key)} = {quoted(text)}" for key, text in found.columns.items())
    if found.unclear:
        yield ""
        if states:
            yield "# The headers do not say what these hold, so they are ignored. To use one, remove its #"
        else:
            yield "# A state that is named as one of these headers reads it. Otherwise remove the header's #"
        yield '# and give a coordinate, a state, a sensor such as "u(x=0.1)", or an input: { input = "I" }.'
        yield from (f'# {quoted(key)} = ""' for key in found.unclear[:_MOST_UNCLEAR])
        if len(found.unclear) > _MOST_UNCLEAR:
            yield f"# and {len(found.unclear) - _MOST_UNCLEAR:,} more"


def _example(state: str, coordinates: tuple[str, ...]) -> str:
    curvatures = [f"k*{state}_{name}{name}" for name in coordinates if name != "t"]
    rate = f"{state}_t" if "t" in coordinates else "0"
    return f"{rate} = {' + '.join(curvatures) or f'-k*{state}'} + q"
