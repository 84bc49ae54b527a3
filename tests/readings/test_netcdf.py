"""NetCDF data are read as the CF conventions define them."""

import datetime as dt

import numpy as np
import pytest
import xarray as xr

from pdefit._errors import InputError
from tests.reading import curves, understand

# netCDF4's wheel warns about NumPy's struct size on import.
pytestmark = pytest.mark.filterwarnings("ignore:numpy.ndarray size")
DAY = 86_400


@pytest.fixture
def file(tmp_path):
    def write(u=(1, 2, 3), kind="f4", time=(0, 1, 2), units="s", calendar="standard", **attributes):
        import netCDF4

        path = tmp_path / f"{len(list(tmp_path.iterdir()))}.nc"
        with netCDF4.Dataset(path, "w") as dataset:
            dataset.createDimension("time", None)
            times = dataset.createVariable("time", "f8", "time")
            times.setncatts({"units": units, "calendar": calendar})
            values = dataset.createVariable("u", kind, "time", fill_value=attributes.pop("fill", None))
            values.setncatts(attributes)
            values.set_auto_maskandscale(False)
            times[: len(time)], values[: len(u)] = time, u
        return path

    return write


@pytest.mark.parametrize("kind", ["f4", "f8", "i1", "u1", "i2", "u2", "i4", "u4", "i8"])
@pytest.mark.parametrize(
    "packing", [{}, {"scale_factor": np.float32(0.01), "add_offset": np.float32(273.15)}]
)
def test_unwritten_records_are_missing(file, kind, packing):
    path = file((100, 120), kind, **packing)
    with xr.open_dataset(path) as dataset:
        for source in (path, dataset):
            assert curves(source) == [([0, 1], pytest.approx([274.15, 274.35] if packing else [100, 120]))]


@pytest.mark.parametrize(
    ("u", "kind", "attributes", "expected"),
    [
        ((0, 999, 100), "f4", {"valid_range": [0.0, 100.0]}, [0, 100]),
        ((0, 999, 100), "f4", {"valid_range": "0, 100"}, [0, 100]),
        ((1, -1, 0), "i2", {"valid_min": 0}, [1, 0]),
        ((0, 5, 0.1), "f4", {"valid_max": 0.1}, [0, 0.1]),
        ((1, -999.9, 3), "f4", {"missing_value": -999.9}, [1, 3]),
        ((1, -9, 3), "i2", {"missing_value": np.int16([-8, -9]), "fill": -1}, [1, 3]),
        ((2, 101, 100), "i2", {"scale_factor": 0.1, "valid_range": np.int16([0, 100])}, [0.2, 10]),
        ((2, 101, 100), "i2", {"scale_factor": 0.1, "valid_range": [0.0, 10.0]}, [0.2, 10]),
        ((2, 101, 100), "i2", {"scale_factor": -0.5, "add_offset": 300.0, "valid_max": 100}, [299, 250]),
        ((1, -2, -56), "i1", {"_Unsigned": "true", "valid_range": np.int8([0, -6])}, [1, 200]),
    ],
)
def test_invalid_values_are_missing(file, u, kind, attributes, expected):
    assert curves(file(u, kind, **attributes)) == [([0, 2], pytest.approx(expected))]


def test_invalid_values_are_counted_in_the_account(file):
    found = understand(file((1, 2, 9), valid_max=5), equation="u_t = k*u")
    assert "'u' has 1 value unwritten or marked as not valid" in " ".join(found.understood)


def test_a_range_does_not_outlive_a_change_of_unit(file):
    with xr.open_dataset(file((300, 301, 302), valid_range=[200.0, 350.0])) as dataset:
        assert curves((dataset["u"] - 273).assign_attrs(dataset["u"].attrs))[0][1] == [27, 28, 29]


@pytest.mark.parametrize(
    "calendar",
    [
        "standard",
        "proleptic_gregorian",
        "julian",
        "noleap",
        "365_day",
        "all_leap",
        "366_day",
        "360_day",
        "tai",
    ],
)
@pytest.mark.parametrize("year", [2000, 2001, 850])
def test_time_passes_as_in_the_calendar_of_the_file(file, calendar, year):
    path = file((1, 2, 3, 4), time=(1, 31, 400.5), units=f"days since {year:04}-01-30", calendar=calendar)
    assert curves(path) == [([0, 30 * DAY, 399.5 * DAY], [1, 2, 3])]


@pytest.mark.parametrize("calendar", ["noleap", "360_day"])
def test_objects_with_a_calendar(file, calendar):
    with xr.open_dataset(file(units="days since 2000-02-28", calendar=calendar)) as dataset:
        for source in (dataset, dataset.to_dataframe()):
            assert curves(source)[0][0] == [0, DAY, 2 * DAY]


def test_dates_in_the_problem_are_in_the_calendar_of_the_file(file):
    path = file(time=(0, 2, 3), units="days since 2001-02-28", calendar="360_day")
    found = understand(
        path, equation="u_t = k*u", domain={"t": [dt.datetime(2001, 3, 1), dt.datetime(2001, 3, 2)]}
    )
    assert found.runs[0].domain["t"] == (3 * DAY, 4 * DAY)
    assert "Timestamps became seconds from 2001-02-28 00:00:00 in the 360_day calendar." in found.understood
    assert curves(path, exclude={"time": "2001-03-01"})[0][1] == [1, 2]
    with pytest.raises(InputError, match="does not exist in the 360_day calendar"):
        curves(path, exclude={"time": "2001-03-31"})


def test_files_share_a_clock_only_in_one_calendar(file):
    first, second = (file(units=f"days since 2000-{day}", calendar="noleap") for day in ("02-28", "03-01"))
    assert [times[0] for times, _ in curves(first, second)] == [0, DAY]
    with pytest.raises(InputError, match=r"the noleap calendar.*one calendar"):
        curves(first, file(units="days since 2000-01-01"))


def test_the_zone_of_a_reference_time_counts(file):
    path = file(units="hours since 2020-08-18 08:00:00 -05:00")
    found = curves(path, "Time (GMT-04:00),u\n2020-08-18 08:00,1\n2020-08-18 09:00,2\n")
    assert [times[0] for times, _ in found] == [3600, 0]


def test_months_of_unequal_length_are_refused(file):
    with pytest.raises(InputError, match="'months since 2000-01-01' have no dates"):
        curves(file(units="months since 2000-01-01"))
