"""Files as LabVIEW, MATLAB, Excel and data loggers really save them."""

import datetime as dt
import io
import pickle
import re

import hdf5storage
import numpy as np
import openpyxl
import pytest
import scipy.io
from hypothesis import given
from hypothesis import strategies as st

from pdefit import InputError
from pdefit._readings.names import split_unit
from tests.reading import PROPERTY, curves, understand

FORCE = {"columns": {"Force": "u"}, "name": "data.lvm"}
LINE = [([0, 0.5, 1], [4, 3, 2])]


def labview(x_columns, *segments, mark="."):
    """Each segment is its clock, its X0, its header and its rows."""
    text = f"LabVIEW Measurement\t\nSeparator\tTab\nDecimal_Separator\t{mark}\nX_Columns\t{x_columns}\n"
    text += "***End_of_Header***\t\n"
    for clock, start, header, rows in segments:
        entries = {"Date": "2020/01/15", "Time": clock, "Y_Unit_Label": "N", "X0": start, "Delta_X": "0.5"}
        gap = "\t\t" if x_columns == "Multi" else "\t"
        text += "\t\nChannels\t2" + "\t" * 4 + "\n"
        text += "".join(f"{key}\t{own}{gap}{own}\t\n" for key, own in entries.items()).replace(".", mark)
        text += f"***End_of_Header***\t\t\t\n{header}\tComment\n{rows.replace('.', mark)}"
    return text


PLAIN = "X_Value\tAccel\tForce"
LABVIEW = {
    "no times": ("No", ("10:00:00.5", "0", PLAIN, "\t9\t4\n\t9\t3\tjolt\n\t9\t2\n")),
    "one column": ("One", ("10:00:00", "7", PLAIN, "0\t9\t4\n0.5\t9\t3\n1\t9\t2\n")),
    "one each": (
        "Multi",
        ("10:00:00", "0", "X_Value\tAccel\tX_Value\tForce", "0\t9\t0\t4\n5\t9\t0.5\t3\n9\t9\t1\t2\n"),
    ),
    "times go on": ("No", ("10:00:00", "0", PLAIN, "\t9\t4\n\t9\t3\n"), ("10:00:07", "1", PLAIN, "\t9\t2\n")),
    "times restart": (
        "One",
        ("10:00:00.2", "0", PLAIN, "0\t9\t4\n0.5\t9\t3\n"),
        ("10:00:01.2", "0", PLAIN, "0\t9\t2\n"),
    ),
}


@pytest.mark.parametrize("mark", ".,")
@pytest.mark.parametrize("name", LABVIEW)
def test_labview(name, mark):
    assert curves(labview(*LABVIEW[name], mark=mark), **FORCE) == LINE


EDITS = {
    "empty lines": lambda text: text.replace("\n", "\n\n"),
    "empty line among the readings": lambda text: text.replace("\t4\n", "\t4\n\n"),
    "empty lines at the end": lambda text: text + "\n\t\n\n",
    "spaces at the ends": lambda text: text.replace("\n", "  \n"),
    "padded by a spreadsheet": lambda text: text.replace("\n", "\t\t\t\n"),
    "no decimal mark stated": lambda text: re.sub("Decimal_Separator.*\n", "", text),
    "notes": lambda text: text.replace("Channels", "Test_Numbers\t5\t6\nChannels"),
    "special block": lambda text: text.replace(
        "Channels", "***Start_Special***\n\t5\t6\n***End_Special***\nChannels"
    ),
    "commas between": lambda text: text.replace(",", ".").replace("\t", ","),
}


@pytest.mark.parametrize("edit", EDITS)
def test_an_edited_labview_file_keeps_its_readings(edit):
    for layout in LABVIEW.values():
        assert curves(EDITS[edit](labview(*layout, mark=",")), **FORCE) == LINE


def test_an_emptied_labview_row_still_takes_its_time():
    text = labview("No", ("10:00:00", "0", PLAIN, "\t9\t4\n\t\t\n\t9\t2\n"))
    assert curves(text, **FORCE) == [([0, 1], [4, 2])]


