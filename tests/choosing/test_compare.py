"""Comparing equations and discovering terms, with real fits of a cooling body."""

import json
import shlex
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import pdefit
from pdefit import Check, Comparison, Data, InputError, Problem, Result
from pdefit._choosing.comparison import RankedCandidate
from pdefit._cli import run
from pdefit._cli.candidates import stated_candidates
from tests.fitting import failed
from tests.outcomes import outcome

T = np.linspace(0, 4, 80)
NOISE = 0.01 * np.random.default_rng(0).normal(size=len(T))
HEATED = {"t": T, "u": 0.5 + 1.5 * np.exp(-T) + NOISE}  # u_t = 0.5 - u
COOLING = {"t": T, "u": 2 * np.exp(-T) + NOISE}
PLAIN = Problem("u_t = -k*u", unknowns=["k"])
SOURCE = Problem("u_t = -k*u + q", unknowns=["k", "q"])
BOTH = 'compare heated.csv -e "u_t = -k*u" -e "u_t = -k*u + q" -u k -u q'


@pytest.fixture
def command(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    pd.DataFrame(HEATED).to_csv("heated.csv", index=False)

    def call(line, status=0):
        with pytest.raises(SystemExit) as end:
            run(shlex.split(line))
        printed = capsys.readouterr()
        assert (end.value.code or 0) == status, printed.err
        return printed.err if status == 2 else printed.out

    return call


def optional(equation, names, data, **keys):
    return Problem(equation, unknowns={name: {"optional": True} for name in names}, data=data, **keys)


def test_the_command_finds_the_source_and_saves_each_fit(command):
    found = json.loads(command(f"{BOTH} --json -o out"))
    assert (found["best"], found["decisive"]) == ("u_t = -k*u + q", True)
    assert [list(entry["result"]["params"]) for entry in found["ranking"]] == [["k", "q"], ["k"]]
    assert json.loads(Path("out/comparison.json").read_text()) == found
    assert pdefit.load("out/candidate-2").params["q"].value == pytest.approx(0.5, rel=0.03)


@pytest.mark.parametrize("readings", [COOLING, {"t": T, "u": 2 * np.exp(-T)}], ids=["noisy", "exact"])
def test_a_term_that_is_not_there_loses(readings):
    found = pdefit.compare({"source": SOURCE, "plain": PLAIN}, readings)
    assert (found.best.name, found.decisive) == ("plain", True)
    assert found.best.result.params["k"].value == pytest.approx(1, rel=0.01)
    assert ("numerical error" in str(found)) == (readings is not COOLING)


def test_two_ways_to_write_one_equation_cannot_be_told_apart():
    found = pdefit.compare([SOURCE, Problem("u_t = k*(air - u)", unknowns=["k", "air"])], HEATED)
    assert found.valid and not found.decisive
    assert "cannot tell" in found.verdict
    assert [candidate.probability for candidate in found.ranking] == pytest.approx([0.5, 0.5], abs=0.1)


def test_an_invalid_fit_is_never_the_best():
    failed = Result(outcome(checks=(Check("converged", "error", False, "It stalled."),)))
    first = RankedCandidate("wild", 1, ("u_t = a",), failed, 0.0, 0.5)
    second = RankedCandidate("sound", 2, ("u_t = b",), Result(outcome()), -1.0, 0.5)
    close, beaten = Comparison((first, second)), Comparison((first, replace(second, log_evidence=-50.0)))
    assert (close.best, close.decisive) == (second, False)
    assert "'wild' (whose fit is not valid)" in close.verdict
    assert (beaten.best, beaten.valid) == (None, False)
    assert "It stalled." in beaten.verdict


def test_odds_that_round_to_a_million_are_written_out():
    first = RankedCandidate("a", 1, ("u_t = a",), Result(outcome()), 0.0, 1.0)
    second = replace(first, name="b", number=2, log_evidence=-np.log(999_000), probability=0.0)
    assert "by 1,000,000 to 1 over 'b'" in Comparison((first, second)).verdict


def test_a_notebook_shows_the_ranking_as_text():
    fit = Result(outcome(details={"residual_rms": 0.05}))
    ranking = (
        RankedCandidate("<b>", 1, ("u_t = a",), fit, 0.0, 1.0),
        RankedCandidate("c", 2, ("u_t = c",), fit, -9, 0.0),
    )
    assert Comparison(ranking)._repr_html_().startswith("<pre>The readings favour &#x27;&lt;b&gt;&#x27;")


@pytest.mark.parametrize(
    ("changes", "words"),
    [
        ({"data": COOLING}, "not have the same readings"),
        ({"domain": {"t": (0, 2)}}, "80 against 40"),
        ({"settings": {"holdout": 0.2}}, "hold out different"),
    ],
)
def test_different_readings_are_refused(changes, words):
    with pytest.raises(InputError, match=words):
        pdefit.compare([PLAIN.with_data(HEATED), replace(SOURCE.with_data(HEATED), **changes)])


def test_the_order_of_the_sensors_does_not_matter():
    other = {"t": T, "u": 3 * np.exp(-T) - 5 * NOISE}
    entries = [Data(COOLING, experiment="a"), Data(other, experiment="b")]
    found = pdefit.compare([PLAIN.with_data(entries), PLAIN.with_data(entries[::-1])])
    assert found.ranking[1].log_evidence > -0.5


def test_ctrl_c_ends_a_comparison():
    def interrupt(progress):
        if progress.step == 3:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        pdefit.compare([PLAIN, SOURCE], HEATED, progress=interrupt)


@pytest.mark.parametrize(
    ("line", "words"),
    [
        ('compare heated.csv -e "u_t = -k*u" -u k', "two candidates"),
        (f"{BOTH} -u h", "names the unknown 'h'"),
        (f'{BOTH} -e "u_t = -k*u"', "given twice"),
        (f"{BOTH} -o .", "not a saved comparison"),
    ],
)
def test_bad_input_is_refused(command, line, words):
    Path("comparison.json").write_text("mine")
    assert words in command(line, status=2)
    assert Path("comparison.json").read_text() == "mine"


def test_each_equation_takes_from_a_problem_file_what_it_names(tmp_path):
    file = tmp_path / "rod.toml"
    file.write_text("""
        equations = ["u_t = k*u_xx - loss"]
        conditions = ["u_x(x=0) = g"]
        definitions = { loss = "h*(u - air)" }
        unknowns = { k = { min = 0 }, h = {}, air = {}, g = {} }
    """)
    equations = ["u_t = k*u_xx + q_x", "u_t = k*u_xx - loss"]
    first, second = stated_candidates([file], None, equations, ["q(x)"], [], ["air=20"]).values()
    assert (list(first.unknowns), list(second.unknowns)) == (["k", "g", "q"], ["k", "h", "g"])
    assert (first.unknowns["k"].min, second.constants) == (0, {"air": 20})


def test_discovery_keeps_the_true_terms_and_says_what_it_dropped(command):
    text = command('fit heated.csv -e "u_t = a + b*u + c*u^2 + d*t" -u a? -u b? -u c? -u d? -o out')
    result = pdefit.load("out")
    assert {name: e.value for name, e in result.params.items()} == pytest.approx(
        {"a": 0.5, "b": -1}, rel=0.03
    )
    assert result.details["terms"]["dropped"] == ["c", "d"]
    assert result.details["terms"]["equations"] == ["u_t = a + b*u"]
    assert "do not call for c and d" in " ".join(text.split())
    assert "do not call for c and d" in Path("out/report.html").read_text()


def test_terms_that_are_alike_on_the_readings_are_named_as_rivals():
    result = pdefit.fit(optional("u_t = a*u + b*exp(-t) + c", "abc", COOLING, conditions=["u(t=0) = 2"]))
    found = result.details["terms"]
    assert result.valid
    assert sorted([found["kept"], *found["rivals"]]) == [["a"], ["b"]]
    assert "in place of" in failed(result)["rival_terms"]


def test_a_rough_fit_of_all_terms_is_finished_if_all_are_kept(monkeypatch):
    monkeypatch.setattr("pdefit._choosing.discovery._ROUGH_STAGES", 1)
    result = pdefit.fit(optional("u_t = a + b*u", "ab", HEATED))
    assert result.valid and result.details["terms"]["dropped"] == []
    assert result.params == pdefit.fit(Problem("u_t = a + b*u", unknowns=["a", "b"]), HEATED).params


def test_every_optional_term_may_go():
    result = pdefit.fit(optional("u_t = -u + a + b*u^2", "ab", {"t": T, "u": 2 * np.exp(-T)}))
    assert result.valid and not result.params
    assert result.solution(t=1.0) == pytest.approx(2 / np.e, rel=1e-4)


def test_a_search_that_is_cut_short_is_not_valid():
    result = pdefit.fit(optional("u_t = a + b*u + c*t", "abc", HEATED), max_seconds=1e-6)
    assert not result.valid
    assert "term_search" in [check.name for check in result.checks if not check.passed]


def test_a_divisor_cannot_be_optional():
    with pytest.raises(InputError, match="no sense with tau = 0"):
        pdefit.fit(optional("u_t = -u/tau", ["tau"], COOLING))
