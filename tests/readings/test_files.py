"""Files as people and loggers save them give the clean file's numbers, or a message with the cause."""

import datetime as dt
import sys

import numpy as np
import pandas as pd
import pytest
import scipy.io
import xarray as xr
from hypothesis import given, settings
from hypothesis import strategies as st

from pdefit._errors import InputError
from pdefit._readings import table
from tests.reading import PROPERTY, understand

X, T = np.array([0.1, 0.25]), np.array([0.0, 0.5, 1.0])
U = np.array([[1.5, 3.5, 5.5], [2.0, 4.0, 1234.5]])
CLEAN = [(x, T.tolist(), u.tolist()) for x, u in zip(X, U, strict=True)]
HEADER, BODY = "Time (s),x=0.10m,x=0.25m\n", "0,1.5,2\n0.5,3.5,4\n1,5.5,1234.5\n"


def sensors(source, **keys):
    series = understand(source, **keys).runs[0].series
    return [(s.position.get("x"), s.points["t"].tolist(), s.values.tolist()) for s in series]


def times(stamps, **keys):
    text = "Date;u\n" + "".join(f"{stamp};{n}\n" for n, stamp in enumerate(stamps))
    return sensors(text, equation="u_t = k*u", **keys)[0][1]


SPELLINGS = {
    "clean": HEADER + BODY,
    "tabs": (HEADER + BODY).replace(",", "\t"),
    "spaces": (HEADER + BODY).replace(",", "  "),
    "decimal commas": (HEADER + BODY).replace(",", ";").replace(".", ","),
    "decimal commas between spaces": (HEADER + BODY).replace(",", " ").replace(".", ","),
    "thousands": HEADER + BODY.replace("1234.5", '"1,234.5"'),
    "European thousands": (HEADER + BODY).replace(",", ";").replace(".", ",").replace("1234", "1.234"),
    "full-width characters": (HEADER + BODY).replace("(s)", "（s）").replace("3.5", "３．５"),
    "columns reordered": "x=0.25m,x=0.10m,t\n2,1.5,0\n4,3.5,0.5\n1234.5,5.5,1\n",
    "old Mac line ends": (HEADER + BODY).replace("\n", "\r"),
    "titles": "Rod, run 3\nRate,100,\nOperator,Ann,Lab\n\n" + HEADER + BODY,
    "comment header": "# a rod\n# time (s), x=0.10m, x=0.25m\n" + BODY.replace(",", " "),
    "tight comment header": "#t x=0.1 x=0.25\n" + BODY.replace(",", " "),
    "units row": "Time,x=0.10m,x=0.25m\ns,°C,°C\n" + BODY,
    "empty rows": HEADER + BODY.replace("\n", "\n,,\n\n"),
    "trailing separators": (HEADER + BODY).replace("\n", ",\n"),
    "empty first column": "".join(f",{line}\n" for line in (HEADER + BODY).splitlines()),
    "index": "," + HEADER + "".join(f"{n},{line}\n" for n, line in enumerate(BODY.splitlines())),
    "unsorted": HEADER + "".join(reversed(BODY.splitlines(keepends=True))),
    "header repeated": HEADER + BODY.replace("\n0.5", f"\n{HEADER}# resumed\n0.5"),
    "summary": HEADER + BODY + "Mean,3.5,413.5\nEnd of file\n",
    "cut off": HEADER + BODY + "1.5,7",
    "no values": HEADER + BODY + "2,NaN,\n3,n/a,#N/A\n",
    "transposed": "Time (s),0,0.5,1\nx=0.10m,1.5,3.5,5.5\nx=0.25m,2,4,1234.5\n",
}


@pytest.mark.parametrize("spelling", SPELLINGS)
def test_spellings_give_the_clean_numbers(spelling):
    assert sensors(SPELLINGS[spelling]) == CLEAN


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-32", "cp1252"])
def test_encodings(encoding):
    found = understand(("t,x=0.1µm (°C),x=0.25µm (°C)\n" + BODY).encode(encoding))
    assert "x in μm, u in °C" in found.understood[-1]


