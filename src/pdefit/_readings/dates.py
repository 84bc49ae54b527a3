"""Timestamps to seconds."""

import datetime as dt
import re
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from itertools import islice
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from .._errors import InputError
from .._records import Array
from .cells import STAMP, BadCell, is_blank, subsample
from .cf import calendar_tick, spell_in_calendar
from .names import fold
from .spellings import formats, offer
from .table import Table
from .zones import check_clock_change, offset_zone, stated_zone, utc_offsets

_EPOCH = dt.datetime(1970, 1, 1)
_TICK = dt.timedelta(microseconds=1)
_MONTHS = ("jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec")
_NOT_A_DATE = "is not a date or time that can be read."
_FRACTIONS = {r"ms|msecs?|milli-?sec(ond)?s?": 1e3, r"[uμ]s|[uμ]secs?|micro-?sec(ond)?s?": 1.0}  # in ticks


class _NeedsFormat(BadCell):
    """A timestamp that cannot be read without a `date_format`."""


class Stamps(NamedTuple):
    """Moments as whole microseconds since 1970: floats hold these, and their differences, exactly."""

    ticks: Array  # in UTC where the zone is known; NaN for an empty cell
    offsets: Array | None = None  # how far the file's clock is ahead of UTC in each row, where that is known
    zone_name: str | None = None  # one that gives no offset, such as CST
    calendar: str | None = None  # of the CF conventions

    def tick(self, moment: dt.datetime, where: str) -> float:
        """The ticks of a moment that the problem names. Without a time zone it is on the file's clock."""
        if moment.tzinfo and self.offsets is None:
            raise InputError(f"{where} has a time zone, but the timestamps have none. Leave it out.")
        wall = calendar_tick(moment, self.calendar, where) if self.calendar else _wall(moment)
        if moment.tzinfo or self.offsets is None:
            return wall - _offset(moment)
        return wall - float(self.offsets[np.nanargmin(np.abs(self.ticks + self.offsets - wall))])

    def spell(self, tick: float) -> str:
        if self.calendar:
            return spell_in_calendar(tick, self.calendar)
        moment = _EPOCH + int(tick) * _TICK
        if self.offsets is not None:
            offset = int(self.offsets[np.nanargmin(np.abs(self.ticks - tick))]) * _TICK
            moment = (moment + offset).replace(tzinfo=dt.timezone(offset))
        return moment.isoformat(" ").removeprefix("1970-01-01 ")


def is_dated(table: Table, index: int, date_format: str | None) -> bool:
    """Whether a time column holds timestamps, as opposed to plain numbers."""
    if _format(table, index, date_format) or table.holds_dates(index):
        return True
    return not table.holds_numbers(index) and bool((cells := table.sample(index)) and formats(cells))


def fraction_unit(table: Table, index: int) -> float:
    """Ticks in a unit of a column that gives the part of a second, as in `Date,Time,ms`. Else zero."""
    name = fold(table.headers[index]) if 0 < index < len(table.headers) else ""
    unit = next((own for names, own in _FRACTIONS.items() if re.fullmatch(names, name)), 0.0)
    if not unit or not table.holds_dates(index - 1) or not table.holds_numbers(index):
        return 0.0
    return 0.0 if np.any(unit * table.numbers(index) >= 1e6) else unit


def stamps(table: Table, indices: Sequence[int], date_format: str | None) -> Stamps:
    """The timestamps in one column, or in one of days and one of clock times; milliseconds may follow."""
    try:
        unit = fraction_unit(table, indices[-1])
        wall, offsets = _as_written(table, indices[: -1 if unit else None], date_format)
        if unit and not np.any(wall % 1e6 > 0):
            wall += unit * table.numbers(indices[-1])
        if np.isnan(wall).all():
            return Stamps(wall)
        zone = stated_zone(table, [table.headers[index] for index in indices])
        if offsets is None and isinstance(zone, dt.tzinfo):
            offsets = utc_offsets(wall, zone)
    except BadCell as bad:
        raise table.refuse(indices[0], bad) from None
    if offsets is None:
        return Stamps(wall, None, zone if isinstance(zone, str) else None, table.calendar)
    return Stamps(wall - offsets, offsets, None, table.calendar)


