"""A fit that is killed goes on from its checkpoint."""

import os
from pathlib import Path

import numpy as np
import pytest

import pdefit
from pdefit import InputError, Problem
from pdefit._cli import run
from pdefit._result import write_file

T = np.linspace(0, 2, 60)
READINGS = {"t": T, "u": np.exp(-0.5 * T) + 0.002 * np.random.default_rng(0).standard_normal(T.size)}
DECAY = Problem("u_t = -k*u", unknowns=["k"], data=READINGS)


class Killed(BaseException):
    """Like a kill, it gives the fit no chance to tidy up."""


@pytest.fixture(autouse=True)
def _saving_after_every_step(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr("pdefit._training.checkpoint.PAUSE", 0.0)


def kill(problem, stage="all readings", checkpoint="state.npz", **settings):
    """The progress at which it died."""

    def progress(now):
        if now.stage == stage:
            raise Killed(now)

    with pytest.raises(Killed) as death:
        pdefit.fit(problem, progress=progress, checkpoint=checkpoint, **settings)
    return death.value.args[0]


def test_a_killed_fit_resumes_to_the_same_answer_and_tidies_up():
    last, seen = kill(DECAY), []
    result = pdefit.fit(DECAY, checkpoint=Path("state.npz"), progress=seen.append)
    assert seen[0].step == last.step + 1 and "readings alone" not in {now.stage for now in seen}
    assert result.history.params["k"][last.step - 1] == last.params["k"]
    assert result.valid and result.checks[-1].message == f"It resumed after step {last.step}."
    found, whole = result.params["k"], pdefit.fit(DECAY).params["k"]
    assert found.value == pytest.approx(whole.value, abs=0.1 * whole.stderr)
    assert found.stderr == pytest.approx(whole.stderr, rel=0.05)
    assert not os.listdir() and "state.npz" not in str(result._outcome.problem)


def test_an_unknown_function_over_several_windows_resumes():
    problem = Problem("u_t = -k*u", unknowns={"k": {"of": ["t"], "resolution": 10}}, data=READINGS)
    kill(problem, windows=2)
    result = pdefit.fit(problem, checkpoint="state.npz", windows=2)
    assert result.valid and result.checks[-1].name == "checkpoint"
    np.testing.assert_allclose(result.functions["k"](t=[0.5, 1.5]), 0.5, rtol=0.05)


@pytest.mark.parametrize(
    "change",
    [
        {"seed": 1},
        {"data": READINGS | {"u": READINGS["u"] + 1e-9}},
        {"problem": Problem("u_t = -2*k*u", unknowns=["k"], data=READINGS)},
    ],
)
def test_the_checkpoint_of_another_fit_is_refused_and_kept(change):
    kill(DECAY, "readings alone")
    saved = Path("state.npz").read_bytes()
    with pytest.raises(InputError, match="checkpoint of another"):
        pdefit.fit(**{"problem": DECAY, "checkpoint": "state.npz"} | change)
    assert Path("state.npz").read_bytes() == saved


def test_in_a_folder_each_fit_has_its_own_checkpoint():
    for seed in (0, 1):
        kill(DECAY, "readings alone", "states/", seed=seed)
    assert len(os.listdir("states")) == 2
    assert pdefit.fit(DECAY, checkpoint="states").params["k"].value == pytest.approx(0.5, rel=0.01)
    assert len(os.listdir("states")) == 1


@pytest.mark.parametrize("name", ["notes.txt", "empty", "arrays.npz", "array.npy", "notes.txt/below"])
def test_no_other_file_is_overwritten(name):
    Path("notes.txt").write_text("mine")
    Path("empty").touch()
    np.savez("arrays.npz", u=T)
    np.save("array.npy", T)
    before = {path: path.read_bytes() for path in Path().iterdir()}
    with pytest.raises(InputError, match=r"not a checkpoint|Cannot write"):
        pdefit.fit(DECAY, checkpoint=name)
    assert {path: path.read_bytes() for path in Path().iterdir()} == before


def test_a_full_disk_costs_the_checkpoint_and_not_the_fit(monkeypatch):
    def full(path, content):
        raise InputError("No space left.")

    monkeypatch.setattr("pdefit._fit.write_file", full)
    result = pdefit.fit(DECAY, checkpoint="state.npz")
    assert result.valid and not result.checks[-1].passed and "No space" in result.checks[-1].message


def test_a_problem_file_keeps_its_checkpoint_beside_it():
    write_file(Path("a/p.toml"), b'equations = ["u_t = -u"]\nsettings = { checkpoint = "state.npz" }')
    assert Path(pdefit.load("a/p.toml").settings.checkpoint) == Path("a/state.npz")


def test_the_command_goes_on_from_where_max_seconds_stopped_it(monkeypatch, capsys):
    monkeypatch.setattr(pdefit.Result, "save", lambda self, directory: None)
    np.savez("decay.npz", **READINGS)
    line = ["fit", "decay.npz", "-e", "u_t = -k*u", "-u", "k", "-o", "out", "--json"]
    for limit, status, files in ((["--max-seconds", "1e-6"], 3, 1), ([], 0, 0)):
        with pytest.raises(SystemExit) as end:
            run([*line, *limit])
        assert (end.value.code, len(os.listdir("out"))) == (status, files)
    assert "It resumed after step 1." in capsys.readouterr().out


def test_a_checkpoint_of_an_earlier_release_is_left_untouched():
    manifest = np.frombuffer(b'{"format": 1, "digest": ""}', np.uint8)
    np.savez("state.npz", **{"pdefit-checkpoint": manifest})
    saved = Path("state.npz").read_bytes()
    with pytest.raises(InputError, match="another version of pdefit"):
        pdefit.fit(DECAY, checkpoint="state.npz")
    assert Path("state.npz").read_bytes() == saved