@pytest.mark.parametrize("sign", ["−", "–"])
def test_valid_utf8_is_never_taken_for_another_encoding(sign):
    text = f"# coding: cp1252\nt,x=1,x=2\n0,{sign}2.25,1\n1,4.75,2\n"
    for content in (text, text.partition("\n")[2]):
        assert sensors(content)[0] == (1, [0, 1], [-2.25, 4.75])


def test_what_is_left_out_is_listed_by_line():
    account = "\n".join(understand("Rod\n" + HEADER + BODY + "2,,7\nEnd\n").understood)
    assert "line 1: above the table" in account
    assert "line 7: below the table" in account
    assert "no value: line 6 in 'x=0.10m'" in account


def test_a_setting_as_wide_as_the_table_is_no_header():
    assert sensors("Rate: 100 ms\nt 0 1\nx=0.1 2 3\nx=0.25 4 5\n") == [
        (0.1, [0, 1], [2, 3]),
        (0.25, [0, 1], [4, 5]),
    ]


def test_a_file_without_a_header_is_read_by_number():
    assert sensors(BODY, columns={"#1": "t", "#2": "u(x=0.1)", "#3": "u(x=0.25)"}) == CLEAN


def test_a_logger_export():
    text = (
        '\ufeff"Plot title: T520"\n'
        '"#","Date Time, GMT+01:00","Temp, °C (S/N: 1)","Temp, °C (S/N: 1)","Stopped"\n'
        "1,06/27/16 11:45:00 AM,1,2,\n2,06/27/16 12:00:00 PM,3,4,\n3,06/27/16 01:00:00 PM,5,6,\n"
        "4,06/27/16 01:02:31 PM,,,Logged\n"
    )
    found = sensors(text, columns={"#3": "u(x=1)", "#4": "u(x=2)"})
    assert found == [(1, [0, 900, 4500], [1, 3, 5]), (2, [0, 900, 4500], [2, 4, 6])]


def test_keys_settle_what_the_file_leaves_open():
    text = "t;x=1;x=2\n0;1,234;-9999\n1;2,500;7\n2;ERR;8\n"
    assert sensors(text, decimal=",", missing=[-9999, "ERR"]) == [
        (1, [0, 1], [1.234, 2.5]),
        (2, [1, 2], [7, 8]),
    ]
    assert sensors(text, decimal=".", missing="ERR")[0][2] == [1234, 2500]
    assert times(["01/02/2024", "01/03/2024"], date_format="%m/%d/%Y") == [0, 86400]


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("", "is empty"),
        ("\n \n", "is empty"),
        (HEADER, "no rows of numbers"),
        (b"\x89PNG\r\n\x1a\n\0\0\0\rIHDR", "not a text table"),
        (HEADER + BODY.replace("3.5", "hot"), r"line 3, column 'x=0.10m': 'hot' is not a number"),
        (HEADER + BODY.replace("1.5", "hot"), r"line 2, column 'x=0.10m'"),
        (HEADER + BODY.replace("\n1,", "\nl,"), r"line 4, column 'Time \(s\)'"),
        (HEADER + "zero" + BODY[1:], r"line 2, column 'Time \(s\)'"),
        (HEADER + BODY.replace("3.5", "3,5"), "line 3 has 4 cells"),
        (HEADER + BODY.replace("3.5", '"3,5"'), "line 3.*another decimal mark"),
        (HEADER + BODY.replace("3.5", '"3.5'), "line 3: a quotation mark"),
        ("t x=1 x=2\n0 1 2\n1 3\n2 4 5\n", "line 3 has 2 cells"),
        ("t;x=1;x=2\n0;1,234;1\n1;2,500;2\n", "line 2.*ambiguous.*decimal ="),
        (BODY, "No header"),
    ],
)
def test_a_faulty_file_is_refused_with_the_place(content, cause):
    with pytest.raises(InputError, match=cause):
        understand(content)