def check_steady(table: Table, index: int, times: Stamps) -> None:
    """Refuse timestamps whose clock was changed without their saying so."""
    try:
        check_clock_change(times.ticks, fixed=times.offsets is not None or bool(times.calendar))
    except BadCell as bad:
        raise table.refuse(index, bad) from None


def _as_written(table: Table, indices: Sequence[int], date_format: str | None) -> tuple[Array, Array | None]:
    """The ticks on the file's clock, and their offsets from UTC if the cells state them."""
    first = indices[0]
    if len(indices) == 1 and table.columns[first].dtype.kind == "M":
        moments = table.columns[first].astype("datetime64[us]")
        return np.where(np.isnat(moments), np.nan, moments.astype(np.int64)), None
    texts = _texts(table.columns[first])
    if len(indices) == 2:
        days = (re.sub(r"[T ]00:00:00(\.0+)?$", "", day) for day in texts)
        pairs = zip(days, _texts(table.columns[indices[1]]), strict=True)
        texts = [f"{day} {clock}" if day and clock else "" for day, clock in pairs]
    rows = {text: row for row, text in reversed(list(enumerate(texts))) if text}
    rows = dict(sorted(rows.items(), key=lambda item: item[1]))
    spelling = _format(table, first, date_format)
    try:
        found = _by_format(rows, spelling) if spelling else _by_look(rows)
    except _NeedsFormat as bad:
        raise BadCell(bad.row, f"{bad.cause} {offer([texts[bad.row], *subsample(list(rows), 25)])}") from None
    zoned = any(moment.tzinfo for moment in islice(found.values(), 1))
    for text, moment in found.items():
        if bool(moment.tzinfo) != zoned:
            raise BadCell(rows[text], "and the first row do not both have a time zone. Give all or none.")

    def column(measure: Callable[[dt.datetime], float]) -> Array:
        by_text = {text: measure(moment) for text, moment in found.items()}
        return np.array([by_text.get(text, np.nan) for text in texts])

    wall = column(_wall)
    if not spelling:
        _check_midnight(wall)
    return wall, column(_offset) if zoned else None


