"""The CF conventions of NetCDF data that xarray leaves to its user: invalid values, and calendars."""

import datetime as dt
import re
from contextlib import suppress
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .._errors import InputError
from .._records import Array, Mask

_UNWRITTEN_FLOAT = 9.969209968386869e36
_GREGORIAN = ("standard", "gregorian", "proleptic_gregorian")
_EPOCH = "microseconds since 1970-01-01"


def invalid(variable: Any) -> Mask:
    """Where an xarray variable was never written, is marked as missing, or is outside its valid range."""
    if variable.dtype.kind not in "fiu":
        return np.zeros(variable.shape, bool)
    encoding, attrs = variable.encoding, variable.attrs
    stored = np.dtype(encoding.get("dtype", variable.dtype))
    scale, offset = encoding.get("scale_factor", 1), encoding.get("add_offset", 0)
    packed = (variable.values.astype(float) - offset) / scale
    packed = packed if stored.kind == "f" else packed.round()

    def numbers(given: Any) -> Array:
        with suppress(ValueError):
            found = np.array(re.split(r"[\s,]+", given.strip()) if isinstance(given, str) else given, float)
            if encoding.get("_Unsigned") == "true":
                return found.ravel() % 256.0**stored.itemsize
            with np.errstate(over="ignore"):  # a double's -999.9 is not a float's
                return (found.astype(stored) if stored.kind == "f" else found).ravel().astype(float)
        return np.array([])

    unwritten = _UNWRITTEN_FLOAT
    if stored.kind in "iu" and "dtype" in encoding and "_FillValue" not in encoding:
        (unwritten,) = numbers(np.iinfo(stored).max if stored.kind == "u" else np.iinfo(stored).min + 1)
    markers = numbers(encoding.get("missing_value", attrs.get("missing_value", ())))
    marked = np.isin(packed, markers) | np.isclose(packed, unwritten, rtol=1e-6, atol=0)

    outside = np.zeros(variable.shape, bool)
    for key, sides in (("valid_range", (-1, 1)), ("valid_min", (-1,)), ("valid_max", (1,))):
        # Limits apply before unpacking, but those of integers are often written as unpacked floats.
        unpacked = stored.kind != "f" and np.asarray(attrs.get(key, 0)).dtype.kind == "f"
        for side, limit in zip(sides, numbers(attrs.get(key, ())), strict=False):
            beyond = variable.values - limit if unpacked else packed - limit
            outside |= side * beyond > unpacked * abs(scale) / 2
    # Arithmetic, such as from kelvin to °C, drops the encoding but keeps a range that no longer holds.
    return marked | outside if "dtype" in encoding or outside.mean() < 0.5 else marked


def counts_time(variable: Any) -> bool:
    """Whether an xarray variable is in units such as `days since 2000-01-01`."""
    return " since " in str(variable.attrs.get("units"))


def unit(variable: Any, decode_times: bool) -> str:
    """The unit for a header. For dates it is "UTC" if their reference time has a zone, else empty."""
    if not (decode_times and counts_time(variable)) and "units" in variable.attrs:
        return str(variable.attrs["units"])
    units = str(variable.attrs.get("units", variable.encoding.get("units")))
    return "UTC" if re.search(r" since .*(:[\d.]+ ?(Z|[-+][\d:]+)|UTC)$", units) else ""


def as_dates(source: str, variable: Any) -> Any:
    """A variable that counts time as dates, with its gaps."""
    import xarray

    # With cftime, xarray takes a gap for the reference date.
    filled = xarray.Dataset({"dates": variable.copy(data=np.nan_to_num(variable.values))})
    if variable.attrs.get("calendar") in ("utc", "tai"):  # which differ from the standard by leap seconds
        filled["dates"].attrs["calendar"] = "standard"
    try:
        dates = xarray.decode_cf(filled, decode_timedelta=False)["dates"].variable.load()
    except (ValueError, OverflowError):
        raise InputError(
            f"{source}: times in '{variable.attrs['units']}' have no dates in the "
            f"{variable.attrs.get('calendar', 'standard')} calendar. Give them a plain unit, such as days."
        ) from None
    return dates.where(variable.notnull())


def is_gregorian(calendar: str | None) -> bool:
    return calendar in (None, *_GREGORIAN)


def counted_dates(dates: NDArray[Any], calendar: str) -> NDArray[np.datetime64]:
    """cftime dates as the time since 1970 in their own calendar, which keeps their differences."""
    import cftime

    known = np.array([hasattr(date, "calendar") for date in dates])
    moments = np.full(len(dates), np.datetime64("NaT", "us"))
    moments[known] = cftime.date2num(dates[known], _EPOCH, calendar).astype("datetime64[us]")
    return moments


def calendar_tick(moment: dt.datetime, calendar: str, where: str) -> float:
    """The microseconds from 1970 to the date that is so written in a calendar."""
    import cftime

    try:
        date = cftime.datetime(*moment.timetuple()[:6], moment.microsecond, calendar=calendar)
    except ValueError:
        raise InputError(
            f"{where} does not exist in the {calendar} calendar. Name a day that does."
        ) from None
    return float(cftime.date2num(date, _EPOCH, calendar))


def spell_in_calendar(tick: float, calendar: str) -> str:
    import cftime

    return f"{cftime.num2date(int(tick), _EPOCH, calendar)} in the {calendar} calendar"
