"""What the columns mean: headers, `columns`, row rules, domains, inputs and experiments."""

import math
import subprocess
import sys

import numpy as np
import pytest
from numpy.testing import assert_array_equal

from pdefit._errors import InputError
from pdefit._forward.inputs import interpolants
from pdefit._notation import Parameter, State, find
from pdefit._problem import Data, Problem
from pdefit._readings.experiments import read
from pdefit._readings.points import read_points

HEAT = "u_t = k*u_xx"
DECAY = "u_t = -k*u"
SIR = ["S_t = -k*S*I", "I_t = k*S*I - I"]


@pytest.fixture
def file(tmp_path):
    def write(text, name="data.csv"):
        (tmp_path / name).write_text(text, encoding="utf-8")
        return tmp_path / name

    return write


def readings(data, equations=HEAT, forward=False, **keys):
    return read(Problem(equations, data=data, **{"unknowns": ["k"], **keys}), forward=forward)


def run(data, equations=HEAT, **keys):
    return readings(data, equations, **keys).runs[0]


def sensors(found):
    return [(dict(s.position), s.points["t"].tolist(), s.values.tolist()) for s in found.series]


TWO_SENSORS = [({"x": 0.1}, [0, 1, 2], [1, 3, 5]), ({"x": 0.25}, [0, 1, 2], [2, 4, 6])]
ROWS = "\n0,1,2\n1,3,4\n2,5,6\n"


@pytest.mark.parametrize(
    "header",
    [
        "Time (s),x=0.10m,x=0.25m",
        "time/min,X = 0.1 m,X = 0.25 m",
        "t,u(x=0.1),u(x=0.25)",
        "T,U(X=0.1),U(X=0.25)",
        "time_s,T_0.1m,T_0.25m",
        "Elapsed time [s],T (0.1 m),T (0.25 m)",
        "t,T at 0.1m (°C),T at 0.25m (°C)",
        "t,x=0.1m (K),x=0.25m (K)",
        "t,x_0.1,x_0.25",
        "t,Sensor 1 (x=0.1),Sensor 2 (x=0.25)",
        "t,u(x=0.1),x=0.25",
        "t,0.1,0.25",
        "t\\x,0.1,0.25",
        't,"x=0,1m","x=0,25m"',
    ],
)
def test_wide_headers_give_positions(file, header):
    found = run(file(header + ROWS))
    assert sensors(found) == TWO_SENSORS
    assert found.domain == {"x": (0.1, 0.25), "t": (0, 2)}


@pytest.mark.parametrize(
    "header", ["x,t,u", "X,T,U", "x (m),Time (s),T (°C)", "Position/m,time,Temperature (C)", "x,t,T"]
)
def test_a_long_table_is_split_by_position(file, header):
    rows = "\n0.25,2,6\n0.1,0,1\n0.25,0,2\n0.1,2,5\n0.1,1,3\n0.25,1,4\n"
    assert sensors(run(file(header + rows))) == TWO_SENSORS


def test_profiles_at_several_times_are_the_same_sensors(file):
    assert sensors(run(file("x,t=0s,t=1s,t=2s\n0.1,1,3,5\n0.25,2,4,6\n"))) == TWO_SENSORS


def test_scattered_readings_stay_one_series_sorted_by_time():
    x, t = np.random.default_rng(0).random((2, 50))
    (series,) = run({"x": x, "t": t, "u": x + t}).series
    assert_array_equal(series.points["t"], np.sort(t))
    assert_array_equal(series.values, series.points["x"] + series.points["t"])


def test_only_some_states_are_measured_and_the_rest_is_listed(file):
    found = readings(file("day,I,weather\n1,3,sun\n2,9,rain\n"), SIR)
    assert [series.expr for series in found.runs[0].series] == [State("I")]
    assert any("Left out the columns 'weather'" in line for line in found.understood)


def test_headers_may_be_expressions(file):
    found = run(file("t,u_tt\n0,1\n1,2\n"), "u_tt = -k*u")
    assert found.series[0].expr == State("u", ("t", "t"))
    (mean,) = run(file("t,mean(u, x)\n0,1\n1,2\n"), domain={"x": [0, 1]}).series
    assert (mean.reads, list(mean.points)) == ("mean(u, x)", ["t"])


