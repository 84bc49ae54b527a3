"""What the text in a cell is, and texts to numbers."""

import re
from collections.abc import Collection, Sequence
from contextlib import suppress
from functools import cache
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .._records import Array

_NO_VALUE = frozenset(
    ("", "-", "--", "---", "–", "—", "?", ".", "na", "n/a", "n.a.", "nan", "nat", "<na>", "#n/a", "#nv")
) | {"null", "\\n", "none", "missing"}
_FULL_WIDTH = {code + 0xFEE0: code for code in range(0x21, 0x7F)}
_PLAIN_SIGNS = str.maketrans("−–\xa0\u202f\u2009\u2007\u3000’ʼ´", "--     '''") | _FULL_WIDTH
_SPLIT = r"\d+[ ']\d+"  # by a mark of thousands, or where an export has replaced the decimal comma
_NUMBER = re.compile(
    rf"'?[-+]?(?:(?:\d{{1,3}}(?:[ ',.]\d{{3}})+|\d+)(?:[.,]\d*)?|\.\d+|{_SPLIT})(?:[eEdD][-+]?\d+|(?<=\d)-)?"
)
# As accounting software writes it.
_LATE_MINUS = re.compile(r"^[ \t]*(\d[\d.,' ]*)(?<=\d)-[ \t]*$", re.MULTILINE)

CLOCK = (
    r"(?P<hours>\d+):(?P<minutes>\d\d?)(?::(?P<seconds>\d\d?))?(?P<fraction>[.,]\d+)?"
    r"\s*(?:(?P<half>[ap])\.?m\.?)?\s*(?P<zone>z|(?:utc|gmt)?\s*[-+]\d\d?(?::?\d\d)?|utc|gmt)?"
)
_MONTH = r"[^\W\d_]{3,9}"
DAY = (
    r"(?:(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*\.?,?\s+)?"
    rf"(?P<day>\d{{1,4}}[-/.] ?\d\d?[-/.] ?\d{{1,4}}"
    rf"|\d{{1,4}}(?:st|nd|rd|th)?[-/. ]*{_MONTH}[-/., ]*\d{{2,4}}"
    rf"|{_MONTH}[-/. ]+\d\d?(?:st|nd|rd|th)?[-/., ]+\d{{2,4}})"
)
STAMP = re.compile(rf"(?:{DAY}(?:[\sT,_]+|$))?(?:{CLOCK})?", re.IGNORECASE)


@cache
def _proof_of(mark: str, other: str) -> re.Pattern[str]:
    """Matches a number that can only be read with this decimal mark. `1,234` and `1.234` prove nothing."""
    mark, other = re.escape(mark), re.escape(other)
    undecided = rf"[1-9]\d{{0,2}}{mark}\d{{3}}[ \t]*$"
    decimal = rf"(?:[1-9]\d{{0,2}}(?:[ '{other}]\d{{3}})+|\d*){mark}\d+(?:[eEdD][-+]?\d+)?"
    grouped = rf"[1-9]\d{{0,2}}(?:{other}\d{{3}}){{2,}}"
    return re.compile(rf"^[ \t]*[-+]?(?!{undecided})(?:{decimal}|{grouped})[ \t]*$", re.MULTILINE)


class BadCell(Exception):
    """A cell that cannot be converted. The table adds where it is."""

    def __init__(self, row: int, cause: str) -> None:
        self.row, self.cause = row, cause


def plain(text: str) -> str:
    """Typographic signs, spaces and digits as their ASCII twins."""
    return text if text.isascii() else text.translate(_PLAIN_SIGNS)


def is_blank(cell: str) -> bool:
    return cell.strip().casefold() in _NO_VALUE


def is_number(cell: str) -> bool:
    return bool(_NUMBER.fullmatch(plain(cell)))


def is_date(cell: str) -> bool:
    return bool(cell and STAMP.fullmatch(cell))


def is_value(cell: str) -> bool:
    cell = cell.strip()
    return is_number(cell) or is_date(cell)


