"""The commands, as a user types them."""

import errno
import io
import json
import os
import re
import shlex
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from pdefit import Check, Result
from pdefit._cli import run
from pdefit._cli.cache import enable_compilation_cache
from pdefit._cli.commands import app
from pdefit._cli.output import csv_text
from pdefit._cli.progress import progress_line
from pdefit._records import Progress
from tests.outcomes import outcome

ROD = 'rod.csv -e "u_t = kappa*u_xx + q" -u kappa -u q'
PROBLEM = """
equations = ["u_t = kappa*u_xx + q"]
conditions = ["u(t=0) = sin(pi*x)", "u(x=0) = q*t", "u(x=1) = q*t"]
domain = { x = [0, 1], t = [0, 5] }
unknowns = { kappa = { min = 0 }, q = {} }
"""


def exact(x, t):
    return np.sin(np.pi * x) * np.exp(-0.01 * np.pi**2 * t) + t


@pytest.fixture(autouse=True)
def _in_a_folder_with_the_rod(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    t = np.linspace(0, 5, 26)
    sensors = {f"x={x:.2f}m": exact(x, t) for x in np.linspace(0, 1, 11)}
    pd.DataFrame({"Time (s)": t, **sensors}).to_csv("rod.csv", index=False)
    Path("rod.toml").write_text(PROBLEM)
    Path("at.csv").write_text("x,t\n0.55,2.1\n0.25,4.9\n")


@pytest.fixture
def pdefit(capsys):
    def command(line, status=0):
        with pytest.raises(SystemExit) as end:
            run(shlex.split(line))
        printed = capsys.readouterr()
        assert end.value.code == status, printed
        return printed

    return command


def in_a_process(line):
    """What the command prints, and the packages it imports."""
    environment = {k: v for k, v in os.environ.items() if not k.startswith("JAX_COMPILATION")}
    environment["XDG_CACHE_HOME"] = os.path.abspath("cache")
    command = [sys.executable, "-X", "importtime", "-m", "pdefit", *shlex.split(line)]
    done = subprocess.run(command, capture_output=True, text=True, env=environment, check=True)
    return done.stdout, set(re.findall(r"\| +(\w+)$", done.stderr, re.M))


def test_the_main_job_prints_only_json_and_imports_only_what_it_needs():
    printed, imported = in_a_process(f"fit {ROD} --json")
    found = json.loads(printed)
    assert found["valid"]
    assert [found["params"][name]["value"] for name in ("kappa", "q")] == pytest.approx([0.01, 1], rel=1e-3)
    assert "numpy" in imported and not imported & {"jax", "matplotlib", "pandas", "jinja2", "rich"}


def test_help_imports_nothing_heavy():
    printed, imported = in_a_process("--help")
    assert "Example:" in printed
    assert "typer" in imported and not imported & {"numpy", "jax", "rich"}


def test_check_says_what_was_understood_without_jax():
    printed, imported = in_a_process(f'check {ROD} -c "u(x=0) = q*t"')
    text = " ".join(printed.split())
    assert "States u Coordinates x, t Domain x from 0 to 1 t from 0 to 5 Unknowns kappa q" in text
    assert "Conditions u(x=0) = q*t Edges No condition is given for u at x = 1" in text
    assert "Time (s)" in text and "jax" not in imported


def test_check_takes_functions_constants_and_problems_without_data(pdefit):
    assert "q(x, t)" in pdefit('check rod.csv -e "u_t = k*u_xx + q" -u "q(x,t)" --set k=0.01').out
    assert "kappa, min 0" in pdefit("check rod.toml").out


def test_check_takes_its_files_as_fit_does(pdefit):
    assert pdefit("check rod.toml rod.csv").out == pdefit("check rod.toml --data rod.csv").out


def test_one_option_may_hold_several_equations_or_unknowns(pdefit):
    Path("two.csv").write_text("x,t,u,w\n0,0,1,1\n1,1,2,3\n0,2,4,1\n")
    text = " ".join(pdefit('check two.csv -e "u_t = k*u_xx + q*w; w_t = -h*w" -u "k, q(x,t),h?"').out.split())
    assert "States u, w" in text and "Unknowns k q(x, t) h, optional" in text


@pytest.mark.parametrize("command", [command.callback.__name__ for command in app.registered_commands])
def test_every_help_has_an_example(pdefit, command):
    assert re.search(rf"Example:\s+pdefit {command}", pdefit(f"{command} --help").out)


def test_version(pdefit):
    assert re.fullmatch(r"pdefit \d+\.\d+\.\d+\n", pdefit("--version").out)


@pytest.mark.parametrize("line", ["fit rod.toml --data rod.csv", "solve rod.toml --set kappa=0.01 --set q=1"])
def test_a_saved_result_predicts_without_the_data(pdefit, line):
    assert json.loads(pdefit(f"{line} -o out --json").out) == json.loads(Path("out/result.json").read_text())
    os.remove("rod.csv")
    table = pd.read_csv(io.StringIO(pdefit("predict out --at at.csv").out))
    assert list(table) == ["x", "t", "u", "u_low", "u_high"]
    np.testing.assert_allclose(table.u, exact(table.x, table.t), rtol=1e-3)
    assert ((table.u_low <= table.u) & (table.u <= table.u_high)).all()
    Path("at.csv").write_text("x,t\n2,1\n")
    assert "outside" in pdefit("predict out --at at.csv", 2).err


def test_simulate_writes_the_exact_solution(pdefit):
    pdefit("simulate rod.toml --set kappa=0.01 --set q=1 -o made.csv")
    table = pd.read_csv("made.csv")
    np.testing.assert_allclose(table.u, exact(table.x, table.t), atol=1e-5)


def test_demo_recovers_its_rod(pdefit):
    assert "Report: pdefit-demo" in pdefit("demo").out
    params = json.loads(Path("pdefit-demo/result.json").read_text())["params"]
    assert [params[name]["value"] for name in ("kappa", "q")] == pytest.approx([0.01, 1], rel=0.01)
    assert Path("pdefit-demo/rod.csv").read_text().startswith("Time (s),x=0.00m,x=0.05m")


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ('fit rod.csv -e "u_t = kapa*u_xx" -u kappa', "Did you mean 'kappa'"),
        ('fit gone.csv -e "u_t = k*u_xx" -u k', "gone.csv"),
        ("fit rod.csv", "add -e"),
        ('fit rod.csv -e "u_t = k*u_xx + q" -u k q', "its own -u: -u q"),
        ('compare rod.csv -e "u_t = k*u_xx" -e "u_t = q" -u k q', "its own -u: -u q"),
        ('fit rod.csv -e "u_t = k*u_xx" -u k=1', "its name alone"),
        ('fit rod.csv -e "u_t = k*u_xx"', "-u NAME"),
        ("check rod.csv -e u_t = k*u_xx -u k", "Quote it"),
        ("fit rod.csv rod.toml", "give it first"),
        ("check rod.toml rod.csv at.csv", "one data file"),
        ("init rod.csv -o new.csv", "End the name with .toml"),
        ("fit rod.csv -u kappa", "-u goes with -e"),
        ('fit rod.toml -e "u_t = u_xx"', "either a problem file"),
        (f"fit {ROD} --holdout 2", "holdout"),
        (f"fit {ROD} -o rod.toml/out", "not a directory"),
        ("solve rod.toml --set kappa", "NAME=VALUE"),
        ("simulate rod.toml --set kappa=1 --set q=1 -o rod.toml", "will not write"),
        ("predict . --at at.csv", "no saved fit"),
        ("check '\x1b[2J.toml'", r"\x1b[2J.toml"),
    ],
)
def test_bad_input_gets_one_message_before_any_training(pdefit, monkeypatch, line, message):
    monkeypatch.delattr("pdefit._fit.best_fit")
    printed = pdefit(line, 2)
    assert not printed.out and printed.err.count("\n") == 1 and message in printed.err
    assert sorted(os.listdir()) == ["at.csv", "rod.csv", "rod.toml"]


