"""Rows of cells to a table: where the header is, and which rows are not readings."""

import re
from collections.abc import Callable, Iterator, Sequence
from itertools import chain, repeat
from typing import NamedTuple

import numpy as np

from .._errors import InputError
from .cells import is_blank, is_value, subsample
from .names import is_time_word, known_unit, split_unit
from .table import Table, check_size, numbered
from .zones import is_offset

COMMENT_MARKS = ("#", "%", "//", "!")
_MAX_TITLE_ROWS = 1000
_SUMMARY = re.compile(
    r"(grand )?(totals?|sum|mean|average|avg|median|min(imum)?|max(imum)?|std|sd|count)\b", re.I
)

Row = Sequence[str]


class Sheet(NamedTuple):
    source: str
    rows: list[Row]
    numbers: list[int]
    row_word: str
    # Given where spaces separate, so that no cell can be empty.
    respell: Callable[[Row], Iterator[Row]] | None = None
    cut_off: bool = False  # the last line has no end


class _Shape(NamedTuple):
    """What the rows of readings look like."""

    width: int
    filled: int  # the width without empty cells at the end
    valued: tuple[int, ...]  # the columns of numbers or dates

    def values(self, row: Row) -> int:
        return sum(is_value(row[i]) for i in self.valued if i < len(row))

    def is_readings(self, row: Row) -> bool:
        cells = [row[i] for i in self.valued if i < len(row) and not is_blank(row[i])]
        return bool(cells) and all(map(is_value, cells)) and not _is_comment(row)


def lay_out(sheet: Sheet, header: int | None = None) -> Table:
    """The table within the rows, without titles, comments and footers. `header` is its row, or 0 for none."""
    kept = [i for i, row in enumerate(sheet.rows) if row and (row[0].strip() or "".join(row).strip())]
    if not kept:
        raise InputError(f"{sheet.source} is empty. Check that it is the right file, and that it was saved.")
    shape, start, at, headers = (
        _named_top(sheet, kept, header) if header else _found_top(sheet, kept, header is None)
    )
    # Short or faulty rows may stand above the first full one.
    while start > at + 1 and _belongs_below(sheet.rows[kept[start - 1]], shape, has_header=at >= 0):
        start -= 1
    if at >= 0:
        start = next((n for n in range(at + 1, start) if _has_values(sheet.rows[kept[n]], shape)), start)

    left_out: dict[str, list[int]] = {"above the table": kept[: at if at >= 0 else start]}
    for i in kept[at + 1 : start] if at >= 0 else ():
        if _is_units(row := _uncommented(sheet.rows[i])):
            headers = [
                _with_unit(name, unit) for name, unit in zip(headers, chain(row, repeat("")), strict=False)
            ]
        else:
            left_out.setdefault("between the header and the readings", []).append(i)
    body = _body(sheet, kept[start:], shape, sheet.rows[kept[at]] if at >= 0 else None, left_out)
    notes = [
        f"Left out {numbered(sheet.row_word, [sheet.numbers[i] for i in rows])}: {why}."
        for why, rows in left_out.items()
        if rows
    ]
    cells = _rectangle(sheet, body, len(headers) or shape.width, has_header=at >= 0)
    numbers, word = np.array([sheet.numbers[i] for i in body]), sheet.row_word
    if at < 0 and _is_transposed(cells, shape):
        first = shape.valued[0]
        units = cells[:, first - 1] if first > 1 and _is_units(list(cells[:, first - 1])) else None
        headers = list(cells[:, first - 1] if units is None else map(_with_unit, cells[:, first - 2], units))
        cells, numbers, word = cells[:, first:].T, np.arange(first, cells.shape[1]) + 1, "cell"
        notes.append("The table is transposed: each row was read as a column.")
    elif at < 0:
        notes.append(
            f"No header names its {shape.filled} columns"
            + (
                " (a decimal comma between commas would add columns). If one does, give its "
                f"{word} in the [[data]] entry: header = N."
                if start
                else "."
            )
        )
    names = [" ".join(name.split()) for name in headers] + [""] * cells.shape[1]
    titles = tuple(" ".join(sheet.rows[i]).strip() for n, i in enumerate(kept[:start]) if n != at)
    return Table(
        sheet.source,
        tuple(names[: cells.shape[1]]),
        tuple(cells.T),
        numbers,
        word,
        tuple(notes),
        titles=titles,
    )


def _found_top(sheet: Sheet, kept: list[int], headed: bool) -> tuple[_Shape, int, int, Row]:
    """The readings' shape, their first full row, and the header's row or -1 with its names."""
    shape = _shape(sheet, kept)
    start = _first_full_row(sheet, kept, shape)
    at, headers = _header(sheet, kept[:start] if headed else [], shape)
    if headed and at < 0 and _has_empty_corner(sheet.rows[kept[start]], shape):
        return shape, start + 1, start, sheet.rows[kept[start]]
    return shape, start, at, headers