def test_missing_pickled_and_oversized_files(tmp_path, monkeypatch):
    (tmp_path / "rod.csv").write_text(HEADER + BODY)
    with pytest.raises(InputError, match=r"does not exist. Did you mean 'rod.csv'"):
        understand(tmp_path / "rdo.csv")
    np.savez(tmp_path / "objects.npz", u=np.array([{}], dtype=object))
    with pytest.raises(InputError, match="cannot be read as a NumPy file"):
        understand(tmp_path / "objects.npz")
    monkeypatch.setattr(table, "MAX_CELLS", 8)
    with pytest.raises(InputError, match="limit of 8 cells"):
        understand(tmp_path / "rod.csv")


@pytest.mark.parametrize(
    ("stamps", "seconds"),
    [
        (["2024-03-31T01:30:00+01:00", "2024-03-31T03:30:00+02:00"], 3600),
        (["12.01.2024 23:59:59,5", "13.01.2024 00:00:00"], 0.5),
        (["1/12/24 11:30 PM", "1/13/24 12:30 AM"], 3600),
        (["28 Feb 2024", "March 1, 2024"], 2 * 86400),
        (["2024/1/2 9:00", "2024/1/2 10:00"], 3600),
        (["20240131", "20240201"], 86400),
        (["9:59:30", "10:00:00"], 30),
    ],
)
def test_dates(stamps, seconds):
    assert times(stamps) == [0, seconds]


@pytest.mark.parametrize(
    ("stamps", "cause"),
    [
        (["01/02/2024 10:00", "02/02/2024 10:00"], "line 2.*day and month.*date_format"),
        (["13/01/2024", "14/01/2024", "01/15/2024"], "line 4.*not a date"),
        (["2024-01-01 10:00Z", "2024-01-01 11:00"], "time zone"),
        (["23:59:00", "00:01:00"], "midnight"),
        (["10:15", "10:30"], "ambiguous"),
        (["45362.25", "45362.5"], "spreadsheet's dates"),
    ],
)
def test_unclear_dates_are_refused(stamps, cause):
    with pytest.raises(InputError, match=cause):
        times(stamps)


def test_an_empty_stamp_does_not_hide_midnight():
    with pytest.raises(InputError, match=r"line 5.*midnight"):
        times(["23:58:00", "23:59:00", "", "00:01:00"])


def test_an_empty_range_of_dates_is_refused():
    with pytest.raises(InputError, match="is not a range"):
        times(["2024-01-01", "2024-01-02"], where={"Date": []})


def test_day_and_clock_in_two_columns():
    text = "Date,Time,u\n2024-01-31,23:30,1\n2024-02-01,00:30,2\n"
    assert sensors(text, equation="u_t = k*u") == [(None, [0, 3600], [1, 2])]


WIDE = pd.DataFrame({"Time (s)": T, "x=0.10m": U[0], "x=0.25m": U[1]})
FIELD = xr.DataArray(U, {"x": X, "time": T}, ("x", "time"), name="temperature")
# netCDF4's wheel warns about NumPy's struct size on import.
NETCDF = pytest.param("a.nc", FIELD.to_netcdf, marks=pytest.mark.filterwarnings("ignore:numpy.ndarray size"))


@pytest.mark.parametrize(
    "source",
    [
        WIDE,
        WIDE.set_index("Time (s)"),
        WIDE.set_index(pd.Timestamp("2024-01-01", tz="UTC") + pd.to_timedelta(T, "s")).iloc[:, 1:],
        FIELD,
        FIELD.T.to_dataset(),
        FIELD.to_dataframe(),
        {"x": X, "t": T, "u": U},
        {"x": X[:, None], "t": T, "u": U.T},
        {"x": X.repeat(3), "t": np.tile(T, 2), "u": U.ravel()},
    ],
)
def test_python_objects(source):
    assert sensors(source) == CLEAN


@pytest.mark.parametrize(
    ("name", "save"),
    [
        ("a.xlsx", lambda path: WIDE.to_excel(path, startrow=2, startcol=1)),
        ("a.parquet", WIDE.to_parquet),
        ("a.npz", lambda path: np.savez(path, x=X, t=T, u=U)),
        ("a.mat", lambda path: scipy.io.savemat(path, {"x": X, "t": T, "usol": U, "nu": 0.01})),
        NETCDF,
    ],
)
def test_binary_formats(tmp_path, name, save):
    save(tmp_path / name)
    assert sensors(tmp_path / name) == CLEAN
    with pytest.raises(InputError, match="cannot be read as a"):
        understand(HEADER + BODY, name=name)


