"""Zones, clock changes and durations give the time that really passed, or a message with the cause."""

import datetime as dt

import numpy as np
import pandas as pd
import pytest
import xarray as xr
from hypothesis import given
from hypothesis import strategies as st

from pdefit._errors import InputError
from tests.reading import PROPERTY, curves, understand

CHANGES = [
    ("Europe/Berlin", "2024-10-26 22:00"),
    ("Europe/Berlin", "2024-03-30 22:00"),
    ("America/Denver", "2023-11-04 22:00"),
    ("America/Denver", "2023-03-11 22:00"),
    ("Australia/Sydney", "2022-04-02 22:00"),
]


def logger(header, title=""):
    return f'{title}"#",{header},"u"\n1,08/18/20 08:00:00 AM,1\n2,08/18/20 09:00:00 AM,2\n'


def hours(*sources, **keys):
    return [[t / 3600 for t in times] for times, _ in curves(*sources, **keys)]


def record(zone, start, minutes=60):
    time = pd.date_range(start, periods=8 * 60 // minutes, freq=f"{minutes}min", tz=zone)
    return pd.DataFrame({"time": time, "u": np.arange(len(time))})


def local(frame, header="time"):
    return pd.DataFrame({header: frame["time"].dt.tz_localize(None), "u": frame["u"]})


@pytest.mark.parametrize(
    ("other", "start"),
    [
        (logger('"Date Time, GMT-05:00"'), 11),
        (logger('"Date Time, GMT −04:00"'), 10),
        (logger("Date Time, GMT-05:00"), 11),
        (logger("Time (UTC+1)"), 5),
        (logger("Time [UTC+0530]"), 0.5),
        (logger("Time (-03:30)"), 9.5),
        (logger("time_utc"), 6),
        (logger("Time EST (UTC-5)"), 11),
        (logger("Time (America/New_York)"), 10),
        (logger("Time (Etc/GMT+5)"), 11),
        (logger("Time", "Time zone: UTC+2\n"), 4),
        ("Date,Time (GMT),u\n2020-08-18,08:00,1\n2020-08-18,09:00,2\n", 6),
        ("Time (UTC),u\n2020-08-18T08:00-01:00,1\n2020-08-18T09:00-01:00,2\n", 7),
        (
            pd.DataFrame({"Time, GMT+01:00": pd.date_range("2020-08-18 08:00", periods=2, freq="h"), "u": 1}),
            5,
        ),
    ],
)
def test_zones_in_headers_put_files_on_one_clock(other, start):
    assert hours(logger('"Date Time, GMT+06:00"'), other) == [[0, 1], [start, start + 1]]


@PROPERTY
@given(quarters=st.lists(st.integers(-48, 56), min_size=2, max_size=3), word=st.sampled_from(["GMT", "UTC"]))
def test_any_offsets_in_headers(quarters, word):
    zones = [f"{word}{'-' if q < 0 else '+'}{abs(q) // 4:02}:{abs(q) % 4 * 15:02}" for q in quarters]
    found = hours(*(logger(f'"Date Time, {zone}"') for zone in zones))
    assert [times[0] for times in found] == [(max(quarters) - q) / 4 for q in quarters]


@pytest.mark.parametrize(
    ("first", "second", "cause"),
    [
        ("Time (UTC)", "Time", "1data.csv has no time zone"),
        ("Date-Time (EDT)", "Date-Time (EST)", "has EDT.*has EST.*UTC-05:00"),
        ("Time (UTC)", "Date Time Gmt 04 00", "has Gmt 04 00"),
        ("Time (UTC)", "Time (UTC+5.5)", r"has UTC\+5.5"),
    ],
)
def test_files_whose_clocks_cannot_be_compared(first, second, cause):
    with pytest.raises(InputError, match=cause):
        hours(logger(first), logger(second))
    assert hours(logger(second), logger(second)) == [[0, 1], [0, 1]]


def test_a_zone_does_not_hide_the_days_of_a_spreadsheet():
    with pytest.raises(InputError, match="spreadsheet's dates"):
        hours('"Date Time, GMT-04:00",u\n44061.25,1\n44061.5,2\n')


def test_a_date_in_the_domain_is_on_the_clock_of_the_header():
    east, west = logger("Time (GMT-04:00)"), logger("Time (GMT-05:00)")
    start = dt.datetime(2020, 8, 18, 8, 30)
    found = understand(east, equation="u_t = k*u", domain={"t": [start, np.inf]})
    assert found.runs[0].domain["t"] == (1800, 3600)
    assert "Timestamps became seconds from 2020-08-18 08:00:00-04:00." in found.understood
    with pytest.raises(InputError, match="different time zones"):
        hours(east, west, domain={"t": [start, np.inf]})
    assert hours(east, west, domain={"t": [start.replace(hour=12, tzinfo=dt.UTC), np.inf]}) == [[1], [1, 2]]


@pytest.mark.parametrize(("zone", "start"), CHANGES)
def test_a_zoned_record_across_a_clock_change(zone, start):
    frame = record(zone, start)
    for source in (frame, frame.set_index("time"), frame.to_csv(index=False), local(frame, f"time ({zone})")):
        assert hours(source) == [list(range(8))]
    late = frame["time"][6].to_pydatetime().replace(tzinfo=None)
    assert hours(frame, domain={"t": [late, np.inf]}) == [[6, 7]]
    assert curves(frame, exclude={"time": late})[0][1] == [0, 1, 2, 3, 4, 5, 7]


@pytest.mark.parametrize("minutes", [60, 15, 7])
@pytest.mark.parametrize(("zone", "start"), CHANGES)
def test_local_times_across_a_clock_change_are_refused(zone, start, minutes):
    frame = local(record(zone, start, minutes))
    long = pd.concat([frame.assign(x=0), frame.assign(x=1)])
    for source in (frame.assign(x=0), frame[::-1].assign(x=0).to_csv(index=False), long):
        with pytest.raises(InputError, match=r"an hour that the table (repeats|skips).*Europe/Berlin"):
            understand(source)


def test_a_repeated_hour_is_refused_on_any_day_and_under_any_offset():
    time = pd.Timestamp("2024-06-12") + pd.to_timedelta([0, 1, 2, 3, 2, 3, 4, 5], "h") / 2
    with pytest.raises(InputError, match=r"row 2.*repeats"):
        hours(pd.DataFrame({"time (UTC+1)": time, "u": range(8)}))


@pytest.mark.parametrize(("zone", "start"), CHANGES)
def test_a_clock_that_did_not_change_is_taken_as_written(zone, start):
    frame = local(record("UTC", start, 30))
    twice = [hour / 2 for hour in range(16) for _ in "ab"]
    assert hours(pd.concat([frame, frame])) == [twice]
    assert hours(frame.sample(frac=1, random_state=0)) == [twice[::2]]
    gap = local(record(zone, start, 30), "time (UTC+1)").drop_duplicates("time (UTC+1)")
    assert hours(gap)[0][-1] == (gap.iloc[-1, 0] - gap.iloc[0, 0]) / pd.Timedelta(hours=1)


def test_a_time_that_its_zone_does_not_have_is_refused():
    with pytest.raises(InputError, match=r"line 3.*clock change of Europe/Berlin"):
        hours("Time (Europe/Berlin),u\n2024-03-31 01:30,1\n2024-03-31 02:30,2\n")


@pytest.mark.parametrize(
    ("header", "step"),
    [
        ("time (min)", 90),
        ("t [h]", 1.5),
        ("time_ms", 5.4e6),
        ("Days", 1 / 16),
        ("t", 5400),
        ("time (h:mm)", 5400),
    ],
)
def test_durations_are_in_the_unit_of_their_header(header, step):
    time = pd.to_timedelta([0, 90, None, 180], "min")
    frame = pd.DataFrame({header: time, "u": [1, 2, 3, 4]})
    for source in (
        frame,
        frame.set_index(header),
        frame.astype({header: object}),
        {header: time.to_numpy(), "u": frame["u"]},
        xr.Dataset({"u": (header, frame["u"])}, {header: time}),
    ):
        assert curves(source) == [([0, step, 2 * step], [1, 2, 4])]


def test_durations_in_an_unknown_or_another_unit_are_refused():
    time = pd.to_timedelta([0, 1], "min")
    with pytest.raises(InputError, match="'months' is no known unit of time"):
        curves(pd.DataFrame({"time (months)": time, "u": 1}))
    with pytest.raises(InputError, match="mix units"):
        curves(pd.DataFrame({"time": time, "u": 1}), "time (min),u\n0,1\n1,2\n")
