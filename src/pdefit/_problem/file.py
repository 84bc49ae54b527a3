"""A TOML problem file to a Problem."""

import dataclasses
import os
import re
import unicodedata
from collections.abc import Mapping
from os import PathLike
from pathlib import Path
from typing import Any

from .._errors import InputError
from . import checking as check
from .parts import Data
from .problem import Problem

MAX_FILE_BYTES = 1_000_000


def read_problem(path: str | PathLike[str]) -> Problem:
    """Read a TOML problem file. Its data paths are relative to it."""
    if not isinstance(path, str | PathLike):
        raise check.refuse("The problem", path, "a Problem, or the path of a problem file")
    path = Path(path)
    entries = toml_entries(path)
    check.known_keys(entries, [key.name for key in dataclasses.fields(Problem)], str(path))
    if "equations" not in entries:
        raise InputError(f'{path} has no equations. Add, at its top: equations = ["u_t = kappa*u_xx"]')
    try:
        if "mesh" in check.table(entries.get("region", {}), "[region]"):
            entries["region"]["mesh"] = path.parent / check.text(entries["region"]["mesh"], "[region]: mesh")
        for name, entry in check.table(entries.get("tables", {}), "[tables]").items():
            if "file" in check.table(entry, f"The table '{name}'"):
                entry["file"] = path.parent / check.text(entry["file"], f"The table '{name}': file")
        entries["data"] = located_data(entries, path)
        if "checkpoint" in (settings := check.table(entries.get("settings", {}), "[settings]")):
            place = os.path.join(path.parent, check.text(settings["checkpoint"], "[settings]: checkpoint"))
            entries["settings"] = {**settings, "checkpoint": place}
        return Problem(**entries)
    except InputError as error:
        raise InputError(f"{path}: {error}") from None
    except RecursionError:
        raise InputError(f"{path} nests its tables too deeply. Check its dotted keys.") from None


def located_data(entries: Mapping[str, Any], path: Path) -> list[Data]:
    """The [[data]] entries of a file, with their paths relative to it."""
    data, found = entries.get("data", []), []
    for n, entry in enumerate(data if isinstance(data, list) else [data], 1):
        entry = check.table({"file": entry} if isinstance(entry, str) else entry, f"[[data]] entry {n}")
        if "file" in entry:
            entry["file"] = path.parent / check.text(entry["file"], f"[[data]] entry {n}: file")
        found.append(check.build(Data, entry, f"[[data]] entry {n}"))
    return found


def toml_entries(path: Path) -> dict[str, Any]:
    import tomllib  # 2 ms that a fit with no problem file is spared

    text = ""
    try:
        if path.stat().st_size > MAX_FILE_BYTES:
            raise InputError(
                f"{path} is over {MAX_FILE_BYTES:,} bytes, the limit for a problem file. Is it the data?"
            )
        text = path.read_text(encoding="utf-8-sig")
        entries = tomllib.loads(text)
        _refuse_misplaced(entries, path)
        return entries
    except InputError:
        raise
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror}. Check the path.") from None
    except (ValueError, RecursionError) as error:
        raise InputError(
            f"{path} is not a TOML problem file in UTF-8: {error}. {_remedy(text, str(error))}"
        ) from None


def _remedy(text: str, complaint: str) -> str:
    """Advice for a TOML error. It names pasted typography and a Windows path, which are hard to see."""
    if place := re.search(r"line (\d+), column (\d+)", complaint):
        line = text.split("\n")[int(place[1]) - 1]
        character = line[int(place[2]) - 1 :][:1]
        if not character.isascii():
            return (
                f"That place holds {unicodedata.name(character, 'an invisible character')}. "
                "Type plain spaces, signs and quotes, and put a name with other letters in quotes."
            )
        if "\\" in line:
            return "Write a path with / in place of \\, or put it in single quotes."
    return "Correct it and save it again."


def _refuse_misplaced(entries: Mapping[str, Any], path: Path) -> None:
    """Refuse a top-level key written below a [section], which TOML puts into that section."""
    for section, table in entries.items():
        for key in ("equations", "conditions", "periodic", "states"):
            if isinstance(table, dict) and isinstance(table.get(key), list):
                raise InputError(f"{path}: '{key}' is inside [{section}]. Move it above the first [section].")
