"""A text file to rows of cells."""

import csv
import io
import re
from collections.abc import Iterable, Iterator
from itertools import pairwise
from pathlib import Path

from charset_normalizer import from_path

from .._errors import InputError
from .cells import is_value, subsample
from .labview import MARK, read_labview
from .layout import COMMENT_MARKS, Row, Sheet, lay_out
from .names import known_unit
from .table import MAX_CELLS, Table, check_size, reading

# The first of these that decodes a file is taken. Given a sample to judge as prose, or more encodings,
# the library takes a minus sign in UTF-8 for cp1252, and a `°C` in cp1252 for Chinese.
_ENCODINGS = ["utf_8", "utf_16", "utf_32", "cp1252"]
_SPACES = " "
_SEPARATORS = ("\t", ";", ",", "|", _SPACES)
# Between spaces, a quoted text, a date with its time, and a name with its unit are each one cell.
_WORD = re.compile(
    r'"([^"]*)"|'
    r"(\d+[-/.]\w+[-/.]\d+ \d+:\S+(?: [AaPp][Mm]\b)?|[^\s(\[]\S*(?: = \S+)?(?: [(\[][^)\]]*[)\]])?|\S+)"
)
_VALUE = re.compile(r'[-+\s"]*\d')  # how a row of readings starts
_PLAIN = re.compile(r"[-+\d\s.,eE]*")


def read_text(path: Path, header: int | None = None) -> Table:
    decoded = from_path(path, cp_isolation=_ENCODINGS, steps=1, chunk_size=0, preemptive_behaviour=False)
    text = str(decoded.best() or "\0").replace("\r\n", "\n").replace("\r", "\n").rstrip("\0\x1a")
    if not text or "\0" in text:
        raise InputError(
            f"{path} is not a text table. Save it as CSV in UTF-8, or give it its format's extension."
        )
    lines = text.split("\n", 20_000)
    separator = _separator([line for line in lines[:20_000] if line.strip()])
    check_size(str(path), cells=(text.count("\n") + 1) * _typical_width(lines[:20_000], separator))
    if text.startswith(MARK) and header is None:
        with reading(path, "LabVIEW"):
            return read_labview(str(path), text)
    rows: list[Row] = []
    numbers = []
    try:
        for number, row in _rows(io.StringIO(text), separator):
            rows.append(tuple(row))  # the garbage collector rescans a million lists, but not tuples of texts
            numbers.append(number)
        unclosed = text.count('"') % 2 == 1 and any("\n" in cell for cell in rows[-1])
    except csv.Error:
        unclosed, numbers = True, [*numbers, 0]
    if unclosed:
        line = numbers[-2] + 1 if len(numbers) > 1 else 1
        raise InputError(f"{path}, line {line}: a quotation mark opens and never closes. Remove or close it.")
    spaced = separator == _SPACES
    cut_off = not text.endswith("\n")
    return lay_out(Sheet(str(path), rows, numbers, "line", _respell if spaced else None, cut_off), header)


def _rows(lines: Iterable[str], separator: str) -> Iterator[tuple[int, list[str]]]:
    if separator == _SPACES:
        return enumerate(map(_words, lines), 1)
    reader = csv.reader(lines, delimiter=separator, skipinitialspace=True)
    return ((reader.line_num, row) for row in reader)


def _words(line: str) -> list[str]:
    return (
        line.split() if _PLAIN.fullmatch(line) else [quoted or bare for quoted, bare in _WORD.findall(line)]
    )


def _cells(line: str, separator: str) -> list[str]:
    """The start of one line, which is enough to judge it."""
    return next(_rows([line[:400]], separator), (0, []))[1]


def _separator(lines: list[str]) -> str:
    """The separator that leaves the most digits in whole numbers and dates."""
    sample = subsample([line for line in lines if not line.startswith(COMMENT_MARKS)], 8) + lines[-2:]
    tops = [
        (above, line)
        for above, line in pairwise(lines[:1000])
        if _VALUE.match(line) and not _VALUE.match(above)
    ]

    def score(separator: str) -> tuple[int, bool, int]:
        rows = (_cells(line, separator) for line in sample if separator in line or separator == _SPACES)
        values = ([cell for cell in row if is_value(cell.lstrip("<>≤≥= "))] for row in rows)
        text = "".join("".join(cell.split()) for row in values if len(row) > 1 for cell in row)
        # `0,70 020` is two numbers whether the comma or the space separates, and only a header can tell.
        headed = separator != _SPACES and any(
            len(_cells(above, separator)) == len(_cells(line, separator)) > 1 for above, line in tops
        )
        return sum(map(str.isdigit, text)), headed, len(text)

    return max(_SEPARATORS, key=score)


def _typical_width(lines: list[str], separator: str) -> int:
    line = lines[(len(lines) - 1) // 2]
    return len(line.split(None if separator == _SPACES else separator, MAX_CELLS)) or 1


def _respell(words: Row) -> Iterator[Row]:
    """The ways, likeliest first, to cut a header that stands above space-separated numbers."""
    line = " ".join(words)
    for mark in (", ", ";"):
        yield [name.strip() for name in line.split(mark)]
    yield words
    yield line.split(",")
    joined: list[str] = []
    for word in words:
        if joined and (known_unit(word) or (joined[-1].casefold(), word.casefold()) == ("date", "time")):
            joined[-1] += f" {word}"
        else:
            joined.append(word)
    yield joined
