"""The results of many fits, as one table."""

import csv
import io
import itertools
import re
from collections.abc import Iterable, Mapping
from pathlib import Path, PurePath
from typing import TYPE_CHECKING, Any

from .._errors import InputError
from .._records import Estimate
from .._report import FORMAT, failed, listing, printable, spreadsheet_cell
from .._report.rounding import estimate_cells
from .._report.text import aligned
from .._units import pretty
from .directory import check_directory
from .files import refusal, write_file
from .result import Result

if TYPE_CHECKING:
    import pandas as pd

TABLE = "fits.csv"
_HEADER = b"source,verdict,"
_PARTS = ("", ".stderr", ".low", ".high")  # a dot is in no unknown's name, so no two columns clash

Entry = Result | str  # the fit, or why there is none


class Batch:
    """What `fit_many` found. `results` and `errors` are by name, in the order of the sources."""

    def __init__(self, entries: Mapping[str, Entry], folders: Mapping[str, str]) -> None:
        self._entries, self._folders = entries, folders
        self.results: dict[str, Result] = {k: v for k, v in entries.items() if isinstance(v, Result)}
        self.errors: dict[str, str] = {k: v for k, v in entries.items() if isinstance(v, str)}
        self.valid: bool = not self.errors and all(result.valid for result in self.results.values())
        self.table_file: Path | None = None
        self._unknowns = list(dict.fromkeys(name for r in self.results.values() for name in _estimates(r)))
        self._units = {
            n: own.unit for r in self.results.values() for n, own in _estimates(r).items() if own.unit
        }

    def table(self) -> "pd.DataFrame":
        """A row for each source: the verdict, each unknown with its error and 95% limits, and the reasons."""
        import pandas as pd

        return pd.DataFrame(self._rows(float("nan"))).set_index("source")

    def to_dict(self) -> dict[str, Any]:
        """The strict JSON object that `--json` prints."""
        fits = [
            {"source": name, "verdict": verdict(entry)}
            | (
                {"error": None, "folder": self._folders.get(name), **entry.to_dict()}
                if isinstance(entry, Result)
                else {"error": entry, "folder": None, "valid": False}
            )
            for name, entry in self._entries.items()
        ]
        return {"format": FORMAT, "kind": "batch", "valid": self.valid, "fits": fits}

    def save_table(self, directory: Path) -> None:
        rows, text = self._rows(None), io.StringIO()
        csv.writer(text, lineterminator="\n").writerows(
            [spreadsheet_cell(cell) if isinstance(cell, str) else cell for cell in row]
            for row in [list(rows[0]), *(row.values() for row in rows)]
        )
        try:
            write_file(path := directory / TABLE, text.getvalue().encode())
        except InputError:  # a spreadsheet that has the last table open locks it
            paths = (directory / f"fits-{n}.csv" for n in itertools.count(2))
            write_file(path := next(own for own in paths if not own.exists()), text.getvalue().encode())
        self.table_file = path

    def _rows(self, missing: float | None) -> list[dict[str, Any]]:
        rows = []
        for name, entry in self._entries.items():
            row: dict[str, Any] = {"source": name, "verdict": verdict(entry)}
            for unknown in self._unknowns:
                found = _estimates(entry).get(unknown)
                numbers = (
                    (found.value, found.stderr, *(found.interval or [None] * 2)) if found else [None] * 4
                )
                # An unknown may well be called `source`.
                label = (
                    f"{unknown}.value" if unknown in ("source", "verdict", "reason", "folder") else unknown
                )
                for part, number in zip(_PARTS, numbers, strict=True):
                    row[unknown + part if part else label] = missing if number is None else float(number)
                if unknown in self._units:
                    row[f"{unknown}.unit"] = (found and found.unit) or ""
            row["reason"] = " ".join(_reasons(entry))
            if self._folders:
                row["folder"] = self._folders[name] if isinstance(entry, Result) else ""
            rows.append(row)
        return rows

    def __str__(self) -> str:
        rows = [["Source", "Verdict", *(cell for name in self._unknowns for cell in (name, "95% interval"))]]
        for name, entry in self._entries.items():
            rows.append([name, verdict(entry)])
            for unknown in self._unknowns:
                found = _estimates(entry).get(unknown)
                value, stderr, interval = estimate_cells(found) if found else ("", "", "")
                rows[-1] += [
                    " ".join(filter(None, [value, stderr, pretty(found.unit if found else None)])),
                    interval,
                ]
        valid = sum(result.valid for result in self.results.values())
        reasons = [
            (f"{name}:", text.removeprefix(f"{name}: "))
            for name, entry in self._entries.items()
            for text in _reasons(entry)
        ]
        table = aligned([[printable(cell) for cell in row] for row in rows])
        return f"Valid: {valid} of {len(self._entries)}.\n\n{table}\n\n{listing(reasons)}".rstrip()

    def __repr__(self) -> str:
        return f"Batch(valid={self.valid}, results={len(self.results)}, errors={len(self.errors)})"

    def _repr_html_(self) -> str:
        return self.table().to_html()


def _estimates(entry: Entry) -> dict[str, Estimate]:
    """The unknowns, then the derived values."""
    if isinstance(entry, str):
        return {}
    return {**entry.params, **{name: own for name, own in entry.derived.items() if name not in entry.params}}


def verdict(entry: Entry) -> str:
    if isinstance(entry, str):
        return "error"
    return "not valid" if not entry.valid else "warning" if _reasons(entry) else "valid"


def _reasons(entry: Entry) -> list[str]:
    """Why there is no fit, or why it is not valid, or else its warnings."""
    if isinstance(entry, str):
        return [entry]
    return failed(entry.checks, "warning" if entry.valid else "error")


def folder_names(names: Iterable[str]) -> dict[str, str]:
    """A plain folder name for each source, distinct even where the file system ignores case."""
    folders, taken = {}, set()
    for name in names:
        folder = stem = re.sub(r"[^\w-]+", "_", PurePath(name).stem)[:60].lstrip("-") or "fit"
        count = 1
        while folder.casefold() in taken:
            folder = f"{stem}-{(count := count + 1)}"
        folders[name] = folder
        taken.add(folder.casefold())
    return folders


def is_table(path: Path) -> bool:
    """Whether this is the table of an earlier batch."""
    if not re.fullmatch(r"fits(-\d+)?\.csv", path.name) or not path.is_file():
        return False
    try:
        with path.open("rb") as file:
            return file.read(len(_HEADER)) == _HEADER
    except OSError:
        return False


def check_batch_directory(directory: Path, folders: Iterable[str]) -> None:
    for folder in folders:
        check_directory(directory / folder)
    if (directory / TABLE).exists() and not is_table(directory / TABLE):
        raise refusal(directory / TABLE, "a table of fits")