@pytest.mark.parametrize("count", [10, 60_000])
def test_single_precision_positions_are_the_decimals_that_were_meant(count):
    long = {
        "x": np.float32([0.1, 0.3]).repeat(count),
        "t": np.tile(np.arange(count), 2),
        "u": np.ones(2 * count),
    }
    assert [x for x, _, _ in sensors(long)] == [0.1, 0.3]


def test_a_missing_reader_gives_the_install_command(monkeypatch):
    monkeypatch.setitem(sys.modules, "openpyxl", None)
    with pytest.raises(InputError, match=r"needs openpyxl.*pip install 'pdefit\[formats\]'"):
        understand("anything", name="a.xlsx")


def test_a_square_field_needs_its_axis_order():
    square = {"x": [1, 2, 3], "tt": T, "uu": np.arange(9).reshape(3, 3), "other": np.ones(7)}
    columns = {"tt": "t", "uu": "u"}
    with pytest.raises(InputError, match="axis order of 'uu' is ambiguous"):
        understand(square, columns=columns)
    assert sensors(square, columns=columns, axes=["tt", "x"])[0] == (1, T.tolist(), [0, 3, 6])


@PROPERTY
@given(
    values=st.lists(st.tuples(*[st.floats(-1e9, 1e9)] * 2), min_size=2, max_size=8),
    dialect=st.sampled_from([",.", ";.", ";,", "\t.", "\t,", " .", " ,", "|."]),
    title=st.sampled_from(
        ["", "Run 7\n", "# made 2024-01-01\n\n", "Date: 2024-01-01 10:00:00\nRate: 100 ms\n"]
    ),
    ending=st.sampled_from(["\n", "\r\n"]),
    transposed=st.booleans(),
    order=st.randoms(),
)
def test_any_dialect_gives_the_numbers_back(values, dialect, title, ending, transposed, order):
    rows = [[repr(n + 0.5), *map(repr, pair)] for n, pair in enumerate(values)]
    order.shuffle(rows)
    rows = [["t", "x=0.1", "x=0.25"], *rows]
    lines = (
        dialect[0].join(row).replace(".", dialect[1])
        for row in (zip(*rows, strict=True) if transposed else rows)
    )
    found = sensors((title + "\n".join(lines)).replace("\n", ending))
    assert found == [
        (x, [n + 0.5 for n in range(len(values))], [v[i] for v in values]) for i, x in enumerate(X)
    ]


@PROPERTY
@given(
    start=st.datetimes(dt.datetime(1990, 1, 1), dt.datetime(2060, 1, 1)),
    steps=st.lists(st.integers(1, 200_000), min_size=1, max_size=5),
    spelling=st.sampled_from(
        ["%Y-%m-%d %X", "%d/%m/%Y %X", "%m/%d/%y %I:%M:%S %p", "%d.%m.%y %X", "%y-%m-%d %X", "%d-%b-%Y %X"]
    ),
)
def test_dates_are_read_right_or_called_ambiguous(start, steps, spelling):
    seconds = np.cumsum([0, *steps]).tolist()
    stamps = [(start + dt.timedelta(seconds=s)).strftime(spelling) for s in seconds]
    assert times(stamps, date_format=spelling) == seconds
    try:
        assert times(stamps) == seconds
    except InputError as error:
        assert "ambiguous" in str(error)


@settings(PROPERTY, max_examples=300)
@given(
    text=st.sampled_from(sorted(SPELLINGS.values())),
    edits=st.lists(
        st.tuples(st.integers(0, 120), st.integers(0, 30), st.text('01,;. \n\t"#=x-:', max_size=4))
    ),
)
def test_a_damaged_file_never_crashes(text, edits):
    for start, length, new in edits[:3]:
        text = text[:start] + new + text[start + length :]
    try:
        found = sensors(text)
    except InputError:
        return
    assert all(np.isfinite([*t, *values]).all() and t == sorted(t) for _, t, values in found)