def _named_top(sheet: Sheet, kept: list[int], header: int) -> tuple[_Shape, int, int, Row]:
    at = next((n for n, i in enumerate(kept[:-1]) if sheet.numbers[i] == header), None)
    if at is None:
        raise InputError(
            f"{sheet.source}: header = {header}, "
            f"but that {sheet.row_word} is empty or has no readings below it. "
            f"Count every {sheet.row_word}, from 1."
        )
    shape = _shape(sheet, kept[at + 1 :])
    return shape, at + 1 + _first_full_row(sheet, kept[at + 1 :], shape), at, _names(sheet, kept[at], shape)


def _names(sheet: Sheet, index: int, shape: _Shape) -> Row:
    """A row as a header, cut anew if that gives it the readings' width."""
    row = _uncommented(sheet.rows[index], spaced=bool(sheet.respell))
    cuts = sheet.respell(row) if sheet.respell else [_rejoined(row)]
    return next((cut for cut in cuts if len(cut) == shape.width), row)


def _is_comment(row: Row) -> bool:
    return row[0].lstrip().startswith(COMMENT_MARKS) and not re.fullmatch(r"#(N/A|NV|\S+[!?])", row[0])


def _uncommented(row: Row, spaced: bool = False) -> Row:
    """The row without its comment mark. Between separators a lone `#` names a row counter, and stays."""
    if not _is_comment(row):
        return row
    first = row[0].lstrip("#%/! ")
    return [first, *row[1:]] if first else row[1:] if spaced else row


def _filled(row: Row) -> int:
    return next((n for n in range(len(row), 0, -1) if row[n - 1].strip()), 0)


def _has_values(row: Row, shape: _Shape) -> bool:
    return not _is_comment(row) and shape.values(row) > 0