@pytest.mark.parametrize(("written", "unit"), [("pA", "pA"), ("Ma", "Ma"), ("PA", "Pa"), ("ma", "mA")])
def test_letter_case_is_kept_where_it_spells_another_unit(written, unit):
    assert split_unit(f"u ({written})") == ("u", unit)


def test_a_pickle_beside_a_labview_file_is_not_loaded(tmp_path, monkeypatch):
    (path := tmp_path / "data.lvm").write_text(labview(*LABVIEW["no times"]))
    (tmp_path / "data.lvm.pkl").write_bytes(pickle.dumps({}))
    monkeypatch.delattr(pickle, "load")
    assert curves(path, columns={"Force": "u"}) == LINE


def test_a_labview_file_cut_off_in_its_header_is_refused():
    with pytest.raises(InputError, match="LabVIEW"):
        curves(labview(*LABVIEW["no times"])[:150], **FORCE)


@pytest.mark.parametrize("columns", [{}, {"u": "u"}, {"Date": "t", "Time": "t", "ms": "t", "u": "u"}])
def test_milliseconds_in_a_column_of_their_own(columns):
    text = "Date,Time,ms,u\n" + "".join(f"2024-01-15,10:00:0{n // 8},{n % 8 * 125},{n}\n" for n in range(12))
    assert curves(text, columns=columns) == [([n / 8 for n in range(12)], list(range(12)))]


def test_two_columns_that_only_a_format_shows_to_be_a_day_and_its_time():
    text = "Date,Time,u\n2024015,2359,4\n2024016,0001,3\n"
    assert curves(text, date_format="%Y%j %H%M") == [([0, 120], [4, 3])]
    with pytest.raises(InputError, match="give both in date_format"):
        curves(text)


SPELLINGS = ["%d.%m.%y %H:%M:%S", "%m/%d/%Y %I:%M %p", "%Y_%m_%d %H-%M-%S", "%H:%M:%S:%f", "%d/%m/%Y %Hh%M"]


@PROPERTY
@given(st.sampled_from(SPELLINGS), st.integers(2, 12), st.integers(0, 22))
def test_a_refused_date_offers_a_format_that_reads_it(spelling, day, hour):
    moments = [dt.datetime(2024, 1, day, hour, minute) for minute in (1, 2, 4)]
    text = "t,u\n" + "".join(f"{own:{spelling}},{n}\n" for n, own in enumerate(moments))
    with pytest.raises(InputError) as refusal:
        curves(text)
    offered = re.findall(r'"(%[^"]+)"', str(refusal.value))
    assert spelling in offered and curves(text, date_format=spelling) == [([0, 60, 180], [0, 1, 2])]


def test_a_minus_after_the_number():
    assert curves("t;u\n0;0,5\n1;0,227-\n2;1.300,5-\n") == [([0, 1, 2], [0.5, -0.227, -1300.5])]


@pytest.mark.parametrize(
    ("header", "parts"),
    [
        ("Temp (°F) LGR S/N: 1", ("Temp LGR S/N: 1", "°F")),
        ("Flow [l/min] pump 2", ("Flow pump 2", "l/min")),
        ("T (0.3 m) (°C)", ("T (0.3 m)", "°C")),
    ],
)
def test_a_unit_within_a_header(header, parts):
    assert split_unit(header) == parts


def test_header_names_the_line():
    text = "Gain,Range\n5,10\n\nt,u\n0,4\n0.5,3\n1,2\n"
    assert curves(text, header=4) == LINE
    assert curves("run,one\n0,4\n0.5,3\n1,2\n", header=0, columns={"#1": "t", "#2": "u"}) == LINE
    with pytest.raises(InputError, match="header = 3, but that line is empty"):
        curves(text, header=3)