def test_columns_with_patterns_scales_and_an_input(file):
    path = file("time/min,probe_0,probe_1,T0.2m,count,current/A,spare\n0,1,2,3,4,5,0\n1,6,7,8,9,10,0\n")
    columns = {
        "time/min": {"reads": "t", "scale": 60},
        "probe_{n}": {"reads": "u", "at": {"x": "first + 0.005*n"}, "shift": 273},
        "T{x}m": "u",
        "#5": {"reads": "u_x(x=0.3)", "noise": "relative", "sigma": 0.05},
        "current/A": {"input": "I"},
    }
    found = run(Data(path, columns, offsets=True), "u_t = k*u_xx + I", constants={"first": 0.003})
    assert sensors(found) == [
        ({"x": 0.003}, [0, 60], [274, 279]),
        ({"x": 0.008}, [0, 60], [275, 280]),
        ({"x": 0.2}, [0, 60], [3, 8]),
        ({"x": 0.3}, [0, 60], [4, 9]),
    ]
    last = found.series[-1]
    assert (last.expr, *last.sigma, last.relative, last.offset) == (
        State("u", ("x",)),
        0.05,
        0.05,
        True,
        True,
    )
    assert_array_equal(found.inputs["I"][:2], [[0, 60], [5, 10]])


def test_a_position_may_be_unknown(file):
    data = Data(file("t,a,b" + ROWS), {"a": "u(x=0.1)", "b": {"reads": "u", "at": {"x": "x0"}}})
    moving = run(data, unknowns=["k", "x0"], domain={"x": [0, 1]}).series[0]
    assert moving.position == {}
    assert find(moving.expr, Parameter) == [Parameter("x0")]


def test_where_and_exclude(file):
    path = file("sample,t,u\nA,0,1\nB,0,2\nB,1,3\nA,1,oops\nB,2,4\nB,3,5\n")
    found = readings(Data(path, where={"sample": "B"}, exclude={"t": [0.5, 1.5]}), DECAY)
    assert sensors(found.runs[0]) == [({}, [0, 2, 3], [2, 4, 5])]
    assert any("2 rows by where sample = B" in line for line in found.understood)


def test_an_ignored_column_that_tells_repeats_apart_is_refused(file):
    rows = "A,0,1\nA,1,2\nB,0,3\nB,1,4\n"
    with pytest.raises(InputError, match=r"lines 2 and 4 .* 'sample' tells them apart"):
        run(file("sample,t,u\n" + rows), DECAY)
    for data in (Data(file("sample,t,u\n" + rows), replicates="sample"), file("rep,t,u\n" + rows, "rep.csv")):
        assert sensors(run(data, DECAY)) == [({}, [0, 0, 1, 1], [1, 3, 2, 4])]


def test_another_measurement_does_not_make_replicates_suspect(file):
    found = run(file("t,u,volts\n0,1,5.1\n0,2,5.2\n1,3,5.3\n1,4,5.4\n"), DECAY)
    assert found.series[0].values.tolist() == [1, 2, 3, 4]


def test_readings_outside_the_domain_are_counted(file):
    found = readings(file("t,x=0.1,x=0.25" + ROWS), domain={"x": [0, 0.2], "t": [1, math.inf]})
    assert sensors(found.runs[0]) == [({"x": 0.1}, [1, 2], [3, 5])]
    assert found.runs[0].domain == {"x": (0, 0.2), "t": (1, 2)}
    assert any("4 readings outside the domain" in line for line in found.understood)


def test_conditions_widen_the_domain_and_infinity_does_not(file):
    conditions = ["u(x=0) = 1", "u(x=inf) = 0", "u(t=-1) = 0"]
    assert run(file("t,x=0.1,x=0.25" + ROWS), conditions=conditions).domain == {"x": (0, 0.25), "t": (-1, 2)}
    alone = run((), conditions=conditions, domain={"t": [-1, 1]}, forward=True)
    assert alone.domain["x"] == (0, math.inf)


def test_forward_needs_no_file_but_an_extent(file, tmp_path):
    assert run(tmp_path / "later.csv", domain={"x": [0, 1], "t": [0, 2]}, forward=True).series == ()
    found = run(file("t,x=0.1,x=0.25" + ROWS), domain={"x": [0, 1]}, forward=True)
    assert (found.domain["t"], found.series) == ((0, 2), ())
    with pytest.raises(InputError, match=r"Add t = \[low, high\]"):
        run((), domain={"x": [0, 1]}, forward=True)


def test_an_input_is_never_extrapolated(file):
    data = Data(file("t,u,I\n0,1,\n1,2,5\n2,3,6\n3,4,\n"), {"u": "u", "I": {"input": "I"}})
    assert run(data, "u_t = I - k*u").domain == {"t": (1, 2)}
    with pytest.raises(InputError, match="never extrapolated"):
        run(data, "u_t = I - k*u", conditions=["u(t=0) = 1"])


