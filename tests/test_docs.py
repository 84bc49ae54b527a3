"""The manual's commands and Python run, in order, and print the numbers that the pages show."""

import contextlib
import io
import re
import shutil
import socket
import subprocess
import sys
import tomllib

import pytest

import pdefit
from tests.console import EXAMPLES, ROOT, command, commands_of

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
ON_THE_ROD = [
    "commands",
    "results",
    "questions",
    "compare",
    "scale",
    "shapes",
]  # the tutorial's files are given
# What a fragment of a problem file takes as given, by its first line. The rest stand beside `u_t = u_xx`.
AROUND = {
    "[derived]": {"constants": {"kappa": 1, "rho": 1, "c": 1}, "domain": {"x": [0, 1]}},
    "[simulate]": {"domain": {"x": [0, 1]}},
    "[region]": {"equations": "lap(u) = 0"},
    "[region.boundaries]": {"equations": "lap(u) = 0"},
}
NUMBER = r"-?\d+(?:\.\d+)?"
ESTIMATE = re.compile(rf"(\w+) +(?:= )?({NUMBER}) +± ({NUMBER})\s")


def blocks(page):
    return re.findall(r"^```(\w+)\n(.*?)^```", page.read_text(encoding="utf-8"), re.M | re.S)


def run_console(text):
    for line, shown in re.findall(r"^\$ (pdefit .*?)(?: > \S+)?\n((?:(?!\$).*\n)*)", text, re.M):
        printed = command(line, status=3 if shown.startswith("NOT VALID") else 0)
        if shown and "..." not in shown:
            assert re.sub(NUMBER, "0", printed).strip() == re.sub(NUMBER, "0", shown).strip()
        else:
            assert printed.startswith(shown.partition("\n")[0].removesuffix("...")), printed
        estimates = ESTIMATE.findall(shown)
        for (name, value, stderr), found in zip(
            estimates, ESTIMATE.findall(printed)[: len(estimates)], strict=True
        ):
            assert found[0] == name, printed
            # Another processor rounds differently, and stops at a slightly different place.
            assert float(found[1]) == pytest.approx(float(value), abs=0.5 * float(stderr)), printed
            assert float(found[2]) == pytest.approx(float(stderr), rel=0.2), printed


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


def run_on_one_machine(code):
    """In a process of its own, since JAX joins a cluster only before its first use."""
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        given = f"coordinator_address, machines, rank = '127.0.0.1:{probe.getsockname()[1]}', 1, 0"
    subprocess.run([sys.executable, "-c", f"{given}\n{code}"], check=True, timeout=240)
    assert pdefit.load("shared-fit").valid


def run_on_a_cluster(code, names):
    distributed = pytest.importorskip("distributed")
    local = {"n_workers": 1, "threads_per_worker": 1, "processes": False, "dashboard_address": None}
    with distributed.LocalCluster(**local) as cluster:
        run_python(code, names := names | {"scheduler_address": cluster, "shared_folder": "runs"})
    assert names["batch"].valid


def load_toml(text, earlier):
    """As a problem. `earlier` holds the keys of the page's first snippet."""
    keys = {"equations": "u_t = u_xx"} | AROUND.get(text.partition("\n")[0], {}) | tomllib.loads(text)
    if text.startswith("[region.boundaries]"):
        keys["region"] |= earlier["region"]
    if mesh := keys.get("region", {}).get("mesh"):
        pytest.importorskip("trimesh").creation.box().export(mesh)
    pdefit.Problem(**keys)
    return earlier or keys


@pytest.mark.parametrize("page", [page for page in PAGES if blocks(page)], ids=lambda page: page.stem)
def test_snippets(page, folder):
    if page.stem in ON_THE_ROD:
        write_rod_files(folder)
    if page.stem in ("questions", "shapes"):
        command("pdefit fit rod.toml -o rod-fit")
    names, keys = {"pdefit": pdefit, "__name__": "__main__"}, {}
    for language, text in blocks(page):
        if language == "console":
            run_console(text)
        elif language == "toml":
            if text.startswith("[tables]"):
                (folder / "ocv.csv").write_text("c,U\n0,4.2\n0.5,3.8\n1,3\n")
            keys = load_toml(text, keys)
        elif "jax.distributed" in text:
            run_on_one_machine(text)
        elif "scheduler_address" in text:
            run_on_a_cluster(text, names)
        elif language == "python":
            run_python(text, names)


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.stem)
def test_links_lead_somewhere(page):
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