@pytest.mark.parametrize("top", ["x\\t,{}", "x,{}", "x,t={}"])
def test_a_column_for_each_of_many_moments(top):
    corner, each = top.split(",")
    rows = [[corner, *map(each.format, range(10_500))], *([x, *[x + 1] * 10_500] for x in (0.25, 0.5))]
    series = understand("".join(",".join(map(str, row)) + "\n" for row in rows)).runs[0].series
    found = [(own.coordinates["x"][0], own.coordinates["t"][-1], own.values[-1]) for own in series]
    assert found == [(0.25, 10_499, 1.25), (0.5, 10_499, 1.5)]


def workbook(rows, *merged):
    book, content = openpyxl.Workbook(), io.BytesIO()
    for row in rows:
        book.active.append(row)
    for span in merged:
        book.active.merge_cells(span)
    book.save(content)
    return content.getvalue()


def test_excel_durations_past_a_day():
    rows = [["time", "u"], *([dt.timedelta(hours=20 * n, seconds=n / 2), n] for n in range(3))]
    assert curves(workbook(rows), name="a.xlsx") == [([0, 72_000.5, 144_001], [0, 1, 2])]


def test_merged_labels_hold_for_each_of_their_rows():
    rows = [
        ["Trial", None, None],
        ["run", "t", "u"],
        ["A", 0, 9],
        [None, 1, 9],
        ["B", 0, 4],
        [None, 0.5, 3],
        [None, 1, 2],
    ]
    assert curves(workbook(rows, "A1:C1", "A3:A4", "A5:A7"), name="a.xlsx", where={"run": "B"}) == LINE
    tiers = [["t", "Temperature", None], [None, "x=0.1", "x=0.2"], [0, 1, 2], [1, 2, 3], [2, 3, 4]]
    series = understand(workbook(tiers, "A1:A2", "B1:C1"), name="a.xlsx").runs[0].series
    assert [own.values.tolist() for own in series] == [[1, 2, 3], [2, 3, 4]]


T, U = np.array(LINE[0], float)


@pytest.mark.parametrize("version", ["5", "7.3"])
@pytest.mark.parametrize(
    ("variables", "columns"),
    [
        ({"t": T[:, None], "u": U[None]}, {}),
        ({"log": {"t": T, "rig": {"u": U}}}, {}),
        ({"a": {"t": T, "u": U}, "b": {"u": -U}}, {"a.u": "u"}),
        ({"M": np.c_[T, U]}, {"#1": "t", "#2": "u"}),
    ],
)
def test_matlab(tmp_path, version, variables, columns):
    path = tmp_path / "data.mat"
    if version == "5":
        scipy.io.savemat(path, variables)
    else:
        hdf5storage.savemat(str(path), variables, store_python_metadata=False)
    assert curves(path, columns=columns) == LINE


@pytest.mark.parametrize(
    ("header", "noise", "sigma"),
    [
        ("sd", None, 50),
        ("sd (K)", None, 50),
        ("sd (mK)", None, 0.05),
        ("sd (%)", "relative", 0.5),
        ("sd (%)", None, None),
    ],
)
def test_a_column_of_standard_deviations_is_in_its_own_unit(header, noise, sigma):
    text = f"t,T (°C),{header}\n0,4,50\n0.5,3,50\n1,2,50\n"
    columns = {"T": {"reads": "u", "sigma": "sd", **({"noise": noise} if noise else {})}}
    if sigma is None:
        with pytest.raises(InputError, match="must be in °C too"):
            curves(text, columns=columns)
    else:
        (series,) = understand(text, equation="u_t = k*u", columns=columns).runs[0].series
        assert series.sigma == pytest.approx(sigma)


def test_letters_that_tell_sensors_apart_are_no_units():
    columns = {f"T_{letter}": f"u(x={n})" for n, letter in enumerate("acf")}
    found = understand("t,T_a,T_c,T_f\n0,1,2,3\n1,2,3,4\n2,3,4,5\n", columns=columns)
    assert [own.values[0] for own in found.runs[0].series] == [1, 2, 3] and not found.labels.units
