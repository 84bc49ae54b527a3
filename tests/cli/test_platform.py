"""Ctrl-C, full disks, locked files, and the user's own settings and pools."""

import csv
import json
import os
import signal
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import matplotlib
import numpy as np
import pytest
from threadpoolctl import threadpool_info

import pdefit
from pdefit import Result
from pdefit._cli import run
from pdefit._network.numerics import engine_numerics
from tests.outcomes import outcome

DECAY = ["-e", "u_t = -k*u", "-u", "k", "--solver", "network"]
COMMAND = [sys.executable, "-m", "pdefit", "fit"]
posix = pytest.mark.skipif(os.name != "posix", reason="signals and forks")


@pytest.fixture(autouse=True)
def _in_a_folder_with_readings(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("runs").mkdir()
    for n in range(12):
        t = np.linspace(0, 3, 30)
        table = np.c_[t, np.exp(-t) + np.random.default_rng(n).normal(0, 0.01, 30)]
        np.savetxt(f"runs/{n}.csv", table, delimiter=",", header="t,u", comments="")


def started(*arguments, **keys):
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True, "start_new_session": True}
    # A child inherits an ignored Ctrl-C, as of tests run in the background, but not a handler.
    before = signal.signal(signal.SIGINT, signal.default_int_handler)
    try:
        return subprocess.Popen([*COMMAND, *arguments], **pipes | keys)
    finally:
        signal.signal(signal.SIGINT, before)


@posix
def test_ctrl_c_starts_no_more_jobs_and_the_table_tells_which_were_saved():
    with started("runs", *DECAY, "-j", "2", "-o", "fits") as process:
        assert process.stderr.readline().startswith("1 of 12")
        os.killpg(process.pid, signal.SIGINT)
        errors = process.communicate(timeout=120)[1]
    rows = list(csv.DictReader(Path("fits/fits.csv").read_text().splitlines()))
    saved = {path.parent.name for path in Path("fits").glob("*/result.json")}
    assert process.returncode == 3 and "Traceback" not in errors
    assert saved == {row["folder"] for row in rows if row["verdict"] != "error"} and 1 <= len(saved) <= 4


@posix
def test_ctrl_c_during_imports_ends_quietly():
    with started("runs/0.csv", *DECAY, env=os.environ | {"PYTHONPROFILEIMPORTTIME": "1"}) as process:
        next(line for line in process.stderr if "numpy" in line)
        process.send_signal(signal.SIGINT)
        errors = process.stderr.read()
    assert process.returncode == -signal.SIGINT and "Traceback" not in errors


@posix
def test_ctrl_c_after_the_verdict_still_saves(monkeypatch, capsys):
    def report(_):
        signal.raise_signal(signal.SIGINT)
        return "page"

    monkeypatch.setattr(Result, "report", report)
    before = signal.signal(signal.SIGINT, signal.default_int_handler)
    with pytest.raises(SystemExit) as end:
        run(["fit", "runs/0.csv", *DECAY, "-o", "fit"])
    assert signal.signal(signal.SIGINT, before) is signal.default_int_handler
    assert end.value.code == 0 and pdefit.load("fit").valid and Path("fit/report.html").read_text() == "page"


@pytest.mark.skipif(not os.path.exists("/dev/full"), reason="needs a device that is always full")
def test_a_full_disk_on_standard_output_and_a_notebooks_backend_cost_no_fit():
    environment = os.environ | {"MPLBACKEND": "of_a_notebook"}
    with (
        open("/dev/full", "w") as full,
        started("runs/0.csv", *DECAY, "-o", "fit", stdout=full, env=environment) as process,
    ):
        errors = process.stderr.read()
    assert process.returncode == 2 and errors.endswith("Cannot write the output: No space left on device.\n")
    assert "Traceback" not in errors and pdefit.load("fit").valid and Path("fit/report.html").exists()


