"""The parts of a header: a name, a unit, a position."""

import re
import unicodedata
from collections import Counter
from collections.abc import Mapping
from functools import lru_cache
from typing import NamedTuple

from .cells import plain
from .table import MAX_COLUMNS

_LONGEST_HEADER = 500  # the patterns below take quadratic time
NUMBER = r"[-+−]?(?:\d+(?:[.,]\d+)?|\.\d+)(?:[eE][-+]?\d+)?"

LENGTHS = {"nm": "", "μm": "um micron", "mm": "", "cm": "", "dm": "", "m": "meter metre", "km": ""} | {
    "in": "inch inches",
    "ft": "feet",
}
TIMES = {"ns": "", "μs": "us", "ms": "msec", "s": "sec second", "min": "minute", "h": "hr hour"} | {
    "d": "day",
    "week": "",
    "yr": "year",
}
SECONDS = dict(zip(TIMES, (1e-9, 1e-6, 1e-3, 1, 60, 3600, 86_400, 7 * 86_400, 365.25 * 86_400), strict=True))
_OTHERS = {"°C": "c degc oc celsius", "°F": "f degf fahrenheit", "K": "kelvin"} | dict.fromkeys(
    ("V", "mV", "A", "mA", "W", "Pa", "hPa", "kPa", "bar", "mbar", "psi", "%", "ppm", "ppb", "mg/L", "g/L"),
    "",
)
_UNITS = {
    spelling.casefold() + plural: unit
    for unit, others in (LENGTHS | TIMES | _OTHERS).items()
    for spelling in (unit, *others.split())
    for plural in (("", "s") if len(spelling) > 2 or spelling == "hr" else ("",))
}

_TIME_WORDS = re.compile(
    r"(?:elapsed|relative|rel|local|utc)?[ _.]*"
    r"(?:time|date|datetime|timestamp|zeit|datum|temps|tiempo|heure)\b.*"
    r"|elapsed|date_?time|time_?stamp|time_(?:utc|local|elapsed)|(?:second|minute|hour|day|week|year)s?"
)
SPACE_WORDS = frozenset(("position", "pos", "distance", "depth", "height", "radius", "location"))

_NAME_AND_UNIT = re.compile(
    r"(.+?)\s*(?:\(([^=]*)\)|\[([^=]*)\])|([^/=]+=[^/]*|[^/=]+?)\s*(?:/|, )\s*([^=]+)"
)
_BRACKET = re.compile(r" [(\[]([^\d=()\[\]-][^=()\[\]]*)[)\]](?= |$)")
_TRAILING_WORD = re.compile(r"(.+?)(?: in | |_)((?:deg ?)?[^\s_]+)")
_ASSIGNED = re.compile(rf"([^\W\d_]+)\s*=\s*({NUMBER})(?:\s*([^\W\d_]+)(?![^\W\d_]|\s*=))?")
_LABELLED = re.compile(rf"(\D*?)({NUMBER})[\s_]*([^\W\d_]*)[)\]]?")
_FILLER = " _,;:@()[]"


class Place(NamedTuple):
    coordinate: str  # empty where the header gives only a number
    number: str
    unit: str


def fold(text: str) -> str:
    """The text without the differences that a reader would not notice, or not mind."""
    return " ".join(unicodedata.normalize("NFKC", text).casefold().split())


def known_unit(text: str) -> str | None:
    """The usual spelling of a common unit."""
    # Letter case is forgiven, but not where it spells another unit: mM, µS, pA, or Ma for a million years.
    is_other = re.fullmatch(r"\s*(?:[mnuµμ][MS]|pA|Ma)\s*", text)
    return None if is_other else _UNITS.get(fold(text).replace(" ", ""))


@lru_cache(maxsize=MAX_COLUMNS)  # every key of `columns` is tried against every header
def split_unit(header: str) -> tuple[str, str]:
    """`Time (s)`, `time/s` and `time_s` as a name and a unit. The unit is empty where there is none."""
    header = plain(header)[:_LONGEST_HEADER]
    for own in _BRACKET.finditer(header):
        # `Temp (°F) S/N: 1`, `Flow (l/min) pump 2` or `T (0.3 m) (°C)`.
        if (known_unit(own[1]) or "/" in own[1]) and re.search(r"[)\]] ", header) and ":" not in own[1]:
            return header[: own.start()] + header[own.end() :], known_unit(own[1]) or own[1].strip()
    if match := _NAME_AND_UNIT.fullmatch(header):
        name, unit = (part.strip() for part in match.groups() if part is not None)
        if not re.fullmatch(rf"{NUMBER}\s*[^\W\d_]*", unit) or unit == "1":
            if ", " in name and "=" not in name:  # `Temp, °C (serial number)`
                name, unit = name.split(", ", 1)
            return name, known_unit(unit) or unit
    match = _TRAILING_WORD.fullmatch(header)
    if match and (usual := known_unit(match[2])):
        is_position = match[1][-1].isdigit() and (usual in LENGTHS or usual in TIMES)
        if not is_position:
            return match[1], usual
    return header, ""


def lettered_columns(headers: Mapping[int, str]) -> set[int]:
    """Those such as `T_a` beside `T_c`, whose last letters tell sensors apart and are no units."""
    stems = {n: found[1] for n, own in headers.items() if (found := re.fullmatch(r"(.+)[_ ][A-Za-z]", own))}
    counts = Counter(stems.values())
    return {n for n, stem in stems.items() if counts[stem] > 1}


def is_time_word(name: str) -> bool:
    return bool(_TIME_WORDS.fullmatch(fold(name)))


def split_places(name: str) -> tuple[str, list[Place]]:
    """`u(x=0.2m, y=1m)`, `T_0.2m` or `0.2` as a label and the places named. No places: not such a header."""
    if "=" in name:
        places = [Place(c, number, known_unit(unit) or unit) for c, number, unit in _ASSIGNED.findall(name)]
        label = _ASSIGNED.sub("\0", name)
        unfinished = re.search(r"=|\x00[\s,]*[-+*/^.\d]", label)  # `x=1/3` is not at 1
        return ("", []) if unfinished else (_bare(label.replace("\0", "")), places)
    match = _LABELLED.fullmatch(name)
    if not match or (match[1] and match[2].startswith(".")):  # `Temp.1` is pandas' name for a repeat
        return "", []
    unit = known_unit(match[3]) or match[3]
    if unit and unit not in LENGTHS and unit not in TIMES:
        return "", []
    return _bare(match[1]), [Place("", match[2], unit)]


def _bare(label: str) -> str:
    return re.sub(r"[ _]at$", "", label.strip(_FILLER))