def _shape(sheet: Sheet, kept: list[int]) -> _Shape:
    later = kept[len(kept) // 2 :]
    for indices in (subsample(later, 9), subsample(kept, 200)):
        rows = [row for i in indices if not _is_comment(row := sheet.rows[i]) and any(map(is_value, row))]
        if len(rows) > 2:
            break
    if not rows:
        raise InputError(
            f"{sheet.source} has no rows of numbers. It needs a header, "
            "then one row for each time or reading."
        )
    # Notes above and below the table are narrower than it, and must not outvote a short one.
    widest = max(map(_filled, rows))
    rows = [row for row in rows if 2 * _filled(row) > widest]
    width, filled = (sorted(map(measure, rows))[(len(rows) - 1) // 2] for measure in (len, _filled))
    check_size(sheet.source, cells=width * len(kept))
    valued = []
    for column in range(filled):
        cells = [row[column] for row in rows if column < len(row) and not is_blank(row[column])]
        if cells and (all(map(is_value, cells[-2:])) or 2 * sum(map(is_value, cells)) >= len(cells)):
            valued.append(column)
    return _Shape(width, filled, tuple(valued or range(filled)))


def _first_full_row(sheet: Sheet, kept: list[int], shape: _Shape) -> int:
    top = [sheet.rows[i] for i in kept[:_MAX_TITLE_ROWS]]
    full = (
        n for n, row in enumerate(top) if shape.is_readings(row) and 2 * shape.values(row) > len(shape.valued)
    )
    some = (n for n, row in enumerate(top) if _has_values(row, shape))
    return next(chain(full, some), 0)


def _header(sheet: Sheet, above: list[int], shape: _Shape) -> tuple[int, Row]:
    """The row that best names the columns, or -1."""
    best: tuple[tuple[bool, bool, int, int], Row] = ((False, False, 0, -1), [])
    for n, i in enumerate(above):
        row = _names(sheet, i, shape)
        if len(row) == shape.width - 1 and _counts_rows(sheet, len(above)):  # as R writes row names
            row = ["", *row]
        unnamed = sum(column >= len(row) or not row[column].strip() for column in shape.valued)
        words = sum(bool(re.search(r"[^\W_]", cell)) and not is_value(cell) for cell in row)
        exact = _filled(row) in (shape.filled, shape.width)
        fits = exact or (len(row) >= shape.filled and not sheet.respell)
        names_enough = unnamed <= 1 and (unnamed < words or len(shape.valued) > 2 or unnamed == 0)
        if fits and words and names_enough and not _is_setting(row) and not (best[1] and _is_units(row)):
            best = max(best, ((exact, not _is_comment(sheet.rows[i]), words, n), row))
    return best[0][-1], best[1]


def _is_setting(row: Row) -> bool:
    """A title such as `Rate: 100 ms`, which may have as many cells as the table has columns."""
    return len(row) == 3 and row[0].endswith((":", "=")) and is_value(row[1]) and not is_value(row[2])


def _rejoined(row: Row) -> Row:
    """The header with unquoted names made whole, such as `mean(y, x)` or `Date Time, GMT-04:00`."""
    names: list[str] = []
    for cell in row:
        if names and (names[-1].count("(") > names[-1].count(")") or is_offset(cell)):
            names[-1] += f", {cell}"
        else:
            names.append(cell)
    return names


def _counts_rows(sheet: Sheet, start: int) -> bool:
    return [row[0] for row in sheet.rows[start : start + 3] if row] == ["1", "2", "3"] and start == 1


def _has_empty_corner(row: Row, shape: _Shape) -> bool:
    """Whether a row has numbers above all columns but the first, as the header of a wide table does."""
    return not row[shape.valued[0]].strip() and shape.values(row) == len(shape.valued) - 1


def _belongs_below(row: Row, shape: _Shape, has_header: bool) -> bool:
    return _has_values(row, shape) and (has_header or (len(row) == shape.width and shape.values(row) > 1))


def _is_units(row: Row) -> bool:
    cells = [cell.strip() for cell in row if cell.strip("-# ")]
    # TS and RN are what Campbell loggers write under the timestamp and the record number.
    units = [bool(known_unit(cell) or re.fullmatch(r"[(\[].*[)\]]|TS|RN", cell)) for cell in cells]
    names = (split_unit(cell)[0] for cell in cells)
    names_an_axis = any(name.casefold() in tuple("xyzrt") or is_time_word(name) for name in names)
    return any(units) and (all(units) or not names_an_axis)


def _with_unit(name: str, unit: str) -> str:
    unit = re.sub(r"^[(\[](.*)[)\]]$", r"\1", unit.strip()).strip("-# ")
    return f"{name.strip()} ({unit})" if unit and not split_unit(name.strip())[1] else name


def _body(
    sheet: Sheet, below: list[int], shape: _Shape, header: Row | None, left_out: dict[str, list[int]]
) -> list[int]:
    """The rows of readings. The others are added to `left_out`."""
    body = []
    for i in below:
        row = sheet.rows[i]
        if row == header:
            left_out.setdefault("the header again", []).append(i)
        elif _is_comment(row):
            left_out.setdefault("comments", []).append(i)
        else:
            body.append(i)
    while body and _is_footer(sheet.rows[body[-1]], shape):
        left_out.setdefault("below the table", []).insert(0, body.pop())
    if body and sheet.cut_off and body[-1] == len(sheet.rows) - 1 and len(sheet.rows[-1]) < shape.width:
        left_out["cut off"] = [body.pop()]
    if not body:
        raise InputError(f"{sheet.source} has a header but no readings. Check that it was saved completely.")
    return body


def _is_footer(row: Row, shape: _Shape) -> bool:
    first = next(cell.strip() for cell in row if cell.strip())
    if is_value(first) or is_blank(first):
        return False
    sparse = 2 * sum(bool(cell.strip()) for cell in row) <= shape.filled
    return shape.values(row) == 0 or (shape.valued[0] == 0 and (sparse or bool(_SUMMARY.match(first))))


def _rectangle(sheet: Sheet, body: list[int], width: int, has_header: bool) -> np.ndarray:
    rows = [sheet.rows[i] for i in body]
    check_size(sheet.source, cells=width * len(rows))
    for n, row in enumerate(rows):
        if len(row) == width:
            continue
        if any(map(is_value, row[width:])) or (sheet.respell and len(row) < width):
            remedy = (
                "Look for a decimal comma or a stray separator, or name the extra column."
                if len(row) > width
                else "Between spaces an empty cell cannot be placed: write NaN for a missing value."
            )
            raise InputError(
                f"{sheet.source}, {sheet.row_word} {sheet.numbers[body[n]]} has {_filled(row)} cells, but "
                f"{'the header has' if has_header else 'the other rows have'} {width}. {remedy}"
            )
        rows[n] = [*row, *[""] * width][:width]
    return np.array(rows, dtype=object)


def _is_transposed(cells: np.ndarray, shape: _Shape) -> bool:
    """Whether names run down the side, with only values beside them."""
    first = shape.valued[0]
    if first == 0 or any(is_blank(cell) or is_value(cell) for cell in subsample(cells[:, first - 1], 50)[1:]):
        return False
    return cells.shape[1] > len(cells) or len(set(map(tuple, cells[:, :first]))) == len(cells)
