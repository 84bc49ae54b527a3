"""The manual's commands and Python run, in order, and print the numbers that the pages show."""

import contextlib
import io
import re
import shutil
import tomllib

import pytest

import pdefit
from tests.console import EXAMPLES, ROOT, command, commands_of

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
RUNNABLE = ["README", "index", "tutorial", "gallery", "functions", "verdict", "deepxde", "api", "simulate"]
ON_THE_ROD = ["commands", "results", "questions"]  # they take the tutorial's files as given
NUMBER = r"-?\d+(?:\.\d+)?"
ESTIMATE = re.compile(rf"^(\S+) +({NUMBER}) +± ({NUMBER}) ", re.M)


def blocks(page):
    return re.findall(r"^```(\w+)\n(.*?)^```", page.read_text(encoding="utf-8"), re.M | re.S)


def run_console(text):
    for line, shown in re.findall(r"^\$ (pdefit .*?)(?: > \S+)?\n((?:(?!\$).*\n)*)", text, re.M):
        printed = command(line, status=3 if shown.startswith("NOT VALID") else 0)
        assert printed.startswith(shown.partition("\n")[0].removesuffix("...")), printed
        found = {name: numbers for name, *numbers in ESTIMATE.findall(printed)}
        for name, value, stderr in ESTIMATE.findall(shown):
            # Another processor rounds differently, and stops at a slightly different place.
            assert float(found[name][0]) == pytest.approx(float(value), abs=0.5 * float(stderr)), printed
            assert float(found[name][1]) == pytest.approx(float(stderr), rel=0.2), printed


def run_python(code, names):
    """A comment after `print(...)` is what it prints, give or take one in the last digit."""
    with contextlib.redirect_stdout(io.StringIO()) as printed:
        exec(code, names)
    shown = re.findall(r"^print\(.*\)  # (.*)$", code, re.M)
    for line, expected in zip(printed.getvalue().splitlines(), shown, strict=True):
        assert re.sub(NUMBER, "0", line) == re.sub(NUMBER, "0", expected)
        for found, number in zip(re.findall(NUMBER, line), re.findall(NUMBER, expected), strict=True):
            assert float(found) == pytest.approx(
                float(number), abs=1.01 * 0.1 ** len(number.partition(".")[2])
            )


@pytest.fixture
def folder(tmp_path, monkeypatch):
    for example in EXAMPLES.glob("*.toml"):
        shutil.copy(example, tmp_path)
    monkeypatch.chdir(tmp_path)
    return tmp_path


def write_rod_files(folder):
    command(commands_of(EXAMPLES / "rod.toml")[0])
    (folder / "runs").mkdir()
    for copy in ("run2.csv", "runs/run1.csv"):
        shutil.copy("rod.csv", copy)
    (folder / "points.csv").write_text("x,t\n0.5,1\n")


@pytest.mark.parametrize(
    "page", [page for page in PAGES if page.stem in RUNNABLE + ON_THE_ROD], ids=lambda page: page.stem
)
def test_snippets(page, folder):
    if page.stem in ON_THE_ROD:
        write_rod_files(folder)
    if page.stem == "questions":
        command("pdefit fit rod.toml -o rod-fit")
    names = {"pdefit": pdefit}
    for language, text in blocks(page):
        if language == "console":
            run_console(text)
        elif language == "python":
            run_python(text, names)


def test_the_comparison_prints_what_its_page_shows(folder):
    write_rod_files(folder)
    line, shown = blocks(ROOT / "docs" / "compare.md")[0][1].split("\n", 1)
    printed = command(line.removeprefix("$ "))
    assert re.sub(NUMBER, "0", printed).strip() == re.sub(NUMBER, "0", shown).strip()
    estimates = (re.findall(rf"= ({NUMBER}) ± ({NUMBER})", text) for text in (printed, shown))
    for (found, _), (value, stderr) in zip(*estimates, strict=True):
        assert float(found) == pytest.approx(float(value), abs=0.5 * float(stderr))


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.stem)
def test_other_snippets_parse_and_links_lead_somewhere(page):
    for language, text in blocks(page):
        if language == "toml":
            tomllib.loads(text)
        elif language == "python":
            compile(text, page.name, "exec")
    prose = re.sub(r"(?s)(`+).*?\1", "", page.read_text(encoding="utf-8"))
    for target in re.findall(r"\]\((?!https?:)([^)#]+)", prose):
        assert (page.parent / target).exists()


def test_the_tutorial_quotes_the_example():
    (quoted,) = (text for language, text in blocks(ROOT / "docs" / "tutorial.md") if language == "toml")
    assert tomllib.loads(quoted).items() <= tomllib.loads((EXAMPLES / "rod.toml").read_text("utf-8")).items()


def test_the_gallery_lists_every_example():
    gallery = (ROOT / "docs" / "gallery.md").read_text(encoding="utf-8")
    assert set(re.findall(r"^\| `(\S+\.toml)`", gallery, re.M)) == {
        path.name for path in EXAMPLES.glob("*.toml")
    }
