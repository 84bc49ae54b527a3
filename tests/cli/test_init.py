"""`pdefit init`: the file it writes reads the data rightly once it has an equation."""

import tomllib
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from pdefit import fit, load
from pdefit._readings.experiments import read
from tests.console import command
from tests.fitting import KAPPA, TIMES, assert_recovers, rod, rod_readings


@pytest.fixture(autouse=True)
def _in_an_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def started(text, name="data.csv"):
    Path(name).write_text(text, encoding="utf-8")
    command(f"pdefit init '{name}' -o problem.toml")
    return tomllib.loads(Path("problem.toml").read_text(encoding="utf-8"))["data"][0]


def filled_in(equation="u_t = kappa*u_xx", path=Path("problem.toml")):
    text = path.read_text(encoding="utf-8").replace("equations = []", f'equations = ["{equation}"]')
    path.write_text(text.replace("[unknowns]", "[unknowns]\nkappa = {}"), encoding="utf-8")
    return load(path)


def test_a_wide_file():
    sensors = {f"x={x:.2f}m": rod(x, TIMES) for x in np.linspace(0, 1, 11)}
    entry = started(pd.DataFrame({"Time (s)": TIMES, **sensors}).to_csv(index=False))
    assert entry == {"file": "data.csv", "columns": {"Time (s)": "t", "x={x}m": "u"}}
    assert_recovers(fit(filled_in()), kappa=KAPPA)


def test_a_long_file():
    entry = started(pd.DataFrame(rod_readings()).to_csv(index=False))
    assert entry["columns"] == {"x": "x", "t": "t", "u": "u"}
    assert_recovers(fit(filled_in()), kappa=KAPPA)


def test_a_logger_file_with_a_title_and_timestamps():
    rows = [f"{n};2024-05-17 10:{n:02}:00;2{n},5;1{n},25;3,6" for n in range(5)]
    entry = started("\n".join(["Plot 7, north", "No.;Date Time;T_5cm (°C);T_20cm (°C);Battery (V)", *rows]))
    assert entry["columns"] == {"Date Time": "t", "T_{x}cm (°C)": "u"}
    assert '# "Battery (V)" = ""' in Path("problem.toml").read_text(encoding="utf-8")
    near, far = read(filled_in()).runs[0].series
    assert (near.position, far.position) == ({"x": 5}, {"x": 20})
    assert list(far.points["t"]) == [0, 60, 120, 180, 240]
    assert list(far.values) == [10.25, 11.25, 12.25, 13.25, 14.25]


@pytest.mark.parametrize(
    ("header", "columns"),
    [
        ("day,S,I,R", {"day": "t", "S": "S", "I": "I", "R": "R"}),
        ("index,depth (m),time,Temperature", {"depth (m)": "x", "time": "t", "Temperature": "u"}),
        ("t,x,y,z", {"t": "t", "x": "x", "y": "y", "z": "z"}),
        ("x,y,t,c", {"x": "x", "y": "y", "t": "t", "c": "c"}),
        ("t,z=1,z=2,z=4", {"t": "t", "z={z}": "u"}),
        ("x,t=0.2,t=0.5,t=0.8", {"x": "x", "t={t}": "u"}),
        ("t,u(x=0.1),u(x=0.2),u_x(x=0)", {"t": "t", "u(x={x})": "u", "u_x(x={x})": "u_x"}),
        ("t,T_0.1m,T_0.2m,RH_0.1m", {"t": "t", "T_{x}m": "u"}),
        ("time (s),time (min),T_0.1m,T_0.2m", {"time (s)": "t", "T_{x}m": "u"}),
        ("t,T1,T2,T3", {"t": "t"}),
        ("t,T-0.1m,T-0.2m,T-0.3m", {"t": "t"}),
    ],
)
def test_what_headers_say(header, columns):
    assert started(f"{header}\n0,1,2,3\n1,2,4,5\n2,3,5,9\n")["columns"] == columns


def test_headers_and_paths_are_quoted():
    header = 'a\\b "c" \x7f]'
    entry = started(pd.DataFrame({"t": [0, 1, 2], header: [3, 2, 1]}).to_csv(index=False), 'two\n"lines".csv')
    assert entry == {"file": 'two\n"lines".csv', "columns": {"t": "t", header: "u"}}


def test_the_data_are_found_from_another_folder():
    started("t,u\n0,1\n1,2\n2,4\n")
    command("pdefit init data.csv -o fits/growth.toml")
    assert list(read(filled_in("u_t = kappa*u", Path("fits/growth.toml"))).runs[0].series[0].values) == [
        1,
        2,
        4,
    ]


def test_nothing_is_overwritten(capsys):
    started("t,u\n0,1\n1,2\n2,4\n")
    Path("data.toml").write_text("mine")
    command("pdefit init data.csv", status=2)
    assert "data.toml exists" in capsys.readouterr().err
    assert Path("data.toml").read_text() == "mine"


def test_a_missing_file_writes_nothing():
    command("pdefit init absent.csv", status=2)
    assert not any(Path().iterdir())