def test_an_input_may_step(file):
    data = Data(file("t,I\n0,0\n1,0\n1,5\n2,5\n"), {"I": {"input": "I"}})
    curve = interpolants(run(data, "u_t = I - k*u", forward=True))["I"]
    assert_array_equal(curve([0.99, 1, 1 + 1e-15, 2]), [0, 0, 5, 5])


def test_files_of_an_experiment_share_the_earliest_timestamp(file):
    late = file("Date,T\n2024-03-01 12:10,3\n2024-03-01 12:20,4\n", "late.csv")
    early = file("Date,T\n2024-03-01 12:00,1\n2024-03-01 12:15,2\n", "early.csv")
    data = [Data(late, {"T": "u(x=1)"}, "a"), Data(early, {"T": "u(x=2)"}, "a")]
    found = readings(data, domain={"t": ["2024-03-01T12:05:00", math.inf]})
    assert sensors(found.runs[0]) == [({"x": 1}, [600, 1200], [3, 4]), ({"x": 2}, [900], [2])]
    assert "a: Timestamps became seconds from 2024-03-01 12:00:00." in found.understood


def test_series_names_are_unique_across_experiments(file):
    path = file("t,x=0.1,x=0.25" + ROWS)
    found = readings([Data(path, experiment="a"), Data(path, experiment="b"), Data(path, experiment="b")])
    assert len({series.name for one in found.runs for series in one.series}) == 6


def test_the_account_is_short_and_lists_every_position_and_unit():
    data = {"Time (s)": [0, 1], **{f"T{n}cm": [n, 1] for n in range(51)}}
    understood = readings(data).understood
    assert len(understood) <= 6
    assert ", ".join(map(str, range(51))) in "".join(understood)
    assert "t in s, x in cm" in understood[-1]


@pytest.mark.parametrize(
    ("header", "columns", "cause"),
    [
        ("t,x=10cm,x=0.25m", {}, "mix units: x is in cm"),
        ("t,T10cm,T0.25m", {"T{x}cm": "u", "T{x}m": "u"}, "mix units"),
        ("t,x=0.1 (°C),x=0.2 (K)", {}, "mix units: u is in °C"),
        ("t,T1,T2", {}, "cannot tell which columns"),
        ("t,T-0.1m,T-0.2m", {}, "minus sign or a hyphen"),
        ("t,T_0.1m,RH_0.1m", {}, "cannot tell which state"),
        ("t,x=0.1m,x=O.2m", {}, "position in the header 'x=O.2m'"),
        ("t,x=1/3,x=2/3", {}, "position in the header 'x=1/3'"),
        ("t,z=0.1m,z=0.2m", {}, "names 'z', which is not a coordinate"),
        ("t,T,T", {"T": "u(x=1)"}, '"#2", "#3"'),
        ("t,near,far", {"naer": "u(x=1)"}, "Did you mean 'near'"),
        ("t,near,far", {"near": "u"}, "needs x"),
        ("t,near,far", {"near": "v(x=1)"}, "column 'near'.*'v' is not declared"),
        ("t,near,far", {"near": "u(x=1)"}, "'x' has no extent"),
    ],
)
def test_what_is_unclear_is_refused_with_the_cause(file, header, columns, cause):
    with pytest.raises(InputError, match=cause):
        run(Data(file(header + ROWS), columns))


def test_points_keep_their_order_and_need_every_cell(file):
    points = read_points(file("Time (s);X;note\n2,5;1;a\n0,5;3;b\n"), ["x", "t", "u"])
    assert {name: column.tolist() for name, column in points.items()} == {"x": [1, 3], "t": [2.5, 0.5]}
    assert read_points(file("x\n0.5\n"), ["x", "t"])["x"].tolist() == [0.5]
    with pytest.raises(InputError, match="line 3, column 't'"):
        read_points(file("x,t\n1,2\n3,\n"), ["x", "t"])


def test_plain_text_imports_no_heavy_library(file):
    script = (
        "import sys; from pdefit._problem import Problem; from pdefit._readings.experiments import read;"
        f"read(Problem({HEAT!r}, unknowns=['k'], data=sys.argv[1]));"
        "assert not {'pandas', 'scipy', 'xarray', 'jax'} & set(sys.modules)"
    )
    subprocess.run([sys.executable, "-c", script, file("t,x=0.1,x=0.25" + ROWS)], check=True)