def subsample(items: Sequence[Any] | NDArray[Any], count: int) -> Any:
    """About `count` items, evenly spaced."""
    return items[:: max(1, len(items) // count)]


def _signed(lines: str) -> str:
    return _LATE_MINUS.sub(r"-\1", lines) if re.search(r"-[ \t]*$", lines, re.MULTILINE) else lines


def decimal_marks(lines: str) -> dict[str, int]:
    """The decimal marks that these cells prove, each with the first row that does."""
    lines = _signed(lines)
    proofs = {".": _proof_of(".", ",").search(lines)}
    if "," in lines or re.search(r"\.\d{3}\.", lines):  # the search for what is absent is slow
        proofs[","] = _proof_of(",", ".").search(lines)
    return {mark: lines.count("\n", 0, proof.start()) for mark, proof in proofs.items() if proof}


def to_numbers(
    cells: NDArray[Any],
    marks_nearby: Collection[str] = (),
    decimal: str | None = None,
    missing: Sequence[float | str] = (),
) -> Array:
    """The cells as floats, with NaN for no value. `marks_nearby` decide where they prove no decimal mark."""
    if cells.dtype.kind == "M":
        raise BadCell(0, 'is a date, where a number is needed. Only the column that reads "t" holds dates.')
    if cells.dtype == object:
        values = _parse(cells, marks_nearby, decimal, {m.casefold() for m in missing if isinstance(m, str)})
    else:
        values = cells.astype(float)
    values[np.isinf(values)] = np.nan
    for marker in missing:
        if not isinstance(marker, str):
            values[values == marker] = np.nan
    return values


def _parse(
    cells: NDArray[Any], marks_nearby: Collection[str], decimal: str | None, missing: set[str]
) -> Array:
    if "," not in (*marks_nearby, decimal) and not missing:
        with suppress(ValueError):
            values = cells.astype(float)
            if marks_nearby or _decimal_mark("\n".join(map(str.strip, cells)), (), decimal) == ".":
                return values
    texts = (" ".join(cell.split()) for cell in cells)
    lines = _signed(plain("\n".join("" if text.casefold() in missing else text for text in texts)))
    mark = _decimal_mark(lines, marks_nearby, decimal)
    if not decimal:
        _check_split(lines)
    grouping = "," if mark == "." else "."
    # Only whole, well-formed groups are joined, so that `1,2,3` stays an error.
    grouped = re.compile(rf"^[-+]?[1-9]\d{{0,2}}([ '{grouping}])\d{{3}}(?:\1\d{{3}})*(?!\d|\1)", re.M)
    lines = grouped.sub(lambda match: re.sub(r"[ ',.]", "", match[0]), lines).replace(mark, ".")
    return np.array([_number(text, row) for row, text in enumerate(lines.split("\n"))])


def _decimal_mark(lines: str, marks_nearby: Collection[str], decimal: str | None) -> str:
    proven = decimal_marks(lines)
    if decimal:
        proven = {**proven, decimal: -1}
    if len(proven) == 2:
        raise BadCell(
            max(proven.values()),
            "has another decimal mark than the rest of its column. "
            "Write all with a point or all with a comma.",
        )
    for marks in (proven, marks_nearby):
        if len(marks) == 1:
            return next(iter(marks))
    # A point is the decimal mark unless something speaks against it: other columns, or 987 beside 1.234.
    point_is_ambiguous = marks_nearby or (
        _row(r"[1-9]\d\d", lines) is not None and _row(r"\d\.\d{3}", lines) is not None
    )
    for name, mark in {"comma": ",", **({"point": "."} if point_is_ambiguous else {})}.items():
        if (row := _row(rf"[-+]?\d+[{mark}]\d{{3}}", lines)) is not None:
            raise BadCell(
                row,
                f"is ambiguous: the {name} may mark decimals or thousands. "
                'Give the decimal mark in its [[data]] entry: decimal = "," or decimal = ".".',
            )
    return "."


def _check_split(lines: str) -> None:
    """Refuse the ambiguous `69 557`, unless the column also holds the likes of `1 234,5` or `1 234 567`."""
    row = _row(rf"[-+]?{_SPLIT}", lines) if " " in lines or "'" in lines else None
    if row is not None and _row(r"[-+]?\d{1,3}[ ']\d{3}(?:[.,]\d+|[ ']\d{3}.*)", lines) is None:
        cell = lines.split("\n")[row]
        name, parts = "space" if " " in cell else "apostrophe", re.split("[ ']", cell)
        raise BadCell(
            row,
            f"is ambiguous: the {name} may mark decimals or thousands. For decimals, write {'.'.join(parts)} "
            f'in the file. For thousands, add decimal = "." or decimal = "," to its [[data]] entry.',
        )


def _row(pattern: str, lines: str) -> int | None:
    """The first row that is this pattern."""
    match = re.search(f"^{pattern}$", lines, re.MULTILINE)
    return lines.count("\n", 0, match.start()) if match else None


def _number(text: str, row: int) -> float:
    try:
        return float(text)
    except ValueError:
        if is_blank(text):
            return np.nan
    with suppress(ValueError):  # a spreadsheet's leading apostrophe, or Fortran's exponent
        return float(text.removeprefix("'").lower().replace("d", "e"))
    raise BadCell(
        row,
        "is not a number. Correct it or empty the cell; units belong in the header. "
        "If it marks a missing reading, list it in the [[data]] entry: missing = [...].",
    )