def test_a_result_that_is_not_valid_exits_with_3_and_the_reason(pdefit, monkeypatch):
    failed = Result(outcome(checks=(Check("converged", "error", False, "Out of time."),)))
    monkeypatch.setattr("pdefit._fit.fit", lambda problem, **settings: failed)
    assert pdefit(f"fit {ROD}", 3).out.startswith("NOT VALID")
    printed = pdefit(f"fit {ROD} --json", 3)
    assert json.loads(printed.out)["valid"] is False and "Out of time." in printed.err


def test_a_failed_save_still_prints_the_estimates(pdefit, monkeypatch):
    def fill_the_disk(directory, contents):
        raise OSError(errno.ENOSPC, "No space left on device")

    monkeypatch.setattr("pdefit._fit.fit", lambda problem, **settings: Result(outcome()))
    monkeypatch.setattr("pdefit._result.directory.write_files", fill_the_disk)
    printed = pdefit(f"fit {ROD} -o out", 2)
    assert "0.01002" in printed.out and "Report:" not in printed.out and "No space" in printed.err


def test_a_folder_of_fits_points_to_one_of_them(pdefit):
    Path("fits/run1").mkdir(parents=True)
    Path("fits/run1/result.json").touch()
    assert f"such as {Path('fits/run1')}" in pdefit("predict fits --at at.csv", 2).err


def test_init_suggests_a_command_that_a_shell_takes(pdefit):
    assert shlex.split(pdefit("init rod.csv -o 'my rod.toml'").out.partition("run: ")[2])[2:] == [
        "my rod.toml"
    ]


def test_csv_holds_no_formula():
    assert csv_text(pd.DataFrame({"=a()": [-1.5], "b": ["@c"]})) == "'=a(),b\n-1.5,'@c\n"


def test_progress_appears_only_in_long_runs_and_seldom_in_a_log(capsys, monkeypatch):
    monkeypatch.setattr("pdefit._cli.progress.monotonic", iter([0, 0.5, 2, 3, 8]).__next__)
    with progress_line() as show:
        for step in range(4):
            show(Progress(step, "fitting", {"q": step / 2}))
    assert capsys.readouterr() == ("", "2 s   step 1 (fitting)   q = 0.5\n8 s   step 3 (fitting)   q = 1.5\n")


@pytest.mark.parametrize("given", [None, "mine"])
def test_the_cache_yields_to_the_user_and_to_an_unwritable_place(monkeypatch, given):
    environment = {"XDG_CACHE_HOME": os.path.abspath("rod.csv")}
    monkeypatch.setattr(os, "environ", environment | ({"JAX_COMPILATION_CACHE_DIR": given} if given else {}))
    enable_compilation_cache()
    assert os.environ.get("JAX_COMPILATION_CACHE_DIR") == given