def _wall(moment: dt.datetime) -> float:
    return float(((moment.replace(tzinfo=None) if moment.tzinfo else moment) - _EPOCH) // _TICK)


def _offset(moment: dt.datetime) -> float:
    return (moment.utcoffset() or dt.timedelta()) / _TICK


def _texts(cells: NDArray[Any]) -> list[str]:
    texts = [f"{cell:.15g}" for cell in cells] if cells.dtype.kind == "f" else map(str, cells)
    return ["" if is_blank(text) else text.strip() for text in texts]


def _format(table: Table, index: int, date_format: str | None) -> str | None:
    if date_format is None and "date" in table.headers[index].casefold():
        cells = _texts(table.columns[index][:20])
        if all(re.fullmatch(r"(19|20)\d\d[01]\d[0-3]\d", cell) for cell in cells):
            return "%Y%m%d"
    return date_format


def _by_format(rows: Mapping[str, int], date_format: str) -> dict[str, dt.datetime]:
    found = {}
    for text, row in rows.items():
        try:
            moment = dt.datetime.strptime(text, date_format)
        except (ValueError, re.error):
            raise _NeedsFormat(row, f'does not match date_format = "{date_format}".') from None
        found[text] = moment if re.search("%[YyGcx]", date_format) else moment.replace(year=_EPOCH.year)
    return found


def _by_look(rows: Mapping[str, int]) -> dict[str, dt.datetime]:
    with suppress(ValueError):
        return {text: dt.datetime.fromisoformat(text) for text in rows}
    parts, day_rows = {}, dict[str, int]()
    for text, row in rows.items():
        match = STAMP.fullmatch(text)
        if not match:
            raise _NeedsFormat(row, _NOT_A_DATE)
        parts[text] = match
        if match["day"]:
            day_rows.setdefault(match["day"], row)
    days = _days(day_rows)
    found = {}
    for text, match in parts.items():
        if days and not match["day"]:
            raise BadCell(rows[text], "has no date, though other rows do. Add it.")
        try:
            day = days.get(match["day"], _EPOCH)
            found[text] = day.replace(tzinfo=offset_zone(match["zone"])) + _time_of_day(match, rows[text])
        except (ValueError, OverflowError):
            raise _NeedsFormat(rows[text], _NOT_A_DATE) from None
    return found


def _time_of_day(match: re.Match[str], row: int) -> dt.timedelta:
    if not match["hours"]:
        return dt.timedelta()
    hours, minutes, seconds = (int(match[part] or 0) for part in ("hours", "minutes", "seconds"))
    if not (match["seconds"] or match["day"] or match["half"]):
        if not match["fraction"]:
            raise BadCell(
                row, 'is ambiguous. Add date_format = "%H:%M" for hours or "%M:%S" for minutes to [[data]].'
            )
        hours, minutes, seconds = hours // 60, hours % 60, minutes
    if minutes > 59 or seconds > 60 or hours > (12 if match["half"] else 24 if match["day"] else hours):
        raise ValueError
    if match["half"]:
        hours = hours % 12 + 12 * (match["half"].lower() == "p")
    fraction = float((match["fraction"] or "0").replace(",", "."))
    return dt.timedelta(hours=hours, minutes=minutes, seconds=seconds + fraction)


def _days(rows: Mapping[str, int]) -> dict[str, dt.datetime]:
    """The days, in the one order of day, month and year that all of them allow."""
    if not rows:
        return {}
    readings, failures = {}, []
    for order in ("dmy", "mdy", "ymd"):
        days = {text: day for text in rows if (day := _day(text, order))}
        if len(days) == len(rows):
            readings[order] = days
        else:
            failures.append((len(days), next(row for text, row in rows.items() if text not in days)))
    if not readings:
        raise _NeedsFormat(max(failures)[1], _NOT_A_DATE)
    spans = {order: max(days.values()) - min(days.values()) for order, days in readings.items()}
    # Nearly every 15/01/24 can also be read year first. That order is rare,
    # so it counts only where it makes the shorter record.
    if "ymd" in spans and any(span <= spans["ymd"] for order, span in spans.items() if order != "ymd"):
        del readings["ymd"]
    first, *others = readings.values()
    for other in others:
        for text, day in first.items():
            if day != other[text]:
                raise _NeedsFormat(
                    rows[text],
                    f"is ambiguous: day and month may be {day:%d %B %Y} or {other[text]:%d %B %Y}.",
                )
    return first


def _day(text: str, order: str) -> dt.datetime | None:
    fields = re.findall(r"\d+|[^\W\d_]{3,}", text)
    if len(fields[0]) == 4 and fields[0].isdigit():
        order = "ymd"
    elif not all(field.isdigit() for field in fields):
        order = "dmy" if fields[0].isdigit() else "mdy"
    year, month, day = (fields[order.index(part)] for part in "ymd")
    try:
        number = int(month) if month.isdigit() else _MONTHS.index(month[:3].lower()) + 1
        century = {2: 2000 if int(year) < 69 else 1900, 4: 0}[len(year)]
        return dt.datetime(century + int(year), number, int(day))
    except (ValueError, KeyError):
        return None


def _check_midnight(ticks: Array) -> None:
    day = 86_400e6
    rows = np.flatnonzero(~np.isnan(ticks))
    back = rows[1:][np.diff(ticks[rows]) < -day / 2]
    if len(back) and np.nanmin(ticks) >= 0 and np.nanmax(ticks) < day:
        raise BadCell(
            int(back[0]),
            "is far earlier than the row above, and has no date to tell whether midnight passed. "
            'Add the dates or, if all is one day, date_format = "%H:%M:%S" to the [[data]] entry.',
        )