def test_running_out_of_memory_is_one_message(monkeypatch, capsys):
    monkeypatch.setattr("pdefit._fit.read", lambda *_: np.empty(10**17, np.uint8))
    with pytest.raises(SystemExit) as end:
        run(["fit", "runs/0.csv", *DECAY])
    assert end.value.code == 2 and "not enough memory" in capsys.readouterr().err


def test_the_report_ignores_the_users_matplotlib_settings():
    result = Result(outcome())
    with matplotlib.rc_context({"text.usetex": True, "figure.facecolor": "black"}):
        page = result.report()
        assert matplotlib.rcParams["text.usetex"]
    assert page == result.report()


def test_a_report_that_fails_costs_no_fit(monkeypatch):
    Result(outcome()).save("fit")
    result = pdefit.fit(pdefit.Problem("u_t = -k*u", unknowns=["k"]), "runs/0.csv")
    monkeypatch.setattr(Result, "report", lambda _: 1 / 0)
    with pytest.raises(ZeroDivisionError):
        result.save("fit")
    assert pdefit.load("fit").params == result.params and not Path("fit/report.html").exists()


def test_a_users_own_summary_is_not_replaced():
    Path("result.json").write_text(text := json.dumps({"format": 1, "valid": True, "mine": 3}))
    with pytest.raises(pdefit.InputError, match="not part of a saved fit"):
        Result(outcome()).save(".")
    assert Path("result.json").read_text() == text


def test_a_locked_table_is_written_beside_the_old(monkeypatch):
    def replace(source, target, replace=os.replace):
        if Path(target).name == "fits.csv":
            raise PermissionError(13, "Permission denied")
        replace(source, target)

    monkeypatch.setattr(os, "replace", replace)
    monkeypatch.setattr("pdefit._batch.fit", lambda *_, **__: Result(outcome()))
    batch = pdefit.fit_many(pdefit.Problem("u_t = -k*u", unknowns=["k"]), ["runs/0.csv"], directory="fits")
    assert batch.table_file == Path("fits/fits-2.csv") and "runs/0.csv" in batch.table_file.read_text()
    assert not list(Path("fits").glob(".pdefit-*"))


def test_overlapping_fits_give_the_callers_blas_its_threads_back():
    def threads():
        return {own["num_threads"] for own in threadpool_info() if own["user_api"] == "blas"}

    def hold(seconds):
        with engine_numerics(pdefit.Settings()):
            time.sleep(seconds)
            return threads()

    hold(0)
    before = threads()
    with ThreadPoolExecutor(2) as pool:
        assert list(pool.map(hold, [0.1, 0.2])) == [{1}, {1}] and threads() == before


SCRIPT = """
import multiprocessing, pdefit
from pdefit._policy import POLICY
vars(POLICY)["compiling"] = 0.0
def fit(file):
    return pdefit.fit(pdefit.Problem("u_t = -k*u", unknowns=["k"]), file, solver="network").valid
assert fit("runs/0.csv")
"""


def test_a_fit_needs_no_cpu_backend_of_jax():
    subprocess.run([sys.executable, "-c", SCRIPT], env=os.environ | {"JAX_PLATFORMS": "cuda"}, check=True)


@posix
def test_a_forked_pool_after_a_compiled_fit():
    fork = 'with multiprocessing.get_context("fork").Pool(1) as pool: assert pool.apply(fit, ["runs/1.csv"])'
    subprocess.run([sys.executable, "-c", SCRIPT + fork], check=True, timeout=120, capture_output=True)


def test_a_time_limit_that_ends_long_before_a_first_estimate_says_so():
    t = np.linspace(0, 3, 200_000)
    with pytest.raises(pdefit.InputError, match="before a first estimate from 200,000 readings"):
        pdefit.fit(pdefit.Problem("u_t = -k*u", unknowns=["k"]), {"t": t, "u": np.exp(-t)}, max_seconds=1e-3)
