"""Saving, loading and predicting."""

import json
import os
import shutil
from dataclasses import asdict

import numpy as np
import pytest

from pdefit import InputError, Problem, Result, load
from tests.outcomes import Ramp, outcome

ROD = {"x": (0.0, 1.0), "t": (0.0, 5.0)}
FUNCTIONS = {"k": Ramp({"u": (0.0, 1.0)}, ("k",), 3.0), "q": Ramp({"x": (0.0, 1.0)}, ("q",), 10.0)}


@pytest.fixture(autouse=True)
def _without_networks_or_figures(monkeypatch):
    monkeypatch.setattr("pdefit._result.archive._states_of", lambda solver: Ramp)
    monkeypatch.setattr("pdefit._result.archive.Solution.unpack", lambda states, *_: states)
    monkeypatch.setattr("pdefit._result.archive.FittedFunction", Ramp)
    monkeypatch.setattr("pdefit._report.figures.canvas.Picture.encoded", lambda self: b"")


@pytest.fixture
def saved(tmp_path):
    Result(outcome(functions=FUNCTIONS)).save(tmp_path / "fit")
    return tmp_path / "fit"


def contents(directory):
    return {path.name: path.read_bytes() for path in directory.iterdir()}


def test_a_saved_fit_loads_whole(saved):
    original, loaded = Result(outcome(functions=FUNCTIONS)), load(saved)
    assert loaded.to_dict() == original.to_dict() == json.loads((saved / "result.json").read_text())
    assert (loaded.params, loaded.checks) == (original.params, original.checks)
    np.testing.assert_equal([*map(asdict, loaded.traces)], [*map(asdict, original.traces)])
    np.testing.assert_equal(asdict(loaded.history), asdict(original.history))
    assert loaded.functions["k"].values(u=2)["k"] == 6
    assert load(saved / "result.json").solution.values(x=1, t=2)["u"] == 3


def test_load_reads_a_problem_file(tmp_path):
    (tmp_path / "decay.toml").write_text('equations = ["u_t = -u"]')
    assert load(tmp_path / "decay.toml") == Problem("u_t = -u")


def test_saving_again_replaces_the_fit_and_nothing_else(saved):
    own = {"notes.txt": b"mine", "fit-000000000000.npz": b"mine too"}
    for name, content in own.items():
        (saved / name).write_bytes(content)
    Result(outcome(seconds=2.0)).save(saved)
    assert load(saved).seconds == 2
    assert own.items() <= contents(saved).items() and len(contents(saved)) == 5


@pytest.mark.parametrize("name", ["result.json", "report.html"])
def test_a_users_file_of_the_same_name_is_kept(tmp_path, name):
    (tmp_path / name).write_text('{"mine": 1}')
    with pytest.raises(InputError, match=name):
        Result(outcome()).save(tmp_path)
    assert contents(tmp_path) == {name: b'{"mine": 1}'}


def test_a_full_disk_leaves_the_earlier_fit(saved, monkeypatch):
    def full(_):
        raise OSError(28, "No space left on device")

    before = contents(saved)
    monkeypatch.setattr(os, "fsync", full)
    with pytest.raises(InputError, match="No space"):
        Result(outcome(seconds=2.0)).save(saved)
    assert contents(saved) == before


def test_a_kill_at_any_rename_leaves_one_whole_fit(saved, tmp_path, monkeypatch):
    rename, moments = os.replace, []

    def watched(source, target):
        moments.append(shutil.copytree(saved, tmp_path / str(len(moments))))
        rename(source, target)

    monkeypatch.setattr(os, "replace", watched)
    Result(outcome(seconds=2.0, solutions={"": Ramp(ROD, slope=7.0)})).save(saved)
    found = [(fit.seconds, fit.solution.slope) for fit in map(load, moments)]
    assert found == [(1.25, 1), (1.25, 1), (2, 7)]


@pytest.mark.parametrize(
    ("pattern", "damage", "message"),
    [
        ("result.json", lambda text: text[:100], "damaged"),
        ("result.json", lambda text: text.replace(b"0.99871", b"2.0"), "edited"),
        ("result.json", lambda text: text.replace(b'"format": 2', b'"format": 3'), "Upgrade"),
        ("*.npz", lambda content: content[:-200], "damaged"),
        ("*.npz", lambda content: content.replace(b"0.99871", b"0.99872"), "damaged"),
        ("*.npz", lambda _: b"", "damaged"),
    ],
)
def test_a_damaged_or_newer_fit_is_refused(saved, pattern, damage, message):
    (file,) = saved.glob(pattern)
    file.write_bytes(damage(file.read_bytes()))
    with pytest.raises(InputError, match=message):
        load(saved)


def test_predict_gives_what_the_columns_suffice_for():
    result = Result(outcome(functions=FUNCTIONS))
    table = result.predict({"x": [0.5, 0.0], "t": [2.0, 1.0]})
    assert list(table) == ["x", "t", "u", "u_low", "u_high", "q", "q_low", "q_high"]
    np.testing.assert_allclose(
        table, [[0.5, 2, 2.5, 2.4, 2.6, 5, 4.9, 5.1], [0, 1, 1, 0.9, 1.1, 0, -0.1, 0.1]]
    )
    assert list(result.predict({"u": [1.0]})) == ["u", "k", "k_low", "k_high"]
    both = result.predict({"x": [0.5], "t": [2.0], "u": [1.0]})
    assert both[["u_given", "u", "k"]].to_numpy().tolist() == [[1, 2.5, 3]]
    with pytest.raises(InputError, match="u needs x, t"):
        result.predict({"t": [1.0]})


def test_predict_needs_to_know_the_experiment(tmp_path):
    result = Result(outcome(solutions={"1": Ramp(ROD), "2": Ramp(ROD, slope=10.0)}))
    point = {"x": [1.0], "t": [1.0]}
    assert set(result.solution) == {"1", "2"}
    assert result.predict(point, experiment="2")["u"].tolist() == [20]
    (tmp_path / "at.csv").write_text("experiment,x,t\n2,1,1\n1,1,2\n2,0,3\n")
    assert result.predict(tmp_path / "at.csv")["u"].tolist() == [20, 3, 30]
    with pytest.raises(InputError, match="--experiment"):
        result.predict(point)
    with pytest.raises(InputError, match="experiments are: 1, 2"):
        result.predict(point, experiment="3")
