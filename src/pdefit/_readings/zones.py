"""Time zones that a table states outside its timestamps, and clock changes that it does not state."""

import datetime as dt
import re
from contextlib import suppress
from zoneinfo import ZoneInfo, ZoneInfoNotFoundError

import numpy as np

from .._records import Array
from .cells import BadCell, plain
from .table import Table

HOUR = 3600e6  # in ticks
_OFFSET = r"[-+] ?(?:[01]?\d|2[0-3])(?::?[0-5]\d)?"
_ZONE = re.compile(
    r"(?<![^\W_])(?:(?P<name>(?:Africa|America|Asia|Atlantic|Australia|Europe|Pacific|Etc|US)/[\w/+-]+)"
    rf"|(?P<offset>(?i:UTC|GMT)(?: ?{_OFFSET})?|[-+][01]\d:[0-5]\d)(?![^\W_]|[ _]?[-+.]? ?\d)"
    r"|(?i:UTC|GMT)[-+ _]+\d[\d.:_ ]*|(?:[A-Z]{1,2}[SD]T|[CEW]ET|MES?Z)\b(?:/[A-Z]+)?)"
)
# Between them these change their clocks when nearly every place with summer time does.
_SUMMER_TIMES = (
    *("America/New_York", "America/Santiago", "Europe/London", "Europe/Berlin", "Europe/Athens"),
    *("Australia/Sydney", "Pacific/Auckland"),
)


def names_zone(text: str) -> bool:
    return bool(_ZONE.search(text))


def is_offset(cell: str) -> bool:
    return bool(re.fullmatch(f"(UTC|GMT) ?{_OFFSET}", cell.strip()))


def offset_zone(text: str | None) -> dt.tzinfo | None:
    """The zone of `Z`, `+01:00` or `GMT-4`."""
    offset = re.search(r"([-+]) ?(\d\d?):?(\d\d)?$", text or "")
    if not offset:
        return dt.UTC if text else None
    size = dt.timedelta(hours=int(offset[2]), minutes=int(offset[3] or 0))
    return dt.timezone(-size if offset[1] == "-" else size)


def stated_zone(table: Table, headers: list[str]) -> dt.tzinfo | str | None:
    """The zone in these headers or the titles. An abbreviation stays text: several places use CST."""
    # Without quotes, `Date Time, GMT-04:00` is two cells.
    lone = [text for text in (*table.headers, *table.titles) if is_offset(text)]
    titles = re.findall(r"(?i:time[ _]?zone|zeitzone|utc offset).*", "\n".join(table.titles))
    matches = list(_ZONE.finditer(plain("\n".join([*headers, *lone, *titles]))))
    for match in matches:
        with suppress(ZoneInfoNotFoundError, ValueError, OSError):
            if zone := ZoneInfo(match["name"]) if match["name"] else offset_zone(match["offset"]):
                return zone
    return matches[0][0] if matches else None


def utc_offsets(wall: Array, zone: dt.tzinfo) -> Array:
    """How far a zone's clock is ahead of UTC at each of these times on it, in ticks."""
    if isinstance(zone, dt.timezone):
        return np.full(len(wall), zone.utcoffset(None).total_seconds() * 1e6)
    import pandas as pd

    naive = pd.DatetimeIndex(wall.astype("datetime64[us]"))
    try:
        utc = naive.tz_localize(zone, ambiguous="infer").tz_convert(None)
    except Exception:  # its kind depends on the version of pandas
        placed = naive.tz_localize(zone, ambiguous="NaT", nonexistent="NaT")
        raise BadCell(
            int(np.argmax(np.asarray(placed.isna()) & ~np.isnan(wall))),
            f"falls in a clock change of {zone}, and the order of the rows does not settle it. "
            "Give every timestamp its offset, as in 02:30+01:00.",
        ) from None
    return np.asarray((naive - utc) / np.timedelta64(1, "us"))


def check_clock_change(wall: Array, fixed: bool) -> None:
    """Refuse times that repeat or skip an hour. A `fixed` clock is refused only for a whole repeated hour."""
    times, counts = np.unique(wall[~np.isnan(wall)], return_counts=True)
    if len(times) < 3:
        return
    gaps = np.diff(times)
    step = float(np.quantile(gaps, 0.5, method="lower"))
    # A long table repeats every time, once for each sensor.
    doubled = np.flatnonzero(counts >= 2 * np.quantile(counts, 0.25, method="lower"))
    steps = np.diff(wall)
    if len(doubled) > 1 and np.ptp(doubled) < len(doubled) and abs(len(doubled) * step - HOUR) < step / 2:
        repeated = list(times[doubled[:1]])
    elif fixed:
        return
    else:
        order = np.sign(steps[np.abs(steps) > 0]).mean() if (np.abs(steps) > 0).any() else 0
        back = (steps * order < 0) & (np.abs(steps) < HOUR) & (abs(order) > 0.5)
        suspects = np.concatenate([times[doubled], np.minimum(wall[1:], wall[:-1])[back]])
        repeated = [time for time in np.unique(suspects // HOUR) * HOUR if _clock_change(time) < 0]
    if repeated:
        raise _unstated(wall, times[times >= repeated[0]][0], "is in an hour that the table repeats")
    for n in np.flatnonzero((np.abs(gaps - step - HOUR) < step / 2) & (step <= HOUR)):
        if _clock_change(times[n] + gaps[n] / 2) > 0:
            raise _unstated(wall, times[n + 1], "follows an hour that the table skips")


def _clock_change(wall: float) -> int:
    """1 in an hour that some place skips, -1 in one that it repeats, otherwise 0."""
    # No clock changes later in the night, and asking is slow.
    if not 0 < wall < 1e17 or 4 <= wall // HOUR % 24 < 23:
        return 0
    moment = dt.datetime(1970, 1, 1) + dt.timedelta(microseconds=wall)
    for name in _SUMMER_TIMES:
        with suppress(ZoneInfoNotFoundError):
            first, second = (moment.replace(tzinfo=ZoneInfo(name), fold=fold).timestamp() for fold in (0, 1))
            if first != second:
                return 1 if first > second else -1
    return 0


def _unstated(wall: Array, time: float, cause: str) -> BadCell:
    return BadCell(
        int(np.argmax(wall == time)),
        f"{cause}, as at a clock change for summer time. Name the time zone in the header, as in "
        '"Time (Europe/Berlin)", or "Time (UTC+1)" if the clock did not change. Remove rows that are copies.',
    )
