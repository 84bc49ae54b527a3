"""Many files in one call: in turn, on executors, and from the command."""

import json
import os
from concurrent.futures import Executor, Future
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import pdefit
from pdefit import Check, Estimate, InputError, Problem, Result
from pdefit._cli import run
from tests.outcomes import outcome

DECAY = Problem("u_t = -k*u", unknowns=["k"])
OPTIONS = ["-e", "u_t = -k*u", "-u", "k"]
RATES = {"runs/run2.csv": 0.5, "runs/run10.csv": 1.5}
BAD = "runs/run3.csv"


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    root = tmp_path_factory.mktemp("batch")
    (root / "runs").mkdir()
    t = np.linspace(0, 2, 60)
    for name, k in RATES.items():
        u = np.exp(-k * t) + 0.002 * np.random.default_rng(1).standard_normal(t.size)
        pd.DataFrame({"t": t, "u": u}).to_csv(root / name, index=False)
    for name in (BAD, "runs/notes.md", "runs/.hidden.csv"):
        (root / name).touch()
    return root / "runs"


@pytest.fixture(scope="module")
def serial(folder):
    return pdefit.fit_many(DECAY, folder)


@pytest.fixture
def instant(monkeypatch, tmp_path):
    """Fits that take no time, and do what the file's name says."""

    def fit(problem, progress):
        name = str(problem.data[0].file)
        if "bug" in name:
            raise ZeroDivisionError("oops")
        if "stopped" in name:
            return Result(
                outcome(checks=(Check("converged", "error", False, ""),), details={"status": "interrupted"})
            )
        return Result(outcome(params={"k": Estimate(-1.5, None, None, identifiable=False)}))

    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr("pdefit._batch.fit", fit)
    monkeypatch.setattr(Result, "report", lambda self: '<meta name="generator" content="pdefit">')


def command(capsys, *arguments):
    with pytest.raises(SystemExit) as end:
        run(["fit", *map(str, arguments), *OPTIONS])
    return end.value.code, capsys.readouterr()


def test_a_folder_gives_a_row_for_each_table_and_a_bad_one_stops_no_other(serial, folder):
    table = serial.table()
    assert [Path(name).name for name in table.index] == ["run2.csv", "run3.csv", "run10.csv"]
    assert list(table) == ["verdict", "k", "k.stderr", "k.low", "k.high", "reason"]
    assert list(table.verdict) == ["valid", "error", "valid"] and not serial.valid
    np.testing.assert_allclose(table.k, [0.5, np.nan, 1.5], rtol=0.01)
    assert "is empty" in serial.errors[str(folder / "run3.csv")]
    last = str(folder / "run10.csv")
    assert serial.results[last].params == pdefit.fit(DECAY, last).params
    assert serial.results[last].solution(t=1.0) == pytest.approx(np.exp(-1.5), rel=0.01)


def test_local_processes_give_the_single_process_answer(serial, folder, tmp_path, capsys):
    status, printed = command(capsys, folder, "--jobs", "2", "--json", "-o", tmp_path)
    fits = json.loads(printed.out, parse_constant=pytest.fail)["fits"]
    assert status == 3 and "3 of 3" in printed.err and "is empty" in fits[1]["error"]
    saved = pd.read_csv(tmp_path / "fits.csv")
    np.testing.assert_allclose(saved[["k", "k.stderr"]], serial.table()[["k", "k.stderr"]], rtol=1e-6)
    assert sorted(os.listdir(tmp_path)) == ["fits.csv", "run10", "run2"]
    assert pdefit.load(tmp_path / fits[2]["folder"]).params["k"].value == fits[2]["params"]["k"]["value"]


def test_a_dask_cluster_gives_the_single_process_answer(serial, folder):
    distributed = pytest.importorskip("distributed")
    # Even with no dashboard the scheduler opens an HTTP port, by default one that may be taken.
    options = {"dashboard_address": None, "scheduler_kwargs": {"dashboard_address": "127.0.0.1:0"}}
    with (
        distributed.LocalCluster(n_workers=1, threads_per_worker=1, host="127.0.0.1", **options) as cluster,
        distributed.Client(cluster) as client,
    ):
        batch = pdefit.fit_many(DECAY, folder, executor=client.get_executor())
    pd.testing.assert_frame_equal(batch.table(), serial.table(), rtol=1e-6)
    for name, result in serial.results.items():
        assert batch.results[name].solution(t=1.0) == pytest.approx(result.solution(t=1.0), rel=1e-6)


def test_equal_names_never_collide_and_the_table_holds_no_formula(instant):
    batch = pdefit.fit_many(DECAY, ["a/run.csv", "b/RUN.csv", "a/run.csv", "=cmd().csv"], directory="out")
    assert list(batch.results) == ["a/run.csv", "b/RUN.csv", "a/run.csv (2)", "=cmd().csv"]
    assert sorted(os.listdir("out")) == ["RUN-2", "_cmd_", "fits.csv", "run", "run-3"]
    assert Path("out/fits.csv").read_text().endswith("\n'=cmd().csv,valid,-1.5,,,,,_cmd_\n")


def test_only_an_earlier_table_is_replaced_and_it_is_not_taken_for_readings(instant):
    Path("a.csv").touch()
    for _ in range(2):
        assert list(pdefit.fit_many(DECAY, ".", directory=".").table().index) == ["a.csv"]
    Path("fits.csv").write_text("t,u\n")
    with pytest.raises(InputError, match="not a table of fits"):
        pdefit.fit_many(DECAY, ["a.csv"], directory=".")
    assert Path("fits.csv").read_text() == "t,u\n"


def test_an_interrupted_fit_ends_the_batch_but_a_crash_does_not(instant):
    batch = pdefit.fit_many(DECAY, {"one": "bug.csv", "two": "stopped.csv", "three": "fine.csv"})
    assert list(batch.table().verdict) == ["error", "not valid", "error"]
    assert batch.errors["one"] == "ZeroDivisionError: oops" and "interrupted" in batch.errors["three"]


def test_a_dead_worker_is_an_error_in_its_row():
    class Dying(Executor):
        def submit(self, *_):
            future = Future()
            future.set_exception(MemoryError("killed"))
            return future

    assert pdefit.fit_many(DECAY, [{"t": [0]}], executor=Dying()).errors == {"0": "MemoryError: killed"}


@pytest.mark.parametrize(
    ("files", "status", "text"),
    [
        (["a.csv", "--data", "b.csv"], 0, "Valid: 2 of 2."),
        (["a.csv", "bug.csv"], 3, "bug.csv:  ZeroDivisionError"),
        (["bug.csv", "bug2.csv"], 2, "No file could be fitted"),
        (["."], 2, "holds no data file"),
    ],
)
def test_the_exit_status_sums_up_the_table(instant, capsys, files, status, text):
    code, printed = command(capsys, *files)
    assert code == status and text in (printed.err if status == 2 else printed.out)
